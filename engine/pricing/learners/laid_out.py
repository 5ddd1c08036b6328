"""A portfolio's rows as LightGBM takes them, and boosters on all or some of them."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from engine.core.arrays import Array
from engine.pricing.learners.boosted import training_matrix
from engine.pricing.learners.trees import Grower

# From this many rows, the training curve is drawn from a sample, since all would double the time.
ROWS_FOR_SAMPLING = 100_000
# Further predictors would break few ties.
PREDICTORS_TO_SORT_BY = 10


@dataclass(frozen=True)
class LaidOut:
    """LightGBM's data set, and the bins that it is in."""

    dataset: Any
    binned: Grower
    # The position in the portfolio of each of its rows.
    order: Array

    @classmethod
    def of(
        cls, binned: Grower, labels: Array, weight: Array, start_scores: Array | None, parameters: dict[str, Any]
    ) -> "LaidOut":
        """The arrays are in the portfolio's order."""
        import lightgbm

        # Like rows go down a tree together, and are a fifth quicker to fit when they lie together.
        order = np.lexsort(binned.codes[:PREDICTORS_TO_SORT_BY][::-1])
        dataset = lightgbm.Dataset(
            training_matrix(binned.codes.take(order, axis=1), binned.ordered),
            labels[order],
            weight=weight[order],
            init_score=None if start_scores is None else start_scores[order],
            categorical_feature=np.flatnonzero(~binned.ordered).tolist(),
            params=parameters,
        )
        return cls(dataset=dataset.construct(), binned=binned, order=order)

    def booster(self, parameters: dict[str, Any]) -> Any:
        """On all the rows."""
        import lightgbm

        return lightgbm.Booster(parameters, self.dataset)

    def fold_booster(self, parameters: dict[str, Any], held: Array, is_drawn: bool = False) -> Any:
        """It watches the loss of the flagged rows and fits the others, whose loss it also watches if it `is_drawn`."""
        import lightgbm

        is_held = held[self.order]
        fitted_rows = np.flatnonzero(~is_held)
        booster = lightgbm.Booster(parameters, self._subset(fitted_rows))
        booster.add_valid(self._subset(np.flatnonzero(is_held)), "validation")
        if is_drawn:
            stride = 4 * (len(held) // ROWS_FOR_SAMPLING) + 1
            booster.add_valid(self._subset(fitted_rows[::stride]), "training")
        return booster

    def _subset(self, rows: Array) -> Any:
        return self.dataset.subset(rows.tolist())

    def training_means(self, booster: Any) -> Array:
        """In the portfolio's order. The booster of all the rows already has them, and shows them only to a measure."""
        means = np.empty(len(self.order))

        def measure(laid_out_means: Array, _: Any) -> tuple[str, float, bool]:
            means[self.order] = laid_out_means
            return "", 0.0, False

        booster.eval_train(measure)
        return means
