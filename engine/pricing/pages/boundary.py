"""The chart of a decision boundary over the rows that it divides."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from engine.core.arrays import Array
from engine.core.results import Chart, Findings, Mark, Metric, Page, Table, column, info, metric
from engine.pricing.learners.contours import contour

PLOTTED_ROWS = 600


@dataclass(frozen=True)
class _Layer:
    title: str
    kind: Literal["points", "trace", "rings"]
    points: Array


@dataclass(frozen=True)
class BoundaryPlot:
    """Rows on the plane of two predictors, and a grid that covers them."""

    run_name: str
    across: str
    up: str
    points: Array
    is_yes: Array
    grid: Array

    def of_probabilities(self, on_grid: Array, on_rows: Array, alpha: float) -> Findings:
        """The line of even chances, in the band from alpha to 1 - alpha."""
        layers = [
            _Layer("Boundary", "trace", contour(self.grid, on_grid, 0.5)),
            _Layer("Undecided band", "trace", contour(self.grid, on_grid, alpha, 1 - alpha)),
        ]
        undecided = np.abs(on_rows - 0.5) < 0.5 - alpha
        return self._findings(layers, metric("undecided", "Rows undecided", "percent", undecided.mean()))

    def of_margins(self, on_grid: Array, on_rows: Array) -> Findings:
        """A machine's boundary, its margin, and the rows inside it or on the wrong side."""
        is_support = np.where(self.is_yes, on_rows, -on_rows) < 1
        layers = [
            _Layer("Boundary", "trace", contour(self.grid, on_grid, 0)),
            _Layer("Margin", "trace", contour(self.grid, on_grid, -1, 1)),
            _Layer("Support vectors", "rings", self.points[self._plotted & is_support]),
        ]
        return self._findings(layers, metric("support_vectors", "Support vectors", "count", is_support.sum()))

    @property
    def _plotted(self) -> Array:
        rows = len(self.points)
        return np.asarray(np.arange(rows) % (rows // PLOTTED_ROWS + 1) == 0)

    def _findings(self, lines: list[_Layer], figure: Metric) -> Findings:
        plotted = self._plotted
        layers = [
            _Layer("No", "points", self.points[plotted & ~self.is_yes]),
            _Layer("Yes", "points", self.points[plotted & self.is_yes]),
            *lines,
        ]
        x, y = np.concatenate([layer.points for layer in layers]).T
        layer_of_point = np.repeat(np.arange(len(layers)), [len(layer.points) for layer in layers])
        columns = [column("x", self.across, "number", x)]
        marks = []
        for number, layer in enumerate(layers):
            key = f"layer_{number}"
            columns.append(column(key, layer.title, "number", np.where(layer_of_point == number, y, np.nan)))
            marks.append(Mark(kind=layer.kind, y=key))
        chart = Chart(title=f"Decision boundary of {self.run_name}", x="x", y_title=self.up, marks=marks, rising=True)
        page = Page(tab="Boundary", chart=chart, tables=[Table(key="boundary", title=chart.title, columns=columns)])
        notes = [] if plotted.all() else [info(f"The chart shows {plotted.sum():,} of the rows.")]
        return Findings(metrics=[figure], pages=[page], notes=notes)
