from collections.abc import Iterator
from itertools import islice
from typing import Any, ClassVar

import numpy as np

from engine.core.arrays import Array, StoredArray
from engine.core.model import option
from engine.core.progress import Progress
from engine.core.results import Chart, Findings, Guide, Mark, Page, Table, column, info, metric
from engine.data.portfolio import Portfolio
from engine.data.predictors import Predictor
from engine.pricing.glm.scoring import Scorer
from engine.pricing.learners.calibration import balancing_shift
from engine.pricing.learners.features import Scaling
from engine.pricing.learners.machine import slices
from engine.pricing.model import Fit, PortfolioModel, Task

ROWS_AT_A_TIME = 100_000
PATIENCE = 10


class NetworkScorer(Scorer):
    tag: ClassVar[str] = "NetworkScorer"

    scaling: Scaling
    weights: list[StoredArray]
    biases: list[StoredArray]
    scale: float = 1
    shift: float = 0

    def outputs(self, points: Array) -> Array:
        for weights, biases in zip(self.weights[:-1], self.biases, strict=False):
            points = np.tanh(points @ weights + biases)
        return np.asarray((points @ self.weights[-1] + self.biases[-1])[:, 0] * self.scale + self.shift)

    def linear(self, predictors: list[Predictor], rows: int, progress: Progress) -> Array:
        positions = np.arange(rows)
        return np.concatenate(
            progress.map(lambda part: self.outputs(self.scaling.matrix(predictors, positions[part])), slices(rows))
        )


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

    def _epochs(self, task: Task, portfolio: Portfolio, held: Array) -> Iterator[tuple[NetworkScorer, float]]:
        """The network after each pass over the rows that are not held, and its mean deviance on those that are."""
        from sklearn.neural_network import MLPClassifier, MLPRegressor

        family = task.family
        scaling = Scaling.learn(portfolio.predictors)
        random = np.random.default_rng(task.recipe.seed)
        points = np.concatenate(
            [
                scaling.matrix(portfolio.predictors, np.arange(len(held))[part]).astype(np.float32)
                for part in slices(len(held))
            ]
        )
        rows, weight = np.flatnonzero(~held), portfolio.volume / portfolio.volume.mean()
        centre = float(np.average(portfolio.rate, weights=weight))
        spread = float(np.std(portfolio.rate)) or 1
        y = portfolio.rate / centre if family.link == "log" else (portfolio.rate - centre) / spread
        settings: dict[str, Any] = {
            "hidden_layer_sizes": [max(self.units >> at, 1) for at in range(self.layers)],
            "activation": "tanh",
            "alpha": self.penalty,
            "learning_rate_init": 0.003,
            "random_state": task.recipe.seed,
            "shuffle": False,
        }
        network = (
            MLPClassifier(**settings)
            if family.is_binary
            else MLPRegressor(loss="poisson" if family.link == "log" else "squared_error", **settings)
        )
        scale, shift = {"log": (1, np.log(abs(centre) or 1)), "identity": (spread, centre)}.get(family.link, (1, 0))
        watched = portfolio.take(held)
        for epoch in range(self.epochs):
            for part in np.array_split(random.permutation(rows), len(rows) // ROWS_AT_A_TIME + 1):
                task.progress.report(f"Epoch {epoch + 1}", epoch / self.epochs)
                network.batch_size = int(min(np.clip(len(rows) // 40, 16, 2048), len(part)))
                if family.is_binary:
                    # A share of yes is drawn afresh in each epoch, which averages out to the share.
                    network.partial_fit(
                        points[part],
                        random.random(len(part)) < portfolio.rate[part],
                        weight[part],
                        classes=[False, True],
                    )
                else:
                    network.partial_fit(points[part], y[part].astype(np.float32), weight[part])
            weights, biases = (
                [own.astype(float) for own in arrays] for arrays in (network.coefs_, network.intercepts_)
            )
            scorer = NetworkScorer(scaling=scaling, weights=weights, biases=biases, scale=scale, shift=shift)
            expected = family.expected(scorer.outputs(points[held]), watched.exposure)
            yield scorer, float(family.deviances(watched, expected).sum() / watched.volume.sum())

    def fit(self, task: Task) -> Fit:
        portfolio, family = task.portfolio, task.family
        held = task.folds(5) == 0
        scorers: list[NetworkScorer] = []
        losses: list[float] = []
        for scorer, loss in self._epochs(task, task.learned_from(~held), held):
            scorers.append(scorer)
            losses.append(loss)
            if len(losses) - np.argmin(losses) > PATIENCE:
                break
        best = int(np.argmin(losses))
        scorer = scorers[best]
        if task.relearns:
            # Those networks read the fold's own bands, so they only say when to stop.
            scorer, _ = next(islice(self._epochs(task, portfolio, held), best, None))
        eta = scorer.linear(portfolio.predictors, len(held), task.progress)
        shift = scorer.shift + balancing_shift(eta, portfolio, family)
        title = "Mean deviance of the validation rows"
        columns = [
            column("epoch", "Epoch", "count", range(1, len(losses) + 1)),
            column("loss", title, "number", losses),
        ]
        chart = Chart(
            title="Loss by epoch",
            x="epoch",
            y_title=title,
            marks=[Mark(kind="line", y="loss")],
            guides=[Guide(label="Kept", x=best + 1)],
        )
        findings = Findings(
            metrics=[metric("epochs", "Epochs", "count", best + 1)],
            pages=[Page(tab="Epochs", chart=chart, tables=[Table(key="epochs", title=chart.title, columns=columns)])],
            notes=[info("The network learns by the Poisson loss, and is stopped by the family's deviance.")]
            * (family.power > 1),
        )
        return Fit(scorer.model_copy(update={"shift": shift}), family, lambda expected: findings)
