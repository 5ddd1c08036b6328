"""The figures and pages of a model of several classes."""

import numpy as np

from engine.core.arrays import Array
from engine.core.results import Metric, Page, Table, column, metric
from engine.data.portfolio import Portfolio
from engine.pricing.pages.actual_expected import deviance_metrics
from engine.pricing.pages.margins import margin_page
from engine.pricing.validation.classes import class_deviances, class_margins, confusion_matrix
from engine.pricing.validation.ranking import Ranking


def class_metrics(portfolio: Portfolio, chances: Array, flat_chances: Array, held_out: bool) -> list[Metric]:
    """The figures of the fitted or the held-out rows."""
    key = "holdout_" if held_out else ""
    rows = "Held-out" if held_out else "Fitted"
    matrix = confusion_matrix(portfolio, chances)
    misclassified = 1 - np.trace(matrix) / matrix.sum()
    null_deviance = class_deviances(portfolio, np.broadcast_to(flat_chances, chances.shape)).sum()
    return [
        metric(f"{key}rows", f"{rows} rows", "count", len(portfolio)),
        *deviance_metrics(class_deviances(portfolio, chances).sum(), null_deviance, held_out),
        metric(f"{key}misclassification", f"{rows} misclassification rate", "percent", misclassified),
    ]


def class_pages(portfolio: Portfolio, chances: Array, classes: list[str], rows_name: str) -> list[Page]:
    """The margins and the confusion matrix."""
    weight = portfolio.prior
    matrix = confusion_matrix(portfolio, chances)
    columns = [column("actual", "Actual class", "text", classes)]
    aucs = []
    for number, name in enumerate(classes):
        called = matrix[:, number]
        columns.append(column(f"called_{number}", f"Called {name}", "count", called, called.sum()))
        aucs.append(Ranking.of(chances[:, number], weight, weight * (portfolio.response == number)).auc())
    columns += [
        column("total", "Actual total", "count", matrix.sum(axis=1), matrix.sum()),
        column("expected", "Expected total", "money", weight @ chances, weight.sum()),
        column("auc", "AUC against the rest", "factor", aucs),
    ]
    table = Table(key="confusion", title=f"Confusion matrix, {rows_name}", columns=columns)
    confusion = Page(tab="Confusion", tables=[table]).as_answer()
    return [margin_page(class_margins(portfolio, chances), rows_name), confusion]
