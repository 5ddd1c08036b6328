"""The page of salvage and subrogation."""

from collections.abc import Sequence

from engine.core.arrays import Array
from engine.core.results import Chart, Column, Findings, Input, Mark, Page, Table, cell, column, metric, ref
from engine.data.triangle import Triangle
from engine.reserving.addresses import placed
from engine.reserving.methods.salvage import Salvage
from engine.reserving.pages.grids import total_of

KEY = "salvage"
# What its typed cells set.
SALVAGE_RATIO = "salvage_ratio"


def salvage_findings(triangle: Triangle, salvage: Salvage, gross_ultimates: Array, reasons: dict[int, str]) -> Findings:
    """`reasons` has an entry for each row whose ratio is typed."""
    rows = range(len(triangle.origins))
    inputs = [
        Input(
            address={"sets": SALVAGE_RATIO, "segment": triangle.segment, "origin": origin},
            changed=row in reasons,
            old=cell(salvage.developed_ratios[row]),
            reason=reasons.get(row, ""),
            at_least=0,
            at_most=1,
        )
        for row, origin in enumerate(triangle.origins)
    ]
    selected = column("ratio", "Selected ratio", "percent", salvage.selected_ratios).typed(inputs)
    gross_formulas = [ref("methods", "selected", row) for row in rows]
    ultimate_formulas = [f"{ref(KEY, 'gross', row)}*{ref(KEY, 'ratio', row)}" for row in rows]
    to_come_formulas = [f"{ref(KEY, 'ultimate', row)}-{ref(KEY, 'received', row)}" for row in rows]
    columns = [
        column("origin", "Origin", "text", triangle.origins),
        _amounts("gross", "Gross ultimate", gross_ultimates, gross_formulas),
        _amounts("received", "Received", salvage.received, [None] * len(rows)),
        column("factor", "Ratio's factor", "factor", salvage.development.to_ultimate[triangle.latest_age]),
        column("developed", "Developed ratio", "percent", salvage.developed_ratios),
        selected.live([None if row in reasons else ref(KEY, "developed", row) for row in rows]),
        _amounts("ultimate", "Ultimate recoveries", salvage.ultimates, ultimate_formulas),
        _amounts("to_come", "Still to receive", salvage.to_come, to_come_formulas),
    ]
    chart = Chart(
        title="Salvage and subrogation, as a share of claims",
        x="origin",
        y_title="Recoveries / gross ultimate",
        marks=[Mark(kind="bars", y="ratio"), Mark(kind="crosses", y="developed")],
    )
    table = Table(key=KEY, title="Salvage and subrogation: the booked figures are gross of it", columns=columns)
    page = Page(tab="Ultimates", name="Salvage", chart=chart, tables=[placed(table, triangle)])
    to_come = metric("salvage", "Salvage still to receive", "money", salvage.to_come.sum(), total_of("to_come", KEY))
    return Findings(metrics=[to_come], pages=[page])


def _amounts(key: str, title: str, amounts: Array, formulas: Sequence[str | None]) -> Column:
    return column(key, title, "money", amounts, amounts.sum()).live([*formulas, total_of(key, KEY)])
