"""From a file to the tables and triangles in it."""

import gzip
import hashlib
import zlib
from dataclasses import replace
from pathlib import Path

from engine.data import samples
from engine.data.dataset import Dataset
from engine.data.delimited import read_delimited
from engine.data.grids import read_grids
from engine.data.sheet import Sheet
from engine.data.tables import read_table
from engine.data.workbook import SUFFIXES, read_workbook
from engine.errors import InputError
from engine.progress import Progress
from engine.recipe import Source

MOST_TEXT_BYTES = 2 << 30


def load(source: Source, progress: Progress, triangles: bool = True) -> list[Dataset]:
    """Every triangle in the file, and the table on each sheet that has none."""
    if source.is_sample:
        return [samples.sample(source.path)]
    path = Path(source.path)
    progress.report(f"Reading {path.name}")
    try:
        sheets = _sheets(path, source, progress)
        with path.open("rb") as stream:
            fingerprint = hashlib.file_digest(stream, "sha256").hexdigest()
    except (OSError, EOFError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"Could not read {path}: {reason}. Check the file and its path.", "path") from None
    datasets: list[Dataset] = []
    for sheet in sheets:
        own = source.but(sheet=sheet.name) if len(sheets) > 1 else source
        datasets += _on_sheet(sheet, own, progress, triangles and source.header_row is None)
    if not datasets:
        raise InputError(f"{path.name} has no rows of data. Check the file, its sheet and its header row.")
    return [replace(dataset, fingerprint=fingerprint) for dataset in datasets]


def _sheets(path: Path, source: Source, progress: Progress) -> list[Sheet]:
    suffix = path.suffix.lower()
    path.stat()
    if suffix in SUFFIXES:
        return read_workbook(path, source.sheet, progress)
    with gzip.open(path) if suffix == ".gz" else path.open("rb") as stream:
        pieces = []
        while piece := stream.read(1 << 24):
            pieces.append(piece)
            progress.check()
            if len(pieces) << 24 > MOST_TEXT_BYTES:
                raise InputError(f"{path.name} holds over 2 GB of text. Split it, or save it as Parquet.")
    return [read_delimited(b"".join(pieces), path.name, source, progress)]


def _on_sheet(sheet: Sheet, source: Source, progress: Progress, triangles: bool) -> list[Dataset]:
    block = sheet.within(source.block) if source.block else sheet
    if triangles and (grids := read_grids(block, source)):
        if source.block:
            # A block leaves out the title above it, which says whether it is paid or reported.
            titles = {grid.frame.to_json(): grid.title for grid in read_grids(sheet, source.but(block=None))}
            return [replace(grid, title=titles.get(grid.frame.to_json(), grid.title)) for grid in grids]
        return grids
    table = read_table(block, source, progress)
    return [] if table is None else [table]
