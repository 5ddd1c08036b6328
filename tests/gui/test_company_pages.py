"""Rolling a close forward and reading its pages, through the window."""

import pytest
from PySide6.QtWidgets import QInputDialog

from tests.engine.reserving.company_support import company_at
from tests.gui.test_two_closes import book, start_close
from tests.support import write


def answer_dates(analyst, *answers):
    left = list(answers)
    asked = []
    analyst.monkeypatch.setattr(QInputDialog, "getText", lambda *parts: asked.append(parts[2]) or left.pop(0))
    return asked


def last_row_is_in_sight(view):
    last = view.visualRect(view.model().index(view.model().rowCount() - 1, 0))
    return view.isVisible() and view.viewport().rect().contains(last.center())


@pytest.mark.parametrize("answer", ["", "31 Dec 2026"])
def test_rolling_forward_asks_for_the_date_that_follows_a_typed_one(analyst, answer):
    start_close(analyst, "2025-12-31")
    analyst.enter(analyst.settings().basic, valuation="2025-12-31")
    analyst.fit()
    later = write(company_at("2026-12-31", noise=0.05), "later.csv")
    before = analyst.space.state.project

    asked = answer_dates(analyst, ("", False), ("soon", True), (answer, True))
    analyst.menu("Reserving", "Roll forward", later)
    assert analyst.space.state.project is before
    analyst.menu("Reserving", "Roll forward", later)
    assert "31 Dec 2025" in asked[0]
    assert "is not a date" in asked[2]
    assert analyst.space.run.result.close.when == "31 December 2026"
    analyst.settings()
    assert analyst.fit().close.when == "31 December 2026"


def test_the_latest_origins_the_total_and_the_far_percentiles_are_in_sight(analyst):
    start_close(analyst, "2025-12-31")
    book(analyst)
    analyst.menu("Reserving", "Roll forward", write(company_at("2026-06-30", noise=0.05), "june.csv"))
    for tab, name in [("Movement", "Actual and expected"), ("Movement", "History"), ("Range", "Distribution")]:
        view = analyst.page(tab, name).tables[-1]
        analyst.qtbot.waitUntil(lambda view=view: last_row_is_in_sight(view))


def test_the_booking_question_names_the_open_checks(analyst):
    rows = company_at("2025-12-31", noise=0.05)
    analyst.open(write(rows.assign(Reported=rows.Reported.mask(rows.Year == 2022, 4 * rows.Reported))))
    checks = analyst.fit("Reserving", "Select and book").findings.checks
    assert checks[0].heading in book(analyst)


def test_an_open_line_leads_the_movement_and_is_spared_the_other_lines_checks(analyst):
    start_close(analyst, "2025-12-31")
    book(analyst)
    rows = company_at("2026-06-30", noise=0.05)
    is_odd = (rows.Year == 2022) & (rows.Line == "Liability")
    analyst.menu(
        "Reserving", "Roll forward", write(rows.assign(Reported=rows.Reported.mask(is_odd, 4 * rows.Reported)))
    )
    assert analyst.tab("Movement").page.scope == ""
    assert "Liability" in analyst.space.view.banner.text()
    analyst.choose("Motor")
    analyst.wait()
    assert analyst.tab("Movement").page.name == "Motor: movement"
    assert "Liability" not in analyst.space.view.banner.text()
