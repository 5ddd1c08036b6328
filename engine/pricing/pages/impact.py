"""A new price against an old one: double lift, loss ratios, and who pays more or less."""

import numpy as np

from engine.core.arrays import Array, ratio
from engine.core.results import Chart, Column, Findings, Mark, Page, Table, column, metric, warning
from engine.data.predictors import Predictor, banded, largest_levels
from engine.pricing.pages.long_factors import MOST_LEVELS, finished
from engine.pricing.tariff.dislocation import Dislocation, double_lift_of

# A rise of fewer per cent than this is rounding.
LEAST_RISE = 1e-9
EXPOSURE_BARS = Mark(kind="bars", y="exposure", backdrop=True)


def double_lift(names: tuple[str, str], first: Array, second: Array, actual: Array, volume: Array, tab: str) -> Page:
    """Rows in order of how far two predictions disagree. The one that follows the actual is the better."""
    first_name, second_name = names
    lift = double_lift_of(first, second, actual, volume)
    columns = [
        column("level", f"{first_name} over {second_name}", "text", lift.bands),
        column("exposure", "Exposure", "money", lift.volumes, lift.volumes.sum()),
        column("first", first_name, "factor", lift.first),
        column("second", second_name, "factor", lift.second),
        column("actual", "Actual", "factor", lift.actual),
    ]
    marks = [
        EXPOSURE_BARS,
        Mark(kind="line", y="first"),
        Mark(kind="line", y="second"),
        Mark(kind="points", y="actual"),
    ]
    title = f"Double lift: {first_name} and {second_name}"
    table = Table(key=f"double_lift:{first_name}:{second_name}", title=title, columns=columns)
    return _page(title, table, "Rate, against its own average", marks, tab)


def impact(
    new: Array, old: Array, old_name: str, losses: Array, volume: Array, predictors: list[Predictor]
) -> Findings:
    """The Impact tab, on the rows that have both prices."""
    compared = (new > 0) & (old > 0) & (volume > 0)
    if not compared.any():
        return Findings(notes=[warning(f"No row has a price from both the tariff and {old_name}.")])
    prices = Dislocation(
        new=np.nan_to_num(new[compared]),
        old=np.nan_to_num(old[compared]),
        losses=np.nan_to_num(losses[compared]),
        volume=np.nan_to_num(volume[compared]),
    )
    pages = _change_pages(prices, old_name)
    pages.append(double_lift(("Tariff", old_name), prices.new, prices.old, prices.losses, prices.volume, "Impact"))
    for predictor in predictors:
        pages.append(_factor_page(prices, old_name, predictor.take(np.flatnonzero(compared))))

    change = prices.percent_change
    metrics = [
        metric("premium_change", f"Change from {old_name}", "percent", prices.new.sum() / prices.old.sum() - 1),
        metric("paying_more", "Rows that pay more", "percent", (change > LEAST_RISE).mean()),
        metric("paying_much_more", "Rows that pay over 20% more", "percent", (change > 20).mean()),
    ]
    notes = []
    left_out = int((~compared & (volume > 0)).sum())
    if left_out:
        text = f"The comparison leaves out {left_out:,} rows with no price above zero in one or the other."
        notes.append(warning(text))
    return Findings(metrics=metrics, pages=pages, notes=notes)


def _change_pages(prices: Dislocation, old_name: str) -> list[Page]:
    columns = _summary(prices, old_name, prices.change_bands())
    changes = Table(key="changes", title=f"Change from {old_name}", columns=columns)
    loss_ratios = Table(key="loss_ratios", title="Loss ratio by change in premium", columns=columns)
    lines = [EXPOSURE_BARS, Mark(kind="line", y="old_loss_ratio"), Mark(kind="line", y="new_loss_ratio")]
    return [
        _page("Who pays more", changes, "Rows", [Mark(kind="bars", y="rows")]).as_answer(),
        _page("Loss ratio by change", loss_ratios, "Loss ratio", lines),
    ]


def _factor_page(prices: Dislocation, old_name: str, predictor: Predictor) -> Page:
    factor = largest_levels(banded(predictor, prices.volume), prices.volume, MOST_LEVELS)
    title = f"Change by {factor.name}"
    table = Table(key=f"changes:{factor.name}", title=title, columns=_summary(prices, old_name, factor))
    table = finished(table, predictor, factor, sort_by="change")
    return _page(title, table, "Change in premium", [EXPOSURE_BARS, Mark(kind="points", y="change")])


def _summary(prices: Dislocation, old_name: str, factor: Predictor) -> list[Column]:
    """Both premiums and their loss ratios, by the factor's levels."""
    old = factor.totals(prices.old)
    new = factor.totals(prices.new)
    claims = factor.totals(prices.losses)
    volumes = factor.totals(prices.volume)
    return [
        column("level", factor.name, "text", factor.levels),
        column("rows", "Rows", "count", factor.totals(), len(prices.new)),
        column("exposure", "Exposure", "money", volumes, volumes.sum()),
        column("old", old_name, "money", old, old.sum()),
        column("new", "Tariff", "money", new, new.sum()),
        column("change", "Change", "percent", ratio(new, old) - 1, new.sum() / old.sum() - 1),
        column("old_loss_ratio", f"Loss ratio on {old_name}", "percent", ratio(claims, old), claims.sum() / old.sum()),
        column("new_loss_ratio", "Loss ratio on the tariff", "percent", ratio(claims, new), claims.sum() / new.sum()),
    ]


def _page(name: str, table: Table, y_title: str, marks: list[Mark], tab: str = "Impact") -> Page:
    chart = Chart(title=table.title, x="level", y_title=y_title, marks=marks)
    return Page(tab=tab, name=name, chart=chart, tables=[table])
