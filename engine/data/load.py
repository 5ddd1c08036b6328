"""From a file to the tables and triangles in it."""

import hashlib
import re
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from engine.core.errors import InputError, counted, listing
from engine.core.memory import choose_allocator, release_memory
from engine.core.progress import Progress
from engine.core.recipe import Source
from engine.core.results import Note, info, warning
from engine.data import samples
from engine.data.dataset import Dataset
from engine.data.unknown_codes import with_unknown_codes
from engine.reading.contents import Contents
from engine.reading.delimited import read_delimited
from engine.reading.file_kinds import kind_of
from engine.reading.grids.figures import read_grids
from engine.reading.names import squashed
from engine.reading.parquet import read_parquet
from engine.reading.shared_files import open_shared
from engine.reading.sheet import Sheet, Span, column_letters
from engine.reading.tables import read_table
from engine.reading.tariffs import read_tariff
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

    def read_sheets() -> list[Sheet]:
        return _sheets(path, source, progress)

    try:
        with open_shared(path) as stream:

            def digest() -> str:
                return hashlib.file_digest(stream, "sha256").hexdigest()

            # The readers are library calls that cannot be cancelled.
            sheets, fingerprint = progress.wait_for(lambda: progress.together(read_sheets, digest))
    except OSError as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"Could not read {path}: {reason}. Check the file and its path.", "path") from None
    if source.holds == "tariff":
        return [replace(_dataset(read_tariff(sheets, source)), fingerprint=fingerprint)]
    datasets: list[Dataset] = []
    for sheet in sheets:
        sheet_source = source.but(sheet=sheet.name) if len(sheets) > 1 else source
        read = partial(_on_sheet, sheet, sheet_source, progress, triangles and source.header_row is None)
        # Putting millions of ids in order cannot be cancelled either.
        for dataset in progress.wait_for(read):
            reading = dataset.reading.but(sheet=sheet.name or None)
            notes = [*sheet.notes, *_hidden_notes(sheet, dataset), *dataset.notes]
            datasets.append(
                replace(dataset, reading=reading, notes=notes, sheets=sheet.siblings, fingerprint=fingerprint)
            )
    if not datasets:
        raise InputError(f"{path.name} has no rows of data. Check the file, its sheet and its header row.")
    return datasets


@dataclass(frozen=True, order=True)
class _Likeness:
    """How like an old table a new one is. The fields are compared in order."""

    same_kind: bool
    shared_columns: int
    same_sheet: bool
    same_title_but_for_dates: bool
    same_title: bool


def _likeness(new: Dataset, old: Dataset) -> _Likeness:
    shared = set(map(squashed, old.raw.names)) & set(map(squashed, new.names))
    return _Likeness(
        same_kind=new.is_grid == old.is_grid,
        shared_columns=0 if old.is_grid else len(shared),
        same_sheet=new.reading.sheet == old.reading.sheet,
        same_title_but_for_dates=_undated(new.title) == _undated(old.title),
        same_title=new.title == old.title,
    )


def _undated(title: str) -> str:
    return re.sub(r"q?\d", "", title.casefold())


def counterpart(old: Dataset, path: Path, progress: Progress) -> Dataset:
    """The table or triangle of a new file that stands for an old one. Sheets get renamed, and triangles grow."""
    found = load(old.source.but(path=str(path), sheet=None, block=None), progress, triangles=old.is_grid)
    closest = max(_likeness(new, old) for new in found)
    best = [new for new in found if _likeness(new, old) == closest]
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
        with open_shared(path) as stream:
            content = stream.read()
        return read_workbook(content, path.name, source.sheet, progress)
    if kind == "markup":
        raise InputError(
            f"{path.name} is a web page or XML file, whatever its name says. Open it in Excel and save it as .xlsx."
        )
    if kind == "parquet":
        return [read_parquet(path, progress)]
    return [read_delimited(path, source, progress)]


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
    grids = read_grids(sheet, source) if triangles else []
    if grids:
        return [_dataset(grid) for grid in grids]
    block = sheet.within(source.block) if source.block else sheet
    table = read_table(block, source, progress)
    if table is None:
        return []
    return [with_unknown_codes(_dataset(table), source.unknown)]


def _dataset(contents: Contents) -> Dataset:
    return Dataset(
        source=contents.source,
        frame=contents.frame,
        file_rows=contents.file_rows,
        reading=contents.reading,
        title=contents.title,
        is_grid=contents.is_grid,
        notes=contents.notes,
        doubts=contents.doubts,
        asks=contents.asks,
    )
