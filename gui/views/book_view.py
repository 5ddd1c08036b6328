"""The cumulative triangles of a data set, one at a time, under their valuation date, measure and latest total."""

from PySide6.QtWidgets import QBoxLayout, QLabel, QWidget

from engine.core.formats import format_for
from engine.core.recipe import Roles
from engine.data.book import Book
from engine.understanding import latest_total, measure_name, triangle_table
from gui.forms.fields import Choice
from gui.forms.triangle_fields import COLUMN_ROLES
from gui.preferences import figure
from gui.views.summary_view import note_list, pair_list, scrolling
from gui.views.table_view import BlockModel, TableView
from gui.widgets import across, down, label


class BookView(QWidget):
    """It opens on `segment`, if the book has one of that name."""

    def __init__(self, book: Book, roles: Roles, segment: str = "") -> None:
        super().__init__()
        self._triangles = list(book.triangles.values())
        self.segments = Choice("Segment")
        self.segments.setMinimumContentsLength(15)
        self.segments.addItems([triangle.segment for triangle in self._triangles])
        self.segments.setCurrentText(segment)
        self.segments.currentIndexChanged.connect(self._show_segment)
        self.table = TableView(self._cells())

        figures = self._figures(book)
        chosen = pair_list("How it was read", [*book.understood, *_columns_chosen(roles)])
        self.reading = scrolling(down(note_list(book.notes), chosen, None))
        self.reading.setAccessibleName("How it was read")
        kind = "Balance" if book.measure == "case" else "Cumulative"
        above_table = across(label(f"{kind}, by origin and age in months", "section"), None)
        if len(self._triangles) > 1:
            above_table.addLayout(across(label("Segment", "quiet"), self.segments))
        layout = down(figures, above_table, self.table, self.reading)
        layout.setStretchFactor(self.table, 3)
        layout.setStretchFactor(self.reading, 2)
        self.setLayout(layout)

    def _figures(self, book: Book) -> QBoxLayout:
        day = book.valuation
        total = latest_total(self._triangles)
        self.valuation = label(f"{day.day} {day:%B %Y}" if day else "Not stated", "heading")
        self.measure = label(measure_name(book.measure), "heading")
        self.total = label(figure(format_for("money", [total]), total), "heading")
        total_caption = "Latest total"
        if len(self._triangles) > 1:
            total_caption += f", {len(self._triangles):,} segments"
        figures = across(
            _captioned("Valuation date", self.valuation),
            _captioned("Measure", self.measure),
            _captioned(total_caption, self.total),
            None,
        )
        figures.setSpacing(28)
        return figures

    def _cells(self) -> BlockModel:
        return BlockModel(triangle_table(self._triangles[self.segments.currentIndex()]))

    def _show_segment(self) -> None:
        self.table.show_cells(self._cells())


def _captioned(caption: str, widget: QLabel) -> QBoxLayout:
    box = down(label(caption, "quiet"), widget)
    box.setSpacing(0)
    return box


def _columns_chosen(roles: Roles) -> list[tuple[str, str]]:
    chosen = {Roles.model_fields[role].title: getattr(roles, role) for role in COLUMN_ROLES}
    chosen["Segments"] = ", ".join(roles.segment)
    text = "; ".join(f"{title}: {name}" for title, name in chosen.items() if name)
    return [("Columns", text)] if text else []
