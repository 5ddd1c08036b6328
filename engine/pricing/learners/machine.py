"""Support vector machines with a squared loss, solved by Newton's method in the primal (Chapelle, 2007).

libsvm cannot be cancelled and takes minutes past 20,000 rows. This works on explicit features, a slice at a time.
"""

from typing import Literal

import numpy as np

from engine.core.arrays import Array, StoredArray
from engine.core.progress import Progress
from engine.core.stored import Stored
from engine.pricing.glm.step_control import downhill_share
from engine.pricing.learners.features import slices

KernelName = Literal["linear", "rbf", "polynomial"]
# Directions whose eigenvalue is below this share of the largest are rounding error.
SMALLEST_EIGENVALUE = 1e-9
# Just enough to keep the equations solvable when there is no support vector.
CONSTANT_PENALTY = 1e-9
MOST_STEPS = 60
TOLERANCE = 1e-10


class Kernel(Stored):
    """K(x, z) = exp(-gamma |x - z|^2) for the radial basis, and (gamma x.z + 1)^degree for the polynomial."""

    name: KernelName
    gamma: float
    degree: int
    landmarks: StoredArray

    def similarities(self, points: Array) -> Array:
        """K between each point and each landmark. The linear kernel needs none, and keeps the points."""
        if self.name == "linear":
            return points
        products = points @ self.landmarks.T
        if self.name == "polynomial":
            return np.asarray((self.gamma * products + 1) ** self.degree)
        # -|x - z|^2 = 2 x.z - |x|^2 - |z|^2, worked in place.
        exponent = products
        exponent *= 2
        exponent -= (points**2).sum(axis=1)[:, None]
        exponent -= (self.landmarks**2).sum(axis=1)
        exponent *= self.gamma
        return np.asarray(np.exp(exponent, out=exponent))

    def whitening(self) -> Array:
        """Nystrom's map from similarities to features (Williams and Seeger, 2001).

        It is U / sqrt(lambda), from the eigenvectors and eigenvalues of K among the landmarks, and is exact when
        every row is a landmark.
        """
        if self.name == "linear":
            return np.eye(self.landmarks.shape[1])
        eigenvalues, eigenvectors = np.linalg.eigh(self.similarities(self.landmarks))
        kept = eigenvalues > SMALLEST_EIGENVALUE * eigenvalues[-1]
        return np.asarray(eigenvectors[:, kept] / np.sqrt(eigenvalues[kept]))


class Machine:
    """Minimises |w|^2 / 2 + cost * sum of weight * miss^2, where a miss is how far a score is outside [low, high].

    The last feature is the constant, which is not penalised. Each solution is the start of the next.
    """

    def __init__(self, features: Array, low: Array, high: Array, weight: Array, progress: Progress) -> None:
        self.features = features
        self.low = low
        self.high = high
        self.weight = weight
        self.progress = progress
        rows, width = features.shape
        self.coefficients = np.zeros(width)
        self.scores = np.zeros(rows)
        self.support = np.zeros(rows, bool)
        # X'WX over the support vectors.
        self.gram = np.zeros((width, width))

    def solve(self, cost: float) -> Array:
        """The coefficients w at this cost."""
        ridge = np.append(np.ones(len(self.gram) - 1), CONSTANT_PENALTY) / (2 * cost)
        for _ in range(MOST_STEPS):
            self.progress.check()
            misses = self._misses(self.scores)
            has_curvature = (misses != 0) | (self.low == self.high)
            self._update_gram(has_curvature & (self.weight > 0))
            gradient = (self.weight * misses) @ self.features + ridge * self.coefficients
            step = -np.linalg.solve(self.gram + np.diag(ridge), gradient)
            objective = self._objective(ridge, self.coefficients, self.scores)
            if -(gradient @ step) <= TOLERANCE * objective:
                break
            if not self._descend(ridge, step, objective):
                break
        return self.coefficients

    def _misses(self, scores: Array) -> Array:
        return np.asarray(scores - np.clip(scores, self.low, self.high))

    def _objective(self, ridge: Array, coefficients: Array, scores: Array) -> float:
        """Divided through by the cost."""
        return float(ridge @ coefficients**2 + self.weight @ self._misses(scores) ** 2)

    def _update_gram(self, support: Array) -> None:
        """Only the rows that joined or left the support vectors change it."""
        joined = np.flatnonzero(support & ~self.support)
        left = np.flatnonzero(self.support & ~support)
        for part in slices(len(joined)):
            self.gram += self._gram_of(joined[part])
        for part in slices(len(left)):
            self.gram -= self._gram_of(left[part])
        self.support = support

    def _gram_of(self, rows: Array) -> Array:
        self.progress.check()
        scaled = self.features[rows] * np.sqrt(self.weight[rows, None])
        return np.asarray(scaled.T @ scaled)

    def _descend(self, ridge: Array, step: Array, objective: float) -> bool:
        """Take as much of a step as lowers the objective, and tell whether any did."""
        score_step = self.features @ step

        def objective_at(share: float) -> float:
            return self._objective(ridge, self.coefficients + share * step, self.scores + share * score_step)

        share = downhill_share(objective_at, objective, self.progress)
        if share:
            self.coefficients = self.coefficients + share * step
            self.scores = self.scores + share * score_step
        return share > 0
