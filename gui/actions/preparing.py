"""Adding, editing and removing a data set's preparation steps."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

from PySide6.QtWidgets import QInputDialog, QWidget

from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.core.recipe import Source
from engine.data.dataset import Dataset
from engine.data.load import load
from engine.prepare.choices import automatic_choices, file_of
from engine.prepare.peril_edits import step_in_place
from engine.prepare.profile import profile_page
from engine.prepare.replay import STEPS, learned_step, with_steps
from gui.actions.refreshing import Refreshing
from gui.actions.versions import attached_to, with_new_version
from gui.dialogs import ask_open
from gui.engine_thread import Engine
from gui.state import State, StepDraft, StepSettings

READING = "Reading the data"
PREPARING = "Preparing the data"
ANOTHER_FILE = "Another file…"


class Preparing:
    """A step is a draft until it is applied. Applying it makes a new version of the data set."""

    def __init__(self, state: State, engine: Engine, parent: QWidget, refreshing: Refreshing) -> None:
        self._state = state
        self._engine = engine
        self._parent = parent
        self._refreshing = refreshing

    def add(self, kind: str) -> None:
        """Draft a new last step of the selected data, first asking for any other table that it needs."""
        dataset = self._state.dataset
        if dataset is None:
            return
        file_setting = STEPS[kind].model_fields.get("path")
        if (position := step_in_place(dataset.steps, kind)) is not None:
            self.edit(dataset, position)
        elif STEPS[kind].on_triangles:
            self._add_pairing(kind, dataset)
        elif not (file_setting and file_setting.is_required()):
            self.draft(dataset, len(dataset.steps), {"kind": kind})
        elif paths := ask_open(self._parent, f"Choose the {(file_setting.title or '').lower()}"):
            self.draft(dataset, len(dataset.steps), {"kind": kind, "path": str(paths[0].absolute())})

    def edit(self, dataset: Dataset, position: int) -> None:
        """Draft a change to one of its steps."""
        self.draft(dataset, position, dataset.steps[position])

    def draft(self, dataset: Dataset, position: int, settings: StepSettings) -> None:
        """Offer a step's form, unless the user has turned to other data by the time that it is ready."""

        def offer(draft: StepDraft) -> None:
            if self._state.dataset is dataset:
                self._state.start_draft(draft, dataset)

        self._engine.submit(READING, partial(_drafted, dataset, position, settings), offer, key="step")

    def explain(self, draft: StepDraft, settings: StepSettings, show: Callable[[dict[str, str]], object]) -> None:
        """Work out what the step would take for each field that is left unset, and `show` that."""
        tables = attached_to(draft.dataset)
        if draft.claims:
            tables.append(draft.claims)
        other_steps = [step for position, step in enumerate(draft.dataset.steps) if position != draft.position]
        work = partial(automatic_choices, settings, draft.incoming, other_steps, tables)
        self._engine.submit(READING, work, show, key="choices")

    def apply(self, draft: StepDraft, settings: StepSettings) -> None:
        """Put the drafted step in its place."""
        steps = draft.dataset.steps
        self.set_steps(draft.dataset, [*steps[: draft.position], settings, *steps[draft.position + 1 :]], draft)

    def set_steps(self, dataset: Dataset, steps: list[StepSettings], draft: StepDraft | None = None) -> None:
        """Prepare the data again with these steps. Its quick runs follow at once."""
        state = self._state
        triangles = [listed.raw for listed in state.project.datasets if listed.is_grid]
        work = partial(with_steps, dataset, steps, known=[*attached_to(dataset), *triangles])
        land = state.landing()

        def done(prepared: Dataset) -> None:
            land(with_new_version(dataset, prepared))
            if state.project.current(dataset) is prepared:
                state.select(prepared)
                self._refreshing.after_data_change(prepared)

        def refused(error: InputError) -> None:
            if draft and state.draft is draft:
                state.problem_found.emit(error)
            else:
                self._engine.fail(PREPARING, str(error))
            self._refreshing.after_data_change(dataset)

        self._refreshing.before_data_change(dataset)
        self._engine.submit_in_turn(PREPARING, lambda: work, done, refused)

    def _add_pairing(self, kind: str, dataset: Dataset) -> None:
        """With another data set of the project, or else with a file."""
        others = {other.name: other for other in self._state.project.datasets if other is not dataset}

        def pair_with(other: Dataset) -> None:
            settings = {"kind": kind} | other.source.place
            self.draft(dataset, len(dataset.steps), settings)

        if others:
            question = f"The triangle or the table of premium to pair with {dataset.name}:"
            offered = [*others, ANOTHER_FILE]
            name, accepted = QInputDialog.getItem(self._parent, STEPS[kind].title, question, offered, editable=False)
            if not accepted:
                return
            if name in others:
                pair_with(others[name])
                return
        if paths := ask_open(self._parent, "Choose the other triangle, or the table of premium"):
            read = partial(load, Source(path=str(paths[0].absolute())))
            self._engine.submit(READING, read, lambda found: pair_with(max(found, key=lambda table: table.frame.size)))


def _drafted(dataset: Dataset, position: int, settings: StepSettings, progress: Progress) -> StepDraft:
    incoming = dataset
    if position < len(dataset.steps):
        incoming = with_steps(dataset, dataset.steps[:position], progress)
    claims = None
    profile = None
    # What is wrong is said beside its field when the step is applied.
    with suppress(InputError):
        if "path" in settings:
            claims = file_of(settings, attached_to(dataset), progress)
        if "edges" in STEPS[settings["kind"]].model_fields and settings.get("column"):
            # This one stays if no edges can be learned.
            profile = profile_page(incoming, settings["column"], ())
            edges = learned_step(incoming, settings, progress)["edges"]
            profile = profile_page(incoming, settings["column"], edges)
    return StepDraft(
        dataset=dataset, position=position, settings=settings, incoming=incoming, claims=claims, profile=profile
    )
