"""Models > New rate review: the files, what each holds, and what was understood of them."""

from collections.abc import Callable, Sequence
from datetime import date
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QSize, QTimer
from PySide6.QtGui import QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QBoxLayout, QDialog, QLineEdit, QWidget
from shiboken6 import isValid

from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.core.recipe import Source, Value, checked, setting
from engine.data.dataset import Dataset
from engine.new_review import Plan
from engine.prepare.claims import Join
from engine.prepare.cover_premiums import cover_shares
from engine.review_files import USE_TITLES, Use, by_use, guess_uses, tables_at
from engine.review_preview import Preview, preview_of
from engine.review_steps import Answers, factors_tried
from gui.dialogs import ask_open
from gui.engine_thread import Engine
from gui.forms.column_list import ColumnList
from gui.forms.fields import Fields, choice
from gui.forms.import_dialog import SETTINGS, ImportDialog
from gui.forms.premium_list import PremiumList
from gui.forms.reading_questions import questions_on
from gui.forms.schema import settings_in
from gui.forms.triangle_fields import without_recipe_keys
from gui.forms.typed_fields import add_typed, field_for, written_date
from gui.views.review_preview_view import preview_layout
from gui.views.summary_view import scrolling
from gui.widgets import Slot, across, button, down, fit_screen, holding, label

JOB_KEY = "new review"
PANEL_WIDTH = 340
FACTORS_WIDTH = 170
MOST_FACTORS_SHOWN = 22
# The steps are run again once typing has paused for this long.
PAUSE_MS = 400
INVITATION = (
    "Choose or drop the policies, the claims and the renewals to price: together or one after the other, as files or "
    "as the sheets of one workbook. Past rate changes and the current tariff are optional, and so are the renewals."
)
Planner = Callable[[dict[Use, Dataset], Answers, Progress], Plan]
# The join's settings that are offered, by the table whose columns they pick.
POLICY_COLUMNS = {"policy": "Policy id", "start": "Start of cover", "end": "End of cover"}
CLAIM_COLUMNS = {
    "peril": "Peril",
    "claim_policy": "Claim's policy id",
    "loss_date": "Loss date",
    "report_date": "Report date",
}


class Asked(Value):
    """What the files cannot say."""

    effective: date | None = setting(
        "Effective date", "The rates are for a year's policies written from this date.", None
    )
    valuation: date | None = setting("Valuation date", "The last day of the experience.", None)
    expenses: float = setting("Expenses", "As a share of premium. The indication can split them.", 0.0, ge=0, lt=1)


class ReviewDialog(QDialog):
    """`ready` is the plan as the fields last gave it. Nothing joins the project until it is started."""

    def __init__(self, parent: QWidget, engine: Engine, planner: Planner, is_rerun: bool = False) -> None:
        super().__init__(parent)
        self.setWindowTitle("Rerun the review on new files" if is_rerun else "New rate review")
        self.setAcceptDrops(True)
        fit_screen(self, QSize(1180, 620))
        self._engine = engine
        self._planner = planner
        self._is_rerun = is_rerun
        self._reading_key = object()
        self._tables: list[Dataset] = []
        # The names in the policies and in the claims that the fields of columns were made for.
        self._offered: list[list[str]] = []
        self.ready: Plan | None = None
        self._pause = QTimer(self, singleShot=True, interval=PAUSE_MS)
        self._pause.timeout.connect(self._plan)

        self.uses = Fields()
        self.basic = Fields()
        self.columns = Fields()
        asked = settings_in(Asked)
        add_typed(self.basic, asked["effective"], None)
        add_typed(self.basic, asked["valuation"], None)
        if not is_rerun:
            add_typed(self.basic, asked["expenses"], None)
        self.basic.edited.connect(self._edited)
        self._uses_slot = Slot()
        self._columns_slot = Slot()
        self._premiums_slot = Slot()
        self.premiums: PremiumList | None = None
        self.columns_button = button("Choose the columns myself", self._show_columns, "link")
        self.preview = Slot()
        self.factors: ColumnList | None = None
        self._factors_slot = Slot()
        self._factors_slot.setFixedWidth(FACTORS_WIDTH)
        self.choose_button = button("Choose files…", self._choose)
        self.start_button = button("Rerun the review" if is_rerun else "Start the review", self.accept, "primary")
        self.start_button.setEnabled(False)
        files = across(label("Files", "section"), None, self.choose_button)
        rates = label("Dates" if is_rerun else "Dates and expenses", "section")
        panel = scrolling(
            down(
                files,
                self._uses_slot,
                rates,
                self.basic,
                self._premiums_slot,
                self.columns_button,
                self._columns_slot,
                None,
                margin=4,
            )
        )
        panel.setFixedWidth(PANEL_WIDTH)
        self._panel = panel
        self.columns_button.hide()
        self._factors_slot.hide()
        buttons = across(None, button("Cancel", self.reject), self.start_button)
        self.setLayout(down(across(panel, self.preview, self._factors_slot), buttons, margin=10))
        self.rejected.connect(self._hold)
        self._say(INVITATION, "quiet")

    def add_files(self, paths: Sequence[Path]) -> None:
        """Read them, and guess afresh what every table holds."""
        for path in paths:
            self._read(Source(path=str(path.absolute())), self.add_tables)

    def add_tables(self, tables: list[Dataset]) -> None:
        """A file that is chosen again takes the place of its earlier tables."""
        if not isValid(self):
            return
        read_again = {table.source.path for table in tables}
        self._tables = [*(table for table in self._tables if table.source.path not in read_again), *tables]
        self.uses = Fields(labels_above=True)
        offered: dict[Any, str] = {**USE_TITLES, None: "Leave out"}
        for position, (table, use) in enumerate(zip(self._tables, guess_uses(self._tables), strict=True)):
            self.uses.add(str(position), table.name, table.extent, choice(offered, use))
        self.uses.edited.connect(self._edited)
        self._uses_slot.put(self.uses)
        self.choose_button.setText("Add files…")
        self._plan()

    def set_expenses(self, share: float) -> None:
        """As if it were typed."""
        line = self.basic.fields["expenses"].widget
        assert isinstance(line, QLineEdit)
        line.setText(f"{share:.0%}")

    def reopen(self, error: InputError) -> None:
        """After the review that it started has refused its data."""
        self._hold()
        self._refused(error)
        self.open()

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if any(url.isLocalFile() for url in event.mimeData().urls()):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        self.add_files([Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()])

    def _choose(self) -> None:
        self.add_files(ask_open(self, "Choose the policies, the claims and the renewals"))

    def _read(self, source: Source, take: Callable[[list[Dataset]], None]) -> None:
        """Each file is a job of its own, so one that cannot be read does not stop the rest."""
        title = f"Reading {source.file_name}"

        def unreadable(error: InputError) -> None:
            if not isValid(self):
                return
            if error.field in SETTINGS:
                self._ask_settings(source)
            else:
                self._engine.fail(title, str(error))
            self._plan()

        self._hold()
        read = partial(tables_at, source)
        self._engine.submit_in_turn(
            title, lambda: read, take, unreadable, self._reading_key, makes_work=False, replaces=False
        )

    def _ask_settings(self, source: Source) -> None:
        dialog = ImportDialog(self, source, self._engine)
        dialog.accepted.connect(lambda: self.add_tables([dialog.dataset] if dialog.dataset else []))
        dialog.open()

    def _answered(self, table: Dataset, source: Source) -> None:
        """Read a table again with an answer in its settings. It keeps its use."""

        def take(tables: list[Dataset]) -> None:
            if isValid(self):
                self._tables = [tables[0] if listed is table else listed for listed in self._tables]
                self._plan()

        self._read(source, take)

    def _hold(self) -> None:
        self._engine.cancel_key(JOB_KEY)
        self.ready = None
        self.start_button.setEnabled(False)

    def _edited(self) -> None:
        self._hold()
        self._pause.start()

    def _plan(self) -> None:
        self._hold()
        self._pause.stop()
        # The last file to be read plans for them all.
        if self._engine.has(self._reading_key):
            return
        self.basic.clear_problem()
        self.columns.clear_problem()
        try:
            tables = by_use(self._tables, list(self.uses.values().values()))
            self._offer_columns(tables["policies"], tables["claims"])
            answers = self._answers()
        except InputError as error:
            self._refused(error)
            return
        # A tariff has a reader of its own.
        listings = [table for use, table in tables.items() if use != "current"]
        questions = [row for table in listings for row in questions_on(table, partial(self._answered, table))]
        if questions:
            self._show(down(label("These need your answer", "section"), *questions))
            return
        planner = self._planner

        def work(progress: Progress) -> tuple[Plan, Preview]:
            plan = planner(tables, answers, progress)
            return plan, preview_of(plan)

        self._say("Earning the policies, and joining the claims…", "quiet")
        self._engine.submit("Preparing the review", work, self._show_plan, self._refused, key=JOB_KEY)

    def _answers(self) -> Answers:
        asked = checked(Asked, self.basic.values())
        columns = {name: value for name, value in self.columns.values().items() if value}
        if self.premiums and (ticked := self.premiums.chosen()):
            columns["premiums"] = ticked
        return Answers(**dict(asked), excluded=self._excluded(), columns=columns)

    def _excluded(self) -> tuple[str, ...]:
        if self.factors is None:
            return ()
        ticked = self.factors.ticked()
        return tuple(name for name in self.factors.entries if name not in ticked)

    def _offer_factors(self, tried: list[str]) -> None:
        """The list stays as it is, unless other files have brought other factors."""
        if self._is_rerun or (self.factors is not None and set(self.factors.ticked()) == set(tried)):
            return
        self.factors = ColumnList([*tried, *self._excluded()], tried, "Factors to try", MOST_FACTORS_SHOWN)
        self.factors.edited.connect(self._edited)
        advice = label("Untick any that you may not rate by.", "quiet", wrap=True)
        self._factors_slot.put(holding(down(self.factors, advice, None)), visible=bool(self.factors.entries))

    def _offer_columns(self, policies: Dataset, claims: Dataset) -> None:
        """They are folded away until they are asked for, or a guess fails. A rerun keeps the review's own."""
        if self._is_rerun or self._offered == [policies.names, claims.names]:
            return
        self._offered = [policies.names, claims.names]
        self.columns = Fields()
        settings = settings_in(Join)
        for table, titles in ((policies, POLICY_COLUMNS), (claims, CLAIM_COLUMNS)):
            for name, title in titles.items():
                self.columns.add(name, title, settings[name].about, field_for(settings[name], None, table.names))
        amounts = ColumnList(filter(claims.is_number, claims.names), (), "Amounts to add up", most_rows=5)
        self.columns.add("amount", "Amounts to add up", settings["amount"].about, amounts.as_field())
        self.columns.edited.connect(self._edited)
        self._columns_slot.put(self.columns, visible=False)
        self.columns_button.show()
        shares = cover_shares(policies)
        self.premiums = PremiumList(settings["premiums"].title, shares, None)
        self.premiums.edited.connect(self._edited)
        self._premiums_slot.put(self.premiums, visible=bool(shares))

    def _show_columns(self) -> None:
        self.columns_button.hide()
        self._columns_slot.show()

    def _show_plan(self, planned: tuple[Plan, Preview]) -> None:
        if not isValid(self):
            return
        self.ready, preview = planned
        self.start_button.setEnabled(True)
        for name, day in (("effective", preview.effective), ("valuation", preview.valuation)):
            if day and self.basic.value(name) is None:
                self.basic.show_automatic(name, f"Automatic: {written_date(day)}")
        self._offer_factors(factors_tried(self.ready))
        if self.premiums:
            self.premiums.show_automatic(preview.reviewed_premiums)
        self._show(preview_layout(preview))

    def _refused(self, error: InputError) -> None:
        if not isValid(self):
            return
        self._say(without_recipe_keys(str(error), has_buttons=False), "problem")
        if error.field in self.columns.fields:
            self._show_columns()
        for group in (self.basic, self.columns):
            if error.field in group.fields:
                group.show_problem(InputError("This needs your answer.", error.field))
                QTimer.singleShot(0, group.problem, partial(self._panel.ensureWidgetVisible, group.problem))

    def _say(self, text: str, look: str) -> None:
        self._show(down(label(text, look, wrap=True)))

    def _show(self, layout: QBoxLayout) -> None:
        self.preview.put(scrolling(down(layout, None, margin=8)))
