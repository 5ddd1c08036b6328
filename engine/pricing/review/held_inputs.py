"""Cells that one run shows for another that it holds. What is typed in them goes to that run, so it is stored once."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from engine.core.results import Entry, Input, Page

# What the address of such a cell says that it sets.
HELD = "held_run"


def passed_on(field: Input, option: str) -> Input:
    """An input of the run that this `option` holds, as the holder shows it."""
    return field.model_copy(update={"address": {"sets": HELD, "option": option, "address": field.address}})


def shown_by_holder(page: Page, option: str) -> Page:
    """A page of the held run. Its cells are still typed into, and its tools are left behind."""
    tables = []
    for table in page.tables:
        columns = []
        for cells in table.columns:
            inputs = {row: passed_on(field, option) for row, field in cells.inputs.items()}
            columns.append(cells.model_copy(update={"inputs": inputs}))
        tables.append(table.model_copy(update={"columns": columns}))
    return page.without_editing().model_copy(update={"tables": tables})


@dataclass(frozen=True)
class HeldEntries:
    """What was typed for a held run, under that run's own addresses."""

    option: str
    entries: tuple[Entry, ...]


def held_entries(entries: Sequence[Entry]) -> HeldEntries | None:
    """None if they are the holder's own. One grid never has both kinds."""
    if not entries or entries[0].address.get("sets") != HELD:
        return None
    unwrapped = tuple(replace(entry, address=entry.address["address"]) for entry in entries)
    return HeldEntries(option=entries[0].address["option"], entries=unwrapped)
