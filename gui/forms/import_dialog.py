"""How a file is read, with a preview of the outcome."""

from typing import Any

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QDialog, QHBoxLayout, QMenu, QWidget
from shiboken6 import isValid

from engine.core.errors import InputError
from engine.core.recipe import Source, checked
from engine.data.dataset import Dataset
from engine.data.load import load
from engine.data.summary import type_of
from engine.reading.unknown_codes import question
from gui.engine_thread import Engine
from gui.forms.fields import AUTOMATIC, WORDING, Fields, choice, schemas_of
from gui.views.data_view import FrameModel
from gui.views.summary_view import note_list
from gui.views.table_view import TableView
from gui.widgets import Slot, across, button, down, holding, label

SETTINGS = ("block", "header_row", "separator", "encoding", "decimal", "date_order")
# As each question is answered, the next takes its place.
MOST_NOTES = 3


class ImportDialog(QDialog):
    def __init__(self, parent: QWidget, source: Source, engine: Engine) -> None:
        super().__init__(parent)
        self.setWindowTitle(f"Import settings for {source.file_name}")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.resize(1080, 600)
        self._source, self._engine = source, engine
        self.dataset: Dataset | None = None
        self._pause = QTimer(self, singleShot=True, interval=300)
        self._pause.timeout.connect(self._read)
        self.basic = Fields(self._edited)
        self.basic.setFixedWidth(290)
        self.basic.add(
            "sheet", "Sheet", "The worksheet to read.", choice({source.sheet: source.sheet or AUTOMATIC}, source.sheet)
        )
        schemas = schemas_of(Source)
        for name in SETTINGS:
            self.basic.add_typed(name, schemas[name], getattr(source, name))
        self.preview, self._notes = Slot(), Slot()
        self.use_button = button("Use these settings", self.accept, "primary")
        hint = label("Click a column's header to change its type, or to keep its spellings apart.", "quiet")
        right = down(hint, self._notes, self.preview)
        right.setStretch(2, 1)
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
        self._engine.submit(
            f"Reading {source.file_name}",
            lambda progress: load(source, progress),
            self._show,
            self._refused,
            key="preview",
        )

    def _refused(self, error: InputError) -> None:
        if isValid(self):
            self.basic.show_problem(error.field, str(error))

    def _show(self, found: list[Dataset]) -> None:
        if not isValid(self):
            return
        self.dataset = dataset = max(found, key=lambda table: table.frame.size)
        self.basic.show_problem("", "")
        self.use_button.setEnabled(not self._pause.isActive())
        sheets: Any = self.basic.fields["sheet"].widget
        for name in dataset.sheets:
            if sheets.findData(name) < 0:
                sheets.addItem(name, name)
        for name in ("sheet", *SETTINGS):
            value = getattr(dataset.reading, name)
            self.basic.show_automatic(name, AUTOMATIC if value is None else f"{AUTOMATIC}: {WORDING.get(value, value)}")
        cells = FrameModel(dataset)
        cells.titles = [f"{name}\n{type_of(dataset.frame[name])} ▾" for name in dataset.names]
        grid = TableView(cells)
        grid.verticalHeader().show()
        grid.horizontalHeader().sectionClicked.connect(
            lambda at: self.menu_for(dataset.names[at]).popup(self.cursor().pos())
        )
        self.preview.put(grid)
        questions = [self._question(dataset, name) for name in list(dataset.suspects)[:MOST_NOTES]]
        asked = {dataset.doubts[name] for name in dataset.suspects}
        remarks = [note for note in dataset.remarks if note.text not in asked]
        self._notes.put(holding(down(*questions, note_list(remarks[: MOST_NOTES - len(questions)]))))

    def _question(self, dataset: Dataset, name: str) -> QHBoxLayout:
        codes = dataset.suspects[name]

        def answer(unknown: tuple[float, ...]) -> None:
            self._use(self._source.but(unknown=self._source.unknown | {name: unknown}))

        row = across(
            label(question(dataset, name, codes), "banner", wrap=True),
            button("Yes, unknown", lambda: answer(codes)),
            button("No, a real value", lambda: answer(())),
        )
        row.setStretch(0, 1)
        return row

    def menu_for(self, name: str) -> QMenu:
        menu = QMenu(self)
        source = self._source
        others = {column: kind for column, kind in source.types.items() if column != name}
        apart = name in source.keep_apart
        offers = {AUTOMATIC: (name not in source.types, source.but(types=others))}
        for kind in ("number", "text", "date"):
            offers[kind.capitalize()] = source.types.get(name) == kind, source.but(types=others | {name: kind})
        offers["Keep spellings apart"] = apart, source.but(keep_apart=sorted(set(source.keep_apart) ^ {name}))
        if name in source.unknown:
            answers = {column: codes for column, codes in source.unknown.items() if column != name}
            offers["Ask again what means unknown"] = False, source.but(unknown=answers)
        for text, (current, changed) in offers.items():
            action = menu.addAction(text)
            action.setCheckable(True)
            action.setChecked(current)
            action.triggered.connect(lambda _=False, changed=changed: self._use(changed))
        return menu

    def _use(self, source: Source) -> None:
        self._source = source
        self._read()
