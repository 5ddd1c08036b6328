"""The .lossworks file: a zip of JSON, Arrow tables and plain arrays. Nothing in it is code."""

import io
import json
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.feather

from engine import VERSION
from engine.arrays import Array, StoredArray
from engine.data.dataset import Dataset, Movement, Preparation
from engine.errors import InputError
from engine.files import replacing
from engine.progress import Progress
from engine.project.contents import Project, Run
from engine.recipe import Source
from engine.results import Block, Findings, Note
from engine.run import Result

FORMAT = 1
MOST_BYTES = 16 << 30


class StoredPreparation(Block):
    raw: int
    attached: list[int]
    steps: tuple[dict[str, Any], ...]
    learned: tuple[dict[str, Any], ...]
    basis: str
    parents: StoredArray
    movements: tuple[Movement, ...]
    findings: Findings


class StoredDataset(Block):
    source: Source
    file_rows: StoredArray
    reading: Source
    fingerprint: str
    title: str
    is_grid: bool
    notes: list[Note]
    doubts: dict[str, str]
    sheets: tuple[str, ...]
    label: str
    preparation: StoredPreparation | None
    key: str


class Manifest(Block):
    """Numbers are positions in `tables`, which holds each raw table before those prepared from it."""

    format: int
    saved_by: str
    tables: list[StoredDataset]
    datasets: list[int]
    # Each run's table and colour.
    runs: list[tuple[int, int]]


def _tables(project: Project) -> list[Dataset]:
    shown = [*project.datasets, *(run.dataset for run in project.runs)]
    sources = [own for dataset in shown if dataset.preparation for own in (dataset.raw, *dataset.preparation.attached)]
    return list(dict.fromkeys([*sources, *shown]))


def _stored(dataset: Dataset, tables: list[Dataset]) -> StoredDataset:
    fields = {name: getattr(dataset, name) for name in StoredDataset.model_fields}
    if done := dataset.preparation:
        links = {"raw": tables.index(done.raw), "attached": [tables.index(own) for own in done.attached]}
        fields["preparation"] = StoredPreparation(**vars(done) | links)
    return StoredDataset(**fields)


def save_project(project: Project, path: Path, progress: Progress) -> None:
    arrays: list[Array] = []
    tables = _tables(project)
    manifest = Manifest(
        format=FORMAT,
        saved_by=VERSION,
        tables=[_stored(table, tables) for table in tables],
        datasets=[tables.index(dataset) for dataset in project.datasets],
        runs=[(tables.index(run.dataset), run.colour) for run in project.runs],
    )
    with replacing(path) as stream, zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as package:
        package.writestr("project.json", manifest.model_dump_json(context=arrays))
        for at, table in enumerate(tables):
            progress.report(f"Saving {table.name}")
            # Arrow's own format keeps the order of levels, and unused ones, which Parquet does not.
            content = pa.BufferOutputStream()
            pyarrow.feather.write_feather(pa.Table.from_pandas(table.frame).replace_schema_metadata(), content, "zstd")
            package.writestr(f"tables/{at}.arrow", memoryview(content.getvalue()).cast("B"), zipfile.ZIP_STORED)
        for at, run in enumerate(project.runs):
            progress.report(f"Saving {run.result.name}")
            package.writestr(f"runs/{at}.json", run.result.model_dump_json(context=arrays))
        for at, array in enumerate(arrays):
            progress.check()
            with package.open(f"arrays/{at}.npy", "w", force_zip64=True) as part:
                np.save(part, array, allow_pickle=False)


def open_project(path: Path, progress: Progress) -> Project:
    progress.report(f"Opening {path.name}")
    try:
        with zipfile.ZipFile(path) as package:
            return _read(package, path.name, progress)
    except OSError as error:
        if error.strerror and not path.is_file():
            raise InputError(f"Could not read {path}: {error.strerror}. Check the path.") from None
    except (zipfile.BadZipFile, zlib.error, EOFError, LookupError, ValueError, TypeError, RuntimeError):
        pass
    raise InputError(f"{path.name} is damaged, or is not a Lossworks project. Open a backup or an earlier copy.")


def _read(package: zipfile.ZipFile, name: str, progress: Progress) -> Project:
    stored = json.loads(package.read("project.json"))
    if stored["format"] > FORMAT:
        raise InputError(f"{name} was saved by a newer version of Lossworks than {VERSION}. Upgrade to open it.")
    if sum(part.file_size for part in package.infolist()) > MOST_BYTES:
        raise InputError(f"{name} unpacks to over 16 GB, which is more than Lossworks can open.")
    count = sum(part.startswith("arrays/") for part in package.namelist())
    arrays = [np.load(io.BytesIO(package.read(f"arrays/{at}.npy")), allow_pickle=False) for at in range(count)]
    manifest = Manifest.model_validate(stored, context=arrays)
    tables: list[Dataset] = []
    for at, about in enumerate(manifest.tables):
        progress.check()
        fields = dict(about)
        if done := about.preparation:
            links: dict[str, Any] = {"raw": tables[done.raw], "attached": tuple(tables[own] for own in done.attached)}
            fields["preparation"] = Preparation(**dict(done) | links)
        frame = pyarrow.feather.read_table(pa.BufferReader(package.read(f"tables/{at}.arrow"))).to_pandas()
        tables.append(Dataset(frame=frame, **fields))
    runs = [
        Run(tables[table], Result.model_validate(json.loads(package.read(f"runs/{at}.json")), context=arrays), colour)
        for at, (table, colour) in enumerate(manifest.runs)
    ]
    return Project(tuple(tables[at] for at in manifest.datasets), tuple(runs))
