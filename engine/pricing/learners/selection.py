"""Choosing a model's complexity by cross-validation."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from engine.core.arrays import Array

Rule = Literal["one_se", "minimum"]


@dataclass(frozen=True)
class Curve:
    """Held-out deviance per unit of weight and its standard error, from the simplest candidate to the most complex."""

    mean: Array
    error: Array

    @classmethod
    def of(cls, deviances: Array, volumes: Array) -> "Curve":
        """From deviances by fold and candidate, as glmnet does it. With K folds, averaged by their volumes:

        standard error = sqrt(average of (fold's loss - mean)^2 / (K - 1))
        """
        losses = deviances / volumes[:, None]
        mean = np.average(losses, axis=0, weights=volumes)
        variance = np.average((losses - mean) ** 2, axis=0, weights=volumes)
        return cls(mean=mean, error=np.sqrt(variance / (len(volumes) - 1)))

    @property
    def minimum(self) -> int:
        """The candidate with the least deviance."""
        return int(np.nanargmin(self.mean))

    @property
    def one_se(self) -> int:
        """The simplest candidate within one standard error of the least deviance."""
        return int(np.argmax(self.mean <= self.mean[self.minimum] + self.error[self.minimum]))

    def choice(self, rule: Rule) -> int:
        """The candidate that a rule picks."""
        return self.one_se if rule == "one_se" else self.minimum
