"""Each row's premium, on the same days as its exposure."""

import numpy as np

from engine.core.arrays import Array, ratio
from engine.core.errors import counted, listing
from engine.core.results import Findings, info, warning
from engine.data.dataset import Dataset
from engine.prepare.exposure import earned_premiums
from engine.pricing.review.indication.columns import Columns
from engine.pricing.review.indication.history import Years
from engine.pricing.review.passed_premium import covers_of, passed_premium

LEAST_SHORT_ROWS = 20


def row_premium(
    dataset: Dataset, columns: Columns, exposure: Array | None, years: Years
) -> tuple[Array | None, Findings]:
    """Each row's earned premium under review. `exposure` is given for policies, whose premium must match its days."""
    if not columns.premiums:
        return None, Findings()
    parts = [dataset.numbers(name, "premium_column") for name in columns.premiums]
    premium = np.sum(np.nan_to_num(parts), axis=0)
    premium = premium - passed_premium(covers_of(dataset), dataset, columns.premiums)
    if exposure is None:
        return premium, Findings()
    notes = []
    names = " + ".join(columns.premiums)
    if not set(columns.premiums) <= set(earned_premiums(dataset)) and _is_for_a_year(premium, exposure):
        premium = premium * exposure
        notes.append(info(f"{names} does not fall with exposure, so it is taken as annual and multiplied by it."))
    blank = np.isnan(parts).all(axis=0) & (exposure > 0)
    if blank.any():
        average = ratio(years.total(premium), years.total(np.where(blank, 0, exposure)))
        premium = np.where(blank, np.append(average, 0)[years.codes] * exposure, premium)
        rows = f"{counted(int(blank.sum()), 'row')} (row {listing(dataset.file_rows[blank], 5)})"
        notes.append(warning(f"{names} is blank on {rows}, whose claims count. They take their year's average rate."))
    return premium, Findings(notes=notes)


def _is_for_a_year(premium: Array, exposure: Array) -> bool:
    """Whether rows with little exposure pay nearer to what the rest do than to their share of it."""
    short = (exposure > 0) & (exposure < 0.5) & (premium > 0)
    long = (exposure >= 0.5) & (exposure <= 1.01) & (premium > 0)
    if min(short.sum(), long.sum()) < LEAST_SHORT_ROWS:
        return False
    premium_ratio = premium[short].mean() / premium[long].mean()
    return bool(premium_ratio > np.sqrt(exposure[short].mean() / exposure[long].mean()))
