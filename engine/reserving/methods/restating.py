"""Restatements of a triangle's history to today's claims practice. The latest diagonal is left as it is.

Berquist and Sherman (1977), Loss reserve adequacy testing: a comprehensive, systematic approach, Proceedings of the
Casualty Actuarial Society 64.
"""

from dataclasses import replace
from typing import Literal

import numpy as np

from engine.core.arrays import Array, ratio
from engine.core.errors import InputError
from engine.data.triangle import Triangle
from engine.reserving.methods.development import ORIGIN, develop

Interpolation = Literal["exponential", "linear"]
# A curve run on beyond an origin's own counts may not raise its paid amount by more than this factor.
MOST_EXTRAPOLATED = 10


def at_todays_adequacy(triangle: Triangle, trend: float) -> Array:
    """Reported amounts, had case reserves always been as strong as on the latest diagonal.

    average case reserve = (reported - paid) / open claims
    restated reported    = paid + open claims * today's average case reserve at that age / (1 + trend)^years before
    """
    paid = triangle.need("paid").cumulative
    reported = triangle.need("reported")
    open_counts = _counts(triangle, "open")
    todays_average_case = _todays(triangle, ratio(reported.cumulative - paid, open_counts))
    years_before = (triangle.starts[_newest_rows(triangle)] - triangle.starts[:, None]) / 12
    restated = paid + open_counts * todays_average_case / (1 + trend) ** years_before
    # An age with no claim open today has no average to restate it to.
    restated = np.where(np.isnan(todays_average_case), reported.cumulative, restated)
    return _with_latest_diagonal(restated, reported)


def at_todays_speed(triangle: Triangle, interpolation: Interpolation) -> Array:
    """Paid amounts, had claims always closed as fast as on the latest diagonal.

    disposal rate   = closed claims / ultimate claims, the latter by the chain ladder on reported counts
    restated closed = today's disposal rate at that age * ultimate claims
    restated paid   = what the origin had paid when it had closed that many
    """
    paid = triangle.need("paid")
    closed = _counts(triangle, "closed")
    reported_counts = replace(triangle, cumulative=_counts(triangle, "count"))
    ultimate_counts = develop(reported_counts).ultimates[:, None]
    disposal_rates = _todays(triangle, ratio(closed, ultimate_counts))
    # An age with no disposal rate today stays as it was.
    restated_closed = np.where(np.isnan(disposal_rates), closed, disposal_rates * ultimate_counts)

    restated = np.full(closed.shape, np.nan)
    for row, origin in enumerate(triangle.origins):
        known = ~np.isnan(paid.cumulative[row] + closed[row])
        ages = triangle.ages[known]
        if len(ages) < 2:
            continue
        counts = closed[row, known]
        amounts = paid.cumulative[row, known]
        _check_closed_counts(origin, ages, counts)
        restated_amounts = _paid_at(restated_closed[row, known], counts, amounts, interpolation)
        _check_extrapolation(origin, ages, restated_amounts, amounts)
        restated[row, known] = restated_amounts
    return _with_latest_diagonal(restated, paid)


def _paid_at(wanted: Array, closed: Array, paid: Array, interpolation: Interpolation) -> Array:
    """What one origin had paid at each wanted count of closed claims."""
    # The line starts from nothing. Past the last closure seen, each further one costs the average so far.
    at_average_cost = wanted * paid[-1] / closed[-1]
    restated = np.where(wanted > closed[-1], at_average_cost, np.interp(wanted, [0, *closed], [0, *paid]))

    rises = np.flatnonzero(np.diff(closed) > 0)
    if interpolation == "exponential" and len(rises):
        # paid = a * exp(b * closed), through the two ages whose counts bracket the one wanted, or the nearest two.
        lower = rises[np.minimum(np.searchsorted(closed[rises + 1], wanted), len(rises) - 1)]
        upper = lower + 1
        share_of_the_way = (wanted - closed[lower]) / (closed[upper] - closed[lower])
        with np.errstate(all="ignore"):
            on_curve = paid[lower] * (paid[upper] / paid[lower]) ** share_of_the_way
        # No such curve passes through zero or less, so the line stands there.
        restated = np.where((paid[lower] > 0) & (paid[upper] > 0), on_curve, restated)
    return np.where(np.isclose(wanted, closed, rtol=1e-12), paid, restated)


def _counts(triangle: Triangle, kind: Literal["count", "closed", "open"]) -> Array:
    """Reported ("count"), closed or open counts, or an error that says how to supply them."""
    counts = known_counts(triangle, kind)
    if counts is None:
        wanted = "open, or both reported and closed," if kind == "open" else "two of reported, closed and open"
        raise InputError(
            f"This method needs {wanted} claim counts. Choose their columns, or use Data > Pair with other data.", kind
        )
    return counts


def known_counts(triangle: Triangle, kind: Literal["count", "closed", "open"]) -> Array | None:
    """Any one of the three follows from the other two."""
    reported = triangle.cells_of("count")
    closed = triangle.cells_of("closed")
    still_open = triangle.cells_of("open")
    if reported is None and closed is not None and still_open is not None:
        reported = closed + still_open
    if closed is None and reported is not None and still_open is not None:
        closed = reported - still_open
    if still_open is None and reported is not None and closed is not None:
        still_open = reported - closed
    return {"count": reported, "closed": closed, "open": still_open}[kind]


def _newest_rows(triangle: Triangle) -> Array:
    """For each age, the row of the newest origin that has reached it."""
    return np.asarray(len(triangle.origins) - 1 - np.argmax(~triangle.future[::-1], axis=ORIGIN))


def _todays(triangle: Triangle, cells: Array) -> Array:
    """For each age, the cell of the newest origin that has reached it."""
    return np.asarray(cells[_newest_rows(triangle), np.arange(len(triangle.ages))])


def _with_latest_diagonal(restated: Array, actual: Triangle) -> Array:
    """The restated history, ending on the actual latest diagonal."""
    cells = np.where(actual.future, np.nan, restated)
    cells[np.arange(len(cells)), actual.latest_age] = actual.latest
    return cells


def _check_closed_counts(origin: str, ages: Array, closed: Array) -> None:
    falls = np.flatnonzero(np.diff(closed, prepend=0) < 0)
    if len(falls):
        raise InputError(f"The closed count of origin {origin} falls at age {ages[falls[0]]:g}. Correct it.")
    if not closed[-1]:
        raise InputError(f"The closed count of origin {origin} is still zero at age {ages[-1]:g}. Correct it.")


def _check_extrapolation(origin: str, ages: Array, restated: Array, paid: Array) -> None:
    within_reach = np.abs(restated[:-1]) <= MOST_EXTRAPOLATED * np.abs(paid).max()
    if not within_reach.all():
        age = ages[within_reach.argmin()]
        raise InputError(
            f"At age {age:g}, origin {origin} has closed too few claims for its curve to "
            "reach today's closure rate. Check the counts, or choose linear interpolation.",
            "interpolation",
        )
