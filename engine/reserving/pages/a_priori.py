"""The a priori sheet: each origin's premium and claims at today's level, its loss ratio and its expected losses."""

from collections.abc import Callable
from typing import Any

import numpy as np

from engine.core.arrays import Array, ratio
from engine.core.errors import listing
from engine.core.results import Chart, Column, Input, Mark, Meaning, Note, Page, Table, cell, column, info, ref, warning
from engine.data.triangle import Triangle
from engine.reserving.a_priori_choices import OriginFactor, RateHistory, Stated
from engine.reserving.methods.loss_ratios import APriori
from engine.reserving.pages.context import context_of
from engine.reserving.pages.formulas import factor_formula, latest_ref
from engine.reserving.pages.grids import total_of
from engine.reserving.pages.rate_changes import on_level_formula, rate_change_table
from engine.reserving.shares import HIGHEST_RATE, LOWEST_RATE

TAB = "A priori"
TABLE = "priors"
BASIS = "a_priori_basis"
# Each option that is typed in the sheet's first row: its title, its meaning and its limits.
SETTINGS: dict[str, tuple[str, Meaning, dict[str, Any]]] = {
    "loss_trend": ("Trend a year", "percent", {"above": LOWEST_RATE, "at_most": HIGHEST_RATE}),
    "decay": ("Decay a year", "number", {"at_least": 0, "at_most": 1}),
    "policy_term": ("Policy term, months", "number", {"at_least": 0}),
    "todays_loss_ratio": ("Or one loss ratio at today's level", "percent", {"at_least": 0}),
}


def a_priori_pages(a_priori: APriori, stated: Stated) -> list[Page]:
    """The sheet, the rate changes, and a chart of the loss ratios."""
    triangle = a_priori.maturity.triangle
    context = context_of(triangle)
    sheet = [_origin_table(a_priori, stated), _basis_table(triangle, stated)]
    pages = [Page(tab=TAB, name="Loss ratios", tables=sheet, context=context)]
    if triangle.dated or stated.history.changes:
        history = rate_change_table(stated.history, triangle.segment)
        pages.append(Page(tab=TAB, name="Rate changes", tables=[history], context=context))
    return [*pages, _chart_page(a_priori)]


def _basis_table(triangle: Triangle, stated: Stated) -> Table:
    columns = [column("basis", "Basis", "text", ["Cape Cod"])]
    for name, value in stated.settings.items():
        title, meaning, limits = SETTINGS[name]
        default = stated.default_settings[name]
        field = Input(
            address={"sets": name, "segment": triangle.segment},
            changed=value != default,
            old=default,
            reason=stated.reasons.get(name, ""),
            **limits,
        )
        columns.append(column(name, title, meaning, [value]).typed([field]))
    return Table(
        key=BASIS, title="A decay of 1 weighs all origins alike, and 0 gives the chain ladder", columns=columns
    )


def _at(key: str, row: int | None = None) -> str:
    """A cell of the sheet in a formula, or a whole column."""
    return ref(TABLE, key, row)


def _origin_table(a_priori: APriori, stated: Stated) -> Table:
    maturity = a_priori.maturity
    triangle = maturity.triangle
    adjustments = a_priori.adjustments
    rows = range(len(triangle.origins))

    def derived(key: str, title: str, meaning: Meaning, values: Array, formula: Callable[[int], str]) -> Column:
        formulas = [formula(row) if np.isfinite(values[row]) else None for row in rows]
        if meaning != "money":
            return column(key, title, meaning, values).live(formulas)
        return column(key, title, meaning, values, np.nansum(values)).live([*formulas, total_of(key, TABLE)])

    def trend_formula(row: int) -> str:
        return f"(1+{ref(BASIS, 'loss_trend', 0)})^{_at('years_back', row)}"

    def claims_formula(row: int) -> str:
        return f"{latest_ref(triangle, row)}*{_at('trend', row)}*{_at('adjustment', row)}"

    def used_up_formula(row: int) -> str:
        return f"{_at('premium', row)}*{_at('on_level', row)}/{factor_formula(maturity, row)}"

    def expected_formula(row: int) -> str:
        return f"{_at('loss_ratio', row)}*{_at('premium', row)}"

    on_level = column("on_level", "On-level", "factor", adjustments.on_level)
    on_level_formulas = [None if row in stated.on_level else on_level_formula(stated.history, row) for row in rows]
    on_level_inputs = _factor_inputs(triangle, "on_level", stated.on_level, stated.automatic_on_level)
    other = column("adjustment", "Other", "factor", adjustments.other)
    columns = [
        column("origin", "Origin", "text", triangle.origins),
        derived("premium", "Premium", "money", a_priori.premium, lambda row: ref("origins", "premium", row)),
        on_level.typed(on_level_inputs).live(on_level_formulas),
        derived("used_up", "Used-up premium", "money", a_priori.used_up_premium, used_up_formula),
        derived("trend", "Trend", "factor", adjustments.trend_factors, trend_formula),
        other.typed(_factor_inputs(triangle, "adjustments", stated.adjustments, 1.0)),
        derived("claims", "Adjusted claims", "money", triangle.latest * adjustments.of_claims, claims_formula),
        derived("today", "At today's level", "percent", a_priori.todays_ratios, lambda row: _today(stated, row)),
        _loss_ratio_column(a_priori, stated),
        derived("prior", "Expected ultimate", "money", a_priori.ultimates, expected_formula),
        column("source", "Source", "text", _sources(a_priori, stated)),
        column("years_back", "Years before the newest", "number", adjustments.years_back).hidden(),
    ]
    title = "Expected losses. On-level brings premium to today's level, and Trend and Other bring claims to it"
    return Table(key=TABLE, title=title, columns=columns)


def _factor_inputs(
    triangle: Triangle, sets: str, typed: dict[int, OriginFactor], automatic: Array | float
) -> list[Input]:
    inputs = []
    for row, old in enumerate(np.broadcast_to(automatic, len(triangle.origins)).tolist()):
        address = {"sets": sets, "segment": triangle.segment, "origin": triangle.origins[row]}
        reason = typed[row].reason if row in typed else ""
        inputs.append(Input(address=address, changed=row in typed, old=old, reason=reason, above=0))
    return inputs


def _today(stated: Stated, row: int) -> str:
    """`cape_cod_ratios`, for the workbook. An origin's own base is raised by 1, as Excel refuses 0 ^ 0."""
    apart = f"ABS({_at('years_back')}-{_at('years_back', row)})"
    weights = f"({ref(BASIS, 'decay', 0)}+({apart}=0))^{apart}"
    nearby = f"SUMPRODUCT({weights}*{_at('claims')})/SUMPRODUCT({weights}*{_at('used_up')})"
    cape_cod = f"IFERROR({nearby},SUM({_at('claims')})/SUM({_at('used_up')}))"
    if not stated.can_type:
        return cape_cod
    typed = ref(BASIS, "todays_loss_ratio", 0)
    return f"IF(ISNUMBER({typed}),{typed},{cape_cod})"


def _loss_ratio_column(a_priori: APriori, stated: Stated) -> Column:
    """Origins that all share a typed ratio take it from the first, so that the workbook changes it in one cell."""
    triangle = a_priori.maturity.triangle
    loss_ratios = a_priori.loss_ratios
    is_shared = not a_priori.from_cape_cod.any() and (loss_ratios == loss_ratios[0]).all()
    formulas: list[str | None] = []
    inputs = []
    for row, origin in enumerate(triangle.origins):
        if a_priori.from_cape_cod[row]:
            formulas.append(
                f"{_at('today', row)}*{_at('on_level', row)}/({_at('trend', row)}*{_at('adjustment', row)})"
            )
        else:
            formulas.append(_at("loss_ratio", 0) if is_shared and row else None)
        field = Input(
            address={"sets": "loss_ratio", "segment": triangle.segment, "origin": origin},
            changed=row in stated.named_rows,
            old=cell(a_priori.automatic_ratios[row]) if stated.common_ratio is None else stated.common_ratio,
            reason=stated.reasons.get(origin, ""),
            at_least=0,
        )
        inputs.append(field)
    in_use = column("loss_ratio", "Loss ratio", "percent", loss_ratios).live(formulas)
    return in_use.typed(inputs) if stated.can_type else in_use


def _sources(a_priori: APriori, stated: Stated) -> Array:
    automatic = "Cape Cod" if stated.settings.get("todays_loss_ratio") is None else "Restated"
    return np.where(a_priori.from_cape_cod, automatic, "Typed")


def _chart_page(a_priori: APriori) -> Page:
    triangle = a_priori.maturity.triangle
    rows = range(len(triangle.origins))
    by_chain_ladder = ratio(a_priori.maturity.chain_ladder(), a_priori.premium)
    formulas = [
        f'IFERROR({latest_ref(triangle, row)}*{factor_formula(a_priori.maturity, row)}/{_at("premium", row)},"")'
        for row in rows
    ]
    columns = [
        column("origin", "Origin", "text", triangle.origins),
        column("chain_ladder", "By the chain ladder", "percent", by_chain_ladder).live(formulas),
        column("a_priori", "A priori", "percent", a_priori.loss_ratios).live(_at("loss_ratio", row) for row in rows),
    ]
    marks = [Mark(kind="points", y="chain_ladder"), Mark(kind="line", y="a_priori")]
    chart = Chart(title="Loss ratios by origin", x="origin", y_title="Loss ratio", marks=marks)
    table = Table(key="a_priori_ratios", title=chart.title, columns=columns)
    return Page(tab=TAB, name="Chart", chart=chart, tables=[table], context=context_of(triangle))


def untyped_notes(a_priori: APriori) -> list[Note]:
    """Which origins fell back on the Cape Cod's loss ratio, in a method that takes a typed one."""
    if a_priori.from_cape_cod.all():
        return [info("No loss ratio was given, so the Cape Cod's is used.")]
    if a_priori.from_cape_cod.any():
        origins = np.array(a_priori.maturity.triangle.origins)[a_priori.from_cape_cod]
        return [info(f"No loss ratio was given for origin {listing(origins)}, so the Cape Cod's is used.")]
    return []


def unfinished_notes(history: RateHistory) -> list[Note]:
    """The rate changes that lack a date or a size."""
    unfinished = [str(change) for change in history.changes if not change.is_whole and not change.is_blank]
    return [warning(f"These rate changes are not used: {listing(unfinished)}.")] if unfinished else []
