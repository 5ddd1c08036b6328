"""What a rate review says of the money that its rates make or lose."""

import pytest

from engine.core.progress import Progress
from engine.data.load import load
from engine.new_review import plan_review, with_review
from engine.pricing.review.current import current_tariff
from engine.project.contents import Project
from engine.run import run
from engine.score import predicted_rows
from tests.motor_book import EXPENSES, motor_files, review_recipe

LOADS = {"catastrophe_load": 0.02, "lae": 0.04, "fixed_expense": 20, "commission": 0.05, "profit": 0.03}
RULES = {"target_change": -0.05, "max_increase": 0.15, "max_decrease": 0.1, "minimum_premium": 500}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    recipe = review_recipe(motor_files(tmp_path_factory.mktemp("motor"), 600), **LOADS)
    (policies,) = load(recipe.data.source(), Progress())
    return with_review(Project(), plan_review(recipe, policies, Progress()), Progress())


def reviewed(project, **options):
    review = project.runs[-1]
    recipe = review.recipe.but(options=review.recipe.options | options)
    return run(recipe, review.dataset, Progress(), known=project.results_on(review.dataset))


def checks(result):
    return {check.id for check in result.findings.checks}


def test_the_margin_and_the_change_for_new_business_follow_from_the_exported_prices(project):
    result = reviewed(project, **RULES)
    rows = predicted_rows(project.runs[-1].dataset, result, Progress()).frame
    premium = rows["prediction"].sum()
    claims = rows["risk_premium"].sum() * 1.02 * 1.04
    outgo = claims + 20 * len(rows) + (EXPENSES + 0.05) * premium
    value = result.findings.value
    assert value("expected_loss_ratio") == pytest.approx(claims / premium)
    assert value("combined_ratio") == pytest.approx(outgo / premium)
    assert value("expected_profit") == pytest.approx(premium - outgo, abs=0.5)
    uncapped = rows["tariff_premium"].clip(lower=500).sum()
    assert value("new_business_change") == pytest.approx(uncapped / rows["CurrentPremium"].sum() - 1)
    assert result.findings.table("renewal_changes")["loss_ratio"].total == pytest.approx(claims / premium)


def test_a_low_target_needs_a_reason(project):
    assert "target_below_indication" not in checks(reviewed(project))
    assert "target_below_indication" in checks(reviewed(project, target_change=-0.2))
    explained = reviewed(project, target_change=-0.2, price_reasons={"target_change": "To win share"})
    assert "target_below_indication" not in checks(explained)


def test_the_caps_cost_the_same_wherever_it_is_shown(project):
    findings = reviewed(project, **RULES).findings
    causes = findings.table("causes")
    by_cause = dict(zip(causes["cause"].values, causes["amount"].values, strict=True))
    steps = findings.table("price_steps")
    by_step = dict(zip(steps["step"].values, steps["amount"].values, strict=True))
    assert by_cause["Caps"] == pytest.approx(-findings.value("cap_cost"))
    assert by_cause["Caps"] == pytest.approx(by_step["Cap on rises"] + by_step["Cap on falls"])
    assert by_cause.get("Minimum", 0) == pytest.approx(by_step["Minimum"])


def test_a_relativity_fixed_in_a_perils_model_is_listed_and_needs_a_reason(project):
    held = project.runs[-1].recipe.options["risk_premium"]
    first, *others = held["options"]["frequencies"]
    level = project.runs[-1].dataset.levels("Colour")[-1]

    def with_fixed(reasons):
        terms = {"Colour": {"fixed": {level: 1.5}, "reasons": reasons}}
        data = first.get("data", {}) | {"base_levels": {"Colour": project.runs[-1].dataset.levels("Colour")[0]}}
        roles = first["roles"] | {"predictors": ["Colour"]}
        glm = first | {"model": "glm", "data": data, "roles": roles, "options": {"terms": terms}}
        return reviewed(project, risk_premium=held | {"options": held["options"] | {"frequencies": [glm, *others]}})

    assert "no_model_reason" in checks(with_fixed({}))
    explained = with_fixed({level: "Market"})
    assert "no_model_reason" not in checks(explained)
    listed = [cells.values[-1] for cells in explained.findings.table("model_overrides").columns]
    assert listed == [first["name"], f"Colour {level}", "Fixed at 1.5000", "Market"]


def test_the_current_base_rate_is_on_the_same_bases_as_the_new(project):
    findings = reviewed(project).findings
    (rate,) = findings.table("base_rates")["current"].values
    current = current_tariff(project.runs[-1].dataset)
    lowest = current.parts[0].scorer.base_rate
    for table in current.parts[0].scorer.tables:
        lowest *= table.relativities.min()
    for page in findings.pages:
        if page.tables[0].key.startswith("factors:"):
            rate *= min(value for value in page.tables[0]["current"].values if value)
    assert rate == pytest.approx(lowest)
