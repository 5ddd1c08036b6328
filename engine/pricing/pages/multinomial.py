"""The pages of a GLM of several classes: a multinomial logit against the first."""

import numpy as np

from engine.core.errors import listing
from engine.core.results import Findings, Note, Page, Table, column, metric, warning
from engine.pricing.glm.multinomial import MultinomialFit
from engine.pricing.glm.problem import Problem
from engine.pricing.pages.linear import MOST_NAMED


def multinomial_findings(problem: Problem, fit: MultinomialFit, classes: list[str]) -> Findings:
    """The coefficients of each class against the first, the AIC, and what has no estimate."""
    names = problem.names * (len(classes) - 1)
    estimable = fit.free & ~fit.runaway
    columns = [
        column("class", f"Class, against {classes[0]}", "text", np.repeat(classes[1:], problem.design.width)),
        column("term", "Term", "text", [term for term, _ in names]),
        column("level", "Level", "text", [level or None for _, level in names]),
        column("estimate", "Estimate", "number", np.where(estimable, fit.coefficients, np.nan)),
        column("std_error", "Standard error", "number", np.where(estimable, fit.std_errors, np.nan)),
    ]
    aic = metric("aic", "AIC", "number", 2 * fit.free.sum() - 2 * fit.log_likelihood)
    page = Page(tab="Coefficients", tables=[Table(key="coefficients", title="Coefficients", columns=columns)])
    return Findings(metrics=[aic], pages=[page], notes=_notes(problem, fit))


def _notes(problem: Problem, fit: MultinomialFit) -> list[Note]:
    aliased = ~fit.free[: problem.design.width]
    separating = np.asarray(fit.runaway.reshape(-1, problem.design.width).any(axis=0))
    notes = []
    for fault, flagged in (("repeat others", aliased), ("separate the classes completely", separating)):
        if flagged.any():
            names = listing(problem.titles(flagged), MOST_NAMED)
            notes.append(warning(f"These terms {fault}, so they have no estimate: {names}."))
    if not fit.converged:
        notes.append(warning("The fit did not converge, so do not rely on it. Try fewer terms or classes."))
    return notes
