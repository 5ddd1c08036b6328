"""Fitting and judging a portfolio model. Splits, exposure and diagnostics are the same for all."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from time import perf_counter
from typing import Any

import numpy as np

from engine.core.arrays import Array, chunks
from engine.core.progress import Progress
from engine.core.recipe import Recipe
from engine.core.results import Findings
from engine.data.dataset import Dataset
from engine.data.portfolio import Portfolio
from engine.pricing.model import PortfolioModel, Relearning, Task
from engine.pricing.validation.class_run import run_classes
from engine.pricing.validation.diagnostics import Scored, flat_linear_predictor
from engine.pricing.validation.fitted import FittedModel, Input
from engine.pricing.validation.importance import importance
from engine.pricing.validation.outcome import Outcome
from engine.pricing.validation.price_warnings import price_warnings
from engine.pricing.validation.ranking import roc_page
from engine.pricing.validation.setup import set_up


def predictions_of(model: FittedModel, portfolio: Portfolio, eta: Array, unpriced: Array) -> Array:
    """They take the place of `eta`, to save memory."""
    predictions, exposure = eta, portfolio.exposure
    # Blanked first, as an unpriced row's prediction may overflow.
    eta[unpriced] = 0
    for rows in chunks(len(eta)):
        predictions[rows] = model.family.expected(eta[rows], None if exposure is None else exposure[rows])
    predictions[unpriced if exposure is None else unpriced | ~(exposure >= 0)] = np.nan
    return predictions


def run_portfolio(
    model: PortfolioModel,
    recipe: Recipe,
    dataset: Dataset,
    progress: Progress,
    memory: dict[str, Any],
    preview: Callable[[Findings], None],
    relearning: Relearning | None = None,
) -> Outcome:
    started, roles = perf_counter(), recipe.roles
    setup = set_up(model, recipe, dataset, progress, memory)
    setup = replace(setup, task=replace(setup.task, relearning=relearning))
    if setup.classes:
        return run_classes(model, setup, started)
    task, everything, held = setup.task, setup.everything, setup.held
    training = task.portfolio
    if progress.preview:
        task = replace(task, show=preview)
    progress.report(f"Fitting {model.title}")
    fit = model.fit(task)
    seconds = perf_counter() - started

    progress.report("Scoring")
    stored = FittedModel(
        scorer=fit.scorer,
        family=fit.family,
        inputs=[Input.with_range(predictor, training.volume) for predictor in training.predictors],
        exposure=None if training.exposure is None else roles.exposure,
        offset=roles.offset,
    )
    every_eta = cache(lambda: stored.linear(everything, progress))
    # Diagnostics show the responses as read, before any recoveries were spread.
    as_read = replace(training, response=everything.response[training.rows]) if setup.notes else training
    sets = [Scored(task, fit.family, as_read, every_eta, held_out=False)]
    own_findings = fit.describe(lambda: sets[0].expected)
    if own_findings.pages:
        preview(own_findings)
    eta = every_eta()
    stored = stored.with_rate_limits(training, eta[training.rows])
    unpriced, notes = stored.unpriced(everything, dataset.file_rows)
    unpriced, price_notes = stored.impossible(eta, unpriced, dataset.file_rows)
    expected = sets[0].expected
    priced = ~unpriced[training.rows]
    if priced.any() and not priced.all():
        sets[0] = replace(sets[0], portfolio=as_read.take(priced))
    notes += price_notes + price_warnings(task, fit.family, np.where(priced, expected, 0))
    if (judged := held & ~unpriced).any():
        sets.append(Scored(task, fit.family, setup.splitter.take(everything, judged), every_eta, held_out=True))
    progress.report("Drawing up diagnostics")
    flat = flat_linear_predictor(training, fit.family)
    findings = Findings(metrics=[each for part in progress.map(lambda own: own.metrics(flat), sets) for each in part])
    findings += own_findings + _common_pages(task, sets)
    if fit.more:
        findings += fit.more(expected)
    if training.predictors:
        findings += importance(
            stored,
            task,
            sets[-1].portfolio,
            sets[-1].expected,
            sets[-1].name,
            fit.family.deviances,
            fit.gains() if fit.gains else None,
        )
    findings += setup.accounts(model, fit.family, unpriced, seconds) + Findings(notes=notes)
    return Outcome(findings=findings, fitted=stored, predictions=predictions_of(stored, everything, eta, unpriced))


def _common_pages(task: Task, sets: list[Scored]) -> Findings:
    judged, pages = sets[-1], []
    if judged.family.is_binary and np.isfinite(judged.ranking.auc()):
        threshold = task.recipe.split.threshold
        if threshold is None:
            # Half would call nobody a yes where yes is rare.
            threshold = float(task.portfolio.actual.sum() / task.portfolio.prior.sum())
        pages.append(roc_page(judged.ranking, judged.name, threshold))
    pairs = [(own, predictor) for own in sets[::-1] for predictor in own.portfolio.predictors]
    pages += task.progress.map(lambda pair: pair[0].factor_page(pair[1]), pairs)
    return Findings(pages=pages + [own.lift_page() for own in sets[::-1]])
