"""A result is described once, as blocks that the window, the workbook and the JSON all render."""

import math
from collections.abc import Iterable
from typing import Any, Literal, cast

import numpy as np
from pydantic import BaseModel, ConfigDict

Meaning = Literal["text", "count", "money", "rate", "factor", "number", "percent", "p_value"]
# Control characters, which no name in a spreadsheet can hold.
REFERENCE = "\x01"
PART = "\x02"
Cell = float | int | str | None


class Block(BaseModel):
    """A part of a result. It never changes, and is stored by the names of its fields."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)


def cell(value: Any) -> Cell:
    """A plain Python value; None stands for whatever is undefined."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return cast(Cell, value)


class Column(Block):
    """A table's values of one meaning. Logic finds it by `key`, and the user reads `title`."""

    key: str
    title: str
    meaning: Meaning
    values: list[Cell]
    total: Cell = None
    # Only there to place marks on a chart, so the window leaves it out of the table.
    for_drawing: bool = False

    # What the workbook computes each value from, with cells named by `ref`. The total may have one too.
    formulas: list[str | None] = []
    # Whether its plain values are there to be changed in the workbook, and the drop-down list of each.
    is_input: bool = False
    choices: list[str | None] = []

    def live(self, formulas: Iterable[str | None]) -> "Column":
        """With the formulas that the workbook computes it by."""
        return self.model_copy(update={"formulas": list(formulas)})

    def as_input(self) -> "Column":
        """With values that are there to be changed in the workbook."""
        return self.model_copy(update={"is_input": True})

    def hidden(self) -> "Column":
        """For a chart to draw from, and left out of the table on screen."""
        return self.model_copy(update={"for_drawing": True})


def column(key: str, title: str, meaning: Meaning, values: Iterable[Any], total: Any = None) -> Column:
    """A column of plain values from any array or sequence."""
    if not isinstance(values, np.ndarray):
        cells = [cell(value) for value in values]
    elif values.dtype.kind == "f":
        cells = [value if math.isfinite(value) else None for value in values.tolist()]
    else:
        cells = [cell(value) for value in values.tolist()]
    return Column(key=key, title=title, meaning=meaning, values=cells, total=cell(total))


def ref(table: str, column: str, row: int | None = None, last_row: int | None = None) -> str:
    """In a formula: a whole column, one of its cells, or a range from that cell."""
    return f"{REFERENCE}{table}{PART}{column}{PART}{row}{PART}{last_row}{REFERENCE}"


class Table(Block):
    """Columns of equal length."""

    key: str
    title: str
    columns: list[Column]
    # For each row, the first column that is projected and not observed.
    projected_from: list[int] = []
    # For each cell, how cool (-1) or warm (1) to shade it.
    heat: list[list[float]] = []
    # Cells that are struck out, as row and column.
    struck: list[tuple[int, int]] = []

    def __getitem__(self, key: str) -> Column:
        return {column.key: column for column in self.columns}[key]

    @property
    def shown_columns(self) -> list[Column]:
        return [column for column in self.columns if not column.for_drawing]

    def for_export(self) -> "Table":
        """Without the recipe changes that its tools apply."""
        return self.model_copy(update={"columns": [column for column in self.columns if column.key != "recipe"]})

    def without_formulas(self) -> "Table":
        """As plain values."""
        plain = {"formulas": [], "choices": [], "is_input": False}
        return self.model_copy(update={"columns": [column.model_copy(update=plain) for column in self.columns]})

    def has(self, key: str) -> bool:
        return any(column.key == key for column in self.columns)

    @property
    def rows(self) -> int:
        return len(self.columns[0].values)

    @property
    def has_totals(self) -> bool:
        return any(column.total is not None for column in self.columns)

    @property
    def rows_with_total(self) -> int:
        return self.rows + 1 if self.has_totals else self.rows

    def is_projected(self, row: int, position: int) -> bool:
        """Whether the cell lies beyond the latest diagonal."""
        return bool(self.projected_from) and position >= self.projected_from[row]


class Mark(Block):
    """One series. `links` join each point to its parent, whose x and y stand in the next columns."""

    kind: Literal["line", "dashed", "points", "crosses", "rings", "trace", "fan", "ghost", "bars", "links", "labels"]
    y: str
    # Columns that hold the distance from y down to, and up to, the ends of its error bar.
    below: str = ""
    above: str = ""
    text: str = ""
    # A backdrop, such as exposure, is drawn in grey behind the rest on an axis of its own.
    backdrop: bool = False
    # Marks that give the same number share a colour and a legend entry.
    colour: int | None = None
    # A column from -1 to 1 that colours each point from cool to warm.
    heat: str = ""
    # Whether the chart must make room for all of it, however wild.
    framed: bool = True


class Guide(Block):
    """A labelled vertical line on a chart."""

    label: str
    x: float


class Handle(Block):
    """A line to drag from row to row. The row's value in `column` becomes the recipe's `setting`."""

    label: str
    row: int
    column: str
    section: Literal["options", "split"]
    setting: str


class Edges(Block):
    """Band edges to drag between categories. `column` holds the lowest value of each category."""

    at: tuple[float, ...]
    column: str


class Chart(Block):
    """Marks over the columns of its page's first table. A text column as x gives categories."""

    title: str
    x: str
    y_title: str
    marks: list[Mark]
    guides: list[Guide] = []
    handle: Handle | None = None
    edges: Edges | None = None
    # A column read off along the top edge, such as the number of active terms.
    top: str = ""
    horizontal: bool = False
    axes: bool = True
    # The x axis rises to the right even though the rows fall.
    rising: bool = False


class Tool(Block):
    """A button over a page. The model's `revise` turns it, the selection and any answers into a new recipe."""

    key: str
    label: str
    about: str
    least_rows: int = 0
    asks: tuple[str, ...] = ()
    # A click on a cell does the same.
    on_click: bool = False


class Page(Block):
    """A chart and its tables. Pages with the same `tab` are chosen between by `name`."""

    tab: str
    name: str = ""
    chart: Chart | None = None
    tables: list[Table]
    tools: list[Tool] = []
    # The segment that its tools act on.
    scope: str = ""

    def without_editing(self) -> "Page":
        """For a page that is shown inside another run, whose recipe its tools do not fit."""
        chart = self.chart
        if chart:
            chart = chart.model_copy(update={"edges": None})
        return self.model_copy(update={"tools": [], "chart": chart})

    def without_formulas(self) -> "Page":
        """With plain values in all its tables."""
        return self.model_copy(update={"tables": [table.without_formulas() for table in self.tables]})


class Metric(Block):
    """One figure of a result. `formula` is what the workbook computes it from."""

    key: str
    title: str
    meaning: Meaning
    value: Cell
    formula: str = ""


def metric(key: str, title: str, meaning: Meaning, value: Any, formula: str = "") -> Metric:
    """A metric from any kind of number."""
    return Metric(key=key, title=title, meaning=meaning, value=cell(value), formula=formula)


class Note(Block):
    """A sentence for the reader of a result."""

    level: Literal["info", "warning"]
    text: str


def info(text: str) -> Note:
    """A note of what was done."""
    return Note(level="info", text=text)


def warning(text: str) -> Note:
    """A note of what may make the figures wrong."""
    return Note(level="warning", text=text)


class Findings(Block):
    """All that a run has to show. Parts are joined with `+`."""

    metrics: list[Metric] = []
    pages: list[Page] = []
    notes: list[Note] = []
    # What the figures rest on, as pairs of label and text.
    assumptions: list[tuple[str, str]] = []

    def __add__(self, other: "Findings") -> "Findings":
        return Findings.model_construct(**{name: part + getattr(other, name) for name, part in self})

    def without_formulas(self) -> "Findings":
        """For pages whose figures would not flow on to the result in a workbook."""
        return self.model_copy(update={"pages": [page.without_formulas() for page in self.pages]})

    def has(self, key: str) -> bool:
        """Whether there is a metric with this key."""
        return any(metric.key == key for metric in self.metrics)

    def value(self, key: str) -> Cell:
        """The value of a metric."""
        return {metric.key: metric.value for metric in self.metrics}[key]

    def table(self, key: str) -> Table:
        """A table of any page."""
        return {table.key: table for page in self.pages for table in page.tables}[key]

    def tabs(self) -> dict[str, list[Page]]:
        """The pages of each tab, in the order that the tabs first appear."""
        tabs: dict[str, list[Page]] = {}
        for page in self.pages:
            tabs.setdefault(page.tab, []).append(page)
        return tabs
