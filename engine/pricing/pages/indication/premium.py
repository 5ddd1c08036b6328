"""Premium at current rates, the rate changes behind it, and the step to the renewals' mix."""

import numpy as np

from engine.core.results import Chart, Column, Context, Input, Mark, Page, Table, column, ref
from engine.pricing.indication.on_level import OnLevel
from engine.pricing.pages.indication.cells import (
    MIX,
    PREMIUM,
    RATE_CHANGES,
    SPARE_ROWS,
    YEARS,
    grid_input,
    in_rows,
    summed,
    typed_by_key,
    unless_typed,
)
from engine.pricing.pages.indication.trends import PREMIUM_ROW, trend_factor_formula
from engine.pricing.pages.indication.trends import TAB as TREND_TAB
from engine.pricing.review.indication.options import IndicationOptions
from engine.pricing.review.indication.projection import Projection
from engine.pricing.review.indication.rate_history import PastChange, RateHistory

TAB = "Premium"
ON_LEVEL_PAGE = "On-level premium"
CHANGES_PAGE = "Rate changes"
MIX_PAGE = "Mix"
PORTIONS = "indication_portions"


def premium_pages(projection: Projection, options: IndicationOptions) -> list[Page]:
    """None of them without premium."""
    if projection.rates is None:
        return []
    changes = Page(tab=TAB, name=CHANGES_PAGE, tables=[_changes_table(projection.changes, options)])
    pages = [_on_level_page(projection, options), changes]
    if by_change := projection.rates.by_change:
        pages.append(Page(tab=TAB, name="Rate levels", tables=[_portions_table(projection, by_change)]))
    return pages


def _on_level_page(projection: Projection, options: IndicationOptions) -> Page:
    premium = projection.premium
    rates = projection.rates
    assert premium is not None and rates is not None
    labels = projection.history.years.labels
    count = len(labels)
    inputs = typed_by_key(options, "on_level", labels, rates.factors)
    on_level = column("on_level", "On-level factor", "factor", premium.on_level).typed(inputs)
    if rates.by_change:
        on_level = on_level.live(unless_typed(inputs, in_rows(PORTIONS, "{factor}", count)))
    earned_title = "Earned premium" if rates.was_charged else "Worked-out premium"
    columns = [
        column("year", "Year", "text", labels),
        summed(PREMIUM, "earned", earned_title, "money", premium.earned).as_input(),
        on_level,
        summed(PREMIUM, "current", "On-level premium", "money", premium.at_current_rates, "{earned}*{on_level}"),
    ]
    each = "{current}*{trend}"
    if projection.mix:
        each += "*{mix}"
        mix = column("mix", "Mix factor", "factor", premium.mix)
        columns.append(mix.live(in_rows(MIX, "{on_premium}", count)))
    trend = column("trend", "Trend factor", "factor", premium.trend)
    columns.append(trend.live(in_rows(PREMIUM, trend_factor_formula(PREMIUM_ROW), count)))
    columns.append(summed(PREMIUM, "projected", "Projected premium", "money", premium.projected, each))
    marks = [Mark(kind="bars", y="earned"), Mark(kind="bars", y="current")]
    chart = Chart(title="Premium as earned, and at current rates", x="year", y_title="Premium", marks=marks)
    table = Table(key=PREMIUM, title=f"On-level premium, {rates.basis}", columns=columns)
    context = None
    if projection.mix and projection.mix.is_to_renewals:
        context = Context(measure="The mix factor ends at the renewals' premium, whatever the on-level factors are")
    return Page(tab=TAB, name=ON_LEVEL_PAGE, chart=chart, tables=[table], context=context)


def _level_refs(history: RateHistory) -> list[str]:
    """Each rate level, from the one before any change."""
    return ["1", *(ref(RATE_CHANGES, "level", row) for row in history.counted_rows)]


def _changes_table(history: RateHistory, options: IndicationOptions) -> Table:
    typed = len(options.rate_history)
    blanks = [PastChange(effective=None, change=None, typed_row=row) for row in range(typed, typed + SPARE_ROWS)]
    rows = [*history.rows, *blanks]
    levels = np.full(len(rows), np.nan)
    levels[history.counted_rows] = np.cumprod(1 + history.changes)
    formulas: list[str | None] = [None] * len(rows)
    for row, level_before in zip(history.counted_rows, _level_refs(history), strict=False):
        formulas[row] = f"{level_before}*(1+{ref(RATE_CHANGES, 'change', row)})"

    date_inputs: list[Input | None] = []
    size_inputs = []
    for past in rows:
        if past.typed_row is None:
            date_inputs.append(None)
            size_inputs += typed_by_key(options, "rate_change_sizes", [str(past.effective)], [past.filed or 0])
        else:
            date_inputs.append(grid_input(options, "rate_history", "effective", past.typed_row, "date"))
            size_inputs.append(grid_input(options, "rate_history", "change", past.typed_row))
    notes = [past.unused or field.reason or None for past, field in zip(rows, size_inputs, strict=True)]
    dates = [past.effective.isoformat() if past.effective else None for past in rows]
    columns = [
        column("effective", "Policies written from", "text", dates).typed(date_inputs),
        column("change", "Rate change", "percent", [past.change for past in rows]).typed(size_inputs),
        column("level", "Rate level", "factor", levels).live(formulas),
        column("note", "Note", "text", notes),
    ]
    title = "Rate changes. In a workbook their sizes recalculate, and their dates do not"
    return Table(key=RATE_CHANGES, title=title, columns=columns)


def _portions_table(projection: Projection, by_change: OnLevel) -> Table:
    history = projection.changes
    labels = projection.history.years.labels
    levels = _level_refs(history)
    titles = ["At first", *(f"From {history.rows[row].effective}" for row in history.counted_rows)]
    columns = [column("year", "Year", "text", labels)]
    for position, title in enumerate(titles):
        columns.append(column(f"level_{position}", title, "percent", by_change.portions[:, position]))
    average = "+".join(f"{{level_{position}}}*{level}" for position, level in enumerate(levels))
    averages = column("average", "Average level", "factor", by_change.average_levels)
    factors = column("factor", "On-level factor", "factor", by_change.factors)
    columns.append(averages.live(in_rows(PORTIONS, average, len(labels))))
    columns.append(factors.live(in_rows(PORTIONS, f"{levels[-1]}/{{average}}", len(labels))))
    return Table(key=PORTIONS, title="The share of each year that was earned at each rate level", columns=columns)


def mix_pages(projection: Projection) -> list[Page]:
    """`Mix`, if there is a step in mix."""
    mix = projection.mix
    if mix is None:
        return []
    labels = projection.history.years.labels
    count = len(labels)

    def target(key: str, value: float | None) -> Column:
        formula = None if mix.is_to_renewals else ref(MIX, key, count - 1)
        return column(f"target_{key}", f"{mix.target.capitalize()} {key}", "money", [value] * count).live(
            [formula] * count
        )

    on_losses = column("on_losses", "Factor on losses", "factor", mix.on_losses)
    columns = [
        column("year", "Year", "text", labels),
        column("risk", "Average risk premium", "money", mix.risk),
        target("risk", mix.target_risk),
        on_losses.live(in_rows(MIX, "{target_risk}/{risk}", count)),
    ]
    marks = [Mark(kind="line", y="on_losses")]
    if mix.premium is not None:
        average = in_rows(MIX, f"{{{PREMIUM}/current}}/{{{YEARS}/exposure}}", count)
        on_premium = column("on_premium", "Factor on premium", "factor", mix.on_premium)
        columns += [
            column("premium", "Average on-level premium", "money", mix.premium).live(average),
            target("premium", mix.target_premium),
            on_premium.live(in_rows(MIX, "{target_premium}/{premium}", count)),
        ]
        marks.append(Mark(kind="line", y="on_premium"))
    title = f"From each year's mix of business to {mix.target}"
    chart = Chart(title=title, x="year", y_title="Factor", marks=marks)
    return [Page(tab=TREND_TAB, name=MIX_PAGE, chart=chart, tables=[Table(key=MIX, title=title, columns=columns)])]
