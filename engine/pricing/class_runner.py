"""Fitting and judging a model of several classes."""

from time import perf_counter

import numpy as np

from engine.core.results import Findings
from engine.pricing.checks import Examined, model_checks
from engine.pricing.glm.families import family_of
from engine.pricing.glm.scoring import BlendScorer
from engine.pricing.model import PortfolioModel
from engine.pricing.pages.answer import model_answer
from engine.pricing.pages.classes import class_metrics, class_pages
from engine.pricing.pages.fit_account import fit_account
from engine.pricing.pages.importance import importance
from engine.pricing.validation.classes import class_deviances, class_shares
from engine.pricing.validation.fitted import FittedModel
from engine.pricing.validation.inputs import Input
from engine.pricing.validation.outcome import Outcome
from engine.pricing.validation.setup import Setup


def run_classes(model: PortfolioModel, setup: Setup, started: float) -> Outcome:
    """`started` is the clock's reading when the run began."""
    task = setup.task
    training = task.portfolio
    task.progress.report(f"Fitting {model.title}")
    fits, findings = model.fit_classes(task, setup.classes)
    seconds = perf_counter() - started
    stored = FittedModel(
        scorer=BlendScorer(members=[(fit.scorer, fit.family.link) for fit in fits]),
        family=family_of("binomial").unlinked(),
        inputs=[Input.with_range(predictor, training.volume) for predictor in training.predictors],
        classes=setup.classes,
        controls=setup.controls,
    )
    chances = stored.expected(setup.everything, task.progress)
    unpriced, notes = stored.unpriced(setup.everything, task.file_rows)

    flat_chances = class_shares(training)
    judged = setup.splitter.take(setup.everything, setup.fitted)
    rows_name = "fitted rows"
    metrics = class_metrics(judged, chances[judged.rows], flat_chances, held_out=False)
    held = setup.held & ~unpriced
    if held.any():
        judged = setup.splitter.take(setup.everything, held)
        rows_name = "held-out rows"
        metrics = class_metrics(judged, chances[judged.rows], flat_chances, held_out=True) + metrics
    pages = class_pages(judged, chances[judged.rows], setup.classes, rows_name)
    findings = model_answer(setup) + Findings(metrics=metrics, pages=pages) + findings
    if training.predictors:
        findings += importance(stored, task, judged, chances[judged.rows], rows_name, class_deviances, None)
    findings += fit_account(model, setup, task.family, unpriced, seconds) + Findings(notes=notes)
    findings += Findings(checks=model_checks(Examined(model, setup, stored, findings)))
    return Outcome(findings=findings, fitted=stored, predictions=np.where(unpriced[:, None], np.nan, chances))
