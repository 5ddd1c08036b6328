"""The selections whose table, level or base has gone. They are listed, and never moved to another."""

from collections.abc import Sequence

from engine.core.errors import counted, listing
from engine.core.results import Check, Findings, Page, Table, Tool, column
from engine.pricing.review.selected import SelectedPart
from engine.pricing.tariff.selecting import Selection

PAGE = "Lapsed selections"
REMOVE = Tool(key="remove_lapsed_selections", label="Remove lapsed", about="Remove those that no longer apply.")


def lapsed_findings(parts: Sequence[SelectedPart], selections: Sequence[Selection], tab: str) -> Findings:
    """A page in that tab and a check, if there are any."""
    lapsed = _lapsed(parts, selections)
    if lapsed is None:
        return Findings()
    check = Check(
        id="lapsed_selections",
        title=f"{counted(lapsed.rows, 'selection')} could not be applied",
        evidence=f"Their table, level or base has gone, in {listing(dict.fromkeys(lapsed['table'].values), 3)}.",
        tab=tab,
        page=PAGE,
    )
    return Findings(pages=[Page(tab=tab, name=PAGE, tables=[lapsed], tools=[REMOVE])], checks=[check])


def _lapsed(parts: Sequence[SelectedPart], selections: Sequence[Selection]) -> Table | None:
    """Each typed relativity or share whose address has gone. A share has no level."""
    tables = {(table.selection.part, table.selection.table): table for selected in parts for table in selected.tables}
    rows: list[tuple[Selection, str | None, float | None, str]] = []
    for selection in selections:
        table = tables.get((selection.part, selection.table))
        for cell in table.lapsed if table else selection.relativities:
            rows.append((selection, cell, selection.relativities[cell], selection.reasons.get(cell, "")))
        if table is None and selection.share is not None:
            rows.append((selection, None, selection.share, selection.share_reason))
    if not rows:
        return None
    chosen, cells, values, reasons = zip(*rows, strict=True)
    columns = [
        column("table", "Table", "text", [selection.table for selection in chosen]),
        column("part", "Peril", "text", [selection.part for selection in chosen]),
        column("cell", "Level", "text", cells),
        column("value", "Relativity or share", "factor", values),
        column("base", "Against", "text", [selection.base for selection in chosen]),
        column("reason", "Reason", "text", reasons),
    ]
    return Table(key="lapsed_selections", title="Selections that are not applied", columns=columns)


def without_lapsed(selections: Sequence[Selection], page: Page) -> list[Selection]:
    """Those of the selections that the page of lapsed ones does not list."""
    table = page.tables[0]
    lapsed = set(zip(table["part"].values, table["table"].values, table["cell"].values, strict=True))
    kept = []
    for selection in selections:
        place = (selection.part, selection.table)
        cells = {cell: value for cell, value in selection.relativities.items() if (*place, cell) not in lapsed}
        reasons = {cell: reason for cell, reason in selection.reasons.items() if cell in cells}
        share = None if (*place, None) in lapsed else selection.share
        if cells or share is not None:
            base = selection.base if cells else None
            kept.append(selection.but(relativities=cells, reasons=reasons, share=share, base=base))
    return kept
