"""A waterfall: levels stand on zero, and each movement starts where the bar before it ended."""

from dataclasses import dataclass

import numpy as np

from engine.core.arrays import Array
from engine.core.formats import PALETTE, format_for
from engine.core.results import Chart, Mark, Table, column, ref

LEVEL = PALETTE[0]
RISE = PALETTE[1]
FALL = PALETTE[2]
# The columns of `stack_table` that Excel stacks. The base is not seen.
STACK_COLOURS = {"base": "", "level": LEVEL, "rise": RISE, "rise_below": RISE, "fall": FALL, "fall_below": FALL}
# The share of the chart's height that is kept for the figure over the highest bar.
LABEL_ROOM = 0.05


@dataclass(frozen=True)
class Waterfall:
    """For each row, where its bar starts and ends, its colour, and the figure written over it."""

    starts: Array
    ends: Array
    colours: list[str]
    labels: list[str]

    @property
    def tops(self) -> Array:
        return np.asarray(np.maximum(self.starts, self.ends))

    @property
    def span(self) -> tuple[float, float]:
        """The lowest and highest values that the chart must show."""
        low = float(self.ends.min(initial=0))
        high = float(self.ends.max(initial=0))
        return low, high + LABEL_ROOM * (high - low)


def waterfall_of(mark: Mark, table: Table) -> Waterfall:
    """A blank amount moves nothing."""
    amounts = table[mark.y]
    style = format_for(amounts.meaning, amounts.values)
    starts = []
    ends = []
    colours = []
    labels = []
    reached = 0.0
    for row, value in enumerate(amounts.values):
        amount = float(value or 0)
        label = style.text(value)
        if row in mark.levels:
            reached = 0.0
            colours.append(LEVEL)
        elif amount > 0:
            colours.append(RISE)
            label = f"+{label}"
        else:
            colours.append(FALL)
        starts.append(reached)
        reached += amount
        ends.append(reached)
        labels.append(label)
    return Waterfall(starts=np.array(starts), ends=np.array(ends), colours=colours, labels=labels)


def stack_table(chart: Chart, table: Table) -> Table:
    """The parts of each bar, as formulas on the chart's table, for Excel to stack.

    It stacks what is above zero apart from what is below, so a bar that crosses zero has two parts.
    """
    mark = chart.marks[0]
    key = f"{table.key}:stack"
    steps = waterfall_of(mark, table)
    rows = []
    for row in range(table.rows):
        is_level = row in mark.levels
        start = float(steps.starts[row])
        end = float(steps.ends[row])
        start_cell = "0" if is_level or row == 0 else ref(key, "end", row - 1)
        parts = _stacked(start, end, start_cell, ref(key, "end", row), is_level)
        rows.append({"end": (end, f"{start_cell}+N({ref(table.key, mark.y, row)})"), **parts})
    titles = {
        "end": "Ends at",
        "base": "Base",
        "level": "Level",
        "rise": "Rise",
        "rise_below": "Rise below zero",
        "fall": "Fall",
        "fall_below": "Fall below zero",
    }
    columns = [column("step", table[chart.x].title, "text", table[chart.x].values)]
    for part, title in titles.items():
        cells = [parts.get(part, (0.0, "")) for parts in rows]
        values = column(part, title, table[mark.y].meaning, [value for value, _ in cells])
        columns.append(values.live(formula for _, formula in cells))
    return Table(key=key, title="Bars on the chart", columns=columns)


def _stacked(start: float, end: float, start_cell: str, end_cell: str, is_level: bool) -> dict[str, tuple[float, str]]:
    """The value and the formula of each part of one bar."""
    if is_level:
        return {"level": (end, end_cell)}
    above = max(end, 0) - max(start, 0)
    below = min(end, 0) - min(start, 0)
    above_formula = f"(MAX({end_cell},0)-MAX({start_cell},0))"
    below_formula = f"(MIN({end_cell},0)-MIN({start_cell},0))"
    return {
        "base": (sorted([start, end, 0])[1], f"MEDIAN({start_cell},{end_cell},0)"),
        "rise": (max(above, 0), f"MAX({above_formula},0)"),
        "rise_below": (min(-below, 0), f"MIN(-{below_formula},0)"),
        "fall": (max(-above, 0), f"MAX(-{above_formula},0)"),
        "fall_below": (min(below, 0), f"MIN({below_formula},0)"),
    }
