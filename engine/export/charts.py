"""Charts as native Excel charts over the cells of their table."""

from typing import Any

from engine.core.formats import BACKDROP, PALETTE, blended, format_for
from engine.core.results import Chart, Mark, Table, column
from engine.export.formulas import Placed
from engine.export.framing import numbers

WIDTH, HEIGHT = 880, 440
GRID = {"visible": True, "line": {"color": "#E3E6EA"}}
MOST_IN_LEGEND = 20
# A blank row, a title and a header.
ROWS_BETWEEN_TABLES = 3
GUIDE_DASHES = ("dash", "round_dot", "solid")


def guide_table(chart: Chart, table: Table) -> Table | None:
    """Excel has no vertical lines, so each is a series of two points."""
    lines = chart.verticals(table)
    if not lines:
        return None
    heights = [value for mark in chart.marks for value in table[mark.y].values if isinstance(value, float | int)]
    columns = [
        column("line", "Line", "text", [label for label, _ in lines for _ in range(2)]),
        column("x", table[chart.x].title, "number", [x for _, x in lines for _ in range(2)]),
        column("y", "From and to", "number", [min(heights, default=0), max(heights, default=1)] * len(lines)),
    ]
    return Table(key="guides", title="Lines on the chart", columns=columns)


def _literal(text: str) -> str:
    """The library takes a title that looks like Sheet!A1 for a reference."""
    return text.lstrip("=").replace("!", "\u01c3")


def _axis(title: str, table: Table, key: str) -> dict[str, Any]:
    own = table[key]
    plain = own.meaning in ("number", "rate", "factor", "text")
    return {
        "name": _literal(title),
        "name_font": {"bold": False},
        "num_format": "General"
        if plain
        else "0%"
        if own.meaning == "percent"
        else format_for(own.meaning, own.values).excel,
        "label_position": "low",
        "line": {"color": BACKDROP},
    }


def _series(chart: Chart, mark: Mark, placed: Placed, colour: str, on_bars: bool) -> dict[str, Any]:
    series: dict[str, Any] = {
        "name": placed.header(mark.y),
        "categories": placed.cells(chart.x),
        "values": placed.cells(mark.y),
    }
    if mark.kind == "bars":
        series |= {
            "fill": {"color": BACKDROP if mark.backdrop else colour, "transparency": 45 * mark.backdrop},
            "gap": 40,
        }
    elif mark.kind in ("points", "crosses", "rings", "trace"):
        marker = {
            "type": "plus" if mark.kind == "crosses" else "circle",
            "size": 2 if mark.kind == "trace" else 6,
            "fill": {"color": colour, "none": mark.kind in ("crosses", "rings")},
            "border": {"color": colour},
        }
        series |= {"line": {"none": True}, "marker": marker}
        if mark.heat:
            colours = [blended(float(heat or 0)) for heat in placed.table[mark.heat].values]
            series["points"] = [{"fill": {"color": own}, "border": {"color": own}} for own in colours]
    else:
        line = {
            "color": BACKDROP if mark.kind == "ghost" else colour,
            "width": 1.75,
            "dash_type": "dash" if mark.kind == "dashed" else "solid",
        }
        series |= {"line": line, "marker": {"type": "none"}}
    if mark.below:
        series["y_error_bars"] = {
            "type": "custom",
            "minus_values": placed.cells(mark.below),
            "plus_values": placed.cells(mark.above),
            "line": {"color": "#333333" if mark.kind == "bars" else colour},
        }
    return series | {"y2_axis": on_bars and not mark.backdrop}


def native_chart(book: Any, chart: Chart, placed: Placed) -> Any:
    table = placed.table
    by_category = table[chart.x].meaning == "text"
    backdrop = next((mark for mark in chart.marks if mark.backdrop), None)
    layers: dict[str, Any] = {}
    hidden: list[int] = []
    for at, (mark, colour, named) in enumerate(chart.styled_marks()):
        kind = (
            "scatter" if not by_category else "line" if mark.kind != "bars" else "bar" if chart.horizontal else "column"
        )
        if kind not in layers:
            layers[kind] = book.add_chart({"type": kind} | ({"subtype": "straight"} if kind == "scatter" else {}))
        if mark.kind in ("links", "labels"):
            _add_diagram(layers[kind], chart, mark, placed)
        else:
            layers[kind].add_series(_series(chart, mark, placed, PALETTE[colour % len(PALETTE)], backdrop is not None))
        if not named or at - len(hidden) >= MOST_IN_LEGEND:
            hidden.append(at)
    main, *others = layers.values()
    front = next(mark for mark in chart.marks if not mark.backdrop)
    along = _axis(table[chart.x].title, table, chart.x)
    up = _axis(chart.y_title, table, front.y) | {"major_gridlines": GRID}
    if not chart.axes:
        depths = [float(value or 0) for value in table[chart.x].values]
        along = {"visible": False, "min": -0.6, "max": max(depths) + 0.6}
        up = {"visible": False, "major_gridlines": {"visible": False}}
    if backdrop:
        # Excel draws the second axis's series in front, so the bars take the first.
        others[0].set_y2_axis(up | {"label_position": "next_to"})
        up = _axis(table[backdrop.y].title, table, backdrop.y) | {"major_gridlines": {"visible": False}}
    # Excel would start the axis just below bars of similar height, which makes them look far apart.
    bars = [mark for mark in chart.marks if mark.kind == "bars"]
    drawn = [backdrop] if backdrop else chart.marks
    if bars and not any(mark.below or (numbers(table, mark.y) < 0).any() for mark in drawn):
        up |= {"min": 0}
    for other in others:
        main.combine(other)
    main.set_x_axis(up if chart.horizontal else along)
    main.set_y_axis(along | {"reverse": True} if chart.horizontal else up)
    for at, (label, _) in enumerate(chart.verticals(table)):
        # Its ends are in the table that `guide_table` makes, which stands below this one.
        row = table.rows + table.has_totals + ROWS_BETWEEN_TABLES + 2 * at
        ends = placed.range(row, 1, row + 1, 1), placed.range(row, 2, row + 1, 2)
        line = {"color": "#555555", "width": 1, "dash_type": GUIDE_DASHES[at % len(GUIDE_DASHES)]}
        main.add_series(
            {"name": label, "categories": ends[0], "values": ends[1], "line": line, "marker": {"type": "none"}}
        )
    main.set_title({"name": _literal(chart.title), "name_font": {"size": 12}})
    alone = any(mark.kind == "links" for mark in chart.marks) or len(chart.marks) + len(chart.verticals(table)) == 1
    main.set_legend({"none": alone, "position": "right" if len(chart.marks) > 4 else "bottom", "delete_series": hidden})
    main.set_size({"width": WIDTH, "height": HEIGHT})
    return main


def _add_diagram(layer: Any, chart: Chart, mark: Mark, placed: Placed) -> None:
    x, y = placed.position(chart.x), placed.position(mark.y)
    if mark.kind == "links":
        for row in (at for at, value in enumerate(placed.table[mark.y].values) if value is not None):
            ends = {"categories": placed.range(row, x, row, x + 1), "values": placed.range(row, y, row, y + 1)}
            layer.add_series(ends | {"line": {"color": BACKDROP}, "marker": {"type": "none"}})
        return
    texts = [{"value": _literal(str(text))} if text else {"delete": True} for text in placed.table[mark.text].values]
    look = {"position": "center", "font": {"size": 7}, "fill": {"color": "#EAF3FA"}, "border": {"color": PALETTE[0]}}
    points = {"categories": placed.cells(chart.x), "values": placed.cells(mark.y)}
    layer.add_series(
        points
        | {"line": {"none": True}, "marker": {"type": "none"}, "data_labels": look | {"value": True, "custom": texts}}
    )
