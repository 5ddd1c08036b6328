"""How much each predictor matters: the loss it removes in fitting, and the loss from shuffling it."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from engine.core.arrays import Array
from engine.core.results import Chart, Findings, Mark, Page, Table, column, info
from engine.data.portfolio import Portfolio
from engine.pricing.model import Task
from engine.pricing.validation.fitted import FittedModel

MOST_ROWS = 50_000
# Small sets are shuffled several times over, up to about this many rows in all.
STEADY_ROWS = 5_000


def importance(
    model: FittedModel,
    task: Task,
    portfolio: Portfolio,
    expected: Array,
    rows_name: str,
    deviances: Callable[[Portfolio, Array], Array],
    gains: dict[str, float] | None,
    groups: list[list[str]] | None = None,
) -> Findings:
    """The predictors in each of `groups` are shuffled together."""
    random, rows = np.random.default_rng([task.recipe.seed, 2]), len(portfolio)
    drawn = np.tile(
        np.sort(random.choice(rows, min(rows, MOST_ROWS), replace=False)), int(np.clip(STEADY_ROWS // rows, 1, 20))
    )
    sample, groups = portfolio.at(drawn), groups or [[name] for name in portfolio.by_name]
    before, order = deviances(sample, expected[drawn]).sum(), random.permutation(len(drawn))

    def rise(group: list[str]) -> float:
        shuffled = replace(
            sample, predictors=[own.take(order) if own.name in group else own for own in sample.predictors]
        )
        return float(deviances(sample, model.expected(shuffled, task.progress)).sum() - before) * rows / len(sample)

    rises = np.array(task.progress.in_turn(rise, groups, "Shuffling predictor"))
    ranked = np.argsort(-rises, kind="stable")

    def shares(values: Array) -> Array:
        positive = np.clip(np.nan_to_num(values[ranked]), 0, 1e300)
        return np.asarray(positive / (positive.sum() or 1))

    columns = [
        column("predictor", "Predictor", "text", [" + ".join(groups[at]) for at in ranked]),
        column("importance", f"Permutation, {rows_name}", "percent", shares(rises)),
        column("deviance_rise", "Rise in deviance when shuffled", "number", rises[ranked]),
    ]
    marks = [Mark(kind="bars", y="importance")]
    if gains is not None:
        reductions = shares(np.array([gains.get(name, 0) for (name,) in groups]))
        columns.insert(2, column("loss_reduction", "Loss reduction, fitted rows", "percent", reductions))
        marks.append(Mark(kind="bars", y="loss_reduction"))
    chart = Chart(
        title="Variable importance", x="predictor", y_title="Share of the total", marks=marks, horizontal=True
    )
    page = Page(tab="Importance", chart=chart, tables=[Table(key="importance", title=chart.title, columns=columns)])
    sampled = f"Permutation importance is measured on a sample of {MOST_ROWS:,} {rows_name}."
    return Findings(pages=[page], notes=[info(sampled)] if rows > MOST_ROWS else [])
