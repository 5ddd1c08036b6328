"""The pages that show whether a triangle behaves as the chain ladder assumes, and what its companions say about it."""

from itertools import zip_longest

import numpy as np

from engine.core.arrays import Array, ratio
from engine.core.results import Chart, Findings, Mark, Meaning, Page, Table, column, info, metric
from engine.data.calendar import last_day
from engine.data.triangle import Triangle
from engine.reserving.methods.development import Development
from engine.reserving.methods.diagnostics import MackTest, calendar_year_test, correlation_test, standardised_residuals
from engine.reserving.methods.restating import known_counts
from engine.reserving.pages.grids import grid_columns, heat_by_age
from engine.reserving.pages.link_ratios import step_labels

TAB = "Diagnostics"
PAID_TO_REPORTED = "Paid to reported"
BY_CALENDAR = "Residuals by calendar period"
# More points over one name only blot each other out, and Excel draws no more than 255 series.
MOST_POINTS = 60


def diagnostics(development: Development) -> Findings:
    """Residuals, Mack's two tests, and the ratios between the triangle's companions."""
    triangle = development.triangle
    calendar = calendar_year_test(development.ratios.values, triangle.diagonals[:, 1:])
    correlation = correlation_test(development.ratios.values)
    notes = []
    if calendar.rejects:
        notes.append(info("Mack's test finds a calendar-year effect, which the chain ladder assumes away."))
    return Findings(
        pages=[*_residual_pages(development), _tests_page(calendar, correlation), *_companion_pages(triangle)],
        notes=notes,
        metrics=[metric("tail", "Tail factor", "factor", development.tail.factor)],
    )


def _residual_pages(development: Development) -> list[Page]:
    triangle = development.triangle
    by_cell = standardised_residuals(development)
    rows, steps = np.nonzero(~np.isnan(by_cell))
    if not len(rows):
        return []
    residuals = by_cell[rows, steps]
    valuations = triangle.cell_valuations[rows, steps + 1].astype(int)
    periods = {valuation: _period_name(triangle, valuation) for valuation in np.unique(valuations).tolist()}
    origins = dict(enumerate(triangle.origins))
    ages = dict(enumerate(step_labels(triangle)))
    return [
        _residual_page("residuals_by_origin", "Residuals by origin", "Origin", origins, rows, residuals),
        _residual_page("residuals_by_age", "Residuals by age", "Ages", ages, steps, residuals),
        _residual_page("residuals_by_calendar", BY_CALENDAR, "Period ending", periods, valuations, residuals),
    ]


def _period_name(triangle: Triangle, valuation: int) -> str:
    """Dec 2025, or the diagonal's number where the origins are merely numbered."""
    if triangle.dated:
        return f"{last_day(valuation):%b %Y}"
    return str(triangle.diagonals[triangle.cell_valuations == valuation][0] + 1)


def _residual_page(key: str, title: str, x_title: str, names: dict[int, str], groups: Array, residuals: Array) -> Page:
    """The residuals of each group as points over its name, with a line through their means."""
    present = np.unique(groups).tolist()
    by_group = [np.sort(residuals[groups == group]).tolist() for group in present]
    columns = [
        column("x", x_title, "text", [names[group] for group in present]),
        column("mean", "Mean", "factor", [np.mean(members) for members in by_group]),
        column("count", "Ratios", "count", map(len, by_group)),
    ]
    marks = [Mark(kind="line", y="mean", colour=1)]
    # A chart has one row for each name, so a group's points stand side by side in the table.
    for rank, points in enumerate(zip_longest(*map(_thinned, by_group))):
        columns.append(column(f"residual_{rank}", "Residual", "factor", points).hidden())
        marks.append(Mark(kind="points", y=f"residual_{rank}", colour=0))
    y_title = "Standardised residual"
    if max(map(len, by_group)) > MOST_POINTS:
        y_title += f", at {MOST_POINTS} quantiles"
    chart = Chart(title=title, x="x", y_title=y_title, marks=marks)
    return Page(tab=TAB, name=title, chart=chart, tables=[Table(key=key, title=title, columns=columns)])


def _thinned(in_order: list[float]) -> list[float]:
    """The lowest, the highest, and others evenly spaced in rank between them."""
    ranks = np.linspace(0, len(in_order) - 1, min(len(in_order), MOST_POINTS)).round().astype(int)
    return [in_order[rank] for rank in ranks]


def _tests_page(calendar: MackTest, correlation: MackTest) -> Page:
    names = ["Calendar-year effect (95% range)", "Correlation of successive ratios (50% range)"]
    tests = [calendar, correlation]
    verdicts = ["Outside the range" if test.rejects else "Nothing found" for test in tests]
    columns = [
        column("test", "Test", "text", names),
        column("statistic", "Statistic", "factor", [test.statistic for test in tests]),
        column("lower", "Expected from", "factor", [test.expected - test.half_width for test in tests]),
        column("upper", "To", "factor", [test.expected + test.half_width for test in tests]),
        column("verdict", "Verdict", "text", verdicts),
    ]
    return Page(tab=TAB, name="Mack's tests", tables=[Table(key="mack_tests", title="Mack's tests", columns=columns)])


def _companion_pages(triangle: Triangle) -> list[Page]:
    """A shaded grid for each ratio whose two triangles are both there."""
    paid = triangle.cells_of("paid")
    reported = triangle.cells_of("reported")
    counts = known_counts(triangle, "count")
    closed = known_counts(triangle, "closed")
    case = None if paid is None or reported is None else reported - paid
    comparisons: list[tuple[str, str, Array | None, Array | None, Meaning]] = [
        ("paid_to_reported", PAID_TO_REPORTED, paid, reported, "percent"),
        ("average_reported_cost", "Average reported cost", reported, counts, "money"),
        ("average_paid_per_closed_claim", "Average paid per closed claim", paid, closed, "money"),
        ("average_case", "Average case reserve per open claim", case, known_counts(triangle, "open"), "money"),
        ("closure_rate", "Closure rate", closed, counts, "percent"),
    ]
    pages = []
    for key, title, numerator, denominator, meaning in comparisons:
        if numerator is None or denominator is None:
            continue
        cells = ratio(numerator, denominator)
        columns = grid_columns(triangle, cells, meaning)
        table = Table(key=key, title=title, columns=columns, heat=heat_by_age(cells).tolist())
        pages.append(Page(tab=TAB, name=title, tables=[table]))
    return pages
