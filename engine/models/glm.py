from typing import TYPE_CHECKING

import numpy as np

from engine.arrays import Array, ratio
from engine.errors import listing
from engine.glm.scoring import LinearScorer
from engine.models.contract import Fit, Task
from engine.models.linear import LinearModel, coefficient_page, column_names, column_title, relativity_pages
from engine.results import Findings, Note, column, info, metric, warning

if TYPE_CHECKING:
    from engine.glm.plain import PlainFit


class Glm(LinearModel):
    """A generalised linear model with no penalty: the standard tariff model, with standard errors."""

    title = "GLM"
    fits_a_constant = True

    def fit(self, task: Task) -> Fit:
        from engine.glm.plain import fit_plain
        from engine.glm.problem import pose

        fit = fit_plain(pose(task.portfolio, task.family, task.recipe.data.base_levels, task.progress))
        design = fit.problem.design
        scorer = LinearScorer(terms=design.terms, coefficients=design.unscale(fit.solution.beta))
        return Fit(
            scorer,
            fit.problem.family,
            lambda expected: _describe(task, fit, scorer.coefficients, expected),
            lambda: np.array([fit.loss_without(span) for span in design.spans]),
        )


def _describe(task: Task, fit: "PlainFit", coefficients: Array, expected: Array) -> Findings:
    from scipy.special import ndtr, stdtr

    family, portfolio = fit.problem.family, task.portfolio
    estimable = fit.free & ~fit.solution.runaway
    estimates = np.where(estimable, coefficients, np.nan)
    covariance = np.where(np.outer(estimable, estimable), fit.covariance, np.nan)
    errors = np.sqrt(np.abs(covariance.diagonal()))
    spare = len(portfolio) - fit.rank
    statistic = -np.abs(ratio(estimates, errors))
    p_values = 2 * (stdtr(spare, statistic) if family.has_dispersion else ndtr(statistic))
    likelihood = family.log_likelihood(portfolio, expected)
    parameters = fit.rank + (family.has_dispersion or family.theta is not None)
    metrics = [
        metric("parameters", "Coefficients", "count", fit.rank),
        metric("df_residual", "Residual degrees of freedom", "count", spare),
        metric("dispersion", "Dispersion", "number", fit.dispersion),
        metric("log_likelihood", "Log-likelihood", "number", likelihood),
        metric("aic", "AIC", "number", 2 * parameters - 2 * likelihood),
        metric("bic", "BIC", "number", np.log(len(portfolio)) * parameters - 2 * likelihood),
    ]
    if family.theta:
        metrics.append(metric("theta", "Theta", "number", family.theta))
        metrics.append(metric("theta_se", "Standard error of theta", "number", fit.theta_error))
    pages = [
        *relativity_pages(task, fit.problem, estimates, covariance),
        coefficient_page(fit.problem, estimates, errors, column("p_value", "p-value", "p_value", p_values)),
    ]
    return Findings(metrics=metrics, pages=pages, notes=_notes(fit))


def _notes(fit: "PlainFit") -> list[Note]:
    names, notes = column_names(fit.problem), []

    def named(columns: Array) -> str:
        return listing((column_title(names[at]) for at in np.flatnonzero(columns)), 30)

    for columns, what, price in (
        (fit.extreme & (fit.solution.beta < 0), "no claims", "zero"),
        (fit.extreme & (fit.solution.beta > 0), "only yes answers", "certainty"),
    ):
        if columns.any():
            notes.append(
                warning(
                    f"These levels have {what}, so they have no estimate and are predicted at {price}: "
                    f"{named(columns)}. Merge each with a similar level, or shrink them with the LASSO or ridge."
                )
            )
    for term, span in zip(fit.problem.design.terms, fit.problem.design.spans, strict=True):
        aliased = np.zeros(len(names), bool)
        aliased[span] = fit.aliased[span]
        if aliased.any():
            others = dict.fromkeys(names[at][0] for at in np.flatnonzero(fit.aliases_of(aliased)) if at)
            cause = f"repeats what {listing(others)} already says" if others else "does not vary"
            notes.append(warning(f"'{term.predictor}' {cause}, so these are aliased and dropped: {named(aliased)}."))
    if fit.solution.runaway.any():
        notes.append(
            warning(
                f"These terms separate the outcomes completely, so they have no finite estimate: "
                f"{named(fit.solution.runaway)}. Remove or merge them, or shrink them with the LASSO or ridge."
            )
        )
    if not fit.solution.converged:
        notes.append(warning("The fit did not converge, so do not rely on it. Try the default link, or fewer terms."))
    if fit.problem.family.theta and np.isnan(fit.theta_error):
        notes.append(info("The counts are not over-dispersed: theta is at its limit, and the fit is the Poisson's."))
    return notes
