"""Segments that are projected in one stack."""

import numpy as np
import pytest
from pytest import approx

from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.data.triangle import Triangle
from engine.registry import MODELS

SELECTIONS = [{}, {"average": "simple", "last": 4, "drop_high_low": True}]


def messy(random, segment):
    size = int(random.integers(3, 6))
    steps = random.normal(1, 0.7, (size, size)) * (random.random((size, size)) < 0.8)
    known = (np.add.outer(range(size), range(size)) < size) & ((random.random((size, size)) < 0.9) | (steps == 0))
    known[:, 0] = known[0] = True
    cells = np.where(known, steps.cumsum(axis=1), np.nan)
    ages = 12.0 * np.arange(1, size + 1)
    origins = [str(2020 + row) for row in range(size)]
    return Triangle(origins, ages, cells, segment=segment, starts=12 * (2020 + np.arange(size)), months=ages)


@pytest.mark.parametrize(
    ("model", "options"),
    [
        *((model, options) for model in ("chain_ladder", "mack") for options in SELECTIONS),
        ("mack", {"last_sigma": "log_linear"}),
    ],
)
def test_segments_projected_together_equal_those_projected_alone(model, options):
    def book():
        random = np.random.default_rng(4)
        return [messy(random, str(segment)) for segment in range(200)]

    method = MODELS[model](**options, struck=[{"segment": "7", "origin": "2020", "age": 12}])
    together = dict(method.project_together(book()))
    assert 7 not in together and 100 < len(together) < 199
    for position, triangle in enumerate(book()):
        if position in together:
            alone = method.project(triangle, 1, Progress())
            stacked = together[position]
            assert stacked.notes == alone.notes
            for figure in ("completed", "ultimates", "errors", "total_error"):
                found = np.array(getattr(stacked, figure), float)
                wanted = np.array(getattr(alone, figure), float)
                assert found == approx(wanted, rel=1e-10, nan_ok=True)
        elif position != 7:
            with pytest.raises(InputError):
                method.project(triangle, 1, Progress())
