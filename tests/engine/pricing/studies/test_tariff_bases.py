"""A change of base level moves no price, and an adjustment never moves to another address."""

import pytest
from pytest import approx

from engine.core.errors import InputError
from engine.core.model import TYPED, Edit
from engine.core.progress import Progress
from engine.core.results import Entry
from engine.opening import read_data
from engine.pricing.studies.tariff import Tariff
from engine.run import run
from tests.support import fit, recipe_for, values

ROLES = {"response": "ClaimCount", "exposure": "Exposure", "predictors": ["Area", "DriverAge", "Fuel"]}
BANDS = {"terms": {"DriverAge": {"edges": [30, 45, 60]}}}
MODELS = {
    "main effects": BANDS,
    "interaction": BANDS | {"interactions": [{"between": ["Area", "DriverAge"]}]},
    "shrunk interaction": BANDS | {"interactions": [{"between": ["Area", "DriverAge"], "credibility": True}]},
}


@pytest.fixture(scope="module")
def book(motor):
    areas = motor.Area.cat.codes % 3
    return motor[["ClaimCount", "Exposure", "DriverAge"]].assign(
        Area=areas.map({0: "East", 1: "North", 2: "South"}),
        Fuel=["Diesel" if row % 3 else "Petrol" for row in motor.index],
    )


def frequency(options, **bases):
    return {"model": "glm", "roles": ROLES, "options": options, "data": {"path": "data.csv", "base_levels": bases}}


def adjusted(book, glm, *edits, **options):
    """The tariff after some uses of its tools, each a table, a tool, rows and answers."""
    recipe = recipe_for("tariff", book, frequency=glm, **options)
    dataset = read_data(recipe, Progress())
    result = run(recipe, dataset, Progress())
    for table, tool, rows, *answers in edits:
        page = next(page for page in result.findings.pages if page.name == table)
        edit = Edit(tool, page, dataset, tuple((row, 0) for row in rows))
        if tool == "override":
            inputs = page.tables[0]["relativity"].inputs
            entries = tuple(Entry(inputs[row].address, float(answers[0]), "Judgement") for row in rows)
            edit = Edit(TYPED, page, dataset, entries=entries)
        elif tool == "round":
            recipe = Tariff(**recipe.options).revise(recipe, edit)
            page = next(page for page in run(recipe, dataset, Progress()).findings.pages if page.name == table)
            step = page.tables[1]["value"].inputs[page.tables[1].rows - 1]
            edit = Edit(TYPED, page, dataset, entries=(Entry(step.address, float(answers[0])),))
        recipe = Tariff(**recipe.options).revise(recipe, edit)
        result = run(recipe, dataset, Progress())
    return result


def refitted(result, book, glm):
    return fit("tariff", book, **result.recipe.options | {"frequency": glm})


def warnings(result):
    return " ".join(note.text for note in result.findings.notes if note.level == "warning")


@pytest.mark.parametrize("rebalance", [True, False])
@pytest.mark.parametrize("model", ["main effects", "interaction"])
def test_a_change_of_base_moves_no_price(book, model, rebalance):
    edits = [
        ("Area", "override", [1], "0.8"),
        ("DriverAge", "smooth", []),
        ("DriverAge", "round", [], "0.05"),
        ("Area", "override", [2], "1.1"),
    ]
    if model == "interaction":
        edits += [("Area by DriverAge", "override", [0], "1.4"), ("Area by DriverAge", "round", [], "0.1")]
    before = adjusted(book, frequency(MODELS[model], Area="South", DriverAge="60+"), *edits, rebalance=rebalance)
    assert values(before, "factors:Area", "relativity")[1:] == [0.8, 1.1]
    after = refitted(before, book, frequency(MODELS[model], Area="East", DriverAge="30 to < 45"))
    assert values(after, "factors:Area", "fitted")[0] == 1
    assert after.predictions == approx(before.predictions, rel=1e-6)


@pytest.mark.parametrize("model", MODELS)
def test_adjustments_made_against_different_bases_each_keep_their_own(book, model):
    first = adjusted(book, frequency(MODELS[model], Area="South"), ("Area", "override", [1], "0.8"))
    stated = first.recipe.options["adjustments"]
    second = adjusted(book, frequency(MODELS[model], Area="East"), ("Area", "override", [2], "1.5"), adjustments=stated)
    assert values(second, "factors:Area", "relativity")[2] == approx(1.5, rel=1e-12)
    assert [text.split(",")[0] for text in values(second, "adjustments", "base")] == ["Area South", "Area East"]
    back = refitted(second, book, frequency(MODELS[model], Area="South"))
    assert values(back, "factors:Area", "relativity")[1] == approx(0.8, rel=1e-12)
    assert back.predictions == approx(second.predictions, rel=1e-4)


def test_merging_levels_in_the_model_keeps_an_override_on_its_own_level(book):
    before = adjusted(book, frequency(BANDS, Area="South"), ("Area", "override", [1], "0.8"))
    merged = {"terms": BANDS["terms"] | {"Area": {"groups": {"Both": ["East", "North"]}}}}
    after = refitted(before, book, frequency(merged, Area="Both"))
    east, north, south = values(after, "factors:Area", "relativity")
    assert (east, north / south) == approx((1, 0.8))


def test_an_adjustment_whose_address_has_gone_is_listed_and_not_moved(book):
    edits = [("DriverAge", "override", [0, 1], "2"), ("Fuel", "override", [1], "3"), ("Area", "override", [1], "0.8")]
    before = adjusted(book, frequency(BANDS, Area="South", DriverAge="60+"), *edits)
    glm = frequency({"terms": {"DriverAge": {"edges": [30, 50, 60]}}}, DriverAge="60+")
    glm["roles"] = ROLES | {"predictors": ["Area", "DriverAge"]}
    after = refitted(before, book.replace({"Area": {"South": "West"}}), glm)
    assert values(after, "factors:DriverAge", "relativity") == [2, *values(after, "factors:DriverAge", "fitted")[1:]]
    assert values(after, "factors:Area", "relativity") == values(after, "factors:Area", "fitted")
    for gone in ("30 to < 45", "no table Fuel", "Area South"):
        assert gone in warnings(after)
        assert gone in " ".join(values(after, "adjustments", "lapse"))
    page = next(page for page in after.findings.pages if page.tab == "Base rate")
    tidied = Tariff(**after.recipe.options).revise(after.recipe, Edit(page.tools[0].key, page, None))
    assert [adjustment["table"] for adjustment in tidied.options["adjustments"]] == ["DriverAge"]


def test_an_adjustment_that_states_no_base_is_against_the_present_one(book):
    override = {"table": "Area", "action": "override", "levels": ["North"], "value": 0.8, "reason": "Market"}
    result = fit("tariff", book, frequency=frequency(BANDS, Area="East"), adjustments=[override])
    assert values(result, "factors:Area", "relativity")[:2] == [1, 0.8]
    with pytest.raises(InputError, match="Nort"):
        fit("tariff", book, frequency=frequency(BANDS), adjustments=[override | {"levels": ["Nort"]}])
