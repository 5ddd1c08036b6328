"""The three panes, what is selected in them, and fitting."""

from functools import partial
from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QInputDialog, QMessageBox, QSplitter

from engine import VERSION
from engine.data.dataset import Dataset
from engine.errors import InputError
from engine.models import MODELS
from engine.project.contents import Run
from engine.recipe import Recipe
from engine.run import Result, is_reserving, run, suggest
from gui.commands import Command
from gui.engine_thread import Engine
from gui.exports import Exports
from gui.files import Files
from gui.forms.recipe_form import RecipeForm
from gui.navigator import Navigator
from gui.session import Session
from gui.status import StatusBar
from gui.views.data_view import DataView
from gui.views.result_view import ResultView
from gui.widgets import Slot


def model_commands() -> list[Command]:
    def command(name: str) -> Command:
        reserving = is_reserving(name)
        return Command(
            "Reserving" if reserving else "Models",
            MODELS[name].title,
            lambda space: space.start(name),
            needs=lambda space: space.dataset_for(reserving),
        )

    return [command(name) for name in MODELS]


class Workspace(QSplitter):
    changed = Signal()

    def __init__(self, engine: Engine, status: StatusBar) -> None:
        super().__init__()
        self.engine: Engine = engine
        self.status: StatusBar = status
        self.session: Session = Session()
        self.files: Files = Files(self)
        self.exports: Exports = Exports(self)
        self.dataset: Dataset | None = None
        self.run: Run | None = None
        self._memory: tuple[Dataset | None, dict[str, Any]] = (None, {})
        self.navigator, self._form, self._view = Navigator(), Slot(), Slot()
        for pane in (self.navigator, self._form, self._view):
            self.addWidget(pane)
        self.setStretchFactor(2, 1)
        self.setSizes([185, 300, 880])
        self.setChildrenCollapsible(False)
        self.navigator.chosen.connect(self.select)
        self.session.changed.connect(self._follow_project)

    @property
    def form(self) -> RecipeForm | None:
        return self._form.content if isinstance(self._form.content, RecipeForm) else None

    @property
    def view(self) -> Any:
        return self._view.content

    def _follow_project(self) -> None:
        """Keep the selection, or move it to whatever took its place."""
        project = self.session.project
        self.navigator.show_project(project)
        if self.run is not None and self.run not in project.runs:
            self.select(
                project.successor(self.run) or (self.dataset if self.dataset in project.datasets else project.latest)
            )
        elif self.dataset not in project.datasets:
            self.select(project.latest)
        else:
            self._announce()

    def _announce(self) -> None:
        self.navigator.mark(self.run or (None if self.form else self.dataset))
        self.status.about.setText(self.dataset.extent if self.dataset else "")
        self.changed.emit()

    def select(self, entry: Dataset | Run | None) -> None:
        if isinstance(entry, Run):
            self._show_run(entry)
        else:
            self.dataset, self.run = entry, None
            self._form.put(None)
            self._view.put(DataView(entry, self.engine) if entry else None)
        self._announce()

    def _show_run(self, entry: Run) -> None:
        same = self.run is not None and self.run.colour == entry.colour and self.dataset is entry.dataset
        self.dataset, self.run = entry.dataset, entry
        if not (same and self.form and self.form.shows(entry.result.recipe)):
            self._put_form(entry.result.recipe, entry.dataset)
        if not (same and isinstance(self.view, ResultView)):
            view = ResultView()
            view.revised.connect(self._revise)
            view.replaced.connect(self._keep)
            self._view.put(view)
        self.view.show_result(entry.result)

    def _put_form(self, recipe: Recipe, dataset: Dataset) -> None:
        form = RecipeForm(recipe, dataset)
        form.submitted.connect(self.fit)
        form.edited.connect(self._mark_stale)
        self._form.put(form)

    def _mark_stale(self) -> None:
        if self.run and self.form:
            self.view.mark_stale(not self.form.shows(self.run.result.recipe))

    def dataset_for(self, reserving: bool) -> Dataset | None:
        """The selected data if the model can take it, or else the latest that it can."""
        candidates = [self.dataset, *self.session.project.datasets[::-1]]
        return next((own for own in candidates if own and (reserving or not own.is_grid)), None)

    def start(self, model: str) -> None:
        if dataset := self.dataset_for(is_reserving(model)):
            earlier = [
                own.result.recipe for own in (*self.session.project.runs, self.run) if own and own.dataset is dataset
            ]
            self.engine.submit(
                "Guessing roles",
                lambda _: suggest(model, dataset, earlier),
                lambda recipe: self.edit(recipe, dataset),
                key="roles",
            )

    def edit(self, recipe: Recipe, dataset: Dataset) -> None:
        """Show a recipe that has no run yet, beside its data."""
        if dataset not in self.session.project.datasets:
            return
        if self.run or dataset is not self.dataset:
            self.select(dataset)
        self._put_form(recipe, dataset)
        self._announce()

    def fit(self) -> None:
        if self.form and (recipe := self.form.recipe()):
            self._submit(recipe)

    def _revise(self, recipe: Recipe) -> None:
        """A change made on a chart, which refits at once."""
        assert self.dataset is not None
        self._put_form(recipe, self.dataset)
        self._submit(recipe)

    def _submit(self, recipe: Recipe) -> None:
        dataset, earlier, form = self.dataset, self.run, self.form
        assert dataset is not None
        if self._memory[0] is not dataset:
            self._memory = dataset, {}
        title = f"Fitting {recipe.name or MODELS[recipe.model].title}"

        def done(result: Result) -> None:
            project = self.session.project
            if dataset in project.datasets:
                self.session.change(project.with_run(dataset, result, earlier and project.successor(earlier)))
                if self.form is form and earlier is None:
                    self.select(self.session.project.runs[-1])

        def refused(error: InputError) -> None:
            if form is not None and self.form is form:
                form.show_problem(error)
            else:
                self.engine.failed.emit(title, str(error), "")

        work = partial(run, recipe, dataset, memory=self._memory[1])
        self.engine.submit(title, work, done, refused, key=("run", earlier.colour) if earlier else form)

    def _keep(self, result: Result) -> None:
        if self.run:
            self.session.change(self.session.project.with_run(self.run.dataset, result, self.run))

    def duplicate(self) -> None:
        if self.run:
            self.session.change(self.session.project.with_run(self.run.dataset, self.run.result))
            self.select(self.session.project.runs[-1])

    def rename(self) -> None:
        if self.run:
            result = self.run.result
            name, accepted = QInputDialog.getText(self, "Rename run", "Name", text=result.name)
            if accepted and name.strip():
                self._keep(result.named(name.strip()))

    def delete(self) -> None:
        if self.form and not self.run:
            self.select(self.dataset)
        elif entry := self.run or self.dataset:
            self.session.change(self.session.project.without(entry))

    def about(self) -> None:
        text = (
            f"Lossworks {VERSION}\n\nPricing and reserving models for actuarial analysts.\nMIT licence. "
            "Uses Qt under the LGPL."
        )
        QMessageBox.about(self, "About Lossworks", text)
