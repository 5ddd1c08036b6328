import pytest
from PySide6.QtCore import Qt
from pytest import approx

from tests.gui.pricing_sheet import Sheet
from tests.support import values, write


@pytest.fixture
def frequency(analyst, motor):
    analyst.open(write(motor[["Exposure", "ClaimCount", "ClaimAmount", "Area", "DriverAge", "Fuel"]]))
    return analyst.plain_glm("Claim frequency")


def area(result, table="relativities"):
    return values(result, f"{table}:Area", "relativity")


def test_relativities_are_typed_explained_rebased_and_freed(analyst, frequency):
    sheet = Sheet(analyst, "Relativities", "Area")
    assert area(sheet.paste_at(0, "relativity", "1.5\n0.8\n"))[:2] == approx([1.5, 0.8])
    assert area(sheet.undo()) == approx(area(frequency))
    sheet.enter(0, "relativity", "1.6\n")
    fixed = sheet.explain(0, "relativity", "As filed")
    assert "City fixed at 1.6 (As filed)" in dict(fixed.findings.assumptions)["Terms"]
    sheet.enter(1, "relativity", "0\n")
    assert sheet.pane.message.text() and analyst.space.run.result is fixed

    analyst.settings()
    rebased = analyst.shape("Area", "Base level", "Rural")
    assert area(rebased)[1] == 1 and rebased.predictions == approx(fixed.predictions, rel=1e-6)
    sheet.undo()
    assert area(Sheet(analyst, "Relativities", "Area").delete(0, "relativity")) == approx(area(frequency))


def test_band_edges_are_pasted_typed_over_and_deleted(analyst, frequency):
    sheet = Sheet(analyst, "Relativities", "DriverAge", grid=-1)

    def edges(result):
        return list(result.recipe.options["terms"]["DriverAge"]["edges"])

    assert edges(sheet.paste_at(0, "edge", "60\n25\n40\n")) == [25, 40, 60]
    sheet = Sheet(analyst, "Relativities", "DriverAge", grid=-1)
    assert edges(sheet.enter(1, "edge", "45\n")) == [25, 45, 60]
    explained = sheet.explain(1, "edge", "As filed")
    assert explained.findings.table("edges:DriverAge")["edge"].inputs[1].reason == "As filed"
    assert edges(sheet.delete(0, "edge")) == [45, 60]
    assert edges(sheet.undo()) == [25, 45, 60]


def test_a_cure_is_a_click_and_one_step_to_undo(analyst, motor):
    analyst.open(write(motor[["Exposure", "ClaimCount", "Area"]].assign(Sex=["M", "F"] * 1500)))
    analyst.plain_glm("Claim frequency")
    analyst.click(analyst.space.view.answer_view.cures["sensitive_factor"])
    assert analyst.space.run.recipe.roles.predictors == ("Area",)
    analyst.menu("Edit", "Undo")
    assert "sensitive_factor" in analyst.space.view.answer_view.cures


def test_the_cure_for_a_large_loss_adds_a_step(analyst, motor):
    amounts = motor.ClaimAmount.where(motor.ClaimAmount < motor.ClaimAmount.max(), 3e6)
    analyst.open(write(motor[["ClaimCount", "Area"]].assign(ClaimAmount=amounts)))
    analyst.plain_glm("Claim severity")
    analyst.click(analyst.space.view.answer_view.cures["dominant_claim"])
    assert analyst.space.dataset.frame.ClaimAmount.max() < 100_000
    assert "dominant_claim" not in analyst.space.view.answer_view.cures


def test_a_tariff_is_overridden_and_rounded_in_its_grids(analyst, frequency):
    tariff = analyst.fit("Models", "Tariff")
    sheet = Sheet(analyst, "Factor tables", "Area")
    pasted = sheet.paste_at(0, "relativity", "1.33\n0.81\n")
    assert area(pasted, "factors")[:2] == approx([1.33, 0.81])
    assert pasted.findings.value("premium") == approx(tariff.findings.value("premium"))
    assert "no_reason" in [check.id for check in pasted.findings.checks]
    assert area(sheet.delete(1, "relativity"), "factors")[1] == area(tariff, "factors")[1]
    sheet.explain(0, "relativity", "Market")

    sheet.grid.clearSelection()
    assert area(analyst.use("round"), "factors")[0] == approx(1.35)
    log = Sheet(analyst, "Factor tables", "Area", grid=1)
    rounded = log.enter(1, "value", "0.1\tTidy\n")
    assert area(rounded, "factors")[0] == approx(1.3)
    assert values(rounded, "adjustments", "reason") == ["Market", "Tidy"]
    assert "no_reason" not in [check.id for check in rounded.findings.checks]


def test_an_override_whose_table_has_gone_is_removed_with_a_click(analyst, frequency):
    analyst.fit("Models", "Tariff")
    Sheet(analyst, "Factor tables", "Area").enter(0, "relativity", "1.3\n")
    Sheet(analyst, "Factor tables", "Fuel").enter(0, "relativity", "1.1\n")
    analyst.choose("Claim frequency")
    analyst.settings().columns.entries["Area"].setCheckState(0, Qt.CheckState.Unchecked)
    analyst.wait()
    analyst.choose("Tariff")
    analyst.wait()
    analyst.tab("Base rate")
    assert values(analyst.space.run.result, "adjustments", "lapsed") == [1, 0]
    assert values(analyst.use("remove_lapsed"), "adjustments", "table") == ["Fuel"]
    assert not analyst.space.view.page_view.buttons
