"""The .lossworks file: a zip of JSON, Arrow tables and plain arrays. Nothing in it is code."""

import io
import json
import math
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.feather

from engine import VERSION
from engine.core.arrays import Array
from engine.core.errors import InputError
from engine.core.files import replacing
from engine.core.memory import SMALL_BYTES, free_bytes
from engine.core.progress import Progress
from engine.data.dataset import Dataset
from engine.project.contents import Project
from engine.project.links import link_copies
from engine.project.migrations import Documents, migrate
from engine.project.schema import FORMAT, Manifest, dataset_of, manifest_of, project_of, tables_of
from engine.project.soundness.faults import Unsound, require
from engine.project.soundness.runs import check_result
from engine.project.soundness.tables import check_dataset
from engine.registry import ANALYSES, written_out
from engine.reserving.close.prior import CHECKSUMS, CLOSES, closes_as_json, closes_in
from engine.run import Result

MANIFEST = "project.json"
MOST_BYTES = 16 << 30
MOST_MANIFEST_BYTES = 256 << 20
# Parsed JSON takes about this many times its length in memory.
JSON_GROWTH = 10
# What the zip, JSON, Arrow, numpy and pydantic libraries raise on nonsense.
NONSENSE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, OSError, pa.ArrowException),
    *(ArithmeticError, AssertionError, AttributeError, LookupError, RuntimeError, TypeError, ValueError),
)


def save_project(project: Project, path: Path, progress: Progress) -> None:
    arrays: list[Array] = []
    tables = tables_of(project)
    with replacing(path) as stream, zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as package:
        package.writestr(MANIFEST, manifest_of(project, tables).model_dump_json(context=arrays))
        for number, table in enumerate(tables):
            progress.report(f"Saving {table.name}")
            package.writestr(f"tables/{number}.arrow", _packed(table.frame), zipfile.ZIP_STORED)
        for number, run in enumerate(project.runs):
            progress.report(f"Saving {run.name}")
            package.writestr(f"runs/{number}.json", run.result.model_dump_json(context=arrays))
        for number, array in enumerate(arrays):
            progress.check()
            with package.open(f"arrays/{number}.npy", "w", force_zip64=True) as part:
                np.save(part, array, allow_pickle=False)
        if project.closes:
            package.writestr(CLOSES, closes_as_json(project.closes))
        package.writestr(CHECKSUMS, json.dumps(_checksums(package)))


def _packed(frame: pd.DataFrame) -> memoryview:
    """Arrow's own format keeps the order of levels, and unused ones, which Parquet does not."""
    content = pa.BufferOutputStream()
    pyarrow.feather.write_feather(pa.Table.from_pandas(frame).replace_schema_metadata(), content, "zstd")
    return memoryview(content.getvalue()).cast("B")


def _checksums(package: zipfile.ZipFile) -> dict[str, int]:
    """A zip tool that changes a part renews the zip's own checksum of it, but not this list."""
    return {part.filename: part.CRC for part in package.infolist() if part.filename != CHECKSUMS and not part.is_dir()}


def open_project(path: Path, progress: Progress) -> Project:
    """Open a project of any released format. One that is damaged is refused whole."""
    progress.report(f"Opening {path.name}")
    # A stored scorer's tag is known only once its class is imported.
    list(ANALYSES.values())
    try:
        stream = path.open("rb")
    except OSError as error:
        raise InputError(f"Could not read {path}: {error.strerror}. Check the path.") from None
    try:
        with stream, zipfile.ZipFile(stream) as package:
            return _read(package, path.name, progress)
    except Unsound as fault:
        raise InputError(f"{path.name} is damaged: {fault}. Open a backup or an earlier copy.") from None
    except MemoryError:
        raise _too_large(path.name) from None
    except NONSENSE as error:
        message = f"{path.name} is damaged, or is not a Lossworks project. Open a backup or an earlier copy."
        raise InputError(message) from error


def _too_large(name: str) -> InputError:
    return InputError(f"{name} unpacks to more than this computer's free memory. Close other programs and try again.")


def _check_sizes(package: zipfile.ZipFile, name: str) -> None:
    """Before anything is unpacked. The zip library never gives more of a part than its stated size."""
    sizes = {part.filename: part.file_size for part in package.infolist()}
    if sum(sizes.values()) > MOST_BYTES:
        raise InputError(f"{name} unpacks to over 16 GB, which is more than Lossworks can open.")
    require(sizes[MANIFEST] <= MOST_MANIFEST_BYTES, "its list of contents is too large")
    needed = sum(size * JSON_GROWTH if part.endswith(".json") else size for part, size in sizes.items())
    if needed > max(SMALL_BYTES, free_bytes()):
        raise _too_large(name)


def _read(package: zipfile.ZipFile, name: str, progress: Progress) -> Project:
    _check_sizes(package, name)
    stored = json.loads(package.read(MANIFEST))
    saved_format = stored["format"]
    if saved_format > FORMAT:
        raise InputError(f"{name} was saved by a newer version of Lossworks than {VERSION}. Upgrade to open it.")
    if saved_format > 1:
        require(json.loads(package.read(CHECKSUMS)) == _checksums(package), "it was changed outside Lossworks")
    runs = [json.loads(package.read(f"runs/{number}.json")) for number in range(len(stored["runs"]))]
    documents = Documents(stored, runs)
    migrate(documents)

    count = sum(part.endswith(".npy") for part in package.namelist())
    arrays = [_array(package.read(f"arrays/{number}.npy")) for number in range(count)]
    manifest = Manifest.model_validate(documents.manifest, context=arrays)
    require(len({run.id for run in manifest.runs}) == len(manifest.runs), "two runs have the same id")
    tables: list[Dataset] = []
    for number, about in enumerate(manifest.tables):
        progress.check()
        dataset = dataset_of(about, _frame(package.read(f"tables/{number}.arrow")), tables)
        with _checking(dataset.name):
            check_dataset(dataset)
        tables.append(dataset)
    results = []
    for run, document in zip(manifest.runs, documents.runs, strict=True):
        progress.check()
        result = Result.model_validate(document, context=arrays)
        with _checking(result.name):
            check_result(result, tables[run.table])
            if saved_format < FORMAT:
                # Options that are newer than the file take their defaults.
                result = result.model_copy(update={"recipe": written_out(result.recipe)})
        results.append(result)
    project = replace(project_of(manifest, tables, results), closes=closes_in(package))
    keys = {dataset.key for dataset in project.datasets}
    require(len(keys) == len(project.datasets), "a data set is listed twice")
    require(all(scoring.dataset in keys for scoring in project.scorings), "a scored file is missing")
    return link_copies(project) if saved_format == 1 else project


@contextmanager
def _checking(part: str) -> Iterator[None]:
    """Name the data set or run in any fault that its checks find."""
    try:
        yield
    except (Unsound, InputError) as fault:
        raise Unsound(f"in {part}, {str(fault).rstrip('.')}") from None


def _array(content: bytes) -> Array:
    """Its header is checked first, as numpy sets aside whatever memory that asks for."""
    stream = io.BytesIO(content)
    require(np.lib.format.read_magic(stream) == (1, 0), "an array is in an unknown form")
    shape, _, dtype = np.lib.format.read_array_header_1_0(stream)
    require(dtype.kind in "fiub" and dtype.isnative and dtype != np.float16, "an array does not hold plain numbers")
    require(math.prod(shape) * dtype.itemsize == len(content) - stream.tell(), "an array is not of its stated size")
    stream.seek(0)
    return np.lib.format.read_array(stream, allow_pickle=False)


def _frame(content: bytes) -> pd.DataFrame:
    table = pyarrow.feather.read_table(pa.BufferReader(content))
    # Arrow trusts offsets and level codes unless it is asked to check them.
    table.validate(full=True)
    frame: pd.DataFrame = table.replace_schema_metadata().to_pandas()
    return frame
