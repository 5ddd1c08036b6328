"""The candidate terms of an automatic tariff, and how each one's prior is chosen from its evidence."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from engine.core.arrays import Array
from engine.pricing.glm.graduation import Scale, graduation_penalty, membership
from engine.pricing.glm.parts import Part
from engine.pricing.glm.terms import Levels
from engine.pricing.tariff.automatic.evidence import Likelihood, Support

# A term with less evidence than this is left out.
LEAST_EVIDENCE = 0.5
# From a curve that may bend often to one that is all but straight.
SLOPE_CORRELATIONS = (0.3, 0.6, 0.9, 0.99)
LEVEL_CORRELATIONS = (0.6, 0.9)
# The evidence that it takes to treat levels as being in order, and the fewest levels for which that is tried.
ORDER_PRICE = 2.0
LEAST_ORDERED = 4
# A jump must gain this much evidence over the best curve without it.
JUMP_PRICE = 8.0
MOST_JUMPS = 2
# A jump is not shrunk, so it needs the information of about this many claims.
LEAST_JUMP_INFORMATION = 10.0
# How far bands may stray from a curve's trend, as shares of its prior standard deviation.
STRAYING_SHARES = (0.0, 0.02, 0.05, 0.1, 0.2, 0.4)


@dataclass(frozen=True)
class Trend:
    """The likelihood of a curve's trend, the precision of its prior, and the evidence for the curve as a whole."""

    likelihood: Likelihood
    precision: Array
    evidence: float
    # The prior again, as a correlation and a multiple of its penalty.
    correlation: float
    multiple: float


@dataclass
class Effect:
    """A term in the search. Its penalty on half the deviance is `strength` times `penalty`."""

    part: Part
    penalty: Array
    strength: float
    # The user set its shape, so it is neither tuned nor dropped.
    is_given: bool = False
    # The user forced its direction or named it in a table, so it is tuned but not dropped.
    is_required: bool = False
    is_active: bool = True
    evidence: float = 0.0
    least_evidence: float = LEAST_EVIDENCE
    # For a graduated term.
    scale: Scale | None = None
    correlation: float | None = None
    jumps: tuple[float, ...] = ()
    _penalties: dict[float, Array] = field(default_factory=dict)

    @property
    def predictors(self) -> tuple[str, ...]:
        """Those that its term reads."""
        return self.part.term.predictors

    @cached_property
    def members(self) -> Array:
        """For a graduated term, what turns its coefficients into an effect for each band or level."""
        assert isinstance(self.part.term, Levels) and self.scale is not None
        return membership(self.part.term, self.scale.names)

    def tune(self, likelihood: Likelihood, dispersion: float, with_shape: bool) -> None:
        """Take the strength with most evidence and, `with_shape`, the correlation and jumps too."""
        if self.scale is None:
            support = likelihood.support(self.penalty)
        elif with_shape:
            support = self._reshape(likelihood)
        else:
            support = self._support(likelihood, self.correlation or 0.0, self.jumps)
        self.strength = support.precision * dispersion
        self.evidence = support.evidence
        self.is_active = self.is_required or self.evidence > self.least_evidence

    def _smooth_penalty(self, correlation: float) -> Array:
        assert isinstance(self.part.term, Levels) and self.scale is not None
        if correlation not in self._penalties:
            self._penalties[correlation] = graduation_penalty(self.part.term, self.scale, correlation)
        return self._penalties[correlation]

    def _step(self, edge: float) -> Array:
        """The coefficients of an effect that rises by 1 at an edge, and is otherwise level."""
        assert self.scale is not None
        members = self.members
        above = self.scale.step_at(edge).astype(float)
        at_base = above[~members.any(axis=1)][0]
        return np.asarray((above - at_base) @ members)

    def _support(self, likelihood: Likelihood, correlation: float, jumps: tuple[float, ...]) -> Support:
        """With the jumps' gains counted, less their price."""
        gained = 0.0
        for edge in jumps:
            likelihood, gain = likelihood.freed(self._step(edge))
            gained += gain - JUMP_PRICE
        support = likelihood.support(self._smooth_penalty(correlation))
        return Support(precision=support.precision, evidence=support.evidence + gained)

    def _best_correlation(self, likelihood: Likelihood, jumps: tuple[float, ...]) -> tuple[float, Support]:
        assert self.scale is not None
        if self.scale.means is not None:
            prices = dict.fromkeys(SLOPE_CORRELATIONS, 0.0)
        elif self.scale.ordered >= LEAST_ORDERED:
            prices = {0.0: 0.0} | dict.fromkeys(LEVEL_CORRELATIONS, ORDER_PRICE)
        else:
            prices = {0.0: 0.0}
        supports = {}
        for correlation, price in prices.items():
            support = self._support(likelihood, correlation, jumps)
            supports[correlation] = Support(precision=support.precision, evidence=support.evidence - price)
        return max(supports.items(), key=lambda tried: tried[1].evidence)

    def _reshape(self, likelihood: Likelihood) -> Support:
        assert isinstance(self.part.term, Levels) and self.scale is not None
        jumps: tuple[float, ...] = ()
        correlation, support = self._best_correlation(likelihood, jumps)
        while len(jumps) < MOST_JUMPS and len(self.scale.edges) > len(jumps) + 2 and support.evidence > 0:
            edge = self._likeliest_jump(likelihood, support.precision * self._smooth_penalty(correlation), jumps)
            if edge is None:
                break
            its_correlation, its_support = self._best_correlation(likelihood, (*jumps, edge))
            if its_support.evidence <= support.evidence:
                break
            if self.trend(likelihood, (*jumps, edge)).evidence <= self.trend(likelihood, jumps).evidence:
                break
            jumps = (*jumps, edge)
            correlation = its_correlation
            support = its_support
        self.correlation = correlation
        self.jumps = tuple(sorted(jumps))
        self.penalty = graduation_penalty(self.part.term, self.scale, correlation, self.jumps)
        return support

    def trend(self, likelihood: Likelihood, jumps: tuple[float, ...]) -> Trend:
        """A curve's trend, when each band may also stray from it at random.

        In a large book every ripple is significant, but a ragged curve is no evidence of a turn or a jump.
        """
        assert isinstance(self.part.term, Levels) and self.scale is not None
        # Each coefficient is measured from the base band, which strays too.
        straying = (np.eye(len(self.penalty)) + 1) / self._best_correlation(likelihood, ())[1].precision
        trends = []
        for share in STRAYING_SHARES:
            blurred, gain = likelihood.blurred(share**2 * straying)
            correlation, support = self._best_correlation(blurred, jumps)
            penalty = graduation_penalty(self.part.term, self.scale, correlation, jumps)
            trend = Trend(
                blurred,
                precision=support.precision * penalty,
                evidence=gain + support.evidence,
                correlation=correlation,
                multiple=support.precision,
            )
            trends.append(trend)
        return max(trends, key=lambda trend: trend.evidence)

    def _likeliest_jump(self, likelihood: Likelihood, precision: Array, jumps: tuple[float, ...]) -> float | None:
        """The edge with the largest score test for a free step, beside the smooth curve."""
        assert self.scale is not None
        for edge in jumps:
            likelihood, _ = likelihood.freed(self._step(edge))
        steps = np.column_stack([self._step(edge) for edge in self.scale.edges])
        shared = likelihood.information @ steps
        # What the smooth curve would make of each step.
        smoothed = np.linalg.solve(likelihood.information + precision, shared)
        scores = likelihood.score @ (steps - smoothed)
        variances = (shared * (steps - smoothed)).sum(axis=0)
        is_informed = (shared * steps).sum(axis=0) >= LEAST_JUMP_INFORMATION
        tests = np.where(is_informed, scores**2 / np.maximum(variances, 1e-12), 0)
        return self.scale.edges[int(tests.argmax())] if tests.max() > JUMP_PRICE / 2 else None
