"""The pages of a reserve's distribution."""

import numpy as np

from engine.core.arrays import Array
from engine.core.results import Chart, Findings, Mark, Page, Table, column, metric
from engine.reserving.methods.risk_measures import risk_measures

LEVELS = (0.05, 0.25, 0.5, 0.75, 0.9, 0.95, 0.99, 0.995)
FAN = (0.05, 0.25, 0.5, 0.75, 0.95)
HEADLINE_PERCENTILES = (5, 50, 95)
BARS = 50
# The histogram runs between these quantiles, so that a few wild outcomes do not squash it.
HISTOGRAM_RANGE = (0.001, 0.999)


def distribution(outcomes: Array, title: str) -> Findings:
    """The histogram, VaR and TVaR of equally likely outcomes. `title` is what the reserve is called."""
    measures = risk_measures(outcomes, LEVELS)
    percentiles = [
        column("level", "Percentile", "percent", LEVELS),
        column("var", "VaR", "money", measures.value_at_risk),
        column("tvar", "TVaR", "money", measures.tail_value_at_risk),
    ]
    tables = [histogram(outcomes, title), Table(key="percentiles", title="Percentiles", columns=percentiles)]
    at_level = dict(zip(LEVELS, measures.value_at_risk, strict=True))
    chart = Chart(
        title=f"Distribution of the total: 90% lies from {at_level[0.05]:,.0f} to {at_level[0.95]:,.0f}",
        x="reserve",
        y_title="Share of outcomes",
        marks=[Mark(kind="bars", y="share")],
    )
    metrics = [
        metric(f"reserve_p{percentile:02}", f"{title}, {percentile}th percentile", "money", at_level[percentile / 100])
        for percentile in HEADLINE_PERCENTILES
    ]
    page = Page(tab="Range", name="Distribution", chart=chart, tables=tables, table_leads=True)
    return Findings(metrics=metrics, pages=[page])


def histogram(outcomes: Array, title: str) -> Table:
    """The share of the outcomes in each of equal bars."""
    counts, edges = np.histogram(outcomes, BARS, range=tuple(np.quantile(outcomes, HISTOGRAM_RANGE)))
    columns = [
        column("reserve", title, "money", (edges[1:] + edges[:-1]) / 2),
        column("share", "Share of outcomes", "percent", counts / len(outcomes)),
    ]
    return Table(key="distribution", title="Distribution", columns=columns)


def fan_page(name: str, x_title: str, labels: list[str], outcomes: Array) -> Page:
    """The median with its 50% and 90% ranges. `outcomes` has a row for each label."""
    quantiles = np.quantile(outcomes, FAN, axis=1)
    columns = [column("level", x_title, "text", labels)]
    for level, amounts in zip(FAN, quantiles, strict=True):
        columns.append(column(f"p{round(100 * level):02}", f"{level:.0%}", "money", amounts))

    p05, p25, median, p75, p95 = quantiles
    marks = []
    for band, lower, upper in (("outer", p05, p95), ("inner", p25, p75)):
        columns.append(column(f"{band}_below", "Reach", "money", median - lower).hidden())
        columns.append(column(f"{band}_above", "Reach", "money", upper - median).hidden())
        marks.append(Mark(kind="fan", y="p50", below=f"{band}_below", above=f"{band}_above", colour=0))
    chart = Chart(title=f"{name}: the median, with 50% and 90% ranges", x="level", y_title=name, marks=marks)
    return Page(tab="Range", name=name, chart=chart, tables=[Table(key=f"fan:{name}", title=name, columns=columns)])
