"""How strongly the data supports one term: the log of its marginal likelihood over that of no effect at all.

With every other term integrated out, the log likelihood of a term's coefficients b is close to h'b - b'Jb / 2. Under a
normal prior of precision lambda S, and with e_i the eigenvalues of J against S and q_i the score along each,

    evidence = sum over i of (q_i^2 / (lambda + e_i) - log(1 + e_i / lambda)) / 2

So a penalty is chosen without any refitting (Tipping and Faul 2003). It is the Laplace approximation of Wood (2011).
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import eigh

from engine.core.arrays import Array

# The values of lambda that are tried, as multiples of the largest eigenvalue.
LAMBDAS = np.geomspace(1e-7, 10, 161)


@dataclass(frozen=True)
class Support:
    """The best `precision`, which is lambda, and the `evidence` with it."""

    precision: float
    evidence: float


def diagonal_support(information: Array, score: Array) -> Support:
    """For independent coefficients under a ridge, given each one's e and q."""
    if not information.max() > 1e-30:
        return Support(precision=1.0, evidence=0.0)
    lambdas = information.max() * LAMBDAS[:, None]
    evidence = (score**2 / (lambdas + information) - np.log1p(information / lambdas)).sum(axis=1) / 2
    best = int(evidence.argmax())
    return Support(precision=float(lambdas[best, 0]), evidence=float(evidence[best]))


@dataclass(frozen=True)
class Likelihood:
    """J and h, in units of the dispersion."""

    information: Array
    score: Array

    def support(self, penalty: Array) -> Support:
        """The most evidence that any multiple of a positive definite penalty gives."""
        eigenvalues, vectors = eigh(self.information, penalty)
        return diagonal_support(np.maximum(eigenvalues, 0), self.score @ vectors)

    def blurred(self, covariance: Array) -> tuple["Likelihood", float]:
        """What is left once noise of this covariance is added to b, and the evidence for that noise alone."""
        spread = np.eye(len(covariance)) + self.information @ covariance
        rest = Likelihood(
            information=np.linalg.solve(spread, self.information), score=np.linalg.solve(spread, self.score)
        )
        return rest, float(self.score @ covariance @ rest.score - np.linalg.slogdet(spread)[1]) / 2

    def freed(self, direction: Array) -> tuple["Likelihood", float]:
        """What is left once b may move freely in one direction, and the log likelihood which that gains."""
        shared = self.information @ direction
        information = float(direction @ shared)
        if not information > 1e-9:
            return self, 0.0
        score = float(direction @ self.score)
        rest = Likelihood(
            information=self.information - np.outer(shared, shared) / information,
            score=self.score - shared * score / information,
        )
        return rest, score**2 / information / 2
