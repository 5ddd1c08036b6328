"""No fit hangs or ends in a traceback, no price is zero, negative or infinite, and one odd row changes no family."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from engine.core.errors import InputError
from engine.core.progress import Cancelled, Progress
from engine.data.portfolio import Portfolio
from engine.opening import read_data
from engine.presets import preset
from engine.pricing.glm.step_control import downhill_share
from engine.pricing.validation.response import likely_family
from engine.run import run
from engine.score import Unseen, score
from tests.engine.pricing.models.awkward_books import PORTFOLIO_MODELS, QUICK, awkward_book, check_prices
from tests.support import coefficients, fit, notes, read, recipe_for, values

every_model = pytest.mark.parametrize("model", PORTFOLIO_MODELS)
COST = {"response": "ClaimAmount", "exposure": "Exposure", "predictors": ["Age", "Value", "Area"]}
FREQUENCY = COST | {"response": "ClaimCount"}


def book(rows=300, seed=3):
    random = np.random.default_rng(seed)
    age = random.integers(18, 80, rows)
    exposure = random.uniform(0.2, 1, rows)
    counts = random.poisson(exposure * 0.4 * np.exp((45 - age) / 40))
    return pd.DataFrame(
        {
            "Age": age,
            "Value": random.lognormal(9.5, 0.5, rows).round(),
            "Area": random.choice(list("ABC"), rows),
            "Exposure": exposure,
            "ClaimCount": counts,
            "ClaimAmount": (counts * random.gamma(2, 900, rows)).round(2),
        }
    )


@every_model
def test_awkward_books_get_usable_prices(model):
    # Each model meets other books, and all four kinds of response.
    first = 4 * PORTFOLIO_MODELS.index(model)
    results = [check_prices(model, awkward_book(seed)) for seed in range(first, first + 4)]
    assert any(results)


@every_model
def test_a_recovery_keeps_the_family_and_an_outlier_is_unpriced(model):
    frame = book().assign(test=lambda rows: (rows.index < 30) * 1)
    frame.loc[100, "ClaimAmount"] = -50
    frame.loc[3, "Value"] = 1e9
    result = fit(model, frame, COST | {"holdout": "test"}, **QUICK.get(model, {}))
    assert result.fitted.family.name == "tweedie"
    assert "negative on 1 fitted row (row 102)" in notes(result, "warning")
    assert result.findings.value("actual") == approx(frame.ClaimAmount[30:].sum())
    assert result.findings.value("actual_over_expected") == approx(1, abs=0.05)
    if model == "auto_tariff":
        # It drops Value, which has no effect here, so that row's price does not rest on the outlier.
        assert not result.fitted.scorer.uses("Value")
        assert (result.predictions > 0).all()
        return
    assert np.flatnonzero(~(result.predictions > 0)).tolist() == [3]
    assert "1,000,000,000 is far outside that, which leaves 1 row unpriced: row 5" in notes(result, "warning")
    assert np.isfinite(result.findings.value("holdout_deviance"))


def test_prices_are_net_of_recoveries():
    frame = pd.DataFrame({"ClaimAmount": [0] * 16 + [500, 700, 800, -400], "Exposure": 0.5})
    result = fit("glm", frame, COST | {"predictors": []})
    assert result.fitted.family.link == "log"
    assert result.predictions == approx(1600 / 20)
    with pytest.raises(InputError, match=r"row 21\), which cancels all the claims"):
        fit("glm", frame.replace(-400, -4000), COST | {"predictors": []})


@pytest.mark.parametrize("odd", [0, -300])
def test_severity_stays_gamma_and_counts_the_odd_claim(odd):
    frame = book().query("ClaimCount > 0").reset_index(drop=True)
    frame.loc[5, "ClaimAmount"] = odd
    dataset = read(frame)
    recipe = preset("Claim severity", dataset)
    result = run(recipe.but(roles=recipe.roles.but(predictors=())), dataset, Progress())
    assert result.fitted.family.name == "gamma"
    assert result.predictions.sum() == approx(frame.ClaimAmount.sum())


def test_scoring_runs_a_line_on_but_leaves_a_far_value_unpriced():
    recipe = recipe_for("glm", book(), FREQUENCY)
    dataset = read_data(recipe, Progress())
    result = run(recipe, dataset, Progress())
    quotes = read("Age,Value,Area,Exposure\n70,9000,A,1\n95,9000,A,1\n70,999999999,A,1\n-999,9000,A,1\n", "new.csv")
    scored = score(dataset, result, quotes, Unseen(), Progress()).dataset
    prices = scored.numbers("prediction")
    assert prices[1] / prices[0] == approx(np.exp(25 * coefficients(result)["Age"]))
    assert np.isnan(prices[2:]).all()
    told = " ".join(note.text for note in scored.notes)
    assert "row 4" in told and "row 5" in told


def test_a_negative_prediction_is_no_price():
    frame = pd.DataFrame({"Age": [1, 2, 3, 4, 9], "ClaimCount": [40, 30, 20, 10, 1], "test": [0, 0, 0, 0, 1]})
    result = fit("glm", frame, {"response": "ClaimCount", "predictors": ["Age"], "holdout": "test"}, link="identity")
    assert result.predictions == approx([40, 30, 20, 10, np.nan], nan_ok=True)
    assert "1 row unpriced: row 6" in notes(result, "warning")


def test_a_fitted_outlier_is_named():
    frame = book()
    frame.loc[7, "Value"] = 1e9
    assert "'Value' is 1,000,000,000 on row 9" in notes(fit("glm", frame, FREQUENCY), "warning")


def test_an_outlier_in_a_level_without_claims_sets_no_other_price():
    frame = book().assign(ClaimCount=lambda rows: rows.ClaimCount * (rows.Area != "C"))
    outlier = frame.index[frame.Area == "C"][0]
    clean = fit("glm", frame, FREQUENCY).predictions
    frame.loc[outlier, "Age"] = -712
    prices = fit("glm", frame, FREQUENCY).predictions
    assert np.isnan(prices[outlier])
    assert np.delete(prices, outlier) == approx(np.delete(clean, outlier), rel=0.05)


def family_for(name, response, exposed=True, weight=None):
    exposure = np.ones(len(response)) if exposed else None
    return likely_family(Portfolio(np.asarray(response, float), exposure, weight, [], np.arange(len(response))), name)


@pytest.mark.parametrize("odd", [-50, 0, 0.5, 1e7])
def test_one_odd_row_never_changes_the_family(odd):
    random = np.random.default_rng(0)
    counts = random.poisson(0.4, 200)
    amounts = random.gamma(1, 2000, 200)
    for name, response, family in (
        ("ClaimCount", counts, "poisson"),
        ("y", counts, "poisson"),
        ("Incurred", amounts * counts, "tweedie"),
        ("y", amounts * counts, "tweedie"),
        ("Paid", amounts, "gamma"),
        ("y", amounts, "gamma"),
        ("y", random.normal(100, 5, 200), "gaussian"),
        ("Lapsed", counts > 0, "binomial"),
    ):
        assert family_for(name, response) == family
        assert family_for(name, np.append(response, odd)) == family, name


def test_a_stray_answer_among_yes_and_no_is_named():
    frame = book().assign(Lapsed=lambda rows: np.where(rows.ClaimCount > 0, "yes", "no"))
    frame.loc[8, "Lapsed"] = "maybe"
    with pytest.raises(InputError, match=r"(?i)row 10"):
        fit("glm", frame, {"response": "Lapsed", "predictors": ["Age"]})


def test_counts_stay_counts_when_weighted_or_developed():
    frame = book()
    developed = frame.ClaimCount * np.where(frame.index % 2, 1.08, 1.31)
    for name in ("ClaimCount", "Claims", "DevelopedClaims", "ClaimNb"):
        assert family_for(name, developed) == "poisson"
    assert family_for("y", frame.ClaimCount / frame.Exposure, False, frame.Exposure.to_numpy()) == "poisson"
    assert family_for("Claims", frame.ClaimAmount) == "tweedie"
    assert family_for("Profit", frame.Exposure * 500 - frame.ClaimAmount) == "gaussian"


@pytest.mark.parametrize("model", ["glm", "minimum_bias"])
@pytest.mark.parametrize("roles", [FREQUENCY, COST])
def test_many_levels_without_claims_are_priced_and_the_total_holds(model, roles):
    frame = book().assign(Area=lambda rows: "A" + (rows.index % 100).astype(str))
    result = fit(model, frame, roles | {"predictors": ["Area"]})
    rates = result.predictions / frame.Exposure
    average = frame[roles["response"]].sum() / frame.Exposure.sum()
    claim_free = frame.groupby("Area").ClaimCount.transform("sum") == 0
    assert rates[claim_free].between(0.1 * average, average).all()
    assert result.findings.value("actual_over_expected") == approx(1)
    assert None not in values(result, "coefficients", "relativity")


def test_a_number_that_separates_claims_prices_nobody_at_zero():
    frame = book().assign(ClaimCount=lambda rows: (rows.Age == rows.Age.min()) * 2)
    result = fit("glm", frame, FREQUENCY)
    assert "separate" in notes(result, "warning")
    assert (result.predictions / frame.Exposure).min() > 1e-7 * frame.ClaimCount.mean()
    assert result.predictions.sum() == approx(frame.ClaimCount.sum())


@pytest.mark.parametrize("seed", range(4))
def test_an_identity_link_at_its_boundary_ends_in_a_fit(seed):
    frame = book(seed=seed).assign(ClaimCount=lambda rows: rows.ClaimCount * (rows.Age < 45))
    result = fit("glm", frame, FREQUENCY, link="identity")
    assert np.nanmin(result.predictions) > 0
    assert result.findings.value("deviance") < result.findings.value("null_deviance")


@pytest.mark.parametrize("predictor", ["Age", "Value"])
def test_separated_classes_are_named_and_none_is_called_wrongly(predictor):
    frame = book()
    frame["Band"] = pd.qcut(frame[predictor], 4, ["a", "b", "c", "d"])
    result = fit("glm", frame, {"response": "Band", "predictors": [predictor, "Area"]})
    assert result.findings.value("misclassification") == 0
    assert "separate the classes" in notes(result, "warning") and "converge" not in notes(result)


def test_classes_on_a_continuous_number_match_statsmodels():
    from statsmodels.api import MNLogit, add_constant

    frame = book()
    result = fit("glm", frame, {"response": "Area", "predictors": ["Value"]})
    peer = MNLogit(frame.Area, add_constant(frame.Value)).fit(disp=0)
    assert values(result, "coefficients", "estimate") == approx(peer.params.to_numpy().T.ravel(), rel=1e-6)
    assert values(result, "coefficients", "std_error") == approx(peer.bse.to_numpy().T.ravel(), rel=1e-6)


def test_step_halving_ends_and_can_be_cancelled():
    progress = Progress()
    assert downhill_share(lambda share: share, 0.3, progress) == 0.25
    assert downhill_share(lambda share: np.nan, 1, progress) == 0
    progress.cancel()
    with pytest.raises(Cancelled):
        downhill_share(lambda share: np.nan, 1, progress)
