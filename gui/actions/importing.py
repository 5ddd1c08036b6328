"""Bringing data in: a new file, other import settings for an old one, and next quarter's file in its place."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import date
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QInputDialog, QWidget

from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.core.recipe import PLACE, Source
from engine.data.dataset import Dataset
from engine.data.load import counterpart, load
from engine.new_review import MODEL as REVIEW
from engine.prepare.replay import with_steps
from engine.project.contents import Project
from engine.project.valuation_dates import typed_valuations, with_valuations
from engine.reading.entries import read_date
from engine.run import is_reserving
from gui.actions.new_review import NewReviews
from gui.actions.refreshing import Refreshing
from gui.actions.versions import attached_to, with_new_version
from gui.dialogs import ask_open
from gui.engine_thread import Engine, Work
from gui.forms.import_dialog import SETTINGS, ImportDialog
from gui.forms.typed_fields import written_date
from gui.history import Landing
from gui.recent import remember
from gui.state import State, StepSettings
from gui.views.notation import notation

# For each valuation date that was typed, the new one. None is automatic.
Valuations = dict[date, date | None]


@dataclass(frozen=True)
class Replacement:
    """The file that takes the place of a table which a step joins or pairs."""

    step_position: int
    old: Dataset
    path: Path


class Importing:
    """Reads data files into the project."""

    def __init__(
        self, state: State, engine: Engine, parent: QWidget, refreshing: Refreshing, new_reviews: NewReviews
    ) -> None:
        self._new_reviews = new_reviews
        self._state = state
        self._engine = engine
        self._parent = parent
        self._refreshing = refreshing

    def open(self, path: Path) -> None:
        """The import settings are offered if the file cannot be read without them, or leaves a doubt."""
        title = f"Opening {path.name}"
        source = Source(path=str(path.absolute()))
        land = self._state.landing()

        def done(found: list[Dataset]) -> None:
            remember(path)
            largest = self._add(found, land)
            if largest.is_ambiguous:
                self._ask_settings(largest.source, largest)

        def refused(error: InputError) -> None:
            if error.field in SETTINGS:
                self._ask_settings(source, dataset=None)
            else:
                self._engine.fail(title, str(error))

        self._engine.submit(title, partial(load, source), done, refused)

    def open_sample(self, name: str) -> None:
        """Add one of the data sets that come with the app."""
        add = partial(self._add, land=self._state.landing())
        self._engine.submit(f"Opening {name}", partial(load, Source(path=name)), add)

    def edit_settings(self) -> None:
        """Read the selected data set's file again in another way."""
        if dataset := self._state.dataset:
            self._ask_settings(dataset.source, dataset)

    def replace_data(self) -> None:
        """Put a new file in the place of the selected data, replay its steps, and rerun everything."""
        dataset = self._state.dataset
        if dataset is None:
            return
        if any(run.recipe.model == REVIEW for run in self._state.project.runs_on(dataset)):
            self._new_reviews.rerun(dataset)
            return
        path = self._ask_replacement(dataset)
        if path is None:
            return
        steps = [dict(step) for step in dataset.steps if step.get("role") != "prior"]
        replacements = self._ask_for_attached(dataset, steps, path)
        if replacements is None:
            return
        valuations = self._ask_valuations(dataset, path)
        if valuations is None:
            return
        has_reserves = any(is_reserving(result.recipe.model) for result in self._state.project.results_on(dataset))
        keep_as_prior = has_reserves and all(step["kind"] == "pair" for step in steps)
        read = partial(_replaced, dataset, path, steps, replacements, keep_as_prior)
        self._put(f"Opening {path.name}", dataset, read, lambda _: self._refreshing.everything(), valuations)

    def _add(self, datasets: list[Dataset], land: Landing) -> Dataset:
        """The largest is selected, and returned."""
        largest = max(datasets, key=lambda dataset: dataset.frame.size)
        land(lambda project: project.with_data(*datasets))
        self._state.select(largest)
        return largest

    def _ask_settings(self, source: Source, dataset: Dataset | None) -> None:
        """Without a data set, the file could not be opened as it stood."""
        dialog = ImportDialog(self._parent, source, self._engine)

        def use() -> None:
            raw = dialog.dataset
            assert raw is not None
            if dataset is None:
                self._add([raw], self._state.landing())
            else:
                self._put(
                    "Preparing the data",
                    dataset,
                    lambda progress: with_steps(dataset, dataset.steps, progress, raw),
                    then=self._refreshing.after_data_change,
                )

        dialog.accepted.connect(use)
        dialog.open()

    def _ask_replacement(self, dataset: Dataset) -> Path | None:
        paths = ask_open(self._parent, f"Replace {dataset.name} with")
        return paths[0].absolute() if paths else None

    def _ask_for_attached(self, dataset: Dataset, steps: list[StepSettings], path: Path) -> list[Replacement] | None:
        """None if the user cancels. What came from the same workbook comes from its replacement, unasked."""
        replacements = []
        for position, step in enumerate(steps):
            old = _table_named_by(step, dataset)
            if old is None:
                continue
            new_path = path if old.source.path == dataset.source.path else self._ask_replacement(old)
            if new_path is None:
                return None
            replacements.append(Replacement(step_position=position, old=old, path=new_path))
        return replacements

    def _ask_valuations(self, dataset: Dataset, path: Path) -> Valuations | None:
        """What takes the place of each valuation date that was typed for the old file. None if the user cancels."""
        valuations: Valuations = {}
        for old in typed_valuations(self._state.project, dataset):
            question = (
                f"The valuation date is typed as {written_date(old)}. At what date is {path.name} valued?\n"
                "Leave it blank to take the date from the file."
            )
            prompt = question
            while old not in valuations:
                answer, accepted = QInputDialog.getText(self._parent, "Valuation date", prompt)
                if not accepted:
                    return None
                try:
                    valuations[old] = _valuation_in(answer)
                except InputError as error:
                    prompt = f"{question}\n\n{error}"
        return valuations

    def _put(
        self,
        title: str,
        dataset: Dataset,
        work: Work[Dataset],
        then: Callable[[Dataset], object],
        valuations: Valuations | None = None,
    ) -> None:
        """Put a new version in the place of a data set, unless that would erase a step that was made meanwhile."""
        land = self._state.landing()

        def put_in(new: Dataset, project: Project) -> Project:
            changed = with_new_version(dataset, new)(project)
            if valuations and changed is not project:
                return with_valuations(changed, dataset, valuations)
            return changed

        def done(new: Dataset) -> None:
            current = self._state.project.current(dataset)
            land(partial(put_in, new))
            if current is dataset:
                then(new)
            elif current is not None:
                self._engine.fail(title, f"{dataset.name} was changed meanwhile, and is kept. Try again.")

        self._refreshing.before_data_change(dataset)
        self._engine.submit_in_turn(title, lambda: work, done)


def _valuation_in(answer: str) -> date | None:
    return date.fromisoformat(read_date(answer, notation())) if answer.strip() else None


def _table_named_by(step: StepSettings, dataset: Dataset) -> Dataset | None:
    for table in attached_to(dataset):
        if all(getattr(table.source, name) == step.get(name) for name in PLACE):
            return table
    return None


def _replaced(
    dataset: Dataset,
    path: Path,
    steps: list[StepSettings],
    replacements: list[Replacement],
    keep_as_prior: bool,
    progress: Progress,
) -> Dataset:
    """The data set read from `path`. With `keep_as_prior` the old triangle is paired with it, for the movement."""
    tables = []
    for replacement in replacements:
        table = counterpart(replacement.old, replacement.path, progress)
        tables.append(table)
        step = steps[replacement.step_position]
        without_place = {name: value for name, value in step.items() if name not in PLACE}
        steps[replacement.step_position] = without_place | table.source.place
    if keep_as_prior:
        place = dataset.source.place
        steps.append({"kind": "pair", "role": "prior"} | place)
        tables.append(replace(dataset.raw, source=Source(**place)))
    return with_steps(dataset, steps, progress, counterpart(dataset, path, progress), tables)
