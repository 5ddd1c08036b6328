"""How much each predictor matters: the loss it removes in fitting, and the loss from shuffling it."""

from dataclasses import replace

import numpy as np

from engine.arrays import Array
from engine.results import Chart, Findings, Mark, Page, Table, column, info
from engine.validation.diagnostics import Scored
from engine.validation.fitted import FittedModel

MOST_ROWS = 50_000
# Small sets are shuffled several times over, up to about this many rows in all.
STEADY_ROWS = 5_000


def importance(model: FittedModel, scored: Scored, gains: dict[str, float] | None) -> Findings:
    progress, random = scored.task.progress, np.random.default_rng([scored.task.recipe.seed, 2])
    rows = len(scored.portfolio)
    drawn = np.sort(random.choice(rows, min(rows, MOST_ROWS), replace=False))
    drawn = np.tile(drawn, int(np.clip(STEADY_ROWS // rows, 1, 20)))
    sample = scored.portfolio.at(drawn)
    before = model.family.deviances(sample, scored.expected[drawn]).sum()
    order = random.permutation(len(sample))
    rises = np.zeros(len(sample.predictors))
    for at, predictor in enumerate(sample.predictors):
        progress.report(f"Shuffling {predictor.name}", at / len(rises))
        predictors = [own.take(order) if own is predictor else own for own in sample.predictors]
        expected = model.expected(replace(sample, predictors=predictors), progress)
        rises[at] = (model.family.deviances(sample, expected).sum() - before) * rows / len(sample)
    ranked = np.argsort(-rises, kind="stable")

    def shares(values: Array) -> Array:
        positive = np.maximum(values[ranked], 0)
        return np.asarray(positive / (positive.sum() or 1))

    columns = [
        column("predictor", "Predictor", "text", [sample.predictors[at].name for at in ranked]),
        column("importance", f"Permutation, {scored.name}", "percent", shares(rises)),
        column("deviance_rise", "Rise in deviance when shuffled", "number", rises[ranked]),
    ]
    marks = [Mark(kind="bars", y="importance")]
    if gains is not None:
        columns.insert(
            2,
            column(
                "loss_reduction",
                "Loss reduction, fitted rows",
                "percent",
                shares(np.array([gains.get(name, 0) for name in sample.by_name])),
            ),
        )
        marks.append(Mark(kind="bars", y="loss_reduction"))
    chart = Chart(
        title="Variable importance", x="predictor", y_title="Share of the total", marks=marks, horizontal=True
    )
    page = Page(tab="Importance", chart=chart, tables=[Table(key="importance", title=chart.title, columns=columns)])
    sampled = f"Permutation importance is measured on a sample of {MOST_ROWS:,} {scored.name}."
    return Findings(pages=[page], notes=[info(sampled)] if rows > MOST_ROWS else [])
