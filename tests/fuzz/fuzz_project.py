"""One run of the format 1 project, changed at random. Whatever opens must also export and score."""

import json
from functools import cache
from pathlib import Path

import numpy as np

from engine.core.progress import Progress
from engine.export.report import write_report
from engine.export.text import as_json
from engine.export.workbook import write_workbook
from engine.project.archive import open_project, save_project
from engine.project.contents import Project
from engine.score import Unseen, score
from tests.engine.project.parts import array_in, as_part, parts_of, write_parts

RELEASED = Path(__file__).parents[1] / "engine" / "project" / "format_1.lossworks"
ODD_VALUES = [None, -1, 0, 1, 7, 10**9, 1e308, -0.5, "", "x", "=A1", True, [], [0], {}, {"kind": "x"}]


@cache
def released_runs():
    return open_project(RELEASED, Progress()).runs


def changed_json(value, rng):
    if isinstance(value, dict | list) and value and rng.random() < 0.93:
        key = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
        if rng.random() < 0.05:
            del value[key]
        else:
            value[key] = changed_json(value[key], rng)
        return value
    return rng.choice(ODD_VALUES)


def changed_array(values, rng):
    if values.size and rng.random() < 0.7:
        values.flat[rng.randrange(values.size)] = np.array(rng.choice([-1, 0, 1, 2, 9, 10**6])).astype(values.dtype)
        return values
    return rng.choice([values[1:], values[:0], values.T, values[None], values.astype(rng.choice("fdiB?"))])


def changed_bytes(content, rng):
    at = rng.randrange(len(content))
    return content[:at] + bytes([rng.randrange(256)]) + content[at + 1 :]


def feed(rng, folder):
    path = folder / "fuzzed.lossworks"
    run = rng.choice(released_runs())
    save_project(Project((run.dataset,), (run,)), path, Progress())
    parts = parts_of(path)
    folder_name = rng.choice(["project", "runs", "runs", "arrays", "arrays", "tables"])
    name = rng.choice([name for name in parts if name.startswith(folder_name)])
    if name.endswith(".arrow") or rng.random() < 0.1:
        parts[name] = changed_bytes(parts[name], rng)
    elif name.endswith(".npy"):
        with np.errstate(all="ignore"):
            parts[name] = as_part(changed_array(array_in(parts[name]), rng))
    else:
        parts[name] = as_part(changed_json(json.loads(parts[name]), rng))
    write_parts(parts, path)
    for opened in open_project(path, Progress()).runs:
        as_json(opened.result)
        if opened.result.fitted:
            score(opened.dataset, opened.result, run.dataset.raw, Unseen(), Progress())
        if name.startswith("runs"):
            write_workbook([(opened.dataset, opened.result)], folder / "out.xlsx", Progress())
            write_report([opened.result], folder / "out.html", Progress())
