"""Seeded checks that hold for every method."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from engine.core.errors import InputError
from engine.core.progress import Cancelled, Progress
from engine.core.recipe import Data, Roles
from engine.data.book import build_book
from engine.registry import MODELS
from engine.run import is_reserving
from tests.support import fit, read, values

METHODS = list(filter(is_reserving, MODELS))
ROLES = {name: name for name in ("origin", "age", "premium", "reported", "count", "closed")} | {"value": "paid"}
DATA = {"cumulative": True}


def claims(random, size, first_age=12, awkward=False):
    shape = (size, size)
    steps = random.gamma(20, 5 * 0.55 ** np.arange(size), shape)
    if awkward:
        steps *= random.choice([1, 0, -0.4, 30], shape, p=[0.78, 0.12, 0.08, 0.02])
    paid = steps.cumsum(axis=1)
    closed = np.rint(100 * (1 - 0.5 ** np.arange(1, size + 1)) * random.uniform(0.9, 1, (size, 1)))
    rows, ages = np.nonzero(np.add.outer(range(size), range(size)) < size)
    figures = {"paid": paid, "reported": paid + (100 - closed) * random.uniform(1, 2, shape), "closed": closed}
    frame = pd.DataFrame({name: cells[rows, ages] for name, cells in figures.items()})
    frame = frame.assign(origin=2027 - size + rows, age=first_age + 12 * ages, count=100, premium=300 + 10 * rows)
    if awkward:
        # Blank cells in the history, and now and then a whole origin.
        frame = frame[(random.random(len(frame)) > 0.04) | (rows + ages == size - 1)]
        frame = frame[frame.origin != random.integers(2028 - size, 2035) * (frame.origin < 2026)]
    return frame


def options_for(model):
    return {"simulations": 200} if model == "odp_bootstrap" else {}


@pytest.mark.parametrize("model", METHODS)
def test_a_segment_in_a_book_gives_what_it_gives_alone(model):
    random = np.random.default_rng(7)
    lines = {"A": claims(random, 6), "B": claims(random, 5), "C": claims(random, 6)}
    book = pd.concat([frame.assign(line=line) for line, frame in lines.items()]).sample(frac=1, random_state=1)
    together = fit(model, book, ROLES | {"segment": ["line"]}, DATA, **options_for(model))
    alone = [fit(model, frame, ROLES, DATA, **options_for(model)).findings for frame in lines.values()]
    for key in ("reserve", "reserve_se"):
        assert values(together, "segments", key) == approx([findings.value(key) for findings in alone])
    assert all(findings.value("reserve") > 0 for findings in alone)


@pytest.mark.parametrize("model", METHODS)
def test_awkward_triangles_give_finite_figures_or_a_message(model, cases=14):
    random = np.random.default_rng(11)
    fitted = 0
    for case in range(cases):
        frame = claims(random, int(random.integers(3, 7)), int(random.choice([12, 6, 3])), awkward=case > 0)
        try:
            result = fit(model, frame, ROLES, DATA, discount=0.03, **options_for(model))
        except InputError as error:
            assert str(error).endswith(".") and "nan" not in str(error).split()
            continue
        fitted += 1
        reserve = result.findings.value("reserve")
        assert None not in values(result, "origins", "ultimate")
        assert sum(values(result, "origins", "reserve")) == approx(reserve)
        if result.findings.has("discounted_reserve"):
            assert sum(values(result, "cash_flows", "flow")) == approx(reserve)
    # Logs need every increment above zero, which few of these have.
    assert fitted >= (1 if model == "log_normal" else cases // 4)


@pytest.mark.parametrize("model", ["clark", "de_vylder", "log_normal", "odp_bootstrap", "separation"])
def test_the_methods_with_long_loops_see_cancel(model):
    book = build_book(read(claims(np.random.default_rng(1), 6)), Data(path="", **DATA), Roles(**ROLES))
    progress = Progress()
    progress.cancel()
    with pytest.raises(Cancelled):
        MODELS[model]().project(book.triangles[()], 1, progress)
