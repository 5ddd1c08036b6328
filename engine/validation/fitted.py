"""A fitted portfolio model, as it is stored and as it scores."""

from collections import Counter

import numpy as np
import pandas as pd

from engine.arrays import Array, looked_up, smallest
from engine.data.columns import SHORT_CODE
from engine.data.dataset import Dataset
from engine.data.portfolio import Portfolio
from engine.data.predictors import MISSING, Predictor, categories, numbers, of_column
from engine.errors import counted, listing, unknown
from engine.glm.families import Family
from engine.glm.scoring import AnyScorer
from engine.progress import Progress
from engine.results import Block, Note, info, warning


def _spelling(level: str) -> str:
    """Next quarter's file may write DIESEL for Diesel, or 01 for 1. Short codes keep their case."""
    if level.isdigit():
        return level.lstrip("0")
    return " ".join(level.casefold().split()) if len(level) > SHORT_CODE or level.lower() in ("yes", "no") else level


class Input(Block):
    """A predictor as the model met it. Scorers rely on the order of `levels`."""

    name: str
    # None for a number.
    levels: list[str] | None
    # The levels with no training rows; for a number, missing if none was.
    unseen: list[str]

    # The level with most exposure, which unseen ones may fall back on.
    commonest: str = ""

    @classmethod
    def of(cls, training: Predictor, volume: Array) -> "Input":
        volumes = training.totals(volume)
        if training.values is not None:
            return cls(
                name=training.name, levels=None, unseen=[] if volumes[np.isnan(training.values)].any() else [MISSING]
            )
        levels = list(training.levels)
        unseen = [level for level, own in zip(levels, volumes, strict=True) if not own]
        return cls(name=training.name, levels=levels, unseen=unseen, commonest=levels[volumes.argmax()])

    @property
    def fitted_levels(self) -> list[str]:
        unseen = set(self.unseen)
        return [level for level in self.levels or () if level not in unseen]

    def read(
        self, dataset: Dataset, mapping: dict[str, str], fall_back: bool
    ) -> tuple[Predictor, list[str], list[Note]]:
        """A new file's column in the model's codes, with strangers after the known levels; those; and any notes."""
        if self.levels is None:
            dataset.check_trusted(self.name)
            if dataset.is_text(self.name):
                return numbers(self.name, dataset.numbers(self.name)), [], []
            return of_column(self.name, dataset.stored(self.name), False), [], []
        own, known = categories(self.name, dataset.stored(self.name)), self.fitted_levels
        for target in set(mapping.values()) - set(known):
            raise unknown(f"fitted level of '{self.name}' named", target, known)
        exact, spellings = set(known), Counter(map(_spelling, known))
        alike = {_spelling(level): level for level in known if spellings[_spelling(level)] == 1}
        homes = {level: level if level in exact else alike.get(_spelling(level)) for level in own.levels}
        present = np.array(own.levels)[own.totals() > 0].tolist()
        moved = {
            level: mapping.get(level, self.commonest)
            for level in present
            if homes[level] is None and (fall_back or level in mapping)
        }
        labels = [homes[level] or moved.get(level, level) for level in own.levels]
        levels = list(dict.fromkeys([*self.levels, *labels]))
        codes = looked_up(smallest(pd.Index(levels).get_indexer(pd.Index(labels)), len(levels)), own.codes)
        pairs = listing(f"{level} as {home}" for level, home in moved.items())
        notes = (
            [warning(f"Levels of '{self.name}' that were never fitted are priced as others: {pairs}.")] if moved else []
        )
        strangers = [level for level in present if homes[level] is None and level not in moved]
        return Predictor(self.name, codes, tuple(levels)), strangers, notes

    def within(self, predictor: Predictor) -> Predictor:
        """Without the levels that a scorer has no place for."""
        if self.levels is None or predictor.size == len(self.levels):
            return predictor
        return Predictor(self.name, np.minimum(predictor.codes, len(self.levels) - 1), tuple(self.levels))

    def strangers(self, predictor: Predictor) -> Array:
        """Which of a predictor's levels or values the model has never seen."""
        if predictor.values is not None:
            return np.asarray(np.isnan(predictor.values) & bool(self.unseen))
        known = set(self.fitted_levels)
        return np.array([level not in known for level in predictor.levels], bool)


class FittedModel(Block):
    scorer: AnyScorer
    family: Family
    inputs: list[Input]
    # The columns that it multiplies by, and adds on the link scale.
    exposure: str | None = None
    offset: str | None = None
    # Where there are several classes, predictions have a column for each.
    classes: list[str] = []

    def linear(self, portfolio: Portfolio, progress: Progress) -> Array:
        """A row with a stranger gets some price here, and is blanked by whoever asked."""
        pairs = zip(self.inputs, portfolio.predictors, strict=True)
        predictors = [own if self.scorer.is_open(known.name) else known.within(own) for known, own in pairs]
        eta = self.scorer.linear(predictors, len(portfolio), progress)
        return eta if portfolio.offset is None else eta + portfolio.offset

    def expected(self, portfolio: Portfolio, progress: Progress) -> Array:
        return self.family.expected(self.linear(portfolio, progress), portfolio.exposure)

    def unpriced(self, portfolio: Portfolio, file_rows: Array) -> tuple[Array, list[Note]]:
        """The rows with a level that was never fitted. None is priced at base in silence."""
        unpriced, notes = np.zeros(len(portfolio), bool), []
        for known, predictor in zip(self.inputs, portfolio.predictors, strict=True):
            strangers = known.strangers(predictor)
            if not strangers.any() or not (rows := strangers[predictor.codes]).any():
                continue
            if self.scorer.is_open(known.name):
                notes.append(
                    info(
                        f"{counted(rows.sum(), 'row')} have a {known.name} that was never fitted, and get its average."
                    )
                )
            else:
                unpriced |= rows
                levels = (
                    [predictor.levels[code] for code in np.unique(predictor.codes[rows])]
                    if predictor.levels
                    else [MISSING]
                )
                notes.append(
                    warning(
                        f"No fitted row has {known.name} {listing(levels)}, which leaves {counted(rows.sum(), 'row')} "
                        f"unpriced: row {listing(file_rows[rows])}. Map or group such a level to a "
                        "fitted one to price it."
                    )
                )
        return unpriced, notes
