"""How much each predictor matters: the loss it removes in fitting, and the loss from shuffling it."""

import numpy as np

from engine.core.arrays import Array
from engine.core.results import Chart, Findings, Mark, Page, Table, column, info
from engine.data.portfolio import Portfolio
from engine.pricing.model import Task
from engine.pricing.validation.fitted import FittedModel
from engine.pricing.validation.permutation import MOST_ROWS, Deviances, deviance_rises


def importance(
    model: FittedModel,
    task: Task,
    portfolio: Portfolio,
    expected: Array,
    rows_name: str,
    deviances: Deviances,
    gains: dict[str, float] | None,
    groups: list[list[str]] | None = None,
) -> Findings:
    """The Importance page. The predictors in each of `groups` are shuffled together."""
    groups = groups or [[name] for name in portfolio.by_name]
    rises = deviance_rises(portfolio, expected, model, deviances, groups, task.recipe.seed, task.progress)
    ranked = np.argsort(-rises, kind="stable")

    columns = [
        column("predictor", "Predictor", "text", [" + ".join(groups[at]) for at in ranked]),
        column("importance", f"Permutation, {rows_name}", "percent", _shares(rises[ranked])),
    ]
    marks = [Mark(kind="bars", y="importance")]
    if gains is not None:
        reductions = np.array([gains.get(name, 0) for (name,) in groups])
        columns.append(column("loss_reduction", "Loss reduction, fitted rows", "percent", _shares(reductions[ranked])))
        marks.append(Mark(kind="bars", y="loss_reduction"))
    columns.append(column("deviance_rise", "Rise in deviance when shuffled", "number", rises[ranked]))

    title = "Variable importance"
    chart = Chart(title=title, x="predictor", y_title="Share of the total", marks=marks, horizontal=True)
    page = Page(tab="Importance", chart=chart, tables=[Table(key="importance", title=title, columns=columns)])
    notes = []
    if len(portfolio) > MOST_ROWS:
        notes.append(info(f"Permutation importance is measured on a sample of {MOST_ROWS:,} {rows_name}."))
    return Findings(pages=[page], notes=notes)


def _shares(values: Array) -> Array:
    """Of their total. A predictor that does harm has none."""
    positive = np.clip(np.nan_to_num(values), 0, 1e300)
    return np.asarray(positive / (positive.sum() or 1))
