"""How well predictions order the rows: Gini, lift and ROC. Ties are pooled, so row order never matters."""

from dataclasses import dataclass

import numpy as np

from engine.core.arrays import Array
from engine.core.results import Chart, Column, Handle, Mark, Page, Table, column
from engine.data.predictors import numbers

LIFT_BANDS = 10
ROC_POINTS = 400
# Rates this close tie. A matrix product rounds identical rows differently by where they stand.
ROUNDING = 1e-10


@dataclass(frozen=True)
class Ranking:
    """Totals at each distinct predicted rate, lowest first."""

    rates: Array
    volume: Array
    actual: Array

    @classmethod
    def of(cls, rates: Array, volume: Array, actual: Array) -> "Ranking":
        pooled = numbers("", rates)
        assert pooled.values is not None
        distinct = pooled.values
        is_new = np.ones(len(distinct), bool)
        with np.errstate(invalid="ignore"):
            is_new[1:] = ~(np.diff(distinct) <= ROUNDING * np.abs(distinct[:-1]))
        if is_new.all():
            return cls(distinct, pooled.totals(volume), pooled.totals(actual))
        firsts = np.flatnonzero(is_new)
        return cls(
            rates=distinct[firsts],
            volume=np.add.reduceat(pooled.totals(volume), firsts),
            actual=np.add.reduceat(pooled.totals(actual), firsts),
        )

    @classmethod
    def pooled(cls, parts: list["Ranking"]) -> "Ranking":
        if len(parts) == 1:
            return parts[0]
        return cls.of(
            *(np.concatenate(own) for own in zip(*((own.rates, own.volume, own.actual) for own in parts), strict=True))
        )

    def _concordance(self, against: Array) -> float:
        """The chance that a unit of actual outranks a unit of `against`, with ties counted as half."""
        pairs = self.actual.sum() * against.sum()
        if pairs <= 0 or self.actual.min() < 0:
            return np.nan
        return float(self.actual @ (np.cumsum(against) - against / 2) / pairs)

    def auc(self) -> float:
        return self._concordance(self.volume - self.actual)

    def gini(self, binary: bool) -> float:
        """Twice the area between the Lorenz curve and the diagonal; for yes/no, twice the AUC less one."""
        return 2 * (self.auc() if binary else self._concordance(self.volume)) - 1

    def bands(self) -> Array:
        middles = (np.cumsum(self.volume) - self.volume / 2) / self.volume.sum()
        return np.unique(np.minimum((middles * LIFT_BANDS).astype(int), LIFT_BANDS - 1), return_inverse=True)[1]


def roc_page(ranking: Ranking, rows: str, threshold: float) -> Page:
    """A row is called yes when its probability is at or above the threshold."""
    yes = np.append(np.cumsum(ranking.actual[::-1])[::-1], 0)
    no = np.append(np.cumsum((ranking.volume - ranking.actual)[::-1])[::-1], 0)
    travelled = 2 - yes / yes[0] - no / no[0]
    points = np.minimum(np.searchsorted(travelled, np.linspace(0, 2, ROC_POINTS)), len(yes) - 1)
    thresholds = np.unique([*np.append(ranking.rates, 1)[points], threshold])[::-1]
    at = np.searchsorted(ranking.rates, thresholds)
    table = Table(
        key="roc",
        title=f"ROC on {rows}",
        columns=[
            column("threshold", "Threshold", "factor", thresholds),
            column("false_positive_rate", "False positive rate", "percent", no[at] / no[0]),
            column("true_positive_rate", "True positive rate", "percent", yes[at] / yes[0]),
            column("chance", "Chance", "percent", no[at] / no[0]).hidden(),
            column("true_yes", "True yes", "count", yes[at]),
            column("false_yes", "False yes", "count", no[at]),
            column("false_no", "False no", "count", yes[0] - yes[at]),
            column("true_no", "True no", "count", no[0] - no[at]),
        ],
    )
    row = thresholds.tolist().index(threshold)
    chart = Chart(
        title=f"ROC on {rows}: AUC {ranking.auc():.4f}",
        x="false_positive_rate",
        y_title="True positive rate",
        marks=[Mark(kind="line", y="true_positive_rate"), Mark(kind="dashed", y="chance")],
        handle=Handle(label="Threshold", row=row, column="threshold", section="split", setting="threshold"),
    )
    return Page(tab="ROC", chart=chart, tables=[table, _confusion(table, row)])


def _confusion(roc: Table, row: int) -> Table:
    def called(key: str, title: str, *sources: str) -> Column:
        counts = np.array([roc[source].values[row] for source in sources])
        return column(key, title, "count", counts, counts.sum())

    columns = [
        column("actual", "Actual", "text", ["Yes", "No"]),
        called("called_yes", "Called yes", "true_yes", "false_yes"),
        called("called_no", "Called no", "false_no", "true_no"),
    ]
    threshold = roc["threshold"].values[row]
    return Table(key="confusion", title=f"Confusion matrix at a threshold of {threshold:.4f}", columns=columns)


def at_threshold(page: Page, row: int) -> Page:
    """The ROC page with its handle on another row, which needs no refit."""
    assert page.chart is not None and page.chart.handle is not None
    chart = page.chart.model_copy(update={"handle": page.chart.handle.model_copy(update={"row": row})})
    return Page(tab=page.tab, chart=chart, tables=[page.tables[0], _confusion(page.tables[0], row)])
