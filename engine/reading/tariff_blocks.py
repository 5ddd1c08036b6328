"""The blocks of cells on a sheet of rating tables, each with the words that stand above it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from engine.core.errors import InputError
from engine.reading.sheet import Sheet, number_label

# Far more than any tariff has, and few enough to look at one by one.
MOST_CELLS = 2_000_000


@dataclass(frozen=True, slots=True)
class Cell:
    """A cell's text, where it stands, and its number if it is stored as one."""

    text: str
    place: str
    number: float | None = None

    @property
    def label(self) -> str:
        """Without the apostrophe that keeps a spreadsheet from running it."""
        return self.text[1:] if re.match(r"'\s*[=+\-@]", self.text) else self.text

    @property
    def has_digits(self) -> bool:
        """Whether it may be an amount, with or without its currency."""
        return bool(re.fullmatch(r"\D{0,4}\d[\d.,' \xa0]*\D{0,4}", self.text))

    @property
    def is_figure(self) -> bool:
        """Whether it is a number under either decimal mark."""
        return self.number is not None or bool(re.fullmatch(r"[+-]?[\d.,]*\d ?%?", self.text))

    def says(self, pattern: str) -> bool:
        """Whether its words match, whatever their case and whatever parts them."""
        if self.number is not None or not self.text:
            return False
        words = re.sub(r"\(.*\)|[\W_]+", " ", re.sub(r"(?<=[a-z])(?=[A-Z\d])", " ", self.text))
        return bool(re.fullmatch(pattern, " ".join(words.casefold().split())))


Rows = Sequence[Sequence[Cell]]


@dataclass(frozen=True)
class Block:
    """A rectangle with empty rows and columns around it."""

    rows: Rows
    # The words above its first column, or else its sheet's name, and those above its other columns.
    title: str
    over: str


def rows_of(sheet: Sheet, is_named: bool) -> list[list[Cell]]:
    """All the cells of a sheet."""
    if sheet.height * len(sheet.columns) > MOST_CELLS:
        raise InputError(f"{sheet.name or 'The file'} is too large to be a tariff. Choose the file of rating tables.")
    prefix = f"sheet {sheet.name}, cell" if is_named else "cell"
    columns = []
    for at, cells in enumerate(sheet.columns):
        letters = sheet.address(0, at).rstrip("0123456789")
        numbers = [None] * sheet.height if cells.numbers is None else cells.numbers.tolist()
        column = []
        for row, (text, number) in enumerate(zip(cells.all_text(), numbers, strict=True), sheet.top + 1):
            is_stored = number is not None and text == number_label(number)
            column.append(Cell(text, f"{prefix} {letters}{row}", number if is_stored else None))
        columns.append(column)
    return [list(row) for row in zip(*columns, strict=True)]


def _runs(filled: list[bool]) -> list[slice]:
    runs = []
    for is_filled, group in groupby(range(len(filled)), key=filled.__getitem__):
        positions = list(group)
        if is_filled:
            runs.append(slice(positions[0], positions[-1] + 1))
    return runs


def _rectangles(rows: Rows) -> list[Rows]:
    """Cut at empty columns and empty rows in turn, until neither is left."""
    across = _runs([any(cell.text for cell in column) for column in zip(*rows, strict=True)])
    pieces: list[Rows] = [[row[run] for row in rows] for run in across]
    if len(pieces) == 1:
        pieces = [pieces[0][run] for run in _runs([any(cell.text for cell in row) for row in pieces[0]])]
    if len(pieces) < 2:
        return pieces
    return [rectangle for piece in pieces for rectangle in _rectangles(piece)]


def blocks_of(rows: Rows, sheet: str) -> list[Block]:
    """Rows at the top of a block that fill only one cell are its titles, as is a lone line just above it."""
    blocks = []
    title = sheet
    for rectangle in _rectangles(rows):
        over = ""
        top = 0
        while top < len(rectangle) and sum(bool(cell.text) for cell in rectangle[top]) == 1:
            first, *others = rectangle[top]
            title = first.text or title
            over = next((cell.text for cell in others if cell.text), over)
            top += 1
        body = rectangle[top:]
        if body:
            filled = [at for at in range(len(body[0])) if any(row[at].text for row in body)]
            blocks.append(Block([[row[at] for at in filled] for row in body], title, over))
            title = sheet
    return blocks
