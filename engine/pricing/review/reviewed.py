"""A finished rate review as it is stored, and how it or its risk premium prices a file."""

from dataclasses import replace
from typing import ClassVar

import numpy as np

from engine.core.arrays import Array
from engine.core.errors import counted, listing
from engine.core.progress import Progress
from engine.core.results import Note, info, warning
from engine.data.dataset import Dataset
from engine.data.predictors import Predictor
from engine.pricing.glm.scoring import Scorer
from engine.pricing.review.current import current_tariff
from engine.pricing.review.price_list import price_list
from engine.pricing.review.renewal_prices import Pricing
from engine.pricing.review.renewals import StandIns, priceable
from engine.pricing.review.rerating import read_inputs, rerated
from engine.pricing.review.risk import RiskModel
from engine.pricing.tariff.commercial import PriceRules
from engine.pricing.tariff.rating_tariff import RatingTariff
from engine.pricing.validation.fitted import FittedModel
from engine.reading.names import squashed


class ReviewModel(Scorer):
    """The risk premium, the rating tables at its level, and the rules that turn those into a price."""

    tag: ClassVar[str] = "ReviewModel"

    risk: RiskModel
    tariff: RatingTariff
    pricing: Pricing

    @property
    def charged(self) -> RatingTariff:
        """The tariff with its expenses, level and minimum."""
        return self.pricing.rules.charged(self.tariff)

    def linear(self, predictors: list[Predictor], rows: int, progress: Progress) -> Array:
        """The log of each row's premium for a year, before any cap."""
        return self.charged.linear(predictors, rows, progress)

    def is_open(self, predictor: str) -> bool:
        return self.risk.is_open(predictor) and self.tariff.is_open(predictor)

    def uses(self, predictor: str) -> bool:
        return self.risk.uses(predictor) or self.tariff.uses(predictor)


def risk_premiums(risk: RiskModel, model: FittedModel, ready: Dataset, progress: Progress) -> Array:
    """A year's expected claims on each row of a priceable file."""
    inputs = [known for known in model.inputs if risk.uses(known.name)]
    return risk.rates(list(read_inputs(inputs, ready).values()), len(ready.frame), progress)


def current_rates(trained_on: Dataset, book: Dataset) -> Array | None:
    """What the current tariff would charge each row for a year, if there is one and the file has its factors."""
    current = current_tariff(trained_on)
    if current is None or not set(map(squashed, [*current.factors, *current.covers])) <= set(map(squashed, book.names)):
        return None
    return rerated(current, book)


def priced_file(
    trained_on: Dataset,
    model: FittedModel,
    new: Dataset,
    stand_ins: StandIns,
    progress: Progress,
    for_a_year: bool = False,
    to_hand_over: bool = False,
) -> Dataset:
    """The rows in order, with `risk_premium`, `tariff_premium` and `prediction`, and notes on how they were priced.

    A file `to_hand_over` has the columns of a price list in their place.
    """
    review = model.scorer
    if isinstance(review, RiskModel):
        return _with_risk_premiums(trained_on, model, review, new, stand_ins, progress)
    assert isinstance(review, ReviewModel)
    # The tariff does without a factor that it bans, and so may the file.
    absent = set(map(squashed, trained_on.raw.names)) - set(map(squashed, new.names))
    untariffed = [known.name for known in model.inputs if not review.tariff.uses(known.name)]
    lacking = [name for name in untariffed if squashed(name) in absent and name not in review.risk.covers]
    model = model.model_copy(update={"inputs": [known for known in model.inputs if known.name not in lacking]})

    ready = priceable(trained_on, model, review.risk.covers, new, progress, stand_ins)
    notes = ready.notes
    if lacking:
        risk = np.full(len(new.frame), np.nan)
        notes.append(
            info(f"{new.name} has no {listing(lacking)}, which only the risk premium needs, so that is blank.")
        )
    else:
        risk = risk_premiums(review.risk, model, ready.dataset, progress)
    rates = rerated(review.tariff, ready.dataset)
    current = current_rates(trained_on, ready.dataset)
    risks, price_notes = review.pricing.read(new, rates, current, for_a_year, compared=to_hand_over)
    prices = review.pricing.rules.prices(risks)
    if to_hand_over:
        priced = price_list(new, ready.dataset, review.tariff, review.pricing.rules, risks, risk)
    else:
        priced = new.with_column("risk_premium", risk)
        priced = priced.with_column("tariff_premium", prices.tariff_premium)
        priced = priced.with_column("prediction", _tidied(prices.final, review.pricing.rules, risks.current))
    return replace(priced, notes=[*unpriced_notes(new, prices.final), *notes, *price_notes])


def _tidied(prices: Array, rules: PriceRules, current: Array) -> Array:
    """745.2, and not the 745.1999999999991 that arithmetic leaves, unless a division would then find a cap broken."""
    short = np.round(prices, 6)
    is_tidied = abs(short - prices) < np.minimum(prices * 1e-14, 5e-10)
    change = short / current - 1
    if rules.max_increase is not None:
        is_tidied &= ~((change > rules.max_increase) | (short > current * (1 + rules.max_increase)))
    if rules.max_decrease is not None:
        is_tidied &= ~((change < -rules.max_decrease) | (short < current * (1 - rules.max_decrease)))
    return np.where(is_tidied, short, prices)


def _with_risk_premiums(
    trained_on: Dataset, model: FittedModel, risk: RiskModel, new: Dataset, stand_ins: StandIns, progress: Progress
) -> Dataset:
    """A risk premium alone predicts a year's claims."""
    ready = priceable(trained_on, model, risk.covers, new, progress, stand_ins)
    priced = new.with_column("prediction", risk_premiums(risk, model, ready.dataset, progress))
    return replace(priced, notes=[*ready.notes, info("Each row is priced for a year's cover.")])


def unpriced_notes(book: Dataset, prices: Array) -> list[Note]:
    """Names any row that is left without a price."""
    rows = book.file_rows[~(prices > 0)]
    if not len(rows):
        return []
    return [
        warning(
            f"The tariff has no price for {counted(len(rows), 'row')} of {book.name}: row {listing(rows)}. Check "
            "their levels against its tables, and their covers."
        )
    ]
