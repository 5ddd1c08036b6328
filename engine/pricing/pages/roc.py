"""The ROC curve of a yes/no model, with the confusion matrix at its threshold."""

import numpy as np

from engine.core.arrays import Array
from engine.core.results import Chart, Column, Handle, Mark, Page, Table, column
from engine.pricing.validation.ranking import Ranking

ROC_POINTS = 400


def _at_or_above(totals: Array) -> Array:
    """For each rate, the total of that rate and all higher ones, and then zero."""
    return np.append(np.cumsum(totals[::-1])[::-1], 0)


def roc_page(ranking: Ranking, rows: str, threshold: float) -> Page:
    """A row is called yes when its probability is at or above the threshold."""
    yes = _at_or_above(ranking.actual)
    no = _at_or_above(ranking.volume - ranking.actual)
    # Points are spaced evenly along the curve, and not by threshold.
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
