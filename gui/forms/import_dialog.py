"""How a file is read, with a preview of the outcome."""

from functools import partial

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QComboBox, QDialog, QMenu, QWidget
from shiboken6 import isValid

from engine.core.errors import InputError
from engine.core.recipe import Source, checked
from engine.data.dataset import Dataset
from engine.data.load import load
from engine.data.summary import type_of
from gui.engine_thread import Engine
from gui.forms.fields import AUTOMATIC, WORDING, Fields, choice
from gui.forms.reading_questions import code_question
from gui.forms.schema import settings_in
from gui.forms.typed_fields import add_typed
from gui.views.frame_model import FrameModel
from gui.views.summary_view import note_list
from gui.views.table_view import TableView
from gui.widgets import Slot, across, add_checkable, button, down, holding, label

SETTINGS = ("block", "header_row", "separator", "encoding", "decimal", "date_order")
# As each question is answered, the next takes its place.
MOST_NOTES = 3
# The file is read again once typing has paused for this long.
PAUSE_MS = 300
COLUMN_TYPES = {"number": "Number", "text": "Text", "date": "Date"}


class ImportDialog(QDialog):
    """`dataset` is the file as the settings last read it."""

    def __init__(self, parent: QWidget, source: Source, engine: Engine) -> None:
        super().__init__(parent)
        self.setWindowTitle(f"Import settings for {source.file_name}")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.resize(1080, 600)
        self._source = source
        self._engine = engine
        self.dataset: Dataset | None = None
        self._pause = QTimer(self, singleShot=True, interval=PAUSE_MS)
        self._pause.timeout.connect(self._read)
        self.basic = Fields()
        self.basic.setFixedWidth(290)
        settings = settings_in(Source)
        sheets = choice({source.sheet: source.sheet or AUTOMATIC}, source.sheet)
        self.basic.add("sheet", settings["sheet"].title, settings["sheet"].about, sheets)
        for name in SETTINGS:
            add_typed(self.basic, settings[name], getattr(source, name))
        self.basic.edited.connect(self._edited)
        self.preview = Slot()
        self._notes = Slot()
        self.use_button = button("Use these settings", self.accept, "primary")
        hint = label("Click a column's header to change its type, or to keep its spellings apart.", "quiet")
        right = down(hint, self._notes, self.preview)
        right.setStretchFactor(self.preview, 1)
        buttons = across(None, button("Cancel", self.reject), self.use_button)
        self.setLayout(down(across(down(self.basic, None), right), buttons, margin=10))
        self._read()

    def _edited(self) -> None:
        self.use_button.setEnabled(False)
        self._pause.start()

    def _read(self) -> None:
        self.use_button.setEnabled(False)
        try:
            source = checked(Source, dict(self._source) | self.basic.values())
        except InputError as error:
            self._refused(error)
            return
        title = f"Reading {source.file_name}"
        self._engine.submit(title, partial(load, source), self._show, self._refused, key="preview")

    def _refused(self, error: InputError) -> None:
        if isValid(self):
            self.basic.show_problem(error)

    def _show(self, found: list[Dataset]) -> None:
        if not isValid(self):
            return
        self.dataset = max(found, key=lambda table: table.frame.size)
        self.basic.clear_problem()
        self.use_button.setEnabled(not self._pause.isActive())
        self._show_reading(self.dataset)
        self._show_rows(self.dataset)
        self._show_notes(self.dataset)

    def _show_reading(self, dataset: Dataset) -> None:
        sheets = self.basic.fields["sheet"].widget
        assert isinstance(sheets, QComboBox)
        for name in dataset.sheets:
            if sheets.findData(name) < 0:
                sheets.addItem(name, name)
        for name in ("sheet", *SETTINGS):
            value = getattr(dataset.reading, name)
            self.basic.show_automatic(name, AUTOMATIC if value is None else f"{AUTOMATIC}: {WORDING.get(value, value)}")

    def _show_rows(self, dataset: Dataset) -> None:
        def offer_menu(column: int) -> None:
            self.menu_for(dataset.names[column]).popup(self.cursor().pos())

        cells = FrameModel(dataset)
        cells.titles = [f"{name}\n{type_of(dataset.frame[name])} ▾" for name in dataset.names]
        grid = TableView(cells)
        # The rows are not in the project yet, so there is nothing to export.
        grid.setContextMenuPolicy(Qt.ContextMenuPolicy.NoContextMenu)
        grid.verticalHeader().show()
        grid.horizontalHeader().sectionClicked.connect(offer_menu)
        self.preview.put(grid)

    def _show_notes(self, dataset: Dataset) -> None:
        questions = [
            code_question(dataset, name, self._source, self._use) for name in list(dataset.suspects)[:MOST_NOTES]
        ]
        asked = {dataset.doubts[name] for name in dataset.suspects}
        remarks = [note for note in dataset.remarks if note.text not in asked]
        self._notes.put(holding(down(*questions, note_list(remarks[: MOST_NOTES - len(questions)]))))

    def menu_for(self, name: str) -> QMenu:
        """All that can be said about how one column is read."""
        menu = QMenu(self)
        source = self._source

        def offer(text: str, is_checked: bool, **changes: object) -> None:
            add_checkable(menu, text, is_checked, partial(self._use, source.but(**changes)))

        other_types = {column: kind for column, kind in source.types.items() if column != name}
        offer(AUTOMATIC, name not in source.types, types=other_types)
        for kind, text in COLUMN_TYPES.items():
            offer(text, source.types.get(name) == kind, types=other_types | {name: kind})
        offer("Keep spellings apart", name in source.keep_apart, keep_apart=sorted(set(source.keep_apart) ^ {name}))
        if name in source.unknown:
            other_answers = {column: codes for column, codes in source.unknown.items() if column != name}
            offer("Ask again what means unknown", False, unknown=other_answers)
        return menu

    def _use(self, source: Source) -> None:
        self._source = source
        self._read()
