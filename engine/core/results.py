"""A result is described once, as blocks that the window, the workbook and the JSON all render."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, cast

import numpy as np
from pydantic import BaseModel, ConfigDict

Meaning = Literal["text", "count", "money", "rate", "factor", "number", "percent", "p_value", "as_entered"]
# Control characters, which no name in a spreadsheet can hold.
REFERENCE = "\x01"
PART = "\x02"
Cell = float | int | str | None
# How a typed entry is read. A share is held as a fraction, and a date as 2026-12-31.
Kind = Literal["number", "share", "date", "text"]
# Plain JSON by which a model knows one of its assumptions, such as {"sets": "tail", "segment": "Motor"}.
Address = dict[str, Any]
# The metrics that open a result which names no headline.
DEFAULT_FIGURES = 4
# The field that a refusal names when the fault is in what a tool was given, and not in a setting.
ANSWER = "answer"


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


class Input(Block):
    """Makes a cell one that is typed into. The cell's value is the one in use, whether typed or automatic."""

    address: Address
    # Left out, it follows the meaning of the column.
    kind: Kind | None = None
    # Whether the analyst chose the value. If so, the automatic one that it replaced, and why.
    changed: bool = False
    old: Cell = None
    reason: str = ""
    # Whether Delete takes the value out even if the analyst did not choose it.
    removable: bool = False
    # A number outside these limits is refused beside the cell.
    above: float | None = None
    at_least: float | None = None
    at_most: float | None = None


@dataclass(frozen=True)
class Entry:
    """What was typed into an input. A `value` of None goes back to the automatic one."""

    address: Address
    value: Cell
    reason: str = ""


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
    # The cells that are typed into in the window, by row.
    inputs: dict[int, Input] = {}

    def typed(self, inputs: Iterable[Input | None]) -> "Column":
        """With an input for each row from the top, or None where that row is not typed into."""
        by_row = {row: field for row, field in enumerate(inputs) if field is not None}
        return self.model_copy(update={"inputs": self.inputs | by_row})

    def kind_of(self, row: int) -> Kind:
        """How an entry in one of its inputs is read."""
        if kind := self.inputs[row].kind:
            return kind
        if self.meaning == "percent":
            return "share"
        return "text" if self.meaning == "text" else "number"

    def live(self, formulas: Iterable[str | None]) -> "Column":
        """With the formulas that the workbook computes it by."""
        return self.model_copy(update={"formulas": list(formulas)})

    def as_input(self) -> "Column":
        """With values that are there to be changed in the workbook."""
        return self.model_copy(update={"is_input": True})

    def hidden(self) -> "Column":
        """For a chart to draw from, and left out of the table on screen."""
        return self.model_copy(update={"for_drawing": True})


def finite(values: np.ndarray) -> list[float | None]:
    """As plain numbers, with None for whatever is undefined."""
    return [value if math.isfinite(value) else None for value in values.tolist()]


def column(key: str, title: str, meaning: Meaning, values: Iterable[Any], total: Any = None) -> Column:
    """A column of plain values from any array or sequence."""
    if not isinstance(values, np.ndarray):
        cells = [cell(value) for value in values]
    elif values.dtype.kind == "f":
        cells = [*finite(values)]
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

    def typed_row(self, row: int, inputs: Mapping[str, Input]) -> "Table":
        """With inputs in one row, by the keys of their columns. A negative row counts from the end."""
        rows_above = [None] * range(self.rows)[row]
        typed = {key: self[key].typed([*rows_above, field]) for key, field in inputs.items()}
        return self.model_copy(update={"columns": [typed.get(column.key, column) for column in self.columns]})

    @property
    def has_inputs(self) -> bool:
        return any(column.inputs for column in self.columns)

    @property
    def is_empty_grid(self) -> bool:
        return self.has_inputs and all(value is None for column in self.columns for value in column.values)

    def without_inputs(self) -> "Table":
        """To be read, and not typed into."""
        columns = [column.model_copy(update={"inputs": {}}) for column in self.columns]
        return self.model_copy(update={"columns": columns})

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


MarkKind = Literal[
    "line", "dashed", "points", "crosses", "rings", "trace", "fan", "ghost", "bars", "waterfall", "links", "labels"
]


class Mark(Block):
    """One series. `links` join each point to its parent, whose x and y stand in the next columns."""

    kind: MarkKind
    y: str
    # Columns that hold the distance from y down to, and up to, the ends of its error bar.
    below: str = ""
    above: str = ""
    text: str = ""
    # A backdrop, such as exposure, is drawn in grey behind the rest on an axis of its own.
    backdrop: bool = False
    # Marks that give the same number share a colour and a legend entry.
    colour: int | None = None
    # The name of the run that it stands for. The window then gives it that run's place in the palette.
    run: str = ""
    palette_place: int | None = None
    # A column from -1 to 1 that colours each point from cool to warm.
    heat: str = ""
    # Whether the chart must make room for all of it, however wild.
    framed: bool = True
    # The rows of a waterfall that are levels, such as the opening and closing reserve. The rest are movements.
    levels: tuple[int, ...] = ()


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


class ColumnChart(Block):
    """In the window, a chart of the current column of a page's one table: its first `rows`, and one row as a line."""

    y_title: str
    rows: int
    line_row: int


class Tool(Block):
    """A button over a page. The model's `revise` turns it, the selection and any answers into a new recipe."""

    key: str
    label: str
    about: str
    least_rows: int = 0
    asks: tuple[str, ...] = ()
    # The answer that its first question starts with.
    suggests: str = ""
    # A question to agree to first, if it would undo some of the analyst's work.
    confirms: str = ""
    # The page of its tab that shows what it did.
    opens: str = ""
    # A click on a cell does the same.
    on_click: bool = False


class Context(Block):
    """What some figures are of."""

    segment: str = ""
    measure: str = ""
    # As it is to be read: 30 June 2026.
    valuation: str = ""
    # Totals to keep in sight while the page is edited.
    figures: str = ""

    @property
    def line(self) -> str:
        """Such as "Motor, paid, at 30 June 2026"."""
        parts = [self.segment, self.measure]
        if self.valuation:
            parts.append(f"at {self.valuation}")
        subject = ", ".join(part for part in parts if part)
        return f"{subject}  ·  {self.figures}" if self.figures else subject


class LevelTotals(Block):
    """The sums by level, or by band of prediction, that a page of actual against expected is drawn from."""

    volume_title: str
    rate_title: str
    volume: list[float | None]
    actual: list[float | None]
    expected: list[float | None]


class Page(Block):
    """A chart and its tables. Pages with the same `tab` are chosen between by `name`."""

    tab: str
    name: str = ""
    chart: Chart | None = None
    column_chart: ColumnChart | None = None
    tables: list[Table]
    tools: list[Tool] = []
    # The segment that its tools act on.
    scope: str = ""
    # Where it differs from that of the whole result.
    context: Context | None = None
    # Whether its chart stays on top though it has grids, as the chart is worked on too.
    chart_leads: bool = False
    # Whether its last table is what is read, down to its last rows. The window hides any that only feeds the chart.
    table_leads: bool = False
    # With no chart, whether its tables stand side by side.
    abreast: bool = False
    # Whether its chart is the one that the result opens on.
    is_answer: bool = False
    # While it has these, it has no chart and its table only lists the levels. `actual_expected.drawn` completes it.
    undrawn: LevelTotals | None = None

    @property
    def filled_tables(self) -> list[Table]:
        """Without any further grid that is only there to be typed into, and is still empty."""
        first, *further = self.tables
        return [first, *(table for table in further if not table.is_empty_grid)]

    def as_answer(self) -> "Page":
        """As the page whose chart the result opens on."""
        return self.model_copy(update={"is_answer": True})

    def without_editing(self) -> "Page":
        """For a page that is shown inside another run, whose recipe its tools do not fit."""
        chart = self.chart
        if chart:
            chart = chart.model_copy(update={"edges": None})
        tables = [table.without_inputs() for table in self.tables]
        return self.model_copy(update={"tools": [], "chart": chart, "tables": tables, "is_answer": False})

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


class Headline(Block):
    """A metric that the result opens on, by its key. `held_out` is the key of the same on rows that were not fitted."""

    key: str
    held_out: str = ""
    # In place of the metric's own.
    title: str = ""


@dataclass(frozen=True)
class Figure:
    """A headline with its metrics looked up."""

    title: str
    metric: Metric
    held_out: Metric | None = None


class Cure(Block):
    """A button that changes the recipe, as `engine.core.model.changed` reads `changes`."""

    label: str
    changes: dict[str, Any]
    # The name of the run whose recipe it changes, if that is not the run that shows it.
    run: str = ""


class Check(Block):
    """Something that needs the analyst's attention. A click leads to the page of that `tab` with that name."""

    id: str
    title: str
    evidence: str
    tab: str = ""
    page: str = ""
    # Or it leads to this field of the form.
    setting: str = ""
    # The segment that it is about, if not all.
    segment: str = ""
    cure: Cure | None = None

    @property
    def heading(self) -> str:
        """Its title, after its segment if it has one."""
        return f"{self.segment}: {self.title}" if self.segment else self.title


class Findings(Block):
    """All that a run has to show. Parts are joined with `+`."""

    metrics: list[Metric] = []
    pages: list[Page] = []
    notes: list[Note] = []
    # What the figures rest on, as pairs of label and text.
    assumptions: list[tuple[str, str]] = []
    headlines: list[Headline] = []
    checks: list[Check] = []
    context: Context | None = None

    def __add__(self, other: "Findings") -> "Findings":
        lists = {name: part + getattr(other, name) for name, part in self if isinstance(part, list)}
        return Findings.model_construct(context=self.context or other.context, **lists)

    def figures(self) -> list[Figure]:
        """The headlines that have a value. With none, the first few metrics."""
        known = {metric.key: metric for metric in self.metrics if metric.value is not None}
        figures = []
        for headline in self.headlines:
            if found := known.get(headline.key):
                figures.append(Figure(headline.title or found.title, found, known.get(headline.held_out)))
        if figures:
            return figures
        known.pop("fit_seconds", None)
        return [Figure(found.title, found) for found in known.values()][:DEFAULT_FIGURES]

    def answer_page(self) -> Page | None:
        """The first page that is marked as the answer, or else the first with a chart, or else the first of all."""
        marked = [page for page in self.pages if page.is_answer]
        charted = [page for page in self.pages if page.chart and page.chart.marks]
        return next(iter(marked or charted or self.pages), None)

    def context_of(self, page: Page | None = None) -> str:
        """The line that says what a page's figures are of, or the whole result's."""
        if page is None:
            return self.context.line if self.context else ""
        context = page.context or self.context
        return context.line if context else page.scope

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
