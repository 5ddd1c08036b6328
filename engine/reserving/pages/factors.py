"""The page on which factors are selected, and the chain ladder's projection with its formulas and notes."""

from collections.abc import Callable
from itertools import groupby

import numpy as np

from engine.core.arrays import Array
from engine.core.results import Column, Findings, Note, Page, Table, Tool, column, info, ref, warning
from engine.reserving.addresses import placed
from engine.reserving.methods.choices import Average
from engine.reserving.methods.development import ORIGIN, USUAL_WINDOW, Development, count_from_end
from engine.reserving.pages.formulas import factor_ref, latest_ref, to_ultimate_ref
from engine.reserving.pages.grids import cell_ref
from engine.reserving.pages.link_ratios import page_name, step_labels
from engine.reserving.pages.link_ratios import ratio_page as ratio_page
from engine.reserving.pages.tail import tail_pages, tail_table
from engine.reserving.projection import Live, Projection

AVERAGE_TITLES: dict[Average, str] = {
    "volume": "Volume",
    "simple": "Simple",
    "last_n": "Last {}",
    "without_high_low": "No high or low",
    "last_quarter": "Last quarter's",
}
PICK_TOOLS = [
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


def chain_ladder(
    development: Development,
    describe: Callable[[], Findings] = Findings,
    errors: Array | None = None,
    total_error: float = np.nan,
) -> Projection:
    """The chain ladder's projection, with the formulas that keep it live in the workbook."""
    triangle = development.triangle
    last_age = len(triangle.ages) - 1

    def ultimate_formula(row: int) -> str:
        if development.choices.decimals is not None:
            return f"{latest_ref(triangle, row)}*{to_ultimate_ref(triangle, triangle.latest_age[row])}"
        return f"{cell_ref(triangle, row, last_age)}*{to_ultimate_ref(triangle, last_age)}"

    def cell_formula(row: int, age: int) -> str:
        return f"{cell_ref(triangle, row, age - 1)}*{factor_ref(triangle, age - 1)}"

    return Projection(
        triangle=triangle,
        completed=development.completed,
        ultimates=development.ultimates,
        describe=describe,
        errors=errors,
        total_error=total_error,
        notes=cautions(development),
        follows_latest=True,
        live=Live(ultimate=ultimate_formula, cell=cell_formula),
    )


def cautions(development: Development) -> list[Note]:
    """What the reader of a chain-ladder figure should know about this triangle."""
    triangle = development.triangle
    notes = []
    # Lists are quicker than arrays here, which counts in a book of many segments.
    silent = development.silent.tolist()
    if any(silent) and any(triangle.latest.tolist()):
        age = triangle.ages[silent.index(True)]
        notes.append(warning(f"Every origin known past age {age:g} is zero, so development stops there."))
    if last := development.choices.last:
        ratios = development.ratios
        struck_in_window = ratios.struck & ratios.known & (count_from_end(ratios.known) <= last)
        if struck_in_window.any():
            ages = ", ".join(f"{age:g}" for age in triangle.ages[:-1][struck_in_window.any(axis=ORIGIN)])
            notes.append(info(f"At age {ages}, the last {last} reaches back past a ratio that is struck out."))
    return notes


def factor_pages(development: Development, *more_columns: Column) -> list[Page]:
    """Link ratios, Factors and any Tail. A method may add columns to the table of factors."""
    triangle = development.triangle
    tables = [_factor_table(development, more_columns), placed(tail_table(development), triangle)]
    factors = Page(tab="Factors", name=page_name(triangle), tables=tables, tools=PICK_TOOLS)
    return [ratio_page(development), factors, *tail_pages(development)]


def _factor_table(development: Development, more_columns: tuple[Column, ...]) -> Table:
    triangle = development.triangle
    key = f"factors{triangle.tag}"
    steps = range(len(development.factors))
    tail_ref = to_ultimate_ref(triangle, len(steps))
    factor_formulas = [_selected_formula(development, step) for step in steps]
    to_ultimate_formulas = [f"PRODUCT({ref(key, 'factor', step, steps[-1])})*{tail_ref}" for step in steps]
    columns = [
        column("age", "From age", "number", triangle.ages[:-1]),
        *_average_columns(development),
        column("factor", "Selected", "factor", development.factors).live(factor_formulas).as_input(),
        column("to_ultimate", "To ultimate", "factor", development.to_ultimate[:-1]).live(to_ultimate_formulas),
        *more_columns,
        column("reason", "Reason and exclusions", "text", [_reason(development, step) for step in steps]),
        column("months", "From month", "number", triangle.months[:-1]).hidden(),
    ]
    return Table(key=key, title="Development factors", columns=columns)


def _average_columns(development: Development) -> list[Column]:
    last = development.choices.last
    columns = []
    for name, title in AVERAGE_TITLES.items():
        if name == "last_quarter" and development.prior is None:
            continue
        average = development.ratios.named_average(name, last, development.prior)
        columns.append(column(name, title.format(last or USUAL_WINDOW), "factor", average.factors))
    return columns


def _reason(development: Development, step: int) -> str | None:
    """Why a factor was picked, and the origins that are struck out of it."""
    parts = []
    if pick := development.choices.picks.get(step):
        parts.append(pick.reason)
    struck_rows = np.flatnonzero(development.ratios.struck[:, step])
    if origins := ", ".join(development.triangle.origins[row] for row in struck_rows):
        parts.append(f"(without {origins})")
    return " ".join(parts) or None


def _selected_formula(development: Development, step: int) -> str | None:
    """The workbook's formula for a factor, if it is an average of this triangle's ratios."""
    triangle = development.triangle
    pick = development.choices.picks.get(step)
    if pick and (pick.factor or pick.average == "last_quarter"):
        return None
    if development.silent[step] or np.isnan(development.factors[step]):
        return None
    used = development.used[:, step]
    if development.simple[step]:
        label = step_labels(triangle)[step]
        spans = _spans(used & ~np.isnan(development.ratios.values[:, step]))
        ratios = ",".join(ref(f"link_ratios{triangle.tag}", label, first, last) for first, last in spans)
        return f"AVERAGE({ratios})"
    spans = _spans(used)
    later = ",".join(cell_ref(triangle, first, step + 1, last) for first, last in spans)
    earlier = ",".join(cell_ref(triangle, first, step, last) for first, last in spans)
    return f"SUM({later})/SUM({earlier})"


def _spans(used: Array) -> list[tuple[int, int]]:
    """The first and last row of each unbroken run of rows that are used."""
    spans = []
    for is_used, run in groupby(range(len(used)), key=lambda row: used[row]):
        if is_used:
            rows = list(run)
            spans.append((rows[0], rows[-1]))
    return spans
