"""What every reserving method returns for a triangle, and the pages that show it."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from engine.core.arrays import Array, ratio
from engine.core.results import Chart, Column, Findings, Mark, Meaning, Note, Page, Table, column, ref
from engine.data.triangle import Triangle
from engine.reading.sheet import number_label
from engine.reserving.methods.loss_ratios import premium_is_to_date

MOST_CURVES = 20


@dataclass(frozen=True)
class Live:
    """The workbook's formulas for an origin's ultimate, and for a projected cell."""

    ultimate: Callable[[int], str]
    cell: Callable[[int, int], str]


@dataclass(frozen=True)
class Projection:
    triangle: Triangle
    completed: Array
    # Above the last column where there is a tail.
    ultimates: Array
    # The method's own pages, built only for a triangle that is looked at.
    describe: Callable[[], Findings] = Findings
    errors: Array | None = None
    total_error: float = np.nan
    notes: list[Note] = field(default_factory=list)
    # Equally likely outcomes of the total reserve, from a method with a distribution.
    outcomes: Array | None = None
    # Whether an origin's reserve grows in proportion to its latest amount, as the chain ladder's does.
    follows_latest: bool = False
    live: Live | None = None
    # The share of each origin period whose losses the ultimates are for, if not the whole.
    covered: Array | None = None
    # The premium for that same share.
    premium: Array | None = None
    # The share of a whole period's ultimate that is seen at each age, from a method with a pattern.
    developed: Array | None = None
    # Case reserves, IBNR and unpaid, from a method that books them.
    split: dict[str, Array] = field(default_factory=dict)

    @property
    def reserves(self) -> Array:
        return np.asarray(self.ultimates - self.triangle.latest)

    @property
    def cover(self) -> Array:
        return np.ones(len(self.ultimates)) if self.covered is None else self.covered


def occurred(triangle: Triangle, ultimates: Array) -> Array:
    """Whole periods' ultimates, cut to the losses up to the valuation date. Those are taken to occur evenly."""
    part = ultimates * triangle.elapsed
    if triangle.basis != "reported":
        # What has been paid has occurred. Reported amounts may truly fall.
        part = np.maximum(part, np.minimum(triangle.latest, ultimates))
    return np.where(triangle.elapsed < 1, part, ultimates)


def spread(triangle: Triangle, ultimates: Array, developed: Array) -> Array:
    """The triangle completed by paying each reserve out along a pattern."""
    so_far = developed[triangle.latest_age][:, None]
    shares = ratio(developed - so_far, 1 - so_far)
    ahead = triangle.latest[:, None] + (ultimates - triangle.latest)[:, None] * np.nan_to_num(shares, nan=1)
    return np.where(triangle.future, ahead, triangle.cumulative)


def with_increments(triangle: Triangle, increments: Array) -> Array:
    """The triangle completed by a method's future increments."""
    return np.where(
        triangle.future,
        triangle.latest[:, None] + np.where(triangle.future, increments, 0).cumsum(axis=1),
        triangle.cumulative,
    )


def cell_ref(triangle: Triangle, row: int, age: int, last_row: int | None = None) -> str:
    return ref(f"cumulative{triangle.tag}", number_label(triangle.ages[age]), row, last_row)


def grid_columns(triangle: Triangle, cells: Array, meaning: Meaning, titles: list[str] | None = None) -> list[Column]:
    titles = titles or [number_label(age) for age in triangle.ages]
    return [
        column("origin", "Origin", "text", triangle.origins),
        *(column(title, title, meaning, values) for title, values in zip(titles, cells.T, strict=True)),
    ]


def heat_by_age(cells: Array) -> Array:
    """For a grid's columns: from -1 to 1, how far each cell lies from the mean of its age."""
    known = ~np.isnan(cells)
    gaps = np.where(known, cells - ratio(np.nansum(cells, axis=0), known.sum(axis=0)), 0)
    return np.pad(gaps / np.maximum(np.abs(gaps).max(axis=0), 1e-12), ((0, 0), (1, 0))).round(2)


def with_formulas(columns: list[Column], where: Array, formula: Callable[[int, int], str]) -> list[Column]:
    """For a grid's columns."""
    rows = where.T.tolist()
    return [
        columns[0],
        *(
            own.live([formula(row, at) if live else None for row, live in enumerate(rows[at])])
            for at, own in enumerate(columns[1:])
        ),
    ]


def triangle_pages(projection: Projection) -> list[Page]:
    triangle, completed, live = projection.triangle, projection.completed, projection.live
    increments = np.diff(completed, prepend=0)
    views = {
        "Cumulative": grid_columns(triangle, completed, "money"),
        "Incremental": grid_columns(triangle, increments, "money"),
    }
    if live:

        def step(row: int, age: int) -> str:
            return cell_ref(triangle, row, age) + (f"-{cell_ref(triangle, row, age - 1)}" if age else "")

        origins, *amounts = with_formulas(views["Cumulative"], triangle.future, live.cell)
        views = {
            "Cumulative": [origins, *(own.as_input() for own in amounts)],
            "Incremental": with_formulas(views["Incremental"], ~np.isnan(increments), step),
        }
    return [
        Page(
            tab="Triangle",
            name=f"{name} {triangle.paired}".strip(),
            tables=[
                Table(
                    key=name.lower() + triangle.tag,
                    title=(
                        f"Completed {triangle.basis or ''} triangle, {name.lower()} (projected cells are shaded)"
                    ).replace("  ", " "),
                    columns=columns,
                    projected_from=(triangle.latest_age + 2).tolist(),
                )
            ],
        )
        for name, columns in views.items()
    ]


def total_of(key: str, table: str = "origins") -> str:
    return f"SUM({ref(table, key)})"


def reserves_page(projection: Projection) -> Page:
    triangle, reserves, ultimates, live = (
        projection.triangle,
        projection.reserves,
        projection.ultimates,
        projection.live,
    )
    latest, title, rows = triangle.latest, triangle.reserve_title, range(len(triangle.origins))
    errors = np.full(len(latest), np.nan) if projection.errors is None else projection.errors

    def amount(key: str, name: str, values: Array, formula: Callable[[int], str | None]) -> Column:
        plain = column(key, name, "money", values, np.nansum(values))
        return plain.live([*map(formula, rows), total_of(key)]) if live else plain

    def share(key: str, name: str, top: Array, bottom: Array, sides: tuple[str, str], total: float) -> Column:
        plain = column(key, name, "percent", ratio(top, bottom), total / bottom.sum() if bottom.sum() else None)
        formulas = [
            f'IFERROR({ref("origins", sides[0], row)}/{ref("origins", sides[1], row)},"")'
            for row in range(len(rows) + 1)
        ]
        return plain.live(formulas) if live else plain

    columns = [
        column("origin", "Origin", "text", triangle.origins),
        amount("latest", "Latest", latest, lambda row: cell_ref(triangle, row, triangle.latest_age[row])),
        share("developed", "Developed", latest, ultimates, ("latest", "ultimate"), latest.sum()),
        amount("ultimate", "Ultimate", ultimates, live.ultimate if live else str),
        amount(
            "reserve", title, reserves, lambda row: f"{ref('origins', 'ultimate', row)}-{ref('origins', 'latest', row)}"
        ),
        column("reserve_se", "Standard error", "money", errors, projection.total_error).model_copy(
            update={"for_drawing": projection.errors is None}
        ),
    ]
    bar = ""
    if projection.errors is not None:
        columns.append(
            share("variation", "Error / reserve", errors, reserves, ("reserve_se", "reserve"), projection.total_error)
        )
        bar = "reserve_se"
    premium = projection.premium
    if premium is None and triangle.premium is not None:
        # A loss ratio sets an ultimate against the premium of the same period.
        premium = triangle.premium * projection.cover / (triangle.elapsed if premium_is_to_date(triangle) else 1)
    if premium is not None:
        whole = (projection.cover > triangle.elapsed).any()
        premium_title = "Premium, for whole periods" if whole else "Premium"
        columns.append(amount("premium", premium_title, premium, lambda row: None).as_input())
        columns.append(share("loss_ratio", "Loss ratio", ultimates, premium, ("ultimate", "premium"), ultimates.sum()))
    chart = Chart(
        title=f"{title} by origin{', with one standard error each way' if bar else ''}",
        x="origin",
        y_title=title,
        marks=[Mark(kind="bars", y="reserve", below=bar, above=bar)],
    )
    return Page(tab="Reserves", chart=chart, tables=[Table(key="origins", title="Reserves by origin", columns=columns)])


def curves_page(projection: Projection) -> Page:
    triangle = projection.triangle
    columns, marks = [column("age", "Age", "number", triangle.ages)], []
    shown = range(len(triangle.origins))[-MOST_CURVES:]
    for row in shown:
        origin, ahead = triangle.origins[row], np.arange(len(triangle.ages)) >= triangle.latest_age[row]
        columns.append(column(f"observed_{row}", origin, "money", triangle.cumulative[row]))
        marks.append(Mark(kind="line", y=f"observed_{row}", colour=row))
        if ahead.sum() > 1:
            columns.append(
                column(
                    f"projected_{row}",
                    f"{origin} projected",
                    "money",
                    np.where(ahead, projection.completed[row], np.nan),
                )
            )
            marks.append(Mark(kind="dashed", y=f"projected_{row}", colour=row))
    which = "origin" if len(shown) == len(triangle.origins) else f"origin, latest {MOST_CURVES}"
    chart = Chart(title=f"Development by {which} (dashed where projected)", x="age", y_title="Cumulative", marks=marks)
    return Page(
        tab="Triangle",
        name="Development curves",
        chart=chart,
        tables=[Table(key="curves", title="Development", columns=columns)],
    )
