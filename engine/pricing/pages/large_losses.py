"""The pages of Large losses: three plots of the tail, each with the threshold to drag."""

from engine.core.arrays import ratio
from engine.core.formats import format_for
from engine.core.results import Chart, Column, Findings, Handle, Headline, Mark, Page, Table, Tool, column, metric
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
    pages = [_hill_page(tail).as_answer(), _pareto_page(tail), _mean_excess_page(tail)]
    headlines = [Headline(key=key) for key in ("threshold", "above", "loading", "xi")]
    return Findings(metrics=metrics, pages=pages, headlines=headlines)


def threshold_shown(page: Page) -> float:
    """The threshold at which a page's handle stands."""
    assert page.chart is not None and page.chart.handle is not None
    return float(page.tables[0]["threshold"].values[page.chart.handle.row] or 0)


def _hill_page(tail: Tail) -> Page:
    columns = [
        _in_money(tail, "Threshold, highest first"),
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
        _in_money(tail, "Loss"),
    ]
    marks = [Mark(kind="points", y="log_loss"), Mark(kind="dashed", y="line")]
    title = "Pareto QQ plot: a Pareto tail is straight"
    return _page(tail, "pareto_qq", "Pareto QQ", title, columns, marks, top="in_money")


def _mean_excess_page(tail: Tail) -> Page:
    columns = [
        column("level", "Threshold", "money", tail.thresholds).hidden(),
        column("mean_excess", "Mean excess", "money", tail.mean_excess),
        column("loading", "Loading", "percent", tail.loading),
    ]
    marks = [Mark(kind="points", y="mean_excess")]
    return _page(tail, "mean_excess", "Mean excess", "Mean excess: a Pareto tail rises in a line", columns, marks)


def _in_money(tail: Tail, title: str) -> Column:
    """The thresholds as labels for an axis, as on a scale of money all but the largest few would crowd together."""
    thresholds = tail.thresholds.tolist()
    return column("in_money", title, "text", map(format_for("money", thresholds).text, thresholds)).hidden()


def _page(tail: Tail, key: str, tab: str, title: str, columns: list[Column], marks: list[Mark], top: str = "") -> Page:
    """The first two columns are the chart's x and y."""
    handle = Handle(label="Threshold", row=tail.chosen, column="threshold", section="options", setting="threshold")
    chart = Chart(
        title=title, x=columns[0].key, y_title=columns[1].title, marks=marks, handle=handle, top=top, rising=True
    )
    thresholds = [
        column("above", "Losses above", "count", tail.losses_above),
        column("threshold", "Threshold", "money", tail.thresholds),
    ]
    return Page(tab=tab, chart=chart, tables=[Table(key=key, title=title, columns=thresholds + columns)], tools=[CAP])
