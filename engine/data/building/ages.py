"""What numbered ages mean: months, or years, half years, quarters or months counted from 0 or 1."""

from dataclasses import dataclass, replace

import numpy as np

from engine.core.arrays import Array
from engine.core.errors import InputError
from engine.core.recipe import Data
from engine.data.building.origins import Origins
from engine.data.calendar import GRAIN_MONTHS, period_name
from engine.reading.names import says

UNIT_WORDS = {1: r"month|\bmths?\b", 3: r"quarter|\bqtr|^dq$", 6: r"half", 12: r"year|\byr|^dy$"}


@dataclass(frozen=True)
class NumberedAges:
    # The distinct numbers, and each row's place among them.
    ages: Array
    codes: Array
    # The months in one unit, where the labels say.
    unit: int | None


@dataclass(frozen=True)
class AgeScale:
    # For each distinct age.
    months: Array
    origin_months: int
    meaning: str


def age_scale(numbered: NumberedAges, seen: Array, origins: Origins, name: str, data: Data) -> AgeScale:
    """`seen` marks the rows with a figure, and `name` is the column's.

    Of the possible readings, the right one is that whose latest diagonal fits most closely round the figures.
    """
    ages = numbered.ages
    codes = numbered.codes
    distinct = np.unique(ages)
    step = float(np.gcd.reduce(np.rint(np.diff(distinct) * 1000).astype(np.int64))) / 1000 or max(distinct[0], 1.0)
    lengths = [origins.length] if origins.dated else [12, 3, 6, 1]
    stated = GRAIN_MONTHS[data.age_unit] if data.age_unit else numbered.unit
    units: list[float] = [stated] if stated else _units(distinct, step, origins.length, name)
    readings = []
    for unit in units:
        months = _in_months(ages, unit, step)
        if months is not None:
            readings += [AgeScale(months, length, _meaning(unit, distinct[0])) for length in lengths]
    if not stated and origins.dated:
        # Headings may have been left over from another grain, so that each is simply one period on.
        counted = np.rint((ages - distinct[0]) / step + 1).astype(np.int32) * origins.length
        readings.append(AgeScale(counted, origins.length, f"one {period_name(origins.length)} for each step"))
    if not readings:
        raise InputError(
            f"The ages {distinct[0]:g} to {distinct[-1]:g} do not come to whole months. Check the age column, and "
            "what it counts (`age_unit` under [data]).",
            "age_unit",
        )
    starts, latest = _latest_ages(ages, codes[seen], origins.starts[seen])
    order = np.argsort(ages)

    def cells_within(reading: AgeScale) -> int:
        scaled = starts if origins.dated else starts // origins.length * reading.origin_months
        valuation = (scaled + reading.months[latest]).max()
        return int(np.searchsorted(reading.months[order], valuation - scaled, "right").sum())

    best = min(readings, key=cells_within)
    if data.first_age is None:
        return best
    months = best.months - best.months.min() + data.first_age
    return AgeScale(months, best.origin_months, f"{best.meaning}, the first at {data.first_age} months")


def with_whole_last_step(numbered: NumberedAges) -> NumberedAges | None:
    """12, 24, 36, 42 as 12, 24, 36, 48. None unless the ages are evenly spaced but for a short last step."""
    distinct = np.unique(numbered.ages)
    steps = np.diff(distinct)
    if len(steps) < 2 or (steps[:-1] != steps[0]).any() or steps[-1] >= steps[0]:
        return None
    return replace(numbered, ages=np.where(numbered.ages == distinct[-1], distinct[-2] + steps[0], numbered.ages))


def _units(distinct: Array, step: float, origin_months: int, name: str) -> list[float]:
    """The months that one unit of age may stand for, the likeliest first."""
    named: list[float] = [unit for unit, words in UNIT_WORDS.items() if says(name, words)]
    if step in (3, 6, 12) or (step > 12 and step % 12 == 0):
        return [1]
    if step < 1 or (distinct % 1).any():
        return [*named, 12]
    # Ages such as 10, 12, 22, 24 are months, with a last diagonal that is not at a year's end.
    if distinct[-1] - distinct[0] > 2 * step * len(distinct):
        named.append(1)
    return [*named, *(months / step for months in (origin_months, 12, 6, 3, 1)), 1]


def _in_months(ages: Array, unit: float, step: float) -> Array | None:
    """Ages from 0 name the start of each period, and others its end."""
    months = (ages + step if ages.min() == 0 else ages) * unit
    whole = np.rint(months)
    if np.abs(months - whole).max() > 0.1 or whole.min() < 1:
        return None
    return np.asarray(whole, np.int32)


def _meaning(unit: float, first: float) -> str:
    counted_from = ", counted from 0" if first == 0 else ""
    if unit in GRAIN_MONTHS.values():
        return f"{period_name(unit)}s{counted_from}"
    return f"units of {unit:.3g} months{counted_from}"


def _latest_ages(ages: Array, codes: Array, starts: Array) -> tuple[Array, Array]:
    """Each origin's start, and the code of its latest age."""
    order = np.argsort(ages)
    ranks = np.argsort(order)
    first = starts.min()
    latest = np.full(starts.max() - first + 1, -1)
    np.maximum.at(latest, starts - first, ranks[codes])
    present = np.flatnonzero(latest >= 0)
    return present + first, order[latest[present]]
