"""Which way a curve runs, and where it may turn.

Holding the curve to a shape costs some of the log posterior. Near its mode m, with precision A, that is

    cost = the least (b - m)' A (b - m) / 2 over the curves b of that shape

The shape with the least cost is taken, after a price is added for each turn. It is judged on the curve's trend.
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
# The log posterior that a turn must gain: this much, and this share of the curve's evidence.
TURN_PRICE = 1.0
TURN_SHARE = 0.003
# A pair of turns is a dip in a curve that then goes on as before. That is seldom real, and costs this share more.
DIP_SHARE = 0.02
# Two turns with fewer steps between them, or a smaller share of all the steps, are only a ripple.
LEAST_RUN = 3
LEAST_RUN_SHARE = 0.1
MOST_TURNS = 3
# Turns are sought among this many of the free curve's peaks and troughs.
MOST_EXTREMES = 7
# A curve is left free if holding it to its trend's shape would cost this share of its evidence, and this much.
RAGGED_SHARE = 0.4
RAGGED_COST = 10.0


@dataclass(frozen=True)
class Shaped:
    """A shape and any prior of its own, as some options, with each band's effect under it and its cost."""

    options: TermOptions
    effects: Array
    cost: float


class _Posterior:
    """Of a graduated term's coefficients."""

    def __init__(self, effect: Effect, likelihood: Likelihood, prior_precision: Array) -> None:
        assert effect.scale is not None
        self.scale = effect.scale
        self.members = effect.members
        self.steps = np.diff(self.members[: self.scale.ordered], axis=0)
        self.precision = likelihood.information + prior_precision
        self.covariance = quadratic.solve(quadratic.cholesky(self.precision), np.eye(len(self.precision)))
        self.mode = self.covariance @ likelihood.score

    def held(self, options: TermOptions) -> Shaped:
        """The nearest curve of a shape."""
        signs = step_signs(self.scale, options)
        rows = (signs[:, None] * self.steps)[signs != 0]
        move = np.zeros(len(self.mode))
        if options.monotone and len(rows):
            responses = self.covariance @ rows.T
            move = responses @ quadratic.pushback(-rows @ self.mode, rows @ responses)
        return Shaped(options, effects=self.members @ (self.mode + move), cost=float(move @ self.precision @ move) / 2)

    def best(self, most_turns: int, evidence: float) -> TermOptions:
        """The shape with the least cost, once its turns are charged against the curve's `evidence`."""
        shapes = [TermOptions(monotone="increasing"), TermOptions(monotone="decreasing")]
        shapes += _turning_shapes(self.steps @ self.mode, self.scale.edges, most_turns)
        return min(shapes, key=lambda shape: self.held(shape).cost + _price(len(shape.turns), evidence))


def _price(turns: int, evidence: float) -> float:
    return turns * max(TURN_PRICE, TURN_SHARE * evidence) + turns // 2 * DIP_SHARE * max(evidence, 0)


def best_shape(effect: Effect, likelihood: Likelihood, dispersion: float, forced: Forced | None) -> Shaped:
    """For a graduated term. Levels have no shape unless a direction is forced on them."""
    assert effect.scale is not None
    posterior = _Posterior(effect, likelihood, effect.strength / dispersion * effect.penalty)
    if forced in ("increasing", "decreasing"):
        return posterior.held(TermOptions(monotone=forced))
    if not effect.scale.edges:
        return posterior.held(TermOptions())
    trend = effect.trend(likelihood, effect.jumps)
    trend_posterior = _Posterior(effect, trend.likelihood, trend.precision)
    shaped = posterior.held(trend_posterior.best(1 if forced else MOST_TURNS, effect.evidence))
    if not forced and shaped.cost > max(RAGGED_COST, RAGGED_SHARE * effect.evidence):
        return posterior.held(TermOptions())
    # A ragged curve that is held to a shape would be a staircase, so it takes its trend's stiffer prior.
    options = shaped.options.but(correlation=trend.correlation, strength=float(f"{trend.multiple * dispersion:.3g}"))
    return _Posterior(effect, likelihood, trend.precision).held(options)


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
    least_run = max(LEAST_RUN, LEAST_RUN_SHARE * len(steps))
    shapes = []
    for count in range(1, most + 1):
        for turns in combinations(extremes, count):
            rises_after = steps[list(turns)] > 0
            if np.diff(rises_after).all() and (np.diff(turns) >= least_run).all():
                direction: Forced = "decreasing" if rises_after[0] else "increasing"
                shapes.append(TermOptions(monotone=direction, turns=tuple(edges[at] for at in turns)))
    return shapes
