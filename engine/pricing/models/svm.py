"""Models > Support vector machine."""

from engine.core.model import option
from engine.pricing.learner_model import prepare_calibration, training_of
from engine.pricing.learners.machine import KernelName
from engine.pricing.learners.svm import SvmSettings, fit_svm
from engine.pricing.model import Fit, PortfolioModel, Task
from engine.pricing.pages.svm import svm_findings

COSTS = (0.001, 0.01, 0.1, 1.0, 10.0, 100.0)
EXACT_ROWS = 1_000
LANDMARKS = 500
MOST_ROWS = 100_000


class Svm(PortfolioModel):
    """A support vector machine. Its score is not a mean, so it is calibrated out of fold into one.

    Use it for yes/no with a curved boundary and modest data. Large files are sampled, with a note.

    CV error shows the cost that was chosen; a high cost follows the training rows more closely. Assess > Decision
    boundary draws its margin and support vectors.
    """

    title = "Support vector machine"
    complexity = ("cost", COSTS)

    kernel: KernelName = option("rbf", "Kernel", "Linear draws a flat boundary; the others can bend.", advanced=False)
    cost: float | None = option(
        None, "Cost", "Higher follows the data more closely. Automatic is cross-validated.", advanced=False, gt=0
    )
    gamma: float | None = option(
        None, "Gamma", "Higher makes the kernel more local. Automatic follows the spread.", gt=0
    )
    degree: int = option(3, "Degree", "Of the polynomial kernel.", ge=2, le=6)
    epsilon: float = option(0.0, "Epsilon", "Errors within this many standard deviations cost nothing.", ge=0)
    folds: int = option(4, "Folds", "For calibration and for choosing the cost.", ge=2, le=20)

    def prepare(self) -> None:
        prepare_calibration()

    def fit(self, task: Task) -> Fit:
        settings = SvmSettings(
            kernel=self.kernel,
            costs=(self.cost,) if self.cost else COSTS,
            gamma=self.gamma,
            degree=self.degree,
            epsilon=self.epsilon,
            folds=self.folds,
            exact_rows=EXACT_ROWS,
            landmarks=LANDMARKS,
            most_rows=MOST_ROWS,
        )
        fit = fit_svm(training_of(task), settings)
        findings = svm_findings(fit, settings)
        return Fit(scorer=fit.scorer, family=task.family, describe=lambda expected: findings)
