"""The pages of a reserve's distribution."""

import numpy as np

from engine.core.arrays import Array
from engine.core.results import Chart, Findings, Mark, Page, Table, column, metric

LEVELS = (0.05, 0.25, 0.5, 0.75, 0.9, 0.95, 0.99, 0.995)
FAN = (0.05, 0.25, 0.5, 0.75, 0.95)
BARS = 50


def distribution(outcomes: Array, title: str) -> Findings:
    values = np.quantile(outcomes, LEVELS)
    tails = [outcomes[outcomes >= value].mean() for value in values]
    counts, edges = np.histogram(outcomes, BARS, range=tuple(np.quantile(outcomes, [0.001, 0.999])))
    bars = [
        column("reserve", title, "money", (edges[1:] + edges[:-1]) / 2),
        column("share", "Share of outcomes", "percent", counts / len(outcomes)),
    ]
    percentiles = [
        column("level", "Percentile", "percent", LEVELS),
        column("var", "VaR", "money", values),
        column("tvar", "TVaR", "money", tails),
    ]
    chart = Chart(
        title=f"Distribution of the total: 90% lies from {values[0]:,.0f} to {values[5]:,.0f}",
        x="reserve",
        y_title="Share of outcomes",
        marks=[Mark(kind="bars", y="share")],
    )
    tables = [
        Table(key="distribution", title="Distribution", columns=bars),
        Table(key="percentiles", title="Percentiles", columns=percentiles),
    ]
    metrics = [
        metric(f"reserve_p{level:02}", f"{title}, {level}th percentile", "money", np.quantile(outcomes, level / 100))
        for level in (5, 50, 95)
    ]
    return Findings(metrics=metrics, pages=[Page(tab="Range", name="Distribution", chart=chart, tables=tables)])


def fan_page(name: str, x_title: str, labels: list[str], outcomes: Array) -> Page:
    """`outcomes` has a row for each label."""
    low, lower, middle, upper, high = np.quantile(outcomes, FAN, axis=1)
    reaches = {
        "outer_below": middle - low,
        "outer_above": high - middle,
        "inner_below": middle - lower,
        "inner_above": upper - middle,
    }
    columns = [
        column("level", x_title, "text", labels),
        *(
            column(f"p{round(100 * level):02}", f"{level:.0%}", "money", own)
            for level, own in zip(FAN, (low, lower, middle, upper, high), strict=True)
        ),
        *(column(key, "Reach", "money", own).hidden() for key, own in reaches.items()),
    ]
    marks = [
        Mark(kind="fan", y="p50", below=f"{band}_below", above=f"{band}_above", colour=0) for band in ("outer", "inner")
    ]
    chart = Chart(title=f"{name}: the median, with 50% and 90% ranges", x="level", y_title=name, marks=marks)
    return Page(tab="Range", name=name, chart=chart, tables=[Table(key=f"fan:{name}", title=name, columns=columns)])
