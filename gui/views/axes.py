"""Axes and curve names that never overlap."""

import math
from typing import Any

import pyqtgraph as pg
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFontMetrics, QPainter
from PySide6.QtWidgets import QApplication

LONGEST_LABEL = 150
MOST_NAMES = 14


def elided(text: str) -> str:
    return QFontMetrics(QApplication.font()).elidedText(text, Qt.TextElideMode.ElideMiddle, LONGEST_LABEL)


class NumberAxis(pg.AxisItem):  # type: ignore[misc]
    def __init__(self, side: str, percent: bool = False, whole: bool = False) -> None:
        super().__init__(side)
        self.percent, self.whole = percent, whole
        self.enableAutoSIPrefix(False)
        self.setStyle(maxTickLevel=0, tickTextOffset=5, hideOverlappingLabels=False)

    def tickSpacing(self, low: float, high: float, size: float) -> list[tuple[float, float]]:
        room = 55 if self.orientation in ("left", "right") else 90
        rough = max(abs(high - low) * room / max(size, room), 1 if self.whole else 1e-300)
        unit = 10 ** math.floor(math.log10(rough))
        return [(next(unit * step for step in (1, 2, 5, 10) if unit * step >= rough * 0.8), 0)]

    def tickStrings(self, values: list[float], scale: float, spacing: float) -> list[str]:
        places = max(0, -math.floor(math.log10(spacing * (100 if self.percent else 1)) + 1e-9))
        return [
            f"{value:z,.{places}{'%' if self.percent else 'f'}}" if places < 9 else f"{value:.3g}" for value in values
        ]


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
        upright = self.orientation == "left"

        def fitting(lines: int) -> list[float]:
            kept: list[float] = []
            edges = [-math.inf] * lines
            for place in places:
                centre = (place - low) / ((high - low) or 1) * size
                half = (
                    self.metrics.height() / 2 if upright else self.metrics.horizontalAdvance(self.labels[place]) / 2 + 5
                )
                if centre - half >= edges[len(kept) % lines]:
                    edges[len(kept) % lines] = centre + half + 20 * (self.orientation == "top")
                    kept.append(place)
            return kept

        kept, self._lowered = fitting(1), set()
        if len(kept) < len(places) and self.orientation == "bottom" and len(fitting(2)) == len(places):
            kept, self._lowered = places, set(places[1::2])
        return [(1, kept)]

    def tickStrings(self, values: list[float], scale: float, spacing: float) -> list[str]:
        return [("\n" if value in self._lowered else "") + self.labels[value] for value in values]


class CurveNames(pg.GraphicsWidget):  # type: ignore[misc]
    """Each curve's name beside its end, nudged apart. The first curves get the room that there is."""

    def __init__(self, box: Any, names: list[tuple[str, float, QColor]]) -> None:
        super().__init__()
        self.box, self.names = box, [(elided(name), y, colour) for name, y, colour in names]
        self.metrics = QFontMetrics(QApplication.font())
        self.setFixedWidth(max(self.metrics.horizontalAdvance(name) for name, _, _ in self.names) + 22)
        box.sigRangeChanged.connect(lambda *_: self.update())

    def paint(self, painter: QPainter, *options: Any) -> None:
        line, bottom = self.metrics.height(), self.height()
        ends = [
            (self.mapFromScene(self.box.mapViewToScene(QPointF(0, y))).y(), name, colour)
            for name, y, colour in self.names
        ]
        ends = sorted(
            [end for end in ends if 0 <= end[0] <= bottom][: min(int(bottom // line), MOST_NAMES)],
            key=lambda end: end[0],
        )
        heights: list[float] = []
        for at, (y, _, _) in enumerate(ends):
            lowest = bottom - line * (len(ends) - at - 0.5)
            heights.append(min(max(y, heights[-1] + line if heights else line / 2), lowest))
        for height, (y, name, colour) in zip(heights, ends, strict=True):
            painter.setPen(colour)
            painter.drawLine(QPointF(0, y), QPointF(14, height))
            painter.drawText(QRectF(17, height - line / 2, self.width() - 17, line), name)
