"""Opening data, recipes and projects, and starting a new project."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QApplication, QWidget

from engine.core.files import Stamp, stamp_of
from engine.core.progress import Progress
from engine.core.recipe import Recipe, read_recipe
from engine.data.dataset import Dataset
from engine.new_review import Plan, needs_planning, plan_review
from engine.opening import read_data
from engine.project.archive import open_project
from engine.project.contents import Project
from gui.actions.autosaving import Autosaving
from gui.actions.fitting import Fitting
from gui.actions.importing import Importing
from gui.actions.new_review import NewReviews
from gui.actions.saving import PROJECT_SUFFIX, Saving
from gui.dialogs import DATA_FILES, ask_open
from gui.engine_thread import Engine
from gui.recent import remember, runs_saved_on
from gui.recovery import Autosave, app_folder
from gui.state import RunDraft, State

RECIPE_SUFFIX = ".toml"


@dataclass(frozen=True)
class OpenedProject:
    """A project, with the version of the file that it was read from."""

    project: Project
    stamp: Stamp | None


@dataclass(frozen=True)
class OpenedRecipe:
    """A recipe, with the data that it names."""

    recipe: Recipe
    dataset: Dataset


class Files:
    """Hands each kind of file to the action that can take it."""

    def __init__(
        self,
        state: State,
        engine: Engine,
        parent: QWidget,
        *,
        saving: Saving,
        autosaving: Autosaving,
        importing: Importing,
        fitting: Fitting,
        new_reviews: NewReviews,
    ) -> None:
        self._state = state
        self._engine = engine
        self._parent = parent
        self._saving = saving
        self._autosaving = autosaving
        self._importing = importing
        self._fitting = fitting
        self._new_reviews = new_reviews

    def new(self) -> None:
        """Leave this project for an empty one."""
        if self._saving.may_leave(then=self.new):
            self._engine.cancel_all()
            self._state.start(Project())

    def choose(self) -> None:
        """Ask for files, and open them."""
        self.open(*ask_open(self._parent, "Open", f"{DATA_FILES} *{RECIPE_SUFFIX} *{PROJECT_SUFFIX}"))

    def open(self, *paths: Path) -> None:
        """A project is opened first, so that any data that comes with it is added to it."""
        projects = [path for path in paths if path.suffix.lower() == PROJECT_SUFFIX]
        if projects:
            self._open_project(projects[0], [path for path in paths if path != projects[0]])
            return
        for path in paths:
            if path.suffix.lower() == RECIPE_SUFFIX:
                self._open_recipe(path)
            else:
                self._importing.open(path)

    def paste(self) -> None:
        """A pasted block becomes a file, so that it has import settings and a recipe can name it."""
        path = app_folder("pasted") / f"Pasted {datetime.now():%Y-%m-%d %H.%M.%S}.tsv"
        path.write_text(QApplication.clipboard().text(), encoding="utf-8", newline="")
        self.open(path)

    def recover(self, path: Path) -> None:
        """Open the autosave that a crash left behind."""
        title = "Recovering"

        def start(opened: OpenedProject) -> None:
            recovered = Autosave(path)
            if not recovered.is_ours:
                self._engine.fail(title, "Another window has already recovered this work.")
                return
            self._autosaving.take_over(recovered)
            self._engine.cancel_all()
            self._state.start(opened.project, saved=False)

        self._leave_for(title, path, start)

    def _open_project(self, path: Path, other_files: Sequence[Path]) -> None:
        def start(opened: OpenedProject) -> None:
            remember(path)
            self._engine.cancel_all()
            saved_on = next(filter(None, map(opened.project.run, runs_saved_on())), None)
            self._state.start_on(saved_on, opened.project, path, opened.stamp)
            self.open(*other_files)

        self._leave_for(f"Opening {path.name}", path, start)

    def _leave_for(self, title: str, path: Path, start: Callable[[OpenedProject], None]) -> None:
        """Read another project and `start` it, asking first, and again about anything that is done meanwhile."""
        try_again = partial(self._leave_for, title, path, start)
        if not self._saving.may_leave(then=try_again):
            return
        self._engine.cancel_all()
        discarded = self._state.project

        def read(progress: Progress) -> OpenedProject:
            # Taken first, so that a save by another window during the reading counts as a later one.
            stamp = stamp_of(path)
            return OpenedProject(project=open_project(path, progress), stamp=stamp)

        def arrive(opened: OpenedProject) -> None:
            # The save that was just asked for may have been to this very file.
            if stamp_of(path) not in (opened.stamp, None):
                try_again()
            elif self._saving.may_leave(then=partial(arrive, opened), discarded=discarded):
                start(opened)

        self._engine.submit(title, read, arrive)

    def _open_recipe(self, path: Path) -> None:
        land = self._state.landing()

        def read(progress: Progress) -> OpenedRecipe | Plan:
            recipe = read_recipe(path)
            dataset = read_data(recipe, progress)
            if needs_planning(recipe):
                return plan_review(recipe, dataset, progress)
            return OpenedRecipe(recipe=recipe, dataset=dataset)

        def fit(opened: OpenedRecipe | Plan) -> None:
            remember(path)
            if isinstance(opened, Plan):
                self._new_reviews.start(opened)
                return
            land(lambda project: project.with_data(opened.dataset))
            self._state.start_draft(RunDraft(opened.recipe), opened.dataset)
            self._fitting.fit()

        self._engine.submit(f"Opening {path.name}", read, fit)
