"""The tail factor's table, and the page on which its curve is fitted."""

import numpy as np

from engine.core.arrays import Array
from engine.core.results import Chart, Mark, Page, Table, Tool, column
from engine.reserving.addresses import placed
from engine.reserving.methods.development import Development
from engine.reserving.pages.context import context_of
from engine.reserving.pages.link_ratios import page_name, sheet_layout
from engine.reserving.pages.selection_rows import SELECTED, tail_source

OMIT_TOOL = Tool(
    key="omit", label="Leave out or restore", about="Leave the selected points out of the curve.", least_rows=1
)
# How many of the curve's factors are drawn beyond the triangle.
TAIL_POINTS = 10


def tail_table(development: Development) -> Table:
    """The tail factor and where it came from."""
    triangle = development.triangle
    choices = development.choices
    reason = choices.typed_tail.reason if choices.typed_tail else choices.tail_reason
    formula = sheet_layout(development).ref(SELECTED, -1)
    columns = [
        column("source", "Tail", "text", [tail_source(development)]),
        column("factor", "Factor", "factor", [development.tail.factor]).live([formula]),
        column("months", "From month", "number", triangle.months[-1:]),
        column("reason", "Reason", "text", [reason or None]),
    ]
    return Table(key=f"tail{triangle.tag}", title="Tail", columns=columns)


def tail_pages(development: Development) -> list[Page]:
    """The curve through the factors, if one was fitted."""
    triangle = development.triangle
    tail = development.tail
    if tail.curve is None or tail.used is None:
        return []
    last_gap = triangle.ages[-1] - triangle.ages[-2]
    ages = np.append(triangle.ages, triangle.ages[-1] + last_gap * np.arange(1, TAIL_POINTS))
    curve = tail.curve[: len(ages)]
    observed = np.pad(_log_growth(development.factors), (0, TAIL_POINTS), constant_values=np.nan)
    used = np.pad(tail.used, (0, TAIL_POINTS))
    columns = [
        column("age", "From age", "number", ages),
        column("curve_factor", "Curve's factor", "factor", curve),
        column("used", "Fitted to", "number", np.where(used, observed, np.nan)),
        column("omitted", "Left out", "number", np.where(used, np.nan, observed)),
        column("curve", "Curve", "number", _log_growth(curve)),
    ]
    curve_name = development.choices.tail.replace("_", " ").capitalize()
    chart = Chart(
        title=f"{curve_name} tail: {development.unblended_tail:.5f}",
        x="age",
        y_title="Factor less 1, as a power of ten",
        marks=[Mark(kind="points", y="used"), Mark(kind="crosses", y="omitted"), Mark(kind="line", y="curve")],
    )
    table = Table(key=f"tail_curve{triangle.tag}", title=chart.title, columns=columns)
    page = Page(
        tab="Tail",
        name=page_name(triangle),
        chart=chart,
        tables=[placed(table, triangle)],
        tools=[OMIT_TOOL],
        context=context_of(triangle),
    )
    return [page]


def _log_growth(factors: Array) -> Array:
    """log10(f - 1), which is blank for a factor of 1 or less."""
    return np.asarray(np.log10(np.where(factors > 1, factors - 1, np.nan)))
