from engine.core.model import option
from engine.pricing.learners.neighbours import fit_neighbours
from engine.pricing.model import Fit, PortfolioModel, Task
from engine.pricing.models.glm import Glm

NEIGHBOURS = (400, 150, 60, 25, 12, 6, 3, 1)


class NearestNeighbours(PortfolioModel):
    """The average of the most similar rows, with numbers scaled to standard deviations.

    Use it with a few numeric predictors, as a check that assumes no shape.

    CV error shows the error for each number of neighbours. Few are noisy, and many approach the flat model.
    """

    title = "Nearest neighbours"
    complexity = ("k", NEIGHBOURS)

    k: int | None = option(None, "Neighbours", "Automatic is cross-validated.", advanced=False, ge=1)
    folds: int = option(5, "Folds", "For choosing k and for calibration.", ge=2, le=1000)

    def prepare(self) -> None:
        import scipy.optimize  # noqa: F401

        Glm().prepare()

    def fit(self, task: Task) -> Fit:
        sizes = (self.k,) if self.k else tuple(own for own in NEIGHBOURS if own < len(task.portfolio))
        return fit_neighbours(task, "nearest", sizes, "Neighbours", self.folds)
