"""Each peril's cap, development and trend, through the real widgets."""

from pathlib import Path

import openpyxl
from pytest import approx

from engine.prepare.perils import basis_of, perils_of
from tests.gui.sheets import Sheet
from tests.motor_book import motor_files
from tests.support import write

POLICIES = "PolicyNo,Year,Area,TheftPremium\n1,2022,A,5\n2,2022,B,0\n1,2023,A,5\n2,2023,B,0\n"
CLAIMS = "PolicyNo,Year,Peril,Incurred\n1,2022,Injury,900\n2,2023,Injury,600\n1,2023,Theft,100\n"


def peril(analyst, name):
    return next(peril for peril in perils_of(analyst.space.dataset) if peril.name == name)


def test_the_steps_are_added_by_their_forms_and_typed_over_in_the_table(analyst, tmp_path):
    files = motor_files(tmp_path, in_force=600)
    analyst.open(files.policies)
    analyst.step("Earn", by_year=True)
    analyst.step("Join", files.claims, by_peril=True)
    analyst.step("Count each policy once")
    analyst.step("Cap each peril", caps="20000")
    analyst.step("Develop each peril", factors="1.5")
    analyst.step("Trend each peril", effective="2027-04-01", severity="8%")
    analyst.step("Cap each peril", loadings="10%")
    first = perils_of(analyst.space.dataset)[0]
    assert (first.cap, first.record.development.typed, first.record.trend.severity.selected) == (
        20000,
        {2026: 1.5},
        0.08,
    )
    assert first.loading == approx(0.1) and len(analyst.space.dataset.steps) == 6
    assert str(basis_of(analyst.space.dataset).cost_level) == "2028-04-01"

    analyst.fit("Data", "Perils")
    before = analyst.space.run.result.findings.value("cost")
    result = Sheet(analyst, "Perils").type("Injury", "Severity trend", "12%", reason="Court awards")
    assert peril(analyst, "Injury").record.trend.severity.selected == 0.12 and result.findings.value("cost") > before
    Sheet(analyst, "Development", "Factors by year").type("2025", "Theft", "1.1")
    assert peril(analyst, "Theft").record.development.typed == {2025: 1.1}
    analyst.menu("Edit", "Undo")
    assert not peril(analyst, "Theft").record.development.typed

    analyst.menu("File", "Export run to", Path("perils.xlsx").absolute())
    cells = [cell for sheet in openpyxl.load_workbook("perils.xlsx") for row in sheet.iter_rows() for cell in row]
    assert any("Court awards" in cell.comment.text for cell in cells if cell.comment)
    assert Sheet(analyst, "Perils").delete("Injury", "Severity trend").findings.value("cost") < result.findings.value(
        "cost"
    )


def test_cover_is_typed_and_a_column_that_is_not_there_is_refused(analyst):
    analyst.open(write(POLICIES))
    analyst.step("Join", write(CLAIMS, "claims.csv"), by_peril=True)
    analyst.fit("Data", "Perils")
    assert peril(analyst, "Theft").cover == "TheftPremium"
    Sheet(analyst, "Perils").type("Theft", "Cover", "All rows")
    assert peril(analyst, "Theft").cover is None
    sheet = Sheet(analyst, "Perils")
    sheet.type("Theft", "Cover", "Nothing")
    assert "Nothing" in sheet.grid.problem()[1]


def test_a_peril_follows_its_reserving_run(analyst):
    analyst.open(write("Origin,12,24,36\n2021,100,150,165\n2022,110,165,\n2023,120,,\n", "triangle.csv"))
    analyst.fit("Reserving", "Chain ladder")
    analyst.open(write(POLICIES))
    analyst.step("Join", write(CLAIMS, "claims.csv"), by_peril=True)
    frame = analyst.step("Develop a peril by a run", peril="Injury")
    assert frame["ClaimAmount"].tolist() == approx([990, 0, 100, 600 * 1.65])
    analyst.choose("Chain ladder")
    Sheet(analyst, "Development").type("Selected", "12-24", "2")
    analyst.menu("Data", "Refresh all")
    analyst.choose("data.csv")
    assert analyst.space.dataset.frame["ClaimAmount of Injury"].tolist() == approx([990, 0, 0, 600 * 2.2])
