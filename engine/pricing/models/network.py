"""Models > Neural network."""

from engine.core.model import option
from engine.pricing.learner_model import training_of
from engine.pricing.learners.network import NetworkSettings, fit_network
from engine.pricing.model import Fit, PortfolioModel, Task
from engine.pricing.pages.network import network_findings


class Network(PortfolioModel):
    """A small neural network, stopped when a fifth of the training rows no longer improves.

    Use it on large files with smooth interactions, as a challenger to boosting.

    Epochs shows the loss after each pass. The network is kept from the pass with the lowest validation loss.
    """

    title = "Neural network"
    complexity = ("units", (1, 2, 4, 8, 16, 32))

    units: int = option(
        24, "Units", "In the first hidden layer. Each later one has half as many.", advanced=False, ge=1, le=512
    )
    layers: int = option(2, "Hidden layers", "More layers find more intricate patterns.", advanced=False, ge=1, le=5)
    epochs: int = option(80, "Most epochs", "Passes over the training rows.", ge=1, le=5000)
    penalty: float = option(0.01, "Weight decay", "The L2 penalty.", ge=0)

    def prepare(self) -> None:
        import sklearn.neural_network  # noqa: F401

    def fit(self, task: Task) -> Fit:
        settings = NetworkSettings(units=self.units, layers=self.layers, epochs=self.epochs, penalty=self.penalty)
        fit = fit_network(training_of(task), settings)
        findings = network_findings(fit, task.family)
        return Fit(scorer=fit.scorer, family=task.family, describe=lambda expected: findings)
