"""From the presets to a tariff, with a control, zones and groups, by mouse."""

import numpy as np
import openpyxl
import pandas as pd
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFileDialog, QToolButton
from pytest import approx

from tests.support import notes, values, write
from tests.zoned_book import zoned_book


def book():
    frame = zoned_book(8_000).drop(columns=["place", "vehicle"]).rename(columns={"Claims": "ClaimCount"})
    years = 2023 + frame.index % 3
    amounts = np.random.default_rng(0).gamma(2 * frame.ClaimCount, 500) * 1.2 ** (years - 2023)
    return frame.assign(Year=years, ClaimAmount=amounts.round(2))


def test_the_presets_make_a_tariff_at_the_latest_year_s_level(analyst):
    frame = book()[["Driver", "Power", "Year", "Exposure", "ClaimCount", "ClaimAmount"]]
    analyst.open(write(frame))
    frequency = analyst.fit("Models", "Claim frequency")
    assert (frequency.recipe.model, values(frequency, "controls", "level")) == ("auto_tariff", ["2025"])
    severity = analyst.fit("Models", "Claim severity")
    assert analyst.settings().basic.fields["controls"].value() == ("Year",)
    analyst.tab("Tables")
    edited = analyst.use("apply")
    assert (edited.recipe.model, edited.recipe.options["cap_large_losses"]) == ("glm", True)
    assert edited.predictions == approx(severity.predictions, rel=0.01, nan_ok=True)

    tariff = analyst.fit("Models", "Tariff")
    assert tariff.recipe.options["severity"]["model"] == "glm"
    assert {table.name for table in tariff.fitted.scorer.tables} == {"Driver", "Power"}
    assert tariff.findings.value("premium") == approx(3 * frame.ClaimAmount[frame.Year == 2025].sum(), rel=0.05)
    analyst.menu("Data", "Score", write("Driver,Power,Exposure\nOld,100,1\n", "new.csv"))
    assert analyst.space.dataset.frame.prediction[0] > 0


def test_a_control_is_ticked_in_a_glm_s_form(analyst):
    analyst.open(write(book()[["Driver", "Year", "Exposure", "ClaimCount"]]))
    analyst.menu("Models", "GLM")
    form = analyst.settings()
    analyst.click(form.more)
    form.advanced.fields["controls"].widget.entries["Year"].setCheckState(0, Qt.CheckState.Checked)
    result = analyst.fit()
    assert (result.recipe.roles.predictors, result.recipe.roles.controls) == (("Driver",), ("Year",))
    assert "Year at 2025" in notes(result)


def test_zones_and_groups_are_mapped_exported_added_saved_and_scored(analyst, new_analyst, tmp_path):
    analyst.open(write(book()))
    territory = analyst.fit("Models", "Territory zones", zones="4")
    assert analyst.tab("Map").chart.isVisible()
    analyst.menu("File", "Export run to", "zones.xlsx")
    workbook = openpyxl.load_workbook("zones.xlsx")
    assert workbook["Map"]._charts and any("P007" in row for row in workbook["Table"].values)
    analyst.use("add")
    analyst.fit("Models", "Vehicle groups", groups="3")
    analyst.tab("Groups")
    analyst.use("add")

    frequency = analyst.fit("Models", "Claim frequency")
    assert frequency.recipe.roles.predictors == ("Driver", "Zone", "Model group")
    assert values(frequency, "zones:Zone", "zone") == values(territory, "codes", "zone")
    tariff = analyst.fit("Models", "Tariff")
    assert np.all(np.diff(values(tariff, "factors:Zone", "relativity")) >= 0)
    analyst.menu("File", "Save project", tmp_path / "zoned.lossworks")
    analyst.finish()

    analyst = new_analyst()
    analyst.open(tmp_path / "zoned.lossworks")
    analyst.choose("Tariff")
    header = "Postcode,Lon,Lat,Model,Power,Driver,Exposure\n"
    new = header + "P000,,,New,60,Old,1\nQ,3,50,New,60,Old,1\nP000,,,Newer,200,Old,1\n"
    analyst.menu("Data", "Score", write(new, "new.csv"))
    known, nearest, powerful = analyst.space.dataset.frame.prediction
    assert known == nearest < powerful


def test_neighbours_are_chosen_in_the_form_and_the_step_is_in_the_data_menu(analyst, monkeypatch):
    analyst.open(write(book().drop(columns=["Lon", "Lat"])))
    pairs = write(pd.DataFrame({"Code": ["P001", "P002"], "Next to": ["P002", "P999"]}), "neighbours.csv")
    analyst.menu("Models", "Territory zones")
    monkeypatch.setattr(QFileDialog, "getOpenFileNames", lambda *_: ([str(pairs)], ""))
    analyst.click(analyst.settings().basic.fields["neighbours"].widget.findChild(QToolButton))
    assert "P999" in values(analyst.fit(), "codes", "code")
    analyst.tab("Zones")
    analyst.use("add")
    assert "Zone" in analyst.space.dataset.names
    frame = analyst.step("Add zones or groups", column="Model", zones="3", name="Band")
    assert list(frame.Band.cat.categories) == ["Band 1", "Band 2", "Band 3"]
