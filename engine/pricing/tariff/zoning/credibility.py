"""Each code's effect, from its own experience and that of its like. A linear mixed model on the log scale:

    effect    u = mean + sum over bases of B a + e,    a ~ N(0, s^2 I) for each basis,    e ~ N(0, t^2)
    observed  z = u + A exp(-u) / E - 1,               with variance v = phi / (E exp((2 - p) u))

A and E are the code's actual and expected claims, weighted for the variance power p. The estimate of u is the smooth
part plus Z (z - the smooth part), with Bühlmann's credibility Z = t^2 / (t^2 + v). The variances maximise the marginal
likelihood of z (Schall 1991; Breslow and Clayton 1993).
"""

from dataclasses import dataclass

import numpy as np

from engine.core.arrays import Array

FIRST_VARIANCE = 0.01
LEAST_VARIANCE = 1e-9
# The prior variance of the mean, which leaves it free.
VAGUE = 100.0
MOST_ROUNDS = 30
STEADY = 1e-3
# No effect moves further than this in a round, as the linearisation only holds nearby.
LARGEST_STEP = 1.0


@dataclass(frozen=True)
class Experience:
    """By code. With m a row's rate by its other factors: A = sum of w y m^(1 - p), and E = sum of w m^(2 - p)."""

    actual: Array
    expected: Array
    power: float
    dispersion: float

    def observed(self, effects: Array) -> tuple[Array, Array]:
        """z and 1 / v at these effects."""
        ratios = np.divide(self.actual, self.expected, np.exp(effects), where=self.expected > 0)
        precision = self.expected * np.exp((2 - self.power) * effects) / self.dispersion
        return effects + ratios * np.exp(-effects) - 1, precision


@dataclass(frozen=True)
class Smoothed:
    """The estimates, by code, and the variances that they rest on."""

    bases: list[Array]
    # s^2 of each basis, and t^2.
    variances: Array
    code_variance: float
    # The mean, and then each basis's a.
    coefficients: list[Array]
    smooth: Array
    credibility: Array
    effects: Array
    # The effective number of coefficients in each basis, and in the codes' own effects.
    freedoms: Array
    code_freedom: float
    log_likelihood: float


def _estimate(
    experience: Experience, at: Array, bases: list[Array], variances: Array, code_variance: float
) -> Smoothed:
    """Henderson's equations, linearised `at` some effects, with the codes' own effects absorbed into the weights."""
    observed, precision = experience.observed(at)
    design = np.column_stack([np.ones(len(at)), *bases])
    widths = [1, *(basis.shape[1] for basis in bases)]
    priors = np.repeat([VAGUE, *variances], widths)
    weights = precision / (1 + code_variance * precision)
    weighted = design * weights[:, None]
    information = design.T @ weighted + np.diag(1 / priors)
    covariance = np.linalg.inv(information)
    coefficients = covariance @ (weighted.T @ observed)
    smooth = design @ coefficients
    credibility = code_variance * weights
    leverages = ((weighted @ covariance) * design).sum(axis=1)
    log_determinant = (
        np.log1p(code_variance * precision).sum() + np.log(priors).sum() + np.linalg.slogdet(information)[1]
    )
    starts = np.cumsum(widths)[:-1]
    freedoms = np.split(1 - np.diag(covariance) / priors, starts)[1:]
    return Smoothed(
        bases=bases,
        variances=variances,
        code_variance=code_variance,
        coefficients=np.split(coefficients, starts),
        smooth=smooth,
        credibility=credibility,
        effects=smooth + credibility * (observed - smooth),
        freedoms=np.array([part.sum() for part in freedoms]),
        code_freedom=float(credibility @ (1 - leverages)),
        log_likelihood=-0.5 * float(log_determinant + weights @ (observed * (observed - smooth))),
    )


def _variance(effects: Array, freedom: float) -> float:
    """Schall's update: the effects' sum of squares over their effective number."""
    return max(float(effects @ effects) / max(freedom, LEAST_VARIANCE), LEAST_VARIANCE)


def _tuned(experience: Experience, bases: list[Array], at: Array, relinearise: bool) -> Smoothed:
    """With the variances updated in turn until the effects stop moving."""
    fit = _estimate(experience, at, bases, np.full(len(bases), FIRST_VARIANCE), FIRST_VARIANCE)
    for _ in range(MOST_ROUNDS):
        before = fit
        if relinearise:
            at = at + np.clip(fit.effects - at, -LARGEST_STEP, LARGEST_STEP)
        variances = np.array([_variance(*pair) for pair in zip(fit.coefficients[1:], fit.freedoms, strict=True)])
        fit = _estimate(experience, at, bases, variances, _variance(fit.effects - fit.smooth, fit.code_freedom))
        if np.abs(fit.effects - before.effects).max() < STEADY:
            break
    return fit


def smooth(experience: Experience, bases: list[Array], candidates: list[Array]) -> Smoothed:
    """With all the `bases`, and after them whichever of the `candidates` has the highest marginal likelihood."""
    start = np.zeros(len(experience.actual))
    if candidates:
        # Likelihoods compare only for the same z, so each is linearised at no effect.
        fits = (_tuned(experience, [*bases, candidate], start, relinearise=False) for candidate in candidates)
        bases = max(fits, key=lambda fit: fit.log_likelihood).bases
    return _tuned(experience, bases, start, relinearise=True)


def likelihood_ratio(experience: Experience, fit: Smoothed) -> float:
    """Twice the gain in log marginal likelihood over one effect for all codes."""
    start = np.zeros(len(fit.effects))
    differing = _estimate(experience, start, fit.bases, fit.variances, fit.code_variance)
    alike = _estimate(experience, start, [], np.zeros(0), code_variance=0.0)
    return 2 * (differing.log_likelihood - alike.log_likelihood)


def effects_from(experience: Experience, like: Smoothed) -> Array:
    """The effects that other experience gives under the same variances."""
    effects = np.zeros(len(like.effects))
    for _ in range(MOST_ROUNDS):
        step = _estimate(experience, effects, like.bases, like.variances, like.code_variance).effects - effects
        effects = effects + np.clip(step, -LARGEST_STEP, LARGEST_STEP)
        if np.abs(step).max() < STEADY:
            break
    return effects
