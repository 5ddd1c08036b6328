"""The page on which link ratios are struck out."""

from itertools import pairwise

import numpy as np

from engine.core.results import Page, Table, Tool, column
from engine.data.triangle import Triangle
from engine.reserving.addresses import placed
from engine.reserving.methods.development import Development
from engine.reserving.pages.formulas import factor_ref
from engine.reserving.pages.grids import cell_ref, grid_columns, heat_by_age, with_formulas

STRIKE_TOOLS = [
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


def step_labels(triangle: Triangle) -> list[str]:
    """12-24, 24-36 and so on."""
    return [f"{earlier:g}-{later:g}" for earlier, later in pairwise(triangle.ages)]


def page_name(triangle: Triangle) -> str:
    """What tells this triangle's page from its pair's, under one tab."""
    return (triangle.paired or triangle.basis or "main").capitalize()


def ratio_page(development: Development, formulas: bool = True) -> Page:
    """The link ratios above the selected factors. `formulas` keeps them live in the workbook."""
    triangle = development.triangle
    tables = [_ratio_table(development, formulas), placed(_selected_table(development, formulas), triangle)]
    return Page(tab="Link ratios", name=page_name(triangle), tables=tables, tools=STRIKE_TOOLS)


def _ratio_table(development: Development, formulas: bool) -> Table:
    triangle = development.triangle
    ratios = development.ratios

    def ratio_formula(row: int, step: int) -> str:
        return f"{cell_ref(triangle, row, step + 1)}/{cell_ref(triangle, row, step)}"

    columns = grid_columns(triangle, ratios.values, "factor", step_labels(triangle))
    if formulas:
        columns = with_formulas(columns, ~np.isnan(ratios.values), ratio_formula)
    # The table's first column holds the origins.
    heat = heat_by_age(ratios.values)
    heat[:, 1:][ratios.struck] = 0
    struck_cells = [(row, step + 1) for row, step in np.argwhere(ratios.struck & ratios.known).tolist()]
    return Table(
        key=f"link_ratios{triangle.tag}",
        title="Link ratios: orange is high for its age, and blue is low",
        columns=columns,
        heat=heat.tolist(),
        struck=struck_cells,
    )


def _selected_table(development: Development, formulas: bool) -> Table:
    triangle = development.triangle
    columns = [column("origin", "Factor", "text", ["Selected"])]
    for label, factor in zip(step_labels(triangle), development.factors, strict=True):
        columns.append(column(label, label, "factor", [factor]))
    if formulas:
        defined = ~np.isnan(development.factors)
        columns = with_formulas(columns, defined[None], lambda _row, step: factor_ref(triangle, step))
    return Table(key=f"selected{triangle.tag}", title="Selected factors", columns=columns)
