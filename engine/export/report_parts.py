"""The parts that a report is made of, apart from whether it is a web page or a PDF."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from engine.core.formats import change_note, format_for, heat_colour, over
from engine.core.results import Address, Chart, Table

Look = Literal["", "struck", "projected", "input", "changed", "total"]


@dataclass(frozen=True)
class Heading:
    """Level 1 is the report's, 2 a run's and 3 a tab's."""

    text: str
    level: int
    anchor: str = ""


@dataclass(frozen=True)
class Paragraph:
    text: str
    look: Literal["quiet", "plain", "warning"] = "quiet"


@dataclass(frozen=True)
class Links:
    """To later headings."""

    headings: list[Heading]


@dataclass(frozen=True)
class Cards:
    """The large figures: for each title, its values by caption."""

    figures: list[tuple[str, dict[str, str]]]


@dataclass(frozen=True)
class Picture:
    chart: Chart
    table: Table


@dataclass(frozen=True)
class Shown:
    """One cell of a table."""

    text: str
    look: Look = ""
    background: str = ""


@dataclass(frozen=True)
class Figures:
    """A table. One that is `folded` only lists the points of a chart."""

    table: Table
    folded: bool = False

    @property
    def filled_rows(self) -> int:
        """Without the blank rows at the foot of a grid, which are only there to be typed into."""
        columns = self.table.shown_columns
        rows = self.table.rows
        while rows and all(column.values[rows - 1] in (None, "") for column in columns):
            rows -= 1
        return rows

    def rows(self, most: int) -> Iterator[list[Shown]]:
        """The first rows, and then any totals."""
        table = self.table
        columns = table.shown_columns
        formats = [format_for(column.meaning, column.values) for column in columns]
        struck = set(table.struck)
        for row in range(min(self.filled_rows, most)):
            cells = []
            for position, column in enumerate(columns):
                look: Look = ""
                if field := column.inputs.get(row):
                    look = "changed" if field.changed else "input"
                elif (row, position) in struck:
                    look = "struck"
                elif table.is_projected(row, position):
                    look = "projected"
                heat = table.heat[row][position] if table.heat else 0
                background = over(*heat_colour(heat)) if heat else ""
                cells.append(Shown(formats[position].text(column.values[row]), look, background))
            yield cells
        if table.has_totals:
            totals = [style.text(column.total) for column, style in zip(columns, formats, strict=True)]
            yield [Shown(text, "total") for text in ["Total", *totals[1:]]]

    def caption(self, most: int) -> str:
        """Its title, which says so if rows are left out."""
        if self.filled_rows <= most:
            return self.table.title
        return f"{self.table.title} (the first {most:,} of {self.filled_rows:,} rows; the workbook has all)"


@dataclass(frozen=True)
class Pairs:
    """Labels and their texts."""

    title: str
    pairs: Sequence[tuple[str, str]]
    are_figures: bool = False


@dataclass(frozen=True)
class Listing:
    """Lines to be shown as they are."""

    title: str
    text: str


Part = Heading | Paragraph | Links | Cards | Picture | Figures | Pairs | Listing


@dataclass(frozen=True)
class TypedChange:
    """An input that the analyst changed. `text` is its value, what it was, and why."""

    address: Address
    row_name: str
    column_name: str
    text: str


def typed_changes(table: Table) -> list[tuple[str, str]]:
    """Each changed input by its row and column, with what it was and why."""
    return [(f"{change.row_name}, {change.column_name}", change.text) for change in changes_in(table)]


def changes_in(table: Table) -> list[TypedChange]:
    """Column by column."""
    labels = table.columns[0]
    label_format = format_for(labels.meaning, labels.values)
    changes = []
    for column in table.shown_columns:
        style = format_for(column.meaning, column.values)
        for row, value in enumerate(column.values):
            field = column.inputs.get(row)
            if field and field.changed:
                row_name = label_format.text(labels.values[row])
                text = f"{style.text(value)}. {change_note(column, field)}"
                changes.append(TypedChange(field.address, row_name, column.title, text))
    return changes
