"""The Range tab of a close. In the workbook it is live from each line's booked reserve."""

from statistics import NormalDist

import numpy as np

from engine.core.errors import listing
from engine.core.results import (
    Chart,
    Check,
    Column,
    Findings,
    Input,
    Mark,
    Metric,
    Note,
    Page,
    Table,
    cell,
    column,
    metric,
    ref,
    warning,
)
from engine.reserving.close.company_range import CompanyRange, company_range
from engine.reserving.close.range_options import (
    COMMON_CORRELATION,
    CORRELATION,
    HIGHEST_ERROR,
    HIGHEST_LEVEL,
    LEVEL,
    LINE_ERROR,
    PAIR_CORRELATION,
    RISK_LEVEL,
    RangeOptions,
)
from engine.reserving.methods.aggregation import can_all_hold
from engine.reserving.methods.skewed import LEAST_SKEW, MOST_SKEW, lognormal_outcomes, skew_of
from engine.reserving.pages.distribution import LEVELS, histogram
from engine.reserving.projection import Projection

TAB = "Range"
CORRELATIONS_PAGE = "Correlations"
LINES = "range_lines"
PERCENTILES = "percentiles"
METRIC_LEVELS = {"p05": 0.05, "p50": 0.5, "p75": 0.75, "p95": 0.95, "p995": 0.995}
# With more lines than this, a grid of every pair would be too slow to draw and too large to read.
MOST_IN_GRID = 60


def company_range_findings(
    options: RangeOptions, projections: list[Projection], reserve_formulas: list[str | None] | None = None
) -> Findings:
    """The range of the lines' total. `reserve_formulas` give each line's booked reserve in the workbook."""
    figures = company_range(options, projections)
    title = projections[0].triangle.reserve_title
    lines = _lines_table(figures, options.risk_level, title, reserve_formulas or [])
    pages = [
        _distribution_page(figures, title),
        Page(tab=TAB, name="By line", tables=[lines, _settings_table(options)]),
    ]
    if 1 < len(projections) <= MOST_IN_GRID:
        pages.append(Page(tab=TAB, name=CORRELATIONS_PAGE, tables=[_correlations_table(figures, options)]))
    elif len(projections) > 1:
        pages = [page.without_formulas() for page in pages]
    return Findings(
        metrics=_metrics(figures, options.risk_level, title),
        pages=pages,
        notes=_stray_notes(figures, options),
        checks=_checks(figures, options),
    )


def _company(key: str, figures: CompanyRange) -> str:
    """A cell in the total row of the table of lines."""
    return ref(LINES, key, len(figures.segments))


def _margin_formula(row: int, z: str) -> str:
    """`skewed.above_mean`, for a row of the table of lines."""
    skew = ref(LINES, "skew", row)
    return f"{ref(LINES, 'reserve_se', row)}*(EXP({skew}*{z}-{skew}^2/2)-1)/{skew}"


def _metrics(figures: CompanyRange, level: float, title: str) -> list[Metric]:
    reserve = figures.reserves.sum()
    metrics = [metric("reserve_se", "Standard error", "money", figures.company.se, _company("reserve_se", figures))]
    for key, at in METRIC_LEVELS.items():
        name = f"{title}, {100 * at:g}th percentile"
        formula = ref(PERCENTILES, "var", LEVELS.index(at))
        metrics.append(metric(f"reserve_{key}", name, "money", reserve + figures.margin(at), formula))
    adjustment = _company("risk_adjustment", figures)
    benefit = f"{_company('alone', figures)}-{adjustment}"
    at_level = f"at {100 * level:g}%"
    return [
        *metrics,
        metric("risk_adjustment", f"Risk adjustment {at_level}", "money", figures.margin(level), adjustment),
        metric(
            "diversification", f"Diversification benefit {at_level}", "money", figures.diversification(level), benefit
        ),
    ]


def _distribution_page(figures: CompanyRange, title: str) -> Page:
    reserve = figures.reserves.sum()
    total_row = len(figures.segments)
    margins = np.array([figures.margin(level) for level in LEVELS])
    margin_formulas = [_margin_formula(total_row, f"({NormalDist().inv_cdf(level)!r})") for level in LEVELS]
    amounts = [f"{_company('reserve', figures)}+{ref(PERCENTILES, 'margin', row)}" for row in range(len(LEVELS))]
    columns = [
        column("level", "Percentile", "percent", LEVELS),
        column("var", title, "money", reserve + margins).live(amounts),
        column("margin", "Above the estimate", "money", margins).live(margin_formulas),
    ]
    low, high = (reserve + figures.margin(level) for level in (0.05, 0.95))
    chart = Chart(
        title=f"{title} is estimated at {reserve:,.0f}: 90% lies from {low:,.0f} to {high:,.0f}",
        x="reserve",
        y_title="Share of outcomes",
        marks=[Mark(kind="bars", y="share")],
    )
    outcomes = lognormal_outcomes(reserve, figures.company.se, figures.unpaid.sum())
    tables = [histogram(outcomes, title), Table(key=PERCENTILES, title="Percentiles", columns=columns)]
    return Page(tab=TAB, name="Distribution", chart=chart, tables=tables, table_leads=True)


def _lines_table(figures: CompanyRange, level: float, title: str, reserve_formulas: list[str | None]) -> Table:
    """A row for each line, with the company as the total."""
    company = figures.company
    unpaid = figures.unpaid.sum()
    alone = figures.line_margins(level)
    shares = figures.as_shares(figures.errors)
    company_share = company.se / abs(unpaid) if unpaid else None
    columns = [
        column("segment", "Line", "text", [segment or "All" for segment in figures.segments]),
        column("reserve", title, "money", figures.reserves, figures.reserves.sum()),
        column("share", "Error / unpaid", "percent", shares, company_share).typed(_error_inputs(figures)),
        column("reserve_se", "Standard error", "money", figures.errors, company.se),
    ]
    for key, at in (("p05", 0.05), ("p95", 0.95)):
        total = figures.reserves.sum() + figures.margin(at)
        columns.append(column(key, f"{at:.0%}", "money", figures.reserves + figures.line_margins(at), total))
    adjustment = figures.margin(level)
    skews = skew_of(figures.errors, figures.unpaid)
    columns += [
        column("alone", "Risk adjustment,\nline on its own", "money", alone, alone.sum()),
        column(
            "risk_adjustment",
            "Risk adjustment,\nshare of company's",
            "money",
            figures.shared_margins(level),
            adjustment,
        ),
        column("unpaid", "Unpaid", "money", figures.unpaid, unpaid).hidden(),
        column("skew", "Skew", "number", skews, skew_of(company.se, unpaid).item()).hidden(),
        column("covariance", "Covariance", "money", company.covariances, company.covariances.sum()).hidden(),
    ]
    formulas = _line_formulas(figures, reserve_formulas)
    live = [found.live(formulas[found.key]) if found.key in formulas else found for found in columns]
    return Table(key=LINES, title="Range and risk adjustment by line", columns=live)


def _line_formulas(figures: CompanyRange, reserve_formulas: list[str | None]) -> dict[str, list[str | None]]:
    """By column, for each line and then the company. An edit in the workbook keeps each line's error as a share."""
    count = len(figures.segments)
    rows = range(count)
    with_total = range(count + 1)
    z = f"NORMSINV({ref('range_settings', 'value', 0)})"

    def at(key: str, row: int = count) -> str:
        return ref(LINES, key, row)

    def total(key: str) -> str:
        return f"SUM({ref(LINES, key)})"

    def covariance(row: int) -> str:
        if count == 1:
            return f"{at('reserve_se', row)}^2"
        return f"{at('reserve_se', row)}*SUMPRODUCT({ref('correlations', f'line{row}')},{ref(LINES, 'reserve_se')})"

    def percentiles(level: float) -> list[str | None]:
        quantile = f"({NormalDist().inv_cdf(level)!r})"
        return [f"{at('reserve', row)}+{_margin_formula(row, quantile)}" for row in with_total]

    case = (figures.unpaid - figures.reserves).tolist()
    errors = [f"{at('share', row)}*ABS({at('unpaid', row)})" if figures.unpaid[row] else None for row in rows]
    variations = [f"IFERROR({at('reserve_se', row)}/ABS({at('unpaid', row)}),{MOST_SKEW})" for row in with_total]
    allocated = [f"IFERROR({at('risk_adjustment')}*{at('alone', row)}/{at('alone')},0)" for row in rows]
    return {
        "reserve": [*(reserve_formulas or [None] * count), total("reserve")],
        "share": [*[None] * count, f'IFERROR({at("reserve_se")}/ABS({at("unpaid")}),"")'],
        "reserve_se": [*errors, f"SQRT(MAX({at('covariance')},0))"],
        "p05": percentiles(0.05),
        "p95": percentiles(0.95),
        "alone": [*(_margin_formula(row, z) for row in rows), total("alone")],
        "risk_adjustment": [*allocated, _margin_formula(count, z)],
        "unpaid": [*(f"{at('reserve', row)}+({case[row]!r})" for row in rows), total("unpaid")],
        "skew": [f"MAX(MIN({variation},{MOST_SKEW}),{LEAST_SKEW})" for variation in variations],
        "covariance": [*map(covariance, rows), total("covariance")],
    }


def _error_inputs(figures: CompanyRange) -> list[Input]:
    automatic_shares = figures.as_shares(figures.automatic_errors)
    return [
        Input(
            address={"sets": LINE_ERROR, "segment": segment},
            changed=typed is not None,
            old=cell(automatic),
            reason=typed.reason if typed else "",
            at_least=0,
            at_most=HIGHEST_ERROR,
        )
        for segment, automatic, typed in zip(figures.segments, automatic_shares, figures.typed_errors, strict=True)
    ]


def _settings_table(options: RangeOptions) -> Table:
    level = Input(
        address={"sets": LEVEL},
        changed=options.risk_level != RISK_LEVEL,
        old=RISK_LEVEL,
        at_least=0.5,
        at_most=HIGHEST_LEVEL,
    )
    correlation = Input(
        address={"sets": COMMON_CORRELATION},
        changed=options.correlation != CORRELATION,
        old=CORRELATION,
        at_least=0,
        at_most=1,
    )
    columns = [
        column("setting", "Setting", "text", ["Level of the risk adjustment", "Correlation between lines"]),
        column("value", "Value", "percent", [options.risk_level, options.correlation]).typed([level, correlation]),
    ]
    return Table(key="range_settings", title="Level and correlation", columns=columns)


def _correlations_table(figures: CompanyRange, options: RangeOptions) -> Table:
    """Each pair is typed below the diagonal, and mirrored above it."""
    segments = figures.segments
    typed = {frozenset(pair.between): pair for pair in options.correlations}
    common = ref("range_settings", "value", 1)

    def line_column(position: int) -> Column:
        inputs: list[Input | None] = [None] * (position + 1)
        formulas: list[str | None] = [ref("correlations", f"line{row}", position) for row in range(position)]
        formulas.append(None)
        for other in segments[position + 1 :]:
            between = [segments[position], other]
            pair = typed.get(frozenset(between))
            inputs.append(
                Input(
                    address={"sets": PAIR_CORRELATION, "between": between},
                    changed=pair is not None,
                    old=options.correlation,
                    reason=pair.reason if pair else "",
                    at_least=-1,
                    at_most=1,
                )
            )
            formulas.append(None if pair else common)
        values = column(f"line{position}", segments[position], "percent", figures.correlations[position])
        return values.typed(inputs).live(formulas)

    columns = [column("segment", "Line", "text", segments), *map(line_column, range(len(segments)))]
    return Table(key="correlations", title="Correlations between the lines' reserves", columns=columns)


def _stray_notes(figures: CompanyRange, options: RangeOptions) -> list[Note]:
    named = [error.segment for error in options.line_errors]
    for pair in options.correlations:
        named += pair.between
    strays = sorted(set(named) - set(figures.segments))
    if not strays:
        return []
    return [
        warning(f"The errors and correlations typed for {listing(strays)} are not applied: no such line is booked.")
    ]


def _checks(figures: CompanyRange, options: RangeOptions) -> list[Check]:
    if not options.correlations or can_all_hold(figures.correlations):
        return []
    check = Check(
        id="impossible_correlations",
        title="The typed correlations cannot all hold",
        evidence="Two lines that each move closely with a third must also move with each other.",
        tab=TAB,
        page=CORRELATIONS_PAGE,
    )
    return [check]
