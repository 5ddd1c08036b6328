"""Two consecutive closes, worked through the window."""

from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFileDialog, QToolButton
from pytest import approx

from engine.core.progress import Progress
from engine.project.archive import open_project
from tests.engine.reserving.company_support import company_at
from tests.support import values, write


def start_close(analyst, valuation):
    analyst.open(write(company_at(valuation, noise=0.05), f"{valuation}.csv"))
    return analyst.fit("Reserving", "Select and book")


def book(analyst):
    asked = analyst.answer("Yes")
    analyst.menu("Reserving", "Book this close")
    return asked[0]


def navigator_names(analyst):
    return [line.name for line in analyst.space.navigator.lines.values()]


def type_into(analyst, page, is_wanted, text):
    """Into the first cell of the page's grids whose address is wanted."""
    for grid in page.body.grids:
        model = grid.view.model()
        for position, column in enumerate(grid.view.cells.table.shown_columns):
            for row, field in column.inputs.items():
                if is_wanted(field.address):
                    index = model.index(row, position)
                    grid.view.scrollTo(index)
                    spot = grid.view.visualRect(index).center()
                    analyst.qtbot.mouseClick(grid.view.viewport(), Qt.MouseButton.LeftButton, pos=spot)
                    for key in [*text, Qt.Key.Key_Return]:
                        analyst.qtbot.keyClick(analyst.window.focusWidget(), key)
                    analyst.wait()
                    return analyst.space.run.result
    raise AssertionError("The page has no such cell")


def test_the_next_close_opens_with_what_was_booked_and_not_with_later_edits(analyst):
    start_close(analyst, "2025-12-31")
    analyst.click(analyst.settings().more)
    analyst.enter(analyst.space.form.advanced, weighting="Equal")
    analyst.fit()
    analyst.choose("Motor")
    analyst.wait()
    december = type_into(
        analyst, analyst.tab("Development"), lambda address: address["sets"] == "selected_factor", "2.5"
    )
    unpaid = december.findings.value("unpaid")
    sheet = december.findings.tabs()["Development"][0]
    assert f"Company {unpaid:,.0f}" in december.findings.context_of(sheet)
    assert f"{unpaid:,.0f} at 31 December 2025" in book(analyst)
    booked = analyst.space.state.project.closes
    assert "All segments: booked" in navigator_names(analyst)

    edited = type_into(analyst, analyst.tab("Development"), lambda address: address["sets"] == "selected_factor", "2.6")
    assert edited.findings.value("unpaid") > unpaid
    assert "All segments: changed" in navigator_names(analyst)
    analyst.menu("Reserving", "Roll forward", write(company_at("2026-06-30", noise=0.05), "june.csv"))
    june = analyst.space.run.result
    assert values(june, "movement", "opening") == approx(values(december, "segments", "unpaid"), rel=1e-12)
    by_line = dict(zip(values(june, "movement", "Line"), values(june, "movement", "assumptions"), strict=True))
    assert by_line["Motor"] > 0
    assert by_line["Property"] == 0
    assert "Roll forward" not in june.findings.tabs()
    assert analyst.page("Movement", "Movement").page.chart.marks[0].kind == "waterfall"

    book(analyst)
    assert "supersedes" in book(analyst)
    analyst.menu("Edit", "Undo")
    analyst.menu("File", "Save project", Path("closes.lossworks").absolute())
    saved = open_project(Path("closes.lossworks"), Progress()).closes
    assert saved[:1] == booked
    assert [close.when for close in saved] == ["31 December 2025", "30 June 2026"]


def test_another_projects_close_is_chosen_in_the_form_and_ulae_is_typed(analyst):
    december = start_close(analyst, "2025-12-31")
    book(analyst)
    path = Path("december.lossworks").absolute()
    analyst.menu("File", "Save project", path)
    analyst.menu("File", "New")

    assert not start_close(analyst, "2026-03-31").findings.has("opening")
    analyst.click(analyst.settings().more)
    analyst.monkeypatch.setattr(QFileDialog, "getOpenFileNames", lambda *_: ([str(path)], ""))
    analyst.click(analyst.space.form.advanced.fields["prior"].widget.findChild(QToolButton))
    assert analyst.fit().findings.value("opening") == approx(december.findings.value("unpaid"))

    path.unlink()
    page = analyst.page("Company", "ULAE")
    march = type_into(analyst, page, lambda address: address.get("year") == "2025", "1,500")
    figure = march.findings.value
    share = values(march, "ulae", "ratio")[0]
    assert share == approx(1500 / values(march, "ulae_years", "ulae_paid_claims")[-2])
    assert figure("ulae") == approx(share * (figure("ibnr") + figure("case") / 2))
    assert figure("opening") == approx(december.findings.value("unpaid"))
