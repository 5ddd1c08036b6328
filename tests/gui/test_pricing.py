import numpy as np
import openpyxl
import pytest
from PySide6.QtCore import QPointF, Qt
from pytest import approx

from tests.gui.pricing_sheet import Sheet
from tests.support import coefficients, values, write


@pytest.fixture
def frequency(analyst, motor):
    analyst.open(write(motor.assign(Premium=300 * motor.Exposure, Year=2024 + motor.index % 2)))
    return analyst.plain_glm("Claim frequency")


def test_levels_are_merged_based_and_split_on_the_chart(analyst, frequency):
    analyst.pick(analyst.page("Relativities", "Area"), 2, 3)
    merged = analyst.use("merge")
    relativities = values(merged, "relativities:Area", "relativity")
    assert relativities[2] == relativities[3] == 1
    # The previous fit is restated against the average of the merged base.
    before = np.array(values(frequency, "relativities:Area", "relativity"))
    merged_base = np.average(before[2:], weights=values(frequency, "relativities:Area", "exposure")[2:])
    assert np.allclose(values(merged, "relativities:Area", "previous"), before / merged_base)
    assert all(word in analyst.space.view.change.text() for word in ("deviance +", "AIC", "cross-validated"))
    analyst.pick(analyst.space.view.page_view, 1)
    assert values(analyst.use("base"), "relativities:Area", "relativity")[1] == 1
    analyst.pick(analyst.space.view.page_view, 3)
    assert "Area[Town]" in coefficients(analyst.use("split"))


def test_shapes_edges_and_ticks_refit_at_once(analyst, frequency):
    assert analyst.shape("DriverAge", "Penalised smooth").findings.value("edf:DriverAge") > 1
    analyst.shape("NoClaimsYears", "Bands")
    analyst.shape("NoClaimsYears", "Bands, knots or degree", "2")
    chart = analyst.page("Relativities", "NoClaimsYears").chart
    (edge,) = chart.chart.edges.at
    height = chart.box.viewRect().center().y()
    analyst.drag(chart, QPointF(edge - 0.5, height), QPointF(1.5, height))
    assert "NoClaimsYears[< 2]" in coefficients(analyst.space.run.result)
    analyst.space.form.columns.entries["Colour"].setCheckState(0, Qt.CheckState.Unchecked)
    analyst.wait()
    assert "Colour" not in values(analyst.space.run.result, "coefficients", "term")
    analyst.tab("Tests")
    analyst.use("add_one")
    view = analyst.space.view.page_view
    view.tables[0].selectRow(view.page.tables[0]["change"].values.index("Add Colour"))
    assert "Colour" in values(analyst.use("apply"), "coefficients", "term")


def test_interactions_a_map_and_stability_are_in_the_form(analyst, frequency):
    form = analyst.space.form
    analyst.click(form.more)
    pairs = form.advanced.fields["interactions"].widget
    for side, name in zip(pairs.sides, ("Fuel", "Area"), strict=True):
        side.setCurrentText(name)
    analyst.click(pairs.add_button)
    for name in ("DriverAge", "VehicleAge"):
        form.advanced.fields["surface"].widget.entries[name].setCheckState(0, Qt.CheckState.Checked)
    analyst.enter(form.advanced, stability="Year")
    analyst.fit()
    assert analyst.page("Relativities", "Fuel by Area").page.tables[0].heat
    assert analyst.tab("Map").chart.isVisible()
    assert [column.title for column in analyst.page("Stability", "Area").page.tables[0].columns] == [
        "Area",
        "All",
        "2024",
        "2025",
    ]
    analyst.menu("File", "Export run to", "out.xlsx")
    assert openpyxl.load_workbook("out.xlsx")["Map"]._charts


@pytest.fixture
def hidden_interaction(analyst, motor):
    risky = (motor.DriverAge < 35) & (motor.Fuel == "Diesel")
    analyst.open(
        write(motor.assign(ClaimCount=np.random.default_rng(0).poisson(motor.Exposure * np.where(risky, 2.5, 0.5))))
    )


def test_what_the_glm_missed_is_named_and_added_with_a_click(analyst, hidden_interaction):
    before = analyst.plain_glm("Claim frequency")
    analyst.menu("Models", "What did my GLM miss")
    view = analyst.space.view.page_view
    assert view.page.tables[0]["table"].values[0] == "DriverAge by Fuel"
    assert "Fuel is Diesel" in view.page.tables[0]["finding"].values[0]
    view.tables[0].selectRow(0)
    assert analyst.use("apply").findings.value("holdout_deviance") < before.findings.value("holdout_deviance") - 10


def test_the_automatic_tariff_opens_as_an_ordinary_glm(analyst, hidden_interaction):
    automatic = analyst.fit("Models", "Automatic tariff")
    assert "DriverAge by Fuel" in values(automatic, "tariff_tables", "table")
    analyst.tab("Tables")
    glm = analyst.use("apply")
    assert (glm.recipe.model, len(analyst.space.state.project.runs)) == ("glm", 2)
    assert glm.predictions == approx(automatic.predictions)


def test_from_a_dragged_cap_to_a_tariff_workbook(analyst, frequency, motor):
    analyst.fit("Data", "Large losses")
    chart = analyst.tab("Mean excess").chart
    height = chart.box.viewRect().center().y()
    analyst.drag(chart, QPointF(chart.handle.value(), height), QPointF(4000, height))
    cap = analyst.use("cap").findings.value("threshold")
    assert analyst.space.dataset.frame.ClaimAmount.max() == cap == approx(4000, rel=0.05)
    analyst.plain_glm("Claim severity")
    tariff = analyst.fit("Models", "Tariff", premium="Premium")
    assert values(tariff, "base_rate", "value")[1] == approx(
        motor.ClaimAmount.sum() / motor.ClaimAmount.clip(upper=cap).sum()
    )
    sheet = Sheet(analyst, "Factor tables", "Area")
    sheet.enter(0, "relativity", "1.3\n")
    adjusted = sheet.explain(0, "relativity", "Competitor review")
    assert values(adjusted, "factors:Area", "relativity")[0] == 1.3
    assert adjusted.findings.value("premium") == approx(tariff.findings.value("premium"))
    analyst.menu("File", "Export run to", "out.xlsx")
    book = openpyxl.load_workbook("out.xlsx")
    assert {"Factor tables", "Quote", "Sample policies", "Impact", "Ledger"} < set(book.sheetnames)
    assert any("Competitor review" in row for row in book["Base rate"].values)
