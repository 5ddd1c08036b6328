"""The Decision boundary menu entry."""

from dataclasses import replace

import numpy as np

from engine.core.arrays import Array
from engine.core.errors import InputError
from engine.core.model import option
from engine.core.results import Findings
from engine.data.predictors import numbers
from engine.pricing.glm.links import LINKS
from engine.pricing.learners.contours import grid_over
from engine.pricing.model import PortfolioModel, Task
from engine.pricing.pages.boundary import BoundaryPlot
from engine.pricing.refitting import Refitting, refit
from engine.pricing.study import Inquiry

GRID_SIZE = 140


class Boundary(Refitting):
    """Where a yes/no model changes its answer, when it is refitted on just two numeric predictors.

    Use it to see how a classifier divides two numbers.

    The line is where the answer changes. Rows between the dashed lines are undecided, or within the SVM's margin.
    """

    title = "Decision boundary"

    across: str | None = option(
        None, "Across", "Automatic is the first numeric predictor.", advanced=False, picks="column"
    )
    up: str | None = option(None, "Up", "Automatic is the second.", advanced=False, picks="column")
    alpha: float = option(
        0.3, "Alpha", "Between this probability and one less it, a row is undecided.", advanced=False, gt=0, lt=0.5
    )

    def examine(self, inquiry: Inquiry, model: PortfolioModel, task: Task) -> Findings:
        """Refit on the two predictors alone, and score a grid over them."""
        across, up = self._axes(task)
        points = np.column_stack([_coordinate(inquiry, task, name) for name in (across, up)])
        known = ~np.isnan(points).any(axis=1)
        points = points[known]
        on_rows = [numbers(across, points[:, 0]), numbers(up, points[:, 1])]
        rows = replace(task.portfolio.take(known), offset=None, predictors=on_rows)
        fit = refit(model, task.with_bases({}), rows)

        grid = grid_over(points, GRID_SIZE)
        on_grid = [numbers(across, grid[..., 0].ravel()), numbers(up, grid[..., 1].ravel())]
        run_name = task.recipe.name or model.title
        plot = BoundaryPlot(run_name, across=across, up=up, points=points, is_yes=rows.response >= 0.5, grid=grid)
        grid_margins = fit.scorer.margin(on_grid, GRID_SIZE**2, task.progress)
        row_margins = fit.scorer.margin(on_rows, len(rows), task.progress)
        if grid_margins is not None and row_margins is not None:
            return plot.of_margins(grid_margins, row_margins)
        link = LINKS[fit.family.link]
        grid_probabilities = link.mean(fit.scorer.linear(on_grid, GRID_SIZE**2, task.progress))
        row_probabilities = link.mean(fit.scorer.linear(on_rows, len(rows), task.progress))
        return plot.of_probabilities(grid_probabilities, row_probabilities, self.alpha)

    def _axes(self, task: Task) -> tuple[str, str]:
        """The columns chosen, or else the run's first numeric predictors."""
        numeric = [predictor.name for predictor in task.portfolio.predictors if predictor.values is not None]
        unchosen = (name for name in numeric if name not in (self.across, self.up))
        across = self.across or next(unchosen, None)
        up = self.up or next(unchosen, None)
        if not task.family.is_binary or not across or not up or across == up:
            raise InputError("A boundary needs a yes/no model and two numeric columns. Choose them.", "across")
        return across, up


def _coordinate(inquiry: Inquiry, task: Task, name: str) -> Array:
    """A column's value on each of the task's rows. A predictor's are as the run's own steps made them."""
    predictor = task.portfolio.by_name.get(name)
    if predictor is not None and predictor.values is not None:
        return np.asarray(predictor.values[predictor.codes])
    return np.asarray(inquiry.dataset.numbers(name, "across")[task.portfolio.rows])
