"""A rate review from a bare recipe: the plan, the risk premium, the command line and pricing other files."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from engine.cli import main
from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.core.recipe import read_recipe, write_recipe
from engine.new_review import needs_planning, plan_review, with_review
from engine.opening import read_data
from engine.prepare.attaching import attached
from engine.pricing.review.places import places_of
from engine.project.archive import open_project
from engine.project.contents import Project
from engine.run import run
from engine.score import Unseen, predicted_rows, score
from tests.motor_book import motor_book, motor_files, review_recipe
from tests.support import notes, read, values, write, write_sheets

PRICES = ["risk_premium", "tariff_premium", "prediction"]
BOOK = motor_book()
SMALL = motor_book(in_force=700)
RECIPE = """model = "rate_review"
[data]
path = "{policies}"
[options]
claims = "{claims}"
renewals = "{renewals}"
rate_changes = "{rate_changes}"
current = "{current_tariff}"
effective = 2027-01-01
expenses = 0.25
max_increase = 0.15
max_decrease = 0.10
target_change = 0.04
"""


def planned(recipe):
    return plan_review(recipe, read_data(recipe, Progress()), Progress())


def reviewed(recipe):
    return with_review(Project(), planned(recipe), Progress())


def small_recipe(policies=SMALL.policies, claims=SMALL.claims, renewals=SMALL.renewals, **options):
    """With only the three main files."""
    files = replace(
        motor_files(Path.cwd(), in_force=700), policies=write(policies, "p.csv"), claims=write(claims, "c.csv")
    )
    named = None if renewals is None else str(write(renewals, "r.csv"))
    return review_recipe(files, **{"renewals": named, "current": None, "rate_changes": None} | options)


def run_named(project, name):
    return next(listed for listed in project.runs if listed.name == name)


def prices_of(project):
    review = project.runs[-1]
    return predicted_rows(review.dataset, review.result, Progress()).frame


def scored(project, frame):
    review = project.runs[-1]
    return score(review.dataset, review.result, read(frame, "new.csv"), Unseen(), Progress()).dataset


def said(dataset):
    return " ".join(note.text for note in dataset.notes)


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    return reviewed(review_recipe(motor_files(tmp_path_factory.mktemp("review"))))


def refitted_risk(project, change):
    """The risk premium with each of its frequency runs changed."""
    risk = run_named(project, "Risk premium")
    options = risk.recipe.options | {"frequencies": [change(held) for held in risk.recipe.options["frequencies"]]}
    return run(risk.recipe.but(options=options), risk.dataset, Progress(), known=project.results_on(risk.dataset))


def test_a_bare_recipe_becomes_linked_runs(project):
    review = project.runs[-1]
    assert {listed.name for listed in project.in_order([review])} == {listed.name for listed in project.runs} - {
        "Perils"
    }
    assert not project.out_of_date
    assert not needs_planning(review.recipe)
    frequency = run_named(project, "Collision frequency").recipe
    assert frequency.roles.controls == ("Year",)
    assert frequency.split.holdout == 0
    factors = {"DriverAge", "NoClaimsYears", "VehicleGroup", "VehicleAge", "Parking", "Colour"}
    assert set(frequency.roles.predictors) == factors | {"Postcode", "Latitude", "Longitude"}
    assert len(attached(review.dataset, "renewals").frame) == len(BOOK.renewals)


def test_the_risk_premium_is_near_the_truth_and_ignores_colour(project):
    risk = prices_of(project)["risk_premium"]
    truth = BOOK.truth["Cost"].to_numpy()
    # Two thousand claims leave the level a standard error of about 7%.
    assert risk.sum() / truth.sum() == approx(1, abs=0.15)
    error = np.abs(risk * truth.sum() / risk.sum() - truth).sum()
    assert error < 0.7 * np.abs(truth.mean() - truth).sum()
    assert not project.runs[-1].result.fitted.scorer.uses("Colour")


def test_the_reconciliation_runs_from_the_claims_file_to_the_rows(project):
    risk = run_named(project, "Risk premium").result
    bridge = values(risk, "claims_to_risk_premium", "total")
    assert bridge[0] == approx((BOOK.claims["Paid"] + BOOK.claims["CaseReserve"]).sum())
    assert sum(bridge[:4]) == approx(bridge[4])
    assert sum(bridge[4:7]) == approx(bridge[7])
    assert risk.predictions.sum() == approx(bridge[7])
    assert risk.findings.value("renewal_risk_premium") == approx(prices_of(project)["risk_premium"].sum())


def test_the_level_does_not_hang_on_the_year_held(project):
    risk = run_named(project, "Risk premium").result
    moved = refitted_risk(project, lambda held: held | {"data": {"base_levels": {"Year": "2022"}}})
    assert values(moved, "risk_premium_balance", "balance") != approx(values(risk, "risk_premium_balance", "balance"))
    assert moved.predictions == approx(risk.predictions, rel=1e-3)


def test_a_factor_may_be_categories_in_one_model_and_a_number_in_another(project):
    def as_glm(held):
        roles = held["roles"] | {"predictors": ["NoClaimsYears"]}
        data = {"categorical": ["NoClaimsYears"]} if held["name"].startswith("Collision") else {}
        return {"model": "glm", "name": held["name"], "data": data, "roles": roles, "options": {"family": "poisson"}}

    risk = refitted_risk(project, as_glm)
    collision = risk.fitted.scorer.perils[0]
    dataset = project.runs[-1].dataset
    rows = dataset.frame.groupby("NoClaimsYears")[["ClaimCount of Collision", "Exposure"]].sum()
    observed = rows["ClaimCount of Collision"] / rows["Exposure"]
    levels = read(pd.DataFrame({"NoClaimsYears": observed.index, "Other": 1}))
    (known,) = [known for known in risk.fitted.inputs if known.name == "NoClaimsYears"]
    rates = np.exp(collision.frequency.linear([known.read(levels, {}, False).predictor], len(observed), Progress()))
    assert collision.name == "Collision"
    assert rates / rates[0] == approx(observed / observed.iloc[0], rel=0.03)


def test_a_run_of_something_else_is_refused(project):
    with pytest.raises(InputError, match="models 'ClaimCount'"):
        refitted_risk(
            project, lambda held: held | {"roles": held["roles"] | {"response": "ClaimCount", "predictors": []}}
        )


def test_new_levels_blanks_and_wild_values_are_priced_and_named(project):
    new = BOOK.renewals.head(6).reset_index(drop=True).astype({"DriverAge": float})
    usual = scored(project, new).frame
    new.loc[1, "VehicleGroup"] = "Q"
    new.loc[2, "DriverAge"] = np.nan
    new.loc[3, "DriverAge"] = 9999
    priced = scored(project, new)
    assert (priced.frame[PRICES] / usual[PRICES]).stack().between(0.3, 3).all()
    assert priced.frame[PRICES][4:].equals(usual[PRICES][4:])
    assert "no VehicleGroup Q" in said(priced)
    assert "'DriverAge' is blank on 1 row of new.csv (row 4)" in said(priced)
    assert "far outside that on 1 row of new.csv (row 5)" in said(priced)


def test_the_map_ends_as_a_table_of_postcodes(project):
    review = project.runs[-1].result.fitted.scorer
    assert any(listed.result.fitted.scorer.uses("Latitude") for listed in project.runs[1:-3])
    assert "Postcode" in review.tariff.factors
    assert not review.uses("Latitude")
    without_coordinates = scored(project, BOOK.renewals.drop(columns=["Latitude", "Longitude"])).frame
    assert without_coordinates[PRICES].equals(prices_of(project)[PRICES])


def test_a_new_postcode_is_priced_as_its_neighbour_or_else_as_the_average(project):
    new = BOOK.renewals.head(1)
    moved = scored(project, new.assign(Postcode="ZZ99", Latitude=new["Latitude"] + 0.001))
    assert moved.frame[PRICES].equals(scored(project, new).frame[PRICES])
    assert f"ZZ99 as {new['Postcode'].iloc[0]}" in said(moved)
    everywhere = scored(project, BOOK.renewals.assign(Postcode="ZZ99", Latitude=None, Longitude=None))
    assert everywhere.frame["risk_premium"].sum() == approx(prices_of(project)["risk_premium"].sum(), rel=0.03)
    assert "no Postcode ZZ99" in said(everywhere)


def test_a_few_rows_without_coordinates_do_not_cost_the_map():
    gaps = SMALL.policies.assign(Latitude=SMALL.policies["Latitude"].mask(np.arange(len(SMALL.policies)) % 50 == 0))
    dataset = planned(small_recipe(gaps)).dataset
    assert not dataset.stored("Latitude").hasnans
    assert places_of(dataset).code == "Postcode"


def test_a_file_without_a_rating_factor_is_refused(project):
    with pytest.raises(InputError, match="lacks the rating factors DriverAge"):
        scored(project, BOOK.renewals.drop(columns="DriverAge"))


def test_another_spelling_of_the_file_gives_the_same_prices(project):
    new = BOOK.renewals.rename(columns=str.upper).iloc[::-1, ::-1]
    assert scored(project, new).frame[PRICES][::-1].to_numpy() == approx(prices_of(project)[PRICES].to_numpy())


def test_the_command_line_prices_saves_scores_and_repeats(capsys):
    folder = Path("sent").absolute()
    folder.mkdir()
    files = motor_files(folder, in_force=700)
    recipe = write(RECIPE.format(**{name: path.name for name, path in vars(files).items()}), "sent/review.toml")
    assert main(["run", str(recipe), "--json", "--predictions", "first.csv", "--project", "saved.lossworks"]) == 0
    (line,) = capsys.readouterr().out.splitlines()
    metrics = json.loads(line)["metrics"]
    first = pd.read_csv("first.csv")
    assert first["PolicyId"].tolist() == SMALL.renewals["PolicyId"].tolist()
    assert metrics["achieved_change"] == approx(0.04)
    assert first["prediction"].sum() / first["CurrentPremium"].sum() == approx(1.04)
    assert (first["prediction"] / first["CurrentPremium"]).between(0.9, 1.15).all()

    saved = open_project(Path("saved.lossworks"), Progress())
    assert saved.runs[-1].links and not saved.out_of_date
    write_recipe(saved.runs[-1].recipe, Path("finished.toml"))
    assert main(["run", "finished.toml", "--json", "--predictions", "again.csv"]) == 0
    assert json.loads(capsys.readouterr().out)["metrics"] == metrics
    assert pd.read_csv("again.csv").equals(first)

    renewals = files.renewals.rename("renewals.csv")
    for path in folder.iterdir():
        path.unlink()
    assert main(["score", "saved.lossworks", str(renewals), "--predictions", "scored.csv"]) == 0
    assert pd.read_csv("scored.csv").equals(first)


def test_no_output_overwrites_a_file_of_the_review(capsys):
    write_recipe(small_recipe(), Path("review.toml"))
    assert read_recipe(Path("review.toml")).options["claims"] == str(Path("c.csv").absolute())
    assert main(["run", "review.toml", "--predictions", "r.csv"]) == 2
    assert "would overwrite" in capsys.readouterr().err


def test_a_finished_recipe_takes_new_expenses_and_renewals(project):
    review = project.runs[-1]
    options = {"expenses": 0.4, "renewals": str(write(BOOK.renewals.head(50))), "effective": "2027-07-01"}
    plan = plan_review(review.recipe.but(options=review.recipe.options | options), review.dataset, Progress())
    assert len(plan.dataset.steps) == len(review.dataset.steps)
    assert len(attached(plan.dataset, "renewals").frame) == 50
    assert plan.dataset.preparation.experience.effective.month == 7
    assert plan.recipes[-2].options["expenses"] == 0.4
    assert len(plan.recipes) == len(project.runs)


def test_a_column_that_the_renewals_lack_is_no_rating_factor():
    project = reviewed(small_recipe(renewals=SMALL.renewals.drop(columns="DriverAge").assign(Parking=None)))
    assert {"DriverAge", "Parking"}.isdisjoint(run_named(project, "Collision frequency").recipe.roles.predictors)
    assert "The renewals lack DriverAge, Parking" in notes(project.runs[-1].result, "warning")
    assert (prices_of(project)["prediction"] > 0).all()


def test_with_no_renewals_perils_or_premium_the_book_in_force_is_priced():
    project = reviewed(small_recipe(SMALL.policies.drop(columns="Premium"), SMALL.claims.drop(columns="Peril"), None))
    prices = prices_of(project)
    in_force = SMALL.policies[SMALL.policies["EndDate"] >= "2026-12-31"]
    assert prices["PolicyId"].tolist() == in_force["PolicyId"].tolist()
    assert prices["prediction"].sum() == approx(prices["risk_premium"].sum() / 0.75)
    assert "in force at 2026-12-31" in notes(project.runs[-1].result, "warning")


def test_a_book_with_no_dates_at_all_is_priced_untrended():
    policies = SMALL.policies.drop_duplicates("PolicyId").drop(columns=["StartDate", "EndDate"]).assign(Exposure=1.0)
    claims = SMALL.claims.drop(columns=["LossDate", "ReportDate", "Peril"])
    project = reviewed(small_recipe(policies, claims, None))
    cost = (claims["Paid"] + claims["CaseReserve"]).sum()
    assert prices_of(project)["risk_premium"].sum() == approx(cost)
    findings = project.runs[-1].result.findings
    assert findings.value("projected_loss_ratio") == approx(cost / policies["Premium"].sum())
    assert "no_effective" not in {check.id for check in findings.checks}
    assert "not trended" in notes(project.runs[-1].result, "warning")


def test_thin_perils_are_flat_and_still_counted():
    claims = SMALL.claims.reset_index(drop=True)
    paid = claims.index[claims["Paid"] > 0]
    claims.loc[paid[0], "Peril"] = "Flood"
    claims.loc[paid[1:41], "Peril"] = "Glass"
    project = reviewed(small_recipe(claims=claims))
    names = {listed.name for listed in project.runs}
    assert "Glass frequency" in names
    assert names.isdisjoint({"Glass severity", "Flood frequency", "Flood severity"})
    risk = run_named(project, "Risk premium").result
    assert "the same rate for Flood (1 claim)" in notes(risk)
    assert min(values(risk, "risk_premium_by_peril", "risk_premium")) > 0


def test_a_sensitive_factor_raises_its_check_until_it_is_banned():
    def with_sex(frame):
        return frame.assign(Sex=np.where(frame["DriverAge"] < 30, "Male", "Female")).drop(columns="DriverAge")

    project = reviewed(small_recipe(with_sex(BOOK.policies), BOOK.claims, with_sex(BOOK.renewals)))
    review = project.runs[-1]
    (check,) = [check for check in review.result.findings.checks if check.id == "sensitive_factor"]
    recipe = review.recipe.but(options=review.recipe.options | check.cure.changes["options"])
    banned = run(recipe, review.dataset, Progress(), known=project.results_on(review.dataset))
    assert "sensitive_factor" not in {check.id for check in banned.findings.checks}
    quotes = read(with_sex(SMALL.renewals).drop(columns="Sex"), "quotes.csv")
    assert (score(review.dataset, banned, quotes, Unseen(), Progress()).dataset.frame["prediction"] > 0).all()


def test_numbered_postcodes_are_levels_and_a_derived_factor_is_offered():
    def numbered(frame):
        codes = 10_000 + frame["Postcode"].map(
            {name: at for at, name in enumerate(SMALL.policies["Postcode"].unique())}
        )
        return frame.assign(Postcode=codes)

    recipe = small_recipe(numbered(SMALL.policies), renewals=numbered(SMALL.renewals))
    plan = planned(recipe.but(steps=[{"kind": "derive", "name": "Young", "formula": "if(DriverAge < 25, 1, 0)"}]))
    frequency = plan.recipes[1]
    assert "Postcode" in frequency.data.categorical or plan.dataset.is_text("Postcode")
    assert {"Young", "Postcode"} <= set(frequency.roles.predictors)


def test_one_workbook_may_hold_the_claims_and_the_renewals():
    def rows(frame):
        return [list(frame.columns), *frame.astype(object).to_numpy().tolist()]

    book = str(
        write_sheets({"Notes": [["From"], ["IT"]], "Claims": rows(SMALL.claims), "Renewals": rows(SMALL.renewals)})
    )
    recipe = small_recipe()
    plan = planned(recipe.but(options=recipe.options | {"claims": book, "renewals": book}))
    assert len(attached(plan.dataset, "renewals").frame) == len(SMALL.renewals)
    assert plan.dataset.totals(None)["ClaimAmount"] == approx(planned(recipe).dataset.totals(None)["ClaimAmount"])


def test_a_review_without_claims_says_what_to_add():
    recipe = small_recipe()
    with pytest.raises(InputError, match="needs its claims"):
        planned(recipe.but(options={"expenses": 0.2}))
