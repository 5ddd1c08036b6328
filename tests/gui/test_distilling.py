import openpyxl

from tests.support import write


def test_a_forest_is_distilled_by_mouse_then_exported_and_saved(analyst, motor):
    analyst.open(write(motor))
    analyst.fit("Models", "Random forest", trees="10")
    result = analyst.fit("Models", "Distil")
    assert result.recipe.options["run"]["model"] == "forest"
    assert "Gain of Random forest kept" in [figure.title for figure in result.findings.headlines]
    assert analyst.tab("Gain kept").isVisible()
    analyst.menu("File", "Export all", "out.xlsx")
    assert "2 Gain kept" in openpyxl.load_workbook("out.xlsx").sheetnames
    analyst.menu("File", "Save project", "work.lossworks")
    analyst.open("work.lossworks")
    assert analyst.space.run.result.findings == result.findings
