"""The indication inside a rate review, on a simulated book whose rate levels and true cost are known."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import openpyxl
import pytest
from pytest import approx

from engine.core.progress import Progress
from engine.data.sample_review import EXPENSES
from engine.export.workbook import write_workbook
from engine.new_review import plan_review
from engine.opening import read_data
from engine.prepare.replay import with_steps
from engine.project.soundness.runs import check_result
from engine.run import on_data, run
from tests.engine.pricing.indication.test_summaries import assert_same_figures, change, check_ids, find
from tests.motor_book import motor_book, motor_files, review_recipe
from tests.support import recalculated, values


@pytest.fixture(scope="module")
def review(tmp_path_factory):
    """The prepared policies, the runs before the indication, and its recipe."""
    recipe = review_recipe(motor_files(tmp_path_factory.mktemp("book")))
    plan = plan_review(recipe, read_data(recipe, Progress()), Progress())
    *earlier, indication, _ = plan.recipes
    known = []
    for planned in earlier:
        known.append(run(planned, plan.dataset, Progress(), known=known))
    return plan.dataset, known, indication


def indicated(review, without=(), raw=None, **options):
    """With some of the attached files left out, and then with no step in mix."""
    dataset, known, recipe = review
    if without or raw:
        steps = [step for step in dataset.steps if step.get("role") not in without]
        dataset = with_steps(dataset, steps, Progress(), raw=raw)
        options = {"risk_premium": None} | options
    result = run(on_data(recipe, dataset).but(options=recipe.options | options), dataset, Progress(), known=known)
    check_result(result, dataset)
    return result


def on_level(result):
    return values(result, "indication_premium", "on_level")


def basis(result):
    return dict(result.findings.assumptions)["On-level premium"]


def test_it_is_the_renewals_risk_premium_over_their_current_premium(review):
    result = indicated(review)
    book = motor_book()
    current = book.renewals.CurrentPremium.sum()
    risk = review[1][-1].findings.value("renewal_risk_premium")
    assert change(result) == approx(risk / (1 - EXPENSES) / current - 1, abs=0.005)
    assert not result.findings.checks
    assert change(indicated(review, method="pure_premium")) == approx(change(result))


def test_every_basis_finds_the_same_rate_level(review):
    re_rated = indicated(review, without=["rate_changes"])
    assert "re-rating" in basis(re_rated) and on_level(re_rated)[0] > 1.05
    for without, words in [
        (["current"], "each policy's term began"),
        (["current", "rate_changes"], "the renewals' premiums"),
        (["current", "rate_changes", "renewals"], "the last quarter written"),
    ]:
        result = indicated(review, without=without)
        assert words in basis(result)
        assert on_level(result) == approx(on_level(re_rated), rel=0.003)
    assert on_level(indicated(review, on_level_basis="parallelogram"))[1:] == approx(on_level(re_rated)[1:], rel=0.01)


def test_a_rate_change_that_the_tariff_does_not_bear_out_is_named(review):
    result = indicated(review, rate_history=[{"effective": "2026-11-01", "change": 0.1}])
    assert check_ids(result) == ["on_level_bases_differ"]


def test_with_no_premium_there_is_an_average_premium_and_no_change(review):
    raw = review[0].raw
    unpriced = replace(raw, frame=raw.frame.drop(columns="Premium"))
    result = indicated(review, without=["current", "rate_changes", "renewals"], raw=unpriced)
    assert change(result) is None
    priced = indicated(review, risk_premium=None)
    assert result.findings.value("indicated_premium") == approx(priced.findings.value("indicated_premium"))
    assert change(indicated(review, raw=unpriced)) == approx(change(priced), abs=0.003)


def test_blank_premiums_do_not_raise_the_loss_ratio(review):
    raw = review[0].raw
    blanked = raw.frame.Premium.where(np.arange(len(raw.frame)) % 10 > 0)
    result = indicated(review, without=["current"], raw=replace(raw, frame=raw.frame.assign(Premium=blanked)))
    assert change(result) == approx(change(indicated(review, without=["current"])), abs=0.01)


def test_a_trend_typed_here_is_not_quietly_used_or_dropped(review):
    result = indicated(review, loss_trend=0.2)
    assert check_ids(result) == ["set_under_perils"] and change(result) == change(indicated(review))


@pytest.mark.skipif(not shutil.which("soffice"), reason="LibreOffice recalculates the workbook")
def test_the_workbook_is_live(review):
    options = {"on_level_basis": "rate_changes", "full_credibility": 5000}
    write_workbook([(review[0], indicated(review, **options))], Path("out.xlsx"), Progress())
    book = openpyxl.load_workbook("out.xlsx")
    find(book["Indication"], "Variable expenses").offset(0, 1).value = 0.3
    find(book["Trend"], "To the latest year").offset(1, 0).value = 0.01
    wanted = indicated(review, expenses=0.3, premium_trend=0.01, **options)
    write_workbook([(review[0], wanted)], Path("out.xlsx"), Progress())
    stored = openpyxl.load_workbook("out.xlsx", data_only=True)
    assert_same_figures(recalculated(book), stored, ["Indication", "By year", "Premium", "Losses", "Trend"])
