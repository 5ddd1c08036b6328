from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from engine.core.arrays import Array, ratio
from engine.core.errors import InputError, listing
from engine.core.model import option
from engine.core.recipe import Names
from engine.core.results import Findings, Note, column, info, metric, warning
from engine.pricing.glm.scoring import LinearScorer
from engine.pricing.glm.structure import Structure
from engine.pricing.linear_model import LinearModel, balance_notes
from engine.pricing.model import Fit, Task
from engine.pricing.pages.linear import LinearPages
from engine.pricing.pages.stability import stability

if TYPE_CHECKING:
    from engine.pricing.glm.plain import GlmFit
    from engine.pricing.glm.shrinkage import Shrunk


class Glm(LinearModel):
    """A generalised linear model: the standard tariff model. Merge levels and drag bands on its charts.

    Start here for any tariff, and whenever a reviewer must be able to follow each factor.

    Relativities shows each level against the base; an interval that spans its neighbours suggests merging them. Tests
    shows what dropping each predictor would cost. In Residuals, points outside the dashed lines mean that the model
    misses something at that level of risk.
    """

    title = "GLM"
    starts_group = True
    fits_a_constant = True
    refits_at_once = True

    estimate_power: bool = option(False, "Estimate the power", "For the Tweedie, by profile likelihood.")
    surface: Names = option(
        (), "Map coordinates", "Two predictors to smooth over together, as a map.", picks="columns", max_length=2
    )
    stepwise: Literal["none", "aic", "bic", "f_test"] = option(
        "none", "Stepwise", "Drop and add predictors by this measure."
    )
    stability: str | None = option(
        None, "Stability by", "Refit within each level of this, such as the year or a fold.", picks="column"
    )
    stability_folds: bool = option(False, "Stability by fold", "Refit within each of five random parts.")
    add_one: bool = option(False, "Test other columns", "Try adding each column that is not in the model.")
    find_missed: bool = option(False, "Find what it missed", "Search its errors for bands and two-way tables.")

    def candidates(self, task: Task) -> tuple[str, dict[float, dict[str, Any]]]:
        kept = self.model_dump(mode="json", exclude_defaults=True).get("terms", {})
        plain = [own.name for own in task.portfolio.predictors if own.values is not None and own.size > 8]
        plain = [
            name
            for name in plain
            if kept.get(name, {}).get("shape", "bands" if "edges" in kept.get(name, {}) else "line")
            in ("line", "polynomial")
        ]
        if not plain:
            raise InputError(
                "Tuning a GLM varies the degree of its numeric lines, and this one has none. Try the LASSO.", "run"
            )
        return "Degree", {
            degree: {"terms": kept | {name: {"shape": "polynomial", "size": degree} for name in plain}}
            for degree in range(1, 7)
        }

    def fit_classes(self, task: Task, classes: list[str]) -> tuple[list[Fit], Findings]:
        from engine.pricing.pages.multinomial import fit_multinomial

        return fit_multinomial(task, self.structure(task), classes)

    def fit(self, task: Task) -> Fit:
        from engine.pricing.pages import residuals as checks
        from engine.pricing.tariff import choosing, missed

        if self.estimate_power and task.family.name != "tweedie":
            raise InputError(
                "Only the Tweedie family has a power to estimate. Choose it, or untick this.", "estimate_power"
            )
        structure, steps = self.structure(task, self.surface), Findings()
        fit = solve(task, structure, self.estimate_power)
        if self.stepwise != "none":
            kept, steps = choosing.stepwise(fit, self.stepwise)
            task = replace(
                task,
                portfolio=replace(
                    task.portfolio, predictors=[own for own in task.portfolio.predictors if own.name in kept]
                ),
            )
            structure = self.structure(task, self.surface if set(self.surface) <= set(kept) else ())
            fit = solve(task, structure, self.estimate_power)
        fitted = as_fit(task, fit)
        rises = choosing.DropOne(fit)

        def more(expected: Array) -> Findings:
            others = task.other_columns() if self.add_one or self.find_missed else []
            findings = (
                steps
                + checks.cross_validation(fit, task.folds, task.groups, task.posing(fit.problem.family, structure))
                + choosing.tests(rises, structure, others if self.add_one else None, task.recipe)
            )
            findings += checks.residuals(fit, expected, task.recipe.seed)
            if self.stability or self.stability_folds:
                findings += stability(task, fit, self.stability, partial(pages_of, task))
            return findings + (
                missed.what_was_missed(fit, others, task.folds(5), task.recipe) if self.find_missed else Findings()
            )

        return replace(fitted, more=more, gains=rises.by_predictor)


def solve(task: Task, structure: Structure, estimate_power: bool = False) -> "GlmFit":
    from engine.pricing.glm.plain import fit_plain
    from engine.pricing.glm.problem import pose

    fit = fit_plain(pose(task.portfolio, task.family, structure, task.progress), estimate_power)
    fit.errors  # noqa: B018  (part of the fit, and of its timing)
    return fit


def as_fit(task: Task, fit: "GlmFit", always_balance: bool = False) -> Fit:
    """Finite estimates are priced as they stand, unless `always_balance` lets the base rate move."""
    from engine.pricing.glm.shrinkage import balanced, shrink

    shrunk = shrink(fit)
    if always_balance and shrunk.off_balance is None:
        shrunk = balanced(fit.problem, shrunk.beta)
    coefficients = fit.problem.design.unscale(shrunk.beta)
    scorer = LinearScorer(terms=[part.term for part in fit.problem.parts], coefficients=coefficients)
    return Fit(scorer, fit.problem.family, lambda expected: _describe(task, fit, shrunk, expected()))


def pages_of(task: Task, fit: "GlmFit", shrunk: "Shrunk | None" = None) -> LinearPages:
    """Levels with no claims are blank, unless their `shrunk` coefficients are given."""
    design = fit.problem.design

    def contrast_errors(rows: Array) -> Array:
        scaled = rows / design.scale
        errors = np.sqrt(np.abs((scaled * fit.inverse.times(scaled.T).T).sum(axis=1)) * fit.dispersion)
        return np.where(rows[:, fit.extreme].any(axis=1), np.nan, errors)

    shown = (fit.free & ~fit.solution.runaway) | fit.fixed
    beta = fit.solution.beta
    if shrunk:
        shown |= fit.extreme
        beta = shrunk.beta
    return LinearPages(task, fit.problem, np.where(shown, design.unscale(beta), np.nan), contrast_errors)


def _describe(task: Task, fit: "GlmFit", shrunk: "Shrunk", expected: Array) -> Findings:
    from scipy.special import ndtr, stdtr

    family, portfolio, pages = fit.problem.family, task.portfolio, pages_of(task, fit, shrunk)
    errors = np.where(np.isnan(pages.estimates) | fit.fixed | fit.extreme, np.nan, fit.errors)
    spare = len(portfolio) - fit.rank
    statistic = -np.abs(ratio(pages.estimates, errors))
    p_values = 2 * (stdtr(spare, statistic) if family.has_dispersion else ndtr(statistic))
    likelihood = family.log_likelihood(portfolio, expected)
    parameters = fit.rank + (family.has_dispersion or family.theta is not None)
    metrics = [
        metric("parameters", "Effective coefficients" if fit.strengths else "Coefficients", "number", fit.rank),
        metric("df_residual", "Residual degrees of freedom", "number", spare),
        metric("dispersion", "Dispersion", "number", fit.dispersion),
        metric("log_likelihood", "Log-likelihood", "number", likelihood),
        metric("aic", "AIC", "number", 2 * parameters - 2 * likelihood),
        metric("bic", "BIC", "number", np.log(len(portfolio)) * parameters - 2 * likelihood),
    ]
    for at in fit.strengths:
        name = fit.problem.parts[at].term.name
        metrics.append(metric(f"edf:{name}", f"Effective degrees of freedom, {name}", "number", fit.freedoms[at]))
    if family.theta:
        metrics.append(metric("theta", "Theta", "number", family.theta))
        metrics.append(metric("theta_se", "Standard error of theta", "number", fit.theta_error))
    if family.name == "tweedie":
        metrics.append(metric("power", "Tweedie power", "number", family.power))
    if family.name == "gaussian" and spare > 0:
        total = portfolio.volume @ (portfolio.rate - np.average(portfolio.rate, weights=portfolio.volume)) ** 2
        unexplained = family.deviances(portfolio, expected).sum() / (total or np.nan)
        metrics.append(metric("r_squared", "R²", "factor", 1 - unexplained))
        metrics.append(
            metric("adjusted_r_squared", "Adjusted R²", "factor", 1 - unexplained * (len(portfolio) - 1) / spare)
        )
    table = pages.coefficients(errors, column("p_value", "p-value", "p_value", p_values))
    return Findings(metrics=metrics, pages=[*pages.relativities(expected), table], notes=_notes(fit, shrunk))


def shrinkage_notes(fit: "GlmFit", shrunk: "Shrunk") -> list[Note]:
    """Names the levels that have no estimate, and says how they are priced."""
    notes = []
    for sign, what in ((-1, "no claims"), (1, "only yes answers")):
        columns = np.flatnonzero(fit.extreme & (np.sign(fit.solution.beta) == sign))
        if len(columns):
            notes.append(
                warning(
                    f"These levels have {what}, so each is shrunk towards its factor's average, which counts for one "
                    f"claim: {listing(map(fit.problem.title, columns.tolist()), 30)}. Merge each with a similar "
                    "level, or shrink the whole factor by credibility."
                )
            )
    return notes + balance_notes(shrunk)


def _notes(fit: "GlmFit", shrunk: "Shrunk") -> list[Note]:
    problem = fit.problem
    notes = shrinkage_notes(fit, shrunk)

    def named(columns: Array) -> str:
        return listing(map(problem.title, np.flatnonzero(columns).tolist()), 30)

    for part, span in zip(problem.parts, problem.design.spans, strict=True):
        aliased = np.zeros(problem.design.width, bool)
        aliased[span] = fit.aliased[span]
        if aliased.any():
            others = dict.fromkeys(problem.names[at][0] for at in np.flatnonzero(fit.aliases_of(aliased)) if at)
            cause = f"repeats what {listing(others)} already says" if others else "is constant or empty"
            notes.append(warning(f"'{part.term.name}' {cause}, so these are aliased and dropped: {named(aliased)}."))
    if fit.solution.runaway.any():
        notes.append(
            warning(
                "These terms separate the outcomes completely, so they have no finite estimate: "
                f"{named(fit.solution.runaway)}. Predictions come from a refit that holds them in with a light ridge. "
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
    if problem.family.theta and np.isnan(fit.theta_error):
        notes.append(info("The counts are not over-dispersed: theta is at its limit, and the fit is the Poisson's."))
    if fit.solver.constraints is not None:
        notes.append(info("Standard errors take no account of the monotone constraints."))
    return notes
