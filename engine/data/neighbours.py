"""A file that is read beside others from the same source, which may settle what it leaves in doubt."""

from collections.abc import Sequence
from dataclasses import replace

from engine.core.progress import Progress
from engine.core.results import info
from engine.data.dataset import Dataset
from engine.data.load import load

ORDERS = {"dmy": "day", "mdy": "month"}


def with_dates_as(table: Dataset, others: Sequence[Dataset], progress: Progress) -> Dataset:
    """Dates such as 01/07/2026 are read in the one order that the other files have.

    The doubt stays if only the other order puts them all on the first of a month, as a list typed by hand may.
    """
    orders = {other.reading.date_order for other in others} - {None}
    if "date_order" not in table.asks or len(orders) != 1:
        return table
    readings = {order: load(table.source.but(date_order=order), progress, triangles=False)[0] for order in ORDERS}
    order = str(orders.pop())
    chosen = readings.pop(order)
    (rejected,) = readings.values()
    settled = [name for name in table.doubts if name not in chosen.doubts and chosen.is_date(name)]
    if any(_are_firsts(rejected, name) and not _are_firsts(chosen, name) for name in settled):
        return table
    note = info(f"Dates are read with the {ORDERS[order]} first, as those of the other files are.")
    return replace(chosen, key=table.key, notes=[*chosen.notes, note])


def _are_firsts(table: Dataset, name: str) -> bool:
    return bool(table.stored(name).dropna().dt.is_month_start.all())


def with_way_out(table: Dataset, option: str) -> Dataset:
    """The settings of a file that an option names go in that option. Those under [data] would not reach it."""
    place = f'in {option} = {{ path = "{table.source.file_name}", ... }}'
    return replace(table, doubts={name: doubt.replace("under [data]", place) for name, doubt in table.doubts.items()})
