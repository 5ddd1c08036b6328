"""Exporting runs, tables and data as workbooks, reports and recipes."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QWidget

from engine.core.errors import InputError
from engine.core.files import FileInUse, require_replaceable
from engine.core.progress import Progress
from engine.core.recipe import write_recipe
from engine.core.results import Table
from engine.data.dataset import Dataset
from engine.export.memorandum import PERILS, REVIEW
from engine.export.memorandum import TITLE as MEMORANDUM
from engine.export.report import write_report
from engine.export.rows import write_csv
from engine.export.series import in_run_colours
from engine.export.tariff import write_tariff
from engine.export.workbook import write_rows, write_table, write_workbook
from engine.project.contents import Project, Run
from engine.project.links import following, linked_runs, links_for
from engine.project.refresh import current_runs, require_current, require_current_data
from engine.run import Result
from engine.score import predicted_rows
from gui.actions.refreshing import Refreshing
from gui.actions.versions import attached_to
from gui.dialogs import ask_save
from gui.engine_thread import Engine, Work
from gui.file_in_use import offer_another_name
from gui.forms.report_dialog import ReportDialog
from gui.printing.pdf import write_pdf
from gui.state import State

WORKBOOK = {".xlsx": "Excel workbook"}
CSV = {".csv": "CSV"}
PDF = {".pdf": "PDF"}
REPORT = {".html": "Web page"} | PDF
RECIPE = {".toml": "Recipe"}
Writer = Callable[[Path, Project, Progress], None]


class Exports:
    """Nothing that is out of date is written."""

    def __init__(self, state: State, engine: Engine, parent: QWidget, refreshing: Refreshing) -> None:
        self._state = state
        self._engine = engine
        self._parent = parent
        self._refreshing = refreshing

    def run(self, with_rows: bool = False) -> None:
        """The selected run as a workbook, `with_rows` adding its scored rows."""
        if run := self._state.run:
            self._workbook([run], run.name, with_rows)

    def everything(self) -> None:
        """All the runs in one workbook."""
        self._workbook(self._state.project.runs, "All runs", with_rows=False)

    def report(self) -> None:
        """A report, on those runs that the user ticks if there are several."""
        runs = {run.name: run for run in self._state.project.runs}
        if len(runs) == 1:
            self._report(list(runs.values()))
            return
        reviews = [name for name, run in runs.items() if run.recipe.model == REVIEW]
        dialog = ReportDialog(self._parent, list(runs), ticked=reviews or list(runs), has_review=bool(reviews))
        dialog.accepted.connect(lambda: self._report([runs[name] for name in dialog.runs.ticked()]))
        dialog.open()

    def tariff(self) -> None:
        """The selected run's rating tables, as one list for a rating engine."""
        run = self._state.run
        if run is None:
            return

        def write(path: Path, project: Project, progress: Progress) -> None:
            (current,) = current_runs(project, [run])
            write_tariff(current.result, path)

        if self._refreshing.agreed_first([run]):
            self._export("Export the rating tables", f"{run.name} tables", CSV, write)

    def renewal_prices(self) -> None:
        """The selected review's renewals, each with its risk premium and its price."""
        run = self._state.run
        if run is None:
            return

        def write(path: Path, project: Project, progress: Progress) -> None:
            (current,) = current_runs(project, [run])
            if priced := predicted_rows(current.dataset, current.result, progress, to_hand_over=True):
                _write_dataset(priced, path, progress)

        if self._refreshing.agreed_first([run]):
            self._export("Export the renewal prices", f"{run.name} prices", WORKBOOK | CSV, write)

    def shown(self, source: Table | Dataset) -> None:
        """Whatever a table on screen is showing."""
        if isinstance(source, Table):
            self._table(source)
        else:
            self.data(source)

    def data(self, dataset: Dataset | None) -> None:
        """Its rows, as its steps leave them."""
        if dataset is None:
            return

        def write(path: Path, project: Project, progress: Progress) -> None:
            current = project.current(dataset) or dataset
            require_current_data(project, current)
            _write_dataset(current, path, progress)

        self._export("Export the data", f"{dataset.name} rows", WORKBOOK | CSV, write)

    def recipe(self) -> None:
        """The form's recipe, with its copies of other runs as those now stand."""
        state = self._state
        dataset = state.dataset
        recipe = state.typed_recipe()
        if recipe is None or dataset is None:
            return
        links = links_for(state.project, recipe, dataset, state.run)

        def write(path: Path, project: Project, progress: Progress) -> None:
            require_current_data(project, dataset)
            require_current(project, linked_runs(project, links))
            write_recipe(following(project, recipe, links), path)

        if self._refreshing.agreed_first(linked_runs(state.project, links)):
            self._export("Save recipe", recipe.name or recipe.model, RECIPE, write)

    def _workbook(self, chosen: Sequence[Run], name: str, with_rows: bool) -> None:
        def write(path: Path, project: Project, progress: Progress) -> None:
            results_with_data = [(run.dataset, _coloured(project, run)) for run in current_runs(project, chosen)]
            write_workbook(results_with_data, path, progress, with_rows)

        if self._refreshing.agreed_first(chosen):
            self._export("Export to Excel", name, WORKBOOK, write)

    def _report(self, ticked: Sequence[Run]) -> None:
        chosen = _with_runs_under_reviews(self._state.project, ticked)

        def write(path: Path, project: Project, progress: Progress) -> None:
            write_as = write_pdf if path.suffix.lower() in PDF else write_report
            write_as([_coloured(project, run) for run in current_runs(project, chosen)], path, progress)

        if self._refreshing.agreed_first(chosen):
            name = chosen[0].name if len(chosen) == 1 else "Report"
            if any(run.recipe.model == REVIEW for run in chosen):
                name = MEMORANDUM
            self._export("Write a report", name, REPORT, write)

    def _table(self, table: Table) -> None:
        """The table as it is shown. A refresh would replace it, so none is offered."""
        title = "Export the table"

        def write(path: Path, project: Project, progress: Progress) -> None:
            write_table(table, path, progress)

        try:
            if self._state.run:
                require_current(self._state.project, [self._state.run])
        except InputError as error:
            self._engine.fail(title, str(error))
        else:
            self._export(title, table.title, WORKBOOK, write)

    def _export(self, title: str, name: str, kinds: dict[str, str], write: Writer) -> None:
        """`write` is given the project as the jobs before it leave it, so a fit that is under way is waited for."""
        path = ask_save(self._parent, title, name, kinds)
        if path is not None:
            self._submit(write, path)

    def _submit(self, write: Writer, path: Path) -> None:
        title = f"Writing {path.name}"

        def begin() -> Work[None]:
            project = self._state.project
            _refuse_source_file(project, path)
            require_replaceable(path)
            return partial(write, path, project)

        def done(_: None) -> None:
            self._engine.remarked.emit(f"Wrote {path}")

        def refused(error: InputError) -> None:
            if isinstance(error, FileInUse):
                offer_another_name(self._parent, error, partial(self._submit, write))
            else:
                self._engine.fail(title, str(error))

        self._engine.submit_in_turn(title, begin, done, refused)


def _with_runs_under_reviews(project: Project, ticked: Sequence[Run]) -> list[Run]:
    """A memorandum draws on the perils and on the runs that its review is built on, whether or not they are ticked."""
    runs = list(ticked)
    for review in ticked:
        if review.recipe.model == REVIEW:
            under = {run.id for run in project.in_order([review])}
            runs += [run for run in project.runs_on(review.dataset) if run.id in under or run.recipe.model == PERILS]
    return list({run.id: run for run in runs}.values())


def _write_dataset(dataset: Dataset, path: Path, progress: Progress) -> None:
    if path.suffix.lower() in CSV:
        write_csv(dataset.frame, path)
    else:
        write_rows(dataset, path, progress)


def _coloured(project: Project, run: Run) -> Result:
    """With the runs on its charts in the colours that they have in the window."""
    findings = in_run_colours(run.result.findings, {listed.name: listed.colour for listed in project.runs})
    return run.result.model_copy(update={"findings": findings})


def _refuse_source_file(project: Project, path: Path) -> None:
    for dataset in project.datasets:
        for table in (dataset, *attached_to(dataset)):
            if Path(table.source.path).resolve() == path.resolve():
                raise InputError(f"{path.name} is where this project's data comes from. Choose another name.")
