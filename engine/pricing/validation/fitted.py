"""A fitted portfolio model, as it is stored and as it scores."""

import numpy as np

from engine.core.arrays import Array, chunks
from engine.core.errors import counted, listing
from engine.core.progress import Progress
from engine.core.results import Note, info, warning
from engine.core.stored import Stored
from engine.data.portfolio import Portfolio
from engine.data.predictors import MISSING, Predictor
from engine.pricing.glm.families import Family
from engine.pricing.glm.links import LINKS, WILD_RATE
from engine.pricing.glm.scoring import AnyScorer
from engine.pricing.validation.controls import Control, held_scorer
from engine.pricing.validation.inputs import Input

# A rate below this share of the average is zero.
ZERO_RATE = 1e-12
LARGEST = 1e300


class FittedModel(Stored):
    """All that is needed to price a new row."""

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
    # Those of the inputs that are no rating factors.
    controls: list[Control] = []

    def held(self) -> "FittedModel":
        """As it prices new business: with each control held at its level, and only the inputs that it then uses."""
        scorer = held_scorer(self.scorer, self.controls) if self.controls else self.scorer
        inputs = [known for known in self.inputs if scorer.uses(known.name)]
        return self.model_copy(update={"scorer": scorer, "inputs": inputs, "controls": []})

    def as_scored(self, portfolio: Portfolio) -> list[Predictor]:
        """The predictors, without the levels that the scorer has no place for."""
        return [
            predictor if self.scorer.is_open(known.name) else known.within(predictor)
            for known, predictor in zip(self.inputs, portfolio.predictors, strict=True)
        ]

    def linear(self, portfolio: Portfolio, progress: Progress) -> Array:
        """Each row's linear predictor. One with an unseen level gets some figure, which the caller blanks."""
        eta = self.scorer.linear(self.as_scored(portfolio), len(portfolio), progress)
        return eta if portfolio.offset is None else eta + portfolio.offset

    def expected(self, portfolio: Portfolio, progress: Progress) -> Array:
        """Each row's expected response, exposure included."""
        return self.family.expected(self.linear(portfolio, progress), portfolio.exposure)

    def unpriced(self, portfolio: Portfolio, file_rows: Array) -> tuple[Array, list[Note]]:
        """The rows with a level that was never fitted, or a number far outside the fitted range. Each is named."""
        unpriced = np.zeros(len(portfolio), bool)
        notes = []
        for known, predictor in zip(self.inputs, portfolio.predictors, strict=True):
            if not self.scorer.uses(known.name):
                continue
            far = _rows_with(known.far_outside(predictor), predictor)
            if len(far):
                unpriced[far] = True
                notes.append(_far_note(known, predictor.take(far), file_rows[far]))
            unseen = _rows_with(known.is_unseen(predictor), predictor)
            if not len(unseen):
                continue
            if self.scorer.is_open(known.name):
                rows = counted(len(unseen), "row")
                notes.append(info(f"{rows} have a {known.name} that was never fitted, and get its average."))
            else:
                unpriced[unseen] = True
                notes.append(_unseen_note(predictor.take(unseen), file_rows[unseen]))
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
        limits = (1e-300, LARGEST) if self.offset else (float(least), float(greatest))
        return self.model_copy(update={"rate_limits": limits})

    def impossible(self, eta: Array, unpriced: Array, file_rows: Array) -> tuple[Array, list[Note]]:
        """`unpriced`, with the rows added whose prediction is no price: zero, negative, infinite or nearly so."""
        if self.classes:
            return unpriced, []
        least, greatest = self.rate_limits or (-LARGEST, LARGEST)
        if self.family.is_binary:
            least = 0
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


def _rows_with(flagged_codes: Array, predictor: Predictor) -> Array:
    """The positions of the rows whose code is flagged. Mostly none is, and the rows need not be read."""
    if not flagged_codes.any():
        return np.zeros(0, int)
    return np.flatnonzero(flagged_codes[predictor.codes])


def _unseen_note(unseen: Predictor, file_rows: Array) -> Note:
    levels = [unseen.levels[code] for code in np.unique(unseen.codes)] if unseen.levels else [MISSING]
    return warning(
        f"No fitted row has {unseen.name} {listing(levels)}, which leaves {counted(len(file_rows), 'row')} "
        f"unpriced: row {listing(file_rows)}. Map or group such a level to a fitted one to price it."
    )


def _far_note(known: Input, far: Predictor, file_rows: Array) -> Note:
    assert known.fitted_range is not None and far.values is not None
    lowest, highest = known.fitted_range
    values = listing((f"{value:,.10g}" for value in far.values[np.unique(far.codes)]), 3)
    return warning(
        f"'{known.name}' was fitted from {lowest:,.10g} to {highest:,.10g}, and {values} is far outside that, which "
        f"leaves {counted(len(file_rows), 'row')} unpriced: row {listing(file_rows)}. Correct or cap the value to "
        "price it."
    )
