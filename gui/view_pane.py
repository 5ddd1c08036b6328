"""The right-hand pane: the selected run's result, or the selected data."""

from typing import Any
from weakref import WeakSet

from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.core.results import ANSWER
from engine.data.behind import Pointed, rows_behind
from engine.data.dataset import Dataset
from engine.project.contents import Run
from engine.run import Result
from gui.actions.toolbox import Toolbox
from gui.engine_thread import Engine
from gui.form_pane import FormPane
from gui.forms.step_form import StepForm
from gui.outline import why_out_of_date
from gui.state import RunDraft, State, StepDraft
from gui.views.data_view import DataView
from gui.views.page_view import PageView
from gui.views.result_view import ResultView
from gui.views.rows_dialog import RowsDialog
from gui.widgets import Slot


class ViewPane(Slot):
    """Follows the selection, just after the form does. A run keeps its view through every refit."""

    def __init__(self, state: State, engine: Engine, tools: Toolbox, forms: FormPane) -> None:
        super().__init__()
        self._state = state
        self._engine = engine
        self._tools = tools
        self._forms = forms
        # What the result's view is for. A draft has one while the first pages of its fit are showing.
        self._subject: Run | RunDraft | None = None
        # A version of a run comes a second time only by Undo or Redo.
        self._seen: WeakSet[Run] = WeakSet()
        # By a run's id, the tab and the page that it was left on.
        self._left_on: dict[str, tuple[str, str]] = {}
        state.restarting.connect(self._forget)
        state.selected.connect(self._follow_selection)
        state.changed.connect(self._mark_stale)
        state.previewed.connect(self._show_preview)
        state.edit_refused.connect(self._refuse_edit)
        state.edit_cancelled.connect(self._withdraw_edit)
        forms.edited.connect(self._mark_stale)
        forms.folded_changed.connect(self._mark_settings_button)
        forms.predictor_shaped.connect(self._turn_to_page)
        engine.changed.connect(self._settle)

    @property
    def result_view(self) -> ResultView | None:
        """The view of a result, if that is what the pane holds."""
        return self.content if isinstance(self.content, ResultView) else None

    def redraw(self) -> None:
        """After a change of preferences."""
        if self.result_view:
            self.result_view.redraw()
        self.update()

    def _forget(self) -> None:
        self._subject = None
        self._left_on.clear()

    def _follow_selection(self) -> None:
        state = self._state
        if isinstance(self._subject, Run) and (view := self.result_view):
            self._left_on[self._subject.id] = (view.tab, view.page_view.page.name if view.page_view else "")
        if state.run:
            self._show_run(state.run)
            return
        self._subject = None
        form = self._forms.content
        if isinstance(state.draft, StepDraft) and state.draft.profile and isinstance(form, StepForm):
            profile = PageView([state.draft.profile], "")
            profile.edges_changed.connect(lambda _, edges: form.show_edges(edges))
            profile.export_asked.connect(self._tools.exports.shown)
            form.edges_changed.connect(profile.show_edges)
            self.put(profile)
        elif not (isinstance(self.content, DataView) and self.content.dataset is state.dataset):
            self._show_data(state.dataset)

    def _show_data(self, dataset: Dataset | None) -> None:
        if dataset is None:
            self.put(None)
            return
        view = DataView(dataset, self._engine, self._state)
        view.triangle_changed.connect(self._forms.take_choices)
        view.export_asked.connect(self._tools.exports.shown)
        self.put(view)
        self._mark_stale()

    def _show_run(self, run: Run) -> None:
        earlier = self._subject
        self._subject = run
        view = self.result_view
        is_same_run = isinstance(earlier, Run) and earlier.id == run.id
        first_fit = self._tools.fitting.latest_request(earlier) if isinstance(earlier, RunDraft) else None
        if view and first_fit and first_fit.run_id == run.id:
            # The user may be reading its early pages.
            view.show_result(run.result, stay=True)
        elif not (view and is_same_run):
            view = self._new_result_view()
            view.show_result(run.result)
            if run.id in self._left_on:
                view.open_page(*self._left_on[run.id])
        elif not self._tools.fitting.is_fitting(run):
            # Otherwise a later edit is on its way, and this result would wipe it from the screen meanwhile.
            view.show_result(run.result, stay=run in self._seen)
        self._seen.add(run)
        self._mark_stale()

    def _new_result_view(self) -> ResultView:
        view = ResultView()
        view.revised.connect(self._tools.fitting.revise)
        view.edited.connect(self._tools.fitting.edit)
        view.replaced.connect(self._tools.fitting.keep)
        view.export_asked.connect(self._tools.exports.shown)
        view.rows_asked.connect(self._find_rows)
        view.run_colours = self._run_colours
        view.refresh_asked.connect(self._refresh_run)
        view.settings_button.clicked.connect(self._forms.set_open)
        view.setting_asked.connect(self._forms.show_setting)
        self.put(view)
        self._mark_settings_button()
        return view

    def _run_colours(self) -> dict[str, int]:
        return {run.name: run.colour for run in self._state.project.runs}

    def _find_rows(self, pointed: Pointed) -> None:
        """In the data as the run saw it."""
        run = self._state.run
        if run is None:
            return

        def work(_: Progress) -> Dataset:
            return rows_behind(run.dataset, run.recipe, pointed)

        self._engine.submit("Finding the rows", work, self._show_rows, key="rows behind")

    def _show_rows(self, rows: Dataset) -> None:
        dialog = RowsDialog(self.window(), rows)
        dialog.table.export_asked.connect(self._tools.exports.shown)
        dialog.show()

    def _mark_settings_button(self) -> None:
        if view := self.result_view:
            view.settings_button.setChecked(not self._forms.is_folded)
            # A draft's form cannot be folded.
            view.settings_button.setEnabled(self._state.run is not None)

    def _turn_to_page(self, name: str) -> None:
        if view := self.result_view:
            view.turn_to_page(name)

    def _refuse_edit(self, parts: dict[str, Any], error: InputError) -> None:
        """Beside the cell that was typed into, or else in the form, unless it is about no setting."""
        view = self.result_view
        if view and view.refuse(parts, str(error)):
            return
        if error.field == ANSWER:
            self._engine.fail("That was not done", str(error))
        else:
            self._state.problem_found.emit(error)

    def _withdraw_edit(self, parts: dict[str, Any]) -> None:
        if view := self.result_view:
            view.refuse(parts, "Cancelled, so this is not in use.")

    def _show_preview(self, result: Result) -> None:
        draft = self._state.draft
        if isinstance(draft, RunDraft):
            self._subject = draft
            view = self.result_view or self._new_result_view()
            view.show_result(result, stay=True)
        elif self.result_view:
            self.result_view.show_preview(result)

    def _settle(self) -> None:
        """Once the engine is idle, drop the early pages of a fit that was cancelled or failed."""
        view = self.result_view
        run = self._state.run
        if view is None or self._engine.jobs:
            return
        if run is None:
            self._subject = None
            self._show_data(self._state.dataset)
            return
        if view.result is not run.result:
            view.show_result(run.result, stay=True)
        self._mark_stale()

    def _mark_stale(self) -> None:
        project = self._state.project
        run = self._state.run
        view = self.result_view
        if isinstance(self.content, DataView):
            self.content.mark_stale(why_out_of_date(project, self.content.dataset))
        if run is None or view is None:
            return
        view.show_sources([source.name for source in project.sources(run)])
        if self._tools.fitting.is_fitting(run):
            form_differs = self._forms.has_unfitted_edits
        else:
            form_differs = self._forms.differs_from_run
        view.mark_stale(project.out_of_date.get(run.id, ""), form_differs)

    def _refresh_run(self) -> None:
        """A fit brings the run up to date too, and keeps what was typed into its form."""
        if self._forms.has_unfitted_edits:
            self._tools.fitting.fit()
        elif self._state.run:
            self._tools.refreshing.runs([self._state.run])
