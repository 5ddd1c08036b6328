"""Which text goes into which cell when a block is pasted or filled."""

import csv
import io
from collections.abc import Collection

from gui.views.input_cells import Spot


def pasted_block(text: str) -> list[list[str]]:
    """The rows of cells in the tabbed lines that a spreadsheet copies. An empty line is one blank cell."""
    try:
        return [row or [""] for row in csv.reader(io.StringIO(text, newline=""), "excel-tab")]
    except csv.Error:
        # A page of prose, which is then refused as any bad entry is.
        return [[text]]


def laid_over(block: list[list[str]], selected: Collection[Spot]) -> dict[Spot, str]:
    """As in Excel, one cell goes into all that are selected, and a larger block starts at the top left of them."""
    if len(block) == 1 and len(block[0]) == 1:
        return dict.fromkeys(selected, block[0][0])
    top = min(row for row, _ in selected)
    left = min(column for _, column in selected)
    return {(top + row, left + column): text for row, line in enumerate(block) for column, text in enumerate(line)}


def fill_sources(selected: Collection[Spot], downwards: bool) -> dict[Spot, Spot]:
    """For each cell to fill, the one that it copies: the first selected in its column, or in its row.

    As in Excel, a selection only one cell deep copies the cell before it.
    """
    lines: dict[int, list[Spot]] = {}
    for row, column in sorted(selected):
        lines.setdefault(column if downwards else row, []).append((row, column))
    sources: dict[Spot, Spot] = {}
    for first, *rest in lines.values():
        row, column = first
        before = (row - 1, column) if downwards else (row, column - 1)
        if rest:
            sources |= dict.fromkeys(rest, first)
        elif min(before) >= 0:
            sources[first] = before
    return sources
