"""Fitting and judging a model of several classes."""

from time import perf_counter

import numpy as np

from engine.core.arrays import Array
from engine.core.results import Findings, Page, Table, column, metric
from engine.data.portfolio import Portfolio
from engine.pricing.glm.families import family_of
from engine.pricing.glm.scoring import BlendScorer
from engine.pricing.learners.selection import margin_page
from engine.pricing.model import PortfolioModel
from engine.pricing.validation.fitted import FittedModel, Input
from engine.pricing.validation.importance import importance
from engine.pricing.validation.outcome import Outcome
from engine.pricing.validation.ranking import Ranking
from engine.pricing.validation.setup import Setup


def _deviances(portfolio: Portfolio, chances: Array) -> Array:
    right = chances[np.arange(len(portfolio)), portfolio.response.astype(int)]
    return np.asarray(-2 * portfolio.prior * np.log(np.maximum(right, 1e-15)))


def run_classes(model: PortfolioModel, setup: Setup, started: float) -> Outcome:
    task, everything, classes = setup.task, setup.everything, setup.classes
    task.progress.report(f"Fitting {model.title}")
    fits, findings = model.fit_classes(task, classes)
    seconds = perf_counter() - started
    stored = FittedModel(
        scorer=BlendScorer(members=[(fit.scorer, fit.family.link) for fit in fits]),
        family=family_of("binomial").unlinked(),
        inputs=[Input.with_range(predictor, task.portfolio.volume) for predictor in task.portfolio.predictors],
        classes=classes,
    )
    chances = stored.expected(everything, task.progress)
    unpriced, notes = stored.unpriced(everything, task.dataset.file_rows)
    shares = np.bincount(task.portfolio.response.astype(int), task.portfolio.prior) / task.portfolio.prior.sum()
    sets = {
        name: setup.splitter.take(everything, rows)
        for name, rows in (("fitted rows", setup.fitted), ("held-out rows", setup.held & ~unpriced))
        if rows.any()
    }
    judged_name, judged = list(sets.items())[-1]
    for name, portfolio in sets.items():
        with_pages = name == judged_name
        findings = _judged(portfolio, chances[portfolio.rows], shares, classes, name, with_pages) + findings
    if everything.predictors:
        findings += importance(stored, task, judged, chances[judged.rows], judged_name, _deviances, None)
    findings += setup.accounts(model, task.family, unpriced, seconds) + Findings(notes=notes)
    return Outcome(findings=findings, fitted=stored, predictions=np.where(unpriced[:, None], np.nan, chances))


def _judged(
    portfolio: Portfolio, chances: Array, shares: Array, classes: list[str], name: str, with_pages: bool
) -> Findings:
    key, rows = ("", "Fitted") if name.startswith("fitted") else ("holdout_", "Held-out")
    actual, weight, size = portfolio.response.astype(int), portfolio.prior, len(classes)
    matrix = np.bincount(actual * size + chances.argmax(axis=1), weight, size * size).reshape(size, size)
    flat = _deviances(portfolio, np.broadcast_to(shares, chances.shape))
    metrics = [
        metric(f"{key}rows", f"{rows} rows", "count", len(portfolio)),
        metric(f"{key}deviance", f"{rows} deviance", "number", _deviances(portfolio, chances).sum()),
        metric(f"{key}null_deviance", f"{rows} deviance of the flat model", "number", flat.sum()),
        metric(
            f"{key}misclassification", f"{rows} misclassification rate", "percent", 1 - np.trace(matrix) / matrix.sum()
        ),
    ]
    if not with_pages:
        return Findings(metrics=metrics)
    columns = [
        column("actual", "Actual class", "text", classes),
        *(
            column(f"called_{at}", f"Called {own}", "count", matrix[:, at], matrix[:, at].sum())
            for at, own in enumerate(classes)
        ),
        column("total", "Actual total", "count", matrix.sum(axis=1), matrix.sum()),
        column("expected", "Expected total", "money", weight @ chances, weight.sum()),
        column(
            "auc",
            "AUC against the rest",
            "factor",
            [Ranking.of(own, weight, weight * (actual == at)).auc() for at, own in enumerate(chances.T)],
        ),
    ]
    is_true = actual[:, None] == np.arange(size)
    margins = chances[is_true] - np.where(is_true, 0, chances).max(axis=1)
    table = Table(key="confusion", title=f"Confusion matrix, {name}", columns=columns)
    return Findings(metrics=metrics, pages=[margin_page(margins, name), Page(tab="Confusion", tables=[table])])
