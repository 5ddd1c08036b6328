"""What a tariff asks of a new file, and what it discloses of its models."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from engine.core.formats import format_for
from engine.core.progress import Progress
from engine.opening import read_data
from engine.score import Unseen, score
from tests.support import fit, read, values

FREQUENCY = {"response": "ClaimCount", "exposure": "Exposure", "predictors": ["Use", "Gender", "Doors"]}
SEVERITY = {"response": "ClaimAmount", "exposure": "ClaimCount", "predictors": ["Gender"]}
HOLDOUT = {"holdout": "Test"}


@pytest.fixture
def book():
    """Use doubles the frequency. Each policy has a twin of every gender and number of doors, so those say nothing."""
    rng = np.random.default_rng(1)
    use = rng.choice(["Social", "Business"], 600)
    counts = rng.poisson(np.where(use == "Social", 0.3, 0.6))
    amounts = (counts * rng.lognormal(7, 1, 600)).round()
    policies = pd.DataFrame({"Use": use, "Exposure": 1.0, "ClaimCount": counts, "ClaimAmount": amounts})
    policies["Test"] = (np.arange(600) % 4 == 0).astype(int)
    twins = [policies.assign(Gender=gender, Doors=doors) for gender in "MF" for doors in (2.5, 4.5)]
    return pd.concat(twins, ignore_index=True)


def models(**severity):
    return {
        "frequency": {"model": "auto_tariff", "roles": FREQUENCY | HOLDOUT, "options": {"family": "poisson"}},
        "severity": {"model": "auto_tariff", "roles": SEVERITY | HOLDOUT, "options": {"family": "gamma", **severity}},
    }


def scored(result, content):
    dataset = read_data(result.recipe, Progress())
    return score(dataset, result, read(content, "new.csv"), Unseen(), Progress()).dataset.frame.prediction.tolist()


def test_dropped_predictors_block_no_price(book):
    book.loc[0, ["Gender", "Doors"]] = ["X", 1e6]
    model = fit("auto_tariff", book, FREQUENCY | HOLDOUT, family="poisson")
    tariff = fit("tariff", book, **models())
    for result in (model, tariff):
        assert np.isfinite(result.predictions).all()
        prices = scored(result, "Use,Exposure\nSocial,1\nBusiness,1\n")
        assert prices[1] > prices[0] > 0
        assert scored(result, "Use,Exposure,Gender,Doors\nSocial,1,Z,9e9\nBusiness,1,,\n") == approx(prices)
    assert values(tariff, "quote_inputs", "item") == ["Use", "Exposure"]
    assert [check.title for check in tariff.findings.checks] == ["Severity: The model is a flat rate"]


def test_a_tariff_of_flat_models_needs_only_the_exposure(book):
    flat = models()
    flat["frequency"]["roles"] = flat["frequency"]["roles"] | {"predictors": ["Gender"]}
    tariff = fit("tariff", book.assign(Premium=500.0), premium="Premium", **flat)
    assert scored(tariff, "Policy,Exposure\nA,1\nB,2\n") == approx(book.ClaimAmount.mean() * np.array([1, 2]))
    assert tariff.findings.table("changes:Gender").rows == 2


def test_a_models_own_cap_is_shown_and_moves_no_total(book):
    kept = np.minimum(book.ClaimAmount, 4000 * book.ClaimCount).sum()
    whole = book.ClaimAmount.sum()
    capped = models(large_loss_cap=4000)
    tariff = fit("tariff", book, **capped)
    assert values(tariff, "claims_covered", "amount") == approx([whole, 0, kept - whole, kept])
    assert values(tariff, "base_rate", "value")[1] == approx(whole / kept)
    assert values(tariff, "base_rate", "item")[4] == "Rebalancing the tables"
    assert tariff.predictions.sum() == approx(whole)
    assert fit("tariff", book, large_losses=0.5, **capped).predictions.sum() == approx(1.5 * kept)

    frequency = fit("auto_tariff", book, FREQUENCY | HOLDOUT, family="poisson")
    mean_claim = book.ClaimAmount[book.Test == 0].sum() / book.ClaimCount[book.Test == 0].sum()
    assert fit("tariff", book, balance=False, **capped).predictions == approx(frequency.predictions * mean_claim)


def test_an_override_names_its_base_once_that_has_changed(book):
    glm = {"model": "glm", "roles": FREQUENCY | {"predictors": ["Use"]}}
    override = {"table": "Use", "action": "override", "levels": ["Business"], "value": 1.5, "base": {"Use": "Social"}}
    tariffs = {
        base: fit(
            "tariff",
            book,
            frequency=glm | {"data": {"path": "data.csv", "base_levels": {"Use": base}}},
            adjustments=[override],
        )
        for base in ("Social", "Business")
    }
    assert "against" not in [column.key for column in tariffs["Social"].findings.table("adjustments:Use").columns]
    rebased = tariffs["Business"]
    now = values(rebased, "factors:Use", "relativity")[values(rebased, "factors:Use", "level_0").index("Business")]
    assert values(rebased, "adjustments:Use", "against") == [f"Use Social: now {now:.4f}"]


def test_a_quote_shows_each_number_as_it_is(book):
    tariff = fit("tariff", book, frequency={"model": "glm", "roles": FREQUENCY | {"predictors": ["Doors"]}})
    entered = tariff.findings.table("quote_inputs")["value"]
    texts = list(map(format_for(entered.meaning, entered.values).text, entered.values))
    assert texts in (["2.5", "1"], ["4.5", "1"])
