"""A whole review's prices, and its workbook as LibreOffice works it out."""

import shutil
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

from engine.core.model import TYPED, Edit, revised
from engine.core.progress import Progress
from engine.core.results import Entry
from engine.data.load import load
from engine.export.workbook import write_workbook
from engine.new_review import plan_review, with_review
from engine.pricing.review.renewals import renewal_book
from engine.project.contents import Project
from engine.project.soundness.runs import check_result
from engine.registry import model_of
from engine.run import run
from engine.score import Unseen, predicted_rows, score
from tests.engine.pricing.studies.test_retention import lapse_book
from tests.motor_book import motor_files, review_recipe
from tests.support import read, recalculated, write

RULES = {"max_increase": 0.15, "max_decrease": 0.1, "target_change": 0.04, "minimum_premium": 700}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("motor")
    lapse = {"model": "glm", "data": {"path": str(write(lapse_book(3_000)[0], folder / "lapses.csv"))}}
    lapse["roles"] = {"response": "Lapsed", "predictors": ["NewPremium", "LastPremium"]}
    files = motor_files(folder)
    # Each vehicle has one group, which the workbook is to look up.
    renewals = pd.read_csv(files.renewals)
    renewals["Vehicle"] = renewals["VehicleGroup"] + (renewals.index % 6).astype(str)
    renewals.to_csv(files.renewals, index=False)
    recipe = review_recipe(files, restricted=["VehicleGroup"], lapse=lapse, fixed_expense=30, commission=0.05, **RULES)
    (policies,) = load(recipe.data.source(), Progress())
    return with_review(Project(), plan_review(recipe, policies, Progress()), Progress())


def reviewed(project, **options):
    review = project.runs[-1]
    recipe = review.recipe.but(options=review.recipe.options | options)
    result = run(recipe, review.dataset, Progress(), known=project.results_on(review.dataset), elsewhere=project.fits)
    check_result(result, review.dataset)
    return review.dataset, result


def test_the_exported_prices_keep_the_caps_and_meet_the_target(project):
    dataset, result = reviewed(project)
    rows = predicted_rows(dataset, result, Progress()).frame
    change = rows["prediction"] / rows["CurrentPremium"] - 1
    assert change.between(-0.1, 0.15).all()
    assert rows["prediction"].sum() / rows["CurrentPremium"].sum() == pytest.approx(1.04, abs=1e-11)
    findings = result.findings
    headlines = [figure.metric.key for figure in findings.figures()]
    assert headlines == [
        *("indicated_change", "achieved_change", "new_business_change"),
        *("expected_loss_ratio", "combined_ratio", "expected_profit"),
    ]
    assert findings.answer_page().tables[0].key == "renewal_changes"
    assert findings.value("expected_loss_ratio") == pytest.approx(rows["risk_premium"].sum() / rows["prediction"].sum())
    assert findings.table("causes")["net"].total == pytest.approx(0.04)
    movers = findings.table("movers")
    causes = [cause.values for cause in movers.columns if cause.key.startswith("cause:")]
    assert np.sum(causes, axis=0) == pytest.approx(movers["change"].values)


def test_a_recipes_lapse_model_becomes_a_linked_run_that_needs_its_file_no_more(project):
    (lapse_model,) = [source for source in project.sources(project.runs[-1]) if source.recipe.model == "glm"]
    assert not project.out_of_date
    Path(lapse_model.recipe.data.path).unlink()
    retention = [reviewed(project, target_change=target)[1].findings.value("retention") for target in (0, 0.1)]
    assert retention[0] > retention[1] + 0.02


def under(sheet, title):
    """The cells below the first header with this title."""
    header = next(cell for row in sheet.iter_rows() for cell in row if cell.value == title)
    return [row[0] for row in sheet.iter_rows(header.row + 1, None, header.column, header.column)]


def beside(sheet, label, offset=1):
    """A cell of the first row whose label ends so."""
    return next((row[offset] for row in sheet.iter_rows() if str(row[0].value).endswith(label)), None)


def sample_prices(book):
    sheet = book["Quote"]
    policies = under(sheet, "PolicyId")[:100]
    return {policy.value: sheet.cell(policy.row, 2).value for policy in policies}


@pytest.mark.skipif(not shutil.which("soffice"), reason="LibreOffice is not installed")
def test_libreoffice_gives_the_apps_prices_before_and_after_edits(project):
    dataset, result = reviewed(project, tariff_form="by_peril")
    write_workbook([(dataset, result)], Path("review.xlsx"), Progress())
    book = openpyxl.load_workbook("review.xlsx")
    # A price that is wrong on purpose shows that the check can fail.
    canary = under(book["Quote"], "Price in Lossworks")[0]
    canary.value += 0.01
    worked = recalculated(book)
    assert [cell.value for cell in under(worked["Quote"], "Check")[:100]] == ["Differs"] + ["OK"] * 99
    ids = renewal_book(dataset).frame["PolicyId"]
    in_app = dict(zip(ids, predicted_rows(dataset, result, Progress()).frame["prediction"], strict=True))
    by_formula = sample_prices(worked)
    assert by_formula == pytest.approx({policy: in_app[policy] for policy in by_formula}, rel=1e-9)
    assert beside(worked["Quote"], "Price", 3).value == pytest.approx(next(iter(by_formula.values())))

    edits = {"max_increase": 0.3, "max_decrease": None, "minimum_premium": 650, "round_to": 5}
    indication = result.recipe.options["indication"]
    indication = indication | {"options": indication["options"] | {"commission": 0.12, "fixed_expense": 45}}
    _, edited = reviewed(project, tariff_form="by_peril", indication=indication, **edits)
    typed = {"Largest rise": 0.3, "Largest fall": None, "Minimum premium": 650, "Round prices to": 5}
    for title, value in (typed | {"Level, as solved": edited.findings.value("price_level")}).items():
        under(book["Prices"], title)[0].value = value
    under(book["Prices"], "Fixed expense")[0].value = 45
    beside(book["Indication"], "Commission").value = 0.12
    # The quote becomes new business with another vehicle.
    beside(book["Quote"], "Current premium (0 if new)").value = 0
    elsewhere = (
        renewal_book(dataset)
        .frame.query("Postcode == 'D6' and VehicleGroup == 'E'")
        .iloc[:1]
        .drop(columns="CurrentPremium")
    )
    for name in ("Vehicle", "Postcode", "DriverAge", "NoClaimsYears", "VehicleAge", "Parking"):
        if cell := beside(book["Quote"], name):
            value = elsewhere[name].iloc[0]
            cell.value = value if isinstance(value, str) else int(value)
    in_app = dict(zip(ids, predicted_rows(dataset, edited, Progress()).frame["prediction"], strict=True))
    worked = recalculated(book)
    quoted = score(dataset, edited, read(elsewhere), Unseen(), Progress()).dataset.frame["prediction"]
    assert beside(worked["Quote"], "Price", 3).value == pytest.approx(quoted[0])
    by_formula = sample_prices(worked)
    assert by_formula == pytest.approx({policy: in_app[policy] for policy in by_formula}, rel=1e-9)


def test_expenses_typed_in_a_review_that_stands_alone_go_to_its_copy_of_the_indication(project):
    dataset, result = reviewed(project)
    page = result.findings.tabs()["Prices"][0]
    address = result.findings.table("price_loadings")["profit"].inputs[0].address
    edit = Edit(tool=TYPED, page=page, dataset=dataset, entries=(Entry(address, 0.03),))
    recipe = revised(model_of(result.recipe), result.recipe, edit)
    assert reviewed(project, **recipe.options)[1].findings.value("variable_share") == pytest.approx(0.33)
