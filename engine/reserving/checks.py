"""What is checked of every method's triangle and figures, and what their reader is told."""

import numpy as np

from engine.core.errors import InputError, listing
from engine.core.results import Note, info, warning
from engine.data.triangle import Triangle
from engine.reserving.projection import Projection

# A reserve below this share of the whole is rounding error.
NEGLIGIBLE = 1e-9


def check_size(triangle: Triangle) -> None:
    if len(triangle.origins) < 2 or len(triangle.ages) < 2:
        raise InputError("A triangle needs figures for at least two origins and two ages. Check the data.")


def check_finite(projection: Projection) -> None:
    triangle = projection.triangle
    unknown = ~np.isfinite(projection.ultimates) | (triangle.future & ~np.isfinite(projection.completed)).any(axis=1)
    if unknown.any():
        origin = triangle.origins[int(unknown.argmax())]
        raise InputError(f"This method gives no finite ultimate for origin {origin}. Use the chain ladder.")


def remarks(projection: Projection) -> list[Note]:
    """Origins that get no reserve because they stand at zero, and origins that are not over."""
    triangle = projection.triangle
    notes = []
    # Lists are quicker than arrays here, which counts in a book of many segments.
    latest = triangle.latest.tolist()
    if not any(latest) and not projection.ultimates.any():
        notes.append(warning("Every origin stands at zero, so this method reserves nothing."))
    elif 0 in latest:
        ultimates = projection.ultimates.tolist()
        least = NEGLIGIBLE * sum(map(abs, ultimates))
        last_age = len(triangle.ages) - 1
        rows = zip(triangle.origins, latest, ultimates, triangle.latest_age.tolist(), strict=True)
        stuck = [
            origin for origin, amount, ultimate, age in rows if not amount and abs(ultimate) <= least and age < last_age
        ]
        if stuck:
            text = f"Origin {listing(stuck)} stands at zero, so this method projects nothing for it."
            notes.append(warning(f"{text} Bornhuetter-Ferguson reserves it from premium."))
    if triangle.basis == "case":
        text = "Case reserves are a balance, so this projects what will be left open, and no reserve."
        notes.append(warning(f"{text} Develop paid or reported amounts."))
    if is_part_way(triangle):
        elapsed = triangle.elapsed[-1]
        text = f"Only {elapsed:.0%} of origin {triangle.origins[-1]} has elapsed"
        if projection.cover[-1] > elapsed:
            text += ", but its ultimate is a full period's, including claims that have not yet happened."
            notes.append(warning(f"{text} Select and book ultimates leaves them out."))
        else:
            notes.append(info(f"{text}, and its ultimate covers only the losses of that part."))
    return notes


def is_part_way(triangle: Triangle) -> bool:
    """Whether the newest origin is not over. The first test spares most triangles the second."""
    return bool(triangle.months[0] < triangle.origin_months and triangle.elapsed[-1] < 1)
