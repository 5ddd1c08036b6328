"""The pages of Large losses: three plots of the tail, each with the threshold to drag."""

import numpy as np

from engine.core.arrays import ratio
from engine.core.results import Cell, Chart, Column, Findings, Handle, Mark, Page, Table, Tool, column, metric
from engine.pricing.tariff.large_losses import Cap, Tail

CAP = Tool(key="cap", label="Cap here", about="Cap losses at this threshold, and keep the excess as a loading.")


def tail_findings(tail: Tail, cap: Cap) -> Findings:
    """The plots, and the figures at the threshold in use."""
    metrics = [
        metric("losses", "Losses", "count", cap.losses),
        metric("threshold", "Threshold", "money", cap.threshold),
        metric("above", "Losses above it", "count", cap.losses_above),
        metric("xi", "Tail index", "factor", tail.tail_index[tail.chosen]),
        metric("xi_se", "Its standard error", "factor", tail.standard_error[tail.chosen]),
        metric("excess", "Excess over the threshold", "money", cap.excess),
        metric("loading", "Loading on the capped losses", "percent", cap.loading),
    ]
    return Findings(metrics=metrics, pages=[_hill_page(tail), _pareto_page(tail), _mean_excess_page(tail)])


def threshold_shown(page: Page) -> Cell:
    """The threshold at which a page's handle stands."""
    assert page.chart is not None and page.chart.handle is not None
    return page.tables[0]["threshold"].values[page.chart.handle.row]


def _hill_page(tail: Tail) -> Page:
    log_above = np.log10(tail.losses_above)
    columns = [
        column("log_above", "Losses above the threshold, as a power of ten", "number", log_above).hidden(),
        column("xi", "Tail index", "factor", tail.tail_index),
        column("se", "Standard error", "factor", tail.standard_error),
        column("alpha", "Pareto alpha", "factor", ratio(1, tail.tail_index)),
    ]
    marks = [Mark(kind="line", y="xi", below="se", above="se")]
    return _page(tail, "hill", "Hill", "Hill's estimate of the tail index", columns, marks)


def _pareto_page(tail: Tail) -> Page:
    columns = [
        column("rarity", "Exponential quantile", "number", tail.exponential_quantiles),
        column("log_loss", "Log of the loss", "number", tail.log_thresholds),
        column("line", "Hill's line", "number", tail.hill_line()),
    ]
    marks = [Mark(kind="points", y="log_loss"), Mark(kind="dashed", y="line")]
    return _page(tail, "pareto_qq", "Pareto QQ", "Pareto QQ plot: a Pareto tail is straight", columns, marks)


def _mean_excess_page(tail: Tail) -> Page:
    columns = [
        column("level", "Threshold", "money", tail.thresholds).hidden(),
        column("mean_excess", "Mean excess", "money", tail.mean_excess),
        column("loading", "Loading", "percent", tail.loading),
    ]
    marks = [Mark(kind="points", y="mean_excess")]
    return _page(tail, "mean_excess", "Mean excess", "Mean excess: a Pareto tail rises in a line", columns, marks)


def _page(tail: Tail, key: str, tab: str, title: str, columns: list[Column], marks: list[Mark]) -> Page:
    """The first two columns are the chart's x and y."""
    handle = Handle(label="Threshold", row=tail.chosen, column="threshold", section="options", setting="threshold")
    chart = Chart(title=title, x=columns[0].key, y_title=columns[1].title, marks=marks, handle=handle, rising=True)
    thresholds = [
        column("above", "Losses above", "count", tail.losses_above),
        column("threshold", "Threshold", "money", tail.thresholds),
    ]
    return Page(tab=tab, chart=chart, tables=[Table(key=key, title=title, columns=thresholds + columns)], tools=[CAP])
