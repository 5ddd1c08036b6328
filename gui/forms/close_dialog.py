"""Reserving > New close: the files, what each holds, and the triangles that they give."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QSize, Qt, QTimer
from PySide6.QtWidgets import QDialog, QWidget
from shiboken6 import isValid

from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.core.recipe import Data, Recipe, Roles, checked
from engine.data.book import Book, build_book
from engine.data.dataset import Dataset
from engine.data.triangle_roles import guess_triangle_roles
from engine.new_close import CLAIMS, MODEL, Use, guess_uses, paired, tables_in
from engine.registry import ANALYSES
from engine.run import on_data
from gui.dialogs import ask_open
from gui.engine_thread import Engine
from gui.forms.fields import NONE, Fields, choice
from gui.forms.schema import settings_in
from gui.forms.triangle_fields import BY_CLAIM_SETTINGS, add_triangle_fields, without_recipe_keys
from gui.forms.typed_fields import add_typed
from gui.views.book_view import BookView
from gui.views.summary_view import scrolling
from gui.widgets import Slot, across, button, down, fit_screen, holding, label

TITLE = "New close"
RUN_NAME = "Close"
JOB_KEY = "new close"
PANEL_WIDTH = 360
# The triangles are built again once typing has paused for this long.
PAUSE_MS = 300
USES: dict[Use, str] = {
    CLAIMS: "Claims",
    "premium": "Premium",
    "paid": "Paid amounts",
    "reported": "Reported amounts",
    "case": "Case reserves",
    "count": "Claim counts",
    "closed": "Closed counts",
    "open": "Open counts",
    None: "Leave out",
}
INVITATION = (
    "Choose the claims and the premium, together or one after the other. The claims may be transactions, snapshots, "
    "a long table or triangles, in Excel or CSV. Premium is matched by segment and origin."
)


@dataclass(frozen=True)
class NewClose:
    """What is ready to be fitted."""

    dataset: Dataset
    recipe: Recipe
    book: Book


class CloseDialog(QDialog):
    """`ready` is the close as the fields last gave it. Nothing joins the project until it is started."""

    def __init__(self, parent: QWidget, engine: Engine) -> None:
        super().__init__(parent)
        self.setWindowTitle(TITLE)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        fit_screen(self, QSize(1180, 650))
        self._engine = engine
        self._tables: list[Dataset] = []
        # The table that the fields of roles and settings were made for.
        self._claims: Dataset | None = None
        self.ready: NewClose | None = None
        self._pause = QTimer(self, singleShot=True, interval=PAUSE_MS)
        self._pause.timeout.connect(self._build)

        self.uses = Fields()
        self.basic = Fields()
        self.other = Fields()
        self._uses_slot = Slot()
        self._settings_slot = Slot()
        self.preview = Slot()
        self.choose_button = button("Choose files…", self._choose)
        self.start_button = button("Start the close", self.accept, "primary")
        self.start_button.setEnabled(False)
        files = across(label("Files", "section"), None, self.choose_button)
        self._panel = scrolling(down(files, self._uses_slot, self._settings_slot, None, margin=4))
        self._panel.setFixedWidth(PANEL_WIDTH)
        buttons = across(None, button("Cancel", self.reject), self.start_button)
        self.setLayout(down(across(self._panel, self.preview), buttons, margin=10))
        self._say(INVITATION, "quiet")

    def add_files(self, paths: Sequence[Path]) -> None:
        """Read them, and guess afresh what every table holds."""
        self._hold()
        self._engine.submit(TITLE, partial(tables_in, paths), self._list, self._unreadable)

    def _choose(self) -> None:
        if paths := ask_open(self, "Choose the claims and the premium"):
            self.add_files(paths)

    def _unreadable(self, error: InputError) -> None:
        self._engine.fail(TITLE, str(error))
        if isValid(self) and self._tables:
            self._build()

    def _list(self, tables: list[Dataset]) -> None:
        if not isValid(self):
            return
        read_again = {table.source.path for table in tables}
        self._tables = [*(table for table in self._tables if table.source.path not in read_again), *tables]
        self.uses = Fields(labels_above=True)
        for position, (table, use) in enumerate(zip(self._tables, guess_uses(self._tables), strict=True)):
            self.uses.add(str(position), table.name, table.extent, choice(USES, use))
        self.uses.edited.connect(self._build)
        self._uses_slot.put(self.uses)
        self.choose_button.setText("Add files…")
        self._build()

    def _offer_settings(self, claims: Dataset) -> None:
        self._claims = claims
        self.basic = Fields()
        self.other = Fields()
        roles = guess_triangle_roles(claims)
        by_claim = BY_CLAIM_SETTINGS if roles.claim else ()
        add_triangle_fields(self.basic, self.other, claims, Data(path=""), roles, also_main=by_claim)
        add_typed(self.basic, settings_in(ANALYSES[MODEL])["quota_share"], None)
        self.basic.edited.connect(self._edited)
        self.other.edited.connect(self._edited)
        parts = down(label("The claims", "section"), self.basic, label("More", "section"), self.other)
        self._settings_slot.put(holding(parts))

    def _hold(self) -> None:
        self._engine.cancel_key(JOB_KEY)
        self.ready = None
        self.start_button.setEnabled(False)

    def _edited(self) -> None:
        self._hold()
        self._pause.start()

    def _build(self) -> None:
        self._hold()
        self._pause.stop()
        uses = list(self.uses.values().values())
        if CLAIMS in uses and self._tables[uses.index(CLAIMS)] is not self._claims:
            self._offer_settings(self._tables[uses.index(CLAIMS)])
        if "premium" in self.basic.fields:
            self.basic.show_automatic("premium", "From its own table" if "premium" in uses else NONE)
        self.basic.clear_problem()
        self.other.clear_problem()
        try:
            recipe = self._typed_recipe()
        except InputError as error:
            self._refused(error)
            return
        work = partial(_new_close, self._tables, uses, recipe)
        self._engine.submit("Building the triangles", work, self._show, self._refused, key=JOB_KEY)

    def _typed_recipe(self) -> Recipe:
        typed = {
            name: value for name, value in (self.basic.values() | self.other.values()).items() if value is not None
        }

        def part(fields: dict[str, Any]) -> dict[str, Any]:
            return {name: value for name, value in typed.items() if name in fields}

        options = {"quota_share": typed["quota_share"]} if "quota_share" in typed else {}
        data = checked(Data, part(Data.model_fields) | {"path": ""})
        roles = checked(Roles, part(Roles.model_fields))
        return Recipe(model=MODEL, name=RUN_NAME, data=data, roles=roles, options=options)

    def _show(self, close: NewClose) -> None:
        if isValid(self):
            self.ready = close
            self.start_button.setEnabled(True)
            view = BookView(close.book, close.recipe.roles)
            # The triangles are not in the project yet, so there is nothing to export.
            view.table.setContextMenuPolicy(Qt.ContextMenuPolicy.NoContextMenu)
            self.preview.put(view)

    def _refused(self, error: InputError) -> None:
        if not isValid(self):
            return
        self._say(without_recipe_keys(str(error), has_buttons=False), "problem")
        for group in (self.basic, self.other):
            if error.field in group.fields:
                widget = group.fields[error.field].widget
                group.show_problem(InputError("This needs your answer.", error.field))
                self._panel.ensureWidgetVisible(widget)

    def _say(self, text: str, look: str) -> None:
        self.preview.put(holding(down(label(text, look, wrap=True), None, margin=8)))


def _new_close(tables: list[Dataset], uses: list[Use], recipe: Recipe, progress: Progress) -> NewClose:
    dataset = paired(tables, uses, progress)
    recipe = on_data(recipe, dataset)
    return NewClose(dataset=dataset, recipe=recipe, book=build_book(dataset, recipe.data, recipe.roles))
