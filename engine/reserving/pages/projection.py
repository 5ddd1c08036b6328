"""The pages that every method has: reserves by origin, the completed triangle, and its development curves."""

from collections.abc import Callable

import numpy as np

from engine.core.arrays import Array, ratio
from engine.core.results import Chart, Column, Mark, Page, Table, column, ref
from engine.data.triangle import Triangle
from engine.reserving.methods.loss_ratios import premium_is_to_date
from engine.reserving.pages.context import context_of
from engine.reserving.pages.grids import cell_ref, grid_columns, total_of, with_formulas
from engine.reserving.projection import Projection

MOST_CURVES = 20


def reserves_page(projection: Projection) -> Page:
    """Latest, ultimate and reserve by origin, with errors and loss ratios where there are any."""
    triangle = projection.triangle
    title = triangle.reserve_title

    def latest_formula(row: int) -> str:
        return cell_ref(triangle, row, triangle.latest_age[row])

    def reserve_formula(row: int) -> str:
        return f"{ref('origins', 'ultimate', row)}-{ref('origins', 'latest', row)}"

    ultimate_formula = projection.live.ultimate if projection.live else None
    developed = _share("developed", "Developed", triangle.latest, projection.ultimates, triangle.latest.sum())
    columns = [
        column("origin", "Origin", "text", triangle.origins),
        _amount(projection, "latest", "Latest", triangle.latest, latest_formula),
        _as_quotient(projection, developed, "latest", "ultimate"),
        _amount(projection, "ultimate", "Ultimate", projection.ultimates, ultimate_formula),
        _amount(projection, "reserve", title, projection.reserves, reserve_formula),
        *_error_columns(projection),
        *_premium_columns(projection),
    ]
    chart_title = f"{title} by origin"
    error_bar = ""
    if projection.errors is not None:
        chart_title += ", with one standard error each way"
        error_bar = "reserve_se"
    bars = Mark(kind="bars", y="reserve", below=error_bar, above=error_bar)
    chart = Chart(title=chart_title, x="origin", y_title=title, marks=[bars])
    return Page(tab="Reserves", chart=chart, tables=[Table(key="origins", title="Reserves by origin", columns=columns)])


def _amount(
    projection: Projection, key: str, title: str, amounts: Array, formula: Callable[[int], str] | None = None
) -> Column:
    """A column of money with its total. It has formulas only if the method has."""
    plain = column(key, title, "money", amounts, np.nansum(amounts))
    if not projection.live:
        return plain
    formulas = [formula(row) if formula else None for row in range(len(amounts))]
    return plain.live([*formulas, total_of(key)])


def _share(key: str, title: str, numerators: Array, denominators: Array, total_numerator: float) -> Column:
    total = total_numerator / denominators.sum() if denominators.sum() else None
    return column(key, title, "percent", ratio(numerators, denominators), total)


def _as_quotient(projection: Projection, shares: Column, numerator: str, denominator: str) -> Column:
    """With formulas that divide one column by another, in the row of totals too."""
    if not projection.live:
        return shares
    rows = range(len(projection.ultimates) + 1)
    return shares.live(
        [f'IFERROR({ref("origins", numerator, row)}/{ref("origins", denominator, row)},"")' for row in rows]
    )


def _error_columns(projection: Projection) -> list[Column]:
    errors = projection.errors
    if errors is None:
        unknown = np.full(len(projection.ultimates), np.nan)
        return [column("reserve_se", "Standard error", "money", unknown, projection.total_error).hidden()]
    variation = _share("variation", "Error / reserve", errors, projection.reserves, projection.total_error)
    return [
        column("reserve_se", "Standard error", "money", errors, projection.total_error),
        _as_quotient(projection, variation, "reserve_se", "reserve"),
    ]


def _premium_columns(projection: Projection) -> list[Column]:
    """A loss ratio sets an ultimate against the premium of the same period."""
    triangle = projection.triangle
    premium = projection.premium
    if premium is None:
        if triangle.premium is None:
            return []
        premium_covers = triangle.elapsed if premium_is_to_date(triangle) else 1
        premium = triangle.premium * projection.cover / premium_covers
    beyond_valuation = (projection.cover > triangle.elapsed).any()
    title = "Premium, for whole periods" if beyond_valuation else "Premium"
    loss_ratios = _share("loss_ratio", "Loss ratio", projection.ultimates, premium, projection.ultimates.sum())
    return [
        _amount(projection, "premium", title, premium).as_input(),
        _as_quotient(projection, loss_ratios, "ultimate", "premium"),
    ]


def triangle_pages(projection: Projection) -> list[Page]:
    """The completed triangle, cumulative and incremental."""
    triangle = projection.triangle
    increments = np.diff(projection.completed, prepend=0)
    cumulative = grid_columns(triangle, projection.completed, "money")
    incremental = grid_columns(triangle, increments, "money")

    def increment_formula(row: int, age: int) -> str:
        if age == 0:
            return cell_ref(triangle, row, age)
        return f"{cell_ref(triangle, row, age)}-{cell_ref(triangle, row, age - 1)}"

    if projection.live:
        origins, *by_age = with_formulas(cumulative, triangle.future, projection.live.cell)
        cumulative = [origins, *(amounts.as_input() for amounts in by_age)]
        incremental = with_formulas(incremental, ~np.isnan(increments), increment_formula)
    return [
        _triangle_page(triangle, "cumulative", "Cumulative", cumulative),
        _triangle_page(triangle, "incremental", "Incremental", incremental),
    ]


def _triangle_page(triangle: Triangle, key: str, name: str, columns: list[Column]) -> Page:
    subject = f"{triangle.basis} triangle" if triangle.basis else "triangle"
    table = Table(
        key=key + triangle.tag,
        title=f"Completed {subject}, {name.lower()} (projected cells are shaded)",
        columns=columns,
        # The age after the latest, counting the column of origins.
        projected_from=(triangle.latest_age + 2).tolist(),
    )
    return Page(tab="Triangle", name=f"{name} {triangle.paired}".strip(), tables=[table], context=context_of(triangle))


def curves_page(projection: Projection) -> Page:
    """The latest origins' amounts by age, observed and then projected."""
    triangle = projection.triangle
    columns = [column("age", "Age", "number", triangle.ages)]
    marks = []
    shown = range(len(triangle.origins))[-MOST_CURVES:]
    for row in shown:
        origin = triangle.origins[row]
        columns.append(column(f"observed_{row}", origin, "money", triangle.cumulative[row]))
        marks.append(Mark(kind="line", y=f"observed_{row}", colour=row))
        from_latest = np.arange(len(triangle.ages)) >= triangle.latest_age[row]
        if from_latest.sum() > 1:
            projected = np.where(from_latest, projection.completed[row], np.nan)
            columns.append(column(f"projected_{row}", f"{origin} projected", "money", projected))
            marks.append(Mark(kind="dashed", y=f"projected_{row}", colour=row))
    which = "origin" if len(shown) == len(triangle.origins) else f"origin, latest {MOST_CURVES}"
    chart = Chart(title=f"Development by {which} (dashed where projected)", x="age", y_title="Cumulative", marks=marks)
    table = Table(key="curves", title="Development", columns=columns)
    return Page(tab="Triangle", name="Development curves", chart=chart, tables=[table])
