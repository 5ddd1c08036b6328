"""Which way a curve runs, and where it may turn.

Holding the curve to a shape costs some of the log posterior. Near its mode m, with precision A, that is

    cost = the least (b - m)' A (b - m) / 2 over the curves b of that shape

The shape with the least cost is taken, after a price is added for each turn.
"""

from dataclasses import dataclass
from itertools import combinations
from typing import Literal

import numpy as np

from engine.core.arrays import Array
from engine.pricing.glm import quadratic
from engine.pricing.glm.parts import step_signs
from engine.pricing.glm.shapes import TermOptions
from engine.pricing.tariff.automatic.effects import Effect
from engine.pricing.tariff.automatic.evidence import Likelihood

Forced = Literal["increasing", "decreasing", "one_turn"]
# A turn must gain this much, and this share of the term's evidence. In a large book every ripple is significant.
TURN_PRICE = 1.5
TURN_SHARE = 0.06
MOST_TURNS = 3
# Turns are sought among this many of the free curve's peaks and troughs.
MOST_EXTREMES = 7


@dataclass(frozen=True)
class Shaped:
    """A shape, as the `monotone` and `turns` of some options, with each band's effect under it and its cost."""

    options: TermOptions
    effects: Array
    cost: float


def best_shape(effect: Effect, likelihood: Likelihood, dispersion: float, forced: Forced | None) -> Shaped:
    """For a graduated term. A curve that truly turns more often than MOST_TURNS is left free, and so are levels."""
    scale = effect.scale
    assert scale is not None
    members = effect.members
    precision = likelihood.information + effect.strength / dispersion * effect.penalty
    covariance = quadratic.solve(quadratic.cholesky(precision), np.eye(len(precision)))
    mode = covariance @ likelihood.score
    steps = np.diff(members[: scale.ordered], axis=0)
    free = Shaped(TermOptions(), effects=members @ mode, cost=0.0)
    if not len(steps) or (scale.means is None and forced in (None, "one_turn")):
        return free

    def held(options: TermOptions) -> Shaped:
        signs = step_signs(scale, options)
        rows = (signs[:, None] * steps)[signs != 0]
        move = np.zeros(len(mode))
        if len(rows):
            move = covariance @ rows.T @ quadratic.pushback(-rows @ mode, rows @ covariance @ rows.T)
        return Shaped(options, effects=members @ (mode + move), cost=float(move @ precision @ move) / 2)

    if forced in ("increasing", "decreasing"):
        return held(TermOptions(monotone=forced))
    shapes = [TermOptions(monotone="increasing"), TermOptions(monotone="decreasing")]
    shapes += _turning_shapes(steps @ mode, scale.edges, 1 if forced else MOST_TURNS)
    price = 0.0 if forced else max(TURN_PRICE, TURN_SHARE * effect.evidence)
    best = min(map(held, shapes), key=lambda shaped: shaped.cost + price * len(shaped.options.turns))
    spare_turns = len(_extremes(steps @ mode)) - len(best.options.turns)
    return best if forced or best.cost <= price * max(spare_turns, 2) else free


def _extremes(steps: Array) -> list[int]:
    """The first step after each peak or trough."""
    return (np.flatnonzero(np.diff(steps > 0)) + 1).tolist()


def _turning_shapes(steps: Array, edges: tuple[float, ...], most: int) -> list[TermOptions]:
    """Each way of turning at up to `most` of the free curve's own peaks and troughs."""
    heights = np.append(0, np.cumsum(steps))
    extremes = _extremes(steps)
    while len(extremes) > MOST_EXTREMES:
        # The smallest ripple goes: a peak, and the trough beside it.
        smallest = int(np.abs(np.diff(heights[extremes])).argmin())
        del extremes[smallest : smallest + 2]
    shapes = []
    for count in range(1, most + 1):
        for turns in combinations(extremes, count):
            rises_after = steps[list(turns)] > 0
            if np.diff(rises_after).all():
                direction: Forced = "decreasing" if rises_after[0] else "increasing"
                shapes.append(TermOptions(monotone=direction, turns=tuple(edges[at] for at in turns)))
    return shapes
