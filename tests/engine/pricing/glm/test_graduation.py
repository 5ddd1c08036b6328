"""Graduated terms of a GLM, and their round bands."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from engine.data.predictors import numbers
from engine.pricing.glm.banding import round_edges, roundest
from tests.support import fit


@pytest.mark.parametrize(
    ("low", "high", "expected"), [(8731, 11_204, 10_000), (0.26, 0.34, 0.3), (-7, 3, 0), (-61, -47, -50), (22, 23, 23)]
)
def test_the_roundest_number_in_a_stretch(low, high, expected):
    assert roundest(low, high) == expected


@pytest.mark.parametrize("seed", range(5))
def test_no_band_is_empty_and_a_heap_stands_alone(seed):
    random = np.random.default_rng(seed)
    amounts = np.where(random.random(3000) < 0.2, 0, random.lognormal(5 * seed - 10, 1 + seed / 2, 3000))
    edges = round_edges(numbers("x", amounts), np.ones(len(amounts)), 40)
    bands = np.searchsorted(edges, amounts, "right")
    assert np.bincount(bands, minlength=len(edges) + 1).min() > 0
    assert ((bands == 0) == (amounts == 0)).all()


def test_graduated_levels_are_buhlmann_and_straubs_credibility():
    random = np.random.default_rng(1)
    frame = pd.DataFrame({"Class": random.choice(list("ABCDE"), 200, p=[0.5, 0.3, 0.1, 0.07, 0.03])})
    frame["Ratio"] = frame.Class.map(dict(zip("ABCDE", [1, 2, 0, 3, -1], strict=True))) + random.normal(size=200)
    terms = {"Class": {"shape": "graduated", "strength": 12}}
    result = fit("glm", frame, {"response": "Ratio", "predictors": ["Class"]}, family="gaussian", terms=terms)
    classes = frame.groupby("Class").Ratio.agg(["mean", "size"])
    credibility = classes["size"] / (classes["size"] + 12)
    collective = np.average(classes["mean"], weights=credibility)
    premiums = credibility * classes["mean"] + (1 - credibility) * collective
    assert result.predictions == approx(frame.Class.map(premiums).to_numpy())


def test_a_graduated_number_finds_its_own_strength_and_merges_bands():
    random = np.random.default_rng(2)
    frame = pd.DataFrame({"Age": random.integers(18, 70, 3000)})
    frame["Ratio"] = np.sin(frame.Age / 10) + random.normal(size=3000)
    terms = {"Age": {"shape": "graduated", "groups": {"Young": ["< 19", "19 to < 20"]}}}
    result = fit("glm", frame, {"response": "Ratio", "predictors": ["Age"]}, family="gaussian", terms=terms)
    truth = np.sin(frame.Age / 10)
    assert np.var(result.predictions - truth) < np.var(frame.groupby("Age").Ratio.transform("mean") - truth) / 2
    assert np.ptp(result.predictions[frame.Age < 20]) == 0
