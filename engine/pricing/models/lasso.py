from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
from pydantic import Field

from engine.core.arrays import Array
from engine.core.errors import InputError, listing
from engine.core.model import option
from engine.core.results import Chart, Findings, Handle, Mark, Note, Page, Table, column, info, metric, warning
from engine.pricing.glm.scoring import LinearScorer
from engine.pricing.learners.selection import CV_MARK, CV_TITLE, Curve, Rule
from engine.pricing.linear_model import LinearModel, balance_notes
from engine.pricing.model import Fit, Task
from engine.pricing.pages.linear import LinearPages

if TYPE_CHECKING:
    from engine.pricing.glm.path import PathFit

Lambdas = (
    Annotated[int, Field(ge=2, le=1000)] | Annotated[tuple[Annotated[float, Field(ge=0)], ...], Field(min_length=1)]
)
MOST_CURVES = 120


class Lasso(LinearModel):
    """A GLM whose coefficients are shrunk by an elastic-net penalty, chosen by cross-validation.

    Use it to choose among many predictors or sparse levels, or when a plain GLM's estimates run wild.

    Path runs from the simplest model to the fullest, and terms that enter early matter most. CV error marks the best
    penalty and the simplest that is within one standard error of it. Drag the orange line in either to pick another.
    """

    title = "LASSO and ridge"

    alpha: float = option(
        1.0, "Alpha", "1 is the LASSO, 0 is ridge, and between is the elastic net.", advanced=False, ge=0, le=1
    )
    folds: int = option(10, "Folds", "How many parts the training rows are split into.", ge=2, le=1000)
    lambdas: Lambdas = option(100, "Lambdas", "How many penalties to try, or a list of them.")
    rule: Rule = option("one_se", "Rule", "The lowest CV error, or the simplest model within one standard error of it.")
    chosen_lambda: float | None = option(None, "Chosen lambda", "Overrides the rule. Dragging the line sets it.", ge=0)

    def fit(self, task: Task) -> Fit:
        from engine.pricing.glm.path import fit_path
        from engine.pricing.glm.problem import pose
        from engine.pricing.glm.shrinkage import balanced

        def follow() -> "PathFit":
            problem = pose(task.portfolio, task.family, self.structure(task), task.progress)
            for part in problem.parts:
                if part.penalty is not None or part.constraints is not None or part.fixed:
                    raise InputError(
                        f"'{part.term.name}' is smooth, credible, monotone or fixed, which only the GLM offers.",
                        "predictors",
                    )
            pose_fold = task.posing(task.family, self.structure(task))
            return fit_path(problem, self.alpha, self.lambdas, task.folds(self.folds), pose_fold=pose_fold)

        fit = task.remembered(follow, "chosen_lambda", "rule")
        fit = replace(fit, problem=replace(fit.problem, progress=task.progress))
        curve, design = Curve.of(fit.fold_deviances, fit.fold_volumes), fit.problem.design
        at, notes = self._choose(fit, curve)
        priced = balanced(fit.problem, fit.betas[at])
        notes += balance_notes(priced)
        scorer = LinearScorer(terms=[part.term for part in fit.problem.parts], coefficients=design.unscale(priced.beta))
        return Fit(
            scorer,
            fit.problem.family,
            lambda expected: _describe(
                fit, curve, at, LinearPages(task, fit.problem, scorer.coefficients), expected(), notes
            ),
            lambda: fit.losses_without_predictors(at),
        )

    def candidates(self, task: Task) -> tuple[str, dict[float, dict[str, Any]]]:
        from engine.pricing.glm.path import Path
        from engine.pricing.glm.problem import pose

        problem = pose(task.portfolio, task.family, self.structure(task), task.progress)
        lambdas = (Path(problem, self.alpha, problem.load).largest_lambda() * np.geomspace(1, 1e-3, 10)).tolist()
        return "Lambda", {own: {"lambdas": [own], "chosen_lambda": None, "folds": 2} for own in lambdas}

    def _choose(self, fit: "PathFit", curve: Curve) -> tuple[int, list[Note]]:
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


def _describe(
    fit: "PathFit", curve: Curve, at: int, linear: LinearPages, expected: Array, notes: list[Note]
) -> Findings:
    lambdas = fit.lambdas
    active = np.count_nonzero(fit.betas[:, 1:], axis=1)
    # A lambda of zero is drawn just beyond the smallest of the others.
    logs = np.log(np.where(lambdas > 0, lambdas, lambdas[lambdas > 0].min(initial=1) / 10))
    along = [
        column("lambda", "Lambda", "number", lambdas),
        column("log_lambda", "Log lambda", "number", logs),
        column("active", "Active terms", "count", active),
    ]
    standardised = fit.betas * fit.path.deviations
    sizes = np.abs(standardised).sum(axis=0)
    entered = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
    curves = [column(f"term_{j}", fit.problem.title(j), "number", standardised[:, j]) for j in entered]

    def chart(title: str, y_title: str, marks: list[Mark]) -> Chart:
        handle = Handle(label="Chosen", row=at, column="lambda", section="options", setting="chosen_lambda")
        return Chart(
            title=title,
            x="log_lambda",
            y_title=y_title,
            marks=marks,
            guides=curve.guides(logs),
            handle=handle,
            top="active",
        )

    marks = [Mark(kind="line", y=each.key) for each in curves[:MOST_CURVES]]
    pages = [
        Page(
            tab="Path",
            chart=chart("Coefficient path", "Standardised coefficient", marks),
            tables=[Table(key="path", title="Standardised coefficients along the path", columns=along + curves)],
        ),
        Page(
            tab="CV error",
            chart=chart(f"Error in {len(fit.fold_volumes)}-fold cross-validation", CV_TITLE, [CV_MARK]),
            tables=[Table(key="cv", title="Cross-validation", columns=along + curve.columns())],
        ),
        *(page.model_copy(update={"tools": page.tools[:3]}) for page in linear.relativities(expected)),
        linear.coefficients(None),
    ]
    metrics = [
        metric("lambda", "Lambda used", "number", lambdas[at]),
        metric("lambda_min", "Lambda at the minimum", "number", lambdas[curve.minimum]),
        metric("lambda_1se", "Lambda at one standard error", "number", lambdas[curve.one_se]),
        metric("active_terms", "Active terms", "count", active[at]),
    ]
    if fit.problem.family.theta:
        metrics.append(metric("theta", "Theta", "number", fit.problem.family.theta))
    bare = [fit.problem.title(j) for j in np.flatnonzero(fit.problem.extremes(fit.problem.load) < 0).tolist()]
    if bare:
        notes = [*notes, info(f"These levels have no claims, so the penalty alone sets them: {listing(bare, 30)}.")]
    if not fit.converged[at]:
        notes = [*notes, warning("The fit did not converge at this lambda. Try the default link, or a larger lambda.")]
    return Findings(metrics=metrics, pages=pages, notes=notes)
