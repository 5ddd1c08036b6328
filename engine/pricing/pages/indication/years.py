"""The exhibit by year: projected premium and losses, their ratio, and the weight of each year."""

import numpy as np

from engine.core.arrays import Array
from engine.core.results import Chart, Column, Mark, Page, Table, column, ref
from engine.pricing.indication.experience import weighted_mean, year_weights
from engine.pricing.pages.indication.cells import (
    MIX,
    PREMIUM,
    YEARS,
    in_rows,
    losses_key,
    summed,
    typed_by_key,
    unless_typed,
)
from engine.pricing.pages.indication.methods import break_even_formula
from engine.pricing.review.indication.exhibit import Exhibit
from engine.pricing.review.indication.projection import Projection

TAB = "By year"


def years_page(exhibit: Exhibit) -> Page:
    """With premium it shows loss ratios, and with exposure pure premiums."""
    projection = exhibit.projection
    labels = projection.history.years.labels
    exposure = projection.history.exposure
    losses = projection.projected_losses
    columns = [column("year", "Year", "text", labels)]
    if exposure is not None:
        columns.append(summed(YEARS, "exposure", "Exposure", "count", exposure.tolist()))
    columns += _premium_columns(projection) + _loss_columns(projection)
    if projection.premium and exhibit.premium_weights is not None:
        premium = projection.premium.projected
        weights = exhibit.premium_weights
        columns.append(_mean("loss_ratio", "Loss ratio", "premium", losses / premium, weights, "weight"))
        columns.append(_weights(exhibit, "weight", "Weight", "premium", premium, weights))
    if exposure is not None and exhibit.exposure_weights is not None:
        weights = exhibit.exposure_weights
        columns.append(_mean("pure_premium", "Pure premium", "exposure", losses / exposure, weights, "exposure_weight"))
        by_exposure = _weights(exhibit, "exposure_weight", "Its weight", "exposure", exposure, weights)
        if projection.premium:
            # Each weight is typed once, beside the loss ratio.
            formulas = [formula or ref(YEARS, "weight", row) for row, formula in enumerate(by_exposure.formulas)]
            by_exposure = by_exposure.live(formulas).model_copy(update={"inputs": {}})
        columns.append(by_exposure if exhibit.answer is exhibit.pure_premium else by_exposure.hidden())
    if projection.claims is not None:
        claims = summed(YEARS, "claims", "Claims", "count", projection.claims.tolist(), _all(projection, "claims"))
        columns.append(claims.hidden())
    chart, drawn = _chart(exhibit)
    table = Table(key=YEARS, title="Each year, carried to the period priced", columns=[*columns, *drawn])
    return Page(tab=TAB, chart=chart, tables=[table]).as_answer()


def _all(projection: Projection, key: str) -> str:
    """A column of every peril's table, added up."""
    return "+".join(f"{{{losses_key(position)}/{key}}}" for position in range(len(projection.losses)))


def _premium_columns(projection: Projection) -> list[Column]:
    premium = projection.premium
    if premium is None or projection.rates is None:
        return []
    columns = [
        summed(YEARS, "current", "On-level", "money", premium.at_current_rates, f"{{{PREMIUM}/current}}"),
        summed(YEARS, "premium", "Projected premium", "money", premium.projected, f"{{{PREMIUM}/projected}}"),
    ]
    if projection.rates.was_charged:
        columns.insert(0, summed(YEARS, "earned", "Earned premium", "money", premium.earned, f"{{{PREMIUM}/earned}}"))
    return columns


def _loss_columns(projection: Projection) -> list[Column]:
    ultimate = np.sum([peril.ultimate for peril in projection.losses], axis=0)
    projected = _all(projection, "projected")
    if projection.mix:
        projected = f"({projected})*{{{MIX}/on_losses}}"
    is_whole = not any(peril.excess.any() or peril.catastrophes.any() for peril in projection.losses)
    ultimate_title = "Ultimate" if is_whole else "Ultimate, capped"
    return [
        summed(YEARS, "reported", "Reported", "money", projection.reported, _all(projection, "reported")),
        summed(YEARS, "ultimate", ultimate_title, "money", ultimate, _all(projection, "ultimate")),
        summed(YEARS, "losses", "Projected losses", "money", projection.projected_losses, projected),
    ]


def _chart(exhibit: Exhibit) -> tuple[Chart, list[Column]]:
    """With the columns that only it needs."""
    projection = exhibit.projection
    count = len(projection.reported)
    if projection.premium is None or exhibit.loss_ratio is None:
        as_reported = column("as_reported", "As reported", "money", projection.reported / projection.history.exposure)
        marks = [Mark(kind="bars", y="pure_premium"), Mark(kind="line", y="as_reported")]
        chart = Chart(title="Projected pure premium", x="year", y_title="Losses per unit of exposure", marks=marks)
        return chart, [as_reported.live(in_rows(YEARS, "{reported}/{exposure}", count)).hidden()]
    as_reported = column("as_reported", "As reported", "percent", projection.reported / projection.premium.earned)
    needed = column("needed", "For no change in rates", "percent", [exhibit.loss_ratio.break_even] * count)
    marks = [Mark(kind="bars", y="loss_ratio"), Mark(kind="line", y="as_reported"), Mark(kind="dashed", y="needed")]
    chart = Chart(title="Projected loss ratio at current rates", x="year", y_title="Loss ratio", marks=marks)
    return chart, [
        as_reported.live(in_rows(YEARS, f"{{reported}}/{{{PREMIUM}/earned}}", count)).hidden(),
        needed.live([break_even_formula(exhibit)] * count).hidden(),
    ]


def _mean(key: str, title: str, volume: str, values: Array, weights: Array, weight_key: str) -> Column:
    """Losses over a volume, with their weighted mean as the total."""
    mean = f"SUMPRODUCT({ref(YEARS, key)},{ref(YEARS, weight_key)})/SUM({ref(YEARS, weight_key)})"
    formulas = [*in_rows(YEARS, f"{{losses}}/{{{volume}}}", len(values)), mean]
    total = weighted_mean(values, weights)
    return column(key, title, "percent" if volume == "premium" else "money", values, total).live(formulas)


def _weights(exhibit: Exhibit, key: str, title: str, volume_key: str, volume: Array, weights: Array) -> Column:
    """`year_weights`, cell by cell."""
    labels = exhibit.projection.history.years.labels
    automatic = year_weights(volume, np.full(len(labels), np.nan))
    inputs = typed_by_key(exhibit.options, "weights", labels, automatic)
    typed = [ref(YEARS, key, row) for row, field in enumerate(inputs) if field.changed]
    free = [ref(YEARS, volume_key, row) for row, field in enumerate(inputs) if not field.changed]
    each = f"{{{volume_key}}}/SUM({ref(YEARS, volume_key)})"
    if typed:
        each = f"MAX(0,1-{'-'.join(typed)})*{{{volume_key}}}/({'+'.join(free)})"
    formulas = [*unless_typed(inputs, in_rows(YEARS, each, len(labels))), f"SUM({ref(YEARS, key)})"]
    return column(key, title, "percent", weights, weights.sum()).typed(inputs).live(formulas)
