"""The menu entry of the LASSO, ridge and elastic net."""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
from pydantic import Field

from engine.core.errors import InputError
from engine.core.model import option
from engine.core.results import Findings, Note, info
from engine.pricing.learners.selection import Curve, Rule
from engine.pricing.linear_model import LinearModel
from engine.pricing.model import Expected, Fit, Task
from engine.pricing.pages.linear import LinearPages, balance_notes

if TYPE_CHECKING:
    from engine.pricing.glm.path import PathFit

Lambdas = (
    Annotated[int, Field(ge=2, le=1000)] | Annotated[tuple[Annotated[float, Field(ge=0)], ...], Field(min_length=1)]
)


class Lasso(LinearModel):
    """A GLM whose coefficients are shrunk by an elastic-net penalty, chosen by cross-validation.

    Use it to choose among many predictors or sparse levels, or when a plain GLM's estimates run wild.

    Path runs from the simplest model to the fullest, and terms that enter early matter most. CV error marks the best
    penalty and the simplest that is within one standard error of it. Drag the orange line in either to pick another.
    """

    title = "LASSO and ridge"
    shrinks = True

    alpha: float = option(
        1.0, "Alpha", "1 is the LASSO, 0 is ridge, and between is the elastic net.", advanced=False, ge=0, le=1
    )
    folds: int = option(10, "Folds", "How many parts the training rows are split into.", ge=2, le=1000)
    lambdas: Lambdas = option(100, "Lambdas", "How many penalties to try, or a list of them.")
    rule: Rule = option("one_se", "Rule", "The lowest CV error, or the simplest model within one standard error of it.")
    chosen_lambda: float | None = option(None, "Chosen lambda", "Overrides the rule. Dragging the line sets it.", ge=0)

    def prepare(self) -> None:
        from engine.pricing.glm import elastic_net

        super().prepare()
        elastic_net.load()

    def fit(self, task: Task) -> Fit:
        from engine.pricing.glm.shrinkage import balanced
        from engine.pricing.pages.paths import lasso_findings

        fit = task.remembered(lambda: self._follow_path(task), "chosen_lambda", "rule")
        fit = replace(fit, problem=replace(fit.problem, progress=task.progress))
        curve = Curve.of(fit.fold_deviances, fit.fold_volumes)
        chosen, notes = self._choose(fit, curve)
        priced = balanced(fit.problem, fit.betas[chosen])
        notes += balance_notes(priced)
        scorer = fit.problem.scorer(priced.beta)

        def describe(expected: Expected) -> Findings:
            linear = LinearPages(task, fit.problem, scorer.coefficients)
            return Findings(notes=notes) + lasso_findings(fit, curve, chosen, linear, expected())

        gains = partial(fit.losses_without_predictors, chosen)
        return self.with_grids(Fit(scorer, fit.problem.family, describe, gains=gains))

    def _follow_path(self, task: Task) -> "PathFit":
        from engine.pricing.glm.path import fit_path
        from engine.pricing.glm.problem import pose

        structure = self.structure(task)
        problem = pose(task.portfolio, task.family, structure, task.progress)
        for part in problem.parts:
            if not part.is_plain:
                raise InputError(
                    f"'{part.term.name}' is smooth, credible, monotone or fixed, which only the GLM offers.",
                    "predictors",
                )
        pose_fold = task.posing(task.family, structure)
        return fit_path(problem, self.alpha, self.lambdas, task.folds(self.folds), pose_fold=pose_fold)

    def candidates(self, task: Task) -> tuple[str, dict[float, dict[str, Any]]]:
        from engine.pricing.glm.path import Path
        from engine.pricing.glm.problem import pose

        problem = pose(task.portfolio, task.family, self.structure(task), task.progress)
        lambdas = (Path(problem, self.alpha, problem.load).largest_lambda() * np.geomspace(1, 1e-3, 10)).tolist()
        return "Lambda", {strength: {"lambdas": [strength], "chosen_lambda": None, "folds": 2} for strength in lambdas}

    def _choose(self, fit: "PathFit", curve: Curve) -> tuple[int, list[Note]]:
        """The position on the path to price with, and why, if it is not simply the rule's."""
        if self.chosen_lambda is not None:
            at = int(np.abs(fit.lambdas - self.chosen_lambda).argmin())
            return at, [info(f"Lambda was picked by hand: {fit.lambdas[at]:.6g}, the nearest on the path.")]
        at = curve.choice(self.rule)
        notes = []
        if not fit.betas[at, 1:].any() and fit.betas[curve.minimum, 1:].any():
            at = curve.minimum
            notes.append(info("The one-standard-error rule keeps no predictor, so the minimum is used instead."))
        usable = fit.problem.last_with_prices(fit.betas[: at + 1])
        if usable < at:
            notes.append(info("That lambda would price some rows at zero, so the nearest that does not is used."))
        return usable, notes
