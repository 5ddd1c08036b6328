"""Exporting runs as workbooks and recipes."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from engine.errors import InputError
from engine.export.workbook import write_workbook
from engine.progress import Progress
from engine.project.contents import Run
from engine.recipe import write_recipe
from gui.dialogs import ask_save

if TYPE_CHECKING:
    from gui.workspace import Workspace

WORKBOOK = {".xlsx": "Excel workbook"}


class Exports:
    def __init__(self, space: "Workspace") -> None:
        self.space = space

    def run(self, with_rows: bool = False) -> None:
        if run := self.space.run:
            self._workbook([run], run.result.name, with_rows)

    def everything(self) -> None:
        self._workbook(self.space.session.project.runs, "All runs", with_rows=False)

    def _workbook(self, runs: Sequence[Run], name: str, with_rows: bool) -> None:
        path = ask_save(self.space, "Export to Excel", name, WORKBOOK)
        sources = [Path(dataset.source.path) for dataset in self.space.session.project.datasets]

        def write(progress: Progress) -> None:
            assert path is not None
            if any(source.resolve() == path.resolve() for source in sources):
                raise InputError(f"{path.name} is where this project's data comes from. Choose another name.")
            write_workbook([(run.dataset, run.result) for run in runs], path, progress, with_rows)

        if path:
            self.space.engine.submit(f"Exporting {path.name}", write, lambda _: self._written(path))

    def recipe(self) -> None:
        recipe = self.space.form.recipe() if self.space.form else None
        if recipe and (path := ask_save(self.space, "Save recipe", recipe.name or recipe.model, {".toml": "Recipe"})):
            self.space.engine.submit(
                f"Saving {path.name}", lambda _: write_recipe(recipe, path), lambda _: self._written(path)
            )

    def _written(self, path: Path) -> None:
        self.space.status.showMessage(f"Wrote {path}", 8000)
