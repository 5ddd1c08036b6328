"""Axes and curve names that never overlap."""

from typing import Any

import pyqtgraph as pg
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFontMetrics, QPainter
from PySide6.QtWidgets import QApplication

from engine.export.framing import fitting_labels, nudged_apart, tick_step, tick_text
from gui.preferences import local

LONGEST_LABEL = 150


def elided(text: str) -> str:
    """With its middle left out if it is long."""
    return QFontMetrics(QApplication.font()).elidedText(text, Qt.TextElideMode.ElideMiddle, LONGEST_LABEL)


class NumberAxis(pg.AxisItem):  # type: ignore[misc]
    """Round numbers, written with the user's marks."""

    def __init__(self, side: str, percent: bool = False, whole: bool = False) -> None:
        super().__init__(side)
        self.percent = percent
        self.whole = whole
        self.enableAutoSIPrefix(False)
        self.setStyle(maxTickLevel=0, tickTextOffset=5, hideOverlappingLabels=False)

    def tickSpacing(self, low: float, high: float, size: float) -> list[tuple[float, float]]:
        return [(tick_step((low, high), size, self.orientation in ("left", "right"), self.whole), 0)]

    def tickStrings(self, values: list[float], scale: float, spacing: float) -> list[str]:
        return [local(tick_text(value, spacing, self.percent)) for value in values]


class LabelAxis(pg.AxisItem):  # type: ignore[misc]
    """Labels at given places. They go on two lines when crowded, and then some are skipped."""

    def __init__(self, side: str, places: list[float], labels: list[str]) -> None:
        super().__init__(side)
        self.labels = dict(zip(places, map(elided, labels), strict=True))
        self.metrics = QFontMetrics(QApplication.font())
        self._lowered: set[float] = set()
        self.setStyle(hideOverlappingLabels=False, tickTextOffset=5)
        if side == "bottom":
            self.setStyle(autoExpandTextSpace=False, tickTextHeight=2 * self.metrics.height())

    def tickValues(self, low: float, high: float, size: float) -> list[tuple[float, list[float]]]:
        low, high = sorted((low, high))
        places = sorted(place for place in self.labels if low <= place <= high)
        sizes = [self._room_for(self.labels[place]) for place in places]
        centres = [(place - low) / ((high - low) or 1) * size for place in places]
        fitting = fitting_labels(centres, sizes, may_stagger=self.orientation == "bottom")
        self._lowered = set(places[1::2]) if fitting.staggered else set()
        return [(1, [places[index] for index in fitting.kept])]

    def _room_for(self, label: str) -> int:
        if self.orientation == "left":
            return self.metrics.height()
        gap = 30 if self.orientation == "top" else 10
        return self.metrics.horizontalAdvance(label) + gap

    def tickStrings(self, values: list[float], scale: float, spacing: float) -> list[str]:
        return [f"\n{self.labels[value]}" if value in self._lowered else self.labels[value] for value in values]


class CurveNames(pg.GraphicsWidget):  # type: ignore[misc]
    """Each curve's name beside its end, nudged apart. The first curves get the room that there is."""

    def __init__(self, box: Any, names: list[tuple[str, float, QColor]]) -> None:
        super().__init__()
        self.box = box
        self.names = [(elided(name), y, colour) for name, y, colour in names]
        self.metrics = QFontMetrics(QApplication.font())
        self.setFixedWidth(max(self.metrics.horizontalAdvance(name) for name, _, _ in self.names) + 22)
        box.sigRangeChanged.connect(lambda *_: self.update())

    def paint(self, painter: QPainter, *options: Any) -> None:
        line = self.metrics.height()
        ends = [self.mapFromScene(self.box.mapViewToScene(QPointF(0, y))).y() for _, y, _ in self.names]
        for curve, height in nudged_apart(ends, line, self.height()).items():
            name, _, colour = self.names[curve]
            painter.setPen(colour)
            painter.drawLine(QPointF(0, ends[curve]), QPointF(14, height))
            painter.drawText(QRectF(17, height - line / 2, self.width() - 17, line), name)
