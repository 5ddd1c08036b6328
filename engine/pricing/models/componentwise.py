"""The menu entry of componentwise boosting."""

from typing import Any, Literal

import numpy as np

from engine.core.model import option
from engine.core.results import Findings, info
from engine.pricing.glm.shapes import TermOptions
from engine.pricing.glm.structure import Structure
from engine.pricing.learners.selection import Curve
from engine.pricing.linear_model import load_solver
from engine.pricing.model import Expected, Fit, PortfolioModel, Task
from engine.pricing.pages.linear import LinearPages, balance_notes

# A number with no more values than this stays a straight line.
FEW_VALUES = 3


class Componentwise(PortfolioModel):
    """Boosting that nudges one coefficient at a time. Stopped early it selects and shrinks, much as the LASSO does.

    Use it for a sparse, readable model, with straight lines or bends that it places itself.

    Path shows each coefficient growing as it is boosted, beside the LASSO's. CV error shows the round at which it
    stops.
    """

    title = "Componentwise boosting"
    roles = (*PortfolioModel.roles, "controls")
    shrinks = True

    learner: Literal["linear", "piecewise"] = option(
        "linear", "Learners", "Straight lines, or lines that can bend at five knots.", advanced=False
    )
    rounds: int = option(1500, "Most steps", "Cross-validation chooses how many of them to keep.", ge=1, le=100_000)
    learning_rate: float = option(0.1, "Learning rate", "How much of each step is taken.", gt=0, le=1)
    folds: int = option(
        5, "Folds", "How many parts the training rows are split into. 0 keeps every step.", ge=0, le=100
    )

    def prepare(self) -> None:
        load_solver()

    def candidates(self, task: Task) -> tuple[str, dict[float, dict[str, Any]]]:
        return "Steps", {steps: {"rounds": steps, "folds": 0} for steps in (3, 10, 30, 100, 300, 1000, 3000)}

    def fit(self, task: Task) -> Fit:
        from engine.pricing.glm.componentwise import boost
        from engine.pricing.glm.problem import pose
        from engine.pricing.glm.shrinkage import balanced
        from engine.pricing.pages.paths import boosting_findings

        structure = self._structure(task)
        problem = pose(task.portfolio, task.family, structure, task.progress)
        folds = task.folds(self.folds) if self.folds > 1 else None
        path = boost(problem, self.rounds, self.learning_rate, folds, task.posing(task.family, structure))
        curve = None
        best = len(path.steps) - 1
        if folds is not None:
            curve = Curve.of(path.fold_deviances, np.bincount(folds, task.portfolio.volume))
            best = curve.minimum
        chosen = problem.last_with_prices(path.betas[: best + 1])
        with_best_intercept = problem.solver().solve(path.betas[chosen], problem.intercept_only())
        priced = balanced(problem, with_best_intercept.beta)
        notes = balance_notes(priced)
        if chosen < best:
            notes.append(info("More steps would price some rows at zero, so it stops before them."))
        scorer = problem.scorer(priced.beta)

        def describe(expected: Expected) -> Findings:
            linear = LinearPages(task, problem, scorer.coefficients)
            return boosting_findings(path, curve, chosen, linear, expected()) + Findings(notes=notes)

        return Fit(scorer, task.family, describe)

    def _structure(self, task: Task) -> Structure:
        terms = {}
        if self.learner == "piecewise":
            for predictor in task.portfolio.predictors:
                if predictor.values is not None and np.count_nonzero(predictor.totals()) > FEW_VALUES:
                    terms[predictor.name] = TermOptions(shape="piecewise")
        return Structure(terms, base_levels=task.recipe.data.base_levels)
