"""Zones once they are added, and the pages of the models that use them."""

import numpy as np
import pandas as pd
from pytest import approx

from engine.core.formats import format_for
from tests.support import fit, values, write
from tests.zoned_book import zoned_book


def test_a_glm_after_the_zones_takes_them_in_the_place_of_their_code(analyst):
    analyst.open(write(zoned_book(4000)[["Postcode", "Lon", "Lat", "Driver", "Exposure", "Claims"]]))
    analyst.fit("Models", "Territory zones", zones="4")
    analyst.tab("Zones")
    analyst.use("add")
    assert "Added" in analyst.window.statusBar().currentMessage()
    assert analyst.fit("Models", "GLM").recipe.roles.predictors == ("Driver", "Zone")


def test_the_automatic_tariff_keeps_modest_zones_and_drops_those_of_noise():
    random = np.random.default_rng(1)
    codes = random.integers(0, 60, 6000)
    roles = {"response": "Claims", "predictors": ["Zone"]}
    steps = [{"kind": "zones", "column": "Code", "zones": 20}]
    for spread, is_kept in ((0.25, True), (0, False)):
        rates = 0.2 * np.exp(random.normal(0, spread, 60))
        book = pd.DataFrame({"Code": [f"C{code}" for code in codes], "Claims": random.poisson(rates[codes])})
        tariff = fit("auto_tariff", book, roles, steps=steps)
        assert (values(tariff, "tariff_tables", "treatment") != ["Dropped"]) == is_kept


def test_the_previous_fit_is_restated_to_a_new_base(analyst, motor):
    analyst.open(write(motor[["Exposure", "ClaimCount", "Area"]]))
    before = values(analyst.plain_glm("Claim frequency"), "relativities:Area", "relativity")
    analyst.settings()
    rebased = analyst.shape("Area", "Base level", "Rural")
    after = values(rebased, "relativities:Area", "relativity")
    assert after != approx(before)
    assert values(rebased, "relativities:Area", "previous") == approx(after, rel=1e-5)


def test_small_percentages_are_told_apart():
    shares = [0, 0.00279, 0.00325]
    assert list(map(format_for("percent", shares).text, shares)) == ["0.000%", "0.279%", "0.325%"]
    assert format_for("percent", [0.003, 0.25]).text(0.003) == "0.3%"
