"""A line's ultimates, settled by real keys and clicks."""

from pathlib import Path

import openpyxl
from pytest import approx

from engine.core.progress import Progress
from engine.data.samples import reserving_book
from engine.project.archive import open_project
from tests.gui.sheets import Sheet
from tests.support import values, write

SALVAGE = """model = "booking"
data = { path = "data.csv" }
roles = { origin = "AccidentYear", age = "Age", value = "Paid", recoveries = "Salvage" }
"""


def test_weights_an_override_and_an_added_method_reach_the_total_the_workbook_and_the_project(analyst):
    analyst.click(analyst.window.welcome.samples[3])
    start = analyst.fit("Reserving", "Select and book")
    analyst.choose("Motor")
    analyst.wait()
    sheet = Sheet(analyst, "Ultimates", "Selection")
    default = sheet.value("2026", "Selected")

    result = sheet.paste("2026", "% CL paid", "0%\t25%\t0%\t75%")
    blended = 0.25 * sheet.value("2026", "BF paid") + 0.75 * sheet.value("2026", "BF reported")
    assert sheet.value("2026", "Selected") == approx(blended)
    assert result.findings.value("unpaid") == approx(start.findings.value("unpaid") + blended - default)
    assert values(result, "segments", "unpaid")[0] == values(start, "segments", "unpaid")[0]
    analyst.menu("Edit", "Undo")
    assert sheet.value("2026", "Selected") == default

    sheet.type("2025", "Selected", "12.5m", "One large claim")
    assert (sheet.value("2025", "Selected"), sheet.value("2025", "Reason")) == (12_500_000, "One large claim")

    methods = Sheet(analyst, "Ultimates", "Add a method")
    methods.click("Munich paid", "Method")
    analyst.use("show_method")
    sheet = Sheet(analyst, "Ultimates", "Selection")
    result = sheet.type("2024", "% Munich paid", "100%")
    assert sheet.value("2024", "Selected") == approx(sheet.value("2024", "Munich paid"))

    analyst.menu("File", "Export run to", "out.xlsx")
    book = openpyxl.load_workbook("out.xlsx")
    assert any("One large claim" in row for worksheet in book for row in worksheet.values)
    analyst.menu("File", "Save project", "close.lossworks")
    (saved,) = open_project(Path("close.lossworks"), Progress()).runs
    assert saved.result.recipe.options["booked"] == result.recipe.options["booked"]


def test_a_salvage_ratio_is_typed_in_place(analyst):
    frame = reserving_book().query("Line == 'Motor'").drop(columns="Line")
    write(frame.assign(Salvage=0.1 * frame.Paid))
    analyst.open(write(SALVAGE, "salvage.toml"))
    sheet = Sheet(analyst, "Ultimates", "Salvage")
    assert sheet.value("2026", "Selected ratio") == approx(0.1)
    sheet.type("2026", "Selected ratio", "15%")
    assert sheet.value("2026", "Ultimate recoveries") == approx(0.15 * sheet.value("2026", "Gross ultimate"))
