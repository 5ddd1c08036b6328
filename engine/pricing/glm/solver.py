"""Newton's method for a GLM (Nelder and Wedderburn 1972). It minimises

    loss(beta) + beta' S beta / 2    subject to  C beta >= 0,    or
    loss(beta) + an elastic-net penalty,

where the loss is half the deviance, S is a smoothing penalty and C holds monotone constraints. Each step solves
(X'WX + S) step = score - S beta, and is halved until it goes downhill. X'WX is kept for as long as it serves.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from engine.core.arrays import Array
from engine.core.progress import Progress
from engine.pricing.glm import quadratic
from engine.pricing.glm.cells import Load
from engine.pricing.glm.directions import HeldDirection
from engine.pricing.glm.elastic_net import ElasticNet, Penalised, WidePenalised, penalised_steps
from engine.pricing.glm.families import Family
from engine.pricing.glm.gram import Gram, Inverse
from engine.pricing.glm.links import LINKS
from engine.pricing.glm.matrix import Design
from engine.pricing.glm.point import Point, point_at
from engine.pricing.glm.step_control import downhill_share

MOST_STEPS = 200
MOST_CUTTING_ROUNDS = 100
MANY_DENSE = 50
# Tolerances are the root-mean-square error left in the linear predictor.
EXACT = 1e-11
# A coefficient that moves this far in a step, while the fit hardly changes, is on its way to infinity.
RUNAWAY_MOVE = 0.05
# X'WX is worked out again after a step this large, or one that left this share of the error.
LARGE_STEP = 0.02
SLOW_CONTRACTION = 0.05
# No step is trusted to leave less than this share of the error.
LEAST_CONTRACTION = 0.02
# The loss is far from quadratic over a move this long in one coefficient.
FAR_MOVE = 0.5


@dataclass(frozen=True)
class Solution:
    """Where the solver stopped. `beta` is for the design's standardised columns."""

    beta: Array
    converged: bool
    # Columns whose best value is infinite: the fit had settled but they were still on the move.
    runaway: Array
    # The slope of the likelihood there, from which a path foresees its next solution.
    score: Array | None = None


@dataclass(frozen=True)
class Survey:
    """The loss and the score at some coefficients, and if it was asked for, each cell's weight in X'WX."""

    beta: Array
    loss: float
    score: Array
    curvature: Array | None

    @property
    def is_valid(self) -> bool:
        """Whether every mean is in the family's range, with nothing overflowed."""
        return bool(np.isfinite(self.loss))


class Solver:
    """Fits one family to one load of the design's cells."""

    def __init__(self, design: Design, family: Family, load: Load, offset: Array | None, progress: Progress) -> None:
        self.design = design
        self.family = family
        self.load = load
        self.offset = offset
        self.progress = progress
        # A quadratic penalty, and rows whose product with the coefficients must not be negative.
        self.smoothing: Gram | None = None
        self.constraints: Array | None = None
        # These give more such rows, as they are found to be needed.
        self.directions: list[HeldDirection] = []
        self._cuts = np.empty((0, design.width))
        self.gram: Gram | None = None
        self._inverse: Inverse | None = None
        self._penalised: Penalised | WidePenalised | None = None
        self._last_survey: Survey | None = None
        # The coefficients where X'WX was worked out, and where the last penalised fit began.
        self._gram_beta = np.zeros(design.width)
        self._last_start = np.zeros(design.width)
        # How much of the error the last step with this X'WX left behind.
        self._contraction = 1.0
        # The most that X'WX has held. It drains away where outcomes are separated.
        self._information = 0.0

    @cached_property
    def _unit(self) -> float:
        """The size of the linear predictor."""
        if self.family.link != "identity":
            return 1.0
        return float(np.abs(self.load.actual).sum() / self.load.weight.sum() or 1)

    def start(self) -> Array:
        """The flat model: an intercept at the overall mean."""
        beta = np.zeros(self.design.width)
        mean = self.load.actual.sum() / self.load.volume.sum()
        if self.family.link != "identity":
            mean = np.clip(mean, 1e-10, 0.999 if self.family.is_binary else np.inf)
        beta[0] = LINKS[self.family.link].linear(mean)
        if self.offset is not None and not self.family.takes_offset:
            beta[0] -= np.average(self.offset, weights=self.load.weight)
        return beta

    def at(self, beta: Array) -> Point:
        """The loss and its derivatives at these coefficients."""
        with np.errstate(all="ignore"):
            return point_at(self.family, self.load, self._eta(beta))

    def means(self, beta: Array) -> Array:
        """Each cell's mean at these coefficients."""
        with np.errstate(all="ignore"):
            return LINKS[self.family.link].mean(self._eta(beta))

    def _eta(self, beta: Array) -> Array:
        eta = self.design.times(beta)
        if self.offset is not None:
            eta += self.offset
        return eta

    def survey(self, beta: Array, with_curvature: bool = False) -> Survey:
        """What a step needs of `at`, without keeping its arrays."""
        last = self._last_survey
        if last is not None and not with_curvature and np.array_equal(last.beta, beta):
            return last
        curvature = np.empty(self.design.size) if with_curvature else None

        def respond(cells: slice, eta: Array) -> tuple[float, Array]:
            if self.offset is not None:
                eta += self.offset[cells]
            point = point_at(self.family, self.load.at(cells), eta)
            if curvature is not None:
                curvature[cells] = point.curvature(self.family.power)
            return point.loss, point.residual

        loss, score = self.design.sweep(beta, respond, self.progress)
        self._last_survey = Survey(beta=beta.copy(), loss=loss, score=score, curvature=None)
        return replace(self._last_survey, curvature=curvature)

    def refresh(self, survey: Survey) -> Gram:
        """Work out X'WX + S where this survey was made, and use it from now on."""
        if survey.curvature is None:
            survey = self.survey(survey.beta, with_curvature=True)
        assert survey.curvature is not None
        gram = self.design.gram(survey.curvature, self.progress)
        self.gram = gram + self.smoothing if self.smoothing else gram
        self._inverse = None
        self._penalised = None
        self._gram_beta = survey.beta
        return self.gram

    def _has_drifted(self, beta: Array, penalty: ElasticNet | None) -> bool:
        """Whether a path has taken some coefficient far from where X'WX was worked out.

        A thin level's weight may change many times over in steps that are small for the book as a whole.
        """
        return penalty is not None and bool(np.abs(beta - self._gram_beta).max() > FAR_MOVE * self._unit)

    def forget(self) -> None:
        """Drop what was learned on the way to a fit that failed."""
        self.gram = None
        self._contraction = 1.0
        self._information = 0.0

    def _charge(self, beta: Array, penalty: ElasticNet | None) -> float:
        """What the penalty adds to the loss."""
        if penalty is not None:
            return penalty.at(beta)
        if self.smoothing:
            return float(beta @ self.smoothing.times(beta)) / 2
        return 0.0

    # A wild step may overflow, which the checks below then catch.
    @np.errstate(over="ignore", invalid="ignore")
    def solve(
        self, beta: Array, free: Array | None = None, penalty: ElasticNet | None = None, tolerance: float = EXACT
    ) -> Solution:
        """From `beta`, move the `free` coefficients, or all of them under the `penalty`."""
        if penalty is not None and self.family.power == 0 and self.family.link == "identity":
            return self._least_squares(beta, penalty, tolerance)
        # With many dense columns X'WX costs as much as dozens of steps, so it is kept for longer.
        patience = 1 if len(self.design.dense) < MANY_DENSE else 6
        renew_gram = self.gram is None or self._has_drifted(beta, penalty)
        survey = self.survey(beta, renew_gram)
        if not survey.is_valid:
            # Another fit's coefficients can put these rows' means out of range, where there is no slope to follow.
            beta = self.start() if free is None else np.where(free, self.start(), beta)
            survey = self.survey(beta, renew_gram)
        if penalty is not None:
            # Along a path, X'WX has aged since its contraction was measured, by as much as the weights have moved.
            self._contraction += float(np.abs(beta - self._last_start).max()) / self._unit
            self._last_start = beta
        last_size = np.inf
        was_renewed = True
        for _ in range(MOST_STEPS):
            self.progress.check()
            if not survey.is_valid:
                break
            gram = self.refresh(survey) if renew_gram or self.gram is None else self.gram
            self._information = max(self._information, gram.total)
            if not self._information > 0:
                break

            score = survey.score
            step = self._step(gram, score, beta, free, penalty, tolerance)
            score_change = gram.times(step)
            # The root-mean-square move of the linear predictor.
            size = float(np.sqrt(max(float(step @ score_change), 0) / self._information)) / self._unit
            if not np.isfinite(size):
                break
            if np.isfinite(last_size):
                self._contraction = size / last_size

            moving = np.abs(step) > RUNAWAY_MOVE * self._unit
            running_away = renew_gram and size < 1e-6 and self._contraction > 0.4 and moving.any()
            if renew_gram and not was_renewed:
                # That was the old X'WX's contraction. A new one errs only as far as the step moves the weights.
                self._contraction = min(self._contraction, float(np.abs(step).max()) / self._unit)
            error_left = size * min(max(self._contraction, LEAST_CONTRACTION), 1)
            if running_away or error_left <= tolerance:
                if self.family.link == "identity" and self.family.power and not self.at(beta + step).is_valid:
                    # The best fit has a mean at zero, and even the last small step would cross it.
                    return Solution(beta=beta, converged=True, runaway=moving, score=score)
                return Solution(beta=beta + step, converged=True, runaway=moving, score=score - score_change)

            slow = np.isfinite(last_size) and self._contraction > SLOW_CONTRACTION * patience
            was_renewed = renew_gram
            renew_gram = bool(size > LARGE_STEP * patience or slow) or self._has_drifted(beta + step, penalty)
            share, survey = self._descend(beta, step, penalty, self._loss_to_beat(survey, penalty, gram), renew_gram)
            if not share:
                break
            renew_gram = renew_gram or share < 1
            beta = beta + share * step
            last_size = size
        return Solution(beta=beta, converged=False, runaway=np.zeros(len(beta), bool))

    def _loss_to_beat(self, survey: Survey, penalty: ElasticNet | None, gram: Gram) -> float:
        """The penalised loss, with room for rounding. Any step will do from where a constraint is broken."""
        beta = survey.beta
        if self.constraints is not None and (self.constraints @ beta).min() < -1e-9:
            return np.inf
        if (self._cuts @ beta).min(initial=0) < -1e-9:
            return np.inf
        loss = survey.loss + self._charge(beta, penalty)
        return loss + 1e-11 * (abs(loss) + gram.total)

    def _descend(
        self, beta: Array, step: Array, penalty: ElasticNet | None, limit: float, with_curvature: bool
    ) -> tuple[float, Survey]:
        """The share of a step that keeps the penalised loss within `limit`, and the fit there."""
        last_tried: Survey | None = None

        def loss_at(share: float) -> float:
            nonlocal last_tried
            moved = beta + share * step
            last_tried = self.survey(moved, with_curvature)
            if not last_tried.is_valid:
                return np.nan
            return last_tried.loss + self._charge(moved, penalty)

        share = downhill_share(loss_at, limit, self.progress)
        assert last_tried is not None
        return share, last_tried

    def foreseen(self, beta: Array, score: Array, penalty: ElasticNet, tolerance: float) -> Array:
        """A step from a score that is only a guess, which costs no pass over the cells."""
        assert self.gram is not None
        return beta + self._step(self.gram, score, beta, None, penalty, tolerance)

    @cached_property
    def _normal_equations(self) -> tuple[Gram, Array, Array]:
        """X'WX, the flat model, and the score there."""
        flat = self.start()
        survey = self.survey(flat)
        return self.gram or self.refresh(survey), flat, survey.score

    def _least_squares(self, beta: Array, penalty: ElasticNet, tolerance: float) -> Solution:
        """The loss is its own quadratic, so the cells need no second visit."""
        gram, flat, score = self._normal_equations
        step = self._step(gram, score - gram.times(beta - flat), beta, None, penalty, tolerance)
        return Solution(beta=beta + step, converged=True, runaway=np.zeros(len(beta), bool))

    def _step(
        self, gram: Gram, score: Array, beta: Array, free: Array | None, penalty: ElasticNet | None, tolerance: float
    ) -> Array:
        """The move to the minimum of the loss's quadratic approximation, under the penalty and constraints."""
        if penalty is not None:
            self._penalised = self._penalised or penalised_steps(gram, is_linear=self.family.link == "identity")
            enough = gram.total * (0.1 * tolerance * self._unit) ** 2
            return self._penalised.step(score, beta, penalty, enough, self.progress)
        assert free is not None
        if self._inverse is None or not np.array_equal(self._inverse.free, free):
            self._inverse = Inverse(gram, free)
        if self.smoothing:
            score = score - self.smoothing.times(beta)
        step = self._inverse.times(score)
        if self.constraints is None:
            return step
        for _ in range(MOST_CUTTING_ROUNDS):
            self.progress.check()
            held_step = _within(np.concatenate([self.constraints, self._cuts]), self._inverse, beta, step)
            broken = [direction.broken(beta + held_step) for direction in self.directions]
            if not any(len(rows) for rows in broken):
                break
            self._cuts = np.concatenate([self._cuts, *broken])
        return held_step


def _within(constraints: Array, inverse: Inverse, beta: Array, step: Array) -> Array:
    """The nearest step to the free one after which no constraint is broken."""
    shortfalls = -constraints @ (beta + step)
    if shortfalls.max() <= 0:
        return step
    responses = inverse.times(constraints.T)
    return np.asarray(step + responses @ quadratic.pushback(shortfalls, constraints @ responses))
