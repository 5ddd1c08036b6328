"""Models > Nearest neighbours."""

from engine.core.model import option
from engine.pricing.learner_model import NeighbourModel
from engine.pricing.model import Fit, Task

NEIGHBOURS = (400, 150, 60, 25, 12, 6, 3, 1)


class NearestNeighbours(NeighbourModel):
    """The average of the most similar rows, with numbers scaled to standard deviations.

    Use it with a few numeric predictors, as a check that assumes no shape.

    CV error shows the error for each number of neighbours. Few are noisy, and many approach the flat model.
    """

    title = "Nearest neighbours"
    complexity = ("k", NEIGHBOURS)

    k: int | None = option(None, "Neighbours", "Automatic is cross-validated.", advanced=False, ge=1)
    folds: int = option(5, "Folds", "For choosing k and for calibration.", ge=2, le=1000)

    def fit(self, task: Task) -> Fit:
        if self.k:
            sizes: tuple[int, ...] = (self.k,)
        else:
            sizes = tuple(k for k in NEIGHBOURS if k < len(task.portfolio))
        return self.fit_average(task, "nearest", sizes, "Neighbours", self.folds)
