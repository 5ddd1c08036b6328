from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from engine.core.arrays import Array
from engine.core.model import option
from engine.core.results import Chart, Findings, Guide, Mark, Page, Table, column, info, metric
from engine.pricing.glm.scoring import LinearScorer
from engine.pricing.glm.shapes import TermOptions
from engine.pricing.glm.step_control import downhill_share
from engine.pricing.glm.structure import Structure
from engine.pricing.learners.selection import CV_MARK, CV_TITLE, Curve
from engine.pricing.linear_model import balance_notes
from engine.pricing.model import Expected, Fit, PortfolioModel, Task
from engine.pricing.models.glm import Glm
from engine.pricing.pages.linear import LinearPages

if TYPE_CHECKING:
    from engine.pricing.glm.cells import Load
    from engine.pricing.glm.problem import Problem
    from engine.pricing.glm.solver import Solver

CHECKPOINTS = 40
MOST_CURVES = 40


class Componentwise(PortfolioModel):
    """Boosting that nudges one coefficient at a time. Stopped early it selects and shrinks, much as the LASSO does.

    Use it for a sparse, readable model, with straight lines or bends that it places itself.

    Path shows each coefficient growing as it is boosted, beside the LASSO's. CV error shows the round at which it
    stops.
    """

    title = "Componentwise boosting"

    learner: Literal["linear", "piecewise"] = option(
        "linear", "Learners", "Straight lines, or lines that can bend at five knots.", advanced=False
    )
    rounds: int = option(1500, "Most steps", "Cross-validation chooses how many of them to keep.", ge=1, le=100_000)
    learning_rate: float = option(0.1, "Learning rate", "How much of each step is taken.", gt=0, le=1)
    folds: int = option(
        5, "Folds", "How many parts the training rows are split into. 0 keeps every step.", ge=0, le=100
    )

    def prepare(self) -> None:
        Glm().prepare()

    def candidates(self, task: Task) -> tuple[str, dict[float, dict[str, Any]]]:
        return "Steps", {steps: {"rounds": steps, "folds": 0} for steps in (3, 10, 30, 100, 300, 1000, 3000)}

    def _follow(self, problem: "Problem", load: "Load", stops: Array) -> Array:
        """Between checkpoints the loss is taken as quadratic, so a step costs no pass over the data."""
        solver = problem.solver(load)
        beta, betas = solver.solve(solver.start(), problem.intercept_only()).beta, []
        for count in np.diff(stops, prepend=0):
            point = solver.at(beta)
            score, gram = problem.design.transposed_times(point.residual), problem.design.gram(point.fisher).whole()
            means, step = gram[0] / gram[0, 0], np.zeros(len(beta))
            centred = gram - np.outer(gram[0], means)
            slope, spread = (
                score - means * score[0],
                np.where(centred.diagonal() > 1e-10 * gram.diagonal(), centred.diagonal(), np.inf),
            )
            for _ in range(count):
                problem.progress.check()
                best = int(np.argmax(slope**2 / spread))
                change = self.learning_rate * slope[best] / spread[best]
                step[best] += change
                slope -= change * centred[best]
            step[0] = score[0] / gram[0, 0] - means[1:] @ step[1:]
            beta = _downhill(solver, beta, step, point.loss)
            betas.append(beta)
        return np.array(betas)

    def fit(self, task: Task) -> Fit:
        from engine.pricing.glm.path import Path
        from engine.pricing.glm.problem import HeldOut, pose
        from engine.pricing.glm.shrinkage import balanced

        bendy = [
            own.name for own in task.portfolio.predictors if own.values is not None and self.learner == "piecewise"
        ]
        terms = {
            name: TermOptions(shape="piecewise")
            for name in bendy
            if np.count_nonzero(task.portfolio.by_name[name].totals()) > 3
        }
        structure = Structure(terms, base_levels=task.recipe.data.base_levels)
        problem = pose(task.portfolio, task.family, structure, task.progress)
        pose_fold = task.posing(task.family, structure)
        stops = np.unique(np.append(np.geomspace(1, self.rounds, CHECKPOINTS).round().astype(int), 0))
        folds = task.folds(self.folds) if self.folds > 1 else np.full(len(task.portfolio), -1)

        def follow(fold: int) -> Array:
            if fold < 0:
                return self._follow(problem, problem.load, stops)
            training = folds != fold
            in_fold = pose_fold(training) if pose_fold else problem
            deviance = HeldOut(in_fold, ~training)
            return np.array([deviance(beta) for beta in self._follow(in_fold, in_fold.cells.load(training), stops)])

        betas, *deviances = task.progress.map(follow, range(-1, folds.max() + 1), "Path")
        curve = Curve.of(np.array(deviances), np.bincount(folds, task.portfolio.volume)) if deviances else None
        best = curve.minimum if curve else len(betas) - 1
        at = problem.last_with_prices(betas[: best + 1])
        priced = balanced(problem, problem.solver().solve(betas[at], problem.intercept_only()).beta)
        notes = balance_notes(priced)
        if at < best:
            notes.append(info("More steps would price some rows at zero, so it stops before them."))
        scorer = LinearScorer(
            terms=[part.term for part in problem.parts], coefficients=problem.design.unscale(priced.beta)
        )

        def describe(expected: Expected) -> Findings:
            lasso = Path(problem, 1.0, problem.load)
            theirs = np.array(
                [own.beta for own in lasso.follow(lasso.largest_lambda() * np.geomspace(1, 1e-3, 30), 1e-5)]
            )
            linear = LinearPages(task, problem, scorer.coefficients)
            pages = [_path_page(problem, betas * lasso.deviations, theirs * lasso.deviations, at)]
            if curve:
                columns = [column("steps", "Steps", "count", stops), *curve.columns()]
                chart = Chart(
                    title="Cross-validated error by step",
                    x="steps",
                    y_title=CV_TITLE,
                    marks=[CV_MARK],
                    guides=curve.guides(stops)[:1],
                )
                pages.append(
                    Page(tab="CV error", chart=chart, tables=[Table(key="steps", title=chart.title, columns=columns)])
                )
            pages += [*(own.without_editing() for own in linear.relativities(expected())), linear.coefficients(None)]
            return Findings(metrics=[metric("steps", "Steps kept", "count", stops[at])], pages=pages, notes=notes)

        return Fit(scorer, task.family, describe)


def _downhill(solver: "Solver", beta: Array, step: Array, loss: float) -> Array:
    """The coefficients after as much of a step as does not raise the loss."""
    share = downhill_share(lambda share: solver.at(beta + share * step).loss, loss, solver.progress)
    return beta + share * step if share else beta


def _path_page(problem: "Problem", ours: Array, lasso: Array, chosen: int) -> Page:
    """Both paths against the size of the coefficients, which is the one scale that they share."""
    sizes, theirs = (np.abs(own).sum(axis=1) for own in (ours, lasso))
    columns, marks = [column("size", "Sum of absolute standardised coefficients", "number", sizes)], []
    for at in np.argsort(-np.abs(ours[-1]), kind="stable")[: min(np.count_nonzero(ours[-1]), MOST_CURVES)].tolist():
        beside = np.interp(sizes, np.maximum.accumulate(theirs), lasso[:, at], right=np.nan)
        columns += [
            column(f"term_{at}", problem.title(at), "number", ours[:, at]),
            column(f"lasso_{at}", f"{problem.title(at)}, LASSO", "number", beside),
        ]
        marks += [Mark(kind="line", y=f"term_{at}", colour=at), Mark(kind="dashed", y=f"lasso_{at}", colour=at)]
    title = "Boosting path, with the LASSO's dashed"
    chart = Chart(
        title=title,
        x="size",
        y_title="Standardised coefficient",
        marks=marks,
        guides=[Guide(label="Kept", x=sizes[chosen])],
    )
    return Page(tab="Path", chart=chart, tables=[Table(key="path", title=title, columns=columns)])
