"""Each peril's losses by year, from as reported to projected."""

import numpy as np

from engine.core.results import Chart, Column, Context, Mark, Page, Table, column, ref
from engine.pricing.indication.experience import Losses
from engine.pricing.pages.indication.cells import (
    LOADS,
    PERIL_TRENDS,
    PREMIUM,
    in_rows,
    losses_key,
    option_column,
    summed,
    typed_by_key,
)
from engine.pricing.pages.indication.trends import LOSS_ROW, trend_factor_formula
from engine.pricing.review.indication.options import IndicationOptions
from engine.pricing.review.indication.projection import Projection

TAB = "Losses"


def losses_pages(projection: Projection, options: IndicationOptions) -> list[Page]:
    """One for each peril. Joined perils have their loads on a page of their own."""
    pages = []
    for position, losses in enumerate(projection.losses):
        tables = [_losses_table(projection, options, position)]
        if not projection.history.perils:
            tables.append(_loads_table(projection, options))
        marks = [Mark(kind="bars", y="reported"), Mark(kind="bars", y="projected")]
        chart = Chart(title=f"{losses.name}, as reported and projected", x="year", y_title="Losses", marks=marks)
        context = None
        if projection.history.perils:
            context = Context(segment=losses.name, measure="with the cap, development and trend set under Perils")
        pages.append(Page(tab=TAB, name=losses.name, chart=chart, tables=tables, context=context))
    if projection.history.perils:
        pages.append(Page(tab=TAB, name="Caps and loads", tables=[_loads_table(projection, options)]))
    return pages


def _losses_table(projection: Projection, options: IndicationOptions, position: int) -> Table:
    losses = projection.losses[position]
    key = losses_key(position)
    labels = projection.history.years.labels
    columns = [column("year", "Year", "text", labels)]
    if losses.claims is not None:
        columns.append(summed(key, "claims", "Claims", "count", losses.claims.tolist()))
    columns.append(summed(key, "reported", "Reported", "money", losses.reported).as_input())
    ordinary = "{reported}"
    for name, title, part in (("excess", "Large", losses.excess), ("cat", "Catastrophes", losses.catastrophes)):
        if part.any():
            columns.append(summed(key, name, f"Less {title.lower()}", "money", part).as_input())
            ordinary += f"-{{{name}}}"

    development = column("development", "Development", "factor", losses.development).as_input()
    if not projection.history.perils:
        automatic = projection.history.losses[position].development
        development = development.typed(typed_by_key(options, "development", labels, automatic))
    ultimate = f"({ordinary})*{{development}}"
    if losses.a_priori is not None:
        a_priori = f"{ref(LOADS, 'prior_loss_ratio', 0)}*{{{PREMIUM}/earned}}"
        ultimate = f"{ordinary}+{a_priori}*(1-1/{{development}})"
    columns += [development, summed(key, "ultimate", "Ultimate", "money", losses.ultimate, ultimate)]
    columns += _trend_columns(projection, losses, position)
    projected = f"{{ultimate}}*{{trend}}*(1+{ref(LOADS, 'large_loss_load', position)})"
    if losses.unmatched_load:
        projected += f"*(1+{ref(LOADS, 'unmatched_load', position)})"
    columns.append(summed(key, "projected", "Projected, with loads", "money", losses.projected, projected))
    return Table(key=key, title=f"{losses.name}: developed, trended and loaded", columns=columns)


def _trend_columns(projection: Projection, losses: Losses, position: int) -> list[Column]:
    """A peril's claims are each trended from their own date, so its years trended are those that give its factor."""
    key = losses_key(position)
    rows = len(losses.trend)
    factors = column("trend", "Trend factor", "factor", losses.trend)
    if projection.loss_trend:
        return [factors.live(in_rows(key, trend_factor_formula(LOSS_ROW), rows))]
    yearly = projection.history.yearly_trend(position)
    spans = projection.dates.priced_at - projection.dates.average_dates
    if yearly != 1 and (losses.trend > 0).all():
        spans = np.log(losses.trend) / np.log(yearly)
    elif not np.allclose(losses.trend, 1):
        # Recoveries have turned a year's total, and no span gives its factor.
        return [factors.as_input()]
    rate = f"(1+{ref(PERIL_TRENDS, 'frequency', position)})*(1+{ref(PERIL_TRENDS, 'severity', position)})"
    formulas = in_rows(key, f"POWER({rate},{{span}})", rows)
    return [column("span", "Years trended", "number", spans), factors.live(formulas)]


def _loads_table(projection: Projection, options: IndicationOptions) -> Table:
    perils = projection.losses
    if projection.history.perils:
        caps = [peril.cap for peril in projection.history.perils]
        loads = [peril.large_loss_load for peril in perils]
        columns = [
            column("peril", "Peril", "text", [peril.name for peril in perils]),
            column("cap", "Cap", "money", caps),
            column("large_loss_load", "Large-loss load", "percent", loads).as_input(),
        ]
        unmatched = [peril.unmatched_load for peril in perils]
        if any(unmatched):
            columns.append(column("unmatched_load", "For claims on no policy", "percent", unmatched).as_input())
        return Table(key=LOADS, title="Loads", columns=columns)
    (losses,) = perils
    automatic = projection.history.losses[0].large_loss_load
    columns = [option_column(options, "large_loss_load", "percent", losses.large_loss_load, automatic)]
    if projection.history.premium is not None:
        columns.append(option_column(options, "prior_loss_ratio", "percent", options.prior_loss_ratio))
    return Table(key=LOADS, title="The large-loss load, and any a priori for Bornhuetter-Ferguson", columns=columns)
