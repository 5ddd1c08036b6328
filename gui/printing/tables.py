"""Tables in print. A long one repeats its header on each page, and a wide one its first column in each part."""

import re
from dataclasses import dataclass

from PySide6.QtCore import QRectF
from PySide6.QtGui import QColor, QFont

from engine.export.report_parts import Shown
from engine.export.series import GRID, INK
from gui.printing.paper import BODY, Paper, font

SIZES = (11, 10, 9, 8)
# On each side of a cell, as a share of the size of the print.
PADDING = 0.45
# What a column may gain where the page has room.
MOST_SPARE = 24
BOLD = ("total", "changed")
ROW_GAP = 3
HEADER_FILL = "#EEF2F6"
FILLS = {"projected": "#FFF1D6", "input": "#E8F3FB", "changed": "#E8F3FB"}
INKS = {"struck": "#777777", "input": "#0000C0", "changed": "#0000C0"}
# The share of the page's width at which a column's text wraps: in a list of pairs, and in any other table.
WIDEST_OF_TWO = 0.62
WIDEST = 0.3
# A table is not begun at the foot of a page with room for fewer rows than this, and a short one is not split.
ROWS_KEPT_TOGETHER = 14
_UNBROKEN = re.compile(r"(\S{40})(?=\S)")


@dataclass(frozen=True)
class PrintedTable:
    """With no `titles` it has no header."""

    caption: str
    titles: list[str]
    on_right: list[bool]
    rows: list[list[Shown]]


@dataclass(frozen=True)
class _Layout:
    """The size of the print, and the width of each column that is printed."""

    size: int
    widths: dict[int, float]

    @property
    def padding(self) -> float:
        return PADDING * self.size


def print_table(paper: Paper, table: PrintedTable) -> None:
    """At the paper's current place, in the largest print that fits across. If none does, in parts."""
    for size in SIZES:
        widths = [_width(paper, table, column, size) for column in range(len(table.on_right))]
        if sum(widths) <= paper.width:
            break
    spare = min(max(paper.width - sum(widths) - 1, 0) / len(widths), MOST_SPARE)
    widths = [width + spare for width in widths]
    for part, columns in enumerate(_parts(widths, paper.width)):
        caption = f"{table.caption} (continued)" if part else table.caption
        _print_part(paper, table, caption, _Layout(size, {column: widths[column] for column in columns}))


def _width(paper: Paper, table: PrintedTable, column: int, size: int) -> float:
    """Enough for its longest cell, and for its title on two lines."""
    cells = [row[column] for row in table.rows]
    longest = sorted(cells, key=lambda cell: len(cell.text))[-3:]
    if not table.on_right[column]:
        # Letters differ in width, so the word with most of them may not be the widest.
        longest = list(set(cells))
    in_bold = [cell for cell in cells if cell.look in BOLD]
    needs = [paper.text_width(cell.text, _font(cell, size)) for cell in longest + in_bold]
    if table.titles:
        title = table.titles[column]
        bold = font(size, bold=True)
        needs += [paper.text_width(word, bold) for word in title.split()]
        needs.append(0.6 * paper.text_width(title, bold))
    widest = WIDEST_OF_TWO if len(table.on_right) <= 2 else WIDEST
    return min(max(needs, default=0) + 2 * PADDING * size + 1, widest * paper.width)


def _parts(widths: list[float], room: float) -> list[list[int]]:
    parts = [[0]]
    for column in range(1, len(widths)):
        if len(parts[-1]) > 1 and sum(widths[taken] for taken in parts[-1]) + widths[column] > room:
            parts.append([0])
        parts[-1].append(column)
    return parts


def _print_part(paper: Paper, table: PrintedTable, caption: str, layout: _Layout) -> None:
    header = [Shown(title, "total", HEADER_FILL) for title in table.titles]
    heights = [_height(paper, row, layout) for row in table.rows]
    header_height = _height(paper, header, layout) if header else 0
    paper.keep_room(3 * BODY + header_height + sum(heights[:ROWS_KEPT_TOGETHER]))
    paper.top += 6
    for index, (row, height) in enumerate(zip(table.rows, heights, strict=True)):
        is_past_the_foot = index > 0 and paper.top + height > paper.height
        if is_past_the_foot:
            paper.turn()
        if index == 0 or is_past_the_foot:
            paper.paragraph(f"{table.caption} (continued)" if index else caption, font(BODY, bold=True))
            if header:
                _print_row(paper, header, layout, table.on_right, header_height)
        _print_row(paper, row, layout, table.on_right, height)
    paper.top += 8


def _font(cell: Shown, size: int) -> QFont:
    return font(size, bold=cell.look in BOLD, italic=cell.look == "projected", struck=cell.look == "struck")


def _wrappable(text: str) -> str:
    """A hash has no spaces at which to wrap."""
    return _UNBROKEN.sub("\\1\u200b", text)


def _height(paper: Paper, row: list[Shown], layout: _Layout) -> float:
    height = paper.text_height("0", font(layout.size), paper.width)
    for column, width in layout.widths.items():
        cell = row[column]
        room = width - 2 * layout.padding
        # Hardly a letter is wider than the font is high, so a short text needs no measuring.
        if len(cell.text) * layout.size > room or "\n" in cell.text:
            height = max(height, paper.text_height(_wrappable(cell.text), _font(cell, layout.size), room))
    return height + ROW_GAP


def _print_row(paper: Paper, row: list[Shown], layout: _Layout, on_right: list[bool], height: float) -> None:
    left = 0.0
    for column, width in layout.widths.items():
        cell = row[column]
        box = QRectF(left, paper.top, width, height)
        if fill := cell.background or FILLS.get(cell.look):
            paper.painter.fillRect(box, QColor(fill))
        if cell.text:
            inside = box.adjusted(layout.padding, 1, -layout.padding, 0)
            paper.write(
                inside, _wrappable(cell.text), _font(cell, layout.size), INKS.get(cell.look, INK), on_right[column]
            )
        left += width
    paper.top += height
    paper.painter.fillRect(QRectF(0, paper.top - 0.6, left, 0.6), QColor(GRID))
