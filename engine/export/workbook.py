"""The Excel workbook: a summary, the contents, a sheet for each tab, and optionally the scored rows."""

from collections.abc import Sequence
from pathlib import Path

from engine.core.progress import Progress
from engine.core.results import Findings, Table
from engine.data.dataset import Dataset
from engine.export.company import with_workings
from engine.export.contents_sheet import Listed, write_contents
from engine.export.excel_file import Workbook
from engine.export.formulas import Placed
from engine.export.page_sheet import PageSheet
from engine.export.series import in_run_colours
from engine.export.summary_sheet import SummarySheet
from engine.export.wide import with_fewer_charts
from engine.run import Result
from engine.score import beside, is_review, predicted_rows


def write_workbook(
    runs: Sequence[tuple[Dataset, Result]], path: Path, progress: Progress, with_rows: bool = False
) -> None:
    """One run opens on its summary, with the contents next. Several open on the contents."""
    with Workbook(path, progress) as workbook:
        contents = workbook.sheet("Contents") if len(runs) > 1 else None
        listed: list[Listed] = []
        for number, (dataset, result) in enumerate(runs, 1):
            result = with_workings(dataset, result, progress)
            result = result.model_copy(
                update={"findings": _without_running_totals(in_run_colours(with_fewer_charts(result.findings), {}))}
            )
            prefix = f"{number} " if len(runs) > 1 else ""
            summary = SummarySheet(workbook, f"{prefix}Summary", result)
            contents = contents or workbook.sheet("Contents", subject=result.name)
            listed.append(Listed(summary.name, result.name, result.findings.context_of()))
            places: dict[str, Placed] = {}
            # Formulas refer to later sheets too, so all are laid out before any is filled.
            for sheet in _lay_out_tabs(workbook, result, prefix, places):
                progress.report(f"Writing {result.name}: {sheet.name}", (number - 1) / len(runs))
                sheet.fill()
                listed += sheet.listed
            if with_rows and (scored := _scored_rows(dataset, result, progress)):
                sheets_before = len(workbook.book.sheetnames)
                workbook.rows(f"{prefix}Scored rows", scored.frame)
                added = list(workbook.book.sheetnames)[sheets_before:]
                listed += [Listed(name, "The rows with their predictions") for name in added]
            summary.fill(places)
        if contents:
            write_contents(workbook, contents, listed)


def _without_running_totals(findings: Findings) -> Findings:
    """A figure in a title would not follow an edit to the workbook."""
    if findings.context is None:
        return findings
    return findings.model_copy(update={"context": findings.context.model_copy(update={"figures": ""})})


def _scored_rows(dataset: Dataset, result: Result, progress: Progress) -> Dataset | None:
    """The rows as they were fitted or, of a rate review, its renewals."""
    if is_review(result):
        return predicted_rows(dataset, result, progress)
    if result.fitted is None or result.predictions is None:
        return None
    return beside(dataset, result.predictions, result.fitted)


def _lay_out_tabs(workbook: Workbook, result: Result, prefix: str, places: dict[str, Placed]) -> list[PageSheet]:
    sheets = []
    for tab, pages in result.findings.tabs().items():
        sheet = PageSheet(workbook, prefix + tab, places, subject=result.name)
        sheet.lay_out(pages, result.findings)
        sheets.append(sheet)
    return sheets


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
