"""A review's risk premium, and scoring with its tariff, through the real widgets."""

from pathlib import Path

from pytest import approx

from engine.core.recipe import write_recipe
from tests.motor_book import motor_book, motor_files, review_recipe


def test_a_review_scores_its_renewals_again_and_its_risk_premium_reconciles(analyst, tmp_path):
    files = motor_files(tmp_path, in_force=700)
    write_recipe(review_recipe(files, max_increase=0.1, target_change=0.03), Path("review.toml"))
    analyst.open(Path("review.toml"))
    state = analyst.space.state
    review = analyst.space.run.result.findings

    analyst.menu("Data", "Score", str(files.renewals))
    prices = state.dataset.frame
    assert prices["Price"].sum() == approx(review.value("renewal_premium"), abs=0.01 * len(prices))
    assert prices["Risk premium for a year"].sum() == approx(
        review.value("renewal_risk_premium"), abs=0.005 * len(prices)
    )

    state.select(next(run for run in state.project.runs if run.recipe.model == "risk_premium"))
    analyst.wait()
    grids = [table.model() for table in analyst.tab("Reconciliation").tables]
    texts = {
        grid.index(row, at).data()
        for grid in grids
        for row in range(grid.rowCount())
        for at in range(grid.columnCount())
    }
    claims = motor_book(in_force=700).claims
    assert f"{(claims['Paid'] + claims['CaseReserve']).sum():,.0f}" in texts
