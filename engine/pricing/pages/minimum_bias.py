"""The pages of a minimum bias fit, beside the GLM of the same factors."""

import numpy as np

from engine.core.arrays import Array
from engine.core.results import Findings, column, info, metric, warning
from engine.pricing.glm.minimum_bias import MinimumBiasFit
from engine.pricing.model import Task
from engine.pricing.pages.glm import shrinkage_notes
from engine.pricing.pages.linear import LinearPages


def minimum_bias_findings(task: Task, fit: MinimumBiasFit, expected: Array, surest: float) -> Findings:
    """`surest` is the most that a probability may be."""
    glm = fit.glm
    pages = LinearPages(task, glm.problem, fit.priced.beta)
    glm_title = "Least squares" if glm.problem.family.name == "gaussian" else "Poisson GLM"
    glm_column = column("glm", glm_title, "factor", np.where(glm.free, pages.read(glm.solution.beta), np.nan))
    notes = []
    if glm.aliased.any():
        notes.append(info("Some factors repeat others, so only their product is determined."))
    notes += shrinkage_notes(glm, fit.priced)
    if glm.is_separated:
        notes.append(
            warning(
                "The factors together separate the rows with claims from some without, so they cannot "
                "balance. These are the Poisson GLM's prices under a light ridge. Use fewer bands or factors."
            )
        )
    if task.family.is_binary and np.isclose(expected.max(), surest):
        notes.append(warning(f"Some probabilities come out too high, and are held at {surest:.4f}. Use a GLM."))
    if not fit.converged:
        notes.append(warning("The factors did not converge. Remove one that nearly repeats another."))
    return Findings(
        metrics=[metric("rounds", "Rounds", "count", fit.rounds)],
        pages=[*pages.relativities(expected), pages.coefficients(None, glm_column)],
        notes=notes,
    )
