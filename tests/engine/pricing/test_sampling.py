import numpy as np
import pandas as pd
import pytest

from engine.core.progress import Progress
from engine.data.portfolio import Portfolio
from engine.data.predictors import Predictor
from engine.opening import read_data
from engine.prepare.cover import by_day
from engine.pricing.tariff import sampling
from engine.run import run
from tests.support import recipe_for

ROWS = 40_000


def as_if_large(monkeypatch):
    monkeypatch.setattr(sampling, "MOST_UNSAMPLED", 10_000)
    monkeypatch.setattr(sampling, "LEAST_DRAWN", 5_000)


def book():
    random = np.random.default_rng(3)
    frame = pd.DataFrame(
        {
            "PolicyId": np.arange(ROWS),
            "Exposure": random.uniform(0.05, 1, ROWS).round(3),
            "Age": random.integers(18, 80, ROWS),
            "Use": random.choice(["Social", "Business"], ROWS),
            "Colour": random.choice(list("ABCDEF"), ROWS),
        }
    )
    rate = 0.05 * (1 + 2 * np.exp((18 - frame.Age) / 10)) * np.where(frame.Use == "Business", 1.6, 1)
    return frame.assign(Claims=random.poisson(rate * frame.Exposure))


def portfolio_of(frame, predictors=()):
    response = frame.Claims.to_numpy(float)
    return Portfolio(response, frame.Exposure.to_numpy(), None, list(predictors), np.arange(len(frame)))


def test_an_ordinary_book_is_not_sampled():
    portfolio = portfolio_of(book())
    assert sampling.with_fewer_claim_free(portfolio, 1) is portfolio


def test_the_sample_keeps_the_claims_every_level_and_each_stratum_s_volume(monkeypatch):
    as_if_large(monkeypatch)
    frame = book()
    codes = np.where(np.arange(ROWS) < 200, np.arange(ROWS), 200).astype(np.uint8)
    portfolio = portfolio_of(frame, [Predictor("Code", codes, tuple(map(str, range(201))))])
    strata = frame.Age.to_numpy() // 20
    sample = sampling.with_fewer_claim_free(portfolio, 1, strata)
    assert len(sample) < ROWS / 4
    assert sample.actual.sum() == portfolio.actual.sum()
    assert sample.predictors[0].totals().all()
    assert np.bincount(strata[sample.rows], sample.volume) == pytest.approx(np.bincount(strata, portfolio.volume))


def test_a_sampled_search_finds_the_same_tariff_in_any_row_order_and_says_so(monkeypatch):
    def fitted(frame):
        roles = {"response": "Claims", "exposure": "Exposure", "predictors": ["Age", "Use", "Colour"]}
        recipe = recipe_for("auto_tariff", frame, roles, tables=0)
        return run(recipe, read_data(recipe, Progress()), Progress())

    frame = book()
    whole = fitted(frame)
    as_if_large(monkeypatch)
    sampled = fitted(frame)
    assert sampled.findings.value("searched_rows") < ROWS / 4
    assert sampled.findings.value("rows") == ROWS
    assert any("weighted sample" in note.text for note in sampled.findings.notes)
    assert not sampled.fitted.scorer.uses("Colour")
    assert np.abs(sampled.predictions / whole.predictions - 1).mean() < 0.02
    assert fitted(frame[::-1]).predictions[::-1] == pytest.approx(sampled.predictions, rel=1e-9)


@pytest.mark.parametrize("odd_one", ["NaT", "9999-12-31", "1969-12-31"])
def test_a_table_of_days_gives_what_the_function_gives(odd_one):
    def months(days):
        return days.astype("datetime64[M]")

    dates = np.datetime64("1970-01-01") + np.random.default_rng(1).integers(0, 900, 5000).astype("timedelta64[D]")
    dates[7] = odd_one
    np.testing.assert_array_equal(by_day(months, dates), months(dates))
