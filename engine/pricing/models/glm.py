"""The GLM's menu entry. Its solver and pages load scipy, so they are imported when it is fitted."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from engine.core.errors import InputError
from engine.core.model import option
from engine.core.recipe import Names
from engine.core.results import Findings
from engine.pricing.glm.families import family_of
from engine.pricing.glm.scoring import LinearScorer
from engine.pricing.glm.shapes import TermOptions
from engine.pricing.glm.structure import Structure
from engine.pricing.linear_model import LinearModel
from engine.pricing.model import Fit, Task
from engine.pricing.pages.linear import FOLDS

if TYPE_CHECKING:
    from engine.pricing.glm.plain import GlmFit
    from engine.pricing.tariff.choosing import DropOne

MOST_CLASS_COEFFICIENTS = 4_000
# Tune tries polynomials up to this degree, for numbers with more than this many values.
HIGHEST_TUNED_DEGREE = 6
FEW_VALUES = 8


class Glm(LinearModel):
    """A generalised linear model: the standard tariff model. Merge levels, drag bands and type relativities.

    Start here for any tariff, and whenever a reviewer must be able to follow each factor.

    Relativities shows each level against the base; an interval that spans its neighbours suggests merging them. Tests
    shows what dropping each predictor would cost. In Residuals, points outside the dashed lines mean that the model
    misses something at that level of risk.
    """

    title = "GLM"
    starts_group = True
    fits_a_constant = True
    refits_at_once = True
    starts_uncompiled = True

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
        lines = []
        for predictor in task.portfolio.predictors:
            term = self.terms.get(predictor.name, TermOptions())
            is_line = term.shape in ("line", "polynomial") or (term.shape is None and term.edges is None)
            if is_line and predictor.values is not None and predictor.size > FEW_VALUES:
                lines.append(predictor.name)
        if not lines:
            raise InputError(
                "Tuning a GLM varies the degree of its numeric lines, and this one has none. Try the LASSO.", "run"
            )
        terms = self.model_dump(mode="json", exclude_defaults=True).get("terms", {})
        by_degree: dict[float, dict[str, Any]] = {}
        for degree in range(1, HIGHEST_TUNED_DEGREE + 1):
            polynomials = {name: {"shape": "polynomial", "size": degree} for name in lines}
            by_degree[degree] = {"terms": terms | polynomials}
        return "Degree", by_degree

    def fit_classes(self, task: Task, classes: list[str]) -> tuple[list[Fit], Findings]:
        """A multinomial logit, as a fit for each class whose means are in proportion to its probability."""
        from engine.pricing.glm import multinomial
        from engine.pricing.glm.problem import pose
        from engine.pricing.pages.multinomial import multinomial_findings

        # With a response of a half, no level is taken for one without claims.
        undecided = replace(task.portfolio, response=np.full(len(task.portfolio), 0.5))
        problem = pose(undecided, task.family, self.structure(task), task.progress)
        width = problem.design.width
        if width * (len(classes) - 1) > MOST_CLASS_COEFFICIENTS or not all(part.is_plain for part in problem.parts):
            raise InputError(
                f"Several classes take plain terms, and up to {MOST_CLASS_COEFFICIENTS:,} coefficients. "
                "Simplify the model.",
                "predictors",
            )
        fit = multinomial.fit_classes(problem, task.portfolio.response, len(classes))
        terms = [part.term for part in problem.parts]
        fits = []
        for coefficients in (np.zeros(width), *fit.coefficients.reshape(-1, width)):
            scorer = LinearScorer(terms=terms, coefficients=coefficients)
            fits.append(Fit(scorer, family_of("poisson"), lambda expected: Findings()))
        return fits, multinomial_findings(problem, fit, classes)

    def groupings(self) -> list[tuple[str, str]]:
        return [("stability", self.stability)] if self.stability else []

    def fit(self, task: Task) -> Fit:
        from engine.pricing.pages.term_tests import stepwise_findings
        from engine.pricing.tariff.choosing import DropOne, stepwise

        if self.estimate_power and task.family.name != "tweedie":
            raise InputError(
                "Only the Tweedie family has a power to estimate. Choose it, or untick this.", "estimate_power"
            )
        structure = self.structure(task, self.surface)
        fit = solve(task, structure, self.estimate_power)
        steps = Findings()
        if self.stepwise != "none":
            search = stepwise(fit, self.stepwise)
            steps = stepwise_findings(search)
            kept = [predictor for predictor in task.portfolio.predictors if predictor.name not in search.dropped]
            task = replace(task, portfolio=replace(task.portfolio, predictors=kept))
            surface = self.surface if search.dropped.isdisjoint(self.surface) else ()
            structure = self.structure(task, surface)
            fit = solve(task, structure, self.estimate_power)
        drops = DropOne(fit)
        return replace(
            self.with_grids(as_fit(task, fit)),
            more=lambda expected: steps + self._checks(task, structure, drops),
            gains=drops.by_predictor,
        )

    def _checks(self, task: Task, structure: Structure, drops: "DropOne") -> Findings:
        """The pages that need refits, which the window does not wait for."""
        from engine.pricing.pages.glm import cross_validation
        from engine.pricing.pages.missed import what_was_missed
        from engine.pricing.pages.residuals import residuals
        from engine.pricing.pages.stability import stability
        from engine.pricing.pages.term_tests import term_tests
        from engine.pricing.tariff.choosing import add_one

        fit = drops.fit
        others = task.other_columns() if self.add_one or self.find_missed else []
        findings = cross_validation(task, fit, structure)
        additions = add_one(fit, structure, others) if self.add_one else {}
        findings += term_tests(drops, additions, task.recipe)
        findings += residuals(fit, task.recipe.seed)
        if self.stability:
            findings += stability(task, fit, task.groupings["stability"].take(task.portfolio.rows))
        elif self.stability_folds:
            findings += stability(task, fit, None)
        if self.find_missed:
            findings += what_was_missed(fit, others, task.folds(FOLDS), task.recipe)
        return findings


def solve(task: Task, structure: Structure, estimate_power: bool = False) -> "GlmFit":
    """The GLM of the task's rows, with its standard errors."""
    from engine.pricing.glm.plain import fit_plain
    from engine.pricing.glm.problem import pose

    fit = fit_plain(pose(task.portfolio, task.family, structure, task.progress), estimate_power)
    fit.errors  # noqa: B018  (part of the fit, and of its timing)
    return fit


def as_fit(task: Task, fit: "GlmFit", always_balance: bool = False) -> Fit:
    """Finite estimates are priced as they stand, unless `always_balance` lets the base rate move."""
    from engine.pricing.glm.shrinkage import balanced, shrink
    from engine.pricing.pages.glm import glm_findings

    shrunk = shrink(fit)
    if always_balance and shrunk.off_balance is None:
        shrunk = balanced(fit.problem, shrunk.beta)
    return Fit(
        fit.problem.scorer(shrunk.beta),
        fit.problem.family,
        lambda expected: glm_findings(task, fit, shrunk, expected()),
    )
