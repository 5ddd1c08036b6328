"""A feed-forward network with tanh units, trained by scikit-learn and stopped early on a fifth of the rows."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any, ClassVar

import numpy as np

from engine.core.arrays import Array, StoredArray
from engine.core.progress import Progress
from engine.data.portfolio import Portfolio
from engine.data.predictors import Predictor
from engine.pricing.glm.scoring import Scorer
from engine.pricing.learners.calibration import balancing_shift
from engine.pricing.learners.features import Scaling, slices
from engine.pricing.learners.training import Training

ROWS_AT_A_TIME = 100_000
# Training stops after this many epochs without gain.
PATIENCE = 10
LEARNING_RATE = 0.003
BATCHES_PER_EPOCH = 40
SMALLEST_BATCH = 16
LARGEST_BATCH = 2048


class NetworkScorer(Scorer):
    """Each hidden layer is h = tanh(h W + b), and from the last of them eta = (h W + b) * scale + shift."""

    tag: ClassVar[str] = "NetworkScorer"

    scaling: Scaling
    weights: list[StoredArray]
    biases: list[StoredArray]
    scale: float = 1
    shift: float = 0

    def outputs(self, points: Array) -> Array:
        """The linear predictor at some scaled points."""
        layer = points
        for weights, biases in zip(self.weights[:-1], self.biases[:-1], strict=True):
            layer = np.tanh(layer @ weights + biases)
        output = (layer @ self.weights[-1] + self.biases[-1])[:, 0]
        return np.asarray(output * self.scale + self.shift)

    def linear(self, predictors: list[Predictor], rows: int, progress: Progress) -> Array:
        positions = np.arange(rows)

        def score(part: slice) -> Array:
            return self.outputs(self.scaling.matrix(predictors, positions[part]))

        return np.concatenate(progress.map(score, slices(rows)))


@dataclass(frozen=True)
class NetworkSettings:
    """The network's options, which its model explains."""

    units: int
    layers: int
    epochs: int
    penalty: float


@dataclass(frozen=True)
class NetworkFit:
    """The network as it was after the best number of `epochs`, and the validation rows' mean deviance after each."""

    scorer: NetworkScorer
    epochs: int
    deviances: list[float]


@dataclass(frozen=True)
class _Epoch:
    scorer: NetworkScorer
    deviance: float


def fit_network(training: Training, settings: NetworkSettings) -> NetworkFit:
    """Train until the validation rows stop gaining, go back to the best epoch, and balance to the actual total."""
    portfolio = training.portfolio
    held = training.validation_rows()
    scorers = []
    deviances = []
    for epoch in _epochs(training, settings, training.learned_from(~held), held):
        scorers.append(epoch.scorer)
        deviances.append(epoch.deviance)
        if len(deviances) - np.argmin(deviances) > PATIENCE:
            break
    best = int(np.argmin(deviances))
    scorer = scorers[best]
    if training.relearns:
        # Those networks read the fold's own bands, so they only say when to stop.
        scorer = next(islice(_epochs(training, settings, portfolio, held), best, None)).scorer
    eta = scorer.linear(portfolio.predictors, len(portfolio), training.progress)
    shift = scorer.shift + balancing_shift(eta, portfolio, training.family)
    return NetworkFit(scorer=scorer.model_copy(update={"shift": shift}), epochs=best + 1, deviances=deviances)


def _epochs(training: Training, settings: NetworkSettings, portfolio: Portfolio, held: Array) -> Iterator[_Epoch]:
    """The network after each pass over the rows that are not held, and its mean deviance on those that are."""
    family = training.family
    random = np.random.default_rng(training.seed)
    scaling = Scaling.learn(portfolio.predictors)
    positions = np.arange(len(portfolio))
    points = np.concatenate(
        [scaling.matrix(portfolio.predictors, positions[part]).astype(np.float32) for part in slices(len(portfolio))]
    )
    weight = portfolio.volume / portfolio.volume.mean()
    target = _target(portfolio.rate, weight, family.link)
    network = _untrained(training, settings)
    rows = np.flatnonzero(~held)
    batch_size = np.clip(len(rows) // BATCHES_PER_EPOCH, SMALLEST_BATCH, LARGEST_BATCH)
    watched = portfolio.take(held)
    for epoch in range(settings.epochs):
        for part in np.array_split(random.permutation(rows), len(rows) // ROWS_AT_A_TIME + 1):
            training.progress.report(f"Epoch {epoch + 1}", epoch / settings.epochs)
            network.batch_size = int(min(batch_size, len(part)))
            if family.is_binary:
                # A share of yes is drawn afresh in each epoch, which averages out to the share.
                is_yes = random.random(len(part)) < portfolio.rate[part]
                network.partial_fit(points[part], is_yes, weight[part], classes=[False, True])
            else:
                network.partial_fit(points[part], target.values[part].astype(np.float32), weight[part])
        scorer = NetworkScorer(
            scaling=scaling,
            weights=[weights.astype(float) for weights in network.coefs_],
            biases=[biases.astype(float) for biases in network.intercepts_],
            scale=target.scale,
            shift=target.shift,
        )
        expected = family.expected(scorer.outputs(points[held]), watched.exposure)
        yield _Epoch(scorer=scorer, deviance=float(family.deviances(watched, expected).sum() / watched.volume.sum()))


@dataclass(frozen=True)
class _Target:
    """The response at a size near 1, and the scale and shift that take the network's output back."""

    values: Array
    scale: float = 1
    shift: float = 0


def _target(rate: Array, weight: Array, link: str) -> _Target:
    centre = float(np.average(rate, weights=weight))
    if link == "log":
        return _Target(values=rate / centre, shift=np.log(abs(centre) or 1))
    if link == "identity":
        spread = float(np.std(rate)) or 1
        return _Target(values=(rate - centre) / spread, scale=spread, shift=centre)
    return _Target(values=rate)


def _untrained(training: Training, settings: NetworkSettings) -> Any:
    from sklearn.neural_network import MLPClassifier, MLPRegressor

    parameters: dict[str, Any] = {
        "hidden_layer_sizes": [max(settings.units // 2**layer, 1) for layer in range(settings.layers)],
        "activation": "tanh",
        "alpha": settings.penalty,
        "learning_rate_init": LEARNING_RATE,
        "random_state": training.seed,
        "shuffle": False,
    }
    if training.family.is_binary:
        return MLPClassifier(**parameters)
    return MLPRegressor(loss="poisson" if training.family.link == "log" else "squared_error", **parameters)
