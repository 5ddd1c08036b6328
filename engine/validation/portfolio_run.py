"""Fitting and judging a portfolio model. Splits, exposure and diagnostics are the same for all."""

from collections.abc import Callable
from dataclasses import replace
from time import perf_counter
from typing import Any

import numpy as np

from engine.arrays import Array
from engine.data.dataset import Dataset
from engine.data.portfolio import Portfolio, build_portfolio, unusable
from engine.data.predictors import MISSING, numbers
from engine.errors import InputError, counted, unknown
from engine.glm.families import Family
from engine.models.contract import PortfolioModel, Task
from engine.progress import Progress
from engine.recipe import Recipe
from engine.results import Findings, Note, info, metric
from engine.validation.accounting import ledger, left_out_notes
from engine.validation.diagnostics import Scored, flat_linear_predictor
from engine.validation.fitted import FittedModel, Input
from engine.validation.importance import importance
from engine.validation.outcome import Outcome
from engine.validation.ranking import roc_page
from engine.validation.response import check_response, check_varies, likely_family
from engine.validation.splits import Splitter


def exposure_as_predictor(portfolio: Portfolio, family: Family, name: str | None) -> Portfolio:
    """A yes/no response is never divided by exposure. Without an offset to take it, it is a predictor."""
    if portfolio.exposure is None or not family.is_binary or family.takes_offset:
        return portfolio
    others = [predictor for predictor in portfolio.predictors if predictor.name != name]
    return replace(portfolio, exposure=None, predictors=[*others, numbers(name or "", portfolio.exposure)])


def predictions_of(model: FittedModel, portfolio: Portfolio, eta: Array, unpriced: Array) -> Array:
    expected = model.family.expected(eta, portfolio.exposure)
    blank = unpriced if portfolio.exposure is None else unpriced | ~(portfolio.exposure >= 0)
    return np.where(blank, np.nan, expected)


def run_portfolio(
    model: PortfolioModel,
    recipe: Recipe,
    dataset: Dataset,
    progress: Progress,
    memory: dict[str, Any],
    preview: Callable[[Findings], None],
) -> Outcome:
    started, roles, response = perf_counter(), recipe.roles, recipe.roles.response or ""
    as_read = build_portfolio(dataset, recipe.data, roles)
    if roles.offset and "offset" not in model.roles:
        raise InputError(f"{model.title} takes no offset column. Remove it, or use a GLM.", "offset")
    _check_predictors(model, recipe, dataset)
    left_out = unusable(as_read, roles)
    usable = ~np.any([np.zeros(len(as_read), bool), *left_out.values()], axis=0)
    splitter = Splitter(dataset, recipe)
    held = splitter.held_out() & usable
    fitted = usable & ~held
    if fitted.sum() < 2:
        reasons = "".join(f" On {counted(rows.sum(), 'row')}, {reason}." for reason, rows in left_out.items())
        raise InputError(f"Fewer than two rows are left to fit.{reasons} Check the roles and the holdout.", "response")
    training = as_read.take(fitted)
    family = model.distribution(model.family or likely_family(training, response), as_read.exposure is not None)
    check_response(replace(as_read, predictors=[]).take(usable), family, dataset, response)
    check_varies(training, family, response)
    everything = exposure_as_predictor(as_read, family, roles.exposure)
    if everything is not as_read:
        training = everything.take(fitted)
    task = Task(
        recipe,
        dataset,
        training,
        family,
        progress,
        lambda count: splitter.folds(training, count),
        lambda: splitter.groups(training),
        memory,
    )
    progress.report(f"Fitting {model.title}")
    fit = model.fit(task)
    seconds = perf_counter() - started

    progress.report("Scoring")
    stored = FittedModel(
        scorer=fit.scorer,
        family=fit.family,
        inputs=[Input.of(own, training.volume) for own in training.predictors],
        exposure=None if training.exposure is None else roles.exposure,
        offset=roles.offset,
    )
    eta = stored.linear(everything, progress)
    unpriced, notes = stored.unpriced(everything, dataset.file_rows)
    sets = [Scored(task, fit.family, training, eta[fitted], held_out=False)]
    own_findings = fit.describe(sets[0].expected)
    preview(own_findings)
    if (judged := held & ~unpriced).any():
        sets.append(Scored(task, fit.family, everything.take(judged), eta[judged], held_out=True))
    progress.report("Drawing up diagnostics")
    flat = flat_linear_predictor(training, fit.family)
    findings = Findings(metrics=[each for part in progress.map(lambda own: own.metrics(flat), sets) for each in part])
    findings += own_findings + _common_pages(task, sets)
    if fit.more:
        findings += fit.more(sets[0].expected)
    if training.predictors:
        findings += importance(stored, sets[-1], fit.gains() if fit.gains else None)
    set_aside = {f"Left out: {reason}": rows for reason, rows in left_out.items()}
    set_aside |= {"Held out": judged, "Held out, with a level never fitted": held & unpriced}
    findings += Findings(pages=[ledger(dataset, roles, set_aside, "Fitted")]) + left_out_notes(dataset, roles, left_out)
    findings += Findings(
        metrics=[metric("fit_seconds", "Seconds to fit", "number", seconds)],
        notes=notes + _notes(model, task, as_read),
        assumptions=_assumptions(model, replace(task, family=fit.family), splitter),
    )
    return Outcome(findings=findings, fitted=stored, predictions=predictions_of(stored, everything, eta, unpriced))


def _check_predictors(model: PortfolioModel, recipe: Recipe, dataset: Dataset) -> None:
    predictors = recipe.roles.predictors or ()
    if not predictors and not model.fits_a_constant:
        raise InputError(f"{model.title} needs at least one predictor. Choose some.", "predictors")
    for name in recipe.data.base_levels:
        if name not in dataset.names and name not in predictors:
            raise unknown("column for a base level named", name, predictors, "predictors")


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


def _notes(model: PortfolioModel, task: Task, as_read: Portfolio) -> list[Note]:
    notes = []
    if as_read.exposure is not None and task.portfolio.exposure is None:
        notes.append(info("A yes/no response is not divided by exposure, so exposure enters as a predictor."))
    if model.family and model.family != task.family.name:
        notes.append(info(f"{model.title} fits counts by the Poisson deviance."))
    if task.family.name == "poisson" and (np.abs(task.portfolio.actual - task.portfolio.actual.round()) > 1e-6).any():
        notes.append(info("The response is not a whole count. Quasi-Poisson gives the same rates with safer errors."))
    for predictor in task.portfolio.predictors:
        blank = np.array(predictor.levels) == MISSING if predictor.values is None else np.isnan(predictor.values)
        if blank.any() and (rows := predictor.totals()[blank].sum()):
            notes.append(
                info(f"'{predictor.name}' is missing on {counted(rows, 'fitted row')}, kept as a level of their own.")
            )
    return notes


def _assumptions(model: PortfolioModel, task: Task, splitter: Splitter) -> list[tuple[str, str]]:
    recipe, family = task.recipe, task.family
    share = f"{recipe.split.holdout:.0%} of policies, drawn by the seed" if recipe.split.holdout else "none"
    grouped = splitter.policy and np.bincount(splitter.policies).max() > 1
    settled = {"family": family.name, "link": family.link, "power": family.power if family.name == "tweedie" else None}
    return [
        *([] if recipe.roles.holdout else [("Holdout", share)]),
        *([("Splits keep together", f"the rows of each {splitter.policy}")] if grouped else []),
        *model.model_copy(
            update={name: value for name, value in settled.items() if hasattr(model, name)}
        ).assumptions(),
    ]
