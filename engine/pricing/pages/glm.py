"""A GLM's summary figures, its coefficients and its notes."""

import numpy as np

from engine.core.arrays import Array
from engine.core.errors import listing
from engine.core.results import Findings, Metric, Note, column, info, metric, warning
from engine.pricing.glm.inference import likelihood, r_squared, wald_p_values
from engine.pricing.glm.plain import GlmFit
from engine.pricing.glm.shrinkage import Shrunk
from engine.pricing.glm.structure import Structure
from engine.pricing.model import Task
from engine.pricing.pages.linear import FOLDS, MOST_NAMED, LinearPages, balance_notes

# With fewer, a cross-validated deviance is mostly noise.
LEAST_POLICIES = 20


def pages_of(task: Task, fit: GlmFit, shrunk: Shrunk | None = None) -> LinearPages:
    """Levels with no claims are blank, unless their `shrunk` coefficients are given."""
    shown = (fit.free & ~fit.solution.runaway) | fit.fixed
    beta = fit.solution.beta
    if shrunk:
        shown |= fit.extreme
        beta = shrunk.beta
    estimates = np.where(shown, fit.problem.design.unscale(beta), np.nan)
    return LinearPages(task, fit.problem, estimates, fit.contrast_errors)


def glm_findings(task: Task, fit: GlmFit, shrunk: Shrunk, expected: Array) -> Findings:
    """What a GLM shows as soon as it is fitted."""
    pages = pages_of(task, fit, shrunk)
    std_errors = np.where(np.isnan(pages.estimates) | fit.fixed | fit.extreme, np.nan, fit.errors)
    p_values = column("p_value", "p-value", "p_value", wald_p_values(fit, pages.estimates, std_errors))
    return Findings(
        metrics=_metrics(fit, expected),
        pages=[*pages.relativities(expected), pages.coefficients(std_errors, p_values)],
        notes=[*shrinkage_notes(fit, shrunk), *_aliasing_notes(fit), *_fitting_notes(fit)],
    )


def _metrics(fit: GlmFit, expected: Array) -> list[Metric]:
    family = fit.problem.family
    criteria = likelihood(fit, expected)
    metrics = [
        metric("parameters", "Effective coefficients" if fit.strengths else "Coefficients", "number", fit.rank),
        metric("df_residual", "Residual degrees of freedom", "number", fit.df_residual),
        metric("dispersion", "Dispersion", "number", fit.dispersion),
        metric("log_likelihood", "Log-likelihood", "number", criteria.log_likelihood),
        metric("aic", "AIC", "number", criteria.aic),
        metric("bic", "BIC", "number", criteria.bic),
    ]
    for at in fit.strengths:
        name = fit.problem.parts[at].term.name
        metrics.append(metric(f"edf:{name}", f"Effective degrees of freedom, {name}", "number", fit.freedoms[at]))
    if family.theta:
        metrics.append(metric("theta", "Theta", "number", family.theta))
        metrics.append(metric("theta_se", "Standard error of theta", "number", fit.theta_error))
    if family.name == "tweedie":
        metrics.append(metric("power", "Tweedie power", "number", family.power))
    if family.name == "gaussian" and fit.df_residual > 0:
        explained = r_squared(fit, expected)
        metrics.append(metric("r_squared", "R²", "factor", explained.plain))
        metrics.append(metric("adjusted_r_squared", "Adjusted R²", "factor", explained.adjusted))
    return metrics


def shrinkage_notes(fit: GlmFit, shrunk: Shrunk) -> list[Note]:
    """Names the levels that have no estimate, and says how they are priced."""
    notes = []
    for sign, outcome in ((-1, "no claims"), (1, "only yes answers")):
        levels = fit.problem.titles(fit.extreme & (np.sign(fit.solution.beta) == sign))
        if levels:
            notes.append(
                warning(
                    f"These levels have {outcome}, so each is shrunk towards its factor's average, which counts for "
                    f"one claim: {listing(levels, MOST_NAMED)}. Merge each with a similar level, or shrink the whole "
                    "factor by credibility."
                )
            )
    return notes + balance_notes(shrunk)


def _aliasing_notes(fit: GlmFit) -> list[Note]:
    problem = fit.problem
    notes = []
    for part, span in zip(problem.parts, problem.design.spans, strict=True):
        aliased = np.zeros(problem.design.width, bool)
        aliased[span] = fit.aliased[span]
        if not aliased.any():
            continue
        repeated = dict.fromkeys(problem.names[at][0] for at in np.flatnonzero(fit.aliases_of(aliased)) if at > 0)
        cause = f"repeats what {listing(repeated)} already says" if repeated else "is constant or empty"
        dropped = listing(problem.titles(aliased), MOST_NAMED)
        notes.append(warning(f"'{part.term.name}' {cause}, so these are aliased and dropped: {dropped}."))
    return notes


def _fitting_notes(fit: GlmFit) -> list[Note]:
    notes = []
    if fit.solution.runaway.any():
        separating = listing(fit.problem.titles(fit.solution.runaway), MOST_NAMED)
        notes.append(
            warning(
                "These terms separate the outcomes completely, so they have no finite estimate: "
                f"{separating}. Predictions come from a refit that holds them in with a light ridge. "
                "Remove or merge them, or use the LASSO."
            )
        )
    elif fit.is_separated:
        notes.append(
            warning(
                "The terms so nearly separate the rows with claims from the rest that some would be priced at zero. "
                "These estimates are from a refit that holds them in with a light ridge. Use fewer terms."
            )
        )
    if not fit.solution.converged:
        notes.append(warning("The fit did not converge, so do not rely on it. Try the default link, or fewer terms."))
    if fit.problem.family.theta and np.isnan(fit.theta_error):
        notes.append(info("The counts are not over-dispersed: theta is at its limit, and the fit is the Poisson's."))
    if fit.solver.constraints is not None:
        notes.append(info("Standard errors take no account of the monotone constraints."))
    return notes


def cross_validation(task: Task, fit: GlmFit, structure: Structure) -> Findings:
    """The deviance of each fold under a fit to the others, in total."""
    if task.groups().max() < LEAST_POLICIES:
        return Findings()
    deviances = fit.cross_validated(task.folds(FOLDS), task.posing(fit.problem.family, structure))
    return Findings(metrics=[metric("cv_deviance", "Cross-validated deviance", "number", deviances.sum())])
