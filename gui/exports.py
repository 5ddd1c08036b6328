"""Exporting runs as workbooks and recipes."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.core.recipe import write_recipe
from engine.core.results import Table
from engine.data.dataset import Dataset
from engine.export.report import write_report
from engine.export.rows import write_csv
from engine.export.workbook import write_rows, write_table, write_workbook
from engine.project.contents import Project, Run
from engine.project.links import following, linked_runs, links_for
from engine.project.refresh import current_runs, require_current, require_current_data
from gui.dialogs import ask_save
from gui.engine_thread import Work
from gui.forms.report_dialog import ReportDialog

if TYPE_CHECKING:
    from gui.workspace import Workspace

WORKBOOK = {".xlsx": "Excel workbook"}
Writer = Callable[[Path, Project, Progress], None]


class Exports:
    def __init__(self, space: "Workspace") -> None:
        self.space = space

    def run(self, with_rows: bool = False) -> None:
        if run := self.space.run:
            self._workbook([run], run.result.name, with_rows)

    def everything(self) -> None:
        self._workbook(self.space.session.project.runs, "All runs", with_rows=False)

    def _workbook(self, chosen: Sequence[Run], name: str, with_rows: bool) -> None:
        def write(path: Path, project: Project, progress: Progress) -> None:
            pairs = [(run.dataset, run.result) for run in current_runs(project, chosen)]
            write_workbook(pairs, path, progress, with_rows)

        if self.space.refresher.agreed_first(self.space, chosen):
            self._export("Export to Excel", name, WORKBOOK, write)

    def report(self) -> None:
        runs = {run.name: run for run in self.space.session.project.runs}

        def export(names: Sequence[str]) -> None:
            chosen = [runs[name] for name in names]

            def write(path: Path, project: Project, progress: Progress) -> None:
                write_report([run.result for run in current_runs(project, chosen)], path, progress)

            if self.space.refresher.agreed_first(self.space, chosen):
                self._export("Write a report", names[0] if len(names) == 1 else "Report", {".html": "Web page"}, write)

        if len(runs) == 1:
            export(list(runs))
        else:
            dialog = ReportDialog(self.space, list(runs))
            dialog.accepted.connect(lambda: export(dialog.runs.ticked()))
            dialog.open()

    def table(self, table: Table) -> None:
        """The table as it is shown, which a refresh would replace."""
        try:
            require_current(self.space.session.project, [self.space.run] if self.space.run else [])
        except InputError as error:
            self.space.refuse("Export the table", error, None)
            return
        self._export(
            "Export the table", table.title, WORKBOOK, lambda path, _, progress: write_table(table, path, progress)
        )

    def data(self, dataset: Dataset | None) -> None:
        if dataset is None:
            return

        def write(path: Path, project: Project, progress: Progress) -> None:
            current = project.current(dataset) or dataset
            require_current_data(project, current)
            if path.suffix.lower() == ".csv":
                write_csv(current.frame, path)
            else:
                write_rows(current, path, progress)

        self._export("Export the data", f"{dataset.name} rows", WORKBOOK | {".csv": "CSV"}, write)

    def recipe(self) -> None:
        """With its copies of other runs as those now stand."""
        dataset = self.space.dataset
        recipe = self.space.form.recipe() if self.space.form else None
        if recipe is None or dataset is None:
            return
        links = links_for(self.space.session.project, recipe, dataset, self.space.run)

        def write(path: Path, project: Project, progress: Progress) -> None:
            require_current_data(project, dataset)
            require_current(project, linked_runs(project, links))
            write_recipe(following(project, recipe, links), path)

        if self.space.refresher.agreed_first(self.space, linked_runs(self.space.session.project, links)):
            self._export("Save recipe", recipe.name or recipe.model, {".toml": "Recipe"}, write)

    def _export(self, title: str, name: str, kinds: dict[str, str], write: Writer) -> None:
        """`write` is given the project as the jobs before it leave it, so a fit that is under way is waited for."""
        path = ask_save(self.space, title, name, kinds)
        if path is None:
            return

        def begin() -> Work[None]:
            project = self.space.session.project
            _refuse_source_file(project, path)
            return partial(write, path, project)

        def done(_: None) -> None:
            self.space.status.showMessage(f"Wrote {path}", 8000)

        self.space.engine.submit_in_turn(f"Writing {path.name}", begin, done)


def _refuse_source_file(project: Project, path: Path) -> None:
    for dataset in project.datasets:
        attached = dataset.preparation.attached if dataset.preparation else ()
        if any(Path(table.source.path).resolve() == path.resolve() for table in (dataset, *attached)):
            raise InputError(f"{path.name} is where this project's data comes from. Choose another name.")
