"""What the models share that stand on the arithmetic in `learners`."""

from engine.pricing.learners.neighbours import Method, fit_neighbours
from engine.pricing.learners.training import Training
from engine.pricing.model import Fit, PortfolioModel, Task
from engine.pricing.pages.neighbours import neighbour_findings


def training_of(task: Task) -> Training:
    """The part of a task that a learner's arithmetic may see."""
    return Training(
        portfolio=task.portfolio,
        family=task.family,
        seed=task.recipe.seed,
        progress=task.progress,
        folds=task.folds,
        relearns=task.relearns,
        learned_from=task.learned_from,
    )


def prepare_calibration() -> None:
    """Load what calibrating and balancing need, before anyone is waiting for it."""
    import scipy.optimize  # noqa: F401

    import engine.pricing.glm.path  # noqa: F401
    from engine.pricing.glm import elastic_net, kernels

    kernels.load()
    elastic_net.load()


class NeighbourModel(PortfolioModel):
    """A local average over scaled predictors."""

    def prepare(self) -> None:
        prepare_calibration()

    def fit_average(self, task: Task, method: Method, sizes: tuple[float, ...], size_title: str, folds: int) -> Fit:
        """`sizes` run from the smoothest to the most local, and cross-validation chooses among them."""
        fit = fit_neighbours(training_of(task), method, sizes, folds)
        findings = neighbour_findings(fit, size_title)
        return Fit(fit.scorer, task.family, lambda expected: findings)
