"""What a result opens on: a few large figures, the one chart that matters, and what needs attention."""

from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QFrame, QLabel, QPushButton, QVBoxLayout, QWidget

from engine.core.formats import figure_texts
from engine.core.results import Chart, Check, Figure, Findings, Guide, Page, Table
from engine.data.behind import pointed_on_chart
from gui.preferences import local
from gui.views.chart_view import ChartView
from gui.views.summary_view import note_list, scrolling
from gui.views.table_pane import pane_for
from gui.widgets import across, button, down, label

ATTENTION_WIDTH = 290
# A longer figure is written smaller, so that a row of them fits.
LONGEST_LARGE_FIGURE = 13


class AnswerView(QWidget):
    """The first tab of a result."""

    # A tab, and the name of a page in it.
    page_asked = Signal(str, str)
    # A check that was clicked, and one whose cure was.
    check_followed = Signal(object)
    cure_asked = Signal(object)
    export_asked = Signal(object)
    # What was Pointed at.
    rows_asked = Signal(object)

    def __init__(self, findings: Findings) -> None:
        super().__init__()
        self.chart: ChartView | None = None
        # By the id of each check.
        self.links: dict[str, QPushButton] = {}
        self.cures: dict[str, QPushButton] = {}
        cards = across(*map(_card, findings.figures()))
        cards.setSpacing(8)
        lower = across()
        if page := findings.answer_page():
            lower.addLayout(self._picture(page, findings), stretch=1)
        if attention := self._attention(findings):
            lower.addWidget(attention)
        layout = down(cards)
        layout.addLayout(lower, stretch=1)
        layout.setContentsMargins(0, 6, 0, 0)
        self.setLayout(layout)

    def _picture(self, page: Page, findings: Findings) -> QVBoxLayout:
        """The page's chart, or its table if it has none, and the way to the page itself."""
        table = page.tables[0]
        shown: QWidget
        if page.chart and page.chart.marks:
            self.chart = ChartView(_still(page.chart, table), table)
            self.chart.opened.connect(partial(self._open_category, page))
            shown = self.chart
        else:
            pane = pane_for(table.without_inputs())
            pane.view.export_asked.connect(self.export_asked)
            shown = pane
        self.page_link = button(f"Open {page.tab}", partial(self.page_asked.emit, page.tab, page.name), "link")
        box = down(shown, across(self.page_link, None))
        box.setStretch(0, 1)
        # The figures may be the whole book's, and the chart one segment's.
        if findings.context_of(page) != findings.context_of():
            box.insertWidget(0, label(findings.context_of(page), "section", wrap=True))
        box.setSpacing(0)
        return box

    def _open_category(self, page: Page, row: int) -> None:
        if pointed := pointed_on_chart(page, row):
            self.rows_asked.emit(pointed)

    def _attention(self, findings: Findings) -> QWidget | None:
        warnings = [note for note in findings.notes if note.level == "warning"]
        if not findings.checks and not warnings:
            return None
        checks = map(self._check, findings.checks)
        area = scrolling(down(label("Needs attention", "section"), *checks, note_list(warnings), None))
        area.setAccessibleName("Needs attention")
        area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        area.setFixedWidth(ATTENTION_WIDTH)
        return area

    def _check(self, check: Check) -> QFrame:
        actions = down()
        actions.setSpacing(0)
        if check.tab or check.setting:
            self.links[check.id] = button("Show me", partial(self.check_followed.emit, check), "link")
            actions.addWidget(self.links[check.id])
        if check.cure:
            self.cures[check.id] = button(check.cure.label, partial(self.cure_asked.emit, check))
            self.cures[check.id].setToolTip(check.cure.label)
            self.cures[check.id].setMinimumWidth(1)
            actions.addWidget(self.cures[check.id])
        title = label(check.heading, "section", wrap=True)
        return _framed("check", down(title, label(check.evidence, wrap=True), actions, margin=7))


def _still(chart: Chart, table: Table) -> Chart:
    """With nothing to drag, as that is done on its own page."""
    guides = list(chart.guides)
    if chart.handle:
        x = table[chart.x].values[chart.handle.row]
        guides.append(Guide(label=chart.handle.label, x=x if isinstance(x, float | int) else chart.handle.row))
    return chart.model_copy(update={"guides": guides, "handle": None, "edges": None})


def _card(headline: Figure) -> QFrame:
    values = across()
    for caption, text in figure_texts(headline).items():
        shown = text if isinstance(headline.metric.value, str) else local(text)
        column = down(_large(shown))
        if caption:
            column.addWidget(label(caption, "quiet"))
        values.addLayout(column)
    title = label(headline.title, "quiet", wrap=True)
    return _framed("card", down(title, values, None, margin=8))


def _large(text: str) -> QLabel:
    shown = label(text, "figure" if len(text) <= LONGEST_LARGE_FIGURE else "heading", wrap=True)
    shown.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    return shown


def _framed(look: str, layout: QVBoxLayout) -> QFrame:
    frame = QFrame()
    frame.setObjectName(look)
    layout.setSpacing(2)
    frame.setLayout(layout)
    return frame
