"""The Explore menu entry."""

import numpy as np

from engine.core.memory import require_memory
from engine.core.model import option
from engine.core.progress import THREADS
from engine.core.results import Findings, Page
from engine.data.dataset import Dataset
from engine.data.portfolio import read_predictors
from engine.data.predictors import Predictor, banded, largest_levels
from engine.data.roles import measures, policy_column
from engine.data.summary import quality, summarise
from engine.pricing.pages.exploring import Experience, Measure, association_page, distribution_page
from engine.pricing.study import Inquiry, Study
from engine.pricing.validation.outcome import Outcome

BYTES_PER_ROW = 45 + 10 * THREADS
MOST_LEVELS = 60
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

        def read_factor(name: str, most_levels: int = MOST_LEVELS) -> Predictor:
            (predictor,) = read_predictors(dataset, (name,), recipe.data.categorical)
            return largest_levels(banded(predictor, weight, min(most_levels, MOST_BANDS)), weight, most_levels)

        factors = progress.map(read_factor, recipe.roles.predictors or (), "Factor")
        pages = []
        for one_way in progress.map(experience.one_way, factors):
            pages += one_way
        if self.by:
            second = read_factor(dataset.find(self.by, "by"), MOST_SERIES)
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
        return Outcome(findings=Findings(metrics=experience.metrics(), pages=pages, assumptions=assumptions))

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
