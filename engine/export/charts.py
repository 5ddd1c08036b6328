"""Charts as native Excel charts over the cells of their table."""

from typing import Any

from engine.core.formats import BACKDROP, PALETTE, blended, format_for
from engine.core.results import Chart, Column, Mark, Table, column
from engine.export.formulas import Placed
from engine.export.framing import CATEGORY_MARGIN, numbers
from engine.export.series import GRID, LABEL_FILL, STYLES, Series, backdrop_of, series_of, verticals
from engine.export.waterfall import STACK_COLOURS, stack_table

# What the library takes to describe a series or an axis.
Options = dict[str, Any]

SIZE = {"width": 880, "height": 440}
GRIDLINES = {"major_gridlines": {"visible": True, "line": {"color": GRID}}}
NO_GRIDLINES = {"major_gridlines": {"visible": False}}
NO_LINE = {"line": {"none": True}}
NO_MARKER = {"marker": {"type": "none"}}
MOST_IN_LEGEND = 20
MOST_IN_LEGEND_BELOW = 4
# A blank row, a title and a header.
ROWS_BETWEEN_TABLES = 3
GUIDE_DASHES = ("dash", "round_dot", "solid")


def native_chart(book: Any, chart: Chart, placed: Placed, context: str) -> Any:
    """A chart of the workbook `book`. It has a layer for each of Excel's chart types that its marks need."""
    if context:
        chart = chart.model_copy(update={"title": f"{chart.title}\n{context}"})
    if chart.marks[0].kind == "waterfall":
        return _waterfall_chart(book, chart, placed)
    layers: dict[str, Any] = {}
    unnamed: list[int] = []
    for index, series in enumerate(series_of(chart, placed.table)):
        chart_type = _chart_type(chart, series, placed.table)
        if chart_type["type"] not in layers:
            layers[chart_type["type"]] = book.add_chart(chart_type)
        for options in _excel_series(chart, series, placed):
            layers[chart_type["type"]].add_series(options)
        if not series.first_of_colour or index - len(unnamed) >= MOST_IN_LEGEND:
            unnamed.append(index)
    main, *others = layers.values()
    _set_axes(main, others, chart, placed.table)
    for other in others:
        main.combine(other)
    for options in _guide_series(chart, placed):
        main.add_series(options)
    main.set_legend(_legend(chart, placed.table) | {"delete_series": unnamed})
    return _titled(main, chart)


def _titled(drawn: Any, chart: Chart) -> Any:
    drawn.set_title({"name": _literal(chart.title), "name_font": {"size": 12}})
    drawn.set_size(SIZE)
    return drawn


def _waterfall_chart(book: Any, chart: Chart, placed: Placed) -> Any:
    """Stacked columns on an unseen base, which every version of Excel draws."""
    table = placed.table
    mark = chart.marks[0]
    stack = Placed(stack_table(chart, table), placed.sheet, placed.top + table.rows_with_total + ROWS_BETWEEN_TABLES)
    drawn = book.add_chart({"type": "column", "subtype": "stacked"})
    for key, colour in STACK_COLOURS.items():
        fill = {"color": colour} if colour else {"none": True}
        cells = {"name": stack.header(key), "categories": placed.cells(chart.x), "values": stack.cells(key)}
        drawn.add_series({**cells, "fill": fill, "gap": 40})
    drawn.set_x_axis(_axis(table[chart.x].title, table[chart.x]))
    drawn.set_y_axis(_axis(chart.y_title, table[mark.y]) | GRIDLINES)
    drawn.set_legend({"none": True})
    return _titled(drawn, chart)


def drawing_table(chart: Chart, table: Table) -> Table | None:
    """Any further cells that Excel needs to draw the chart. They must stand just below the chart's own table."""
    if chart.marks[0].kind == "waterfall":
        return stack_table(chart, table)
    return _guide_table(chart, table)


def _guide_table(chart: Chart, table: Table) -> Table | None:
    """Excel has no vertical lines, so each is a series of two points."""
    lines = verticals(chart, table)
    if not lines:
        return None
    heights = [value for mark in chart.marks for value in table[mark.y].values if isinstance(value, float | int)]
    ends = (min(heights, default=0), max(heights, default=1))
    columns = [
        column("line", "Line", "text", [label for label, _ in lines for _ in ends]),
        column("x", table[chart.x].title, "number", [x for _, x in lines for _ in ends]),
        column("y", "From and to", "number", [end for _ in lines for end in ends]),
    ]
    return Table(key="guides", title="Lines on the chart", columns=columns)


def _guide_series(chart: Chart, placed: Placed) -> list[Options]:
    """Their ends are in the table that `_guide_table` makes, which stands below the chart's own."""
    first_row = placed.table.rows_with_total + ROWS_BETWEEN_TABLES
    guides = []
    for index, (label, _) in enumerate(verticals(chart, placed.table)):
        row = first_row + 2 * index
        ends = {"categories": placed.range(row, 1, row + 1, 1), "values": placed.range(row, 2, row + 1, 2)}
        line = {"color": "#555555", "width": 1, "dash_type": GUIDE_DASHES[index % len(GUIDE_DASHES)]}
        guides.append({"name": label, "line": line} | ends | NO_MARKER)
    return guides


def _literal(text: str) -> str:
    """The library takes a title that looks like Sheet!A1 for a reference."""
    return text.lstrip("=").replace("!", "\u01c3")


def _chart_type(chart: Chart, series: Series, table: Table) -> Options:
    if table[chart.x].meaning != "text":
        return {"type": "scatter", "subtype": "straight"}
    if series.style.shape != "bars":
        return {"type": "line"}
    return {"type": "bar" if chart.horizontal else "column"}


def _legend(chart: Chart, table: Table) -> Options:
    has_links = any(mark.kind == "links" for mark in chart.marks)
    entries = len(chart.marks) + len(verticals(chart, table))
    position = "right" if len(chart.marks) > MOST_IN_LEGEND_BELOW else "bottom"
    return {"none": has_links or entries == 1, "position": position}


def _set_axes(main: Any, others: list[Any], chart: Chart, table: Table) -> None:
    front = next(mark for mark in chart.marks if not mark.backdrop)
    backdrop = backdrop_of(chart)
    if chart.axes:
        x_axis = _axis(table[chart.x].title, table[chart.x])
        y_axis = _axis(chart.y_title, table[front.y]) | GRIDLINES
    else:
        deepest = max(float(depth or 0) for depth in table[chart.x].values)
        x_axis = {"visible": False, "min": -CATEGORY_MARGIN, "max": deepest + CATEGORY_MARGIN}
        y_axis = {"visible": False, **NO_GRIDLINES}
    if backdrop:
        # Excel draws the second axis's series in front, so the bars take the first.
        others[0].set_y2_axis(y_axis | {"label_position": "next_to"})
        y_axis = _axis(table[backdrop.y].title, table[backdrop.y]) | NO_GRIDLINES
    # Excel would start the axis just below bars of similar height, which makes them look far apart.
    has_bars = any(STYLES[mark.kind].shape == "bars" for mark in chart.marks)
    on_first_axis = [backdrop] if backdrop else chart.marks
    if has_bars and not any(mark.below or (numbers(table, mark.y) < 0).any() for mark in on_first_axis):
        y_axis["min"] = 0
    if chart.horizontal:
        main.set_x_axis(y_axis)
        main.set_y_axis(x_axis | {"reverse": True})
    else:
        main.set_x_axis(x_axis)
        main.set_y_axis(y_axis)


def _axis(title: str, measured: Column) -> Options:
    if measured.meaning in ("number", "rate", "factor", "text"):
        number_format = "General"
    elif measured.meaning == "percent":
        number_format = "0%"
    else:
        number_format = format_for(measured.meaning, measured.values).excel
    return {
        "name": _literal(title),
        "name_font": {"bold": False},
        "num_format": number_format,
        "label_position": "low",
        "line": {"color": BACKDROP},
    }


def _excel_series(chart: Chart, series: Series, placed: Placed) -> list[Options]:
    """The series of Excel's that draw one mark."""
    mark = series.mark
    shape = series.style.shape
    if shape == "links":
        return _links(chart, mark, placed)
    options: Options = {"categories": placed.cells(chart.x), "values": placed.cells(mark.y)}
    if shape == "labels":
        return [options | _labels(placed.table[mark.text])]
    options["name"] = placed.header(mark.y)
    options["y2_axis"] = backdrop_of(chart) is not None and not mark.backdrop
    if shape == "bars":
        options |= {"fill": {"color": series.colour, "transparency": 45 if mark.backdrop else 0}, "gap": 40}
    elif shape == "symbols":
        options |= _symbols(series, placed.table)
    else:
        line = {"color": series.colour, "width": 1.75, "dash_type": "dash" if series.style.dashed else "solid"}
        options |= {"line": line, **NO_MARKER}
    if mark.below:
        options["y_error_bars"] = {
            "type": "custom",
            "minus_values": placed.cells(mark.below),
            "plus_values": placed.cells(mark.above),
            "line": {"color": "#333333" if shape == "bars" else series.colour},
        }
    return [options]


def _symbols(series: Series, table: Table) -> Options:
    style = series.style
    marker = {
        "type": style.symbol,
        "size": 2 if style.tiny else 6,
        "fill": {"color": series.colour, "none": style.hollow or style.symbol == "plus"},
        "border": {"color": series.colour},
    }
    options: Options = {"marker": marker, **NO_LINE}
    if series.mark.heat:
        colours = [blended(float(heat or 0)) for heat in table[series.mark.heat].values]
        options["points"] = [{"fill": {"color": colour}, "border": {"color": colour}} for colour in colours]
    return options


def _links(chart: Chart, mark: Mark, placed: Placed) -> list[Options]:
    x = placed.position(chart.x)
    y = placed.position(mark.y)
    links = []
    for row, value in enumerate(placed.table[mark.y].values):
        if value is not None:
            ends = {"categories": placed.range(row, x, row, x + 1), "values": placed.range(row, y, row, y + 1)}
            links.append({**ends, "line": {"color": BACKDROP}, **NO_MARKER})
    return links


def _labels(texts: Column) -> Options:
    labels = {
        "value": True,
        "custom": [{"value": _literal(str(text))} if text else {"delete": True} for text in texts.values],
        "position": "center",
        "font": {"size": 7},
        "fill": {"color": LABEL_FILL},
        "border": {"color": PALETTE[0]},
    }
    return {"data_labels": labels, **NO_LINE, **NO_MARKER}
