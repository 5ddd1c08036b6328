"""The Explore menu entry."""

import numpy as np

from engine.core.arrays import Array
from engine.core.memory import require_memory
from engine.core.model import option
from engine.core.progress import THREADS
from engine.core.results import Findings, Page
from engine.data.dataset import Dataset
from engine.data.portfolio import read_predictors
from engine.data.predictors import Predictor, banded, largest_levels
from engine.data.roles import measures, policy_column
from engine.data.summary import quality, summarise
from engine.pricing.pages.answer import data_context
from engine.pricing.pages.exploring import (
    Experience,
    Measure,
    association_page,
    distribution_page,
    opening_on_strongest,
)
from engine.pricing.pages.long_factors import MOST_LEVELS
from engine.pricing.study import Inquiry, Study
from engine.pricing.validation.outcome import Outcome

BYTES_PER_ROW = 45 + 10 * THREADS
# Association and the two-way charts take this many levels of a factor.
MOST_CROSSED_LEVELS = 60
MOST_BANDS = 20
# Each level of the second factor is a series on the chart.
MOST_SERIES = 6
MOST_ASSOCIATED = 30


class Explore(Study):
    """The data before any model: one-way and two-way rates, distributions, association and quality.

    Use it before any model, to find errors and to see which factors matter.

    Lines are rates, and the grey bars behind them show how much data each rests on. One-way rates overstate factors
    that Association shows to be linked.
    """

    title = "Explore"
    starts_group = True
    menu = "Data"
    roles = ("exposure", "predictors")

    count: str | None = option(None, "Claim count", "Gives frequency and severity.", advanced=False, picks="column")
    amount: str | None = option(
        None, "Claim amount", "Gives severity and burning cost.", advanced=False, picks="column"
    )
    premium: str | None = option(None, "Premium", "Gives the loss ratio.", advanced=False, picks="column")
    by: str | None = option(
        None, "Two-way by", "A second factor to split every chart by.", advanced=False, picks="column"
    )

    def study(self, inquiry: Inquiry) -> Outcome:
        """Total the measures by each factor, and describe each column."""
        recipe = inquiry.recipe
        dataset = inquiry.dataset
        progress = inquiry.progress
        rows = len(dataset.frame)
        require_memory(rows * BYTES_PER_ROW, self.title, rows, "Filter the rows")
        experience, assumptions = self._experience(dataset, recipe.roles.exposure)
        weight = np.fmax(experience.measures["exposure"].values, 0)

        def read(name: str) -> Predictor:
            (predictor,) = read_predictors(dataset, (name,), recipe.data.categorical)
            return predictor

        def one_way(name: str) -> tuple[list[Page], Predictor]:
            """A predictor's pages, and the fewer levels by which it is crossed with others."""
            predictor = read(name)
            factor = largest_levels(banded(predictor, weight, MOST_BANDS), weight, MOST_LEVELS)
            return experience.one_way(predictor, factor), _fewer_levels(factor, weight)

        pages = []
        factors = []
        for factor_pages, factor in progress.map(one_way, recipe.roles.predictors or (), "Factor"):
            pages += factor_pages
            factors.append(factor)
        pages = opening_on_strongest(pages)
        if self.by:
            second = largest_levels(banded(read(dataset.find(self.by, "by")), weight, MOST_SERIES), weight, MOST_SERIES)
            for factor in factors:
                if factor.name != second.name:
                    pages += experience.two_way(factor, second)
        for name in filter(dataset.is_number, dataset.names):
            progress.check()
            if name != policy_column(dataset) and not dataset.column(name).isna().all():
                pages.append(distribution_page(name, dataset.numbers(name)))
        if len(factors) > 1:
            pages.append(association_page(factors[:MOST_ASSOCIATED], weight, progress))
        pages.append(Page(tab="Quality", tables=[quality(dataset, recipe.roles.exposure), summarise(dataset)]))
        findings = Findings(
            metrics=experience.metrics(),
            headlines=experience.headlines(),
            pages=pages,
            assumptions=assumptions,
            context=data_context(dataset),
        )
        return Outcome(findings=findings)

    def _experience(self, dataset: Dataset, exposure: str | None) -> tuple[Experience, list[tuple[str, str]]]:
        """The measures, and a statement of the column that each was read from."""
        if exposure:
            found = {"exposure": Measure("exposure", "Exposure", dataset.numbers(exposure, "exposure"))}
        else:
            found = {"exposure": Measure("exposure", "Rows", np.ones(len(dataset.frame)))}
        guessed = measures(dataset)
        assumptions = []
        for key, title, setting, name in (
            ("claims", "Claims", "count", self.count or guessed.count),
            ("amount", "Amount", "amount", self.amount or guessed.amount),
            ("premium", "Premium", "premium", self.premium or guessed.premium),
        ):
            if name:
                found[key] = Measure(key, title, dataset.numbers(name, setting))
                assumptions.append((f"{title} column", name))
        return Experience(found), assumptions


def _fewer_levels(factor: Predictor, weight: Array) -> Predictor:
    if factor.size <= MOST_CROSSED_LEVELS:
        return factor
    return largest_levels(factor, weight, MOST_CROSSED_LEVELS)
