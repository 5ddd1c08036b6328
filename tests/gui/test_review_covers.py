"""Choosing the premiums under review, and lowering a peril's bar of evidence, through the real widgets."""

from PySide6.QtCore import Qt

from engine.pricing.review.passed_premium import covers_of
from tests.cover_book import cover_book
from tests.gui.test_rate_review import new_review, ready, results, start
from tests.support import write


def test_the_premiums_are_ticked_in_the_dialog_and_a_cure_reaches_the_perils_run(analyst):
    policies, claims = cover_book()
    dialog = new_review(analyst, write(policies, "policies.csv"), write(claims, "claims.csv"))
    assert "is not under review" in ready(analyst, dialog)
    assert dialog.premiums.ticked() == ("PremLiability", "PremTheft")
    assert dialog.premiums.entries["PremLegal"].text(1) == f"{policies.PremLegal.sum() / policies.PremTotal.sum():.1%}"

    dialog.premiums.entries["PremLegal"].setCheckState(0, Qt.CheckState.Checked)
    start(analyst, dialog)
    assert covers_of(analyst.space.run.dataset).passed == ["PremAssistance"]

    analyst.click(analyst.space.view.answer_view.cures["missed_risk:Theft"])
    assert results(analyst)["Theft frequency"].recipe.options["least_evidence"] == 0.5
