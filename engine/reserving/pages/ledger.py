"""The Ledger tab of a close, which ties the latest diagonal to the file."""

import numpy as np

from engine.core.arrays import Array
from engine.core.results import Check, Findings, Page, Table, column
from engine.data.book import Book
from engine.data.building.ledger import Tie
from engine.data.triangle import Triangle

TAB = "Ledger"
PAGE = "File to triangles"
# A difference below this share of the amounts that were added up is rounding.
ROUNDING = 1e-9


def ledger_findings(book: Book) -> Findings:
    """From each column's total in the file to the triangles, in all and by segment."""
    ties = book.ledger.ties
    diagonals = [_latest_by_segment(book, tie) for tie in ties]
    differences = [_difference(tie, diagonal) for tie, diagonal in zip(ties, diagonals, strict=True)]
    tables = [_steps_table(ties, diagonals, differences)]
    if len(book.ledger.keys) > 1:
        columns = [column("segment", "Segment", "text", [" ".join(key) for key in book.ledger.keys])]
        for position, (tie, diagonal, difference) in enumerate(zip(ties, diagonals, differences, strict=True)):
            columns.append(column(f"latest{position}", f"Latest {tie.column}", "money", diagonal, diagonal.sum()))
            columns.append(column(f"difference{position}", "Unexplained", "money", difference, difference.sum()))
        tables.append(Table(key="ledger_segments", title="By segment", columns=columns))

    checks = []
    for tie, difference in zip(ties, differences, strict=True):
        if difference.any():
            segment = " ".join(book.ledger.keys[int(np.abs(difference).argmax())])
            most = f", most of it in {segment}" if segment else ""
            evidence = f"{np.abs(difference).sum():,.2f} of '{tie.column}' is unexplained{most}."
            title = "The triangles do not tie to the file"
            checks.append(Check(id="ledger", title=title, evidence=evidence, tab=TAB, page=PAGE))
    return Findings(pages=[Page(tab=TAB, name=PAGE, tables=tables)], checks=checks)


def _latest(triangle: Triangle, tie: Tie) -> float:
    if tie.measure == "case" and triangle.basis != "case":
        return float(np.nansum(triangle.need("reported").latest - triangle.need("paid").latest))
    return float(np.nansum(triangle.companions.get(tie.measure or "", triangle).latest))


def _latest_by_segment(book: Book, tie: Tie) -> Array:
    """By the file's segments, so attritional and large claims count together."""
    positions = {key: position for position, key in enumerate(book.ledger.keys)}
    label_count = len(book.ledger.keys[0])
    totals = np.zeros(len(positions))
    for key, triangle in book.triangles.items():
        totals[positions[key[:label_count]]] += _latest(triangle, tie)
    return totals


def _difference(tie: Tie, diagonal: Array) -> Array:
    difference = diagonal - tie.expected
    scale = max(np.abs(tie.as_prepared).max(), np.abs(diagonal).max(), 1)
    return np.where(np.abs(difference) > ROUNDING * scale, difference, 0)


def _steps_table(ties: list[Tie], diagonals: list[Array], differences: list[Array]) -> Table:
    """A deduction that no column needs is left out."""
    deductions = {
        "Changed by preparation steps": [tie.as_prepared.sum() - tie.in_file for tie in ties],
        "Dated after the valuation": [-tie.later.sum() for tie in ties],
        "Dated before their origin began": [-tie.too_early.sum() for tie in ties],
        "Replaced by a later figure to date": [-tie.replaced.sum() for tie in ties],
    }
    rounding = ROUNDING * max(abs(tie.in_file) for tie in ties)
    rows = {
        "Total in the file": [tie.in_file for tie in ties],
        **{label: amounts for label, amounts in deductions.items() if np.abs(amounts).max() > rounding},
        "Unexplained": [difference.sum() for difference in differences],
        "Latest diagonal": [diagonal.sum() for diagonal in diagonals],
    }
    columns = [column("item", "Item", "text", rows)]
    for position, tie in enumerate(ties):
        amounts = [figures[position] + 0.0 for figures in rows.values()]
        columns.append(column(f"amount{position}", tie.column, "money", amounts))
    return Table(key="close_ledger", title="From the file to the latest diagonal", columns=columns)
