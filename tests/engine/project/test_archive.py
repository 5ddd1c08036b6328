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
from engine.project.refresh import require_current_data
from engine.registry import ANALYSES
from engine.run import run
from engine.score import Unseen, predicted_rows, score
from tests.benchmarks.time_crashes import survivors
from tests.engine.project.parts import parts_of, write_parts
from tests.support import FREQUENCY, fit, recipe_for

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
    assert {saved.result.recipe.model for saved in project.runs} <= set(ANALYSES)
    write_workbook([(saved.dataset, saved.result) for saved in project.runs], Path("out.xlsx"), Progress())
    for saved in project.runs:
        if saved.recipe.model == "rate_review":
            renewals = predicted_rows(saved.dataset, saved.result, Progress()).frame
            assert renewals.prediction.sum() == approx(saved.result.findings.value("renewal_premium"), rel=1e-10)
            assert renewals.risk_premium.sum() == approx(saved.result.findings.value("renewal_risk_premium"), rel=1e-10)
        # The runs under a review predict its experience by year, which is not what scoring a policy gives.
        elif saved.result.fitted and not any(step["kind"] == "earn" for step in saved.recipe.steps):
            again = score(saved.dataset, saved.result, saved.dataset.raw, Unseen(), Progress()).dataset
            assert again.frame.prediction.to_numpy()[saved.dataset.preparation.parents] == approx(
                saved.result.predictions, rel=1e-10
            )


@pytest.mark.parametrize("path", RELEASED, ids=lambda path: path.stem)
def test_a_released_project_reruns(path):
    project = open_project(path, Progress())
    assert not project.out_of_date
    results = [saved.result for saved in project.runs]
    for saved in project.runs:
        again = run(saved.recipe, saved.dataset, Progress(), known=results)
        assert again.findings.pages, saved.name
        # The others draw from the seed, or have a changed figure in the changelog.
        if saved.recipe.model in ("chain_ladder", "mack", "cape_cod", "munich", "clark", "de_vylder"):
            assert again.findings.value("reserve") == approx(saved.result.findings.value("reserve"), rel=1e-6)


def test_format_1_is_linked_and_has_its_defaults_written_out():
    project = open_project(RELEASED[0], Progress())
    runs = {saved.recipe.model: saved for saved in project.runs}
    assert runs["lasso"].recipe.options["folds"] == 10
    assert runs["tariff"].recipe.options["frequency"]["options"]["power"] == 1.5
    assert project.sources(runs["mack"]) == [runs["chain_ladder"]]


def test_a_later_default_cannot_move_a_rerun(motor, monkeypatch):
    first = fit("lasso", motor, FREQUENCY, lambdas=10)

    class Later(ANALYSES["lasso"]):
        alpha: float = 0.1

    monkeypatch.setitem(ANALYSES, "lasso", Later)
    dataset = read_data(first.recipe, Progress())
    assert np.array_equal(run(first.recipe, dataset, Progress()).predictions, first.predictions)
    assert not np.array_equal(fit("lasso", motor, FREQUENCY, lambdas=10).predictions, first.predictions)


def test_a_scored_file_goes_out_of_date_with_its_run_also_after_saving(motor):
    project = project_of(motor)
    (fitted,) = project.runs
    scored = score(fitted.dataset, fitted.result, fitted.dataset, Unseen(), Progress()).dataset
    save_project(project.with_scored(scored, fitted, Unseen()), PATH, Progress())
    project = open_project(PATH, Progress())
    (fitted,) = project.runs
    assert not project.with_run(fitted.dataset, fitted.result.named("Other"), fitted).is_out_of_date(scored)
    simpler = fitted.recipe.but(roles=fitted.recipe.roles.but(predictors=["Area"]))
    changed = project.with_run(fitted.dataset, run(simpler, fitted.dataset, Progress()), fitted)
    assert changed.is_out_of_date(scored)
    with pytest.raises(InputError, match="out of date"):
        require_current_data(changed, scored)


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
