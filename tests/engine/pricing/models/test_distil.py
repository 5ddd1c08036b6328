import numpy as np
import pandas as pd
import pytest
from pytest import approx

from engine.core.errors import InputError
from tests.support import fit, values

ROLES = {"response": "claims", "exposure": "exposure", "predictors": ["age", "zone", "noise"]}


@pytest.fixture(scope="module")
def book():
    random = np.random.default_rng(3)
    rows = 12_000
    frame = pd.DataFrame(
        {
            "age": random.integers(18, 80, rows),
            "zone": random.choice(list("ABC"), rows),
            "noise": random.normal(size=rows).round(2),
            "exposure": random.uniform(0.2, 1, rows),
        }
    )
    rate = 0.3 * np.exp(np.exp(-(frame.age - 18) / 10)) * frame.zone.map({"A": 1, "B": 1.5, "C": 0.6})
    return frame.assign(claims=random.poisson(rate * frame.exposure), truth=rate * frame.exposure)


def error(result, book):
    return np.abs(result.predictions - book.truth).sum() / book.truth.sum()


def test_averaged_boosting_is_nearer_the_truth_than_one_model_and_balances(book):
    averaged, single = (fit("boosting", book, ROLES, averaged=averaged) for averaged in (True, False))
    assert averaged.findings.value("averaged") == 15
    assert error(averaged, book) < 0.9 * error(single, book)
    assert averaged.predictions.sum() == approx(book.claims.sum(), rel=1e-6)


def test_averaged_boosting_prints_nothing(book, capfd):
    fit("boosting", book[:1500], ROLES, rounds=20)
    assert capfd.readouterr().out == ""


def test_averaged_boosting_stays_monotone(book):
    rates = fit("boosting", book, ROLES | {"predictors": ["age"]}, decreasing=["age"]).predictions / book.exposure
    assert (np.diff(rates[np.argsort(book.age.to_numpy())]) <= 1e-12).all()


def test_a_multiplicative_model_is_distilled_whole(book):
    glm = fit("glm", book, ROLES | {"predictors": ["zone"]})
    distilled = fit("distil", book, ROLES | {"predictors": ["zone"]}, run={"model": "glm"})
    assert distilled.predictions == approx(glm.predictions, rel=0.005)
    assert distilled.findings.value("gain_kept") == approx(1, abs=1e-3)
    assert sum(filter(None, values(distilled, "relativities:zone", "exposure"))) == approx(book.exposure.sum())


def test_a_distilled_forest_keeps_its_gain_and_becomes_a_tariff(book):
    options = {"run": {"model": "forest", "options": {"trees": 20}}}
    distilled = fit("distil", book, ROLES, split={"holdout": 0.25}, **options)
    assert distilled.findings.value("holdout_gain_kept") > 0.9
    assert error(distilled, book) < 0.1
    tariff = fit("tariff", book, frequency={"model": "distil", "roles": ROLES, "options": options})
    assert tariff.predictions.sum() == approx(book.claims.sum())


def test_only_a_portfolio_model_can_be_distilled(book):
    with pytest.raises(InputError, match="cannot be distilled"):
        fit("distil", book, ROLES, run={"model": "mack"})
