"""The GLM of several classes: a multinomial logit against the first."""

from dataclasses import replace

import numpy as np

from engine.core.arrays import Array
from engine.core.errors import InputError, listing
from engine.core.results import Findings, Note, Page, Table, column, metric, warning
from engine.pricing.glm.families import family_of
from engine.pricing.glm.gram import Inverse
from engine.pricing.glm.multinomial import Multinomial, MultinomialFit
from engine.pricing.glm.problem import Problem, pose
from engine.pricing.glm.scoring import LinearScorer
from engine.pricing.glm.structure import Structure
from engine.pricing.model import Fit, Task

MOST_COEFFICIENTS = 4_000


def fit_multinomial(task: Task, structure: Structure, classes: list[str]) -> tuple[list[Fit], Findings]:
    """A fit for each class, whose means are in proportion to the classes' probabilities."""
    portfolio = task.portfolio
    others = len(classes) - 1
    problem = pose(replace(portfolio, response=np.full(len(portfolio), 0.5)), task.family, structure, task.progress)
    design = problem.design
    if design.width * others > MOST_COEFFICIENTS or any(
        part.penalty is not None or part.constraints is not None or part.fixed for part in problem.parts
    ):
        raise InputError(
            f"Several classes take plain terms, and up to {MOST_COEFFICIENTS:,} coefficients. Simplify the model.",
            "predictors",
        )
    counts = np.array([problem.cells.total(portfolio.prior * (portfolio.response == at)) for at in range(len(classes))])
    aliased = Inverse(design.gram(problem.load.weight), np.ones(design.width, bool)).aliased(task.progress)
    free = np.tile(~aliased, others)
    fit = Multinomial(design, counts, free, task.progress).fit(float(portfolio.prior.mean()))

    unscale = np.kron(np.eye(others), np.column_stack([design.unscale(row) for row in np.eye(design.width)]))
    coefficients = unscale @ fit.beta
    errors = np.sqrt(np.abs((unscale @ fit.covariance * unscale).sum(axis=1)))
    terms = [part.term for part in problem.parts]
    fits = [
        Fit(LinearScorer(terms=terms, coefficients=of_class), family_of("poisson"), lambda expected: Findings())
        for of_class in (np.zeros(design.width), *coefficients.reshape(others, -1))
    ]
    estimable = free & ~fit.runaway
    columns = [
        column("class", f"Class, against {classes[0]}", "text", np.repeat(classes[1:], design.width)),
        column("term", "Term", "text", [term for term, _ in problem.names] * others),
        column("level", "Level", "text", [level or None for _, level in problem.names] * others),
        column("estimate", "Estimate", "number", np.where(estimable, coefficients, np.nan)),
        column("std_error", "Standard error", "number", np.where(estimable, errors, np.nan)),
    ]
    aic = metric("aic", "AIC", "number", 2 * free.sum() - 2 * fit.log_likelihood)
    page = Page(tab="Coefficients", tables=[Table(key="coefficients", title="Coefficients", columns=columns)])
    return fits, Findings(metrics=[aic], pages=[page], notes=_notes(problem, fit, aliased))


def _notes(problem: Problem, fit: MultinomialFit, aliased: Array) -> list[Note]:
    separating = fit.runaway.reshape(-1, problem.design.width).any(axis=0)
    notes = []
    for what, columns in (("repeat others", aliased), ("separate the classes completely", separating)):
        if columns.any():
            names = listing(map(problem.title, np.flatnonzero(columns).tolist()), 30)
            notes.append(warning(f"These terms {what}, so they have no estimate: {names}."))
    if not fit.converged:
        notes.append(warning("The fit did not converge, so do not rely on it. Try fewer terms or classes."))
    return notes
