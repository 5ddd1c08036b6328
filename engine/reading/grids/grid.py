"""Where a triangle lies on a sheet."""

from dataclasses import dataclass

from engine.core.arrays import Array
from engine.reading.sheet import Span


@dataclass(frozen=True)
class Grid:
    """Positions in `text`, which is the sheet turned over when the origins run across the top."""

    text: Array
    turned: bool
    # The row of ages and the column of origins. A bare triangle lacks one or both.
    header: int | None
    labels: int | None
    rows: list[int]
    columns: list[int]
    origins: list[str]
    headings: list[str]
    # Whether the headings are valuation dates, so that the triangle leans right.
    by_valuation: bool = False
    premium: int | None = None
    # Each row's segment, where several stand under one header.
    segments: list[str] | None = None
    # The words that tell it from others under the same header, such as Paid.
    caption: str = ""
    # It shares the header of a triangle above it, or the origins of one to its left.
    shares_header: bool = False
    shares_labels: bool = False
    # A row among its own that has figures and no place in it.
    stray_row: int | None = None

    @property
    def cells(self) -> Array:
        return self.text[self.rows][:, self.columns]

    @property
    def corner(self) -> str:
        return "" if self.header is None or self.labels is None else str(self.text[self.header, self.labels])

    def on_sheet(self, row: int, position: int) -> tuple[int, int]:
        return (position, row) if self.turned else (row, position)

    @property
    def span(self) -> Span:
        first_row = self.rows[0] if self.header is None or self.shares_header else self.header
        first_column = self.columns[0] if self.labels is None or self.shares_labels else self.labels
        top, left = self.on_sheet(first_row, first_column)
        bottom, right = self.on_sheet(self.rows[-1], max(self.columns[-1], self.premium or 0))
        return Span(top=top, left=left, bottom=bottom, right=right)

    def overlaps(self, other: "Grid") -> bool:
        mine = self.span
        theirs = other.span
        share_rows = mine.top <= theirs.bottom and theirs.top <= mine.bottom
        return share_rows and mine.left <= theirs.right and theirs.left <= mine.right
