"""Support vector machines with a squared loss, solved by Newton's method in the primal.

libsvm cannot be cancelled and takes minutes past 20,000 rows. This works on explicit features, a slice at a time.
"""

from typing import Literal

import numpy as np

from engine.core.arrays import Array, StoredArray, chunks
from engine.core.progress import Progress
from engine.core.results import Block
from engine.pricing.glm.step_control import downhill_share

KernelName = Literal["linear", "rbf", "polynomial"]
ROWS_AT_A_TIME = 4096


class Kernel(Block):
    name: KernelName
    gamma: float
    degree: int
    landmarks: StoredArray

    def similarities(self, points: Array) -> Array:
        if self.name == "linear":
            return points
        products = points @ self.landmarks.T
        if self.name == "polynomial":
            return np.asarray((self.gamma * products + 1) ** self.degree)
        products *= 2
        products -= (points**2).sum(axis=1)[:, None]
        products -= (self.landmarks**2).sum(axis=1)
        products *= self.gamma
        return np.asarray(np.exp(products, out=products))

    def whitening(self) -> Array:
        """Nystrom's map from similarities to features. It is exact when every row is a landmark."""
        if self.name == "linear":
            return np.eye(self.landmarks.shape[1])
        values, vectors = np.linalg.eigh(self.similarities(self.landmarks))
        kept = values > 1e-9 * values[-1]
        return np.asarray(vectors[:, kept] / np.sqrt(values[kept]))


def slices(rows: int) -> list[slice]:
    return chunks(rows, ROWS_AT_A_TIME)


class Machine:
    """Minimises |w|^2 / 2 + cost x the weighted squares of how far scores fall outside [low, high].

    The last feature is the constant, which is not penalised.
    """

    def __init__(self, features: Array, low: Array, high: Array, weight: Array, progress: Progress) -> None:
        self.features, self.low, self.high, self.weight, self.progress = features, low, high, weight, progress
        self.coefficients = np.zeros(features.shape[1])
        self.scores = np.zeros(len(features))
        self.support = np.zeros(len(features), bool)
        self.gram = np.zeros((features.shape[1],) * 2)

    def _misses(self, scores: Array) -> Array:
        return np.asarray(scores - np.clip(scores, self.low, self.high))

    def _update_gram(self, support: Array) -> None:
        """Only the rows that joined or left the support vectors change it."""
        for sign, changed in ((1, support & ~self.support), (-1, self.support & ~support)):
            rows = np.flatnonzero(changed)
            for part in slices(len(rows)):
                self.progress.check()
                scaled = self.features[rows[part]] * np.sqrt(self.weight[rows[part], None])
                self.gram += sign * (scaled.T @ scaled)
        self.support = support

    def solve(self, cost: float) -> Array:
        ridge = np.append(np.ones(len(self.gram) - 1), 1e-9) / (2 * cost)

        for _ in range(60):
            self.progress.check()
            misses = self._misses(self.scores)
            self._update_gram(((misses != 0) | (self.low == self.high)) & (self.weight > 0))
            slope = (self.weight * misses) @ self.features + ridge * self.coefficients
            step = -np.linalg.solve(self.gram + np.diag(ridge), slope)
            before = self._objective(ridge, self.coefficients, self.scores)
            if -(slope @ step) <= 1e-10 * before or not self._descend(ridge, step, before):
                break
        return self.coefficients

    def _objective(self, ridge: Array, coefficients: Array, scores: Array) -> float:
        return float(ridge @ coefficients**2 + self.weight @ self._misses(scores) ** 2)

    def _descend(self, ridge: Array, step: Array, before: float) -> bool:
        """Take as much of a step as lowers the objective, and tell whether any did."""
        moved = self.features @ step

        def loss_at(share: float) -> float:
            return self._objective(ridge, self.coefficients + share * step, self.scores + share * moved)

        share = downhill_share(loss_at, before, self.progress)
        if share:
            self.coefficients = self.coefficients + share * step
            self.scores = self.scores + share * moved
        return share > 0
