"""A predictor's effect on each level or band that a chart shows, as a contrast c'beta of the coefficients."""

from typing import TYPE_CHECKING

import numpy as np

from engine.core.arrays import Array, ratio
from engine.data.predictors import Predictor
from engine.pricing.glm.terms import Curve

if TYPE_CHECKING:
    from engine.pricing.glm.problem import Problem


def level_contrasts(problem: "Problem", predictor: Predictor, volume: Array, shown: Predictor) -> Array:
    """For each level shown, the mean row of the design in the predictor's own terms, weighted by volume.

    A factor is measured from its base, and a curve from its centre.
    """
    contrasts = np.zeros((shown.size, problem.design.width))
    share = np.nan_to_num(ratio(volume, shown.totals(volume)[shown.codes]))
    for part, span in zip(problem.parts, problem.design.spans, strict=True):
        if part.term.predictors != (predictor.name,):
            continue
        placed = part.term.place({predictor.name: predictor})
        if placed.columns is not None:
            columns = placed.columns[placed.codes]
            off_base = columns >= 0
            np.add.at(contrasts[:, span], (shown.codes[off_base], columns[off_base]), share[off_base])
        elif isinstance(part.term, Curve):
            basis = placed.basis()[placed.codes] - part.term.basis(np.array([part.term.centre]))
            contrasts[:, span] = np.column_stack([shown.totals(values * share) for values in basis.T])
    return contrasts


def contrast_effects(contrasts: Array, estimates: Array) -> Array:
    """c'beta for each row c. It is NaN where c takes in a coefficient that has no estimate."""
    unknown = (contrasts != 0) @ np.isnan(estimates)
    return np.where(unknown, np.nan, contrasts @ np.nan_to_num(estimates))


def reference_level(effects: Array, volumes: Array) -> int:
    """The level whose effect is nearest to zero, and of several such the largest."""
    distance = np.abs(np.nan_to_num(effects, nan=np.inf)).round(9)
    return int(np.lexsort((-volumes, distance))[0])
