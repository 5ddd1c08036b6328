"""What the regression methods share: the increments to fit, and a factor for each origin and age."""

import numpy as np

from engine.core.arrays import Array, ratio
from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.data.triangle import Triangle


def spare_cells(triangle: Triangle, parameters: int) -> int:
    spare = int((~np.isnan(triangle.increments)).sum()) - parameters
    if spare < 1:
        raise InputError(
            f"The triangle has too few known increments for {parameters} parameters. Use the chain ladder."
        )
    return spare


def check_every_age(triangle: Triangle) -> None:
    known = ~np.isnan(triangle.increments)
    for age in np.flatnonzero(~known.any(axis=0) & triangle.future.any(axis=0))[:1]:
        raise InputError(
            f"No increment is known at age {triangle.ages[age]:g}. Fill in the cells before it, or "
            "use the chain ladder."
        )
    for row in np.flatnonzero(~known.any(axis=1) & triangle.future.any(axis=1))[:1]:
        raise InputError(
            f"No increment is known for origin {triangle.origins[row]}. Fill in its early cells, or "
            "use the chain ladder."
        )


def check_totals(triangle: Triangle) -> None:
    """A log link can fit negative increments, but not a negative total."""
    for axis, kind, names in ((0, "at age", [f"{age:g}" for age in triangle.ages]), (1, "of origin", triangle.origins)):
        totals, moved = np.nansum(triangle.increments, axis=axis), np.nan_to_num(triangle.increments).any(axis=axis)
        for at in np.flatnonzero((totals <= 0) & moved)[:1]:
            raise InputError(
                f"The increments {kind} {names[at]} total {totals[at]:,.6g}, and this model's means "
                "are all above zero. Use Mack."
            )
    if not np.nan_to_num(triangle.increments).any():
        raise InputError("Every increment is zero, so there is nothing to fit.")


@np.errstate(over="ignore", invalid="ignore")
def alternate(values: Array, first: Array, second: Array, squares: bool, progress: Progress) -> tuple[Array, Array]:
    """Fit each value as one level of `first` times one of `second`: by least squares, or by matching totals."""
    ours, theirs = np.ones(first.max() + 1), np.ones(second.max() + 1)

    def best(codes: Array, others: Array) -> Array:
        top, bottom = (values * others, others**2) if squares else (values, others)
        return np.nan_to_num(ratio(np.bincount(codes, top), np.bincount(codes, bottom)))

    for _ in range(5_000):
        progress.check()
        before, ours = ours, best(first, theirs[second])
        theirs = best(second, ours[first])
        if np.abs(ours).max() > 1e100:
            break
        if np.abs(ours - before).max() <= 1e-13 * np.abs(ours).max():
            return ours, theirs
    raise InputError(
        "The fit does not settle on this triangle, which has too many zero or negative cells. Use the chain ladder."
    )
