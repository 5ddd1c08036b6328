"""An origin whose ultimate is typed, as the window shows it."""

from PySide6.QtCore import Qt

from tests.gui.sheets import Sheet


def test_an_override_below_paid_is_flagged_and_strikes_out_its_weights(analyst):
    analyst.click(analyst.window.welcome.samples[3])
    analyst.fit("Reserving", "Select and book")
    analyst.choose("Motor")
    analyst.wait()
    sheet = Sheet(analyst, "Ultimates", "Selection")

    def is_struck(origin):
        return sheet.grid.model().index(*sheet.spot(origin, "% CL paid")).data(Qt.ItemDataRole.FontRole).strikeOut()

    result = sheet.type("2025", "Selected", "10")
    assert "override_below_paid" in [check.id for check in result.findings.checks]
    assert is_struck("2025") and not is_struck("2026")
    analyst.menu("Edit", "Undo")
    assert not is_struck("2025")
