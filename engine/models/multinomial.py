"""The multinomial logit: the GLM of several classes, against the first."""

from dataclasses import replace

import numpy as np
from scipy.special import log_softmax

from engine.arrays import Array
from engine.errors import InputError
from engine.glm import quadratic
from engine.glm.families import family_of
from engine.glm.gram import Inverse
from engine.glm.problem import pose
from engine.glm.scoring import LinearScorer
from engine.glm.structure import Structure
from engine.models.contract import Fit, Task
from engine.results import Findings, Page, Table, column, metric, warning

MOST_COEFFICIENTS = 4_000


def fit_multinomial(task: Task, structure: Structure, classes: list[str]) -> tuple[list[Fit], Findings]:
    portfolio, others = task.portfolio, range(1, len(classes))
    problem = pose(replace(portfolio, response=np.full(len(portfolio), 0.5)), task.family, structure, task.progress)
    design, weight = problem.design, problem.load.weight
    if design.width * len(others) > MOST_COEFFICIENTS or any(
        own.penalty is not None or own.constraints is not None or own.fixed for own in problem.parts
    ):
        raise InputError(
            f"Several classes take plain terms, and up to {MOST_COEFFICIENTS:,} coefficients. Simplify the model.",
            "predictors",
        )
    counts = np.array([problem.cells.total(portfolio.prior * (portfolio.response == at)) for at in range(len(classes))])
    aliased = Inverse(design.gram(weight), np.ones(design.width, bool)).aliased()
    free = np.tile(~aliased, len(others))

    def logs(beta: Array) -> Array:
        return np.asarray(
            log_softmax([np.zeros(len(weight)), *map(design.times, beta.reshape(len(others), -1))], axis=0)
        )

    beta = step = np.zeros(len(free))
    for _ in range(100):
        task.progress.check()
        chances, before = np.exp(logs(beta)), (counts * logs(beta)).sum()
        score = np.concatenate([design.transposed_times(counts[at] - weight * chances[at]) for at in others])
        blocks = [[design.gram(weight * chances[a] * ((a == b) - chances[b])).whole() for b in others] for a in others]
        factor, step = quadratic.cholesky(np.block(blocks)[np.ix_(free, free)]), np.zeros(len(free))
        step[free] = quadratic.solve(factor, score[free])
        if step @ score < 1e-12:
            break
        while not (counts * logs(beta + step)).sum() >= before - 1e-9:
            step /= 2
        beta = beta + step
    covariance = np.zeros((len(free), len(free)))
    covariance[np.ix_(free, free)] = quadratic.solve(factor, np.eye(len(factor)))
    unscale = np.kron(np.eye(len(others)), np.column_stack([design.unscale(row) for row in np.eye(design.width)]))
    coefficients, errors = unscale @ beta, np.sqrt(np.abs((unscale @ covariance * unscale).sum(axis=1)))
    runaway = np.abs(step) > 0.05
    terms = [part.term for part in problem.parts]
    fits = [
        Fit(LinearScorer(terms=terms, coefficients=own), family_of("poisson"), lambda expected: Findings())
        for own in (np.zeros(design.width), *coefficients.reshape(len(others), -1))
    ]
    columns = [
        column("class", f"Class, against {classes[0]}", "text", np.repeat(classes[1:], design.width)),
        column("term", "Term", "text", [term for term, _ in problem.names] * len(others)),
        column("level", "Level", "text", [level or None for _, level in problem.names] * len(others)),
        column("estimate", "Estimate", "number", np.where(free & ~runaway, coefficients, np.nan)),
        column("std_error", "Standard error", "number", np.where(free & ~runaway, errors, np.nan)),
    ]
    notes = [
        warning(
            f"These terms {what}, so they have no estimate: "
            f"{', '.join(dict.fromkeys(problem.title(at % design.width) for at in np.flatnonzero(among).tolist()))}."
        )
        for what, among in (("repeat others", aliased), ("separate the classes completely", runaway))
        if among.any()
    ]
    aic = metric("aic", "AIC", "number", 2 * free.sum() - 2 * (counts * logs(beta)).sum())
    page = Page(tab="Coefficients", tables=[Table(key="coefficients", title="Coefficients", columns=columns)])
    return fits, Findings(metrics=[aic], pages=[page], notes=notes)
