"""Territory zones and vehicle groups, on books whose true effects are known."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.data.roles import OUT_OF_FOLD
from engine.opening import read_data
from engine.prepare.replay import prepared_for
from engine.pricing.tariff.zoning.credibility import Experience, smooth
from engine.score import Unseen, score
from tests.support import SHARED, fit, needs_shared, notes, read, values, write
from tests.zoned_book import SIDE, zoned_book

ROLES = {"response": "Claims", "exposure": "Exposure", "predictors": ["Driver"]}
TERRITORY = {"kind": "zones", "column": "Postcode", "coordinates": ["Lon", "Lat"], "factors": ["Driver"], "zones": 5}
VEHICLES = {"kind": "zones", "column": "Model", "attributes": ["Power"], "zones": 4, "name": "Group"}


@pytest.fixture(scope="module")
def book():
    return zoned_book()


def errors(result, book, code, effect):
    """Of the credible and the observed relativities against the true ones, as root mean squares."""
    true = np.exp(book.groupby(code)[effect].first())[values(result, "codes", "code")].to_numpy()
    true = true / np.average(true, weights=values(result, "codes", "exposure"))
    return [
        np.sqrt(np.mean((np.array(values(result, "codes", key)) - true) ** 2)) for key in ("relativity", "observed")
    ]


def prepared(result):
    return prepared_for(result.recipe, read_data(result.recipe, Progress()), Progress())


def scored(result, text):
    scores = score(prepared(result), result, read(text, "new.csv"), Unseen(), Progress())
    return scores.dataset.frame["prediction"].tolist()


def test_without_likeness_the_estimates_are_buhlmann_straub_s():
    random = np.random.default_rng(0)
    expected = random.uniform(200, 2000, 300)
    ratios = np.exp(random.normal(0, 0.05, 300))
    actual = random.poisson(expected * ratios).astype(float)
    fitted = smooth(Experience(actual=actual, expected=expected, power=1, dispersion=1), [], [])
    mean = actual.sum() / expected.sum()
    spread = expected @ (actual / expected - mean) ** 2 - 299 * mean
    between = spread / (expected.sum() - expected @ expected / expected.sum())
    credibility = expected / (expected + mean / between)
    assert fitted.credibility == approx(credibility, abs=0.03)
    assert np.exp(fitted.effects) == approx(mean + credibility * (actual / expected - mean), abs=0.01)


def test_coordinates_find_the_place_and_not_the_drivers_who_live_there(book):
    result = fit("territory", book, ROLES)
    credible, observed = errors(result, book, "Postcode", "place")
    assert credible < observed / 2
    gross, _ = errors(fit("territory", book, ROLES | {"predictors": []}), book, "Postcode", "place")
    assert credible < gross / 1.5
    assert np.all(np.diff(values(result, "zones", "relativity")) > 0)
    assert values(result, "zones", "exposure") == approx([len(book) / 10] * 10, rel=0.15)
    assert not result.findings.checks


def test_a_table_of_neighbours_smooths_too_and_zones_its_own_codes(book):
    codes = np.array([f"P{at:03d}" for at in range(SIDE**2)]).reshape(SIDE, SIDE)
    pairs = [
        *zip(codes[:-1].flat, codes[1:].flat, strict=True),
        *zip(codes[:, :-1].flat, codes[:, 1:].flat, strict=True),
    ]
    path = write(pd.DataFrame(pairs, columns=["Code", "Neighbour"]), "neighbours.csv")
    without_one = book[book.Postcode != "P050"].drop(columns=["Lon", "Lat"])
    result = fit("territory", without_one, ROLES, neighbours=str(path))
    assert "P050" in values(result, "codes", "code")
    alone, _ = errors(fit("territory", without_one, ROLES), book, "Postcode", "place")
    true = np.exp(book.groupby("Postcode").place.first())[values(result, "codes", "code")]
    assert np.std(values(result, "codes", "relativity") - true / true.mean()) < 0.75 * alone
    with pytest.raises(InputError, match="joins two codes"):
        fit("territory", book, ROLES, neighbours=str(write("a,b\nX,Y\n", "other.csv")))


def test_vehicles_are_shrunk_towards_those_with_the_same_attributes(book):
    result = fit("vehicle_groups", book, ROLES | {"predictors": ["Driver", "Power"]})
    assert ("Smoothed by", "Power") in result.findings.assumptions
    credible, observed = errors(result, book, "Model", "vehicle")
    assert credible < observed / 2


def test_a_code_never_seen_follows_the_stated_rule(book):
    result = fit("glm", book, ROLES | {"predictors": ["Zone"]}, steps=[TERRITORY])
    riskiest = book.loc[book.place.idxmax()]
    near = f"{riskiest.Lon + 0.001},{riskiest.Lat}"
    known, new, unplaced = scored(result, f"Postcode,Lon,Lat,Exposure\n{riskiest.Postcode},,,1\nQ,{near},1\nR,,,1\n")
    assert known == new == approx(result.predictions.max())
    assert unplaced == approx(book.Claims.mean(), rel=0.15)
    assert scored(result, f"Postcode,Exposure\n{riskiest.Postcode.lower()},1\nQ,1\n") == [known, unplaced]

    result = fit("glm", book, ROLES | {"predictors": ["Group"]}, steps=[VEHICLES])
    prices = scored(result, "Model,Power,Exposure\nNew,40,1\nNewer,220,1\n")
    assert prices == approx([result.predictions.min(), result.predictions.max()])


def test_held_out_claims_and_the_order_of_rows_change_no_zone(book):
    book = book.assign(test=(book.index % 4 == 0) * 1)
    roles = ROLES | {"predictors": ["Driver", "Zone"], "holdout": "test"}
    result = fit("lasso", book, roles, steps=[TERRITORY], lambdas=[0], folds=2)
    changed = book.assign(Claims=book.Claims.where(book.test == 0, book.Lat > 51)).astype({"Claims": int})
    other = fit("lasso", changed[::-1], roles, steps=[TERRITORY], lambdas=[0], folds=2)
    assert other.findings.table("zones:Zone") == result.findings.table("zones:Zone")
    assert other.predictions[::-1] == approx(result.predictions)


def test_a_model_does_not_price_the_luck_that_made_the_groups(book):
    noise = book.assign(Claims=np.random.default_rng(3).poisson(0.2, len(book)))
    assert [check.id for check in fit("vehicle_groups", noise, ROLES).findings.checks] == ["no_credible_zones"]
    step = VEHICLES | {"attributes": []}
    result = fit("glm", noise, ROLES | {"predictors": ["Group"]}, steps=[step])
    frame = prepared(result).frame
    in_sample = frame.groupby("Group", observed=True).Claims.mean()
    assert in_sample.max() / in_sample.min() > 1.4
    assert result.predictions.max() / result.predictions.min() < 1.2
    assert result.findings.value("cv_deviance") > fit("glm", noise, ROLES | {"predictors": []}).findings.value(
        "deviance"
    )
    assert OUT_OF_FOLD + "Group" in frame and "other folds" in notes(result)


def test_amounts_are_zoned_with_large_losses_capped(book):
    amounts = book.Claims * np.random.default_rng(0).gamma(2, 500, len(book))
    amounts[book.index[book.Claims > 0][0]] = 5e7
    result = fit("territory", book.assign(Amount=amounts), ROLES | {"response": "Amount"})
    credible, _ = errors(result, book, "Postcode", "place")
    assert credible < 0.15


@needs_shared
def test_belgian_zones_hold_on_the_test_rows():
    roles = {"response": "nclaims", "exposure": "expo", "holdout": "test"}
    result = fit("territory", SHARED / "books" / "belgian_frequency.csv.gz", roles)
    assert values(result, "zones", "holdout") == approx(values(result, "zones", "relativity"), rel=0.1)
    assert result.findings.value("spread") > 1.5
