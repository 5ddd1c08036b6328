"""Opening data, recipes and projects, and saving the project."""

from collections.abc import Callable
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication, QMessageBox

from engine.data.dataset import Dataset
from engine.data.load import load
from engine.errors import InputError
from engine.opening import read_data
from engine.progress import Progress
from engine.project.archive import open_project, save_project
from engine.project.contents import Project
from engine.recipe import Recipe, Source, read_recipe
from gui.dialogs import DATA_FILES, ask_open, ask_save
from gui.forms.import_dialog import SETTINGS
from gui.recent import remember
from gui.recovery import Autosave, own_folder

if TYPE_CHECKING:
    from gui.workspace import Workspace

AUTOSAVE_AFTER_MS = 20_000
PROJECT = ".lossworks"
Answer = QMessageBox.StandardButton


class Files:
    def __init__(self, space: "Workspace") -> None:
        self.space, self.session, self.engine = space, space.session, space.engine
        self.autosave = Autosave()
        self.autosave_timer = QTimer(space, singleShot=True, interval=AUTOSAVE_AFTER_MS)
        self.autosave_timer.timeout.connect(self._autosave)
        self.session.changed.connect(self._schedule_autosave)

    def _schedule_autosave(self) -> None:
        if not self.session.is_modified:
            self.autosave.clear()
        elif not self.autosave_timer.isActive():
            self.autosave_timer.start()

    def _autosave(self) -> None:
        if self.session.is_modified:
            work = partial(save_project, self.session.project, self.autosave.path)
            self.engine.submit(
                "Autosaving",
                work,
                lambda _: None,
                lambda error: self.space.status.showMessage(str(error)),
                key="autosave",
            )

    def recover(self, path: Path) -> None:
        """The recovered file becomes this window's autosave, so it lasts until the work is saved or discarded."""

        def done(project: Project) -> None:
            self.close()
            self._start(Project(), None)
            self.autosave = Autosave(path)
            self.session.change(project)

        self.engine.submit("Recovering", partial(open_project, path), done)

    def close(self) -> None:
        self.autosave_timer.stop()
        self.autosave.clear()
        self.autosave.release()

    def paste(self) -> None:
        """A pasted block becomes a file, so that it has import settings and a recipe can name it."""
        path = own_folder("pasted") / f"Pasted {datetime.now():%Y-%m-%d %H.%M.%S}.tsv"
        path.write_text(QApplication.clipboard().text(), encoding="utf-8", newline="")
        self.open(path)

    def choose(self) -> None:
        self.open(*ask_open(self.space, "Open", f"{DATA_FILES} *.toml *{PROJECT}"))

    def open(self, *paths: Path) -> None:
        for path in paths:
            self._open(path)

    def _open(self, path: Path) -> None:
        title = f"Opening {path.name}"
        if path.suffix.lower() == PROJECT:
            if self.may_leave(then=lambda: self.open(path)):
                self.engine.submit(
                    title, lambda progress: open_project(path, progress), lambda project: self._start(project, path)
                )
        elif path.suffix.lower() == ".toml":
            self._open_recipe(path)
        else:
            source = Source(path=str(path.absolute()))

            def done(found: list[Dataset]) -> None:
                self.add(found, path)
                if self.space.dataset and self.space.dataset.is_ambiguous:
                    self.space.refreshing.import_settings(self.space.dataset.source, self.space.dataset)

            def refused(error: InputError) -> None:
                if error.field in SETTINGS:
                    self.space.refreshing.import_settings(source)
                else:
                    self.space.refuse(title, error, None)

            self.engine.submit(title, lambda progress: load(source, progress), done, refused)

    def open_sample(self, name: str) -> None:
        self.engine.submit(f"Opening {name}", lambda progress: load(Source(path=name), progress), self.add)

    def _open_recipe(self, path: Path) -> None:
        def read(progress: Progress) -> tuple[Recipe, Dataset]:
            recipe = read_recipe(path)
            return recipe, read_data(recipe, progress)

        def show(opened: tuple[Recipe, Dataset]) -> None:
            self.add([opened[1]], path)
            self.space.edit(*opened)
            self.space.fitting.fit()

        self.engine.submit(f"Opening {path.name}", read, show)

    def add(self, datasets: list[Dataset], path: Path | None = None) -> None:
        if path:
            remember(path)
        self.session.change(self.session.project.with_data(*datasets))
        self.space.select(max(datasets, key=lambda dataset: dataset.frame.size))

    def _start(self, project: Project, path: Path | None) -> None:
        if path:
            remember(path)
        self.engine.cancel_all()
        self.session.start(project, path)

    def new(self) -> None:
        if self.may_leave(then=self.new):
            self._start(Project(), None)

    def save(self, ask: bool = False, then: Callable[[], object] = lambda: None) -> None:
        path, project = self.session.path, self.session.project
        if ask or path is None:
            name = path.stem if path else Path(project.datasets[0].source.path).stem
            path = ask_save(self.space, "Save project", name, {PROJECT: "Lossworks project"})
        if path is None:
            return

        def saved(_: None) -> None:
            remember(path)
            self.session.mark_saved(project, path)
            then()

        self.engine.submit(f"Saving {path.name}", lambda progress: save_project(project, path, progress), saved)

    def may_leave(self, then: Callable[[], object]) -> bool:
        """Whether the project can be dropped now. If the user saves it first, `then` follows the save."""
        if not self.session.is_modified or not self.session.project.datasets:
            return True
        answer = QMessageBox.question(
            self.space,
            "Unsaved work",
            "Save the changes to this project?",
            Answer.Save | Answer.Discard | Answer.Cancel,
        )
        if answer == Answer.Save:
            self.save(then=then)
        return answer == Answer.Discard
