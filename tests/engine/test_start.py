"""A small run loads only what it needs, and gives the figures that compiled code gives."""

import json
import os
import pkgutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from engine.core import compiling
from engine.core.compiling import FEW_CELLS, Kernel, without_compiling
from engine.export.text import as_json
from engine.pricing.glm import kernels
from engine.registry import ANALYSES
from tests.support import fit, write

ROOT = Path(__file__).resolve().parents[2]
PORTFOLIO = '[data]\npath = "small.csv"\n[roles]\nresponse = "claims"\nexposure = "exposure"\n'
COUNTS = {"response": "claims", "exposure": "exposure", "predictors": ["area", "cover", "age"]}
AMOUNTS = {"response": "amount", "predictors": ["area", "cover", "age"]}
# So many levels that their codes fill a byte.
MANY_LEVELS = COUNTS | {"predictors": ["area", "code", "age"]}
FITS = [
    ("glm", COUNTS, {"stepwise": "aic", "add_one": True}),
    ("glm", COUNTS, {"terms": {"age": {"shape": "smooth"}}, "interactions": [{"between": ["area", "cover"]}]}),
    ("glm", COUNTS, {"terms": {"age": {"edges": [30, 50], "monotone": "increasing"}}, "find_missed": True}),
    ("glm", AMOUNTS, {"family": "gamma", "terms": {"age": {"shape": "spline"}}}),
    ("glm", MANY_LEVELS, {"terms": {"code": {"shape": "credibility"}}}),
    ("minimum_bias", COUNTS | {"predictors": ["area", "cover"]}, {}),
    ("auto_tariff", COUNTS, {}),
    ("auto_tariff", MANY_LEVELS, {}),
    ("reserving_glm", {}, {}),
    ("tree", COUNTS, {"min_leaf": 3}),
    ("tree", MANY_LEVELS, {"min_leaf": 3}),
    ("tree", AMOUNTS, {"family": "gamma"}),
    ("tree", AMOUNTS, {"family": "tweedie"}),
    ("tree", AMOUNTS | {"response": "lapsed"}, {}),
]


def book(rows):
    random = np.random.default_rng(3)
    frame = pd.DataFrame({"area": random.choice(list("abcd"), rows), "cover": random.choice(list("xyz"), rows)})
    frame["age"] = np.where(random.random(rows) < 0.05, np.nan, random.integers(18, 90, rows))
    frame["exposure"] = random.uniform(1, 9, rows).round(2)
    frame["claims"] = random.poisson(frame.exposure * np.where(frame.area == "a", 2, 1))
    frame["amount"] = random.gamma(4, np.where(frame.cover == "x", 300, 100)).round(2)
    frame["lapsed"] = (random.random(rows) < np.where(frame.area == "b", 0.8, 0.2)).astype(int)
    frame["code"] = [f"c{row % 255}" for row in range(rows)]
    return frame


def modules_after(code):
    """What a new process has imported once it has run some code."""
    code += "\nimport json, sys\nprint(json.dumps(list(sys.modules)))"
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    output = subprocess.check_output([sys.executable, "-c", code], env=environment, text=True)
    return set(json.loads(output.splitlines()[-1]))


def figures(result):
    shown = json.loads(as_json(result))
    del shown["metrics"]["fit_seconds"]
    return shown, None if result.predictions is None else result.predictions.tobytes()


@pytest.mark.parametrize(("model", "roles", "options"), FITS)
def test_a_small_fit_is_the_same_to_the_last_bit_without_compiling(model, roles, options, monkeypatch):
    frame = book(FEW_CELLS // 8) if roles else Path("Sample paid triangle")
    monkeypatch.setattr(compiling, "PATIENCE_SECONDS", 0)
    compiled = figures(fit(model, frame, roles, **options))
    monkeypatch.setattr(compiling, "PATIENCE_SECONDS", np.inf)
    monkeypatch.setattr(Kernel, "is_compiled", False)
    monkeypatch.setattr(Kernel, "dispatcher", None)
    assert figures(fit(model, frame, roles, **options)) == compiled


def test_every_model_that_starts_uncompiled_is_compared():
    assert {name for name, model in ANALYSES.items() if model.starts_uncompiled} == {model for model, _, _ in FITS}


def test_the_frozen_build_finds_every_model_by_walking_the_package():
    walked = {module.name for module in pkgutil.walk_packages([str(ROOT / "engine")], "engine.")}
    assert {model.__module__ for model in ANALYSES.values()} <= walked


def test_hashed_keys_overflow_as_they_do_in_compiled_code():
    keys = np.random.default_rng(1).integers(2**62, size=100).repeat(2)
    as_python = kernels.number_keys.as_python(keys, 2**62)
    for plain, compiled in zip(as_python, kernels.number_keys(keys, 2**62), strict=True):
        assert plain.dtype == compiled.dtype
        assert plain.tolist() == compiled.tolist()


def test_a_kernel_is_compiled_once_patience_runs_out(monkeypatch):
    ways = []
    loop = Kernel(lambda: ways.append("plain"))
    monkeypatch.setattr(Kernel, "dispatcher", staticmethod(lambda: ways.append("compiled")))
    monkeypatch.setattr(compiling, "thread_time", lambda: len(ways) * compiling.PATIENCE_SECONDS / 2)
    with without_compiling():
        for _ in range(3):
            loop()
    assert ways == ["plain", "plain", "compiled"]


def test_small_runs_load_neither_numba_nor_other_models():
    book(64)[["area", "cover", "exposure", "claims"]].to_csv("small.csv", index=False)
    write(f'model = "glm"\n{PORTFOLIO}', "glm.toml")
    write(f'model = "tree"\n{PORTFOLIO}', "tree.toml")
    write('model = "chain_ladder"\n[data]\npath = "Sample paid triangle"\n', "ladder.toml")
    modules = modules_after(
        "from engine.cli import main\nassert main(['run', 'glm.toml', 'tree.toml', 'ladder.toml']) == 0"
    )
    assert not modules & {"numba", "engine.pricing.models.lasso", "engine.reserving.models.odp_bootstrap"}


def test_a_new_process_knows_the_options_and_scorers_of_models_that_it_has_not_run():
    segment = "from engine.registry import MODELS\nMODELS['chain_ladder'](segments={'Motor': {'loss_ratio': 0.7}})"
    assert "engine.reserving.models.bornhuetter_ferguson" in modules_after(segment)
    opening = (
        "from pathlib import Path\nfrom engine.core.progress import Progress\n"
        "from engine.project.archive import open_project\n"
        f"open_project(Path({str(ROOT / 'tests/engine/project/format_2.lossworks')!r}), Progress())"
    )
    assert "engine.pricing.learners.svm" in modules_after(opening)
