"""Age-to-age factors, and the triangle completed by them."""

from dataclasses import dataclass

import numpy as np

from engine.arrays import Array, ratio
from engine.data.triangle import Triangle
from engine.errors import InputError


@dataclass(frozen=True)
class Development:
    triangle: Triangle
    # Which origins count towards each factor, and their total at the earlier age.
    used: Array
    volumes: Array
    # NaN where a factor is undefined and no origin needs it.
    factors: Array
    completed: Array
    # The ages past which every origin stands at zero, so that no development is seen.
    silent: Array

    @property
    def link_ratios(self) -> Array:
        return ratio(self.triangle.cumulative[:, 1:], self.triangle.cumulative[:, :-1])

    @property
    def to_ultimate(self) -> Array:
        return np.append(np.cumprod(self.factors[::-1])[::-1], 1)


def develop(triangle: Triangle) -> Development:
    """Volume-weighted factors over the origins known at both ages."""
    cells = triangle.cumulative
    used = ~np.isnan(cells[:, :-1] + cells[:, 1:])
    volumes, later = (np.where(used, part, 0).sum(axis=0) for part in (cells[:, :-1], cells[:, 1:]))
    factors = ratio(later, volumes)
    silent = np.cumsum(((volumes != 0) | (later != 0))[::-1])[::-1] == 0
    factors[silent] = 1
    completed, latest_age = cells.copy(), triangle.latest_age
    for age, factor in enumerate(factors):
        future = latest_age <= age
        if np.isnan(factor) and completed[future, age].any():
            origin = triangle.origins[np.flatnonzero(future & (completed[:, age] != 0))[0]]
            start, end = triangle.ages[age : age + 2]
            cause = f"they total zero at age {start:g}" if used[:, age].any() else "there are none"
            raise InputError(
                f"Origin {origin} needs a factor from age {start:g} to {end:g}, but of the origins known at "
                f"both ages, {cause}. Check those cells."
            )
        completed[future, age + 1] = completed[future, age] * (0 if np.isnan(factor) else factor)
    return Development(triangle, used, volumes, factors, completed, silent)
