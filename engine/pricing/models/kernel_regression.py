from engine.core.model import option
from engine.pricing.learners.neighbours import fit_neighbours
from engine.pricing.model import Fit, PortfolioModel, Task
from engine.pricing.models.knn import NearestNeighbours

BANDWIDTHS = (3.0, 2.0, 1.4, 1.0, 0.7, 0.5, 0.35, 0.2, 0.1, 0.05)


class KernelRegression(PortfolioModel):
    """An average of all rows, weighted by a Gaussian bell around each point (Nadaraya-Watson).

    Use it to see a smooth effect of one or two numbers without choosing a shape.

    CV error shows the error at each bandwidth. A narrow one is noisy, and a wide one approaches the flat model.
    """

    title = "Kernel regression"
    complexity = ("bandwidth", BANDWIDTHS)

    bandwidth: float | None = option(
        None, "Bandwidth", "In standard deviations. Automatic is cross-validated.", advanced=False, gt=0
    )
    folds: int = option(5, "Folds", "For choosing the bandwidth and for calibration.", ge=2, le=1000)

    def prepare(self) -> None:
        NearestNeighbours().prepare()

    def fit(self, task: Task) -> Fit:
        return fit_neighbours(
            task, "kernel", (self.bandwidth,) if self.bandwidth else BANDWIDTHS, "Bandwidth", self.folds
        )
