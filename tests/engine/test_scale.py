"""What lets large tables through: blocks, compact columns, and refusing what cannot fit."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import engine.core.memory
import engine.reading.delimited
import engine.reading.parquet
from engine.core.errors import InputError
from engine.data.predictors import numbers
from engine.pricing.glm import kernels
from engine.pricing.learners import tree_kernels
from engine.registry import MODELS
from tests.support import FREQUENCY, fit, read, write


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
def test_a_file_read_in_small_blocks_equals_one_read_whole(motor, monkeypatch, encoding):
    frame = motor.assign(Note=['two\nlines, "quoted"' if at % 7 else "plain" for at in range(len(motor))])
    frame.loc[len(frame) - 1, "Note"] = "Zürich"
    lines = frame.to_csv(index=False).replace("plain\n", "plain\n\n", 3)
    path = write(f"Motor book\n\n{lines}Source: our own records\n".encode(encoding))
    whole = read(path)
    monkeypatch.setattr(engine.reading.delimited, "BLOCK_BYTES", 4096)
    monkeypatch.setattr(engine.reading.delimited, "HEAD_BYTES", 2048)
    in_blocks = read(path)
    pd.testing.assert_frame_equal(in_blocks.frame, whole.frame)
    assert np.array_equal(in_blocks.file_rows, whole.file_rows) and in_blocks.frame.Note.tolist() == frame.Note.tolist()


def test_parquet_read_in_batches_equals_the_csv(motor, monkeypatch, tmp_path):
    frame = motor.assign(Long=np.where(motor.index < 2900, motor.index, 10**17 + motor.index))
    frame.to_parquet("motor.parquet")
    monkeypatch.setattr(engine.reading.parquet, "BATCH_ROWS", 500)
    pd.testing.assert_frame_equal(read(tmp_path / "motor.parquet").frame, read(frame).frame)


def test_whole_numbers_are_held_small_and_never_overflow():
    content = "age,claims\n" + "".join(f"{100 + at % 20},{at % 3}\n" for at in range(60))
    assert read(content).frame.age.dtype == np.int8
    steps = [{"kind": "derive", "name": "square", "formula": "age * age"}]
    result = fit("explore", content, {"predictors": ["square"]}, steps=steps)
    assert result.findings.table("columns")["maximum"].values[-1] == 119**2


@pytest.mark.parametrize("kind", [np.int8, np.int16, np.int32, float])
@pytest.mark.parametrize("spread", [3, 120])
def test_every_way_of_coding_numbers_agrees(kind, spread):
    values = np.random.default_rng(spread).integers(-spread, spread, 40).astype(kind)
    coded = numbers("", values)
    assert np.array_equal(coded.values, np.unique(values)) and np.array_equal(coded.values[coded.codes], values)


def test_figures_over_many_chunks_equal_those_of_one_copy(motor):
    once, often = (fit("glm", pd.concat([motor] * copies), FREQUENCY).findings for copies in (1, 25))
    for key in ("deviance", "null_deviance", "log_likelihood", "expected"):
        assert often.value(key) == approx(25 * once.value(key), rel=1e-9)
    assert often.value("gini") == approx(once.value("gini"), rel=1e-9)


def test_what_cannot_fit_in_memory_is_refused_with_what_would(motor, monkeypatch):
    path = write(motor)
    monkeypatch.setattr(engine.core.memory, "SMALL_BYTES", 0)
    monkeypatch.setattr(engine.core.memory, "free_bytes", lambda: 100_000)
    with pytest.raises(InputError, match=r"Random forest needs about .* of its 3,000 rows would fit. Filter"):
        fit("forest", path, FREQUENCY)
    monkeypatch.setattr(engine.reading.delimited, "BLOCK_BYTES", 4096)
    with pytest.raises(InputError, match=r"Opening data\.csv needs about"):
        read(path)


def test_a_fit_compiles_nothing_that_warming_up_did_not(motor):
    def compiled():
        return {
            name: len(own.signatures)
            for module in (kernels, tree_kernels)
            for name, own in vars(module).items()
            if hasattr(own, "signatures")
        }

    for name in ("glm", "tree"):
        MODELS[name]().prepare()
    before, frame = (
        compiled(),
        motor.assign(Postcode=[f"P{at % 400}" for at in motor.index], Value=np.sqrt(motor.index)),
    )
    roles = FREQUENCY | {"predictors": [*FREQUENCY["predictors"], "Postcode", "Value"]}
    fit("lasso", frame, roles, split={"holdout": 0.2}, lambdas=3, folds=2)
    for name in ("glm", "tree", "forest", "boosting"):
        fit(name, frame, roles, split={"holdout": 0.2})
    assert compiled() == before
