"""Models > Kernel regression."""

from engine.core.model import option
from engine.pricing.learner_model import NeighbourModel
from engine.pricing.model import Fit, Task

BANDWIDTHS = (3.0, 2.0, 1.4, 1.0, 0.7, 0.5, 0.35, 0.2, 0.1, 0.05)


class KernelRegression(NeighbourModel):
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

    def fit(self, task: Task) -> Fit:
        bandwidths = (self.bandwidth,) if self.bandwidth else BANDWIDTHS
        return self.fit_average(task, "kernel", bandwidths, "Bandwidth", self.folds)
