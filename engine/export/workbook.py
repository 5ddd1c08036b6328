"""The Excel workbook: a summary, a sheet for each tab, and optionally the scored rows."""

from collections.abc import Sequence
from pathlib import Path

from engine.core.progress import Progress
from engine.core.results import Table
from engine.data.dataset import Dataset
from engine.export.excel_file import Workbook
from engine.export.formulas import Placed
from engine.export.page_sheet import PageSheet
from engine.export.summary_sheet import write_summary
from engine.run import Result
from engine.score import beside


def write_workbook(
    runs: Sequence[tuple[Dataset, Result]], path: Path, progress: Progress, with_rows: bool = False
) -> None:
    """A summary and a sheet for each tab of each run."""
    with Workbook(path, progress) as workbook:
        for number, (dataset, result) in enumerate(runs, 1):
            prefix = f"{number} " if len(runs) > 1 else ""
            summary = workbook.sheet(f"{prefix}Summary")
            sheets_before = len(workbook.book.sheetnames)
            places = _write_tabs(workbook, result, prefix, share_done=(number - 1) / len(runs))
            if with_rows and result.fitted and result.predictions is not None:
                workbook.rows(f"{prefix}Scored rows", beside(dataset, result.predictions, result.fitted).frame)
            write_summary(workbook, summary, result, places, list(workbook.book.sheetnames)[sheets_before:])


def _write_tabs(workbook: Workbook, result: Result, prefix: str, share_done: float) -> dict[str, Placed]:
    """Returns where each table stands, by its key."""
    sheets = []
    places: dict[str, Placed] = {}
    # Formulas refer to later sheets too, so all are laid out before any is filled.
    for tab, pages in result.findings.tabs().items():
        sheet = PageSheet(workbook, prefix + tab, places)
        sheet.lay_out(pages)
        sheets.append(sheet)
    for sheet in sheets:
        workbook.progress.report(f"Writing {result.name}: {sheet.name}", share_done)
        sheet.fill()
    return places


def write_rows(dataset: Dataset, path: Path, progress: Progress) -> None:
    """A data set alone."""
    with Workbook(path, progress) as workbook:
        workbook.rows("Rows", dataset.frame)


def write_table(table: Table, path: Path, progress: Progress) -> None:
    """One table as plain values, since its formulas refer to other tables."""
    shown = table.model_copy(update={"columns": table.shown_columns}).without_formulas()
    with Workbook(path, progress) as workbook:
        sheet = PageSheet(workbook, "Table", places={})
        sheet.place(shown, row=0)
        sheet.fill()
