"""A triangle as it was understood, before any method runs, with the means to answer a question or correct it."""

from dataclasses import replace
from functools import partial
from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QScrollArea, QWidget
from shiboken6 import isValid

from engine.core.errors import InputError, Question
from engine.core.recipe import Data
from engine.data.dataset import Dataset
from engine.understanding import Choices, Understanding, understand
from gui.engine_thread import Engine
from gui.forms.fields import Fields, worded
from gui.forms.schema import settings_in
from gui.forms.triangle_fields import COLUMN_ROLES, SETTINGS, add_triangle_fields, without_recipe_keys
from gui.history import History
from gui.views.book_view import BookView
from gui.views.summary_view import scrolling
from gui.widgets import Slot, across, button, down, holding, label

PANEL_WIDTH = 270
# The usual answers, in an actuary's words.
ANSWERS: dict[str, dict[Any, str]] = {
    "cumulative": {True: "Cumulative", False: "Incremental"},
    "upper_triangle": {True: "Use its upper triangle", False: "Keep the whole square"},
    "run_off": {True: "In run-off: nothing has moved since", False: "Value it where it ends"},
    "ragged": {True: "Project each origin from its own last figure"},
    "year_end": {3: "March", 6: "June", 9: "September", 12: "December"},
}


class TriangleView(QWidget):
    """The answers are kept in the project, so each is a step to undo."""

    # The data has turned out to hold a triangle.
    recognised = Signal()
    # The settings and roles that an answer, or undoing one, has changed.
    changed = Signal(dict)
    export_asked = Signal(object)

    def __init__(self, dataset: Dataset, engine: Engine, history: History, parent: QWidget) -> None:
        super().__init__(parent)
        self._dataset = dataset
        self._engine = engine
        self._history = history
        self._choices = self._stored_choices()
        self.understanding: Understanding | None = None
        self.answers: dict[Any, QWidget] = {}
        self.fields = Fields()
        self.body = Slot()
        self.panel = Slot()
        self.panel.setFixedWidth(PANEL_WIDTH)
        self.correct_button = button("", lambda: self._show_panel(self.panel.content is None), "link")
        left = down(self.body, across(self.correct_button, None))
        left.setStretch(0, 1)
        self.setLayout(across(left, self.panel, margin=6))
        self._show_panel(False)
        engine.changed.connect(self._offer_again)
        history.changed.connect(self._follow_project)
        self._read()

    def _stored_choices(self) -> Choices:
        return self._history.project.triangle_choices.get(self._dataset.key, {})

    def _follow_project(self) -> None:
        if self._stored_choices() != self._choices and self._history.project.current(self._dataset) is self._dataset:
            self._choices = self._stored_choices()
            self._read()

    def _read(self) -> None:
        work = partial(understand, self._dataset, self._choices)
        self._engine.submit("Reading the triangle", lambda _: work(), self._show, key="triangle")

    def _offer_again(self) -> None:
        """If the first reading was cancelled."""
        if self.body.content is None and not self._engine.jobs:
            self.body.put(holding(down(across(button("Read the triangle", self._read, "link"), None), None)))

    def choose(self, name: str, value: Any) -> None:
        """Keep an answer in the project. A setting that is put back to automatic is forgotten."""
        choices = self._stored_choices() | {name: list(value) if isinstance(value, tuple) else value}
        if value is None and name in SETTINGS:
            del choices[name]
        if name in COLUMN_ROLES and value is not None and self.understanding:
            # A column has one role.
            roles = self.understanding.roles
            choices |= {role: None for role in COLUMN_ROLES if role != name and getattr(roles, role) == value}
        project = self._history.project
        if choices != self._stored_choices():
            every_choice = project.triangle_choices | {self._dataset.key: choices}
            self._history.change(replace(project, triangle_choices=every_choice))

    def _show(self, understanding: Understanding | None) -> None:
        if understanding is None or not isValid(self):
            return
        earlier = self.understanding
        self.understanding = understanding
        self.answers = {}
        problem = understanding.problem
        if understanding.book:
            shown = self.body.content
            segment = shown.segments.currentText() if isinstance(shown, BookView) else ""
            book_view = BookView(understanding.book, understanding.roles, segment)
            book_view.table.export_asked.connect(self.export_asked)
            self.body.put(book_view)
        elif problem:
            self.body.put(self._question(problem))
        needs_field = problem is not None and problem.field in understanding.settings and not _is_closed(problem.field)
        self._show_panel(self.panel.content is not None or needs_field)
        if earlier is None:
            self.recognised.emit()
        else:
            before = earlier.settings
            self.changed.emit({name: value for name, value in understanding.settings.items() if value != before[name]})

    def _question(self, problem: InputError) -> QWidget:
        """With a button for each answer, where they are few."""
        for value, text in _answers_to(problem).items():
            self.answers[value] = button(text, partial(self.choose, problem.field, value))
        text = without_recipe_keys(str(problem), has_buttons=bool(self.answers))
        heading = "One question about this triangle" if self.answers else "The triangle cannot be read yet"
        message = label(text, "banner" if self.answers else "problem", wrap=True)
        return holding(down(label(heading, "section"), message, across(*self.answers.values(), None), None, margin=4))

    def _show_panel(self, show: bool) -> None:
        self.correct_button.setText("▾ Correct the reading" if show else "▸ Correct the reading")
        if not show or self.understanding is None:
            self.panel.put(None)
        elif not self._panel_agrees(self.understanding):
            self.panel.put(self._new_panel(self.understanding))

    def _panel_agrees(self, understanding: Understanding) -> bool:
        """Then it is kept, with its focus and its place."""
        if self.panel.content is None:
            return False
        settings = understanding.settings | {"segment": understanding.roles.segment} | self._choices
        try:
            shown = self.fields.values()
        except InputError:
            return False
        for name, value in shown.items():
            understood = tuple(settings[name]) if isinstance(value, tuple) else settings[name]
            if value != understood:
                return False
        return True

    def _new_panel(self, understanding: Understanding) -> QScrollArea:
        self.fields = Fields()
        add_triangle_fields(self.fields, self.fields, self._dataset, understanding.data, understanding.roles)
        for name, field in self.fields.fields.items():
            field.finished.connect(partial(self._take, name))
        return scrolling(down(self.fields, None, margin=4))

    def _take(self, name: str, *_: object) -> None:
        try:
            value = self.fields.value(name)
            if name in SETTINGS:
                Data(path="").but(**{name: value})
        except InputError as error:
            self.fields.show_problem(error)
        else:
            self.fields.clear_problem()
            self.choose(name, value)


def _is_closed(name: str) -> bool:
    """Whether buttons can give every answer, as they cannot for a date or a column."""
    if name not in SETTINGS:
        return False
    setting = settings_in(Data)[name]
    return setting.takes("boolean") or bool(setting.choices)


def _answers_to(problem: InputError) -> dict[Any, str]:
    if isinstance(problem, Question):
        return problem.answers
    if problem.field in ANSWERS:
        return ANSWERS[problem.field]
    if problem.field in SETTINGS:
        return {value: worded(value) for value in settings_in(Data)[problem.field].choices}
    return {}
