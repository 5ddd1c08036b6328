"""Fitting the form's recipe, and refitting after a change made on a chart or a table."""

from functools import partial
from typing import Any
from uuid import uuid4

from engine.core.errors import InputError, listing
from engine.core.model import Edit, revised
from engine.core.progress import Progress
from engine.core.recipe import Recipe
from engine.data.dataset import Dataset
from engine.prepare.replay import prepared_for, with_steps
from engine.pricing.review.held_inputs import held_entries
from engine.project.contents import Run
from engine.project.links import following, linked_runs, links_for
from engine.project.peril_runs import can_be_used, is_in_use, with_model_in_use
from engine.registry import ANALYSES, model_of
from engine.run import Result, on_data, run
from gui.actions.fit_requests import Fitted, PageEdit, Request, job_key
from gui.actions.preparing import PREPARING
from gui.actions.refreshing import Refreshing
from gui.actions.versions import with_new_version
from gui.engine_thread import Engine, Work
from gui.history import Landing
from gui.state import RunDraft, State


class Fitting:
    """Each fit that ends is one step to undo."""

    def __init__(self, state: State, engine: Engine, refreshing: Refreshing) -> None:
        self._state = state
        self._engine = engine
        self._refreshing = refreshing
        # In order, the fits that are waiting, running, or being put in the project.
        self._requests: list[Request] = []
        # The job keys of the runs whose edits are changing the steps, before their refit.
        self._changing_steps: list[object] = []
        # Work that one fit leaves for the next on the same data.
        self._memory: dict[str, Any] = {}
        self._memory_dataset: Dataset | None = None

    def fit(self) -> None:
        """Fit what the form holds. That replaces any fit of it that is under way."""
        self._fit_form(edit=None)

    def refit_if_quick(self) -> None:
        """After a change to the predictors, a model that is quick to fit does not wait to be told."""
        if self._state.run and ANALYSES[self._state.run.recipe.model].refits_at_once:
            self.fit()

    def set_option(self, option: str, value: object) -> None:
        """Refit with one option changed."""
        if recipe := self._state.typed_recipe():
            self.revise(recipe.but(options=recipe.options | {option: value}))

    def show_segment(self, label: str) -> None:
        """Turn the selected reserving run to one segment's pages, or with no label to the whole book's."""
        run = self._state.run
        if run and (self.recipe_in_hand(run).options.get("segment") or "") != label:
            self.set_option("segment", label or None)

    def edit(self, parts: dict[str, Any]) -> None:
        """Apply an edit made on a page. It goes on top of the form, which holds any that is still being fitted."""
        dataset = self._state.dataset
        recipe = self._state.typed_recipe()
        if dataset is None or recipe is None:
            return
        source = None
        entries = parts.get("entries", ())
        if (held := held_entries(entries)) and (source := self._linked_run(held.option)):
            recipe = self.recipe_in_hand(source)
            entries = held.entries
        if (cure := parts.get("cure")) and cure.run:
            source = next((run for run in self._state.project.runs_on(dataset) if run.name == cure.run), None)
            if source is None:
                self._state.edit_refused.emit(parts, InputError(f"{cure.run} is no longer in the project."))
                return
            recipe = self.recipe_in_hand(source)
        try:
            edited = revised(model_of(recipe), recipe, Edit(dataset=dataset, **parts | {"entries": entries}))
            model_of(edited)
        except InputError as error:
            self._state.edit_refused.emit(parts, error)
            return
        if source:
            self._submit(edited, dataset, source, PageEdit(parts=parts, before=recipe))
        elif edited.steps == dataset.steps:
            self.revise(edited, PageEdit(parts=parts, before=recipe))
        else:
            self._prepare_then_revise(edited, dataset, parts)

    def _linked_run(self, option: str) -> Run | None:
        """The run that an option of the selected one stands for. Once it is refitted, the selected one follows."""
        linked = self._state.project.linked_copies(self._state.run) if self._state.run else []
        return next((source for copy, source in linked if copy.option == option), None)

    def revise(self, recipe: Recipe, edit: PageEdit | None = None) -> None:
        """Put a recipe in the form, and fit it. One for another model starts a new run.

        An `edit` waits for those before it, so that each is a step to undo.
        """
        state = self._state
        if state.dataset is None:
            return
        recipe = on_data(recipe, state.dataset)
        if state.run and state.run.recipe.model == recipe.model:
            state.recipe_revised.emit(recipe)
            self._fit_form(edit)
        else:
            state.start_draft(RunDraft(recipe, opened_from=state.run), state.dataset)
            self.fit()

    def keep(self, result: Result) -> None:
        """Put a result that needed no refit, such as one at another threshold, in the selected run."""
        state = self._state
        if selected := state.run:
            state.change(state.project.with_run(selected.dataset, result, selected))
            self._refreshing.after_change(selected)

    def is_fitting(self, subject: Run | RunDraft) -> bool:
        """Whether a fit of it is under way, or waiting."""
        return self._engine.has(job_key(subject)) or job_key(subject) in self._changing_steps

    def latest_request(self, subject: Run | RunDraft) -> Request | None:
        """The last fit that was asked of it, for as long as that is waiting, running or being put in the project."""
        requests = self._requests_with(job_key(subject))
        return requests[-1] if requests else None

    def recipe_in_hand(self, shown: Run) -> Recipe:
        """What a run's form should hold. It is ahead of the result while a refit is under way."""
        request = self.latest_request(shown)
        if request and self.is_fitting(shown):
            return request.recipe.but(name=shown.name)
        return shown.recipe

    def _requests_with(self, key: object) -> list[Request]:
        return [request for request in self._requests if request.key == key]

    def _forget(self, requests: list[Request]) -> None:
        self._requests = [request for request in self._requests if request not in requests]

    def _fit_form(self, edit: PageEdit | None) -> None:
        state = self._state
        subject = state.run or state.draft
        recipe = state.typed_recipe()
        if recipe and state.dataset and isinstance(subject, Run | RunDraft):
            self._submit(recipe, state.dataset, subject, edit)

    def _prepare_then_revise(self, recipe: Recipe, dataset: Dataset, parts: dict[str, Any]) -> None:
        """For an edit that changes a step, such as typing a peril's cap. The step and the refit are undone as one."""
        state = self._state
        earlier = state.run
        draft = state.draft
        subject_key = job_key(earlier) if earlier else draft
        self._changing_steps.append(subject_key)
        land = state.landing()

        def is_still_selected() -> bool:
            return state.is_selected(earlier.id) if earlier else state.draft is draft

        def begin() -> Work[Dataset] | None:
            nonlocal recipe, dataset
            current = state.project.current(dataset)
            if current is None:
                return None
            edited_run = state.project.successor(earlier) if earlier else None
            if current is not dataset and edited_run:
                # An edit before it has changed the steps meanwhile, so it is made again on top of that one.
                in_hand = on_data(self.recipe_in_hand(edited_run), current)
                recipe = revised(model_of(in_hand), in_hand, Edit(dataset=current, **parts))
                dataset = current
            return partial(with_steps, dataset, recipe.steps)

        def done(prepared: Dataset) -> None:
            is_draft_selected = earlier is None and is_still_selected()
            land(with_new_version(dataset, prepared))
            self._changing_steps.remove(subject_key)
            if state.project.current(dataset) is not prepared:
                return
            if earlier:
                if is_still_selected():
                    state.recipe_revised.emit(on_data(recipe, prepared))
                self._submit(on_data(recipe, prepared), prepared, earlier, undone_with_last=True)
            elif is_draft_selected:
                self.revise(recipe)
            self._refreshing.after_data_change(prepared)
            if added := [name for name in prepared.names if name not in dataset.names]:
                self._engine.remarked.emit(
                    f"Added {listing(added)} to {prepared.name} as a step, for new models to use."
                )

        def refused(error: InputError) -> None:
            self._changing_steps.remove(subject_key)
            if is_still_selected():
                state.edit_refused.emit(parts, error)
            else:
                self._engine.fail(PREPARING, str(error))
            self._refreshing.after_data_change(dataset)

        def abandoned() -> None:
            self._changing_steps.remove(subject_key)
            if is_still_selected():
                state.edit_cancelled.emit(parts)

        self._refreshing.before_data_change(dataset)
        self._engine.submit_in_turn(PREPARING, begin, done, refused, abandoned=abandoned)

    def _submit(
        self,
        recipe: Recipe,
        dataset: Dataset,
        subject: Run | RunDraft,
        edit: PageEdit | None = None,
        undone_with_last: bool = False,
    ) -> None:
        """Refit a run, or fit a draft as a new one."""
        project = self._state.project
        earlier = subject if isinstance(subject, Run) else None
        request = Request(
            run_id=earlier.id if earlier else uuid4().hex,
            recipe=recipe,
            dataset=dataset,
            links=links_for(project, recipe, dataset, earlier),
            draft=subject if isinstance(subject, RunDraft) else None,
            key=job_key(subject),
            edit=edit,
        )
        if edit is None:
            self._forget(self._requests_with(request.key))
        self._requests.append(request)
        if earlier:
            self._refreshing.before_change(earlier)
        # Or the new fit would be out of date from the start.
        self._refreshing.data(dataset)
        self._refreshing.runs(linked_runs(project, request.links))
        self._engine.submit_in_turn(
            request.title,
            begin=partial(self._work_for, request),
            done=partial(self._land, request, self._state.landing(undone_with_last)),
            refused=partial(self._refuse, request),
            key=request.key,
            preview=partial(self._preview, request),
            abandoned=partial(self._abandon, request),
            replaces=edit is None,
        )

    def _work_for(self, request: Request) -> Work[Fitted] | None:
        """The fit on the project as it now stands, or None if its run or its data has been deleted."""
        project = self._state.project
        dataset = project.current(request.dataset)
        previous = project.run(request.run_id)
        is_refit = request.draft is None
        if dataset is None or (is_refit and previous is None):
            return None
        recipe = request.recipe if dataset is request.dataset else on_data(request.recipe, dataset)
        recipe = following(project, recipe, request.links)
        memory = self._memory_for(dataset)
        known = project.results_on(dataset)

        def work(progress: Progress) -> Fitted:
            prepared = prepared_for(recipe, dataset, progress)
            result = run(recipe, prepared, progress, memory, previous.result if previous else None, known, project.fits)
            return Fitted(
                run_id=request.run_id, is_refit=is_refit, dataset=prepared, result=result, links=request.links
            )

        return work

    def _memory_for(self, dataset: Dataset) -> dict[str, Any]:
        if self._memory_dataset is not dataset:
            self._memory_dataset = dataset
            self._memory = {}
        return self._memory

    def _is_showing(self, request: Request) -> bool:
        if request.draft:
            return self._state.draft is request.draft
        return self._state.is_selected(request.run_id)

    def _preview(self, request: Request, result: Result) -> None:
        """The pages of an edit are held back if a later one is waiting, as they would wipe that from the screen."""
        if self._is_showing(request) and self._requests_with(request.key) == [request]:
            self._state.previewed.emit(result)

    def _refuse(self, request: Request, error: InputError) -> None:
        if not self._is_showing(request):
            self._forget([request])
            self._engine.fail(request.title, str(error))
        elif request.edit:
            self._take_back(request, request.edit)
            self._state.edit_refused.emit(request.edit.parts, error)
        else:
            self._forget([request])
            self._state.problem_found.emit(error)

    def _abandon(self, request: Request) -> None:
        """A fit that was replaced by another is forgotten already, and its edit lives on in that one."""
        if request.edit and request in self._requests and self._is_showing(request):
            self._take_back(request, request.edit)
            self._state.edit_cancelled.emit(request.edit.parts)
        else:
            self._forget([request])

    def _take_back(self, request: Request, edit: PageEdit) -> None:
        """Take an edit out of the form. Those that were made on top of it are made again without it."""
        requests = self._requests_with(request.key)
        self._forget(requests)
        self._engine.cancel_key(request.key)
        self._state.recipe_revised.emit(edit.before)
        for later in requests:
            if later is not request and later.edit:
                self.edit(later.edit.parts)

    def _land(self, request: Request, land: Landing, fitted: Fitted) -> None:
        state = self._state
        land(fitted.put_in)
        landed = state.project.run(request.run_id)
        if landed and request.draft and request.draft.opened_from:
            self._take_over(landed, request.draft.opened_from)
        if landed and request.draft and state.draft is request.draft:
            state.select(landed)
        self._forget([request])
        if landed:
            self._refreshing.after_change(landed)

    def _take_over(self, new: Run, opened_from: Run) -> None:
        """A peril's model that is opened as another kind hands its place in the risk premium to that one."""
        project = self._state.project
        if is_in_use(project, opened_from) and can_be_used(project, new):
            self._state.landing(undone_with_last=True)(lambda project: with_model_in_use(project, new))
            self._engine.remarked.emit(f"The risk premium now uses {new.name} in the place of {opened_from.name}.")
