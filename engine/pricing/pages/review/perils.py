"""The table of perils, in which each one's assumptions are typed, and the walk from reported claims to their cost."""

from collections.abc import Sequence
from datetime import date
from typing import Any

import numpy as np

from engine.core.arrays import ratio
from engine.core.results import Address, Cell, Chart, Column, Input, Mark, Page, Table, column
from engine.data.experience import Rate
from engine.prepare.peril_edits import address_of, reason_for, settings_in
from engine.prepare.perils import Basis
from engine.prepare.splitting import EVERY_ROW, OUTSIDE_COVER, chosen_for
from engine.pricing.review.peril_years import PerilYears

PERILS_TAB = "Perils"
BY_YEAR_TAB = "By year"
NO_CAP = "None"
Steps = Sequence[dict[str, Any]]


def written(day: date | None) -> str:
    """As 31 December 2026."""
    return f"{day.day} {day:%B %Y}" if day else ""


def typed_cell(steps: Steps, address: Address, changed: bool, old: Cell, **limits: Any) -> Input:
    """An assumption's cell, with the reason that its step holds."""
    return Input(address=address, changed=changed, old=old, reason=reason_for(steps, address), **limits)


def _is_typed(steps: Steps, kind: str, setting: str, peril: str) -> bool:
    return chosen_for((settings_in(steps, kind) or {}).get(setting, {}), peril) is not None


def development_cell(steps: Steps, experience: PerilYears, position: int) -> Input:
    """The factor of one peril and year."""
    year = experience.years[position]
    development = experience.peril.record.development
    automatic = development.automatic if development else {}
    old = automatic.get(year, float(experience.development[position]))
    return typed_cell(steps, address_of("factors", experience.peril.name, year), year in automatic, old, above=0)


def perils_page(perils: list[PerilYears], steps: Steps, basis: Basis) -> Page:
    """One row for each peril."""
    reported = [experience.reported.sum() for experience in perils]
    counts = [experience.reported_count.sum() for experience in perils]
    costs = [experience.cost.sum() for experience in perils]
    columns = [
        column("peril", "Peril", "text", [experience.peril.name for experience in perils]),
        column("claims", "Claims", "count", counts, sum(counts)),
        column("reported", "Reported", "money", reported, sum(reported)),
        *_cap_columns(perils, steps),
        *_development_columns(perils, steps),
        _trend_column(perils, steps, "frequency", "Frequency trend"),
        _trend_column(perils, steps, "severity", "Severity trend"),
    ]
    unmatched = [experience.peril.unmatched_loading for experience in perils]
    if any(unmatched):
        columns.append(column("unmatched", "Unmatched", "percent", unmatched))
    columns.append(column("cost", "Cost", "money", costs, sum(costs)))
    if len(perils) > 1:
        columns.append(_cover_column(perils, steps))
    chart = Chart(
        title="Claims as reported, and their cost once developed, trended and loaded",
        x="peril",
        y_title="Amount",
        marks=[Mark(kind="bars", y="reported"), Mark(kind="bars", y="cost")],
    )
    table = Table(
        key="perils", title="Each peril's assumptions. Trends are for a year, and a cap of 0 is none", columns=columns
    )
    return Page(tab=PERILS_TAB, chart=chart, tables=[table, _basis_table(basis)]).as_answer()


def _cap_columns(perils: list[PerilYears], steps: Steps) -> list[Column]:
    caps = []
    loadings = []
    for experience in perils:
        name = experience.peril.name
        capping = experience.peril.record.capping
        is_typed = _is_typed(steps, "peril_caps", "caps", name)
        caps.append(typed_cell(steps, address_of("caps", name), is_typed, capping.automatic_cap or NO_CAP, at_least=0))
        is_typed = capping.typed_loading is not None
        loadings.append(typed_cell(steps, address_of("loadings", name), is_typed, experience.excess, at_least=0))
    shares = [experience.peril.large_loss_loading for experience in perils]
    return [
        column("cap", "Cap", "money", [experience.peril.cap or NO_CAP for experience in perils]).typed(caps),
        column("loading", "Loading", "percent", shares).typed(loadings),
    ]


def _development_columns(perils: list[PerilYears], steps: Steps) -> list[Column]:
    """That of the latest year. The other years are on a tab of their own."""
    years = perils[0].years
    if not years:
        return []
    latest = len(years) - 1
    factors = [experience.development[latest] for experience in perils]
    cells = [development_cell(steps, experience, latest) for experience in perils]
    return [column("development", f"{years[latest]} to ultimate", "factor", factors).typed(cells)]


def _trend_column(perils: list[PerilYears], steps: Steps, setting: str, title: str) -> Column:
    selected = []
    cells = []
    for experience in perils:
        name = experience.peril.name
        rate: Rate = getattr(experience.peril.record.trend, setting, Rate())
        selected.append(rate.selected)
        is_typed = _is_typed(steps, "peril_trend", setting, name)
        cells.append(typed_cell(steps, address_of(setting, name), is_typed, rate.automatic, above=-1, at_most=5))
    return column(setting, title, "percent", selected).typed(cells if perils[0].years else [])


def _cover_column(perils: list[PerilYears], steps: Steps) -> Column:
    cells: list[Input | None] = []
    for experience in perils:
        peril = experience.peril
        is_typed = _is_typed(steps, "join", "covers", peril.name)
        cell = typed_cell(steps, address_of("covers", peril.name), is_typed, peril.record.automatic_cover or EVERY_ROW)
        cells.append(None if peril.name == OUTSIDE_COVER else cell)
    return column("cover", "Cover", "text", [experience.peril.cover or EVERY_ROW for experience in perils]).typed(cells)


def _basis_table(basis: Basis) -> Table:
    lines = {
        "Valuation date": written(basis.valuation) or "Not known",
        "Rates effective": written(basis.effective),
        "Cost level": written(basis.cost_level) or "As the claims occurred",
    }
    stated = {label: text for label, text in lines.items() if text}
    columns = [column("item", "Basis", "text", stated), column("basis", "As taken", "text", stated.values())]
    return Table(key="perils_basis", title="Basis", columns=columns)


def year_page(experience: PerilYears) -> Page:
    """Once at one cost level, the years' costs should differ only by chance and by mix."""
    labels = [*map(str, experience.years), "Undated" if experience.years else "All"]
    shown = np.append(np.ones(len(experience.years), bool), experience.reported[-1] or experience.exposure[-1]) > 0

    def summed(key: str, title: str, meaning: Any, values: Any) -> Column:
        return column(key, title, meaning, values[shown], values.sum())

    def rate(key: str, title: str, meaning: Any, top: Any, bottom: Any) -> Column:
        return column(key, title, meaning, ratio(top, bottom)[shown], ratio(top.sum(), bottom.sum(keepdims=True))[0])

    columns = [
        column("year", "Year", "text", np.array(labels)[shown]),
        summed("exposure", "Exposure", "count", experience.exposure),
        summed("claims", "Claims", "count", experience.reported_count),
        summed("reported", "Reported", "money", experience.reported),
        summed("capped", "Capped", "money", experience.capped),
        rate("development", "Development", "factor", experience.developed, experience.capped),
        rate("trend", "Trend", "factor", experience.trended, experience.developed),
        summed("cost", "Cost, loaded", "money", experience.cost),
        rate("reported_rate", "Reported rate", "money", experience.reported, experience.exposure),
        rate("cost_rate", "Cost rate", "money", experience.cost, experience.exposure),
    ]
    name = experience.peril.name
    title = f"{name}: claims for each year of exposure, as reported and at the cost level priced"
    marks = [
        Mark(kind="bars", y="exposure", backdrop=True),
        Mark(kind="line", y="reported_rate"),
        Mark(kind="line", y="cost_rate"),
    ]
    chart = Chart(title=title, x="year", y_title="For each year of exposure", marks=marks)
    table = Table(key=f"peril_years:{name}", title=f"{name} by year", columns=columns)
    return Page(tab=BY_YEAR_TAB, name=name, chart=chart, tables=[table])
