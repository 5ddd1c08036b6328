"""The development and a priori sheets, through real clicks, keys and pastes."""

import pytest
from pytest import approx

from tests.gui.sheets import Key, Sheet
from tests.support import values, write

PAID = (
    "origin,12,24,36,48,Premium\n2022,100,200,220,231,300\n2023,100,150,180,,300\n2024,200,320,,,500\n2025,100,,,,400\n"
)


def factors(result):
    return values(result, "factors", "factor") + values(result, "tail", "factor")


@pytest.fixture
def sheet(analyst):
    analyst.open(write(PAID, "paid.csv"))
    analyst.fit("Reserving", "Bornhuetter")
    return Sheet(analyst, "Development")


def test_factors_and_the_tail_are_typed_pasted_and_undone(analyst, sheet):
    default = factors(sheet.result())
    sheet.type("Selected", "12-24", "1.8", "Slower")
    field = sheet.grid.current.field
    sheet.press(Key.Key_Return)
    assert sheet.grid.spot == sheet.spot("Selected", "24-36")
    assert (field.changed, field.old, field.reason) == (True, approx(1.675), "Slower")
    assert factors(sheet.paste("Selected", "24-36", "1.2\t1.1\t1.03\n")) == [1.8, 1.2, 1.1, 1.03]
    assert sheet.value("To ultimate", "24-36") == approx(1.2 * 1.1 * 1.03)
    analyst.menu("Edit", "Undo")
    assert factors(sheet.result()) == [1.8, *default[1:]]
    assert factors(sheet.delete("Selected", "12-24")) == default
    assert factors(sheet.type("Selected", "Tail", "105")) == default and sheet.pane.message.isVisible()


def test_a_click_picks_an_average_and_the_chart_follows_the_age(analyst, sheet):
    assert factors(sheet.click("Simple", "24-36"))[1] == approx(1.15)
    assert sheet.value("Taken from", "24-36") == "Simple"
    beside = sheet.view.body.beside
    analyst.qtbot.waitUntil(
        lambda: beside.chart is not None and beside.chart.table["line"].values == approx([1.15] * 2)
    )
    assert beside.chart.table["label"].values == ["2022", "2023"]
    sheet.explain("Selected", "24-36", "Even")
    assert factors(sheet.click("2022", "24-36"))[1] == approx(1.2)
    analyst.qtbot.waitUntil(lambda: beside.chart.table["struck"].values == [approx(1.1), None])
    sheet.click("Selected", "24-36")
    sheet.press(Key.Key_Left)
    analyst.qtbot.waitUntil(lambda: beside.chart.chart.title == "12-24, and selected")
    assert factors(sheet.click("Simple", "Origin"))[0] == approx(1.7)
    assert not sheet.click("Volume", "Origin").recipe.options.get("picks")


def test_a_benchmark_is_pasted_and_blended(analyst, sheet):
    result = sheet.paste("Benchmark", "12-24", "2\t1.3\t1.1\t1.04\n0%\t25%\t50%\t100%\n")
    assert factors(result) == approx([1.675, 0.75 * 400 / 350 + 0.25 * 1.3, 1.075, 1.04])
    assert factors(sheet.click("Volume", "36-48"))[2] == approx(1.05)
    assert factors(analyst.fit("Reserving", "Chain ladder"))[2:] == approx([1.05, 1.04])


def test_the_a_priori_is_typed_and_a_rate_history_pasted(analyst, sheet):
    cape_cod = values(sheet.result(), "priors", "loss_ratio")
    origins = Sheet(analyst, "A priori")
    assert values(origins.paste("2024", "Loss ratio", "70%\n72%\n"), "priors", "loss_ratio")[1:] == approx(
        [cape_cod[1], 0.7, 0.72]
    )
    analyst.menu("Edit", "Undo")
    assert values(origins.result(), "priors", "loss_ratio") == cape_cod
    origins.type("2025", "Loss ratio", "65%", "Plan")
    assert origins.grid.current.field.reason == "Plan"
    assert values(origins.type("2022", "Other", "0.9"), "priors", "adjustment") == [0.9, 1, 1, 1]
    basis = Sheet(analyst, "A priori", table=1)
    assert values(basis.type(0, "Trend a year", "5%"), "priors", "trend")[1] == approx(1.05**2)
    history = Sheet(analyst, "A priori", "Rate changes")
    result = history.paste(0, "Policies written from", "2024-01-01\t10%\n2025-01-01\t-5%\n")
    assert values(result, "priors", "on_level") == approx([1.045, 1.045, 1.045 / 1.05, 1.045 / 1.0725])
    again = analyst.fit("Reserving", "Benktander")
    assert values(again, "priors", "loss_ratio") == values(result, "priors", "loss_ratio")


def test_a_check_leads_to_the_sheet_and_its_cure_types_the_tail(analyst):
    rows = "2023,12,100,170\n2023,24,150,175\n2023,36,160,176\n2024,12,100,170\n2024,24,150,175\n2025,12,100,170\n"
    analyst.open(write(f"Origin,Age,Paid,Reported\n{rows}"))
    analyst.fit("Reserving", "Chain ladder")
    analyst.click(analyst.space.view.answer_view.links["no_tail"])
    assert analyst.space.view.tab == "Development"
    analyst.tab("Summary")
    analyst.click(analyst.space.view.answer_view.cures["no_tail"])
    assert not analyst.space.run.result.findings.checks
    assert Sheet(analyst, "Development").value("Selected", "Tail") == approx(1.1)
