"""The form for one preparation step."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QComboBox, QLabel

from engine.core.errors import InputError
from engine.data.dataset import Dataset
from engine.prepare.replay import STEPS, settings_of, step_of
from engine.prepare.step import Step
from engine.reading.names import says
from gui.forms.column_list import ColumnList
from gui.forms.fields import AUTOMATIC, Field, Fields, choice
from gui.forms.figure_grids import FigureList
from gui.forms.group_editor import GroupEditor
from gui.forms.option_fields import columns_field
from gui.forms.pane import Pane
from gui.forms.peril_fields import PERIL_PICKS, peril_field
from gui.forms.premium_list import premiums_field
from gui.forms.schema import Setting, settings_in
from gui.forms.small_grid import commit_grids
from gui.forms.typed_fields import field_for, written_date
from gui.widgets import Part, button, label, say

# What a setting picks, if it is chosen before the form opens or is learned by the step.
WITHOUT_A_FIELD = ("file", "kept")
# These belong to one column and one way of banding it, so they are dropped when either changes.
LEARNED_SETTINGS = ("edges", "groups")
BANDING_SETTINGS = ("method", "bands")


class StepForm(Pane):
    """Its signals carry the step's settings."""

    applied = Signal(object)
    cancelled = Signal()
    # A change that alters what the rest of the form or its chart offers.
    reshaped = Signal(object)
    # A change that may alter what the step chooses for itself.
    columns_changed = Signal()
    # With the edges of the bands, as they are typed.
    edges_changed = Signal(object)

    def __init__(
        self, settings: dict[str, Any], incoming: Dataset, claims: Dataset | None, patterns: dict[str, Any]
    ) -> None:
        """`incoming` is the table as it reaches the step, and `patterns` are those of the reserving runs, by name."""
        super().__init__()
        step = STEPS[settings["kind"]]
        self.has_automatic_choices = step.automatic is not Step.automatic
        # Its lists hold the names of columns, which need the whole width.
        self.basic = Fields(labels_above=self.has_automatic_choices)
        # Under each list of columns, what is used while none is ticked.
        self.notes: dict[str, QLabel] = {}
        self._given = settings
        self._incoming = incoming
        self._claims = claims
        self._patterns = patterns
        self._settings = settings_in(step)
        self._fixed = {"kind": settings["kind"]}
        self._explained: set[str] = set()
        for name, setting in self._settings.items():
            if setting.picks in WITHOUT_A_FIELD:
                self._fixed[name] = settings.get(name, setting.default)
            else:
                self._add_field(setting)
        body: list[Part] = [self.basic]
        if self._fixed.get("path"):
            file_name = claims.name if claims else Path(str(self._fixed["path"])).name
            body.insert(0, label(file_name, "section", wrap=True))
        self.apply_button = button("Apply", self._apply, "primary")
        self.arrange(step.title, step.__doc__, body, [button("Cancel", self.cancelled.emit), self.apply_button])

    def draft(self) -> dict[str, Any]:
        """The settings so far, without any that is blank or half typed."""
        settings = dict(self._fixed)
        for name in self.basic.fields:
            with suppress(InputError):
                if self.basic.value(name) is not None:
                    settings[name] = self.basic.value(name)
        return settings

    def show_automatic(self, chosen: dict[str, str]) -> None:
        """Say what the step takes for each field that is left unset."""
        for name in self._explained - set(chosen):
            self.basic.show_automatic(name, AUTOMATIC)
        self._explained = set(chosen)
        for name, text in chosen.items():
            self.basic.show_automatic(name, f"Auto: {written_date(text)}")
        for name, note in self.notes.items():
            is_automatic = name in chosen and not self.basic.value(name)
            say(note, f"With none ticked, it takes: {chosen[name]}" if is_automatic else "")

    def show_edges(self, edges: Sequence[float]) -> None:
        """Take the edges that were dragged on the chart."""
        grid = self.basic.fields["edges"].widget
        assert isinstance(grid, FigureList)
        grid.show_figures(float(f"{edge:.10g}") for edge in edges)

    def show_problem(self, error: InputError) -> None:
        """Beneath the field that it names."""
        self.basic.show_problem(error)
        self.reveal(self.basic.problem)

    def _add_field(self, setting: Setting) -> None:
        name = setting.name
        field = self._field_for(setting)
        self.basic.add(name, setting.title, setting.about, field)
        if isinstance(field.widget, ColumnList):
            self.notes[name] = label(look="quiet", wrap=True)
            self.basic.add_note(self.notes[name])
            self.notes[name].hide()
        if isinstance(field.widget, QComboBox | ColumnList):
            field.changed.connect(self.columns_changed)
        if name == "column" or (name in BANDING_SETTINGS and "edges" in self._settings):
            field.finished.connect(self._reshape)
        if name == "edges":
            field.changed.connect(lambda: self.edges_changed.emit(self.draft().get("edges", ())))

    def _field_for(self, setting: Setting) -> Field:
        value = self._given.get(setting.name, setting.default)
        table = self._incoming
        if self._claims and setting.picks in ("claims_column", "claims_columns"):
            table = self._claims
        if setting.picks == "pattern":
            return self._pattern_field(value)
        if setting.picks in PERIL_PICKS:
            return peril_field(setting, value, self._incoming)
        if setting.picks == "cover_premiums":
            return premiums_field(setting.title, table, value)
        if setting.picks in ("columns", "claims_columns"):
            return columns_field(setting, [value] if isinstance(value, str) else value, table)
        if setting.takes("object"):
            column = self._given.get("column")
            return GroupEditor(table.levels(column) if column else (), value).as_field()
        if setting.guess and setting.name not in self._given:
            value = next((name for name in table.names if says(name, setting.guess)), None)
        return field_for(setting, value, table.names)

    def _pattern_field(self, held: Any) -> Field:
        patterns = {"As it stands": held, **self._patterns} if held else self._patterns
        if not patterns:
            return choice({None: "Run the chain ladder first"}, None)
        names = choice({name: name for name in patterns}, next(iter(patterns)))
        return replace(names, value=lambda: patterns[names.value()])

    def _apply(self) -> None:
        commit_grids(self)
        try:
            for name, value in self.basic.values().items():
                if self._settings[name].is_required and value is None:
                    raise InputError(f"{self._settings[name].title}: This cannot be left blank.", name)
            settings = settings_of(step_of(self.draft()))
        except InputError as error:
            self.show_problem(error)
        else:
            self.applied.emit(settings)

    def _reshape(self) -> None:
        self.reshaped.emit({name: value for name, value in self.draft().items() if name not in LEARNED_SETTINGS})
