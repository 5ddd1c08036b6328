"""Fixing one band of a term leaves the others where the data put them."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy.optimize import minimize

from engine.pricing.glm.quadratic import pushback
from tests.support import fit

ROLES = {"response": "Claims", "predictors": ["Age"]}


def book():
    random = np.random.default_rng(3)
    frame = pd.DataFrame({"Age": random.integers(18, 60, 60_000)})
    frame["Claims"] = random.poisson(0.3 * (1 + 1.2 * np.exp((18 - frame.Age) / 5)))
    return frame


def by_age(frame, **term):
    term |= {"edges": [19, 20, 21, 22, 24, 26, 28, 30, 33, 36, 40, 52]}
    result = fit("glm", frame, ROLES, family="poisson", terms={"Age": term})
    return pd.Series(result.predictions).groupby(frame.Age).mean()


@pytest.mark.parametrize("monotone", [None, "decreasing"])
@pytest.mark.parametrize("shape", ["graduated", "bands"])
def test_the_other_bands_stay(shape, monotone):
    frame = book()
    free = by_age(frame, shape=shape, monotone=monotone)
    typed = 1.16 * free[18] / free[45]
    fixed = by_age(frame, shape=shape, monotone=monotone, fixed={"< 19": typed})
    assert fixed[18] / fixed[45] == approx(typed)
    assert fixed.loc[19:].to_numpy() == approx(free.loc[19:].to_numpy(), rel=0.025)
    if monotone:
        assert np.diff(fixed).max() < 1e-9


@pytest.mark.parametrize("seed", range(6))
def test_a_falling_run_between_two_fixed_ends_is_the_nearest(seed):
    wanted = np.random.default_rng(seed).normal(np.linspace(1, 0, 8), 0.3)

    def falls(inner):
        return -np.diff([seed % 3, *inner, 0])

    rows = -np.diff(np.eye(10), axis=0)[:, 1:-1]
    held = wanted + rows.T @ pushback(-falls(wanted), rows @ rows.T)
    nearest = minimize(
        lambda inner: ((inner - wanted) ** 2).sum(), np.zeros(8), constraints={"type": "ineq", "fun": falls}, tol=1e-12
    )
    assert held == approx(nearest.x, abs=1e-6)
