"""The .lossworks file: a zip of JSON, Parquet tables and plain arrays. Nothing in it is code."""

import io
import json
import zipfile
import zlib
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet

from engine import VERSION
from engine.arrays import Array, StoredArray
from engine.data.dataset import Dataset
from engine.errors import InputError
from engine.files import replacing
from engine.progress import Progress
from engine.project.contents import Project, Run
from engine.recipe import Source
from engine.results import Block, Note
from engine.run import Result

FORMAT = 1


class StoredDataset(Block):
    source: Source
    file_rows: StoredArray
    reading: Source
    fingerprint: str
    title: str
    is_grid: bool
    notes: list[Note]
    doubts: dict[str, str]


class Manifest(Block):
    format: int
    saved_by: str
    datasets: list[StoredDataset]
    # The position of each run's data set, and its colour.
    runs: list[tuple[int, int]]


def save_project(project: Project, path: Path, progress: Progress) -> None:
    arrays: list[Array] = []
    manifest = Manifest(
        format=FORMAT,
        saved_by=VERSION,
        datasets=[
            StoredDataset(**{name: getattr(own, name) for name in StoredDataset.model_fields})
            for own in project.datasets
        ],
        runs=[(project.datasets.index(run.dataset), run.colour) for run in project.runs],
    )
    with replacing(path) as stream, zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as package:
        package.writestr("project.json", manifest.model_dump_json(context=arrays))
        for at, dataset in enumerate(project.datasets):
            progress.report(f"Saving {dataset.name}")
            content = pa.BufferOutputStream()
            pyarrow.parquet.write_table(
                pa.Table.from_pandas(dataset.frame, preserve_index=False), content, compression="zstd"
            )
            package.writestr(f"data/{at}.parquet", memoryview(content.getvalue()).cast("B"), zipfile.ZIP_STORED)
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
    count = sum(part.startswith("arrays/") for part in package.namelist())
    arrays = [np.load(io.BytesIO(package.read(f"arrays/{at}.npy")), allow_pickle=False) for at in range(count)]
    manifest = Manifest.model_validate(stored, context=arrays)
    datasets = []
    for at, about in enumerate(manifest.datasets):
        progress.check()
        frame = pyarrow.parquet.read_table(pa.BufferReader(package.read(f"data/{at}.parquet"))).to_pandas()
        datasets.append(Dataset(frame=frame, **dict(about)))
    runs = [
        Run(
            datasets[position],
            Result.model_validate(json.loads(package.read(f"runs/{at}.json")), context=arrays),
            colour,
        )
        for at, (position, colour) in enumerate(manifest.runs)
    ]
    return Project(tuple(datasets), tuple(runs))
