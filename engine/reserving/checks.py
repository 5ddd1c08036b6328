"""What is checked of every method's triangle and figures, and what their reader is told."""

import numpy as np

from engine.core.errors import InputError, listing
from engine.core.results import Note, info, warning
from engine.data.triangle import Triangle
from engine.reserving.projection import Projection

# A reserve below this share of the whole is rounding error.
NEGLIGIBLE = 1e-9


def check_size(triangle: Triangle) -> None:
    """No method can see development in less than two origins and two ages."""
    if len(triangle.origins) < 2 or len(triangle.ages) < 2:
        raise InputError("A triangle needs figures for at least two origins and two ages. Check the data.")


def check_finite(projection: Projection) -> None:
    """Every origin needs a finite ultimate, and a finite amount in each future cell."""
    triangle = projection.triangle
    unfilled_cells = triangle.future & ~np.isfinite(projection.completed)
    unprojected = ~np.isfinite(projection.ultimates) | unfilled_cells.any(axis=1)
    if unprojected.any():
        origin = triangle.origins[int(unprojected.argmax())]
        raise InputError(f"This method gives no finite ultimate for origin {origin}. Use the chain ladder.")


def remarks(projection: Projection) -> list[Note]:
    """What could mislead: origins that stand at zero, a triangle of case reserves, and an origin that is not over."""
    notes = _zero_notes(projection)
    if projection.triangle.basis == "case":
        text = "Case reserves are a balance, so this projects what will be left open, and no reserve."
        notes.append(warning(f"{text} Develop paid or reported amounts."))
    if is_part_way(projection.triangle):
        notes.append(_part_period_note(projection))
    return notes


def _zero_notes(projection: Projection) -> list[Note]:
    """The origins that get no reserve only because they stand at zero."""
    triangle = projection.triangle
    # Most triangles stop here. A list is quicker to search than an array, which counts in a book of many segments.
    if 0 not in triangle.latest.tolist():
        return []
    if not triangle.latest.any() and not projection.ultimates.any():
        return [warning("Every origin stands at zero, so this method reserves nothing.")]
    sizes = np.abs(projection.ultimates)
    has_no_ultimate = sizes <= NEGLIGIBLE * sizes.sum()
    is_developing = triangle.latest_age < len(triangle.ages) - 1
    stuck_rows = np.flatnonzero((triangle.latest == 0) & has_no_ultimate & is_developing)
    if not len(stuck_rows):
        return []
    origins = listing([triangle.origins[row] for row in stuck_rows])
    text = f"Origin {origins} stands at zero, so this method projects nothing for it."
    return [warning(f"{text} Bornhuetter-Ferguson reserves it from premium.")]


def _part_period_note(projection: Projection) -> Note:
    triangle = projection.triangle
    elapsed = triangle.elapsed[-1]
    text = f"Only {elapsed:.0%} of origin {triangle.origins[-1]} has elapsed"
    if projection.cover[-1] > elapsed:
        text += ", but its ultimate is a full period's, including claims that have not yet happened."
        return warning(f"{text} Select and book ultimates leaves them out.")
    return info(f"{text}, and its ultimate covers only the losses of that part.")


def is_part_way(triangle: Triangle) -> bool:
    """Whether the newest origin is not over. The first test spares most triangles the second."""
    return bool(triangle.months[0] < triangle.origin_months and triangle.elapsed[-1] < 1)
