"""From a file to the tables and triangles in it."""

import hashlib
import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from engine.core.errors import InputError, counted, listing
from engine.core.memory import choose_allocator, release_memory
from engine.core.progress import Progress
from engine.core.recipe import Source
from engine.core.results import Note, info, warning
from engine.data import samples
from engine.data.dataset import Dataset
from engine.reading.delimited import read_delimited
from engine.reading.file_kinds import kind_of
from engine.reading.grids import read_grids
from engine.reading.names import squashed
from engine.reading.parquet import read_parquet
from engine.reading.sheet import Sheet, Span, column_letters
from engine.reading.tables import read_table
from engine.reading.workbook import read_workbook

MOST_WORKBOOK_BYTES = 2 << 30


def load(source: Source, progress: Progress, triangles: bool = True) -> list[Dataset]:
    """Every triangle in the file, and the table on each sheet that has none."""
    if source.is_sample:
        return [samples.sample(source.path)]
    datasets = _read(source, progress, triangles)
    release_memory()
    return datasets


def _read(source: Source, progress: Progress, triangles: bool) -> list[Dataset]:
    path = Path(source.path)
    progress.report(f"Reading {path.name}")
    try:
        with path.open("rb") as stream:
            # The readers are library calls that cannot be cancelled.
            sheets, fingerprint = progress.wait_for(
                lambda: progress.together(
                    lambda: _sheets(path, source, progress), lambda: hashlib.file_digest(stream, "sha256").hexdigest()
                )
            )
    except OSError as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"Could not read {path}: {reason}. Check the file and its path.", "path") from None
    datasets: list[Dataset] = []
    for sheet in sheets:
        sheet_source = source.but(sheet=sheet.name) if len(sheets) > 1 else source
        for dataset in _on_sheet(sheet, sheet_source, progress, triangles and source.header_row is None):
            reading = dataset.reading.but(sheet=sheet.name or None)
            notes = [*sheet.notes, *_hidden_notes(sheet, dataset), *dataset.notes]
            datasets.append(
                replace(dataset, reading=reading, notes=notes, sheets=sheet.siblings, fingerprint=fingerprint)
            )
    if not datasets:
        raise InputError(f"{path.name} has no rows of data. Check the file, its sheet and its header row.")
    return datasets


def counterpart(old: Dataset, path: Path, progress: Progress) -> Dataset:
    """The table or triangle of a new file that stands for an old one. Sheets get renamed, and triangles grow."""
    found = load(old.source.but(path=str(path), sheet=None, block=None), progress, triangles=old.is_grid)
    wanted = set(map(squashed, old.raw.names))

    def likeness(new: Dataset) -> tuple[bool, int, bool, bool, bool]:
        shared = 0 if old.is_grid else len(wanted & set(map(squashed, new.names)))
        worded = [re.sub(r"q?\d", "", own.title.casefold()) for own in (new, old)]
        return (
            new.is_grid == old.is_grid,
            shared,
            new.reading.sheet == old.reading.sheet,
            worded[0] == worded[1],
            new.title == old.title,
        )

    best = [own for own in found if likeness(own) == max(map(likeness, found))]
    if len(best) > 1 or best[0].is_grid != old.is_grid:
        raise InputError(
            f"Nothing in {path.name} clearly stands for {old.name}. Give its sheet and title the same names."
        )
    return best[0]


def _sheets(path: Path, source: Source, progress: Progress) -> list[Sheet]:
    kind = kind_of(path)
    size = path.stat().st_size
    choose_allocator(size * (5 if kind in ("gzip", "parquet") else 1))
    if kind == "workbook":
        if size > MOST_WORKBOOK_BYTES:
            raise InputError(f"{path.name} is over 2 GB. Save the data as CSV or Parquet.")
        return read_workbook(path.read_bytes(), path.name, source.sheet, progress)
    if kind == "markup":
        raise InputError(
            f"{path.name} is a web page or XML file, whatever its name says. Open it in Excel and save it as .xlsx."
        )
    return [read_parquet(path, progress) if kind == "parquet" else read_delimited(path, source, progress)]


def _hidden_notes(sheet: Sheet, dataset: Dataset) -> list[Note]:
    """Hidden cells are read like any other, so the totals may not be those that Excel shows."""
    rows = np.array(sheet.hidden_rows, int)
    columns = [at for at in sheet.hidden_columns if at < len(sheet.columns) and sheet.columns[at].filled().any()]
    if dataset.reading.block:
        area = Span.of(dataset.reading.block)
        rows = rows[(rows >= area.top) & (rows <= area.bottom)]
        columns = [at for at in columns if area.left <= at <= area.right]
    if len(rows) and not dataset.is_grid:
        rows = rows[np.isin(rows + 1, dataset.file_rows)]
    notes = []
    if len(rows):
        notes.append(
            warning(
                f"Rows that are hidden or filtered out in the workbook are read too ({counted(len(rows), 'row')}: "
                f"{listing(rows + 1, 5)}). To leave them out, delete them there or add a Filter step."
            )
        )
    if columns:
        notes.append(info(f"Hidden columns are read too: {listing(map(column_letters, columns))}."))
    return notes


def _on_sheet(sheet: Sheet, source: Source, progress: Progress, triangles: bool) -> list[Dataset]:
    if triangles and (grids := read_grids(sheet, source)):
        return grids
    block = sheet.within(source.block) if source.block else sheet
    table = read_table(block, source, progress)
    return [] if table is None else [table]
