"""The development sheet: one measure's link ratios, with the averages and the selected factors beneath them."""

from itertools import pairwise

import numpy as np

from engine.core.results import Column, ColumnChart, Page, Table, Tool, column
from engine.data.triangle import Triangle
from engine.reserving.addresses import Place
from engine.reserving.methods.development import Development
from engine.reserving.pages.context import context_of
from engine.reserving.pages.grids import cell_ref, heat_by_age
from engine.reserving.pages.selection_rows import SELECTED, Row, SheetLayout, selection_rows

TAB = "Development"
CLICK = Tool(
    key="strike",
    label="Strike out or pick",
    about="Click a ratio to strike it out or restore it, or an average to pick it. A row's name does the whole row.",
    least_rows=1,
    on_click=True,
)
DIAGONAL = Tool(key="diagonal", label="Its diagonal", about="Strike out the diagonal of the ratio last struck out.")
RESTORE = Tool(key="restore", label="Restore all", about="Use every ratio again.")


def step_labels(triangle: Triangle) -> list[str]:
    """12-24, 24-36 and so on."""
    return [f"{earlier:g}-{later:g}" for earlier, later in pairwise(triangle.ages)]


def page_name(triangle: Triangle) -> str:
    """What tells this triangle's page from its pair's, under one tab."""
    return (triangle.paired or triangle.basis or "main").capitalize()


def sheet_layout(development: Development) -> SheetLayout:
    """Where the sheet's cells stand."""
    return SheetLayout.of(development, [*step_labels(development.triangle), "tail"])


def has_two_interpolations(development: Development) -> bool:
    """Whether the last close's pattern stands beside a factor that is carried from another month end."""
    choices = development.choices
    is_carried = bool(choices.spans) or any(pick.inherited for pick in choices.picks.values())
    return is_carried and development.prior is not None


def ratio_page(development: Development, formulas: bool = True) -> Page:
    """`formulas` keeps it live in the workbook."""
    triangle = development.triangle
    layout = sheet_layout(development)
    rows = [_ratio_row(development, origin, formulas) for origin in range(layout.origins)]
    rows += selection_rows(development, layout, formulas)
    columns = [column("origin", "Origin", "text", [row.title for row in rows])]
    for step, key in enumerate(layout.columns):
        columns.append(_step_column(key, step, rows, formulas))
    # What a click needs to know: the triangle, and what each row beneath the ratios is.
    roles = [Place.of(triangle).model_dump_json(), *[None] * (layout.origins - 1), *layout.rows]
    columns.append(column("recipe", "Recipe", "text", roles).hidden())

    ratios = development.ratios
    heat = heat_by_age(ratios.values[: layout.origins])
    heat[:, 1:][ratios.struck[: layout.origins]] = 0
    title = "Link ratios: orange is high for its age, and blue is low"
    if has_two_interpolations(development):
        title = "Last close: the booked pattern, interpolated. Carried: today's averages, scaled to its typed factor"
    table = Table(
        key=layout.table,
        title=title,
        columns=columns,
        heat=np.pad(heat, ((0, len(layout.rows)), (0, 2))).tolist(),
        struck=[(row, step + 1) for row, step in np.argwhere(ratios.struck & ratios.known).tolist()],
    )
    return Page(
        tab=TAB,
        name=page_name(triangle),
        tables=[table],
        tools=[CLICK, DIAGONAL, RESTORE],
        context=context_of(triangle),
        column_chart=ColumnChart(y_title="Link ratio", rows=layout.origins, line_row=layout.row(SELECTED)),
    )


def _ratio_row(development: Development, origin: int, with_formulas: bool) -> Row:
    triangle = development.triangle
    ratios = development.ratios.values[origin]
    formulas = {}
    if with_formulas:
        for step in np.flatnonzero(~np.isnan(ratios)).tolist():
            formulas[step] = f"{cell_ref(triangle, origin, step + 1)}/{cell_ref(triangle, origin, step)}"
    return Row(title=triangle.origins[origin], values=[*ratios.tolist(), None], formulas=formulas)


def _step_column(key: str, step: int, rows: list[Row], with_formulas: bool) -> Column:
    plain = column(key, key.capitalize(), "factor", [row.values[step] for row in rows])
    typed = plain.typed(row.inputs.get(step) for row in rows)
    return typed.live(row.formulas.get(step) for row in rows) if with_formulas else typed
