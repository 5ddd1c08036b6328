"""The three panes side by side, joined to the state and the actions."""

from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QSplitter, QWidget

from engine.core.errors import counted
from engine.data.dataset import Dataset
from engine.project.contents import Run
from gui.actions.toolbox import Toolbox
from gui.engine_thread import Engine
from gui.form_pane import FormPane
from gui.forms.preferences_dialog import PreferencesDialog
from gui.forms.recipe_form import RecipeForm
from gui.help import HelpWindow, show_about
from gui.navigator import Navigator
from gui.outline import Key, entry_with, key_of, outline
from gui.preferences import preference, set_preference
from gui.state import RunDraft, State
from gui.view_pane import ViewPane
from gui.widgets import button, down, holding, tab_stops

PANE_WIDTHS = [220, 300, 846]


class Workspace(QSplitter):
    """Makes the state, the actions and the panes. Its own job is their layout, and the keyboard's way through them."""

    def __init__(self, engine: Engine) -> None:
        super().__init__()
        self.state = State()
        self.tools = Toolbox(self.state, engine, parent=self)
        self.navigator = Navigator()
        self.form_pane = FormPane(self.state, self.tools.fitting, self.tools.preparing)
        self.view_pane = ViewPane(self.state, engine, self.tools, self.form_pane)
        self.refresh_button = button("", self.tools.refreshing.everything, "primary")
        self.refresh_button.setToolTip("Bring all that is out of date up to date, keeping every selection (F9).")
        project_pane = holding(down(self.navigator, self.refresh_button))
        self.refresh_button.hide()
        self._engine = engine
        self._panes: list[QWidget] = [project_pane, self.form_pane, self.view_pane]
        self._help: HelpWindow | None = None
        for pane in self._panes:
            self.addWidget(pane)
        self.setStretchFactor(self.indexOf(self.view_pane), 1)
        self.setSizes([int(width) for width in preference("panes").split()] or PANE_WIDTHS)
        self.setChildrenCollapsible(False)
        self.splitterMoved.connect(self._remember_layout)
        self.navigator.chosen.connect(self._choose)
        self.navigator.opened.connect(self._open_segment)
        self.state.selected.connect(self._keep_keyboard)
        self.form_pane.folded_changed.connect(self._keep_keyboard)
        for signal in (self.state.changed, self.state.selected, engine.changed):
            signal.connect(self._list_project)

    @property
    def dataset(self) -> Dataset | None:
        """The selected data."""
        return self.state.dataset

    @property
    def run(self) -> Run | None:
        """The selected run."""
        return self.state.run

    @property
    def form(self) -> RecipeForm | None:
        """The form of the selected run or draft."""
        return self.form_pane.form

    @property
    def pane(self) -> Any:
        """Whatever the middle pane holds."""
        return self.form_pane.content

    @property
    def view(self) -> Any:
        """Whatever the right-hand pane holds."""
        return self.view_pane.content

    def _list_project(self) -> None:
        state = self.state
        self.navigator.show_lines(outline(state, self._is_fitting))
        entry = state.draft if isinstance(state.draft, RunDraft) else state.run or state.dataset
        self.navigator.mark(key_of(entry) if entry else None)
        stale = len(state.project.out_of_date)
        self.refresh_button.setText(f"Refresh {counted(stale, 'run')}")
        self.refresh_button.setVisible(stale > 0 and not self._engine.unfinished_work)

    def _is_fitting(self, subject: Run | RunDraft) -> bool:
        if isinstance(subject, Run) and self.tools.refreshing.is_refreshing(subject):
            return True
        return self.tools.fitting.is_fitting(subject)

    def _choose(self, key: Key) -> None:
        entry = entry_with(key, self.state.project)
        if entry is not None and entry is not self.state.run:
            self.state.select(entry)

    def _open_segment(self, key: Key) -> None:
        if key.segment is not None:
            self.tools.fitting.show_segment(key.segment)

    def _keep_keyboard(self) -> None:
        """If what had the keyboard has folded away or gone, the tree takes it."""
        focus = self.window().focusWidget()
        if focus is None or not focus.isVisible():
            self.navigator.setFocus()

    def toggle_settings(self) -> None:
        """Unfold the selected run's form and give it the keyboard, or fold it away."""
        self.form_pane.set_open(self.form_pane.is_folded)
        if stops := _usable_stops(self.form_pane):
            stops[0].setFocus()

    def focusNextPrevChild(self, forward: bool) -> bool:
        """Forms and views are rebuilt in any order, so Qt's chain, which follows their making, would jump about."""
        stops = [stop for pane in self._panes for stop in _usable_stops(pane)]
        focus = self.window().focusWidget()
        if focus is None or focus not in stops:
            return super().focusNextPrevChild(forward)
        step = 1 if forward else -1
        stops[(stops.index(focus) + step) % len(stops)].setFocus(Qt.FocusReason.TabFocusReason)
        return True

    def focus_next_pane(self) -> None:
        """Move the keyboard to the first stop of the next pane that is showing."""
        panes = [pane for pane in self._panes if pane.isVisible()]
        focus = self.window().focusWidget()
        following = 0
        for position, pane in enumerate(panes):
            if focus and pane.isAncestorOf(focus):
                following = (position + 1) % len(panes)
        if stops := _usable_stops(panes[following]):
            stops[0].setFocus()

    def turn_tab(self, by: int) -> None:
        """Go to the view's next tab, or with -1 to the one before."""
        if tabs := getattr(self.view, "tabs", None):
            tabs.setCurrentIndex((tabs.currentIndex() + by) % tabs.count())

    def reset_layout(self) -> None:
        """Give the panes their first widths again."""
        self.setSizes(PANE_WIDTHS)
        set_preference("panes", "")

    def _remember_layout(self) -> None:
        # A hidden pane has no width.
        widths = [width or usual for width, usual in zip(self.sizes(), PANE_WIDTHS, strict=True)]
        set_preference("panes", " ".join(map(str, widths)))

    def edit_preferences(self) -> None:
        """Open Edit > Preferences."""
        dialog = PreferencesDialog(self.window())
        dialog.accepted.connect(self.view_pane.redraw)
        dialog.open()

    def show_help(self, on_selection: bool) -> None:
        """The help on the selected model, or else on getting started."""
        self._help = self._help or HelpWindow(self.window())
        self._help.open_at(self.form.model if self.form and on_selection else None)

    def show_about(self) -> None:
        """Open Help > About."""
        show_about(self)


def _usable_stops(pane: QWidget) -> list[QWidget]:
    return [stop for stop in tab_stops(pane) if stop.isVisible() and stop.isEnabled()]
