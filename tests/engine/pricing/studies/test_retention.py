"""A lapse model of one book, asked about the renewals of another."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.opening import read_data
from engine.pricing.review.retention import Retention
from engine.run import run
from tests.support import SHARED, needs_shared, read, recipe_for

AGES = np.array([25.0, 40, 70])
CURRENT = np.array([300.0, 500, 700])
OFFERED = CURRENT * [1.2, 1, 0.9]


def chance_of_lapse(age, change):
    return expit(-1 + 4 * change - 0.02 * age)


def lapse_book(rows=20_000):
    random = np.random.default_rng(3)
    age = random.integers(20, 80, rows)
    old = random.uniform(200, 900, rows).round(2)
    change = random.normal(0.05, 0.12, rows).round(4)
    lapsed = (random.random(rows) < chance_of_lapse(age, change)).astype(int)
    return pd.DataFrame({"Age": age, "LastPremium": old, "NewPremium": old * (1 + change), "Lapsed": lapsed}), change


def ready(content, predictors, renewals, current=CURRENT, response="Lapsed", steps=None):
    recipe = recipe_for("glm", content, roles={"response": response, "predictors": predictors}, steps=steps)
    data = read_data(recipe, Progress())
    return Retention.of(recipe, data, run(recipe, data, Progress()), read(renewals, "renewals.csv"), current)


@pytest.mark.parametrize("form", ["share", "per cent", "ratio", "derived", "renewed"])
def test_the_true_retention_comes_back_however_the_price_is_stated(form):
    book, change = lapse_book()
    more = {}
    if form == "derived":
        more["steps"] = [{"kind": "derive", "name": "PriceChange", "formula": "NewPremium / LastPremium"}]
    elif form == "renewed":
        book = book.assign(PriceChange=100 * change, Renewed=1 - book.pop("Lapsed"))
        more["response"] = "Renewed"
    else:
        stated = {"share": change, "per cent": 100 * change, "ratio": 1 + change}[form]
        book = book[["Age", "Lapsed"]].assign(PriceChange=stated)
    retention = ready(book, ["Age", "PriceChange"], pd.DataFrame({"age": AGES, "Use": "Social"}), **more)
    stays, _ = retention.at(OFFERED, Progress())
    assert stays == pytest.approx(1 - chance_of_lapse(AGES, OFFERED / CURRENT - 1), abs=0.015)


def test_a_column_that_the_renewals_lack_is_averaged_over():
    book, change = lapse_book()
    current = np.full(5_000, 400.0)
    renewals = pd.DataFrame({"Premium": current, "Use": "Social"})
    retention = ready(book.assign(PriceChange=change), ["Age", "PriceChange"], renewals, current)
    stays, _ = retention.at(1.1 * current, Progress())
    assert stays.mean() == pytest.approx(1 - chance_of_lapse(book["Age"], 0.1).mean(), abs=0.008)
    assert "have no Age" in retention.findings.notes[0].text


def test_a_model_without_the_price_or_not_of_yes_and_no_is_refused():
    book, _ = lapse_book(500)
    renewals = pd.DataFrame({"Age": AGES, "Use": "Social"})
    with pytest.raises(InputError, match="takes no notice of the price"):
        ready(book, ["Age", "LastPremium"], renewals)
    with pytest.raises(InputError, match="not a model of yes and no"):
        ready(book, ["NewPremium"], renewals, response="LastPremium")


@needs_shared
def test_a_real_book_at_its_own_prices_keeps_those_who_stayed():
    path = SHARED / "books" / "motor_lapse.csv.gz"
    book = pd.read_csv(path)
    steps = [{"kind": "derive", "name": "Rise", "formula": "prem_final / prem_last"}]
    predictors = ["Rise", "prem_market", "polholder_age", "polholder_BMCevol"]
    current = book["prem_last"].to_numpy()
    retention = ready(path, predictors, book.drop(columns=["lapse", "prem_final"]), current, "lapse", steps)
    stays, _ = retention.at(book["prem_final"].to_numpy(), Progress())
    assert stays.mean() == pytest.approx(1 - book["lapse"].mean(), abs=1e-6)
    assert retention.at(1.1 * book["prem_final"].to_numpy(), Progress())[0].mean() < stays.mean()
