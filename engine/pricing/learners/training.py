"""What every learner is given."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from engine.core.arrays import Array
from engine.core.progress import Progress
from engine.data.portfolio import Portfolio
from engine.pricing.glm.families import Family


@dataclass(frozen=True)
class Training:
    """The rows to learn from, and how to split them for validation."""

    portfolio: Portfolio
    family: Family
    seed: int
    progress: Progress
    # Each row's fold, given how many folds are wanted.
    folds: Callable[[int], Array]
    # Whether some predictor comes from a step that learned from the rows, and so differs in each fold.
    relearns: bool
    # All the rows, with the predictors that the steps give when they learn from the flagged ones alone.
    learned_from: Callable[[Array], Portfolio]

    def validation_rows(self) -> Array:
        """Flags for a fifth of the rows, which tell a learner when to stop."""
        return np.asarray(self.folds(5) == 0)
