"""Band edges on a chart: drag one to move it, and double-click to add or remove one."""

from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QObject, Qt, Signal

from engine.core.arrays import Array
from engine.core.formats import PALETTE
from gui import theme

HINT = "Drag an edge to move it. Double-click to add or remove one."


class EdgeLines(QObject):
    changed = Signal(list)

    def __init__(self, box: Any, starts: Array, edges: tuple[float, ...]) -> None:
        """`starts` holds the lowest value of each category along the axis, and edges snap to those."""
        # Without a parent it would outlive its chart, and its connections would keep the whole result in memory.
        super().__init__(box)
        self.box, self.starts = box, starts[~np.isnan(starts)]
        self.lines: dict[Any, float] = {}
        self.show(edges)
        box.scene().sigMouseClicked.connect(self._clicked)

    def show(self, edges: tuple[float, ...]) -> None:
        for line in self.lines:
            self.box.removeItem(line)
        self.lines = {}
        for edge in edges:
            place = np.interp(edge, self.starts, np.arange(len(self.starts))) - 0.5
            pens = {
                "pen": pg.mkPen(PALETTE[1], width=theme.thickness(2)),
                "hoverPen": pg.mkPen(PALETTE[1], width=theme.thickness(4)),
            }
            line = pg.InfiniteLine(place, movable=True, **pens)
            line.setCursor(Qt.CursorShape.SizeHorCursor)
            line.sigPositionChangeFinished.connect(self._moved)
            self.box.addItem(line, ignoreBounds=True)
            self.lines[line] = edge

    def _snapped(self, place: float) -> float:
        return float(self.starts[min(max(round(place + 0.5), 1), len(self.starts) - 1)])

    def _moved(self, line: Any) -> None:
        self.changed.emit(sorted(set((self.lines | {line: self._snapped(line.value())}).values())))

    def _clicked(self, event: Any) -> None:
        if event.double() and self.box.sceneBoundingRect().contains(event.scenePos()):
            place = self.box.mapSceneToView(event.scenePos()).x()
            near = {
                edge for line, edge in self.lines.items() if abs(line.value() - place) < 6 * self.box.viewPixelSize()[0]
            }
            self.changed.emit(sorted(set(self.lines.values()) ^ (near or {self._snapped(place)})))
