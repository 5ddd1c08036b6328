"""Response distributions: variance, deviance, likelihood, and what exposure means to each.

A response y of weight w and mean mu has variance phi * V(mu) / w, and unit deviance

    d(y, mu) = 2 * integral from mu to y of (y - t) / V(t) dt

(McCullagh and Nelder 1989, Generalized Linear Models, chapter 2). V(mu) is mu (1 - mu) for the binomial,
mu + mu^2 / theta for the negative binomial, and mu^power for all others.
"""

from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from engine.core.arrays import Array
from engine.data.portfolio import Portfolio
from engine.pricing.glm.links import EDGE, LINKS, LinkName

FamilyName = Literal[
    "gaussian", "poisson", "quasipoisson", "negative_binomial", "gamma", "inverse_gaussian", "tweedie", "binomial"
]
# The variance is the mean to this power. The negative binomial is a Poisson until its theta is known.
POWERS: dict[FamilyName, float] = {
    "gaussian": 0,
    "poisson": 1,
    "quasipoisson": 1,
    "negative_binomial": 1,
    "gamma": 2,
    "inverse_gaussian": 3,
    "binomial": 1,
}
# Any other family takes the log link.
DEFAULT_LINKS: dict[FamilyName, LinkName] = {"gaussian": "identity", "binomial": "logit"}
LARGEST_MEAN = 1e100
SMALLEST_MEAN = 1e-100


@dataclass(frozen=True)
class Family:
    """A distribution with its link. `theta` is the negative binomial's, once it is known."""

    name: FamilyName
    link: LinkName
    power: float
    theta: float | None = None

    @property
    def is_binary(self) -> bool:
        """Whether the response is yes or no."""
        return self.name == "binomial"

    @property
    def is_count(self) -> bool:
        """Whether it is a Poisson, a quasi-Poisson or a negative binomial."""
        return self.power == 1 and not self.is_binary

    @property
    def allows_zero(self) -> bool:
        """Whether the response is never negative and is zero where nothing happened."""
        return 1 <= self.power < 2

    @property
    def has_dispersion(self) -> bool:
        """Whether phi is estimated. Otherwise it is 1."""
        return self.name not in ("poisson", "binomial", "negative_binomial")

    @property
    def has_likelihood(self) -> bool:
        """Whether R gives it one, and so an AIC."""
        return self.name not in ("quasipoisson", "tweedie")

    @property
    def takes_offset(self) -> bool:
        """Exposure is a log offset here. Elsewhere the rate is fitted, weighted by exposure."""
        return self.name == "negative_binomial" or self.link == "cloglog"

    def observed(self, portfolio: Portfolio) -> tuple[Array, Array]:
        """What is fitted, and its weight."""
        if self.takes_offset or self.is_binary:
            return portfolio.response, portfolio.prior
        return portfolio.rate, portfolio.volume

    def expected(self, eta: Array, exposure: Array | None) -> Array:
        """The expected response, exposure included."""
        mean = LINKS[self.link].mean
        if self.link == "log":
            # An outlier in a fold or a resample must count as a very bad prediction, and not overflow.
            eta = np.minimum(eta, np.log(LARGEST_MEAN))
        if exposure is not None and self.link == "cloglog":
            return np.where(exposure > 0, mean(eta + np.log(np.where(exposure > 0, exposure, 1))), 0)
        if self.is_binary:
            # The log and identity links can run past certainty.
            return np.asarray(np.minimum(mean(eta), 1))
        return mean(eta) if exposure is None else mean(eta) * exposure

    def fitted(self, portfolio: Portfolio, expected: Array) -> Array:
        """The expected response on the scale of `observed`."""
        if self.takes_offset or self.is_binary or portfolio.exposure is None:
            return expected
        return np.asarray(expected / portfolio.exposure)

    def unlinked(self) -> "Family":
        """For a model that predicts the mean itself."""
        return replace(self, link="identity")

    def valid(self, mean: Array, edge: float = EDGE) -> Array:
        """Means moved inside the range where the deviance is finite."""
        if self.is_binary:
            return np.clip(mean, edge, 1 - edge)
        return np.clip(mean, SMALLEST_MEAN if self.power else -LARGEST_MEAN, LARGEST_MEAN)

    def variance(self, mean: Array) -> Any:
        """The variance function V(mu)."""
        if self.is_binary:
            return mean * (1 - mean)
        if self.theta:
            return mean + mean**2 / self.theta
        return mean**self.power

    def loss(self, weight: Any, actual: Array, mean: Array) -> Array:
        """Half the deviance, less terms without the mean. It is linear in w and a = w y, so cells add.

        binomial           -a log(mu) - (w - a) log(1 - mu)
        negative binomial  (a + w theta) log(1 + mu / theta) - a log(mu)
        power p            w mu^(2 - p) / (2 - p) - a mu^(1 - p) / (1 - p), with log(mu) for mu^0 / 0
        """
        if self.is_binary:
            return np.asarray(-actual * np.log(mean) - (weight - actual) * np.log1p(-mean))
        if self.theta:
            return np.asarray((actual + weight * self.theta) * np.log1p(mean / self.theta) - actual * np.log(mean))
        return np.asarray(weight * _integral(mean, 2 - self.power) - actual * _integral(mean, 1 - self.power))

    def unit_deviance(self, y: Array, mean: Array) -> Array:
        """d(y, mu). A recovery has the deviance of a zero. Where the family has no zeros, neither has any."""
        if self.power == 0:
            return np.asarray((y - mean) ** 2)
        if y.min(initial=0) < 0:
            y = np.maximum(y, 0)
        losses = self.loss(1.0, y, self.valid(mean))
        # A perfect fit to a zero has no loss, and most rows are zeros.
        nonzero = np.flatnonzero(y)
        losses[nonzero] -= self.loss(1.0, y[nonzero], self.valid(y[nonzero]))
        if not self.allows_zero:
            losses[y == 0] = 0
        return np.asarray(np.maximum(2 * losses, 0))

    def deviance_constant(self, y: Array, weight: Array) -> float:
        """What to add to twice the loss to make the deviance of these rows. It is found at an arbitrary mean."""
        if self.is_binary:
            mean = np.full(len(y), 0.5)
        else:
            mean = np.full(len(y), np.abs(y).sum() / max(len(y), 1) or 1)
        return float(weight @ self.unit_deviance(y, mean) - 2 * self.loss(weight, weight * y, mean).sum())

    def deviances(self, portfolio: Portfolio, expected: Array) -> Array:
        """Each row's w * d(y, mu)."""
        y, weight = self.observed(portfolio)
        return np.asarray(weight * self.unit_deviance(y, self.fitted(portfolio, expected)))

    def deviance(self, portfolio: Portfolio, expected: Array) -> float:
        """The sum over rows of w * d(y, mu)."""
        return portfolio.total(lambda part, rows: self.deviances(part, expected[rows]))

    def log_likelihood(self, portfolio: Portfolio, expected: Array) -> float:
        """As R's logLik, and of the counts themselves for counts. NaN where R has none."""
        if not self.has_likelihood:
            return np.nan
        count = len(portfolio) if self.name == "gaussian" else portfolio.volume.sum()
        dispersion = self.deviance(portfolio, expected) / count if self.has_dispersion else 1.0
        if dispersion <= 0:
            return np.nan
        return portfolio.total(lambda part, rows: self._log_densities(part, expected[rows], dispersion))

    def _log_densities(self, portfolio: Portfolio, expected: Array, dispersion: float) -> Any:
        """Each row's log density, or their sum, as the `aic` function of R's family has it."""
        from scipy.special import gammaln, xlogy

        y, weight = self.observed(portfolio)
        mean = self.fitted(portfolio, expected)
        if self.name == "poisson":
            claimed = np.flatnonzero(y)
            counts = portfolio.actual[claimed]
            return (xlogy(counts, weight[claimed] * mean[claimed]) - gammaln(counts + 1)).sum() - weight @ mean
        if self.theta:
            constant = gammaln(y + self.theta) - gammaln(self.theta) - gammaln(y + 1) - y * np.log(self.theta)
            return weight @ (constant - self.loss(1.0, y, mean))
        if self.is_binary:
            log_combinations = gammaln(weight + 1) - gammaln(weight * y + 1) - gammaln(weight * (1 - y) + 1)
            return log_combinations - self.loss(weight, weight * y, self.valid(mean))
        if self.name == "gaussian":
            return (np.log(weight) - np.log(2 * np.pi * dispersion) - 1) / 2
        if self.name == "gamma":
            shape = 1 / dispersion
            return weight @ (shape * (np.log(shape * y / mean) - y / mean) - np.log(y) - gammaln(shape))
        return -weight @ (np.log(2 * np.pi * dispersion) + 1 + 3 * np.log(y)) / 2


def _integral(mean: Array, exponent: float) -> Array:
    """The antiderivative of mean^(exponent - 1)."""
    if exponent == 0:
        return np.asarray(np.log(mean))
    if exponent == 1:
        return mean
    return np.asarray(mean**exponent / exponent)


def family_of(name: FamilyName, link: LinkName | None = None, power: float = 1.5) -> Family:
    """A family by name, with its usual link unless one is given. Only the Tweedie takes `power`."""
    return Family(name=name, link=link or DEFAULT_LINKS.get(name, "log"), power=POWERS.get(name, power))
