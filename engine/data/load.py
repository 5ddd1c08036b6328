"""From a file to the tables and triangles in it."""

import gzip
import hashlib
import io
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

MOST_BYTES = 2 << 30


def load(source: Source, progress: Progress, triangles: bool = True) -> list[Dataset]:
    """Every triangle in the file, and the table on each sheet that has none."""
    if source.is_sample:
        return [samples.sample(source.path)]
    path = Path(source.path)
    progress.report(f"Reading {path.name}")
    try:
        if path.stat().st_size > MOST_BYTES:
            raise InputError(f"{path.name} is over 2 GB. Split it, or keep only the columns you need.")
        content = path.read_bytes()
        # The readers are library calls that cannot be cancelled.
        sheets, fingerprint = progress.wait_for(
            lambda: progress.together(
                lambda: _sheets(content, path, source, progress), lambda: hashlib.sha256(content).hexdigest()
            )
        )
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


def _sheets(content: bytes, path: Path, source: Source, progress: Progress) -> list[Sheet]:
    suffix = path.suffix.lower()
    if suffix in SUFFIXES:
        return read_workbook(content, path.name, source.sheet, progress)
    if suffix == ".gz":
        with gzip.open(io.BytesIO(content)) as stream:
            content = stream.read(MOST_BYTES + 1)
        if len(content) > MOST_BYTES:
            raise InputError(f"{path.name} unpacks to over 2 GB. Split it, or keep only the columns you need.")
    return [read_delimited(content, path.name, source, progress)]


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
