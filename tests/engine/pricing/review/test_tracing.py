"""A figure of a rate review is the same on each page that shows it, and its bridges add up."""

import pytest

from engine.core.progress import Progress
from engine.data.load import load
from engine.export.memorandum import review_of
from engine.export.memorandum_exhibits import projection_bridge
from engine.new_review import plan_review, with_review
from engine.prepare.perils import perils_of
from engine.project.contents import Project
from tests.motor_book import motor_book, motor_files, review_recipe


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    recipe = review_recipe(motor_files(tmp_path_factory.mktemp("motor")))
    (policies,) = load(recipe.data.source(), Progress())
    return with_review(Project(), plan_review(recipe, policies, Progress()), Progress())


@pytest.fixture(scope="module")
def tables(project):
    results = [run.result for run in project.runs]
    return review_of(results[-1], results).tables


def test_the_ledger_adds_up_to_each_step_of_the_reconciliation(project, tables):
    ledger = tables["ledger"]
    amounts = dict(zip(ledger["entry"].values, ledger.columns[-1].values, strict=True))

    def entered(words):
        return sum(amount for entry, amount in amounts.items() if any(word in entry for word in words))

    _, over_the_cap, development, trend, *_ = tables["claims_to_risk_premium"]["total"].values
    assert entered(["more over the cap"]) < 0
    assert entered(["excess kept", "more over the cap"]) == pytest.approx(over_the_cap)
    assert entered(["Develop", "less development"]) == pytest.approx(development)
    assert entered(["trended, under"]) == pytest.approx(trend)


def test_the_cap_in_use_has_the_same_count_and_loading_among_those_tried(project):
    capped = [peril for peril in perils_of(project.runs[-1].dataset) if peril.cap]
    assert capped
    for peril in capped:
        capping = peril.record.capping
        at = capping.trial_caps.index(peril.cap)
        assert capping.trial_counts[at] == capping.claims_capped
        assert capping.trial_loadings[at] == pytest.approx(peril.large_loss_loading)


def test_the_bridge_leads_from_the_risk_premium_to_the_indication(tables):
    bridge = projection_bridge(tables)
    assert bridge["losses"].values[3] == pytest.approx(tables["claims_to_risk_premium"]["total"].values[-1])
    for key in ("premium", "losses"):
        steps = [value or 0 for value in bridge[key].values]
        assert sum(steps[:3]) == pytest.approx(steps[3])
        assert sum(steps[3:6]) == pytest.approx(tables["indication_years"][key].total, abs=1)


def test_the_largest_claims_are_listed_by_their_ids(tables):
    claims = motor_book().claims
    largest = tables["largest:Injury"]
    by_id = claims.set_index(claims.columns[0])
    for claim, amount in zip(largest["claim"].values, largest["amount"].values, strict=True):
        assert by_id.loc[claim].filter(regex="Paid|Outstanding|Reserve").sum() == pytest.approx(amount)
