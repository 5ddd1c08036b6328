from math import prod

import openpyxl
import pytest
from PySide6.QtCore import QItemSelectionModel, Qt
from PySide6.QtWidgets import QInputDialog
from pytest import approx

from tests.gui.sheets import Sheet
from tests.support import grid, values, write, write_sheets

PAID = grid("100 200 220 231 / 100 150 180 / 100 160 / 100")


@pytest.fixture
def paid(analyst):
    analyst.open(write(PAID, "paid.csv"))
    return analyst.fit("Reserving", "Mack")


def click_cell(analyst, row, column):
    table = analyst.space.view.page_view.tables[0]
    analyst.qtbot.mouseClick(
        table.viewport(), Qt.MouseButton.LeftButton, pos=table.visualRect(table.model().index(row, column)).center()
    )
    analyst.wait()
    return values(analyst.space.run.result, "factors", "factor")


def select(analyst, *cells):
    table = analyst.space.view.page_view.tables[0]
    for cell in cells:
        table.selectionModel().select(table.model().index(*cell), QItemSelectionModel.SelectionFlag.Select)


def test_ratios_rows_and_diagonals_are_struck_out_and_restored(analyst, paid):
    analyst.tab("Development")
    assert click_cell(analyst, 0, 1)[0] == approx(1.55)
    assert analyst.space.view.page_view.tables[0].model().index(0, 1).data(Qt.ItemDataRole.FontRole).strikeOut()
    assert click_cell(analyst, 0, 1)[0] == approx(1.7)
    assert click_cell(analyst, 1, 0)[:2] == approx([1.8, 1.1])
    analyst.use("restore")
    click_cell(analyst, 1, 1)
    assert values(analyst.use("diagonal"), "factors", "factor")[:2] == approx([1.8, 1.2])
    analyst.menu("Edit", "Undo")
    assert values(analyst.space.run.result, "factors", "factor")[1] == approx(400 / 350)


def test_factors_and_a_tail_are_picked_and_carried_to_the_next_method(analyst, paid):
    sheet = Sheet(analyst, "Development")
    sheet.click("Simple", "24-36")
    sheet.explain("Selected", "24-36", "Small book")
    assert values(sheet.type("Selected", "12-24", "1.6", "Trend"), "factors", "factor") == approx([1.6, 1.15, 1.05])
    before = analyst.fit(tail="Exponential").findings.value("tail")
    analyst.pick(analyst.tab("Tail"), 0)
    assert (
        analyst.use("omit").findings.value("tail") == approx(prod(1 + 0.05 / 3**at for at in range(1, 101))) != before
    )
    assert values(analyst.fit("Reserving", "Chain ladder"), "factors", "reason")[:2] == ["Trend", "Small book"]


def test_paid_and_reported_to_a_booked_reserve(analyst, monkeypatch):
    for at in (2, 1):
        analyst.click(analyst.window.welcome.samples[at])
    monkeypatch.setattr(QInputDialog, "getItem", lambda *_, **__: ("Sample reported triangle", True))
    analyst.step("Pair")
    analyst.fit("Reserving", "Select and book", loss_ratio="0.7")
    result = analyst.space.run.result
    assert result.findings.value("case") + result.findings.value("ibnr") == approx(result.findings.value("reserve"))
    analyst.page("Development", "Reported")
    assert click_cell(analyst, 0, 1) == values(result, "factors", "factor")
    assert analyst.space.run.result.findings.table("link_ratios:reported").struck == [(0, 1)]


def test_a_segment_opens_and_keeps_its_own_selections(analyst):
    analyst.click(analyst.window.welcome.samples[3])
    before = values(analyst.fit("Reserving", "Reserve range"), "segments", "ultimate_p95")
    analyst.tab("Segments")
    select(analyst, (1, 0))
    analyst.use("apply")
    analyst.tab("Development")
    click_cell(analyst, 3, 1)
    assert [
        old == new
        for old, new in zip(before, values(analyst.space.run.result, "segments", "ultimate_p95"), strict=True)
    ] == [True, False, True]


def test_rolling_forward_keeps_selections_even_when_the_file_is_overwritten(analyst, paid):
    analyst.tab("Development")
    click_cell(analyst, 0, 1)
    opening = analyst.space.run.result.findings.value("reserve")
    analyst.menu(
        "Reserving",
        "Roll forward",
        write(grid("100 200 220 231 231 / 100 150 180 190 / 100 160 185 / 100 140 / 90"), "paid.csv"),
    )
    result = analyst.space.run.result
    assert values(result, "factors", "factor")[0] == approx(1.5)
    assert values(result, "roll_forward", "amount")[0] == approx(opening)
    analyst.tab("Development")
    click_cell(analyst, 1, 1)
    assert values(analyst.space.run.result, "roll_forward", "amount")[0] == approx(opening)


def test_a_pattern_develops_a_portfolios_claims(analyst, paid):
    analyst.open(write("Year,Exposure,ClaimAmount\n2020,1,100\n2022,1,100\n2023,1,100\n"))
    analyst.menu("Data", "Develop")
    analyst.enter(analyst.space.pane.basic, valuation="2023-12-31")
    analyst.space.pane.basic.fields["columns"].widget.entries["ClaimAmount"].setCheckState(0, Qt.CheckState.Checked)
    analyst.click(analyst.space.pane.apply_button)
    assert analyst.space.dataset.frame.ClaimAmount.tolist() == approx([100, 120, 204])


def stacked(name, paid, reported):
    def block(title, rows):
        return [[title], *(line.split(",") for line in grid(rows).splitlines()), []]

    return write_sheets({"Motor": [*block("Cumulative paid", paid), *block("Cumulative reported", reported)]}, name)


def test_a_paired_workbook_is_booked_and_rolled_forward(analyst):
    analyst.monkeypatch.setattr(QInputDialog, "getItem", lambda *parts, **_: (parts[3][0], True))
    analyst.open(stacked("old.xlsx", "100 150 165 / 110 160 / 120", "200 180 170 / 210 150 / 220"))
    analyst.step("Pair with")
    booked = analyst.fit("Reserving", "Select and book")
    # Reported takes the second origin to 141.7, and 160 is paid, so paid is carried to the oldest origin's reported.
    assert values(booked, "origins", "ultimate")[:2] == approx([170, 160 * 170 / 150])
    new = stacked(
        "new.xlsx", "100 150 165 168 / 110 160 180 / 120 190 / 130", "200 180 170 169 / 210 150 185 / 220 230 / 240"
    )
    analyst.menu("Reserving", "Roll forward", new)
    rolled = analyst.space.run.result
    assert "Roll forward" in rolled.findings.tabs() and values(rolled, "methods", "chain_ladder_reported")[0] == 169


def open_book(analyst, method):
    analyst.click(analyst.window.welcome.samples[3])
    return analyst.fit("Reserving", method)


def test_a_segment_is_given_settings_of_its_own(analyst):
    before = values(open_book(analyst, "Expected loss ratio"), "segments", "ultimate")
    analyst.click(analyst.space.form.more)
    editor = analyst.space.form.advanced.fields["segments"].widget
    editor.segment.setCurrentText("Motor")
    editor.setting.setCurrentText("Loss ratio")
    analyst.type_over(editor.field.widget, "2025\t70%\n2026\t0.72")
    analyst.click(editor.set_button)
    analyst.click(analyst.space.form.more)
    after = values(analyst.fit(), "segments", "ultimate")
    assert [old == new for old, new in zip(before, after, strict=True)] == [True, False, True]
    analyst.tab("Segments")
    select(analyst, (1, 0))
    analyst.use("apply")
    ratios = values(Sheet(analyst, "A priori").type(0, "Loss ratio", "55%"), "priors", "loss_ratio")
    assert [ratios[0], *ratios[-2:]] == approx([0.55, 0.7, 0.72])
    assert values(analyst.fit("Reserving", "Benktander"), "priors", "loss_ratio") == ratios
    analyst.menu("File", "Export run to", "out.xlsx")
    assert any("Loss ratio, for Motor" in row for sheet in openpyxl.load_workbook("out.xlsx") for row in sheet.values)


def test_what_was_typed_for_paid_is_listed_when_the_value_is_reported(analyst):
    open_book(analyst, "Chain ladder")
    analyst.tab("Segments")
    select(analyst, (1, 0))
    analyst.use("apply")
    sheet = Sheet(analyst, "Development")
    sheet.type("Selected", "12-24", "9")
    assert sheet.type("Selected", "Tail", "1.2").findings.value("segment_tail") == 1.2
    analyst.enter(analyst.space.form.advanced, reported="(none)")
    result = analyst.fit(value="Reported")
    assert values(result, "factors", "factor")[0] < 2 and result.findings.value("segment_tail") == 1
    analyst.tab("Not applied")
    assert "Not applied" not in analyst.use("apply").findings.tabs()
