"""The measures and charts that every portfolio model gets."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from engine.core.arrays import Array, chunks, ratio
from engine.core.progress import Progress
from engine.core.results import Chart, Column, Mark, Metric, Page, Table, column, metric
from engine.data.portfolio import Portfolio
from engine.data.predictors import Predictor, banded, largest_levels
from engine.pricing.glm.families import Family
from engine.pricing.glm.links import LINKS
from engine.pricing.glm.structure import Structure
from engine.pricing.model import Task
from engine.pricing.validation.ranking import Ranking

MOST_LEVELS_SHOWN = 200
RANKED_ROWS = 1 << 21


@dataclass(frozen=True)
class Scored:
    """The fitted or the held-out rows, with their predictions."""

    task: Task
    family: Family
    portfolio: Portfolio
    # The linear predictor of every row of the data set.
    every_eta: Callable[[], Array]
    held_out: bool

    def eta(self, rows: slice) -> Array:
        return self.every_eta().take(self.portfolio.rows[rows])

    @cached_property
    def expected(self) -> Array:
        expected, exposure = np.empty(len(self.portfolio)), self.portfolio.exposure
        for rows in chunks(len(expected)):
            expected[rows] = self.family.expected(self.eta(rows), None if exposure is None else exposure[rows])
        return expected

    @property
    def name(self) -> str:
        return "held-out rows" if self.held_out else "fitted rows"

    @cached_property
    def expected_total(self) -> Array:
        return self.expected if self.portfolio.weight is None else self.expected * self.portfolio.weight

    @property
    def volume(self) -> Array:
        return self.portfolio.prior if self.family.is_binary else self.portfolio.volume

    @cached_property
    def ranking(self) -> Ranking:
        def part(rows: slice) -> Ranking:
            own = self.portfolio.bare.at(rows)
            rates = self.expected[rows] if self.family.is_binary else LINKS[self.family.link].mean(self.eta(rows))
            return Ranking.of(rates, own.prior if self.family.is_binary else own.volume, own.actual)

        return Ranking.pooled([part(rows) for rows in chunks(len(self.portfolio), RANKED_ROWS)])

    def metrics(self, flat_eta: float) -> list[Metric]:
        key, rows = ("holdout_", "Held-out") if self.held_out else ("", "Fitted")
        portfolio, family = self.portfolio, self.family
        actual, expected = portfolio.actual.sum(), self.expected_total.sum()

        def flat(part: Portfolio, _: slice) -> Array:
            eta = flat_eta + (np.zeros(len(part)) if part.offset is None else part.offset)
            return family.deviances(part, family.expected(eta, part.exposure))

        metrics = [
            metric(f"{key}rows", f"{rows} rows", "count", len(portfolio)),
            metric(f"{key}actual", f"{rows} actual", "money", actual),
            metric(f"{key}expected", f"{rows} expected", "money", expected),
            metric(f"{key}actual_over_expected", f"{rows} actual / expected", "factor", actual / (expected or np.nan)),
            metric(f"{key}deviance", f"{rows} deviance", "number", family.deviance(portfolio, self.expected)),
            metric(f"{key}null_deviance", f"{rows} deviance of the flat model", "number", portfolio.total(flat)),
            metric(f"{key}gini", f"{rows} Gini", "factor", self.ranking.gini(family.is_binary)),
        ]
        if family.is_binary:
            metrics.append(metric(f"{key}auc", f"{rows} AUC", "factor", self.ranking.auc()))
        elif portfolio.exposure is not None:
            metrics.insert(1, metric(f"{key}exposure", f"{rows} exposure", "money", self.volume.sum()))
            metrics.insert(
                4, metric(f"{key}rate", f"{rows} expected per unit of exposure", "rate", expected / self.volume.sum())
            )
        return metrics

    def _comparison(self, tab: str, key: str, title: str, levels: Column, totals: list[Array], name: str) -> Page:
        volume, actual, expected = totals
        rate = self.task.rate_title

        def share(key: str, title: str, top: Array, bottom: Array) -> Column:
            return column(key, title, "rate", ratio(top, bottom), top.sum() / (bottom.sum() or np.nan))

        columns = [
            levels,
            column("exposure", self.task.volume_title, "money", volume, volume.sum()),
            column("actual", "Actual total", "money", actual, actual.sum()),
            column("expected", "Expected total", "money", expected, expected.sum()),
            share("actual_rate", f"Actual {rate.lower()}", actual, volume),
            share("expected_rate", f"Expected {rate.lower()}", expected, volume),
            share("actual_over_expected", "Actual / expected", actual, expected),
        ]
        marks = [
            Mark(kind="bars", y="exposure", backdrop=True),
            Mark(kind="line", y="expected_rate"),
            Mark(kind="points", y="actual_rate"),
        ]
        title = f"{title}, {self.name}"
        chart = Chart(title=title, x="level", y_title=rate, marks=marks)
        table = Table(key=f"{'holdout_' * self.held_out}{key}", title=title, columns=columns)
        return Page(tab=tab, name=name, chart=chart, tables=[table])

    def factor_page(self, predictor: Predictor) -> Page:
        totals = [predictor.totals(part) for part in (self.volume, self.portfolio.actual, self.expected_total)]
        # Banding works on one row for each value that is present.
        seen = np.flatnonzero(totals[0] > 0)
        totals = [own[seen] for own in totals]
        shown = largest_levels(banded(replace(predictor, codes=seen), totals[0]), totals[0], MOST_LEVELS_SHOWN)
        labels, parts = shown.levels, [shown.totals(own) for own in totals]
        name = predictor.name
        levels = column("level", name, "text", labels)
        return self._comparison(
            "Factors", f"factor:{name}", f"Actual and expected by {name}", levels, parts, f"{name}, {self.name}"
        )

    def lift_page(self) -> Page:
        ranking, bands = self.ranking, self.ranking.bands()
        totals = [np.bincount(bands, part) for part in (ranking.volume, ranking.actual, ranking.volume * ranking.rates)]
        levels = column("level", "Band of prediction, lowest first", "text", map(str, range(1, bands.max() + 2)))
        return self._comparison("Lift", "lift", "Lift", levels, totals, self.name.capitalize())


def flat_linear_predictor(training: Portfolio, family: Family) -> float:
    """The model with no predictors. With exposure as an offset it has no closed form."""
    eta = float(
        LINKS[family.link].linear(
            training.actual.sum() / (training.prior if family.is_binary else training.volume).sum()
        )
    )
    if training.offset is None and (not family.takes_offset or training.exposure is None):
        return eta
    from engine.pricing.glm.problem import pose

    problem = pose(training.bare, family, Structure(), Progress())
    solver = problem.solver()
    return float(solver.solve(solver.start(), problem.intercept_only()).beta[0])
