import numpy as np
import pandas as pd
import pytest

from engine.core import arrays
from engine.core.progress import Progress
from engine.data.portfolio import Portfolio
from engine.data.predictors import Predictor
from engine.opening import read_data
from engine.prepare.cover import by_day
from engine.pricing.tariff import sampling
from engine.pricing.validation import ranking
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


def test_the_sample_keeps_the_claims_every_level_and_its_volume(monkeypatch):
    as_if_large(monkeypatch)
    frame = book()
    codes = np.where(np.arange(ROWS) < 200, np.arange(ROWS), 200).astype(np.uint8)
    portfolio = portfolio_of(frame, [Predictor("Code", codes, tuple(map(str, range(201))))])
    sample = sampling.with_fewer_claim_free(portfolio, 1)
    assert len(sample) < ROWS / 4
    assert sample.actual.sum() == portfolio.actual.sum()
    assert sample.predictors[0].totals().all()
    assert sample.predictors[0].totals(sample.volume) == pytest.approx(portfolio.predictors[0].totals(portfolio.volume))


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


def test_a_very_large_book_s_ranking_in_steps_has_the_exact_gini_and_totals(monkeypatch):
    random = np.random.default_rng(2)
    rates = np.append(random.lognormal(-3, 0.5, ROWS), 0)
    volume = random.uniform(0.1, 1, len(rates))
    actual = random.poisson(rates * volume).astype(float)
    exact = ranking.Ranking.of_prices(rates, volume, actual)
    monkeypatch.setattr(ranking, "MOST_RANKED_EXACTLY", 1000)
    stepped = ranking.Ranking.of_prices(rates, volume, actual)
    assert len(stepped.rates) < len(exact.rates)
    assert stepped.gini(False) == pytest.approx(exact.gini(False), abs=1e-5)
    assert stepped.rates @ stepped.volume == pytest.approx(rates @ volume)


@pytest.mark.parametrize("kind", [np.uint8, np.uint16])
def test_the_compiled_tally_is_numpy_s(monkeypatch, kind):
    monkeypatch.setattr(arrays, "COMPILED_FROM_ROWS", 10)
    codes = np.random.default_rng(1).integers(0, 200, 1000).astype(kind)
    for amounts in (None, np.arange(1000.0), codes > 100):
        np.testing.assert_array_equal(arrays.tally(codes, amounts, 210), np.bincount(codes, amounts, 210), strict=True)


def test_raking_leaves_a_factor_of_many_levels_with_the_whole_book_s_credibility(monkeypatch):
    random = np.random.default_rng(5)
    code = random.integers(0, 100, ROWS)
    claims = random.poisson(0.1 * random.lognormal(0, 0.25, 100)[code])
    frame = pd.DataFrame({"PolicyId": np.arange(ROWS), "Code": [f"Z{at}" for at in code], "Claims": claims})

    def rates():
        recipe = recipe_for("auto_tariff", frame, {"response": "Claims", "predictors": ["Code"]}, tables=0)
        return run(recipe, read_data(recipe, Progress()), Progress()).predictions

    whole = rates()
    as_if_large(monkeypatch)
    monkeypatch.setattr(sampling, "DRAWN_TO_A_CLAIM", 1)
    assert rates().std() == pytest.approx(whole.std(), rel=0.03)
