"""The evidence for each peril's cap, development and trend."""

from collections.abc import Mapping

import numpy as np

from engine.core.arrays import Array
from engine.core.errors import counted
from engine.core.formats import format_for, shown
from engine.core.results import Chart, Mark, Page, Table, column
from engine.data.experience import Z_95, Development, Rate, Trend
from engine.prepare.peril_development import DAYS_IN_A_YEAR
from engine.prepare.perils import Peril
from engine.pricing.pages.review.perils import Steps, development_cell
from engine.pricing.review.peril_years import PerilYears

LARGE_LOSSES_TAB = "Large losses"
DEVELOPMENT_TAB = "Development"
TREND_TAB = "Trend"
DAYS_SHOWN = (0, 7, 14, 30, 60, 90, 120, 180, 270, 365, 545, 730, 1095, 1460, 1825, 2555, 3650)


def large_loss_pages(peril: Peril, claim_ids: Mapping[int, str]) -> list[Page]:
    """What each of several caps would take off, and the largest claims. `claim_ids` are by row of the claims file."""
    capping = peril.record.capping
    if not capping.trial_caps:
        return []
    labels = map(format_for("money", capping.trial_caps).text, capping.trial_caps)
    trials = [
        column("cap", "Cap", "text", labels),
        column("above", "Claims above", "count", capping.trial_counts),
        column("loading", "Loading", "percent", capping.trial_loadings),
    ]
    largest = [
        column("amount", "Amount", "money", [claim.amount for claim in capping.largest]),
        column("year", "Year", "text", [str(claim.year or "") for claim in capping.largest]),
        column("row", "Row of the claims file", "count", [claim.row for claim in capping.largest]),
    ]
    if claim_ids:
        largest.insert(0, column("claim", "Claim", "text", [claim_ids.get(claim.row) for claim in capping.largest]))
    in_use = "no cap"
    if peril.cap:
        in_use = f"capped at {shown('money', peril.cap)}, which cuts {counted(capping.claims_capped, 'claim')}"
    title = f"{peril.name}: {in_use}"
    chart = Chart(title=title, x="cap", y_title="Loading", marks=[Mark(kind="bars", y="loading")])
    tables = [
        Table(key=f"caps:{peril.name}", title=f"{peril.name}: caps at the cost level priced", columns=trials),
        Table(key=f"largest:{peril.name}", title=f"{peril.name}: the largest claims, as reported", columns=largest),
    ]
    return [Page(tab=LARGE_LOSSES_TAB, name=peril.name, chart=chart, tables=tables)]


def development_pages(perils: list[PerilYears], steps: Steps) -> list[Page]:
    """Every peril's factors by year, to be typed over, and then each one's report lags."""
    years = perils[0].years
    if not years:
        return []
    columns = [column("year", "Year", "text", map(str, years))]
    for experience in perils:
        name = experience.peril.name
        cells = [development_cell(steps, experience, position) for position in range(len(years))]
        columns.append(column(f"factor:{name}", name, "factor", experience.development[: len(years)]).typed(cells))
    title = "Factors to ultimate on the capped amounts"
    marks = [Mark(kind="line", y=factors.key) for factors in columns[1:]]
    sources = [
        column("peril", "Peril", "text", [experience.peril.name for experience in perils]),
        column("source", "Developed", "text", [_source(experience.peril.record.development) for experience in perils]),
    ]
    factors = Page(
        tab=DEVELOPMENT_TAB,
        name="Factors by year",
        chart=Chart(title=title, x="year", y_title="Factor to ultimate", marks=marks),
        tables=[
            Table(key="peril_development", title=title, columns=columns),
            Table(key="development_sources", title="What the factors rest on", columns=sources),
        ],
    )
    return [factors, *(page for experience in perils for page in _lag_pages(experience))]


def _source(development: Development | None) -> str:
    ways = []
    if development and development.pattern:
        ways.append("by a reserving run's pattern")
    elif development and development.amounts:
        ways.append("for late reports only")
    if development and development.typed:
        ways.append("by typed factors")
    return ", and ".join(ways).capitalize() or "Not at all"


def _lag_pages(experience: PerilYears) -> list[Page]:
    name = experience.peril.name
    development = experience.peril.record.development
    if not (development and development.counts and development.amounts):
        return []
    longest = development.counts.ages[-1] * DAYS_IN_A_YEAR
    days = np.array(DAYS_SHOWN[: np.searchsorted(DAYS_SHOWN, longest) + 1])
    ages = (days + 0.5) / DAYS_IN_A_YEAR
    lags = [
        column("days", "Days since the loss", "count", days),
        column("counts", "Claims", "percent", np.interp(ages, development.counts.ages, development.counts.shares)),
        column("amounts", "Cost", "percent", np.interp(ages, development.amounts.ages, development.amounts.shares)),
    ]
    count = len(experience.years)
    late = [
        column("year", "Year", "text", map(str, experience.years)),
        column("reported", "Reported", "count", experience.reported_count[:count]),
        column(
            "late", "Still to come", "count", (experience.developed_count - experience.reported_count)[:count].round()
        ),
    ]
    title = f"{name}: share reported, allowing for the late reports that the listing cannot yet hold"
    marks = [Mark(kind="line", y="counts"), Mark(kind="line", y="amounts")]
    tables = [
        Table(key=f"lags:{name}", title=f"{name}: share reported", columns=lags),
        Table(key=f"late:{name}", title=f"{name}: number of claims", columns=late),
    ]
    chart = Chart(title=title, x="days", y_title="Share reported", marks=marks)
    return [Page(tab=DEVELOPMENT_TAB, name=f"{name} report lags", chart=chart, tables=tables)]


def trend_pages(perils: list[Peril]) -> list[Page]:
    """All the trends with their intervals, and then the years behind each."""
    lines = []
    charts = []
    for peril in perils:
        if trend := peril.record.trend:
            for measure, rate in (("frequency", trend.frequency), ("severity", trend.severity)):
                lines.append((f"{peril.name} {measure}", rate))
                if rate.fitted is not None:
                    charts.append(_trend_page(f"{peril.name} {measure}", trend, rate))
    if not lines:
        return []
    rates = [rate for _, rate in lines]
    columns = [
        column("trend", "Trend", "text", [name for name, _ in lines]),
        column("fitted", "Fitted", "percent", [rate.fitted for rate in rates]),
        column("low", "95% from", "percent", [rate.low for rate in rates]),
        column("high", "95% to", "percent", [rate.high for rate in rates]),
        column("credibility", "Credibility", "percent", [rate.credibility for rate in rates]),
        column("complement", "Shrunk towards", "percent", [rate.complement for rate in rates]),
        column("automatic", "Credible", "percent", [rate.automatic for rate in rates]),
        column("selected", "Selected", "percent", [rate.selected for rate in rates]),
    ]
    if any(rate.is_break for rate in rates):
        columns.append(column("break", "Fit left out", "text", ["A break" if rate.is_break else "" for rate in rates]))
    table = Table(key="peril_trends", title="Yearly trends, net of changes in the mix of risks", columns=columns)
    return [Page(tab=TREND_TAB, name="All trends", tables=[table]), *charts]


def _trend_page(name: str, trend: Trend, rate: Rate) -> Page:
    """The lines cross at the average date of the claims, where the level is best known."""
    assert rate.fitted is not None and rate.low is not None and rate.high is not None
    levels = np.array(rate.levels, float)
    errors = np.array(rate.errors, float)
    times = np.array(trend.times) - trend.times[-1]
    centre = np.average(times, weights=np.nan_to_num(errors**-2))
    level_at_centre = (1 + rate.fitted) ** centre

    def line(yearly: float) -> Array:
        return np.asarray(level_at_centre * (1 + yearly) ** (times - centre))

    columns = [
        column("year", "Year", "text", map(str, trend.years)),
        column("level", "Net of mix", "factor", levels),
        column("fitted", "Fitted", "factor", line(rate.fitted)),
        column("selected", "Selected", "factor", line(rate.selected)),
        column("low", "Lowest trend", "factor", line(rate.low)),
        column("high", "Highest trend", "factor", line(rate.high)),
        column("below", "Below", "factor", levels * -np.expm1(-Z_95 * errors)).hidden(),
        column("above", "Above", "factor", levels * np.expm1(Z_95 * errors)).hidden(),
    ]
    marks = [
        Mark(kind="points", y="level", below="below", above="above"),
        Mark(kind="line", y="fitted", colour=1),
        Mark(kind="dashed", y="low", colour=1, framed=False),
        Mark(kind="dashed", y="high", colour=1, framed=False),
        Mark(kind="line", y="selected", colour=2),
    ]
    interval = f"95% interval {rate.low:+.1%} to {rate.high:+.1%}"
    title = f"{name}: fitted {rate.fitted:+.1%} a year ({interval}), selected {rate.selected:+.1%}"
    chart = Chart(title=title, x="year", y_title=f"Index, fitted {trend.years[-1]} = 1", marks=marks)
    return Page(tab=TREND_TAB, name=name, chart=chart, tables=[Table(key=f"trend:{name}", title=name, columns=columns)])
