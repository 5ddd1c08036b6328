"""The pages that show whether a triangle behaves as the chain ladder assumes, and what its companions say about it."""

import numpy as np

from engine.core.arrays import Array, ratio
from engine.core.results import Chart, Findings, Mark, Meaning, Page, Table, column, info, metric
from engine.data.triangle import Triangle
from engine.reserving.methods.development import Development
from engine.reserving.methods.diagnostics import MackTest, calendar_year_test, correlation_test, standardised_residuals
from engine.reserving.pages.grids import grid_columns, heat_by_age

TAB = "Diagnostics"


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
    origins = (triangle.starts[rows] - triangle.starts[0]) // triangle.origin_months + 1
    periods = triangle.diagonals[rows, steps + 1] + 1
    return [
        _residual_page("residuals_by_origin", "Residuals by origin", "Origin, oldest first", origins, residuals),
        _residual_page("residuals_by_age", "Residuals by age", "From age", triangle.ages[steps], residuals),
        _residual_page(
            "residuals_by_calendar", "Residuals by calendar period", "Calendar period, oldest first", periods, residuals
        ),
    ]


def _residual_page(key: str, title: str, x_title: str, x: Array, residuals: Array) -> Page:
    """The residuals as points, with a line through their mean at each x."""
    _, groups = np.unique(x, return_inverse=True)
    group_means = np.bincount(groups, residuals) / np.bincount(groups)
    order = np.argsort(x, kind="stable")
    columns = [
        column("x", x_title, "count", x[order]),
        column("residual", "Standardised residual", "factor", residuals[order]),
        column("mean", "Mean", "factor", group_means[groups[order]]),
    ]
    marks = [Mark(kind="points", y="residual"), Mark(kind="line", y="mean")]
    chart = Chart(title=title, x="x", y_title="Standardised residual", marks=marks)
    return Page(tab=TAB, name=title, chart=chart, tables=[Table(key=key, title=title, columns=columns)])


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
    counts = triangle.cells_of("count")
    closed = triangle.cells_of("closed")
    comparisons: list[tuple[str, str, Array | None, Array | None, Meaning]] = [
        ("paid_to_reported", "Paid to reported", paid, reported, "percent"),
        ("average_reported_cost", "Average reported cost", reported, counts, "money"),
        ("average_paid_per_closed_claim", "Average paid per closed claim", paid, closed, "money"),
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
