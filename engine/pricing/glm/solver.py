"""Newton's method for a GLM, with or without a penalty. X'WX is kept for as long as it serves."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from engine.core.arrays import Array
from engine.core.progress import Progress
from engine.pricing.glm import quadratic
from engine.pricing.glm.cells import Load
from engine.pricing.glm.design import Design
from engine.pricing.glm.families import Family
from engine.pricing.glm.gram import Gram, Inverse
from engine.pricing.glm.links import EDGE, LINKS
from engine.pricing.glm.step_control import downhill_share

MOST_STEPS = 200
MANY_DENSE = 50
# Tolerances are the root-mean-square error left in the linear predictor.
EXACT = 1e-11


@dataclass(frozen=True)
class Solution:
    beta: Array
    converged: bool
    # Columns whose best value is infinite: the fit had settled but they were still on the move.
    runaway: Array
    # The slope of the likelihood there, from which a path foresees its next solution.
    score: Array | None = None


class Point:
    """The fit at one set of coefficients."""

    def __init__(self, solver: "Solver", beta: Array) -> None:
        self.family, self.load = family, load = solver.family, solver.load
        eta = solver.design.times(beta)
        if solver.offset is not None:
            eta += solver.offset
        link = LINKS[family.link]
        self.mean = mean = link.mean(eta)
        self.is_power = family.link == "log" and not (family.is_binary or family.theta)
        if self.is_power:
            # The loss and both derivatives share two products, so the common families need no logarithm.
            power = family.power
            tilt = None if power == 1 else np.exp((1 - power) * eta)
            self.tilted = load.actual if tilt is None else load.actual * tilt
            self.fisher = load.weight * mean if tilt is None else load.weight * mean * tilt
            self.residual = self.tilted - self.fisher
            first = load.weight @ eta if power == 2 else self.fisher.sum() / (2 - power)
            self.loss = float(first - (load.actual @ eta if power == 1 else self.tilted.sum() / (1 - power)))
        elif family.link == "logit":
            # The canonical link, whose loss needs one logarithm.
            expected = load.weight * mean
            self.fisher, self.residual = expected * (1 - mean), load.actual - expected
            np.clip(eta, np.log(EDGE), -np.log(EDGE), out=eta)
            self.loss = float(load.weight @ (eta - np.log(mean)) - load.actual @ eta)
        else:
            slope = link.slope(eta, mean)
            gain = slope / family.variance(mean)
            self.fisher = load.weight * slope * gain
            self.residual = (load.actual - load.weight * mean) * gain
            valid = family.power == 0 or mean.min() > 0
            self.loss = float(family.loss(load.weight, load.actual, mean).sum()) if valid else np.inf

    @property
    def is_valid(self) -> bool:
        """Whether every mean is in the family's range, with nothing overflowed."""
        return bool(np.isfinite(self.loss))

    def curvature(self) -> Array:
        """The exact second derivative where it is sure to be positive, as it converges faster."""
        power = self.family.power
        if self.is_power and 1 < power <= 2 and self.tilted.min() >= 0:
            return np.asarray((2 - power) * self.fisher + (power - 1) * self.tilted)
        return np.asarray(self.fisher)


class Solver:
    def __init__(self, design: Design, family: Family, load: Load, offset: Array | None, progress: Progress) -> None:
        self.design, self.family, self.load, self.offset, self.progress = (design, family, load, offset, progress)
        # A quadratic penalty, and rows whose product with the coefficients must not be negative.
        self.smoothing: Gram | None = None
        self.constraints: Array | None = None
        self.gram: Gram | None = None
        self._inverse: Inverse | None = None
        self._penalised: quadratic.Penalised | None = None
        # How much of the error the last step with this X'WX left behind.
        self._contraction = 1.0
        # The most that X'WX has held. It drains away where outcomes are separated.
        self._information = 0.0

    @cached_property
    def _unit(self) -> float:
        """The size of the linear predictor."""
        size = np.abs(self.load.actual).sum() / self.load.weight.sum()
        return float(size or 1) if self.family.link == "identity" else 1.0

    def start(self) -> Array:
        beta = np.zeros(self.design.width)
        mean = self.load.actual.sum() / self.load.volume.sum()
        if self.family.link != "identity":
            mean = np.clip(mean, 1e-10, 0.999 if self.family.is_binary else np.inf)
        beta[0] = LINKS[self.family.link].linear(mean)
        if self.offset is not None and not self.family.takes_offset:
            beta[0] -= np.average(self.offset, weights=self.load.weight)
        return beta

    def at(self, beta: Array) -> Point:
        with np.errstate(all="ignore"):
            return Point(self, beta)

    def refresh(self, point: Point) -> Gram:
        gram = self.design.gram(point.curvature())
        self.gram, self._inverse, self._penalised = gram + self.smoothing if self.smoothing else gram, None, None
        return self.gram

    def _charge(self, beta: Array, penalty: tuple[Array, Array] | None) -> float:
        if penalty is None:
            return float(beta @ self.smoothing.times(beta)) / 2 if self.smoothing else 0.0
        used = beta != 0
        return float(penalty[0][used] @ np.abs(beta[used]) + penalty[1] @ beta**2 / 2)

    # A wild step may overflow, which the checks below then catch.
    @np.errstate(over="ignore", invalid="ignore")
    def solve(
        self,
        beta: Array,
        free: Array | None = None,
        penalty: tuple[Array, Array] | None = None,
        tolerance: float = EXACT,
    ) -> Solution:
        """Move the `free` coefficients, or all of them under the L1 and L2 weights of `penalty`."""
        if penalty is not None and self.family.power == 0 and self.family.link == "identity":
            return self._least_squares(beta, penalty, tolerance)
        # With many dense columns X'WX costs as much as dozens of steps, so it is kept for longer.
        patience = 1 if len(self.design.dense) < MANY_DENSE else 6
        point = self.at(beta)
        if not point.is_valid:
            # Another fit's coefficients can put these rows' means out of range, where there is no slope to follow.
            beta = self.start() if free is None else np.where(free, self.start(), beta)
            point = self.at(beta)
        last = np.inf
        stale = self.gram is None
        for _ in range(MOST_STEPS):
            self.progress.check()
            if not point.is_valid:
                break
            gram = self.refresh(point) if stale or self.gram is None else self.gram
            self._information = max(self._information, gram.total)
            if not self._information > 0:
                break
            score = self.design.transposed_times(point.residual)
            step = self._step(gram, score, beta, free, penalty, tolerance)
            pull = gram.times(step)
            size = float(np.sqrt(max(float(step @ pull), 0) / self._information)) / self._unit
            if not np.isfinite(size):
                break
            if np.isfinite(last):
                self._contraction = size / last
            moving = np.abs(step) > 0.05 * self._unit
            running_away = stale and size < 1e-6 and self._contraction > 0.4 and moving.any()
            if running_away or size * np.clip(self._contraction, 0.02, 1) <= tolerance:
                if self.family.link == "identity" and self.family.power and not self.at(beta + step).is_valid:
                    # The best fit has a mean at zero, and even the last small step would cross it.
                    return Solution(beta, True, moving, score)
                return Solution(beta + step, True, moving, score - pull)
            before = point.loss + self._charge(beta, penalty)
            if self.constraints is not None and (self.constraints @ beta).min() < -1e-9:
                before = np.inf
            share, point = self._descend(beta, step, penalty, before + 1e-11 * (abs(before) + gram.total))
            if not share:
                break
            slow = np.isfinite(last) and self._contraction > 0.05 * patience
            stale = share < 1 or size > 0.02 * patience or slow
            beta = beta + share * step
            last = size
        return Solution(beta, False, np.zeros(len(beta), bool))

    def _descend(
        self, beta: Array, step: Array, penalty: tuple[Array, Array] | None, limit: float
    ) -> tuple[float, Point]:
        """The share of a step that keeps the penalised loss within `limit`, and the fit there."""
        tried: list[Point] = []

        def loss_at(share: float) -> float:
            moved = beta + share * step
            tried[:] = [self.at(moved)]
            return tried[0].loss + self._charge(moved, penalty) if tried[0].is_valid else np.nan

        return downhill_share(loss_at, limit, self.progress), tried[0]

    def foreseen(self, beta: Array, score: Array, penalty: tuple[Array, Array], tolerance: float) -> Array:
        """A step from a score that is only a guess, which costs no pass over the cells."""
        assert self.gram is not None
        return beta + self._step(self.gram, score, beta, None, penalty, tolerance)

    @cached_property
    def _normal_equations(self) -> tuple[Gram, Array, Array]:
        """X'WX, the flat model, and the score there."""
        flat = self.start()
        point = self.at(flat)
        return self.gram or self.refresh(point), flat, self.design.transposed_times(point.residual)

    def _least_squares(self, beta: Array, penalty: tuple[Array, Array], tolerance: float) -> Solution:
        """The loss is its own quadratic, so the cells need no second visit."""
        gram, flat, score = self._normal_equations
        step = self._step(gram, score - gram.times(beta - flat), beta, None, penalty, tolerance)
        return Solution(beta + step, True, np.zeros(len(beta), bool))

    def _step(
        self,
        gram: Gram,
        score: Array,
        beta: Array,
        free: Array | None,
        penalty: tuple[Array, Array] | None,
        tolerance: float,
    ) -> Array:
        if penalty is not None:
            self._penalised = self._penalised or quadratic.Penalised(gram.whole())
            enough = gram.total * (0.1 * tolerance * self._unit) ** 2
            return self._penalised.step(score, beta, *penalty, enough, self.progress)
        assert free is not None
        if self._inverse is None or not np.array_equal(self._inverse.free, free):
            self._inverse = Inverse(gram, free)
        step = self._inverse.times(score - self.smoothing.times(beta) if self.smoothing else score)
        if self.constraints is not None and (shortfalls := -self.constraints @ (beta + step)).max() > 0:
            responses = self._inverse.times(self.constraints.T)
            step += responses @ quadratic.pushback(shortfalls, self.constraints @ responses)
        return step
