"""Dated claim transactions as origins and ages."""

import numpy as np

from engine.arrays import Array
from engine.data.dataset import Dataset
from engine.errors import InputError, counted
from engine.recipe import Data, Roles
from engine.results import Note, info

MONTHS = {"year": 12, "quarter": 3, "month": 1}


def holds_transactions(dataset: Dataset, data: Data, roles: Roles) -> bool:
    """A period's label is its first or last day. Loss and payment dates fall on any."""
    columns = [dataset.trusted(name, role) for name, role in ((roles.origin, "origin"), (roles.age, "age")) if name]
    if any(column.dtype.kind != "M" for column in columns):
        return False
    return data.grain is not None or any(not (own.dt.is_month_start | own.dt.is_month_end).all() for own in columns)


def _label(start: int, length: int) -> str:
    year, month = divmod(start, 12)
    return f"{1970 + year}" + {12: "", 3: f"Q{month // 3 + 1}", 1: f"-{month + 1:02}"}[length]


def place_transactions(
    dataset: Dataset, data: Data, roles: Roles, notes: list[Note]
) -> tuple[Array, list[str], Array, Array]:
    """Each row's origin, the origins, each row's age (NaN if after the valuation), and each origin's latest age.

    Ages are counted back from the valuation, so that the last diagonal is never a part period.
    """
    losses, payments = dataset.dates(roles.origin or "", "origin"), dataset.dates(roles.age or "", "age")
    for row in np.flatnonzero(~(payments >= losses))[:1]:
        raise InputError(
            f"Row {dataset.file_rows[row]} of {dataset.name} lacks a date, or has '{roles.age}' before "
            f"'{roles.origin}'. Correct it, or filter it out.",
            "age",
        )
    length, step = MONTHS[data.grain or "year"], MONTHS[data.age_grain or data.grain or "year"]
    if step > length:
        raise InputError("The ages cannot be coarser than the origins. Choose a finer age grain.", "age_grain")
    starts = losses.astype("datetime64[M]").astype(int) // length * length
    ends = payments.astype("datetime64[M]").astype(int) + 1
    unit = min(step, 3)
    valuation = (
        int(np.datetime64(data.valuation, "M").astype(int)) + 1 if data.valuation else -(-ends.max() // unit) * unit
    )
    ages = np.where(ends <= valuation, valuation - (valuation - ends) // step * step - starts, np.nan)
    last_day = np.datetime64(int(valuation), "M") - np.timedelta64(1, "D")
    later = f" That leaves out {counted((ends > valuation).sum(), 'later row')}." * bool((ends > valuation).any())
    notes.append(info(f"The transactions are valued at {last_day}.{later}"))
    if np.isnan(ages).all():
        raise InputError("Every transaction is after the valuation date. Check the date.", "valuation")
    every = np.arange(starts.min(), starts[~np.isnan(ages)].max() + 1, length)
    origins = np.minimum((starts - every[0]) // length, len(every) - 1)
    return origins, [_label(start, length) for start in every], ages, valuation - every
