"""Opening data, recipes and projects, and keeping the autosave."""

from collections.abc import Callable, Sequence
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication

from engine.core.errors import InputError
from engine.core.files import Stamp, stamp_of
from engine.core.progress import Progress
from engine.core.recipe import Recipe, Source, read_recipe
from engine.data.dataset import Dataset
from engine.data.load import load
from engine.opening import read_data
from engine.project.archive import open_project, save_project
from engine.project.contents import Project
from gui.dialogs import DATA_FILES, ask_open
from gui.forms.import_dialog import SETTINGS
from gui.recent import remember
from gui.recovery import Autosave, own_folder
from gui.saving import PROJECT
from gui.session import Landing

if TYPE_CHECKING:
    from gui.workspace import Workspace

AUTOSAVE_AFTER_MS = 20_000


class Files:
    def __init__(self, space: "Workspace") -> None:
        self.space = space
        self.session = space.session
        self.engine = space.engine
        self.saving = space.saving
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
        def begin() -> Callable[[Progress], None] | None:
            if not self.session.is_modified or not self.session.project.datasets:
                return None
            return partial(save_project, self.session.project, autosave.path)

        def done(_: None) -> None:
            # The work was saved or discarded while this was being written.
            if autosave is not self.autosave or not self.session.is_modified:
                autosave.clear()

        autosave = self.autosave
        self.engine.submit_save("Autosaving", begin, done, lambda error: self.space.status.showMessage(str(error)))

    def recover(self, path: Path) -> None:
        """The recovered file becomes this window's autosave, so it lasts until the work is saved or discarded."""

        def start(project: Project, _: Stamp | None) -> None:
            recovered = Autosave(path)
            if not recovered.is_ours:
                self.engine.failed.emit("Recovering", "Another window has already recovered this work.", "")
                return
            self.close()
            self.autosave = recovered
            self.engine.cancel_all()
            self.session.start(project, saved=False)

        self._leave_for("Recovering", path, start)

    def _leave_for(self, title: str, path: Path, start: Callable[[Project, Stamp | None], None]) -> None:
        """Read another project and `start` it, asking first, and again about anything that is done meanwhile."""
        if not self.saving.may_leave(then=lambda: self._leave_for(title, path, start)):
            return
        self.engine.cancel_all()
        discarded = self.session.project

        def read(progress: Progress) -> tuple[Project, Stamp | None]:
            # Taken first, so that a save by another window during the reading counts as a later one.
            stamp = stamp_of(path)
            return open_project(path, progress), stamp

        def arrive(project: Project, stamp: Stamp | None) -> None:
            # The save that was just asked for may have been to this very file.
            if stamp_of(path) not in (stamp, None):
                self._leave_for(title, path, start)
            elif self.saving.may_leave(then=lambda: arrive(project, stamp), discarded=discarded):
                start(project, stamp)

        self.engine.submit(title, read, lambda opened: arrive(*opened))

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
        """A project is opened first, so that any data that comes with it is added to it."""
        projects = [path for path in paths if path.suffix.lower() == PROJECT]
        if projects:
            self._open_project(projects[0], [path for path in paths if path != projects[0]])
        else:
            for path in paths:
                self._open(path)

    def _open_project(self, path: Path, others: Sequence[Path]) -> None:
        def start(project: Project, stamp: Stamp | None) -> None:
            remember(path)
            self.engine.cancel_all()
            self.session.start(project, path, stamp)
            self.open(*others)

        self._leave_for(f"Opening {path.name}", path, start)

    def _open(self, path: Path) -> None:
        title = f"Opening {path.name}"
        if path.suffix.lower() == ".toml":
            self._open_recipe(path)
        else:
            source = Source(path=str(path.absolute()))
            land = self.session.landing()

            def done(found: list[Dataset]) -> None:
                self.add(found, path, land)
                if self.space.dataset and self.space.dataset.is_ambiguous:
                    self.space.refreshing.import_settings(self.space.dataset.source, self.space.dataset)

            def refused(error: InputError) -> None:
                if error.field in SETTINGS:
                    self.space.refreshing.import_settings(source)
                else:
                    self.space.refuse(title, error, None)

            self.engine.submit(title, lambda progress: load(source, progress), done, refused)

    def open_sample(self, name: str) -> None:
        add = partial(self.add, land=self.session.landing())
        self.engine.submit(f"Opening {name}", lambda progress: load(Source(path=name), progress), add)

    def _open_recipe(self, path: Path) -> None:
        def read(progress: Progress) -> tuple[Recipe, Dataset]:
            recipe = read_recipe(path)
            return recipe, read_data(recipe, progress)

        def show(opened: tuple[Recipe, Dataset]) -> None:
            self.add([opened[1]], path, land)
            self.space.edit(*opened)
            self.space.fitting.fit()

        land = self.session.landing()
        self.engine.submit(f"Opening {path.name}", read, show)

    def add(self, datasets: list[Dataset], path: Path | None = None, land: Landing | None = None) -> None:
        """`land` is that of the job that read them."""
        if path:
            remember(path)
        land = land or self.session.landing()
        land(lambda project: project.with_data(*datasets))
        self.space.select(max(datasets, key=lambda dataset: dataset.frame.size))

    def new(self) -> None:
        if self.saving.may_leave(then=self.new):
            self.engine.cancel_all()
            self.session.start(Project())
