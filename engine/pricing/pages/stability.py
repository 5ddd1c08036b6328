"""Relativities refitted within each year or fold."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from engine.core.errors import InputError
from engine.core.results import Chart, Findings, Mark, Page, Table, column
from engine.data.predictors import Predictor, banded, categories, largest_levels
from engine.pricing.model import Task
from engine.pricing.pages.linear import LinearPages

if TYPE_CHECKING:
    from engine.pricing.glm.plain import GlmFit

MOST_PARTS = 12


def stability(task: Task, fit: "GlmFit", by: str | None, pages_of: Callable[["GlmFit"], LinearPages]) -> Findings:
    portfolio = task.portfolio
    if by:
        parts = categories(by, task.dataset.column(by, "stability")).take(portfolio.rows)
    else:
        folds = task.folds(5)
        parts = Predictor("fold", folds, tuple(f"Fold {at + 1}" for at in range(folds.max() + 1)))
    present = np.flatnonzero(parts.totals(np.abs(portfolio.actual)))
    if len(present) > MOST_PARTS:
        raise InputError(
            f"'{parts.name}' has over {MOST_PARTS} levels. Band it, or choose another column.", "stability"
        )
    fits = task.progress.map(lambda at: fit.on(fit.problem.cells.load(parts.codes == at)), present.tolist(), "Part")
    whole = pages_of(fit)
    versions = {"All": whole} | {parts.levels[at]: pages_of(own) for at, own in zip(present, fits, strict=True)}
    pages = []
    for rows in portfolio.predictors:
        volume = rows.totals(portfolio.volume)
        predictor, volume = replace(rows, codes=np.flatnonzero(volume)), volume[volume > 0]
        shown = largest_levels(banded(predictor, volume), volume, 60)
        contrasts = whole.contrasts(predictor, volume, shown)
        if rows.name != by and contrasts.any():
            series = [
                column(f"part_{at}", name, "factor", own.read(own.effects(contrasts)))
                for at, (name, own) in enumerate(versions.items())
            ]
            title = f"{whole.title} of {rows.name} by {parts.name}"
            marks = [Mark(kind="dashed" if at else "line", y=own.key) for at, own in enumerate(series)]
            table = Table(
                key=f"stability:{rows.name}",
                title=title,
                columns=[column("level", rows.name, "text", shown.levels), *series],
            )
            pages.append(
                Page(
                    tab="Stability",
                    name=rows.name,
                    chart=Chart(title=title, x="level", y_title=whole.title, marks=marks),
                    tables=[table],
                )
            )
    return Findings(pages=pages)
