"""What every reserving method returns for a triangle, and the pages that show it."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from engine.arrays import Array, ratio
from engine.data.sheet import number_label
from engine.data.triangle import Triangle
from engine.reserving.development import Development
from engine.results import Chart, Column, Findings, Mark, Meaning, Note, Page, Table, column, warning

MOST_CURVES = 20


@dataclass(frozen=True)
class Projection:
    triangle: Triangle
    completed: Array
    # The method's own pages, built only for a triangle that is looked at.
    describe: Callable[[], Findings]
    errors: Array | None = None
    total_error: float = np.nan
    notes: list[Note] = field(default_factory=list)

    @property
    def ultimates(self) -> Array:
        return self.completed[:, -1]

    @property
    def reserves(self) -> Array:
        return np.asarray(self.ultimates - self.triangle.latest)


def grid_columns(triangle: Triangle, cells: Array, meaning: Meaning, titles: list[str] | None = None) -> list[Column]:
    titles = titles or [number_label(age) for age in triangle.ages]
    return [
        column("origin", "Origin", "text", triangle.origins),
        *(column(title, title, meaning, values) for title, values in zip(titles, cells.T, strict=True)),
    ]


def projection_pages(projection: Projection) -> list[Page]:
    triangle, completed = projection.triangle, projection.completed
    future = (triangle.latest_age + 2).tolist()
    views = {"Cumulative": completed, "Incremental": np.diff(completed, prepend=0)}
    triangles = [
        Table(
            key=name.lower(),
            title=f"Completed triangle, {name.lower()} (projected cells are shaded)",
            columns=grid_columns(triangle, cells, "money"),
            projected_from=future,
        )
        for name, cells in views.items()
    ]
    return [
        _reserves(projection),
        *(Page(tab="Triangle", name=name, tables=[table]) for name, table in zip(views, triangles, strict=True)),
        _curves(projection),
    ]


def _reserves(projection: Projection) -> Page:
    triangle, reserves, ultimates = projection.triangle, projection.reserves, projection.ultimates
    latest, title = triangle.latest, triangle.reserve_title
    errors = np.full(len(latest), np.nan) if projection.errors is None else projection.errors

    def share(key: str, name: str, top: Array, bottom: Array, total: float) -> Column:
        return column(key, name, "percent", ratio(top, bottom), total / bottom.sum() if bottom.sum() else None)

    columns = [
        column("origin", "Origin", "text", triangle.origins),
        column("latest", "Latest", "money", latest, latest.sum()),
        share("developed", "Developed", latest, ultimates, latest.sum()),
        column("ultimate", "Ultimate", "money", ultimates, ultimates.sum()),
        column("reserve", title, "money", reserves, reserves.sum()),
        column("reserve_se", "Standard error", "money", errors, projection.total_error),
    ]
    bar = ""
    if projection.errors is not None:
        columns.append(share("variation", "Error / reserve", errors, reserves, projection.total_error))
        bar = "reserve_se"
    if triangle.premium is not None:
        columns.append(column("premium", "Premium", "money", triangle.premium, triangle.premium.sum()))
        columns.append(share("loss_ratio", "Ultimate / premium", ultimates, triangle.premium, ultimates.sum()))
    chart = Chart(
        title=f"{title} by origin{', with one standard error each way' if bar else ''}",
        x="origin",
        y_title=title,
        marks=[Mark(kind="bars", y="reserve", below=bar, above=bar)],
    )
    return Page(tab="Reserves", chart=chart, tables=[Table(key="origins", title="Reserves by origin", columns=columns)])


def _curves(projection: Projection) -> Page:
    triangle = projection.triangle
    columns, marks = [column("age", "Age", "number", triangle.ages)], []
    shown = range(len(triangle.origins))[-MOST_CURVES:]
    for row in shown:
        origin, ahead = triangle.origins[row], np.arange(len(triangle.ages)) >= triangle.latest_age[row]
        columns.append(column(f"observed_{row}", origin, "money", triangle.cumulative[row]))
        marks.append(Mark(kind="line", y=f"observed_{row}", colour=row))
        if ahead.sum() > 1:
            projected = np.where(ahead, projection.completed[row], np.nan)
            columns.append(column(f"projected_{row}", f"{origin} projected", "money", projected))
            marks.append(Mark(kind="dashed", y=f"projected_{row}", colour=row))
    which = "origin" if len(shown) == len(triangle.origins) else f"origin, latest {MOST_CURVES}"
    chart = Chart(title=f"Development by {which} (dashed where projected)", x="age", y_title="Cumulative", marks=marks)
    return Page(tab="Development", chart=chart, tables=[Table(key="curves", title="Development", columns=columns)])


def factor_pages(development: Development, *more: Column) -> list[Page]:
    triangle = development.triangle
    if len(triangle.ages) < 2:
        return []
    steps = [f"{start:g}-{end:g}" for start, end in zip(triangle.ages, triangle.ages[1:], strict=False)]
    onward = development.to_ultimate[:-1]
    factors = [
        column("age", "From age", "number", triangle.ages[:-1]),
        column("factor", "Factor", "factor", development.factors),
        column("to_ultimate", "To ultimate", "factor", onward),
        column("developed", "Developed", "percent", ratio(np.ones(len(onward)), onward)),
        *more,
    ]
    chart = Chart(title="Age-to-age factors", x="age", y_title="Factor", marks=[Mark(kind="line", y="factor")])
    ratios = grid_columns(triangle, development.link_ratios, "factor", steps)
    return [
        Page(tab="Factors", chart=chart, tables=[Table(key="factors", title="Development factors", columns=factors)]),
        Page(tab="Link ratios", tables=[Table(key="link_ratios", title="Link ratios", columns=ratios)]),
    ]


def cautions(development: Development) -> list[Note]:
    """What the reader of a chain-ladder figure should know about this triangle."""
    triangle, notes = development.triangle, []
    latest_age, open_ = triangle.latest_age, triangle.latest_age < len(triangle.ages) - 1
    if (stuck := open_ & (triangle.latest == 0)).any() and triangle.latest.any():
        names = ", ".join(np.array(triangle.origins)[stuck])
        notes.append(warning(f"Origin {names} stands at zero, so factors project nothing for it."))
    if development.silent.any() and triangle.latest.any():
        age = triangle.ages[development.silent.argmax()]
        notes.append(warning(f"Every origin known past age {age:g} is zero, so development stops there."))
    if len(latest_age) > 1 and (elapsed := latest_age[-1] + 1) < (period := latest_age[-2] - latest_age[-1]):
        notes.append(
            warning(
                f"Only {elapsed / period:.0%} of origin {triangle.origins[-1]} has elapsed, but its ultimate is "
                "a full period's, including claims that have not yet happened."
            )
        )
    return notes
