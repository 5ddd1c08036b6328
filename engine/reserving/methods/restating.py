"""Berquist and Sherman's (1977) restatements of a triangle's history. The latest diagonal is left as it is."""

from dataclasses import replace
from typing import Literal

import numpy as np

from engine.core.arrays import Array, ratio
from engine.core.errors import InputError
from engine.data.triangle import Triangle
from engine.reserving.methods.development import develop

Interpolation = Literal["exponential", "linear"]
# A curve run on beyond an origin's own counts may not raise its paid amount by more than this factor.
MOST_EXTRAPOLATED = 10


def _counts(triangle: Triangle, name: str) -> Array:
    """Reported ("count"), closed or open counts. Any one follows from the other two."""
    reported, closed, still_open = (triangle.cells_of(kind) for kind in ("count", "closed", "open"))
    if reported is None and closed is not None and still_open is not None:
        reported = closed + still_open
    if closed is None and reported is not None and still_open is not None:
        closed = reported - still_open
    if still_open is None and reported is not None and closed is not None:
        still_open = reported - closed
    counts = {"count": reported, "closed": closed, "open": still_open}[name]
    if counts is None:
        wanted = "open, or both reported and closed," if name == "open" else "two of reported, closed and open"
        raise InputError(
            f"This method needs {wanted} claim counts. Choose their columns, or use Data > Pair with other data.", name
        )
    return counts


def _newest_rows(triangle: Triangle) -> Array:
    """For each age, the row of the newest origin that has reached it."""
    return np.asarray(len(triangle.origins) - 1 - np.argmax(~triangle.future[::-1], axis=0))


def _with_latest(restated: Triangle, cells: Array) -> Array:
    cells[np.arange(len(cells)), restated.latest_age] = restated.latest
    return np.where(restated.future, np.nan, cells)


def at_todays_adequacy(triangle: Triangle, trend: float) -> Array:
    """reported = paid + open claims * the latest average case reserve at that age / (1 + trend)^years before it"""
    paid = triangle.need("paid").cumulative
    reported = triangle.need("reported")
    still_open = _counts(triangle, "open")
    newest = _newest_rows(triangle)
    average_case = ratio(reported.cumulative - paid, still_open)[newest, np.arange(len(newest))]
    years_before = (triangle.starts[newest] - triangle.starts[:, None]) / 12
    restated = paid + still_open * average_case / (1 + trend) ** years_before
    # An age with no claim open today has no average to restate it to.
    return _with_latest(reported, np.where(np.isnan(average_case), reported.cumulative, restated))


def at_todays_speed(triangle: Triangle, interpolation: Interpolation) -> Array:
    """Paid as it stood when each origin had closed the share of its claims that is closed at that age today."""
    paid = triangle.need("paid")
    closed = _counts(triangle, "closed")
    ultimate_counts = develop(replace(triangle, cumulative=_counts(triangle, "count"))).ultimates[:, None]
    newest = _newest_rows(triangle)
    disposal_rates = ratio(closed, ultimate_counts)[newest, np.arange(len(newest))]
    # An age with no disposal rate today stays as it was.
    wanted = np.where(np.isnan(disposal_rates), closed, disposal_rates * ultimate_counts)
    cells = np.full(wanted.shape, np.nan)
    for row, known in enumerate(~np.isnan(paid.cumulative + closed)):
        ages = triangle.ages[known]
        counts = closed[row, known]
        amounts = paid.cumulative[row, known]
        if len(ages) < 2:
            continue
        falls = np.flatnonzero(np.diff(counts, prepend=0) < 0)
        if len(falls) or not counts[-1]:
            fault = f"falls at age {ages[falls[0]]:g}" if len(falls) else f"is still zero at age {ages[-1]:g}"
            raise InputError(f"The closed count of origin {triangle.origins[row]} {fault}. Correct it.")
        restated = _paid_at(wanted[row, known], counts, amounts, interpolation)
        wild = np.flatnonzero(~(np.abs(restated[:-1]) <= MOST_EXTRAPOLATED * np.abs(amounts).max()))
        if len(wild):
            raise InputError(
                f"At age {ages[wild[0]]:g}, origin {triangle.origins[row]} has closed too few claims for its curve to "
                "reach today's closure rate. Check the counts, or choose linear interpolation.",
                "interpolation",
            )
        cells[row, known] = restated
    return _with_latest(paid, cells)


def _paid_at(wanted: Array, closed: Array, paid: Array, interpolation: Interpolation) -> Array:
    """paid = a * exp(b * closed), through the two ages whose counts bracket the one wanted, or the nearest two."""
    # The line starts from nothing. Past the last closure seen, each further one costs the average so far.
    restated = np.where(
        wanted > closed[-1], wanted * paid[-1] / closed[-1], np.interp(wanted, [0, *closed], [0, *paid])
    )
    rises = np.flatnonzero(np.diff(closed) > 0)
    if interpolation == "exponential" and len(rises):
        lower = rises[np.minimum(np.searchsorted(closed[rises + 1], wanted), len(rises) - 1)]
        upper = lower + 1
        along = (wanted - closed[lower]) / (closed[upper] - closed[lower])
        with np.errstate(all="ignore"):
            curve = paid[lower] * (paid[upper] / paid[lower]) ** along
        # No such curve passes through zero or less, so the line stands there.
        restated = np.where((paid[lower] > 0) & (paid[upper] > 0), curve, restated)
    return np.where(np.isclose(wanted, closed, rtol=1e-12), paid, restated)
