"""A rating table restated against other base levels. This changes relativities, and no price.

With R a one-way table of B, and T its interaction with A, the tables against the bases a and b are:

R'(j)    = R(j) * T(a, j) / (R(b) * T(a, b))
T'(i, j) = T(i, j) * T(a, b) / (T(a, j) * T(i, b))

An interaction that is shrunk by credibility has no base row or column, and is only divided by its base cell.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from engine.core.arrays import Array
from engine.pricing.tariff.rating import Axis, RatingTable

# The base level of some predictors.
Bases = Mapping[str, str]


def interaction_bases(table: RatingTable, fitted: Sequence[RatingTable]) -> dict[str, str]:
    """The base rows and columns of interactions that the fitted table's relativities depend on."""
    if len(table.axes) > 1:
        sides = [(table, side) for side in range(len(table.axes))]
    else:
        sides = _partners(table, fitted)
    bases = {}
    for two_way, side in sides:
        base = _base_line(two_way, side)
        if base is not None:
            bases[two_way.axes[side].name] = base
    return bases


def lost_bases(table: RatingTable, fitted: Sequence[RatingTable], bases: Bases) -> list[str]:
    """Those of the bases that the table needs and the tariff no longer has."""
    axes = list(table.axes)
    if len(axes) == 1:
        axes += [two_way.axes[side] for two_way, side in _partners(table, fitted)]
    return [f"{axis.name} {bases[axis.name]}" for axis in axes if bases.get(axis.name) not in (None, *axis.levels)]


def restating_factors(table: RatingTable, fitted: Sequence[RatingTable], bases: Bases) -> Array:
    """What each relativity of the fitted table is multiplied by, to stand against the given bases."""
    restated = table.relativities.reshape(table.shape)
    if len(table.axes) == 1:
        for two_way, side in _partners(table, fitted):
            partner = two_way.axes[side]
            if partner.name in bases:
                line = two_way.relativities.reshape(two_way.shape).take(partner.levels.index(bases[partner.name]), side)
                restated = restated * line[_matching_levels(table.axes[0], two_way.axes[1 - side])]

    positions = {
        side: axis.levels.index(bases[axis.name]) for side, axis in enumerate(table.axes) if axis.name in bases
    }
    lines = [side for side in positions if len(table.axes) > 1 and _base_line(table, side) is not None]
    for side in lines:
        restated = restated / restated.take([positions[side]], side)
    if not lines and len(positions) == len(table.axes):
        restated = restated / restated[tuple(positions.values())]
    return np.asarray(restated.ravel() / table.relativities)


def _partners(one_way: RatingTable, fitted: Sequence[RatingTable]) -> list[tuple[RatingTable, int]]:
    """The two-way tables of this one's predictor, each with its other side, where that side has a base."""
    partners = []
    for table in fitted:
        names = [axis.name for axis in table.axes]
        if len(names) == 2 and one_way.name in names:
            side = 1 - names.index(one_way.name)
            if _base_line(table, side) is not None:
                partners.append((table, side))
    return partners


def _base_line(two_way: RatingTable, side: int) -> str | None:
    """The level on one side whose whole row or column is 1, if there is one."""
    is_base = (two_way.relativities.reshape(two_way.shape) == 1).all(axis=1 - side)
    if not is_base.any():
        return None
    return two_way.axes[side].levels[int(is_base.argmax())]


def _matching_levels(fine: Axis, coarse: Axis) -> Array:
    """For each level of an axis, the one that holds it on another axis of the same predictor."""
    if not fine.is_banded:
        return np.array([coarse.levels.index(level) for level in fine.levels])
    starts = [-np.inf, *(fine.coding.edges or ())]
    bands = np.searchsorted(coarse.coding.edges or (), starts, "right")
    if len(fine.levels) > len(starts):
        # Missing values come last on both.
        return np.append(bands, len(coarse.levels) - 1)
    return bands
