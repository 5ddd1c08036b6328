"""A fitted portfolio model, as it is stored and as it scores."""

import numpy as np

from engine.arrays import Array
from engine.data.portfolio import Portfolio
from engine.data.predictors import MISSING, Predictor
from engine.errors import counted, listing
from engine.glm.families import Family
from engine.glm.scoring import AnyScorer
from engine.progress import Progress
from engine.results import Block, Note, warning


class Input(Block):
    """A predictor as the model met it. Scorers rely on the order of `levels`."""

    name: str
    # None for a number.
    levels: list[str] | None
    # The levels with no training rows; for a number, missing if none was.
    unseen: list[str]

    @classmethod
    def of(cls, training: Predictor) -> "Input":
        seen = np.zeros(training.size, bool)
        seen[training.codes] = True
        if training.values is not None:
            unseen = [] if seen[np.isnan(training.values)].any() else [MISSING]
            return cls(name=training.name, levels=None, unseen=unseen)
        return cls(name=training.name, levels=list(training.levels), unseen=np.array(training.levels)[~seen].tolist())

    def strangers(self, predictor: Predictor) -> Array:
        """Which of a predictor's levels or values the model has never seen."""
        if predictor.values is not None:
            return np.asarray(np.isnan(predictor.values) & bool(self.unseen))
        known = set(self.levels or ()) - set(self.unseen)
        return np.array([level not in known for level in predictor.levels], bool)


class FittedModel(Block):
    scorer: AnyScorer
    family: Family
    inputs: list[Input]

    def linear(self, portfolio: Portfolio, progress: Progress) -> Array:
        return self.scorer.linear(portfolio.predictors, len(portfolio), progress)

    def expected(self, portfolio: Portfolio, progress: Progress) -> Array:
        return self.family.expected(self.linear(portfolio, progress), portfolio.exposure)

    def unpriced(self, portfolio: Portfolio, file_rows: Array) -> tuple[Array, list[Note]]:
        """The rows with a level that was never fitted. None is priced at base in silence."""
        unpriced, notes = np.zeros(len(portfolio), bool), []
        for known, predictor in zip(self.inputs, portfolio.predictors, strict=True):
            strangers = known.strangers(predictor)
            if strangers.any() and (rows := strangers[predictor.codes]).any():
                unpriced |= rows
                levels = (
                    [predictor.levels[code] for code in np.unique(predictor.codes[rows])]
                    if predictor.levels
                    else [MISSING]
                )
                notes.append(
                    warning(
                        f"No fitted row has {known.name} {listing(levels)}, which leaves {counted(rows.sum(), 'row')} "
                        f"unpriced: row {listing(file_rows[rows])}. Group such a level with a fitted one to price it."
                    )
                )
        return unpriced, notes
