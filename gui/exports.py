"""Exporting runs as workbooks and recipes."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from engine.data.dataset import Dataset
from engine.errors import InputError
from engine.export.report import write_report
from engine.export.rows import write_csv
from engine.export.workbook import write_rows, write_table, write_workbook
from engine.progress import Progress
from engine.project.contents import Run
from engine.recipe import write_recipe
from engine.results import Table
from gui.dialogs import ask_save
from gui.forms.report_dialog import ReportDialog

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
        if path := ask_save(self.space, "Export to Excel", name, WORKBOOK):
            pairs = [(run.dataset, run.result) for run in runs]
            self._write(path, lambda progress: write_workbook(pairs, path, progress, with_rows))

    def report(self) -> None:
        runs = {run.result.name: run.result for run in self.space.session.project.runs}

        def write(names: Sequence[str]) -> None:
            if path := ask_save(
                self.space, "Write a report", names[0] if len(names) == 1 else "Report", {".html": "Web page"}
            ):
                self._write(path, partial(write_report, [runs[name] for name in names], path))

        if len(runs) == 1:
            write(list(runs))
        else:
            dialog = ReportDialog(self.space, list(runs))
            dialog.accepted.connect(lambda: write(dialog.runs.ticked()))
            dialog.open()

    def table(self, table: Table) -> None:
        if path := ask_save(self.space, "Export the table", table.title, WORKBOOK):
            self._write(path, partial(write_table, table, path))

    def data(self, dataset: Dataset | None) -> None:
        if dataset and (
            path := ask_save(self.space, "Export the data", f"{dataset.name} rows", WORKBOOK | {".csv": "CSV"})
        ):
            as_text = path.suffix.lower() == ".csv"
            self._write(
                path,
                lambda progress: write_csv(dataset.frame, path) if as_text else write_rows(dataset, path, progress),
            )

    def _write(self, path: Path, write: Callable[[Progress], None]) -> None:
        datasets = self.space.session.project.datasets
        read = [
            *datasets,
            *(own for dataset in datasets if dataset.preparation for own in dataset.preparation.attached),
        ]

        def guarded(progress: Progress) -> None:
            if any(Path(dataset.source.path).resolve() == path.resolve() for dataset in read):
                raise InputError(f"{path.name} is where this project's data comes from. Choose another name.")
            write(progress)

        self.space.engine.submit(
            f"Writing {path.name}", guarded, lambda _: self.space.status.showMessage(f"Wrote {path}", 8000)
        )

    def recipe(self) -> None:
        recipe = self.space.form.recipe() if self.space.form else None
        if recipe and (path := ask_save(self.space, "Save recipe", recipe.name or recipe.model, {".toml": "Recipe"})):
            self._write(path, lambda _: write_recipe(recipe, path))
