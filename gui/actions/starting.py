"""Starting a model from a menu: guessing its roles, and offering it as a draft."""

from collections.abc import Callable
from functools import partial

from engine.core.recipe import Recipe
from engine.presets import preset, suggest
from engine.project.links import following
from engine.run import is_reserving
from engine.understanding import with_choices
from gui.actions.fitting import Fitting
from gui.engine_thread import Engine, Work
from gui.state import RunDraft, State

TITLE = "Guessing roles"
# A second choice from the menu replaces the first.
JOB_KEY = "roles"


class Starting:
    """The draft goes on the selected data if the model can take it, or else on the latest that it can."""

    def __init__(self, state: State, engine: Engine, fitting: Fitting) -> None:
        self._state = state
        self._engine = engine
        self._fitting = fitting

    def model(self, model: str, fit_as: Callable[[Recipe], Recipe] | None = None) -> None:
        """Offer a model's form. With `fit_as`, the suggested recipe is changed and fitted at once."""
        state = self._state
        dataset = state.dataset_for(reserving=is_reserving(model))
        if dataset is None:
            return
        selected_id = state.run.id if state.run else None

        def begin() -> Work[Recipe]:
            """From the runs as any fits that are under way leave them. The selected one counts as the latest."""
            project = state.project
            runs = sorted(project.runs_on(dataset), key=lambda run: run.id == selected_id)
            earlier = [following(project, run.recipe, run.links) for run in runs]
            choices = project.triangle_choices.get(dataset.key, {})
            return lambda _: with_choices(suggest(model, dataset, earlier), choices)

        def offer(recipe: Recipe) -> None:
            if dataset not in state.project.datasets:
                return
            if fit_as:
                state.start_draft(RunDraft(fit_as(recipe)), dataset)
                self._fitting.fit()
            else:
                state.start_draft(RunDraft(recipe), dataset)

        self._engine.submit_in_turn(TITLE, begin, offer, key=JOB_KEY, makes_work=False)

    def preset(self, name: str) -> None:
        """Offer the form of a ready-made model, such as claim frequency."""
        state = self._state
        dataset = state.dataset_for(reserving=False)
        if dataset is None:
            return

        def offer(recipe: Recipe) -> None:
            if dataset in state.project.datasets:
                state.start_draft(RunDraft(recipe), dataset)

        self._engine.submit(TITLE, lambda _: preset(name, dataset), offer, key=JOB_KEY)

    def fit_all(self) -> None:
        """Fit every kind of model, and compare them."""
        self.model("compare", fit_as=partial(Recipe.but, name="Fit all"))
