"""The pages on which factors and tails are selected, and the formulas that keep them live in Excel."""

from itertools import groupby, pairwise
from typing import Any

import numpy as np

from engine.core.arrays import Array
from engine.core.results import Chart, Column, Mark, Note, Page, Table, Tool, column, info, ref, warning
from engine.data.triangle import Triangle
from engine.reserving.addresses import placed
from engine.reserving.methods.development import USUAL_WINDOW, Development
from engine.reserving.pages.formulas import to_ultimate_ref
from engine.reserving.projection import Live, Projection, cell_ref, grid_columns, heat_by_age, with_formulas
from engine.reserving.selection import AVERAGES

STRIKE = [
    Tool(
        key="strike",
        label="Strike out",
        about="Click a ratio to strike it out or restore it, or an origin for its row.",
        least_rows=1,
        on_click=True,
    ),
    Tool(key="diagonal", label="Its diagonal", about="Strike out the whole diagonal of the ratio last struck out."),
    Tool(key="restore", label="Restore all", about="Use every ratio again."),
]
PICK = [
    Tool(
        key="pick",
        label="Use this average…",
        about="Select an average's cells, at the ages where it should be used.",
        least_rows=1,
        asks=("Reason",),
    ),
    Tool(
        key="type",
        label="Type…",
        about="Type the factor of the selected ages.",
        least_rows=1,
        asks=("Factor", "Reason"),
    ),
    Tool(key="unpick", label="Default", about="Go back to the default average at the selected ages.", least_rows=1),
    Tool(
        key="type_tail",
        label="Type the tail…",
        about="Type the tail of this triangle alone.",
        asks=("Tail factor (empty for the default)", "Reason"),
    ),
]
OMIT = Tool(key="omit", label="Leave out or restore", about="Leave the selected points out of the curve.", least_rows=1)
TAIL_POINTS = 10


def _steps(triangle: Triangle) -> list[str]:
    return [f"{start:g}-{end:g}" for start, end in pairwise(triangle.ages)]


def chain_ladder(development: Development, **more: Any) -> Projection:
    """`more` gives the other fields of the projection."""
    triangle, last = development.triangle, len(development.triangle.ages) - 1
    live = Live(
        lambda row: f"{cell_ref(triangle, row, last)}*{to_ultimate_ref(triangle, last)}",
        lambda row, age: f"{cell_ref(triangle, row, age - 1)}*{ref(f'factors{triangle.tag}', 'factor', age - 1)}",
    )
    return Projection(
        triangle,
        development.completed,
        development.ultimates,
        notes=cautions(development),
        follows_latest=True,
        live=live,
        **more,
    )


def ratio_page(development: Development, formulas: bool = True) -> Page:
    triangle, ratios = development.triangle, development.ratios
    columns, defined = grid_columns(triangle, ratios.values, "factor", _steps(triangle)), ~np.isnan(ratios.values)
    if formulas:
        columns = with_formulas(
            columns, defined, lambda row, age: f"{cell_ref(triangle, row, age + 1)}/{cell_ref(triangle, row, age)}"
        )
    heat = heat_by_age(ratios.values)
    heat[:, 1:][ratios.struck] = 0
    table = Table(
        key=f"link_ratios{triangle.tag}",
        title="Link ratios: orange is high for its age, and blue is low",
        columns=columns,
        heat=heat.tolist(),
        struck=[(row, age + 1) for row, age in np.argwhere(ratios.struck & ratios.known).tolist()],
    )
    selected = [
        column("origin", "Factor", "text", ["Selected"]),
        *(column(step, step, "factor", [own]) for step, own in zip(_steps(triangle), development.factors, strict=True)),
    ]
    if formulas:
        selected = with_formulas(
            selected, ~np.isnan(development.factors)[None], lambda _, age: ref(f"factors{triangle.tag}", "factor", age)
        )
    summary = Table(key=f"selected{triangle.tag}", title="Selected factors", columns=selected)
    return Page(
        tab="Link ratios",
        name=triangle.paired.capitalize() or (triangle.basis or "main").capitalize(),
        tables=[table, placed(summary, triangle)],
        tools=STRIKE,
    )


def _factor_formula(development: Development, age: int) -> str | None:
    triangle, pick = development.triangle, development.picks.get(age)
    used = development.used[:, age] & (~np.isnan(development.ratios.values[:, age]) | ~development.simple[age])
    if (
        (pick and (pick.factor or pick.average == "last_quarter"))
        or development.silent[age]
        or np.isnan(development.factors[age])
    ):
        return None
    runs = [[row for row, _ in run] for kept, run in groupby(enumerate(used), key=lambda own: own[1]) if kept]
    if development.simple[age]:
        cells = (ref(f"link_ratios{triangle.tag}", _steps(triangle)[age], run[0], run[-1]) for run in runs)
        return f"AVERAGE({','.join(cells)})"
    later, earlier = (",".join(cell_ref(triangle, run[0], at, run[-1]) for run in runs) for at in (age + 1, age))
    return f"SUM({later})/SUM({earlier})"


def factor_pages(development: Development, *more: Column) -> list[Page]:
    triangle, selection, ages = development.triangle, development.selection, range(len(development.factors))
    key, tail_ref, link_ratios = f"factors{triangle.tag}", to_ultimate_ref(triangle, len(ages)), ratio_page(development)
    averages = [
        column(
            own,
            title.format(selection.last or USUAL_WINDOW),
            "factor",
            development.ratios.named(own, selection.last, development.prior)[0],
        )
        for own, title in AVERAGES.items()
        if own != "last_quarter" or development.prior is not None
    ]
    onward, picks = development.to_ultimate[:-1], development.picks
    struck = [", ".join(np.array(triangle.origins)[development.ratios.struck[:, age]]) for age in ages]
    reasons = [
        " ".join(filter(None, [picks[age].reason if age in picks else "", struck[age] and f"(without {struck[age]})"]))
        or None
        for age in ages
    ]
    columns = [
        column("age", "From age", "number", triangle.ages[:-1]),
        *averages,
        column("factor", "Selected", "factor", development.factors)
        .live(_factor_formula(development, age) for age in ages)
        .as_input(),
        column("to_ultimate", "To ultimate", "factor", onward).live(
            f"PRODUCT({ref(key, 'factor', age, ages[-1])})*{tail_ref}" for age in ages
        ),
        *more,
        column("reason", "Reason and exclusions", "text", reasons),
        column("months", "From month", "number", triangle.months[:-1]).hidden(),
    ]
    tail = development.tail
    source = "Typed" if selection.tail_factor else selection.tail.replace("_", " ").capitalize()
    tails = Table(
        key=f"tail{triangle.tag}",
        title="Tail",
        columns=[
            column("source", "Tail", "text", [source]),
            column("factor", "Factor", "factor", [tail.factor]).as_input(),
            column("months", "From month", "number", triangle.months[-1:]),
            column("reason", "Reason", "text", [selection.tail_reason or None]),
        ],
    )
    pages = [
        link_ratios,
        Page(
            tab="Factors",
            name=link_ratios.name,
            tables=[Table(key=key, title="Development factors", columns=columns), placed(tails, triangle)],
            tools=PICK,
        ),
    ]
    if tail.curve is not None and tail.used is not None:
        shown = len(ages) + TAIL_POINTS
        axis = np.append(triangle.ages, triangle.ages[-1] + np.diff(triangle.ages)[-1] * np.arange(1, TAIL_POINTS))

        def logs(factors: Array) -> Array:
            return np.asarray(np.log10(np.where(factors > 1, factors - 1, np.nan)))

        observed, fitted = (
            np.pad(logs(development.factors), (0, TAIL_POINTS), constant_values=np.nan),
            np.pad(tail.used, (0, TAIL_POINTS)),
        )
        columns = [
            column("age", "From age", "number", axis),
            column("curve_factor", "Curve's factor", "factor", tail.curve[:shown]),
            column("used", "Fitted to", "number", np.where(fitted, observed, np.nan)),
            column("omitted", "Left out", "number", np.where(fitted, np.nan, observed)),
            column("curve", "Curve", "number", logs(tail.curve[:shown])),
        ]
        marks = [Mark(kind="points", y="used"), Mark(kind="crosses", y="omitted"), Mark(kind="line", y="curve")]
        chart = Chart(
            title=f"{source} tail: {tail.factor:.5f}", x="age", y_title="Factor less 1, as a power of ten", marks=marks
        )
        pages.append(
            Page(
                tab="Tail",
                name=link_ratios.name,
                chart=chart,
                tables=[placed(Table(key=f"tail_curve{triangle.tag}", title=chart.title, columns=columns), triangle)],
                tools=[OMIT],
            )
        )
    return pages


def cautions(development: Development) -> list[Note]:
    """What the reader of a chain-ladder figure should know about this triangle."""
    triangle, notes, last = development.triangle, [], development.selection.last
    # Lists are quicker than arrays here, which counts in a book of many segments.
    latest = triangle.latest.tolist()
    silent = development.silent.tolist()
    if any(silent) and any(latest):
        age = triangle.ages[silent.index(True)]
        notes.append(warning(f"Every origin known past age {age:g} is zero, so development stops there."))
    if last:
        known = development.ratios.known
        if (reached := (development.ratios.struck & known & (np.cumsum(known[::-1], axis=0)[::-1] <= last))).any():
            ages = ", ".join(f"{age:g}" for age in triangle.ages[:-1][reached.any(axis=0)])
            notes.append(info(f"At age {ages}, the last {last} reaches back past a ratio that is struck out."))
    return notes
