"""A reserving run of several lines, as a workbook and a report each need it."""

import numpy as np

from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.core.results import Column, Findings, info
from engine.data.dataset import Dataset
from engine.registry import model_of
from engine.reserving.model import ReservingModel
from engine.reserving.pages.ulae import YEARS as ULAE_YEARS
from engine.reserving.runner import run_reserving
from engine.run import Result, is_reserving

# With more segments than this, a workbook holds the workings of the open one alone.
MOST_WITH_WORKINGS = 100
# The share by which a figure may differ from one computer to another.
SAME_WITHIN = 1e-9


def with_workings(dataset: Dataset, result: Result, progress: Progress) -> Result:
    """For a workbook: with every segment's pages, and totals that are computed from them.

    They are set out again from the recipe. If that no longer gives the figures that were saved, those are kept.
    """
    findings = result.findings
    tables = {table.key: table for page in findings.pages for table in page.tables}
    if not is_reserving(result.recipe.model) or "segments" not in tables or tables["segments"].rows == 1:
        return result
    if tables["segments"].rows > MOST_WITH_WORKINGS:
        return _without_workings(result, f"it has more than {MOST_WITH_WORKINGS} segments. Filter the data to fewer")
    model = model_of(result.recipe)
    assert isinstance(model, ReservingModel)
    try:
        whole = run_reserving(model, result.recipe, dataset, progress, lambda _: None, every_line=True).findings
    except InputError:
        whole = None
    if whole is None or not _same_figures(whole.table("segments")["ultimate"], tables["segments"]["ultimate"]):
        return _without_workings(result, "an earlier version fitted it to other figures. Press Fit")
    # The ledger, and what preparing the data found.
    keys = {table.key for page in whole.pages for table in page.tables}
    of_the_data = [
        page.without_formulas()
        for page in findings.pages
        if not page.scope and not any(table.key in keys for table in page.tables)
    ]
    parts = {"metrics": whole.metrics, "pages": whole.pages + of_the_data}
    return result.model_copy(update={"findings": findings.model_copy(update=parts)})


def _same_figures(one: Column, other: Column) -> bool:
    ours = np.array(one.values, float)
    theirs = np.array(other.values, float)
    return ours.shape == theirs.shape and np.allclose(ours, theirs, rtol=SAME_WITHIN, equal_nan=True)


def _without_workings(result: Result, reason: str) -> Result:
    """As plain values, since an edit to the one open segment would not reach the totals."""
    findings = result.findings.without_formulas()
    metrics = [figure.model_copy(update={"formula": ""}) for figure in findings.metrics]
    note = info(f"This workbook holds values, and not every segment's live workings, as {reason} to get them.")
    findings = findings.model_copy(update={"metrics": metrics}) + Findings(notes=[note])
    return result.model_copy(update={"findings": findings})


def for_committee(result: Result) -> Result:
    """A close for a report: without any one line's workings, or a ULAE form that nobody has filled in."""
    if result.close is None:
        return result
    findings = result.findings
    pages = findings.pages
    metrics = [figure for figure in findings.metrics if figure.key != "fit_seconds"]
    if not findings.has("ulae"):
        pages = [page for page in pages if page.tables[0].key != ULAE_YEARS]
    if any(table.key == "segments" and table.rows > 1 for page in pages for table in page.tables):
        pages = [page for page in pages if not page.scope]
        metrics = [figure for figure in metrics if not figure.key.startswith("segment_")]
    open_line = ReservingModel.model_fields["segment"].title
    assumptions = [(label, text) for label, text in findings.assumptions if label != open_line]
    parts = {"pages": pages, "metrics": metrics, "assumptions": assumptions}
    return result.model_copy(update={"findings": findings.model_copy(update=parts)})
