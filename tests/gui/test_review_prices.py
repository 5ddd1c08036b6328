"""Caps, a lapse model and the export of prices, through the window."""

from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from pytest import approx

from engine import cli
from engine.core.recipe import write_recipe
from tests.gui.pricing_sheet import Sheet
from tests.motor_book import motor_files, review_recipe
from tests.support import write


def lapses(rows=4_000):
    random = np.random.default_rng(5)
    change = random.normal(0.03, 0.1, rows).round(3)
    return pd.DataFrame({"PriceChange": change, "Lapsed": (random.random(rows) < 0.2 + change).astype(int)})


def test_caps_are_typed_a_lapse_model_is_chosen_and_the_prices_are_exported(analyst, tmp_path):
    write_recipe(review_recipe(motor_files(tmp_path, in_force=800)), Path("Review.toml").absolute())
    assert cli.main(["run", "Review.toml", "--project", "review.lossworks"]) == 0
    analyst.open(Path("review.lossworks").absolute())
    analyst.choose("Review")
    sheet = Sheet(analyst, "Prices", "")
    sheet.enter(0, "target_change", "20%\n")
    sheet.enter(0, "max_decrease", "10%\n")
    capped = sheet.enter(0, "max_increase", "15%\n")
    assert 0.05 < capped.findings.value("achieved_change") < 0.15
    assert capped.findings.value("off_balance") == 0
    sheet.enter(0, "max_decrease", "-5%\n")
    assert sheet.pane.message.text() and analyst.space.run.result is capped
    explained = sheet.explain(0, "max_decrease", "As promised")
    assert explained.findings.table("price_limits")["max_decrease"].inputs[0].reason == "As promised"
    analyst.tab("Summary")
    analyst.click(analyst.space.view.answer_view.cures["target_out_of_reach"])
    assert analyst.space.run.result.findings.value("achieved_change") == approx(0.2)
    indicated = sheet.result().findings.value("indicated_change")
    Sheet(analyst, "Prices", "").delete(0, "target_change")
    assert analyst.space.run.result.findings.value("target_change") == indicated
    priced = Sheet(analyst, "Prices", "").enter(0, "target_change", "5%\n")

    # Expenses are typed here, and stored in the indication.
    expenses = Sheet(analyst, "Prices", "", grid=1)
    expenses.enter(0, "commission", "90%\n")
    assert expenses.pane.message.text()
    priced = expenses.enter(0, "commission", "10%\n")
    (indication,) = [run for run in analyst.space.state.project.runs if run.recipe.model == "indication"]
    assert indication.recipe.options["commission"] == 0.1
    assert priced.findings.value("indicated_change") == indication.result.findings.value("indicated_change") > indicated
    assert expenses.undo().findings.value("indicated_change") == indicated
    assert not analyst.space.state.project.out_of_date

    for name, reader in (("prices.csv", pd.read_csv), ("prices.xlsx", partial(pd.read_excel, engine="openpyxl"))):
        analyst.menu("File", "Export the renewal prices", tmp_path / name)
        rows = reader(tmp_path / name)
        assert rows["Price"].sum() == approx(priced.findings.value("renewal_premium"), abs=0.01 * len(rows))
        assert (rows["Price"] == rows["Price"].round(2)).all()
        change = rows["Price"] / rows["CurrentPremium"] - 1
        assert change.between(-0.1 - 1e-12, priced.recipe.options["max_increase"] + 1e-12).all()
        assert list(rows["Change %"]) == approx(list(100 * change), abs=0.0051)
        assert rows["Held by"].notna().sum() == priced.findings.value("renewals_capped") > 0

    path = write(lapses(), "lapses.csv")
    analyst.open(path)
    lapse_model = analyst.fit("Models", "GLM")
    # The project holds the model and its data.
    path.unlink()
    analyst.choose("Review")
    retained = analyst.fit(lapse=lapse_model.name, indication=indication.name)
    assert retained.findings.value("retention") == approx(0.75, abs=0.03)
    assert analyst.page("Impact", "Retention").page.tables[1]["offer"].values[-1] == "New premiums"
    review = analyst.space.run
    assert lapse_model.name in [source.name for source in analyst.space.state.project.sources(review)]
    assert not analyst.space.state.project.out_of_date
