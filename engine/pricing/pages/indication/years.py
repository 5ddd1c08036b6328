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

TAB = "By year"


def years_page(exhibit: Exhibit) -> Page:
    """With premium it shows loss ratios, and with exposure pure premiums."""
    projection = exhibit.projection
    labels = projection.history.years.labels
    exposure = projection.history.exposure
    perils = [losses_key(position) for position in range(len(projection.losses))]
    losses = projection.projected_losses
    each_loss = "+".join(f"{{{peril}/projected}}" for peril in perils)
    if projection.mix:
        each_loss = f"({each_loss})*{{{MIX}/on_losses}}"
    reported = np.sum([peril.reported for peril in projection.losses], axis=0)

    columns = [column("year", "Year", "text", labels)]
    if exposure is not None:
        columns.append(summed(YEARS, "exposure", "Exposure", "count", exposure.tolist()))
    if projection.claims is not None:
        each_count = "+".join(f"{{{peril}/claims}}" for peril in perils)
        columns.append(summed(YEARS, "claims", "Claims", "count", projection.claims.tolist(), each_count))
    if projection.premium:
        premium = projection.premium.projected
        columns.append(summed(YEARS, "premium", "Projected premium", "money", premium, f"{{{PREMIUM}/projected}}"))
    columns.append(summed(YEARS, "losses", "Projected losses", "money", losses, each_loss))
    if projection.premium and exhibit.premium_weights is not None:
        ratios = _mean("loss_ratio", "Loss ratio", "premium", losses / premium, exhibit.premium_weights, "weight")
        columns += [ratios, _weights(exhibit, "weight", "Weight", "premium", premium, exhibit.premium_weights)]
    if exposure is not None and exhibit.exposure_weights is not None:
        weights = exhibit.exposure_weights
        columns.append(_mean("pure_premium", "Pure premium", "exposure", losses / exposure, weights, "exposure_weight"))
        by_exposure = _weights(exhibit, "exposure_weight", "Its weight", "exposure", exposure, weights)
        if projection.premium:
            # Each weight is typed once, beside the loss ratio.
            formulas = [formula or ref(YEARS, "weight", row) for row, formula in enumerate(by_exposure.formulas)]
            by_exposure = by_exposure.live(formulas).model_copy(update={"inputs": {}})
        columns.append(by_exposure)

    each_reported = "+".join(f"{{{peril}/reported}}" for peril in perils)
    if projection.premium and exhibit.loss_ratio:
        as_reported = column("as_reported", "As reported", "percent", reported / projection.premium.earned)
        formulas = in_rows(YEARS, f"({each_reported})/{{{PREMIUM}/earned}}", len(labels))
        needed = column("needed", "For no change in rates", "percent", [exhibit.loss_ratio.break_even] * len(labels))
        columns += [
            as_reported.live(formulas).hidden(),
            needed.live([break_even_formula(exhibit)] * len(labels)).hidden(),
        ]
        marks = [Mark(kind="bars", y="loss_ratio"), Mark(kind="line", y="as_reported"), Mark(kind="dashed", y="needed")]
        chart = Chart(title="Projected loss ratio at current rates", x="year", y_title="Loss ratio", marks=marks)
    else:
        assert exposure is not None
        as_reported = column("as_reported", "As reported", "money", reported / exposure)
        columns.append(as_reported.live(in_rows(YEARS, f"({each_reported})/{{exposure}}", len(labels))).hidden())
        marks = [Mark(kind="bars", y="pure_premium"), Mark(kind="line", y="as_reported")]
        chart = Chart(title="Projected pure premium", x="year", y_title="Losses per unit of exposure", marks=marks)
    table = Table(key=YEARS, title="Each year, carried to the period priced", columns=columns)
    return Page(tab=TAB, chart=chart, tables=[table]).as_answer()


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
