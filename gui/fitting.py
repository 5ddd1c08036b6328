"""Starting models, fitting them, and refitting after a change made on a chart or table."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from engine.data.dataset import Dataset
from engine.errors import InputError
from engine.models.contract import Edit
from engine.prepare.replay import prepared_for, with_steps
from engine.presets import preset, suggest
from engine.progress import Progress
from engine.recipe import Recipe
from engine.run import Result, is_reserving, on_data, run
from engine.studies import ANALYSES, model_of

if TYPE_CHECKING:
    from gui.workspace import Workspace


class Fitting:
    def __init__(self, space: "Workspace") -> None:
        self.space, self.session, self.engine = space, space.session, space.engine
        self._memory: tuple[Dataset | None, dict[str, Any]] = (None, {})

    def start(self, model: str, then: Callable[[Recipe], Recipe] | None = None) -> None:
        """With `then`, the suggested recipe is changed and fitted at once."""

        if dataset := self.space.dataset_for(is_reserving(model)):
            runs = (*self.session.project.runs, self.space.run)
            earlier = [own.result.recipe for own in runs if own and own.dataset.key == dataset.key]

            def show(recipe: Recipe) -> None:
                self.space.edit(then(recipe) if then else recipe, dataset)
                if then:
                    self.fit()

            self.engine.submit("Guessing roles", lambda _: suggest(model, dataset, earlier), show, key="roles")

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
        if self.space.form and (recipe := self.space.form.recipe()):
            self._submit(recipe)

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
            if self.space.dataset is dataset:
                self.session.change(self.session.project.with_data(prepared))
                self.revise(recipe)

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

    def _submit(self, recipe: Recipe) -> None:
        space, dataset, earlier, form = self.space, self.space.dataset, self.space.run, self.space.form
        assert dataset is not None
        if self._memory[0] is not dataset:
            self._memory = dataset, {}
        memory, known = self._memory[1], self.session.project.results_on(dataset)
        title = f"Fitting {recipe.name or ANALYSES[recipe.model].title}"
        prepared = dataset

        def work(progress: Progress) -> Result:
            nonlocal prepared
            prepared = prepared_for(recipe, dataset, progress)
            return run(recipe, prepared, progress, memory, earlier.result if earlier else None, known)

        def preview(result: Result) -> None:
            if earlier is None and space.form is form:
                space.show_live(result)
            elif space.run is earlier is not None:
                space.view.show_preview(result)

        def done(result: Result) -> None:
            project = self.session.project
            if project.current(dataset):
                self.session.change(project.with_run(prepared, result, earlier and project.successor(earlier)))
                if space.form is form and earlier is None:
                    space.select(self.session.project.runs[-1], carry_on=True)

        key = ("run", earlier.colour) if earlier else form
        self.engine.submit(title, work, done, lambda error: space.refuse(title, error, form), key, preview)
