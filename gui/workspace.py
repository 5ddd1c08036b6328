"""The three panes, what is selected in them, and fitting."""

from typing import Any

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QInputDialog, QMessageBox, QSplitter, QWidget

from engine import VERSION
from engine.core.errors import InputError, counted, listing
from engine.core.recipe import Recipe
from engine.data.dataset import Dataset
from engine.project.contents import Run
from engine.project.links import possible_sources
from engine.run import Result, on_data
from engine.understanding import Choices, with_choices
from gui.dialogs import Answer, ask
from gui.engine_thread import Engine
from gui.exports import Exports
from gui.files import Files
from gui.fitting import Fitting
from gui.forms.preferences_dialog import PreferencesDialog
from gui.forms.recipe_form import RecipeForm
from gui.forms.step_form import StepForm, StepList
from gui.help import START, HelpWindow
from gui.navigator import Navigator
from gui.preferences import preference, set_preference
from gui.preparing import Preparing
from gui.refresher import Refresher
from gui.refreshing import Refreshing
from gui.saving import Saving
from gui.session import Session
from gui.status import StatusBar
from gui.views.data_view import DataView
from gui.views.result_view import ResultView
from gui.widgets import Slot, tab_stops

PANE_WIDTHS = [185, 300, 880]


class Workspace(QSplitter):
    changed = Signal()

    def __init__(self, engine: Engine, status: StatusBar) -> None:
        super().__init__()
        self.engine: Engine = engine
        self.status: StatusBar = status
        self.session: Session = Session()
        self.saving: Saving = Saving(self, self.session, engine)
        self.refresher: Refresher = Refresher(self.session, engine)
        self.files: Files = Files(self)
        self.exports: Exports = Exports(self)
        self.preparing: Preparing = Preparing(self)
        self.fitting: Fitting = Fitting(self)
        self.refreshing: Refreshing = Refreshing(self)
        # Always the data as it now stands. A run may have seen an earlier version.
        self.dataset: Dataset | None = None
        self.run: Run | None = None
        self._help: HelpWindow | None = None
        self._form_was_edited = False
        self.navigator, self._form, self._view = Navigator(), Slot(), Slot()
        for pane in (self.navigator, self._form, self._view):
            self.addWidget(pane)
        self.setStretchFactor(2, 1)
        self.setSizes([int(own) for own in preference("panes").split()] or PANE_WIDTHS)
        self.splitterMoved.connect(self._remember_layout)
        self.setChildrenCollapsible(False)
        self.navigator.chosen.connect(self.select)
        self.session.changed.connect(self._follow_project)
        engine.changed.connect(self._drop_early_pages)

    @property
    def form(self) -> RecipeForm | None:
        return self._form.content if isinstance(self._form.content, RecipeForm) else None

    @property
    def pane(self) -> Any:
        return self._form.content

    @property
    def view(self) -> Any:
        return self._view.content

    def _follow_project(self) -> None:
        """Keep the selection, or move it to whatever took its place."""
        project = self.session.project
        self.navigator.show_project(project)
        dataset, run = project.current(self.dataset), self.run and project.successor(self.run)
        if dataset is None or dataset is not self.dataset or run is not self.run:
            self.select(run or dataset or project.latest)
        else:
            self._mark_stale()
            self._announce()

    def _announce(self) -> None:
        self.navigator.mark(self.run or (None if self.form else self.dataset))
        self.status.about.setText(self.dataset.extent if self.dataset else "")
        self.changed.emit()

    def select(self, entry: Dataset | Run | None, carry_on: bool = False) -> None:
        """`carry_on` keeps the view of a first fit's early pages, which the user may be reading."""
        if isinstance(entry, Run):
            self._show_run(entry, carry_on)
            self._announce()
        else:
            self.show_panes(
                entry, self.preparing.step_list(entry) if entry and (entry.steps or not entry.is_grid) else None
            )

    def show_panes(self, dataset: Dataset | None, form: QWidget | None, view: QWidget | None = None) -> None:
        """Without a view of its own, a form stands beside the data."""
        self.dataset, self.run = dataset, None
        self._form.put(form)
        if view or not (isinstance(self.view, DataView) and self.view.dataset is dataset):
            self._view.put(view or (self._data_view(dataset) if dataset else None))
        self._announce()

    def _data_view(self, dataset: Dataset) -> DataView:
        view = DataView(dataset, self.engine, self.session)
        view.triangle_changed.connect(self._take_choices)
        return view

    def _take_choices(self, changed: Choices) -> None:
        """A method that is waiting to be fitted takes the answers given beside it."""
        if self.form and self.dataset and (recipe := self.form.recipe()):
            self.show_recipe(with_choices(recipe, changed), self.dataset)

    def _show_run(self, entry: Run, carry_on: bool) -> None:
        dataset = self.session.project.current(entry.dataset) or entry.dataset
        recipe = on_data(self.fitting.recipe_in_hand(entry), dataset)
        same = self.run is not None and self.run.id == entry.id
        keeps_form = same and dataset is self.dataset and self.form and self.form.shows(recipe)
        self.dataset = dataset
        self.run = entry
        if not keeps_form:
            self.show_recipe(recipe, dataset)
        if self.form and self.form.shows(entry.result.recipe):
            self.form.show_inferred(entry.result.findings.assumptions)
        if not same:
            view = self.view if carry_on and isinstance(self.view, ResultView) else ResultView()
            view.revised.connect(self.fitting.revise)
            view.edited.connect(self.fitting.edit)
            view.replaced.connect(self._keep)
            view.refresh_asked.connect(self._refresh_run)
            if view is not self.view:
                self._view.put(view)
        self.view.show_result(entry.result, stay=carry_on)
        self._mark_stale()

    def _new_form(self, recipe: Recipe, dataset: Dataset, run: Run | None = None) -> RecipeForm:
        sources = possible_sources(self.session.project, dataset, run)
        form = RecipeForm(recipe, dataset, [source.result for source in sources])
        form.submitted.connect(self.fitting.fit)
        form.predictors_changed.connect(self.fitting.refit_at_once)
        form.edited.connect(self._note_edit)
        self._form_was_edited = False
        return form

    def show_live(self, result: Result) -> None:
        """The pages that a first fit has so far."""
        if not isinstance(self.view, ResultView):
            self._view.put(ResultView())
        self.view.show_result(result, stay=True)

    def _drop_early_pages(self) -> None:
        """Those of a fit that was cancelled or failed, which belong to no run."""
        if self.engine.jobs or not isinstance(self.view, ResultView):
            return
        if self.run is None:
            self._view.put(self._data_view(self.dataset) if self.dataset else None)
        elif self.view.result is not self.run.result:
            self.view.show_result(self.run.result, stay=True)
            self._mark_stale()

    def show_recipe(self, recipe: Recipe, dataset: Dataset) -> None:
        self._form.put(self._new_form(recipe, dataset, self.run))

    def _mark_stale(self) -> None:
        if self.run and self.form:
            project = self.session.project
            self.view.show_sources([source.name for source in project.sources(self.run)])
            self.view.mark_stale(project.out_of_date.get(self.run.id, ""), not self.form.shows(self.run.recipe))

    def _note_edit(self) -> None:
        self._form_was_edited = True
        self._mark_stale()

    def _refresh_run(self) -> None:
        """A fit brings the run up to date too, and keeps what was typed into its form."""
        if self._form_was_edited:
            self.fitting.fit()
        elif self.run:
            self.refresher.runs([self.run])

    def dataset_for(self, reserving: bool) -> Dataset | None:
        """The selected data if the model can take it, or else the latest that it can."""
        candidates = [self.dataset, *self.session.project.datasets[::-1]]
        return next((own for own in candidates if own and (reserving or not own.is_grid)), None)

    def edit(self, recipe: Recipe, dataset: Dataset) -> None:
        """Show a recipe that has no run yet, beside its data."""
        if dataset in self.session.project.datasets:
            self.show_panes(dataset, self._new_form(recipe, dataset))

    def refuse(self, title: str, error: InputError, form: RecipeForm | StepForm | None) -> None:
        """Beside its field, if the form that it came from is still showing."""
        if form is not None and self.pane is form:
            form.show_problem(error)
        else:
            self.engine.failed.emit(title, str(error), "")

    def _keep(self, result: Result) -> None:
        if run := self.run:
            self.session.change(self.session.project.with_run(run.dataset, result, run))
            self.refresher.after_change(run)

    def duplicate(self) -> None:
        if run := self.run:
            self.session.change(self.session.project.with_run(run.dataset, run.result, links=run.links))
            self.select(self.session.project.runs[-1])

    def rename(self) -> None:
        if self.run is None:
            return
        run_id = self.run.id
        name, accepted = QInputDialog.getText(self, "Rename run", "Name", text=self.run.name)
        # A fit may have ended while the dialog was open.
        run = self.session.project.run(run_id)
        if run and accepted and name.strip():
            self.session.change(self.session.project.with_run(run.dataset, run.result.named(name.strip()), run))

    def delete(self) -> None:
        if self.pane is not None and not self.run and not isinstance(self.pane, StepList):
            self.select(self.dataset)
        elif (entry := self.run or self.dataset) and self._may_delete(entry):
            self.session.change(self.session.project.without(entry))

    def _may_delete(self, entry: Dataset | Run) -> bool:
        """Ask when more than the entry itself is touched."""
        project = self.session.project
        if isinstance(entry, Dataset):
            touched = project.runs_on(entry)
            text = f"Delete {entry.name} and its {counted(len(touched), 'run')}?"
        else:
            touched = project.dependants(entry)
            names = listing(later.name for later in touched)
            text = f"Delete {entry.name}? What is built on it keeps a copy, which no longer changes: {names}."
        return not touched or ask(self, "Delete", text, Answer.Yes) != Answer.Cancel

    def focusNextPrevChild(self, forward: bool) -> bool:
        """Forms and views are rebuilt in any order, so Qt's chain, which follows their making, would jump about."""
        stops = [
            own
            for pane in (self.navigator, self._form, self._view)
            for own in tab_stops(pane)
            if own.isVisible() and own.isEnabled()
        ]
        focus = self.window().focusWidget()
        if focus is None or focus not in stops:
            return super().focusNextPrevChild(forward)
        stops[(stops.index(focus) + (1 if forward else -1)) % len(stops)].setFocus(Qt.FocusReason.TabFocusReason)
        return True

    def _remember_layout(self) -> None:
        sizes = (own or usual for own, usual in zip(self.sizes(), PANE_WIDTHS, strict=True))
        set_preference("panes", " ".join(map(str, sizes)))

    def reset_layout(self) -> None:
        self.setSizes(PANE_WIDTHS)
        set_preference("panes", "")

    def turn_tab(self, by: int) -> None:
        if tabs := getattr(self.view, "tabs", None):
            tabs.setCurrentIndex((tabs.currentIndex() + by) % tabs.count())

    def focus_next_pane(self) -> None:
        panes = [own for own in (self.navigator, self._form, self._view) if own.isVisible()]
        focus = self.window().focusWidget()
        at = next((at for at, own in enumerate(panes) if focus and (own is focus or own.isAncestorOf(focus))), -1)
        for stop in [own for own in tab_stops(panes[(at + 1) % len(panes)]) if own.isVisible()][:1]:
            stop.setFocus()

    def edit_preferences(self) -> None:
        dialog = PreferencesDialog(self.window())
        dialog.accepted.connect(lambda: self.view.redraw() if isinstance(self.view, ResultView) else self.update())
        dialog.open()

    def show_help(self, start: bool = False) -> None:
        self._help = self._help or HelpWindow(self.window())
        self._help.open_at(self.form.title if self.form and not start else START)

    def about(self) -> None:
        text = (
            f"Lossworks {VERSION}\n\nPricing and reserving models for actuarial analysts.\nMIT licence. "
            "Uses Qt under the LGPL; NOTICES.txt in the installed app gives every licence."
        )
        QMessageBox.about(self, "About Lossworks", text)
