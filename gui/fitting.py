"""Starting models, fitting them, and refitting after a change made on a chart or table."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any
from uuid import uuid4

from engine.core.errors import InputError
from engine.core.model import Edit
from engine.core.progress import Progress
from engine.core.recipe import Recipe
from engine.data.dataset import Dataset
from engine.prepare.replay import prepared_for, with_steps
from engine.presets import preset, suggest
from engine.project.contents import Link, Project, Run
from engine.project.links import following, linked_runs, links_for
from engine.registry import ANALYSES, model_of
from engine.run import Result, is_reserving, on_data, run
from engine.understanding import with_choices
from gui.forms.recipe_form import RecipeForm

if TYPE_CHECKING:
    from gui.workspace import Workspace


@dataclass(frozen=True)
class Fitted:
    run_id: str
    is_refit: bool
    dataset: Dataset
    result: Result
    links: tuple[Link, ...]

    def put_in(self, project: Project) -> Project:
        """What was deleted during the fit stays deleted, and what was renamed keeps its new name."""
        earlier = project.run(self.run_id)
        if earlier:
            return project.with_run(self.dataset, self.result.named(earlier.name), earlier, self.links)
        if self.is_refit or project.current(self.dataset) is None:
            return project
        return project.with_run(self.dataset, self.result, links=self.links, new_id=self.run_id)


class Fitting:
    def __init__(self, space: "Workspace") -> None:
        self.space = space
        self.session = space.session
        self.engine = space.engine
        self.refresher = space.refresher
        # By a run's id, the recipe of its latest refit.
        self._asked: dict[str, Recipe] = {}
        # While a fit is put in the project, what has been typed into its form since.
        self._typed: dict[str, Recipe] = {}
        self._memory: tuple[Dataset | None, dict[str, Any]] = (None, {})

    def start(self, model: str, then: Callable[[Recipe], Recipe] | None = None) -> None:
        """With `then`, the suggested recipe is changed and fitted at once."""
        dataset = self.space.dataset_for(is_reserving(model))
        if dataset is None:
            return
        selected = self.space.run

        def begin() -> Callable[[Progress], Recipe]:
            """From the runs as any fits that are under way leave them. The selected one counts as the latest."""
            project = self.session.project
            runs = sorted(
                project.runs_on(dataset), key=lambda listed: selected is not None and listed.id == selected.id
            )
            earlier = [following(project, listed.recipe, listed.links) for listed in runs]
            choices = project.triangle_choices.get(dataset.key, {})
            return lambda _: with_choices(suggest(model, dataset, earlier), choices)

        def show(recipe: Recipe) -> None:
            # If the data has gone or changed there is no new form, and some other must not be fitted.
            if dataset in self.session.project.datasets:
                self.space.edit(then(recipe) if then else recipe, dataset)
                if then:
                    self.fit()

        self.engine.submit_in_turn("Guessing roles", begin, show, key="roles", makes_work=False)

    def fit_all(self) -> None:
        self.start("compare", lambda recipe: recipe.but(name="Fit all"))

    def start_preset(self, name: str) -> None:
        if dataset := self.space.dataset_for(reserving=False):
            self.engine.submit(
                "Guessing roles",
                lambda _: preset(name, dataset),
                lambda recipe: self.space.edit(recipe, dataset),
                key="roles",
            )

    def fit(self) -> None:
        space = self.space
        if space.form and space.dataset and (recipe := space.form.recipe()):
            self._submit(recipe, space.dataset, space.run, space.form)

    def refit_at_once(self) -> None:
        if self.space.run and ANALYSES[self.space.run.result.recipe.model].refits_at_once:
            self.fit()

    def switch_on(self, option: str) -> None:
        if self.space.form and (recipe := self.space.form.recipe()):
            self.revise(recipe.but(options=recipe.options | {option: True}))

    def edit(self, parts: dict[str, Any]) -> None:
        """On top of the form, which holds any earlier edit that is still being fitted."""
        form, dataset = self.space.form, self.space.dataset
        if form and dataset and (recipe := form.recipe()):
            try:
                revised = model_of(recipe).revise(recipe, Edit(dataset=dataset, **parts))
                model_of(revised)
            except InputError as error:
                form.show_problem(error)
            else:
                self._prepare_then_revise(revised, dataset)

    def _prepare_then_revise(self, recipe: Recipe, dataset: Dataset) -> None:
        if recipe.steps == dataset.steps:
            self.revise(recipe)
            return

        def done(prepared: Dataset) -> None:
            land(lambda project: project.with_data(prepared) if project.current(dataset) is dataset else project)
            if self.space.dataset is prepared and (self.space.run and self.space.run.id) == (earlier and earlier.id):
                self.revise(recipe)
            elif earlier and self.session.project.current(dataset) is prepared:
                self._submit(on_data(recipe, prepared), prepared, earlier, form=None)

        earlier = self.space.run
        land = self.session.landing()
        self.engine.submit("Preparing the data", lambda progress: with_steps(dataset, recipe.steps, progress), done)

    def revise(self, recipe: Recipe) -> None:
        """A recipe for another model starts a run of its own."""
        space = self.space
        if space.dataset:
            same = space.run and space.run.result.recipe.model == recipe.model
            recipe = on_data(recipe, space.dataset)
            if not (same and space.form and space.form.adopt(recipe)):
                (space.show_recipe if same else space.edit)(recipe, space.dataset)
            self.fit()

    def recipe_in_hand(self, shown: Run) -> Recipe:
        """What a run's form should hold. It is ahead of the result while a refit is under way."""
        if shown.id in self._typed:
            return self._typed[shown.id].but(name=shown.name)
        if self.engine.has(("run", shown.id)):
            return self._asked[shown.id].but(name=shown.name)
        return shown.recipe

    def _memory_for(self, dataset: Dataset) -> dict[str, Any]:
        if self._memory[0] is not dataset:
            self._memory = dataset, {}
        return self._memory[1]

    def _submit(self, recipe: Recipe, dataset: Dataset, earlier: Run | None, form: RecipeForm | None) -> None:
        """Fit a new run, or refit `earlier`. The project may change in any way before the fit begins or ends."""
        space = self.space
        run_id = earlier.id if earlier else uuid4().hex
        title = f"Fitting {recipe.name or ANALYSES[recipe.model].title}"
        links = links_for(self.session.project, recipe, dataset, earlier)
        land = self.session.landing()

        def begin() -> Callable[[Progress], Fitted] | None:
            project = self.session.project
            current = project.current(dataset)
            previous = project.run(run_id)
            if current is None or (earlier and previous is None):
                return None
            linked = following(project, recipe if current is dataset else on_data(recipe, current), links)
            memory = self._memory_for(current)
            known = project.results_on(current)

            def work(progress: Progress) -> Fitted:
                prepared = prepared_for(linked, current, progress)
                result = run(linked, prepared, progress, memory, previous.result if previous else None, known)
                return Fitted(run_id, is_refit=bool(earlier), dataset=prepared, result=result, links=links)

            return work

        def preview(result: Result) -> None:
            if earlier is None and space.form is form:
                space.show_live(result)
            elif space.run and space.run.id == run_id:
                space.view.show_preview(result)

        def done(fitted: Fitted) -> None:
            is_showing = form is not None and space.form is form
            if form and is_showing and not form.shows(recipe) and (typed := form.recipe()):
                self._typed[run_id] = typed
            land(fitted.put_in)
            if new := self.session.project.run(run_id):
                if is_showing and earlier is None:
                    space.select(new, carry_on=True)
                self.refresher.after_change(new)
            self._typed.clear()

        if earlier:
            self._asked[run_id] = recipe
            self.refresher.before_change(earlier)
        # Or the new fit would be out of date from the start.
        self.refresher.data(dataset)
        self.refresher.runs(linked_runs(self.session.project, links))
        key = ("run", run_id) if earlier else form
        refused = partial(space.refuse, title, form=form)
        self.engine.submit_in_turn(title, begin, done, refused, key, preview=preview)
