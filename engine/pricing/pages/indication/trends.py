"""The trends selected, the periods that they run for, and the data that they may be fitted to."""

import numpy as np

from engine.core.results import Chart, Column, Mark, Meaning, Page, Table, column, ref
from engine.pricing.indication.on_level import in_months
from engine.pricing.indication.trend import exponential_trend
from engine.pricing.pages.indication.cells import (
    DATES,
    PERIL_TRENDS,
    PERIODS,
    TRENDS,
    data_grid,
    in_rows,
    option_column,
    typed_option,
    unless_typed,
)
from engine.pricing.review.indication.options import IndicationOptions
from engine.pricing.review.indication.projection import Projection
from engine.pricing.review.indication.trends import Series

TAB = "Trend"
SELECTED_PAGE = "Selected"
DATA_PAGE = "Trend data"
PREMIUM_ROW = 0
LOSS_ROW = 1
# The numbers of latest points that Werner and Modlin fit.
FITTED_POINTS = (20, 16, 12, 8, 6, 4)
DATA_PARTS: dict[str, tuple[str, Meaning]] = {
    "period": ("Period", "text"),
    "exposure": ("Earned exposure", "number"),
    "claims": ("Claims", "count"),
    "losses": ("Losses", "money"),
    "premium": ("Premium at current rates", "money"),
    "written_exposure": ("Its exposure, if written", "number"),
}
SERIES = {
    "frequency": "Frequency",
    "severity": "Severity",
    "pure_premium": "Pure premium",
    "average_premium": "Average premium",
}


def trend_factor_formula(trend_row: int) -> str:
    """`TrendPeriods.factors`, for `in_rows`."""
    current = f"POWER(1+{ref(TRENDS, 'current', trend_row)},{{{PERIODS}/current}})"
    return f"{current}*POWER(1+{ref(TRENDS, 'projected', trend_row)},{{{PERIODS}/projected}})"


def trend_pages(projection: Projection, options: IndicationOptions) -> list[Page]:
    """Trend data is offered only where the trends are selected here."""
    tables = [_selected_table(projection, options), _dates_table(projection, options), _periods_table(projection)]
    if projection.loss_trend is None:
        return [Page(tab=TAB, name=SELECTED_PAGE, tables=[_perils_table(projection), *tables])]
    return [Page(tab=TAB, name=SELECTED_PAGE, tables=tables), *_data_pages(options)]


def _selected_table(projection: Projection, options: IndicationOptions) -> Table:
    trends = {"premium": projection.premium_trend}
    if projection.loss_trend:
        trends["loss"] = projection.loss_trend
    selected = list(trends.values())
    current = [typed_option(options, f"{name}_trend", trend.automatic_current) for name, trend in trends.items()]
    projected = [
        typed_option(options, f"projected_{name}_trend", trend.automatic_projected) for name, trend in trends.items()
    ]
    one_step = [ref(TRENDS, "current", row) if trend.is_one_step else None for row, trend in enumerate(selected)]
    bases = [
        (field.reason or "Typed") if field.changed else trend.source
        for field, trend in zip(current, selected, strict=True)
    ]
    columns = [column("of", "Trend in", "text", ["Premium", "Losses"][: len(selected)])]
    if projection.loss_trend:
        columns += [
            column("fitted", "Fitted", "percent", [trend.fit.rate for trend in selected]),
            column("lower", "95% from", "percent", [trend.fit.lower for trend in selected]),
            column("upper", "95% to", "percent", [trend.fit.upper for trend in selected]),
        ]
    columns += [
        column("current", "To the latest year", "percent", [trend.current for trend in selected]).typed(current),
        column("projected", "From there on", "percent", [trend.projected for trend in selected])
        .typed(projected)
        .live(unless_typed(projected, one_step)),
        column("basis", "Basis", "text", bases),
    ]
    return Table(
        key=TRENDS, title="Selected trends, a year. Two different rates make a two-step trend", columns=columns
    )


def _perils_table(projection: Projection) -> Table:
    perils = projection.history.perils
    columns = [column("peril", "Peril", "text", [losses.name for losses in projection.losses])]
    for part, title in (("frequency", "Frequency"), ("severity", "Severity")):
        rates = [getattr(peril.record.trend, part).selected if peril.record.trend else 0 for peril in perils]
        columns.append(column(part, title, "percent", rates).as_input())
    together = [projection.history.yearly_trend(position) - 1 for position in range(len(perils))]
    formulas = in_rows(PERIL_TRENDS, "(1+{frequency})*(1+{severity})-1", len(perils))
    columns.append(column("together", "Together", "percent", together).live(formulas))
    return Table(key=PERIL_TRENDS, title="Loss trends a year, net of mix, as set under Perils", columns=columns)


def _dates_table(projection: Projection, options: IndicationOptions) -> Table:
    dates = projection.dates
    effective = column("effective", "Rates effective", "text", [dates.effective.isoformat()])
    priced_at = column("priced_at", "Average loss date, as a year", "as_entered", [dates.priced_at])
    if projection.loss_trend is None:
        return Table(key=DATES, title="The period priced, as set under Perils", columns=[effective, priced_at])
    automatic = None if options.effective else dates.effective.isoformat()
    formula = "{in_years}+({months_in_effect}+{term_months})/2/12"
    columns: list[Column] = [
        effective.typed([typed_option(options, "effective", automatic, "date")]),
        column("in_years", "As a year", "as_entered", [in_months(dates.effective) / 12]).as_input(),
        option_column(options, "months_in_effect", "number", options.months_in_effect),
        option_column(options, "term_months", "number", dates.term, None if options.term_months else dates.term),
        priced_at.live(in_rows(DATES, formula, 1)),
    ]
    return Table(key=DATES, title="The period priced. A workbook recalculates from the date as a year", columns=columns)


def _periods_table(projection: Projection) -> Table:
    dates = projection.dates
    count = len(dates.average_dates)
    latest = f"MAX({ref(PERIODS, 'average_date')})"
    columns = [
        column("year", "Year", "text", projection.history.years.labels),
        column("average_date", "Average date", "as_entered", dates.average_dates),
        column("current", "Years to the latest", "number", dates.periods.current).live(
            in_rows(PERIODS, f"{latest}-{{average_date}}", count)
        ),
        column("projected", "Years from there on", "number", [dates.periods.projected] * count).live(
            [f"{ref(DATES, 'priced_at', 0)}-{latest}"] * count
        ),
    ]
    return Table(key=PERIODS, title="Trend periods", columns=columns)


def _data_pages(options: IndicationOptions) -> list[Page]:
    title = "A series to fit in place of the years, such as the year to each quarter: 2025Q4"
    grid = Page(tab=TAB, name=DATA_PAGE, tables=[data_grid(options, "trend_data", title, DATA_PARTS)])
    series = Series.of(options.trend_data)
    dated = np.flatnonzero(np.isfinite(series.times))
    dated = dated[np.argsort(series.times[dated], kind="stable")]
    known = {key: getattr(series, key) for key in SERIES if (getattr(series, key)[dated] > 0).sum() > 1}
    if not known:
        return [grid]

    indices = [column("period", "Period", "text", [options.trend_data[row].period for row in dated])]
    counts = [None, *(points for points in FITTED_POINTS if points < len(dated))]
    fits = [column("points", "Latest points", "text", [str(points or "All") for points in counts])]
    for key, values in known.items():
        in_order = values[dated]
        indices.append(column(key, SERIES[key], "factor", in_order / in_order[in_order > 0][-1]))
        rates = [exponential_trend(series.times, values, points).rate for points in counts]
        fits.append(column(key, SERIES[key], "percent", rates))
    marks = [Mark(kind="line", y=key) for key in known]
    chart = Chart(title="Each series against its latest point", x="period", y_title="Index", marks=marks)
    tables = [
        Table(key="indication_trend_series", title=chart.title, columns=indices),
        Table(key="indication_trend_fits", title="Exponential fits, a year", columns=fits),
    ]
    return [grid, Page(tab=TAB, name="Fits", chart=chart, tables=tables, table_leads=True)]
