"""The steps that a rate review takes on the policies alone, before their claims are joined."""

from typing import Any

import numpy as np

from engine.data.dataset import Dataset
from engine.data.roles import measures
from engine.prepare.cover import DAY, END, START, Cover, date_column
from engine.prepare.exposure import YEAR_COLUMN
from engine.reading.names import says, squashed

MOST_EXPOSURE_TO_TERM = 1.05
IN_YEARS = "Exposure in years"
CANCELLED = r"^(?!.*\b(notice|notif\w*|request\w*|process\w*|prev\w*|prior|last)\b).*(cancel|terminat|\blapse)"
BIRTH = r"birth|\bdob\b"
AGE = "Age at start"
OLDEST = 120
# A column that follows the age this closely is the age.
SAME_AGE = 0.95


def policy_steps(policies: Dataset) -> list[dict[str, Any]]:
    """Ages come first, as earning by year moves the start dates."""
    return [*_age(policies), *_cancellations(policies), *_earning(policies)]


def _age(policies: Dataset) -> list[dict[str, Any]]:
    """A date is no rating factor, so a date of birth becomes an age, unless the file has that too."""
    start = date_column(policies, START)
    born = date_column(policies, BIRTH)
    if not (start and born) or policies.doubts.keys() & {start, born} or policies.has(AGE):
        return []
    ages = (policies.dates(start) - policies.dates(born)) / DAY / 365.25
    known = (ages >= 0) & (ages < OLDEST)
    if known.mean() < 0.5 or not np.ptp(ages[known]) > 0:
        return []
    for name in policies.names:
        if says(name, r"age\b") and policies.is_number(name):
            stated = policies.column(name).to_numpy()
            both = known & ~np.isnan(stated)
            if both.any() and np.ptp(stated[both]) > 0 and np.corrcoef(stated[both], ages[both])[0, 1] > SAME_AGE:
                return []
    return [{"kind": "derive", "name": AGE, "formula": f"floor(([{start}] - [{born}] + 1) / 365.25)"}]


def _cancellations(policies: Dataset) -> list[dict[str, Any]]:
    """Cover stops on a date of cancellation that lies within the row's term."""
    start = date_column(policies, START)
    end = date_column(policies, END)
    cancelled = date_column(policies, CANCELLED)
    if not (start and end and cancelled) or cancelled in (start, end):
        return []
    days = policies.dates(cancelled)
    if not ((days >= policies.dates(start)) & (days < policies.dates(end))).any():
        return []
    within = f"[{cancelled}] >= [{start}] and [{cancelled}] < [{end}]"
    formula = f"if(missing([{cancelled}]), [{end}], if({within}, [{cancelled}], [{end}]))"
    return [{"kind": "derive", "name": end, "formula": formula}]


def _earning(policies: Dataset) -> list[dict[str, Any]]:
    """Dated policies are earned, as an exposure of their own may be as written. One that counts more than years, as
    a fleet's does, is kept."""
    start = date_column(policies, START)
    end = date_column(policies, END)
    exposure = measures(policies).exposure
    units = _units_in_a_year(policies, exposure) if exposure else 1
    if not (start and end):
        in_years = {"kind": "derive", "name": IN_YEARS, "formula": f"[{exposure}] / {units}"}
        return [] if units == 1 else [in_years]
    taken = set(map(squashed, policies.names))
    earn: dict[str, Any] = {"kind": "earn", "start": start, "end": end, "by_year": squashed(YEAR_COLUMN) not in taken}
    if exposure:
        terms = Cover.of(policies, start, end, None).terms()
        years = policies.numbers(exposure) / units
        if np.nanmax(years) > MOST_EXPOSURE_TO_TERM and np.nansum(years) > MOST_EXPOSURE_TO_TERM * np.nansum(terms):
            return []
        earn["name"] = IN_YEARS if "earnedexposure" in taken else "EarnedExposure"
    return [earn]


def _units_in_a_year(policies: Dataset, exposure: str) -> float:
    """An exposure is in days or months if it is so named, or if a whole year of them is its commonest value."""
    commonest = policies.stored(exposure).mode().max()
    if says(exposure, r"\bdays?\b") or commonest in (365, 366):
        return 365
    return 12 if says(exposure, r"\b(months?|mths?)\b") or commonest == 12 else 1
