import errno
import io
import json
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.export.workbook import write_workbook
from engine.opening import read_data
from engine.project.archive import open_project, save_project
from engine.project.contents import Project
from engine.registry import ANALYSES
from engine.run import run
from engine.score import Unseen, score
from tests.benchmarks.time_crashes import survivors
from tests.engine.project.parts import parts_of, write_parts
from tests.support import FREQUENCY, recipe_for

PATH = Path("p.lossworks")
RELEASED = sorted(Path(__file__).parent.glob("format_*.lossworks"))


def project_of(frame, steps=None):
    recipe = recipe_for("glm", frame, FREQUENCY, steps=steps)
    dataset = read_data(recipe, Progress())
    return Project().with_run(dataset, run(recipe, dataset, Progress()))


@pytest.mark.parametrize("seed", range(5))
def test_save_then_open_changes_nothing(motor, seed):
    random = np.random.default_rng(seed)
    frame = motor[:400].assign(
        When=pd.Timestamp("2025-01-01") + pd.to_timedelta(random.integers(0, 99, 400), "D"), Empty=np.nan
    )
    steps = [
        {"kind": "band", "column": "DriverAge", "edges": [10, 30, 50, 200]},
        {"kind": "filter", "keep": "Area <> 'Town'"},
    ]
    before = project_of(frame.mask(random.random(frame.shape) < 0.03), steps)
    save_project(before, PATH, Progress())
    after = open_project(PATH, Progress())
    for old, new in ((before.datasets[0], after.datasets[0]), (before.datasets[0].raw, after.datasets[0].raw)):
        pd.testing.assert_frame_equal(old.frame, new.frame)
        assert (old.steps, old.notes, old.source, old.key) == (new.steps, new.notes, new.source, new.key)
    assert after.runs[0].result.model_dump_json(context=[]) == before.runs[0].result.model_dump_json(context=[])
    assert np.array_equal(after.runs[0].result.predictions, before.runs[0].result.predictions, equal_nan=True)
    assert not after.is_stale(after.runs[0])


@pytest.mark.parametrize("path", RELEASED, ids=lambda path: path.stem)
def test_a_released_project_opens_whole_and_scores_as_it_did(path):
    project = open_project(path, Progress())
    assert {own.result.recipe.model for own in project.runs} <= set(ANALYSES)
    write_workbook([(own.dataset, own.result) for own in project.runs], Path("out.xlsx"), Progress())
    for own in project.runs:
        if own.result.fitted:
            again = score(own.dataset, own.result, own.dataset.raw, Unseen(), Progress()).dataset
            assert again.frame.prediction.to_numpy()[own.dataset.preparation.parents] == approx(
                own.result.predictions, rel=1e-10
            )


def rewritten(part, content):
    write_parts(parts_of(PATH) | {part: content}, PATH)


def test_a_newer_file_says_so_and_a_pickle_is_never_loaded(motor):
    save_project(project_of(motor), PATH, Progress())
    pickled = io.BytesIO()
    np.save(pickled, np.array([print], object))
    rewritten("arrays/0.npy", pickled.getvalue())
    with pytest.raises(InputError, match="damaged"):
        open_project(PATH, Progress())
    rewritten("project.json", json.dumps({"format": 99}).encode())
    with pytest.raises(InputError, match="newer version"):
        open_project(PATH, Progress())


def test_damage_anywhere_is_reported_or_harmless(motor):
    project = project_of(motor[:200])
    save_project(project, PATH, Progress())
    whole, refused = PATH.read_bytes(), 0
    for at in np.random.default_rng(0).integers(len(whole), size=150):
        PATH.write_bytes(whole[:at] + (b"" if at % 5 == 0 else bytes([whole[at] ^ 0xFF]) + whole[at + 1 :]))
        try:
            assert open_project(PATH, Progress()).runs[0].result.findings == project.runs[0].result.findings
        except InputError:
            refused += 1
    assert refused > 100


@pytest.mark.parametrize(("call", "number"), [("fsync", errno.ENOSPC), ("replace", errno.EACCES)])
@pytest.mark.parametrize("kind", ["project", "workbook"])
def test_a_full_disk_or_a_locked_file_leaves_the_old_one_whole(motor, monkeypatch, call, number, kind):
    def refuse(*_):
        raise OSError(number, os.strerror(number))

    project = project_of(motor[:200])
    PATH.write_bytes(b"old")
    monkeypatch.setattr(os, call, refuse)
    with pytest.raises(InputError, match="unchanged"):
        if kind == "project":
            save_project(project, PATH, Progress())
        else:
            write_workbook([(project.datasets[0], project.runs[0].result)], PATH, Progress())
    assert PATH.read_bytes() == b"old"
    assert not list(Path().glob(".*.part"))


def test_a_killed_save_leaves_the_old_or_the_new_project():
    assert sum(survivors(kills=3).values()) == 3
