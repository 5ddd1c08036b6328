"""The separation method's calendar index, and its shares by age."""

import numpy as np

from engine.core.results import Chart, Findings, Mark, Page, Table, column, info, metric
from engine.data.triangle import Triangle
from engine.reserving.methods.separation import SeparationFit


def index_findings(triangle: Triangle, fit: SeparationFit, unit: str) -> Findings:
    """The Index tab and the rates of inflation. `unit` is what the payments were divided by, in words."""
    periods = np.arange(1, len(fit.index) + 1)
    index_columns = [
        column("period", "Calendar period", "count", periods),
        column("index", "Index", "number", np.where(periods <= fit.past_periods, fit.index, np.nan)),
        # The latest period is in both, so that the lines join.
        column("projected", "Projected", "number", np.where(periods >= fit.past_periods, fit.index, np.nan)),
    ]
    share_columns = [
        column("age", "Age", "number", triangle.ages[: len(fit.shares)]),
        column("share", "Share", "percent", fit.shares),
    ]
    chart = Chart(
        title="Calendar index",
        x="period",
        y_title="Index",
        marks=[Mark(kind="line", y="index"), Mark(kind="dashed", y="projected")],
    )
    tables = [
        Table(key="index", title=chart.title, columns=index_columns),
        Table(key="delays", title="Shares by age", columns=share_columns),
    ]
    return Findings(
        metrics=[
            metric("past_inflation", "Past trend of the index", "percent", fit.past_inflation),
            metric("inflation", "Future inflation", "percent", fit.future_inflation),
        ],
        pages=[Page(tab="Index", chart=chart, tables=tables)],
        notes=[info(f"Payments are measured per {unit}.")],
    )
