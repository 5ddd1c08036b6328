"""The automatic tariff, on simulated books whose true effects are known."""

import json

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from engine.core.errors import InputError
from engine.core.model import changed
from engine.core.progress import Progress
from engine.data.predictors import categories, numbers
from engine.opening import read_data
from engine.run import run
from tests.support import fit, notes, values

PREDICTORS = ["Age", "CarAge", "Value", "Use", "Colour"]
ROLES = {"response": "Claims", "exposure": "Exposure", "predictors": PREDICTORS}


def book(seed, risk, rows=12_000):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "Age": random.integers(18, 81, rows),
            "CarAge": random.integers(0, 16, rows),
            "Value": random.lognormal(9.5, 0.7, rows).round(2),
            "Use": random.choice(["Business", "Commute", "Social"], rows),
            "Colour": random.choice(["Black", "Blue", "Grey", "Red", "White"], rows),
            "Exposure": random.uniform(0.3, 1, rows).round(3),
        }
    )
    frame["Truth"] = 0.3 * frame.Exposure * np.exp(risk(frame))
    frame["Claims"] = random.poisson(frame.Truth)
    frame["Cost"] = random.gamma(frame.Claims, 900).round(2)
    frame["Size"] = (random.gamma(2, 500 * np.exp(risk(frame)), rows) + 1).round(2)
    frame["Claimed"] = np.minimum(frame.Claims, 1)
    return frame


def usual(frame):
    return ((frame.Age - 50) / 32) ** 2 + 0.3 * (np.log(frame.Value) - 9.5) + 0.4 * (frame.Use == "Business")


def as_glm(result):
    return changed(result.recipe, json.loads(values(result, "tariff_tables", "recipe")[0]))


def terms(result):
    return as_glm(result).options.get("terms", {})


def prices(result, frame, **varied):
    """Of the first policy, along one predictor."""
    ((name, along),) = varied.items()
    rows = frame.iloc[[0] * len(along)].assign(**{name: along})
    predictors = [
        numbers(name, rows[name].to_numpy(float))
        if rows[name].dtype.kind in "if"
        else categories(name, rows[name].astype("category"))
        for name in result.recipe.roles.predictors
    ]
    return np.exp(result.fitted.scorer.linear(predictors, len(rows), Progress()))


def turns(curve):
    steps = np.diff(np.log(curve))
    return int(np.count_nonzero(np.diff(np.sign(steps[np.abs(steps) > 1e-8]))))


def error(result, frame):
    return float(np.std(np.log(result.predictions / frame.Truth)))


@pytest.mark.parametrize(
    "roles", [{}, {"response": "Cost"}, {"response": "Size", "exposure": None}, {"response": "Claimed"}]
)
def test_true_shapes_are_found_and_noise_is_dropped_in_every_family(roles):
    frame = book(1, usual)
    result = fit("auto_tariff", frame, ROLES | roles)
    assert as_glm(result).roles.predictors == ("Age", "Value", "Use")
    by_age = prices(result, frame, Age=np.arange(18, 81))
    assert turns(by_age) == 1 and 42 <= 18 + by_age.argmin() <= 58
    by_value = prices(result, frame, Value=np.geomspace(1e3, 1e7, 200))
    assert turns(by_value) == 0 and by_value[-1] == by_value[-50] > 1.5 * by_value[0]
    assert all(float(f"{edge:.3g}") == edge for edge in terms(result)["Value"]["edges"])


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("response", ["Claims", "Cost"])
def test_pure_noise_gives_a_flat_rate(seed, response):
    frame = book(seed, lambda frame: 0, rows=4000)
    result = fit("auto_tariff", frame, ROLES | {"response": response})
    assert result.predictions / frame.Exposure.to_numpy() == approx(frame[response].sum() / frame.Exposure.sum())
    assert "better than chance" in notes(result)


@pytest.mark.parametrize(("risk", "kept"), [(lambda frame: 0, ()), (usual, ("Value",))])
def test_bands_that_a_tree_cut_from_noise_are_not_believed(risk, kept):
    steps = [{"kind": "band", "column": "Value", "method": "tree", "bands": 12}]
    result = fit("auto_tariff", book(2, risk), ROLES | {"predictors": ["Value"]}, steps=steps)
    assert as_glm(result).roles.predictors == kept


def test_a_ragged_curve_keeps_to_its_trend():
    ripples = np.random.default_rng(0).normal(0, 0.25, 81)
    frame = book(2, lambda frame: frame.Age / 25 + ripples[frame.Age])
    assert turns(prices(fit("auto_tariff", frame, ROLES), frame, Age=np.arange(18, 81))) == 0


def test_a_new_car_gets_a_jump_and_a_smooth_curve_does_not():
    frame = book(2, lambda frame: usual(frame) + 1.0 * (frame.CarAge == 0) - 0.02 * frame.CarAge)
    result = fit("auto_tariff", frame, ROLES)
    assert {name: term["jumps"] for name, term in terms(result).items() if "jumps" in term} == {"CarAge": [1]}
    new, one_year, two_years = prices(result, frame, CarAge=np.arange(3))
    assert new / one_year == approx(np.exp(1.02), rel=0.12) and one_year / two_years < 1.06


@pytest.mark.parametrize(("option", "most_turns"), [("rising", 0), ("falling", 0), ("one_turn", 1)])
def test_a_forced_shape_holds_on_every_policy(option, most_turns):
    frame = book(3, lambda frame: 0.4 * np.sin(frame.Age / 7) + (frame.Age - 50) / 40 * (frame.Use == "Social"))
    result = fit("auto_tariff", frame, ROLES, interactions=[{"between": ["Age", "Use"]}], **{option: ["Age"]})
    for use in frame.Use.unique():
        by_age = prices(result, frame.assign(Use=use), Age=np.arange(18, 81))
        assert turns(by_age) <= most_turns
        if option != "one_turn":
            assert (np.diff(by_age) * (1 if option == "rising" else -1)).min() > -1e-8


def test_a_predictor_cannot_be_forced_both_ways():
    with pytest.raises(InputError, match="two different shapes"):
        fit("auto_tariff", book(1, usual, 500), ROLES, rising=["Age"], falling=["Age"])


def test_a_true_interaction_is_found_opens_as_a_glm_and_is_tabulated_exactly():
    frame = book(4, lambda frame: usual(frame) + (50 - frame.Age) / 40 * (frame.Use == "Social"))
    result = fit("auto_tariff", frame, ROLES)
    recipe = as_glm(result)
    assert [table["between"] for table in recipe.options["interactions"]] == [["Age", "Use"]]
    assert error(result, frame) < 0.6 * error(fit("auto_tariff", frame, ROLES, tables=0), frame)
    assert run(recipe, read_data(recipe, Progress()), Progress()).predictions == approx(result.predictions)
    tariff = fit("tariff", frame, frequency=result.recipe.model_dump(mode="json"))
    assert np.std(np.log(tariff.predictions / result.predictions)) == approx(0, abs=1e-9)


def test_each_point_of_the_chart_is_a_tariff():
    frame = book(1, usual)
    chosen = fit("auto_tariff", frame, ROLES)
    added = values(chosen, "ladder", "added")
    assert values(chosen, "ladder", "explained")[0] == 0 < values(chosen, "ladder", "explained")[1]
    for size in range(3):
        assert set(as_glm(fit("auto_tariff", frame, ROLES, size=size)).roles.predictors) == set(added[1 : size + 1])


def test_the_users_terms_and_base_are_kept():
    frame = book(5, usual)
    given = {"Age": {"edges": [30.0, 70.0]}, "Colour": {"fixed": {"Red": 1.5}}, "CarAge": {"shape": "smooth"}}
    result = fit("auto_tariff", frame, ROLES, data={"base_levels": {"Use": "Business", "Colour": "Blue"}}, terms=given)
    assert {name: terms(result)[name] for name in given} == given
    red, blue = prices(result, frame, Colour=["Red", "Blue"])
    assert red / blue == approx(1.5)
    assert values(result, "relativities:Use", "relativity")[0] == 1


def test_what_an_offset_explains_is_not_fitted_again():
    frame = book(6, usual)
    frame["Known"] = usual(frame) - 0.4 * (frame.Use == "Business")
    result = fit("auto_tariff", frame, ROLES | {"offset": "Known"})
    assert values(result, "ladder", "added")[1] == "Use"
    assert error(result, frame) < 0.05


def test_a_control_is_fitted_in_full_and_is_no_rating_factor():
    frame = book(6, lambda frame: usual(frame) + 0.02 * (frame.CarAge % 3))
    result = fit("auto_tariff", frame.assign(Year=2020 + frame.CarAge % 3), ROLES | {"controls": ["Year"]})
    recipe = as_glm(result)
    assert "Year" not in recipe.roles.predictors and recipe.options["terms"]["Year"] == {"shape": "categories"}
    assert run(recipe, read_data(recipe, Progress()), Progress()).predictions == approx(result.predictions)


def test_hundreds_of_models_are_shrunk_towards_their_group_and_a_new_one_is_priced():
    random = np.random.default_rng(7)
    models = random.choice(400, 20_000, p=random.dirichlet(np.ones(400)))
    effects = 0.08 * (np.arange(400) % 10) + random.normal(0, 0.3, 400)
    frame = book(7, lambda frame: effects[models], len(models))
    frame = frame.assign(
        Model=[f"M{model}" for model in models], Group=models % 10, Postcode=random.integers(0, 300, len(models))
    )
    frame["Postcode"] = "P" + frame.Postcode.astype(str)
    result = fit("auto_tariff", frame, ROLES | {"predictors": ["Model", "Group", "Postcode"]})
    assert as_glm(result).roles.predictors == ("Model", "Group")
    assert len(set(values(result, "relativities:Model", "group"))) <= 20
    plain = fit("glm", frame, ROLES | {"predictors": ["Model", "Group"]}, terms={"Model": {"shape": "credibility"}})
    assert error(result, frame) < 1.05 * error(plain, frame)
    by_model = prices(result, frame, Model=["Unheard of", *frame.Model.unique()])
    assert by_model[0] == approx(np.exp(np.log(by_model[1:]).mean()), rel=0.02)


def test_latitude_and_longitude_become_a_map():
    random = np.random.default_rng(8)
    east, north = random.uniform(size=(2, 200)).round(3)[:, random.integers(0, 200, 12_000)]
    frame = book(8, lambda frame: 0.7 * np.sin(5 * east) * np.cos(4 * north)).assign(Longitude=east, GarageLat=north)
    result = fit("auto_tariff", frame, ROLES | {"predictors": ["Longitude", "GarageLat", "Colour"]})
    assert as_glm(result).options["surface"] == ["Longitude", "GarageLat"]
    assert error(result, frame) < 0.12
    tariff = fit("tariff", frame, frequency=result.recipe.model_dump(mode="json"))
    assert np.std(np.log(tariff.predictions / result.predictions)) < 0.03


def test_gaps_constants_copies_and_a_stray_value_do_no_harm():
    frame = book(9, usual)
    frame = frame.assign(Same=1, Copy=frame.Age, Text="one", Rare=np.arange(len(frame)) == 5)
    frame["Rare"] *= 1
    frame.loc[::20, "Value"] = np.nan
    frame.loc[7, "Value"] = 9e12
    result = fit("auto_tariff", frame, ROLES | {"predictors": [*PREDICTORS, "Same", "Copy", "Text", "Rare"]})
    assert error(result, frame) < 0.13


def test_a_gaussian_tariff_does_not_depend_on_the_units():
    frame = book(10, usual, 3000)
    frame["Score"] = usual(frame) + np.random.default_rng(0).normal(size=len(frame))
    roles = {"response": "Score", "predictors": PREDICTORS}
    small = fit("auto_tariff", frame, roles, family="gaussian")
    large = fit("auto_tariff", frame.assign(Score=1e6 * frame.Score), roles, family="gaussian")
    assert large.predictions / 1e6 == approx(small.predictions, abs=1e-3)
    assert np.std(small.predictions - usual(frame)) < 0.1
