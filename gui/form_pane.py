"""The middle pane: the form of the selected run or draft, or the selected data's steps.

A fitted run's form is folded away until it is asked for, or has a problem to show.
"""

from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget
from shiboken6 import isValid

from engine.core.errors import InputError
from engine.core.recipe import Recipe
from engine.core.results import Findings
from engine.data.dataset import Dataset
from engine.pricing.term_edits import with_base
from engine.project.contents import Run
from engine.project.links import possible_sources
from engine.run import on_data
from engine.understanding import Choices, with_choices
from gui.actions.fitting import Fitting
from gui.actions.preparing import Preparing
from gui.forms.recipe_form import RecipeForm
from gui.forms.step_form import StepForm
from gui.forms.step_list import StepList
from gui.forms.unfitted import UnfittedEdits
from gui.state import RunDraft, State, StepDraft
from gui.widgets import Slot


class FormPane(Slot):
    """Follows the selection. A form is kept, with its focus and its place, for as long as it is right."""

    # Something was typed into a recipe's form.
    edited = Signal()
    # With the name of the predictor whose shape was chosen.
    predictor_shaped = Signal(str)
    folded_changed = Signal()

    def __init__(self, state: State, fitting: Fitting, preparing: Preparing) -> None:
        super().__init__()
        self._state = state
        self._fitting = fitting
        self._preparing = preparing
        # What the recipe's form was last shown for.
        self._subject: Run | RunDraft | None = None
        # By a run's id.
        self._unfitted: dict[str, UnfittedEdits] = {}
        # Whether the user has the settings open. It holds from run to run, until a new one is fitted.
        self._is_open = False
        state.selected.connect(self._follow_selection)
        state.restarting.connect(self._forget)
        state.recipe_revised.connect(self._take_on)
        state.problem_found.connect(self._show_problem)

    @property
    def form(self) -> RecipeForm | None:
        """The recipe's form, if that is what the pane holds."""
        return self.content if isinstance(self.content, RecipeForm) else None

    @property
    def differs_from_run(self) -> bool:
        """Whether the form holds something other than what the selected run was fitted with."""
        run = self._state.run
        return run is not None and self.form is not None and not self.form.shows(run.recipe)

    @property
    def has_unfitted_edits(self) -> bool:
        """Whether the user has typed something that no fit has been asked for."""
        run = self._state.run
        if run is None or self.form is None or self._state.dataset is None:
            return False
        return not self.form.shows(on_data(self._fitting.recipe_in_hand(run), self._state.dataset))

    @property
    def is_folded(self) -> bool:
        """Whether the pane holds a run's form, out of sight."""
        return self._state.run is not None and not self._is_open

    def set_open(self, is_open: bool) -> None:
        """Show the selected run's form, or fold it away."""
        self._is_open = is_open
        self._fold()

    def show_setting(self, name: str) -> None:
        """Open the form at one of its fields."""
        if self.form:
            self.set_open(True)
            self.form.focus_on(name)

    def _fold(self) -> None:
        self.setVisible(self.content is not None and not self.is_folded)
        self.folded_changed.emit()

    def take_choices(self, changed: Choices) -> None:
        """A method that is waiting to be fitted takes the answers that are given beside it."""
        if recipe := self._state.typed_recipe():
            self._show_recipe(with_choices(recipe, changed))

    def _forget(self) -> None:
        self._subject = None
        self._unfitted.clear()

    def _follow_selection(self) -> None:
        state = self._state
        earlier = self._subject
        self._keep_unfitted_edits()
        self._subject = None
        if state.dataset is None:
            self._hold(None)
        elif state.run:
            self._subject = state.run
            is_same_run = isinstance(earlier, Run) and earlier.id == state.run.id
            if state.run.id in self._unfitted and not is_same_run:
                self._is_open = True
            self._show_run(state.run, state.dataset, is_same_run)
        elif isinstance(state.draft, RunDraft):
            self._subject = state.draft
            self._is_open = False
            self._show_recipe(state.draft.recipe)
        elif state.draft:
            self._hold(self._step_form(state.draft))
        else:
            self._hold(self._step_list(state.dataset))

    def _keep_unfitted_edits(self) -> None:
        """Those of the form that is about to be replaced, or brought up to date."""
        subject = self._subject
        if subject is None or self.form is None:
            return
        if request := self._fitting.latest_request(subject):
            run_id = request.run_id
            before = request.recipe
        elif isinstance(subject, Run):
            run_id = subject.id
            before = on_data(subject.recipe, self.form.dataset)
        else:
            return
        if self.form.shows(before):
            self._unfitted.pop(run_id, None)
        elif typed := self.form.typed():
            self._unfitted[run_id] = UnfittedEdits(before=before, typed=typed)

    def _show_run(self, run: Run, dataset: Dataset, is_same_run: bool) -> None:
        recipe = on_data(self._fitting.recipe_in_hand(run), dataset)
        if run.id in self._unfitted:
            recipe = self._unfitted[run.id].made_to(recipe)
        form = self.form
        may_stay = is_same_run and form is not None and form.dataset is dataset
        if not (form and may_stay and form.adopt(recipe)):
            form = self._show_recipe(recipe)
        if form.shows(run.recipe):
            form.show_inferred(run.result)

    def _take_on(self, recipe: Recipe) -> None:
        if not (self.form and self.form.adopt(recipe) and self.form.shows(recipe)):
            self._show_recipe(recipe)

    def _show_recipe(self, recipe: Recipe) -> RecipeForm:
        state = self._state
        assert state.dataset is not None
        sources = possible_sources(state.project, state.dataset, state.run)
        on_any_data = [source.result for source in possible_sources(state.project, None, state.run)]
        form = RecipeForm(recipe, state.dataset, [source.result for source in sources], on_any_data)
        form.submitted.connect(self._fitting.fit)
        form.predictors_changed.connect(self._fitting.refit_if_quick)
        form.edited.connect(self.edited)
        form.predictor_shaped.connect(self.predictor_shaped)
        form.rebase_asked.connect(self._rebase)
        form.problem_shown.connect(partial(self.set_open, True))
        self._hold(form)
        return form

    def _rebase(self, name: str, level: str | None) -> None:
        """Fixed relativities are restated against a new base from the run's estimates, so that no price moves."""
        recipe = self._state.typed_recipe()
        run = self._state.run
        if recipe is None:
            return
        try:
            rebased = with_base(recipe, run.result.findings if run else Findings(), name, level)
        except InputError as error:
            self._show_problem(error)
            return
        self._fitting.revise(rebased)

    def _step_form(self, draft: StepDraft) -> StepForm:
        patterns = {run.name: run.result.pattern() for run in self._state.project.runs if run.result.pattern()}
        form = StepForm(draft.settings, draft.incoming, draft.claims, patterns)
        form.applied.connect(partial(self._preparing.apply, draft))
        form.cancelled.connect(partial(self._state.select, draft.dataset))
        form.reshaped.connect(partial(self._preparing.draft, draft.dataset, draft.position))

        def show_automatic(chosen: dict[str, str]) -> None:
            if isValid(form):
                form.show_automatic(chosen)

        def explain() -> None:
            self._preparing.explain(draft, form.draft(), show_automatic)

        if form.has_automatic_choices:
            form.columns_changed.connect(explain)
            explain()
        return form

    def _step_list(self, dataset: Dataset) -> StepList | None:
        """A triangle or a priced file seldom needs steps, so it has no list until it has one."""
        if (dataset.is_grid or self._state.project.scoring_of(dataset)) and not dataset.steps:
            return None
        steps = StepList(dataset)
        steps.add_asked.connect(self._preparing.add)
        steps.edit_asked.connect(partial(self._preparing.edit, dataset))
        steps.steps_changed.connect(partial(self._preparing.set_steps, dataset))
        return steps

    def _hold(self, widget: QWidget | None) -> None:
        self.put(widget, visible=not self.is_folded)
        self._state.form = self.form
        self.folded_changed.emit()

    def _show_problem(self, error: InputError) -> None:
        if isinstance(self.content, RecipeForm | StepForm):
            self.content.show_problem(error)
