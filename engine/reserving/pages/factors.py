"""The selected pattern as it is filed, and the chain ladder's projection with its formulas and notes."""

from collections.abc import Callable

import numpy as np

from engine.core.arrays import Array, ratio
from engine.core.errors import listing
from engine.core.results import Column, Findings, Note, Page, Table, column, info, ref, warning
from engine.reserving.methods.development import ORIGIN, Development, count_from_end
from engine.reserving.pages.context import context_of, measure_name
from engine.reserving.pages.formulas import factor_ref, latest_ref, to_ultimate_ref
from engine.reserving.pages.grids import cell_ref
from engine.reserving.pages.link_ratios import has_two_interpolations, page_name, ratio_page, sheet_layout
from engine.reserving.pages.selection_rows import SELECTED
from engine.reserving.pages.tail import tail_pages, tail_table
from engine.reserving.projection import Live, Projection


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
        if development.choices.alters_products:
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
    return notes + carried_notes(development)


def carried_notes(development: Development) -> list[Note]:
    """Which selections were made at other ages, and so were interpolated."""
    choices = development.choices
    measure = measure_name(development.triangle)
    notes = []
    if choices.carried_from:
        subject = f"The {measure} selections" if measure else "The selections"
        text = f"{subject} for {listing(choices.carried_from)} were made at another valuation date"
        notes.append(info(f"{text}, and are interpolated to the ages of this one."))
    if has_two_interpolations(development):
        text = (
            "Last close is the whole booked pattern, read off a curve at these ages. Carried is a factor that was "
            "typed then: today's averages are scaled to develop by that factor between its own ages. So they differ."
        )
        notes.append(info(text))
    if choices.benchmark and choices.benchmark.is_interpolated:
        subject = f"The {measure} benchmark" if measure else "The benchmark"
        notes.append(info(f"{subject} is interpolated from other ages, and has no weight at ages that it lacks."))
    return notes


def factor_pages(development: Development, *more_columns: Column) -> list[Page]:
    """The development sheet, Factors and any Tail. A method may add columns to the table of factors."""
    triangle = development.triangle
    tables = [_factor_table(development, more_columns), tail_table(development)]
    factors = Page(tab="Factors", name=page_name(triangle), tables=tables, context=context_of(triangle))
    return [ratio_page(development), factors, *tail_pages(development)]


def _factor_table(development: Development, more_columns: tuple[Column, ...]) -> Table:
    """In the workbook it follows the development sheet's Selected row."""
    triangle = development.triangle
    key = f"factors{triangle.tag}"
    steps = range(len(development.factors))
    layout = sheet_layout(development)
    defined = ~np.isnan(development.factors)
    factor_formulas = [layout.ref(SELECTED, step) if defined[step] else None for step in steps]
    to_ultimate = development.to_ultimate[:-1]
    to_ultimate_formulas = [_to_ultimate_formula(development, step) for step in steps]
    developed_formulas = [f'IFERROR(1/{to_ultimate_ref(triangle, step)},"")' for step in steps]
    columns = [
        column("age", "From age", "number", triangle.ages[:-1]),
        column("factor", "Selected", "factor", development.factors).live(factor_formulas),
        column("to_ultimate", "To ultimate", "factor", to_ultimate).live(to_ultimate_formulas),
        column("developed", "Developed", "percent", ratio(1, to_ultimate)).live(developed_formulas),
    ]
    if development.prior is not None:
        columns.append(column("last_quarter", "Last close", "factor", development.prior))
    columns += [
        *more_columns,
        column("reason", "Reason and exclusions", "text", [_reason(development, step) for step in steps]),
        column("months", "From month", "number", triangle.months[:-1]).hidden(),
    ]
    return Table(key=key, title="Selected factors, which are chosen on Development", columns=columns)


def _to_ultimate_formula(development: Development, step: int) -> str:
    triangle = development.triangle
    last_age = len(development.factors)
    later_factors = ref(f"factors{triangle.tag}", "factor", step, last_age - 1)
    product = f"PRODUCT({later_factors})*{to_ultimate_ref(triangle, last_age)}"
    choices = development.choices
    if choices.decimals is not None:
        product = f"ROUND({product},{choices.decimals})"
    return f"MAX({product},1)" if choices.floored else product


def _reason(development: Development, step: int) -> str | None:
    """Why a factor was picked, and the origins that are struck out of it."""
    choices = development.choices
    parts = []
    if pick := choices.picks.get(step):
        parts.append(pick.reason)
    elif step in choices.span_reasons:
        parts += [choices.span_reasons[step], "(interpolated from other ages)"]
    elif choices.benchmark and choices.benchmark.counts[step]:
        parts += [choices.benchmark.reason, f"({choices.benchmark.weights[step]:.0%} on the benchmark)"]
    struck_rows = np.flatnonzero(development.ratios.struck[:, step])
    if origins := ", ".join(development.triangle.origins[row] for row in struck_rows):
        parts.append(f"(without {origins})")
    return " ".join(filter(None, parts)) or None
