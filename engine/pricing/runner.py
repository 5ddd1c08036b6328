"""Fitting and judging a portfolio model. Splits, exposure and diagnostics are the same for all."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from itertools import chain
from time import perf_counter
from typing import Any

import numpy as np

from engine.core.arrays import Array, chunks
from engine.core.memory import release_after
from engine.core.progress import Progress
from engine.core.recipe import Recipe
from engine.core.results import Findings
from engine.data.dataset import Dataset
from engine.data.portfolio import Portfolio
from engine.pricing.checks import Examined, model_checks
from engine.pricing.class_runner import run_classes
from engine.pricing.model import Fit, PortfolioModel, Relearning
from engine.pricing.pages.actual_expected import common_pages, row_metrics
from engine.pricing.pages.answer import model_answer, model_context
from engine.pricing.pages.fit_account import fit_account
from engine.pricing.pages.importance import importance
from engine.pricing.validation.diagnostics import Scored, flat_linear_predictor
from engine.pricing.validation.fitted import FittedModel
from engine.pricing.validation.inputs import Input
from engine.pricing.validation.outcome import Outcome
from engine.pricing.validation.price_warnings import price_warnings
from engine.pricing.validation.setup import Setup, set_up


def predictions_of(model: FittedModel, portfolio: Portfolio, eta: Array, unpriced: Array) -> Array:
    """Each row's expected response, or NaN where it is unpriced. They overwrite `eta`, to save memory."""
    exposure = portfolio.exposure
    # Blanked first, as an unpriced row's prediction may overflow.
    eta[unpriced] = 0
    predictions = eta
    for rows in chunks(len(eta)):
        predictions[rows] = model.family.expected(eta[rows], None if exposure is None else exposure[rows])
    predictions[unpriced] = np.nan
    if exposure is not None:
        predictions[~(exposure >= 0)] = np.nan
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
    """Fit a model, price every row and judge it. `preview` is given the model's own pages as soon as they exist."""
    started = perf_counter()
    setup = set_up(model, recipe, dataset, progress, memory)
    setup = replace(setup, task=replace(setup.task, relearning=relearning))
    if setup.classes:
        return run_classes(model, setup, started)
    task = replace(setup.task, show=preview if progress.preview else None)
    training = task.portfolio
    everything = setup.everything
    progress.report(f"Fitting {model.title}")
    fit = model.fit(task)
    seconds = perf_counter() - started

    release_after(len(everything))
    progress.report("Scoring")
    stored = _stored(fit, setup)
    every_eta = cache(partial(stored.linear, everything, progress))
    # Diagnostics show the responses as read, before any recoveries were spread.
    as_read = replace(training, response=everything.response[training.rows]) if setup.notes else training
    all_fitted = Scored(fit.family, as_read, every_eta, held_out=False)
    model_findings = fit.describe(lambda: all_fitted.expected)
    # What describes a fit may hold several numbers for each row, and the diagnostics need that memory.
    fit = replace(fit, describe=lambda _: model_findings)
    if model_findings.pages:
        preview(model_findings + Findings(context=model_context(setup)))

    eta = every_eta()
    stored = stored.with_rate_limits(training, eta[training.rows])
    unpriced, notes = stored.unpriced(everything, task.file_rows)
    unpriced, price_notes = stored.impossible(eta, unpriced, task.file_rows)
    notes += price_notes
    notes += price_warnings(task, fit.family, fit.scorer, np.where(unpriced[training.rows], 0, all_fitted.expected))

    progress.report("Drawing up diagnostics")
    sets = _priced_sets(setup, all_fitted, unpriced)
    flat_eta = flat_linear_predictor(training, fit.family)
    metrics = progress.map(lambda scored: row_metrics(scored, flat_eta), sets)
    findings = model_answer(setup) + Findings(metrics=list(chain.from_iterable(metrics))) + model_findings
    if fit.against:
        findings = fit.against(sets, flat_eta) + findings
    findings += Findings(pages=common_pages(task, sets))
    if fit.more:
        findings += fit.more(all_fitted.expected)
    if training.predictors:
        judged = sets[-1]
        gains = fit.gains() if fit.gains else None
        findings += importance(
            stored, task, judged.portfolio, judged.expected, judged.name, fit.family.deviances, gains
        )
    findings += fit_account(model, setup, fit.family, unpriced, seconds) + Findings(notes=notes)
    findings += Findings(checks=model_checks(Examined(model, setup, stored, findings, sets[0])))
    return Outcome(findings=findings, fitted=stored, predictions=predictions_of(stored, everything, eta, unpriced))


def _stored(fit: Fit, setup: Setup) -> FittedModel:
    task = setup.task
    training = task.portfolio
    return FittedModel(
        scorer=fit.scorer,
        family=fit.family,
        inputs=[Input.with_range(predictor, training.volume) for predictor in training.predictors],
        exposure=None if training.exposure is None else task.recipe.roles.exposure,
        offset=task.recipe.roles.offset,
        controls=setup.controls,
    )


def _priced_sets(setup: Setup, all_fitted: Scored, unpriced: Array) -> list[Scored]:
    """The fitted rows and then any held-out ones, without those that are unpriced."""
    priced = ~unpriced[all_fitted.portfolio.rows]
    if priced.any() and not priced.all():
        sets = [replace(all_fitted, portfolio=all_fitted.portfolio.take(priced))]
    else:
        sets = [all_fitted]
    held = setup.held & ~unpriced
    if held.any():
        sets.append(replace(all_fitted, portfolio=setup.splitter.take(setup.everything, held), held_out=True))
    return sets
