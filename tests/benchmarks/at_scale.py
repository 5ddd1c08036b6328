"""What the benchmarks of whole jobs on large files share: the files' folder, and a timed command line."""

import json
import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from time import perf_counter

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

ROOT = Path(__file__).parents[2]
BLOCK_ROWS = 250_000


@dataclass(frozen=True)
class Timed:
    seconds: float
    processor_seconds: float
    gigabytes: float
    metrics: dict

    def __str__(self):
        return f"{self.seconds:.1f} s | {self.processor_seconds:.1f} s | {self.gigabytes:.2f} GB"


def sizes(*defaults):
    """The environment variable ROWS, as in ROWS=250000,1000000, takes the place of the usual sizes."""
    return [int(rows) for rows in os.environ["ROWS"].split(",")] if "ROWS" in os.environ else defaults


def kept_recipe(name, rows, write):
    """The files are slow to write, so they stay in the temporary folder. The recipe comes last, to show them whole."""
    folder = Path(tempfile.gettempdir()) / "lossworks-benchmarks" / f"{name}-{rows}"
    recipe = folder / "recipe.toml"
    if not recipe.exists():
        folder.mkdir(parents=True, exist_ok=True)
        recipe.write_text(write(folder, rows))
    return recipe


def labels(prefix, numbers, digits):
    return pc.binary_join_element_wise(prefix, pc.utf8_lpad(pa.array(numbers).cast(pa.string()), digits, "0"), "")


def dates(first, days):
    return np.datetime64(first) + days.astype("timedelta64[D]")


def append(path, columns, is_first):
    with path.open("wb" if is_first else "ab") as stream:
        options = pyarrow.csv.WriteOptions(include_header=is_first, quoting_style="none", quoting_header="none")
        pyarrow.csv.write_csv(pa.table(columns), stream, options)


def timed(recipe, *outputs):
    """Run a recipe through the command line, in a process of its own."""
    command = [sys.executable, ROOT / "main.py", "run", recipe, "--json", *outputs]
    started = perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        printed = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"lossworks run {recipe} failed.")
    return Timed(
        seconds=perf_counter() - started,
        processor_seconds=usage.ru_utime + usage.ru_stime,
        gigabytes=usage.ru_maxrss * 1024 / 1e9,
        metrics=json.loads(printed)["metrics"],
    )
