"""The pages of a PDF, filled from the top. Lengths are in pixels of 1/96 inch, as on a web page."""

from functools import cache

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QFont, QFontMetricsF, QPainter, QPdfWriter

from engine.export.series import INK, QUIET

Align = Qt.AlignmentFlag
RESOLUTION = 96
FOOTER = 24
BODY = 12
SMALL = 10
WRAPPED = Qt.TextFlag.TextWordWrap.value


@cache
def font(size: int, bold: bool = False, italic: bool = False, struck: bool = False) -> QFont:
    """The system's own, `size` pixels high."""
    chosen = QFont()
    chosen.setPixelSize(size)
    chosen.setBold(bold)
    chosen.setItalic(italic)
    chosen.setStrikeOut(struck)
    # Hinting is for screens, and spaces letters unevenly in print.
    chosen.setHintingPreference(QFont.HintingPreference.PreferNoHinting)
    return chosen


class Paper:
    """`top` is how far down the current page has been filled."""

    def __init__(self, writer: QPdfWriter, painter: QPainter, title: str) -> None:
        self._writer = writer
        self.painter = painter
        self.width = float(writer.width())
        self.height = float(writer.height() - FOOTER)
        self.top = 0.0
        # What the footer names.
        self.subject = title
        self.page = 1

    def turn(self) -> None:
        """Start a new page, unless this one is still empty."""
        if self.top > 0:
            self.write_footer()
            self._writer.newPage()
            self.page += 1
            self.top = 0.0

    def keep_room(self, height: float) -> None:
        """Start a new page if this much would not fit."""
        if self.top + height > self.height:
            self.turn()

    def write_footer(self) -> None:
        box = QRectF(0, self.height + 8, self.width, FOOTER - 8)
        self.write(box.adjusted(0, 0, -80, 0), self.subject, font(SMALL), QUIET)
        self.write(box, f"Page {self.page}", font(SMALL), QUIET, on_right=True)

    def write(self, box: QRectF, text: str, face: QFont, colour: str = INK, on_right: bool = False) -> None:
        """Plain text, wrapped within a box."""
        self.painter.setFont(face)
        self.painter.setPen(QColor(colour))
        side = Align.AlignRight if on_right else Align.AlignLeft
        self.painter.drawText(box, side.value | WRAPPED, text)

    def text_width(self, text: str, face: QFont) -> float:
        """On one line."""
        return QFontMetricsF(face, self._writer).horizontalAdvance(text)

    def text_height(self, text: str, face: QFont, width: float) -> float:
        """When wrapped within a width."""
        return QFontMetricsF(face, self._writer).boundingRect(QRectF(0, 0, width, 1e6), WRAPPED, text or " ").height()

    def paragraph(self, text: str, face: QFont, colour: str = INK, background: str = "") -> None:
        """Across the page, and never split between two."""
        margin = 5 if background else 0
        height = self.text_height(text, face, self.width - 2 * margin) + 2 * margin
        self.keep_room(height)
        box = QRectF(0, self.top, self.width, height)
        if background:
            self.painter.fillRect(box, QColor(background))
        self.write(box.adjusted(margin, margin, -margin, 0), text, face, colour)
        self.top += height + 4
