"""Training and held-out deviance over folds, against a model's complexity or the amount of its data."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass

import numpy as np

from engine.core.arrays import Array
from engine.pricing.learners.selection import Curve


@dataclass(frozen=True)
class FoldError:
    """The deviance of one fit, on the rows that it was fitted to and on those held out."""

    training_rows: float
    training_deviance: float
    training_volume: float
    held_deviance: float
    held_volume: float
    # Of the mean held-out deviance, from the spread between rows.
    standard_error: float

    @classmethod
    def of(cls, deviances: Array, volume: Array, training: Array, held: Array) -> "FoldError":
        """With d each held row's deviance, v its volume and m = sum d / sum v:

        standard error = sqrt(sum (d - m * v)^2) / sum v
        """
        held_deviance = deviances[held].sum()
        held_volume = volume[held].sum()
        residuals = deviances[held] - held_deviance / held_volume * volume[held]
        return cls(
            training_rows=training.sum(),
            training_deviance=deviances[training].sum(),
            training_volume=volume[training].sum(),
            held_deviance=held_deviance,
            held_volume=held_volume,
            standard_error=np.sqrt((residuals**2).sum()) / held_volume,
        )

    @classmethod
    def average(cls, folds: Sequence["FoldError"]) -> "FoldError":
        """The mean of each figure."""
        return cls(*np.mean([astuple(fold) for fold in folds], axis=0))

    @property
    def training_mean(self) -> float:
        """Training deviance for each unit of volume."""
        return self.training_deviance / self.training_volume

    @property
    def held_mean(self) -> float:
        """Held-out deviance for each unit of volume."""
        return self.held_deviance / self.held_volume


def training_curve(by_fold: Sequence[Sequence[FoldError]]) -> Array:
    """Each candidate's mean training deviance, averaged over the folds."""
    means = []
    for candidates in by_fold:
        means.append([error.training_mean for error in candidates])
    return np.asarray(np.mean(means, axis=0))


def held_out_curve(by_fold: Sequence[Sequence[FoldError]], repeats: int) -> Curve:
    """Each candidate's mean held-out deviance and its standard error. The folds were drawn `repeats` times."""
    if len(by_fold) == 1:
        means = np.array([error.held_mean for error in by_fold[0]])
        return Curve(means, np.array([error.standard_error for error in by_fold[0]]))
    deviances = []
    for candidates in by_fold:
        deviances.append([error.held_deviance for error in candidates])
    curve = Curve.of(np.array(deviances), np.array([candidates[0].held_volume for candidates in by_fold]))
    # Repeats reuse the same rows, so they steady the mean without shrinking its error.
    return Curve(curve.mean, curve.error * np.sqrt(repeats))
