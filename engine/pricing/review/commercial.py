"""The commercial layer of a rate review: prices, their impact, retention, and the workbook's calculator."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from engine.core.arrays import Array
from engine.core.errors import listing
from engine.core.model import Embedded
from engine.core.results import Findings, Page, info
from engine.data.dataset import Dataset
from engine.pricing.pages.review.calculator import calculator_pages
from engine.pricing.pages.review.impact import impact_findings
from engine.pricing.pages.review.retention import Offer, retention_findings
from engine.pricing.review.lookups import lookups_of
from engine.pricing.review.passed_premium import covers_of
from engine.pricing.review.price_options import PriceOptions
from engine.pricing.review.priced_book import PricedBook
from engine.pricing.review.renewal_prices import Pricing, renewal_prices, stands_in
from engine.pricing.review.rerating import tariff_columns
from engine.pricing.review.retention import Retention
from engine.pricing.study import Inquiry
from engine.pricing.tariff.rating_tariff import RatingTariff
from engine.pricing.validation.row_keys import all_in_order

# The further rise at which a lapse model must lose customers.
DEARER = 1.1


@dataclass(frozen=True)
class Commercial:
    """Each renewal's premium for its term, what prices another file, and the pages."""

    tariff_premium: Array
    prediction: Array
    pricing: Pricing
    book: PricedBook
    findings: Findings
    # Its formulas refer to the pages of the rating tables and of the indication.
    calculator: list[Page]


def commercial_layer(
    options: PriceOptions,
    inquiry: Inquiry,
    renewals: Dataset,
    rated: Dataset,
    tariff: RatingTariff,
    current: RatingTariff | None,
    risk_premium: Array,
    indication: Findings,
    tried: Sequence[str] = (),
) -> Commercial:
    """`renewals` are as their file has them, and `rated` are the same rows with their rating factors derived."""
    rows = len(renewals.frame)
    findings = Findings()
    if current and (lacking := [name for name in current.factors if not rated.has(name)]):
        text = f"The renewals have no {listing(lacking)}, so they are not priced by the current tariff."
        findings = Findings(notes=[info(text)])
        current = None
    predictors = tariff_columns(tariff, rated)
    current_factors = tariff_columns(current, rated) if current else {}
    current_rates = current.rates(current_factors, rows) if current else None
    rates = tariff.rates(predictors, rows)
    for_a_year = stands_in(inquiry.dataset)
    priced = renewal_prices(
        options, renewals, rates, risk_premium, indication, current_rates, for_a_year, covers_of(inquiry.dataset)
    )
    book = PricedBook(
        dataset=rated,
        tariff=tariff,
        predictors=predictors,
        rules=priced.pricing.rules,
        risks=priced.renewals.risks,
        prices=priced.prices,
        claims=priced.claims,
        order=all_in_order(renewals),
    )
    findings += priced.findings + impact_findings(book, current, current_factors, tried)
    if options.lapse:
        findings += _retention(inquiry, options.lapse, book, renewals)
    return Commercial(
        tariff_premium=priced.tariff_premium,
        prediction=priced.prediction,
        pricing=priced.pricing,
        book=book,
        findings=findings,
        calculator=calculator_pages(book, lookups_of(inquiry.dataset, book), inquiry.recipe.seed),
    )


def _retention(inquiry: Inquiry, lapse: Embedded, book: PricedBook, renewals: Dataset) -> Findings:
    """On the renewals that have a current premium. The lapse model is shown a year's premiums."""
    rows = book.compared_rows
    if not len(rows):
        return Findings(notes=[info("No renewal has a current premium, so the lapse model is not used.")])
    data, recipe, outcome = inquiry.consult_anywhere(lapse)
    frame = book.dataset.frame.assign(**{name: renewals.frame[name] for name in renewals.names})
    compared = replace(renewals, frame=frame.take(rows).reset_index(drop=True), file_rows=renewals.file_rows[rows])
    term = book.risks.term[rows]
    premiums = {"Current premiums": book.risks.current[rows]}
    if not np.array_equal(book.prices.capped[rows], book.prices.with_minimum[rows]):
        premiums["New, before the caps"] = book.prices.with_minimum[rows]
    premiums["New premiums"] = book.prices.final[rows]

    retention = Retention.of(recipe, data, outcome, compared, book.risks.current[rows] / term)
    progress = inquiry.progress.quiet()
    offers = []
    for title, premium in premiums.items():
        stays, notes = retention.at(premium / term, progress)
        offers.append(Offer(title, premium, stays))
    stays_if_dearer, _ = retention.at(DEARER * book.prices.final[rows] / term, progress)
    named = [note.model_copy(update={"text": f"Lapse model: {note.text}"}) for note in notes]
    return retention_findings(offers, book.claims[rows], stays_if_dearer) + retention.findings + Findings(notes=named)
