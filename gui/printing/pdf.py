"""Printing each part of a report's outline."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path

from PySide6.QtCore import QBuffer, QMarginsF, QRectF
from PySide6.QtGui import QColor, QGuiApplication, QPageLayout, QPageSize, QPainter, QPdfWriter
from PySide6.QtSvg import QSvgRenderer

from engine import VERSION
from engine.core.files import replacing
from engine.core.progress import Progress
from engine.export.outline import outline, title_of
from engine.export.report_parts import Cards, Figures, Heading, Links, Listing, Pairs, Paragraph, Part, Picture, Shown
from engine.export.series import QUIET
from engine.export.svg import layers
from engine.run import Result
from gui.printing.paper import BODY, RESOLUTION, SMALL, Paper, font
from gui.printing.tables import PrintedTable, print_table

MARGINS_MM = QMarginsF(16, 14, 16, 10)
HEADING_SIZES = {1: 22, 2: 18, 3: 15}
HEADING_INK = "#1F3A56"
WARNING_FILL = "#FFF4DC"
CARD_FILL = "#EEF2F6"
CARD_HEIGHT = 68
# A heading is never left at the foot of a page with less than this under it.
ROOM_UNDER_HEADING = 330
MOST_ROWS = 300


def write_pdf_without_window(results: Sequence[Result], path: Path, progress: Progress) -> None:
    """For the command line. Qt finds no fonts without an application, which on Linux would want a display."""
    if QGuiApplication.instance() is None:
        if sys.platform == "linux":
            os.environ["QT_QPA_PLATFORM"] = "offscreen"
        QGuiApplication(sys.argv[:1])
    write_pdf(results, path, progress)


def write_pdf(results: Sequence[Result], path: Path, progress: Progress) -> None:
    """On A4, with its text and charts as text and lines. It may be called on any thread."""
    title = title_of(results)
    content = QBuffer()
    content.open(QBuffer.OpenModeFlag.WriteOnly)
    writer = QPdfWriter(content)
    writer.setTitle(title)
    writer.setCreator(f"Lossworks {VERSION}")
    writer.setResolution(RESOLUTION)
    writer.setPageSize(QPageSize(QPageSize.PageSizeId.A4))
    writer.setPageMargins(MARGINS_MM, QPageLayout.Unit.Millimeter)
    with QPainter(writer) as painter:
        paper = Paper(writer, painter, title)
        runs_begun = 0
        for part in outline(results):
            progress.report(f"Writing page {paper.page}")
            if isinstance(part, Heading) and part.level == 2:
                if runs_begun:
                    paper.turn()
                runs_begun += 1
                paper.subject = part.text
            _print(paper, part)
        paper.write_footer()
    with replacing(path) as stream:
        stream.write(content.data().data())


def _print(paper: Paper, part: Part) -> None:
    match part:
        case Heading():
            paper.keep_room(ROOM_UNDER_HEADING)
            if paper.top:
                paper.top += 10
            paper.paragraph(part.text, font(HEADING_SIZES[part.level], bold=True), HEADING_INK)
        case Paragraph(look="warning"):
            paper.paragraph(part.text, font(BODY), background=WARNING_FILL)
        case Paragraph(look="plain"):
            paper.paragraph(part.text, font(BODY))
        case Paragraph():
            paper.paragraph(part.text, font(BODY), QUIET)
        case Links():
            paper.paragraph(f"Contents: {' · '.join(heading.text for heading in part.headings)}", font(BODY), QUIET)
        case Cards():
            _print_cards(paper, part)
        case Picture():
            _print_chart(paper, part)
        case Figures() if part.folded:
            paper.paragraph(f"The workbook has the {part.table.rows:,} rows behind this chart.", font(SMALL), QUIET)
        case Figures():
            columns = part.table.shown_columns
            titles = [column.title for column in columns]
            on_right = [column.meaning != "text" for column in columns]
            print_table(paper, PrintedTable(part.caption(MOST_ROWS), titles, on_right, list(part.rows(MOST_ROWS))))
        case Pairs():
            rows = [[Shown(label), Shown(text)] for label, text in part.pairs]
            print_table(paper, PrintedTable(part.title, [], [False, part.are_figures], rows))
        case Listing():
            _print_listing(paper, part)


def _print_listing(paper: Paper, listing: Listing) -> None:
    """With each list run together, and not one item to a line."""
    run_together = listing.text.replace("\n    ", " ").replace(",\n]", " ]")
    lines = [" ".join(line.split()) for line in run_together.splitlines() if line]
    height = sum(paper.text_height(line, font(SMALL), paper.width) for line in lines)
    paper.keep_room(6 * BODY)
    paper.paragraph(listing.title, font(BODY, bold=True))
    if height > paper.height:
        paper.paragraph("It is too long to print. File > Save recipe writes it.", font(BODY), QUIET)
        return
    for line in lines:
        paper.paragraph(line, font(SMALL))
        paper.top -= 4


def _print_cards(paper: Paper, cards: Cards) -> None:
    """In one row, with the figures made smaller if they must be."""
    gap = 6
    slots = sum(len(values) for _, values in cards.figures)
    slot = paper.width / max(slots, 3)
    texts = [text for _, values in cards.figures for text in values.values()]
    widest = max(paper.text_width(text, font(20, bold=True)) for text in texts)
    large = font(max(min(20, int(20 * (slot - 3 * gap) / widest)), SMALL), bold=True)
    paper.keep_room(CARD_HEIGHT)
    left = 0.0
    for title, values in cards.figures:
        card = QRectF(left, paper.top, slot * len(values) - gap, CARD_HEIGHT)
        paper.painter.fillRect(card, QColor(CARD_FILL))
        paper.write(card.adjusted(gap, 3, -gap, 0), title, font(SMALL), QUIET)
        for caption, text in values.items():
            paper.write(QRectF(left + gap, paper.top + 28, slot - 2 * gap, 40), text, large)
            paper.write(QRectF(left + gap, paper.top + 52, slot - 2 * gap, 14), caption, font(SMALL), QUIET)
            left += slot
    paper.top += CARD_HEIGHT + 8


def _print_chart(paper: Paper, picture: Picture) -> None:
    """Qt's SVG has no clipping, so the marks are drawn apart from the frame, and clipped here."""
    drawn = layers(picture.chart, picture.table)
    scale = min(paper.width / drawn.width, 0.9 * paper.height / drawn.height)
    paper.keep_room(scale * drawn.height)
    painter = paper.painter
    whole = QRectF(0, 0, drawn.width, drawn.height)
    painter.save()
    # A picture's text takes whatever style the painter was left with.
    painter.setFont(font(BODY))
    painter.translate(0, paper.top)
    painter.scale(scale, scale)
    QSvgRenderer(drawn.frame.encode()).render(painter, whole)
    painter.setClipRect(QRectF(*drawn.plot))
    QSvgRenderer(drawn.marks.encode()).render(painter, whole)
    painter.restore()
    paper.top += scale * drawn.height + 4
