"""Relativities refitted within each year or fold."""

from dataclasses import replace

import numpy as np

from engine.core.errors import InputError
from engine.core.results import Chart, Findings, Mark, Page, Table, column
from engine.data.predictors import Predictor, banded, largest_levels
from engine.pricing.glm.contrasts import contrast_effects, level_contrasts
from engine.pricing.glm.plain import GlmFit
from engine.pricing.model import Task
from engine.pricing.pages.glm import pages_of
from engine.pricing.pages.linear import FOLDS, LinearPages

MOST_PARTS = 12
MOST_LEVELS = 60


def stability(task: Task, fit: GlmFit, by: Predictor | None) -> Findings:
    """A page for each predictor, with a line for each level of `by`, or else for each fold, that has claims."""
    portfolio = task.portfolio
    parts = _folds(task) if by is None else by
    with_claims = np.flatnonzero(parts.totals(np.abs(portfolio.actual))).tolist()
    if len(with_claims) > MOST_PARTS:
        raise InputError(
            f"'{parts.name}' has over {MOST_PARTS} levels. Band it, or choose another column.", "stability"
        )
    refits = task.progress.map(lambda at: fit.on(fit.problem.cells.load(parts.codes == at)), with_claims, "Part")
    whole = pages_of(task, fit)
    versions = {"All": whole}
    for at, refit in zip(with_claims, refits, strict=True):
        versions[parts.levels[at]] = pages_of(task, refit)
    predictors = [predictor for predictor in portfolio.predictors if by is None or predictor.name != by.name]
    pages = [_page(predictor, whole, versions, parts.name) for predictor in predictors]
    return Findings(pages=[page for page in pages if page is not None])


def _folds(task: Task) -> Predictor:
    folds = task.folds(FOLDS)
    return Predictor("fold", folds, tuple(f"Fold {at + 1}" for at in range(folds.max() + 1)))


def _page(predictor: Predictor, whole: LinearPages, versions: dict[str, LinearPages], by: str) -> Page | None:
    """None for a predictor that has no term of its own."""
    volume = predictor.totals(whole.task.portfolio.volume)
    distinct = replace(predictor, codes=np.flatnonzero(volume))
    volume = volume[volume > 0]
    shown = largest_levels(banded(distinct, volume), volume, MOST_LEVELS)
    contrasts = level_contrasts(whole.problem, distinct, volume, shown)
    if not contrasts.any():
        return None
    columns = [column("level", predictor.name, "text", shown.levels)]
    marks = []
    for at, (label, version) in enumerate(versions.items()):
        effects = contrast_effects(contrasts, version.estimates)
        columns.append(column(f"part_{at}", label, "factor", version.read(effects)))
        marks.append(Mark(kind="line" if at == 0 else "dashed", y=f"part_{at}"))
    title = f"{whole.title} of {predictor.name} by {by}"
    chart = Chart(title=title, x="level", y_title=whole.title, marks=marks)
    table = Table(key=f"stability:{predictor.name}", title=title, columns=columns)
    return Page(tab="Stability", name=predictor.name, chart=chart, tables=[table])
