from pathlib import Path

import pandas as pd
from pytest import approx

from engine.cli import main
from engine.core.recipe import write_recipe
from engine.data.sample_review import CURRENT_TARIFF
from tests.gui.pricing_sheet import Sheet
from tests.motor_book import motor_files, review_recipe
from tests.support import values

TAB = "Rating tables"


def selected(result, factor, key="relativity"):
    return values(result, f"factors::{factor}", key)


def test_tables_are_selected_restricted_kept_and_exported(analyst, tmp_path):
    write_recipe(review_recipe(motor_files(tmp_path), tariff_form="one_set"), tmp_path / "review.toml")
    assert main(["run", str(tmp_path / "review.toml"), "--project", "first.lossworks"]) == 0
    analyst.open(Path("first.lossworks").absolute())
    analyst.choose("review")
    start = analyst.space.run.result
    analyst.page("Tariff", "In full")
    analyst.use("keep_version", "As indicated")

    moved = Sheet(analyst, TAB, "DriverAge", grid=1).enter(0, "share", "50%\n")
    current, indicated = (selected(start, "DriverAge", key)[0] for key in ("current", "indicated"))
    assert selected(moved, "DriverAge")[0] == approx((current + indicated) / 2, abs=1e-4)
    sheet = Sheet(analyst, TAB, "DriverAge")
    sheet.paste_at(0, "relativity", "2.1\n1.9\n")
    typed = sheet.explain(0, "relativity", "Market")
    assert selected(typed, "DriverAge")[:2] == [2.1, 1.9]
    assert typed.findings.table("factors::DriverAge")["relativity"].inputs[0].reason == "Market"

    analyst.page(TAB, "NoClaimsYears")
    restricted = analyst.use("restrict:NoClaimsYears", "Promised to customers")
    assert ("Why NoClaimsYears is restricted", "Promised to customers") in restricted.findings.assumptions
    assert selected(restricted, "NoClaimsYears") == list(CURRENT_TARIFF["NoClaimsYears"].values())
    analyst.page(TAB, "VehicleGroup")
    banned = analyst.use("ban:VehicleGroup", "")
    assert banned.findings.value("achieved_change") == approx(start.findings.value("achieved_change"))
    assert "VehicleGroup" in values(banned, "version_tables", "table")

    analyst.menu("File", "Export the rating tables", Path("tables.csv"))
    tables = pd.read_csv("tables.csv")
    assert "VehicleGroup" not in set(tables.Factor)
    assert list(tables.Relativity) == approx(values(banned, "tariff_list", "relativity"), rel=1e-14)

    analyst.menu("File", "Save project as", tmp_path / "review.lossworks")
    analyst.open(tmp_path / "review.lossworks")
    analyst.choose(banned.name)
    view = analyst.page("Tariff", "Versions")
    view.tables[0].selectRow(1)
    assert selected(analyst.use("use_version"), "DriverAge", "current") == approx(selected(start, "DriverAge"))
