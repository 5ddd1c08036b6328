"""Band edges on a chart: drag one to move it, and double-click to add or remove one."""

from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QObject, Qt, Signal

from engine.core.arrays import Array
from engine.core.formats import WARM
from gui import theme

HINT = "Drag an edge to move it. Double-click to add or remove one."
# A double-click within this many pixels of an edge removes it.
NEAR = 6


def look_draggable(line: Any) -> None:
    """Give a vertical line the colour and the cursor of one that can be dragged."""
    line.setPen(theme.pen(theme.ink(WARM), 2))
    line.setHoverPen(theme.pen(theme.ink(WARM), 4))
    line.setCursor(Qt.CursorShape.SizeHorCursor)


class EdgeLines(QObject):
    """The lines of a chart's band edges. `changed` gives all the edges after each change."""

    changed = Signal(list)

    def __init__(self, box: Any, starts: Array, edges: tuple[float, ...]) -> None:
        """`starts` holds the lowest value of each category along the axis, and edges snap to those."""
        # Without a parent it would outlive its chart, and its connections would keep the whole result in memory.
        super().__init__(box)
        self.box = box
        self.starts = starts[~np.isnan(starts)]
        self.lines: dict[Any, float] = {}
        self.show(edges)
        box.scene().sigMouseClicked.connect(self._clicked)

    def show(self, edges: tuple[float, ...]) -> None:
        """Draw these edges in place of any others."""
        for line in self.lines:
            self.box.removeItem(line)
        self.lines = {}
        for edge in edges:
            place = np.interp(edge, self.starts, np.arange(len(self.starts))) - 0.5
            line = pg.InfiniteLine(place, movable=True)
            look_draggable(line)
            line.sigPositionChangeFinished.connect(self._moved)
            self.box.addItem(line, ignoreBounds=True)
            self.lines[line] = edge

    def _snapped(self, place: float) -> float:
        category = min(max(round(place + 0.5), 1), len(self.starts) - 1)
        return float(self.starts[category])

    def _moved(self, line: Any) -> None:
        edges = self.lines | {line: self._snapped(line.value())}
        self.changed.emit(sorted(set(edges.values())))

    def _clicked(self, event: Any) -> None:
        if not event.double() or not self.box.sceneBoundingRect().contains(event.scenePos()):
            return
        place = self.box.mapSceneToView(event.scenePos()).x()
        reach = NEAR * self.box.viewPixelSize()[0]
        near = {edge for line, edge in self.lines.items() if abs(line.value() - place) < reach}
        toggled = near or {self._snapped(place)}
        self.changed.emit(sorted(set(self.lines.values()) ^ toggled))
