"""Time and peak memory as the French file grows, each in a process of its own."""

import json
import os
import subprocess
import sys
from pathlib import Path
from time import perf_counter

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from engine.core.progress import Progress
from engine.core.recipe import Source
from engine.data.load import load
from engine.presets import suggest
from engine.registry import MODELS
from engine.run import run
from tests.support import shared_frame


def written(copies, suffix):
    """Each copy has its own ids, and its own draw of claims."""
    path, frame, random = (
        Path(f"french_{copies}{suffix}"),
        shared_frame("fremtpl2_freq.csv.gz"),
        np.random.default_rng(1),
    )
    schema = pa.Table.from_pandas(frame).schema
    writer = pyarrow.parquet.ParquetWriter if suffix == ".parquet" else pyarrow.csv.CSVWriter
    with writer(str(path), schema) as out:
        for copy in range(copies):
            claims = random.poisson(0.0017 * frame.BonusMalus * frame.Exposure)
            out.write_table(pa.Table.from_pandas(frame.assign(IDpol=frame.index + copy * len(frame), ClaimNb=claims)))
    return path


def peak_gigabytes():
    return int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]) * 1024 / 1e9


def work(path, *models):
    """With the window's defaults: guessed roles, and a fifth held out."""
    MODELS["glm"]().prepare()
    started = perf_counter()
    (dataset,) = load(Source(path=path), Progress())
    stages = {"open": (perf_counter() - started, peak_gigabytes())}
    for model in models:
        started = perf_counter()
        run(suggest(model, dataset), dataset, Progress())
        stages[model] = perf_counter() - started, peak_gigabytes()
    print(json.dumps([len(dataset.frame), stages]))


def measure(copies, suffix, *models):
    path, paths = written(copies, suffix), os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])}
    done = subprocess.run([sys.executable, __file__, path, *models], env=paths, stdout=subprocess.PIPE, check=True)
    path.unlink()
    rows, stages = json.loads(done.stdout)
    times = ", ".join(f"{name} {seconds:.3g} s" for name, (seconds, _) in stages.items())
    print(f"| {rows:,} rows, {suffix} | {times} | {stages[models[-1]][1]:.2f} GB |", flush=True)


def main():
    measure(1, ".csv", "glm")
    measure(10, ".csv", "glm")
    for suffix in (".csv", ".parquet"):
        measure(74, suffix, "explore", "glm", "lasso")


if __name__ == "__main__":
    work(*sys.argv[1:])
