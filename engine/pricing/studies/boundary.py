from dataclasses import replace

import numpy as np

from engine.core.arrays import Array
from engine.core.errors import InputError
from engine.core.model import option
from engine.core.results import Chart, Findings, Mark, Page, Table, column, info, metric
from engine.data.predictors import numbers
from engine.pricing.glm.links import LINKS
from engine.pricing.studies.refitting import Refitting, refit
from engine.pricing.study import Inquiry
from engine.pricing.validation.outcome import Outcome

GRID = 140
PLOTTED_ROWS = 600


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

    def study(self, inquiry: Inquiry) -> Outcome:
        model, task, notes = self.begin(inquiry)
        numeric = [
            own.name
            for own in task.portfolio.predictors
            if own.values is not None and own.name not in (self.across, self.up)
        ]
        names = [name or (numeric.pop(0) if numeric else "") for name in (self.across, self.up)]
        if not task.family.is_binary or "" in names or names[0] == names[1]:
            raise InputError("A boundary needs a yes/no model and two numeric columns. Choose them.", "across")
        points = np.column_stack([task.dataset.numbers(name, "across")[task.portfolio.rows] for name in names])
        known = ~np.isnan(points).any(axis=1)
        points, rows = points[known], task.portfolio.take(known)
        rows = replace(
            rows, offset=None, predictors=[numbers(name, own) for name, own in zip(names, points.T, strict=True)]
        )
        fit = refit(model, task.with_bases({}), rows)
        grid = np.stack(np.meshgrid(*(np.linspace(own.min(), own.max(), GRID) for own in points.T)), axis=-1)
        everywhere = [numbers(name, grid[..., at].ravel()) for at, name in enumerate(names)]
        chances = LINKS[fit.family.link].mean(fit.scorer.linear(everywhere, GRID**2, task.progress))
        margins = fit.scorer.margin(everywhere, GRID**2, task.progress)
        shown, yes = np.arange(len(rows)) % (len(rows) // PLOTTED_ROWS + 1) == 0, rows.response >= 0.5
        layers = {"No": points[shown & ~yes], "Yes": points[shown & yes]}
        own_margins = fit.scorer.margin(rows.predictors, len(rows), task.progress)
        if margins is None or own_margins is None:
            layers |= {
                "Boundary": _contour(grid, chances, 0.5),
                "Undecided band": _contour(grid, chances, self.alpha, 1 - self.alpha),
            }
            own = LINKS[fit.family.link].mean(fit.scorer.linear(rows.predictors, len(rows), task.progress))
            figure = metric("undecided", "Rows undecided", "percent", (np.abs(own - 0.5) < 0.5 - self.alpha).mean())
        else:
            support = np.where(yes, own_margins, -own_margins) < 1
            layers |= {
                "Boundary": _contour(grid, margins, 0),
                "Margin": _contour(grid, margins, -1, 1),
                "Support vectors": points[shown & support],
            }
            figure = metric("support_vectors", "Support vectors", "count", support.sum())
        stacked, owner = (
            np.concatenate(list(layers.values())),
            np.repeat(np.arange(len(layers)), [len(own) for own in layers.values()]),
        )
        columns = [column("x", names[0], "number", stacked[:, 0])]
        columns += [
            column(f"layer_{at}", name, "number", np.where(owner == at, stacked[:, 1], np.nan))
            for at, name in enumerate(layers)
        ]
        marks = [
            Mark(kind="points" if at < 2 else "rings" if at == 4 else "trace", y=f"layer_{at}")
            for at in range(len(layers))
        ]
        chart = Chart(
            title=f"Decision boundary of {task.recipe.name or model.title}",
            x="x",
            y_title=names[1],
            marks=marks,
            rising=True,
        )
        notes += [info(f"The chart shows {shown.sum():,} of the rows.")] * (not shown.all())
        page = Page(tab="Boundary", chart=chart, tables=[Table(key="boundary", title=chart.title, columns=columns)])
        return Outcome(findings=Findings(metrics=[figure], pages=[page], notes=notes, assumptions=self.assumptions()))


def _contour(grid: Array, values: Array, *levels: float) -> Array:
    """The points between neighbours on the grid where the values cross a level."""
    crossings = []
    for level in levels:
        gaps = values.reshape(grid.shape[:2]) - level
        for places, own in ((grid, gaps), (grid.swapaxes(0, 1), gaps.T)):
            crossed = (own[:-1] > 0) != (own[1:] > 0)
            share = (own[:-1][crossed] / (own[:-1][crossed] - own[1:][crossed]))[:, None]
            crossings.append(places[:-1][crossed] * (1 - share) + places[1:][crossed] * share)
    return np.concatenate(crossings)
