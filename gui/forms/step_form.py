"""The form for one preparation step, and the list of a data set's steps."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QListWidget, QMenu, QPushButton

from engine.core.errors import InputError
from engine.data.dataset import Dataset
from engine.prepare.replay import STEPS, settings_of, step_of
from engine.reading.names import says
from gui.forms.column_list import ColumnList
from gui.forms.fields import AUTOMATIC, Field, Fields, choice, from_schema, schemas_of
from gui.forms.group_editor import GroupEditor
from gui.forms.option_fields import add_option
from gui.forms.pane import Pane
from gui.widgets import across, button, label


class StepForm(Pane):
    applied = Signal()
    cancelled = Signal()
    # A change that alters what the rest of the form or its chart offers.
    reshaped = Signal()

    def __init__(
        self, settings: dict[str, Any], dataset: Dataset, claims: Dataset | None, patterns: dict[str, Any]
    ) -> None:
        super().__init__()
        self.kind, self._fixed = settings["kind"], {}
        step = STEPS[self.kind]
        self.basic = Fields()
        self._explained: set[str] = set()
        for name, schema in schemas_of(step).items():
            value, picks = settings.get(name, schema.get("default")), schema["picks"]
            if picks in ("file", "kept"):
                self._fixed[name] = value
            elif picks == "pattern":
                known = ({"As it stands": value} if value else {}) | patterns
                listed = choice(
                    {own: own for own in known} or {None: "Run the chain ladder first"}, next(iter(known), None)
                )
                self.basic.add(
                    name,
                    schema["title"],
                    schema["description"],
                    Field(listed.widget, partial(_looked_up, known, listed), listed.changed),
                )
            elif picks == "columns":
                add_option(self.basic, name, schema, value, dataset)
            elif picks == "claims_columns":
                ticked = (value,) if isinstance(value, str) else value
                add_option(self.basic, name, schema | {"picks": "columns"}, ticked, claims or dataset)
            elif schema.get("type") == "object":
                editor = GroupEditor(dataset.levels(settings["column"]) if settings.get("column") else (), value)
                self.basic.add(name, "", schema["description"], Field(editor, editor.groups, editor.edited))
            else:
                names = (claims if claims and picks == "claims_column" else dataset).names
                if schema["guess"] and name not in settings:
                    value = next((own for own in names if says(own, schema["guess"])), None)
                self.basic.add(name, schema["title"], schema["description"], from_schema(schema, value, columns=names))
        if "column" in self.basic.fields:
            self.basic.fields["column"].changed.connect(lambda: self.reshaped.emit())
        self.apply_button = button("Apply", self.applied.emit, "primary")
        files = [
            label(claims.name if claims else Path(str(path)).name, "section", wrap=True)
            for name, path in self._fixed.items()
            if name == "path"
        ]
        self.arrange(
            step.title, step.__doc__, [*files, self.basic], [button("Cancel", self.cancelled.emit), self.apply_button]
        )

    def show_automatic(self, chosen: dict[str, str]) -> None:
        """Say what the step takes for each field that is left unset."""
        for name in self._explained - set(chosen):
            self.basic.show_automatic(name, AUTOMATIC)
        self._explained = set(chosen)
        for name, text in chosen.items():
            widget = self.basic.fields[name].widget
            if isinstance(widget, ColumnList):
                widget.setHeaderLabels([f"{widget.accessibleName()}: {text}"])
                widget.header().setToolTip(f"{text}. With none ticked, the choice is automatic.")
            else:
                self.basic.show_automatic(name, f"Auto: {text}")

    def draft(self) -> dict[str, Any]:
        return (
            {"kind": self.kind}
            | self._fixed
            | {name: value for name, value in self.basic.values().items() if value is not None}
        )

    def settings(self) -> dict[str, Any] | None:
        """The step as it stands, or None after showing what is wrong with it."""
        try:
            return settings_of(step_of(self.draft()))
        except InputError as error:
            self.show_problem(error)
            return None

    def show_problem(self, error: InputError) -> None:
        self.basic.show_problem(error.field, str(error))
        self.reveal(self.basic.problem)


def _looked_up(known: dict[str, Any], field: Field) -> Any:
    return known.get(field.value())


class StepList(Pane):
    def __init__(
        self,
        dataset: Dataset,
        add: Callable[[str], None],
        edit: Callable[[int], None],
        keep: Callable[[list[dict[str, Any]]], None],
    ) -> None:
        super().__init__()
        self._steps, self._keep = list(dataset.steps), keep
        self.list = QListWidget()
        self.list.setAccessibleName("Steps")
        self.list.setWordWrap(True)
        self.list.setSpacing(2)
        self.list.setMinimumHeight(320)
        self.list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.list.addItems([f"{at}. {step_of(step).describe()}" for at, step in enumerate(dataset.steps, 1)])
        self.list.itemActivated.connect(lambda: edit(self.list.currentRow()))
        self.list.setCurrentRow(len(self._steps) - 1)
        self.buttons = {
            "Edit": button("Edit", lambda: edit(self.list.currentRow())),
            "Move up": button("Move up", self._move_up),
            "Remove": button("Remove", self._remove),
        }
        adding, menu = QPushButton("Add a step"), QMenu(self)
        for kind, step in STEPS.items():
            menu.addAction(step.title, partial(add, kind)).setEnabled(step.on_triangles or not dataset.is_grid)
        adding.setMenu(menu)
        about = (
            "Steps prepare the data for every model. All are replayed when you replace the data, and those that "
            "make rating factors when you score a file."
        )
        self.arrange("Steps", about, [adding, self.list, across(*self.buttons.values())], [])
        for widget in (self.list, *self.buttons.values()):
            widget.setVisible(bool(self._steps))

    def _remove(self) -> None:
        self._keep([step for at, step in enumerate(self._steps) if at != self.list.currentRow()])

    def _move_up(self) -> None:
        steps, at = list(self._steps), self.list.currentRow()
        if at > 0:
            steps.insert(at - 1, steps.pop(at))
            self._keep(steps)
