"""All that the window knows: the project with its history, and what is selected in it.

Actions change the state, and the panes follow its signals. Neither needs to know the other.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from PySide6.QtCore import Signal

from engine.core.files import Stamp
from engine.core.recipe import Recipe
from engine.core.results import Page
from engine.data.dataset import Dataset
from engine.project.contents import Project, Run
from gui.history import History

StepSettings = dict[str, Any]


@dataclass(frozen=True, eq=False)
class RunDraft:
    """A model that has been chosen from a menu, and has no run yet."""

    recipe: Recipe
    # The run from whose page it was opened, as when an automatic tariff is opened as a GLM.
    opened_from: Run | None = None


@dataclass(frozen=True, eq=False)
class StepDraft:
    """A preparation step that is being added to a data set, or changed."""

    dataset: Dataset
    position: int
    settings: StepSettings
    # The table as it reaches this step.
    incoming: Dataset
    # The file that the step joins, if it joins one.
    claims: Dataset | None
    # The chart on which the edges of bands are dragged, if it makes bands.
    profile: Page | None


class RecipeEditor(Protocol):
    """What actions may ask of the form."""

    def recipe(self) -> Recipe | None:
        """The recipe as it is typed, or None after showing what is wrong with it."""


class State(History):
    """The selection is a data set, either alone, with one of its runs, or with a draft."""

    selected = Signal()
    # A Recipe for the form to take on.
    recipe_revised = Signal(object)
    # An InputError about the selection, to show beside its field.
    problem_found = Signal(object)
    # The parts of an edit made on a page, with the InputError that refuses it.
    edit_refused = Signal(object, object)
    # The parts of an edit whose fit was cancelled.
    edit_cancelled = Signal(object)
    # A Result with the first pages of the selection's fit, which has not ended.
    previewed = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        # Always the data as it now stands. A run may have seen an earlier version.
        self.dataset: Dataset | None = None
        self.run: Run | None = None
        self.draft: RunDraft | StepDraft | None = None
        # The form of the selected run or draft. Whoever shows that form sets it.
        self.form: RecipeEditor | None = None
        self.changed.connect(self._follow_project)

    def select(self, entry: Dataset | Run | None) -> None:
        """Select a data set or a run, and drop any draft."""
        if isinstance(entry, Run):
            self.dataset = self.project.current(entry.dataset) or entry.dataset
            self.run = entry
        else:
            self.dataset = entry
            self.run = None
        self.draft = None
        self.selected.emit()

    def start_on(self, run: Run | None, project: Project, path: Path, stamp: Stamp | None) -> None:
        """Begin the history of a saved project with one of its runs selected, or with None its latest."""
        self.dataset = None
        self.run = run
        self.start(project, path, stamp)

    def start_draft(self, draft: RunDraft | StepDraft, dataset: Dataset) -> None:
        """Select a draft beside its data."""
        self.dataset = dataset
        self.run = None
        self.draft = draft
        self.selected.emit()

    def is_selected(self, run_id: str) -> bool:
        """Whether the selected run is any version of this one."""
        return self.run is not None and self.run.id == run_id

    def typed_recipe(self) -> Recipe | None:
        """What the form holds, if there is a form and it makes sense."""
        return self.form.recipe() if self.form else None

    def dataset_for(self, reserving: bool) -> Dataset | None:
        """The selected data if the model can take it, or else the latest that it can."""
        for dataset in (self.dataset, *reversed(self.project.datasets)):
            if dataset and (reserving or not dataset.is_grid):
                return dataset
        return None

    def _follow_project(self) -> None:
        """Keep the selection, or move it to whatever took its place."""
        dataset = self.project.current(self.dataset)
        run = self.project.successor(self.run) if self.run else None
        if dataset is None or dataset is not self.dataset or run is not self.run:
            self.select(run or dataset or self.project.latest)
