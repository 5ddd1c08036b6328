"""A chart as a PNG or SVG file."""

from pathlib import Path

from PySide6.QtCore import QBuffer, QRectF
from PySide6.QtGui import QImage, QPainter
from PySide6.QtSvg import QSvgGenerator
from PySide6.QtWidgets import QGraphicsView

from engine.core.files import replacing

KINDS = {".png": "PNG picture", ".svg": "SVG drawing"}


def _paint(chart: QGraphicsView, device: QImage | QSvgGenerator, scale: int) -> None:
    target = QRectF(0, 0, chart.width() * scale, chart.height() * scale)
    with QPainter(device) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.fillRect(target, chart.backgroundBrush())
        chart.scene().render(painter, target, QRectF(chart.rect()))


def image_of(chart: QGraphicsView) -> QImage:
    """At twice the screen's size, to stay sharp in a report."""
    image = QImage(chart.size() * 2, QImage.Format.Format_RGB32)
    image.setDotsPerMeterX(round(chart.logicalDpiX() / 0.0254))
    image.setDotsPerMeterY(round(chart.logicalDpiY() / 0.0254))
    _paint(chart, image, 2)
    return image


def save_picture(chart: QGraphicsView, path: Path) -> None:
    """As SVG or PNG, by the ending of the name."""
    content = QBuffer()
    if path.suffix.lower() == ".svg":
        # pyqtgraph's own SVG exporter raises, and this one mis-scales text without the screen's resolution.
        drawing = QSvgGenerator()
        drawing.setOutputDevice(content)
        drawing.setResolution(chart.logicalDpiX())
        drawing.setSize(chart.size())
        drawing.setViewBox(chart.rect())
        _paint(chart, drawing, 1)
    else:
        image_of(chart).save(content, "PNG")  # type: ignore[call-overload]
    with replacing(path) as stream:
        stream.write(content.data().data())
