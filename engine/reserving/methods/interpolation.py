"""A development pattern at ages other than its own, so that what was selected in December can be used in June.

Boor (2006), "Interpolation of loss development factors", CAS Forum, with the average age of Clark (2003).

At t months from the start of an origin period of L months, a share e = min(t / L, 1) of its losses has occurred, and
their average age is x = t - min(t, L) / 2. Of those losses, G = 1 / (e * factor to ultimate) has developed. Between two
ages G follows a Weibull curve:

    ln(-ln(1 - G)) is a straight line in ln(x)

Claims start more slowly than that, so the line is bent to pass through the next age too. Where G is 1 or more, as
reported amounts can be, ln(G) is the straight line.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from engine.core.arrays import Array


@dataclass(frozen=True)
class Pattern:
    """Factors to a whole period's ultimate, at two or more ages in months."""

    months: Array
    to_ultimate: Array

    @classmethod
    def of(cls, months: Array, factors: Array, tail: float = 1) -> "Pattern":
        """From the factors between the ages. One that is undefined, or zero or less, counts as no development."""
        usable = np.append(np.where(factors > 0, factors, 1), tail)
        return cls(months=months, to_ultimate=np.cumprod(usable[::-1])[::-1])

    def at(self, months: Array, origin_months: float) -> Array:
        """The factors to ultimate at other ages. Beyond either end, the nearest curve runs on if it rises."""
        step = np.clip(np.searchsorted(self.months, months, side="right") - 1, 0, len(self.months) - 2)
        log_ages = _log_average_age(self.months, origin_months)
        way = (_log_average_age(months, origin_months) - log_ages[step]) / np.diff(log_ages)[step]
        way_within = np.clip(way, 0, 1)
        with np.errstate(all="ignore"):
            developed = 1 / (self.to_ultimate * _occurred(self.months, origin_months))
            before = developed[step]
            after = developed[step + 1]
            heights = np.log(-np.log1p(-developed))
            rise = np.diff(heights)[step]
            bend = _bends(log_ages, heights)[step]
            # Before the first age, a curve that bends upwards would turn back.
            bend = np.where(way < 0, np.maximum(bend, 0), bend)
            share_of_rise = np.where(rise > 0, way + bend * way * (1 - way), way_within)
            on_weibull = -np.expm1(-np.exp(heights[step] + rise * share_of_rise))
            on_line = before * (after / before) ** way_within
            developed_then = np.where((before < 1) & (after < 1), on_weibull, on_line)
            return np.asarray(1 / (developed_then * _occurred(months, origin_months)))


@dataclass(frozen=True)
class Span:
    """A factor that was selected from one age to another, in months."""

    start: float
    end: float
    factor: float


def _bends(x: Array, y: Array) -> Array:
    """For each step, b such that y rises by the share u + b * u * (1 - u) at a share u of the way.

    That is the parabola through its two ages and the next. Held within -1 and 1, it never turns back inside the step.
    """
    slopes = np.diff(y) / np.diff(x)
    second_differences = np.diff(slopes) / (x[2:] - x[:-2])
    bends = -second_differences * np.diff(x)[:-1] / slopes[:-1]
    return np.append(np.clip(np.where(np.isfinite(bends), bends, 0), -1, 1), 0)


def _occurred(months: Array, origin_months: float) -> Array:
    """e"""
    return np.asarray(np.minimum(months / origin_months, 1))


def _log_average_age(months: Array, origin_months: float) -> Array:
    """ln(x)"""
    return np.asarray(np.log(months - np.minimum(months, origin_months) / 2))


def overlapping_steps(months: Sequence[float] | Array, start: float, end: float) -> list[int]:
    """The steps between these ages that share some time with a span."""
    return [step for step in range(len(months) - 1) if months[step] < end and months[step + 1] > start]


def with_spans(months: Array, factors: Array, spans: Sequence[Span], origin_months: float) -> Array:
    """The factors between `months`, changed so as to develop by each span's factor between that span's own ages.

    departure = the span's factor / what the factors give between its ages

    Each step that the span overlaps is multiplied by departure ^ (its share of the span's development).
    """
    pattern = Pattern.of(months, factors)
    changed = factors.copy()
    for span in spans:
        cuts = np.concatenate([[span.start], np.clip(months, span.start, span.end), [span.end]])
        log_growth = -np.diff(np.log(pattern.at(cuts, origin_months)))
        departure = span.factor / np.exp(log_growth.sum())
        # A span with no development of its own is shared out by time.
        sizes = np.abs(log_growth) if np.abs(log_growth).sum() > 1e-12 else np.diff(cuts)
        # The first and last parts lie outside the triangle's ages.
        shares = (sizes / sizes.sum())[1:-1]
        changed = np.where(shares > 0, np.nan_to_num(changed, nan=1) * departure**shares, changed)
    return changed


def tail_at_last_age(months: Array, factors: Array, tail: float, from_month: float, origin_months: float) -> float:
    """What is left of a tail that was selected at another age, so that the factor to ultimate there stays as it was.

    Development that has since been seen can use the tail up, but not turn it round or add to it.
    """
    if from_month > months[-1]:
        share_of_step = (from_month - months[-1]) / (months[-1] - months[-2])
        return float(tail * (factors[-1] if factors[-1] > 0 else 1) ** share_of_step)
    seen = Pattern.of(months, factors).at(np.array([from_month]), origin_months)[0]
    return float(np.clip(tail / seen, min(tail, 1), max(tail, 1)))
