"""A fitted portfolio model, as it is stored and as it scores."""

from collections import Counter

import numpy as np
import pandas as pd

from engine.core.arrays import Array, chunks, looked_up, smallest
from engine.core.errors import counted, listing, unknown
from engine.core.progress import Progress
from engine.core.results import Block, Note, info, warning
from engine.data.dataset import Dataset
from engine.data.portfolio import Portfolio
from engine.data.predictors import MISSING, Predictor, categories, numbers, of_column
from engine.pricing.glm.families import Family
from engine.pricing.glm.links import LINKS, WILD_RATE
from engine.pricing.glm.scoring import AnyScorer
from engine.reading.columns import SHORT_CODE

# A number is far outside the fitted range when it is this many widths of the range beyond either end.
FAR_WIDTHS = 3
# Two or three calendar years are a narrow range, so any number may also go this share of its size beyond.
FAR_SHARE = 0.005
# A rate below this share of the average is zero.
ZERO_RATE = 1e-12


def _spelling(level: str) -> str:
    """Next quarter's file may write DIESEL for Diesel, or 01 for 1. Short codes keep their case."""
    if level.isdigit():
        return level.lstrip("0")
    return " ".join(level.casefold().split()) if len(level) > SHORT_CODE or level.lower() in ("yes", "no") else level


def is_far(values: Array, lowest: float, highest: float) -> Array:
    """Which values are far outside a range."""
    reach = max(FAR_WIDTHS * (highest - lowest), FAR_SHARE * abs(highest))
    return np.asarray((values < lowest - reach) | (values > highest + reach))


class Input(Block):
    """A predictor as the model met it. Scorers rely on the order of `levels`."""

    name: str
    # None for a number.
    levels: list[str] | None
    # The levels with no training rows; for a number, missing if none was.
    unseen: list[str]

    # The level with most exposure, which unseen ones may fall back on.
    commonest: str = ""
    # A number's lowest and highest fitted values. None where any value has a price, as in a tariff's table.
    fitted_range: tuple[float, float] | None = None

    @classmethod
    def with_range(cls, training: Predictor, volume: Array) -> "Input":
        """For a model, which has no price for a number far outside those that it was fitted on."""
        known = cls.of(training, volume)
        if training.values is None:
            return known
        values = training.values[(training.totals() > 0) & ~np.isnan(training.values)]
        if len(values) < 2:
            return known
        return known.model_copy(update={"fitted_range": (float(values[0]), float(values[-1]))})

    def far_outside(self, predictor: Predictor) -> Array:
        """Which of a predictor's values are far outside the fitted range."""
        if self.fitted_range is None or predictor.values is None:
            return np.zeros(predictor.size, bool)
        return is_far(predictor.values, *self.fitted_range)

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
    # The least and the greatest rate that can be a price, where the response is never negative.
    rate_limits: tuple[float, float] | None = None

    def linear(self, portfolio: Portfolio, progress: Progress) -> Array:
        """A row with a stranger gets some price here, and is blanked by whoever asked."""
        pairs = zip(self.inputs, portfolio.predictors, strict=True)
        predictors = [own if self.scorer.is_open(known.name) else known.within(own) for known, own in pairs]
        eta = self.scorer.linear(predictors, len(portfolio), progress)
        return eta if portfolio.offset is None else eta + portfolio.offset

    def expected(self, portfolio: Portfolio, progress: Progress) -> Array:
        return self.family.expected(self.linear(portfolio, progress), portfolio.exposure)

    def unpriced(self, portfolio: Portfolio, file_rows: Array) -> tuple[Array, list[Note]]:
        """The rows with a level that was never fitted, or a number far outside the fitted range. Each is named."""
        unpriced, notes = np.zeros(len(portfolio), bool), []
        for known, predictor in zip(self.inputs, portfolio.predictors, strict=True):
            far = known.far_outside(predictor)
            if far.any() and (rows := far[predictor.codes]).any():
                unpriced |= rows
                notes.append(_far_note(known, predictor.take(rows), file_rows[rows]))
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

    def with_rate_limits(self, training: Portfolio, eta: Array) -> "FittedModel":
        """Given the fitted rows and their linear predictor. Only a row with a claim vouches for a high rate."""
        if self.family.power == 0 or self.family.is_binary:
            return self
        mean_rate = training.actual.sum() / training.volume.sum()
        with np.errstate(over="ignore"):
            lowest, highest = LINKS[self.family.link].mean(np.array([eta.min(), eta[training.response > 0].max()]))
        least = max(lowest / WILD_RATE, mean_rate * ZERO_RATE)
        greatest = min(highest * WILD_RATE, mean_rate / ZERO_RATE)
        # An offset may set the scale of new rows far from that of the fitted ones.
        limits = (1e-300, 1e300) if self.offset else (float(least), float(greatest))
        return self.model_copy(update={"rate_limits": limits})

    def impossible(self, eta: Array, unpriced: Array, file_rows: Array) -> tuple[Array, list[Note]]:
        """`unpriced`, with the rows added whose prediction is no price: zero, negative, infinite or nearly so."""
        if self.classes:
            return unpriced, []
        least, greatest = (0, 1e300) if self.family.is_binary else self.rate_limits or (-1e300, 1e300)
        wild = np.zeros(len(eta), bool)
        for rows in chunks(len(eta)):
            with np.errstate(over="ignore"):
                rates = LINKS[self.family.link].mean(eta[rows])
            # A missing offset has its own message.
            wild[rows] = ((rates < least) | (rates > greatest)) & ~unpriced[rows]
        if not wild.any():
            return unpriced, []
        note = warning(
            f"The model's prediction is zero, negative or far beyond any that it fitted, which leaves "
            f"{counted(wild.sum(), 'row')} unpriced: row {listing(file_rows[wild])}. Check those rows for extreme "
            "values, or use the default link and simpler terms."
        )
        return unpriced | wild, [note]


def _far_note(known: Input, far: Predictor, file_rows: Array) -> Note:
    assert known.fitted_range is not None and far.values is not None
    lowest, highest = known.fitted_range
    values = listing((f"{value:,.10g}" for value in far.values[np.unique(far.codes)]), 3)
    return warning(
        f"'{known.name}' was fitted from {lowest:,.10g} to {highest:,.10g}, and {values} is far outside that, which "
        f"leaves {counted(len(file_rows), 'row')} unpriced: row {listing(file_rows)}. Correct or cap the value to "
        "price it."
    )
