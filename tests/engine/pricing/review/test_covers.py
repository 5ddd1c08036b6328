"""A review of a book whose premium is stated by cover, and whose files do not quite agree."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from engine.core.errors import InputError
from engine.core.model import changed
from engine.core.progress import Progress
from engine.prepare.perils import experience_of, perils_of
from engine.prepare.replay import prepared_for
from engine.presets import suggest
from engine.pricing.review.missed_risk import missed
from engine.pricing.review.passed_premium import covers_of
from engine.pricing.review.renewals import renewal_book
from engine.pricing.tariff.trending import Slope, credible_slopes
from tests.cover_book import cover_book, cover_recipe
from tests.engine.prepare.test_perils import TWO_YEARS, checks, prepared
from tests.engine.test_new_review import planned, prices_of, reviewed, scored
from tests.support import write

POLICIES, CLAIMS = cover_book()
LATEST = POLICIES[POLICIES.Year == 2024].reset_index(drop=True)
PASSED = LATEST.PremAssistance + LATEST.PremLegal


def findings_of(policies=POLICIES, **options):
    return reviewed(cover_recipe(policies, CLAIMS, **options)).runs[-1].result.findings


def test_covers_without_claims_keep_their_premium_and_the_rest_are_priced_as_if_alone():
    project = reviewed(cover_recipe(POLICIES, CLAIMS))
    review = project.runs[-1].result
    findings = review.findings
    prices = prices_of(project)
    assert prices.prediction.sum() / LATEST.PremTotal.sum() - 1 == approx(findings.value("indicated_change"))
    assert findings.value("achieved_change") == approx(findings.value("indicated_change"))
    assert findings.value("expected_loss_ratio") == approx(0.75, abs=0.01)
    assert scored(project, LATEST).frame.prediction.to_numpy() == approx(prices.prediction.to_numpy())

    alone = reviewed(cover_recipe(POLICIES.drop(columns=["PremAssistance", "PremLegal", "PremTotal"]), CLAIMS))
    assert alone.runs[-1].result.findings.value("indicated_change") == approx(findings.value("reviewed_change"))
    assert (prices.prediction - PASSED).to_numpy() == approx(prices_of(alone).prediction.to_numpy())

    by_id = {check.id: check for check in findings.checks}
    assert "PremAssistance" in by_id["premiums_under_review"].evidence
    every = prepared_for(
        changed(review.recipe, by_id["premiums_under_review"].cure.changes), project.datasets[0], Progress()
    )
    assert not covers_of(every).passed
    assert "missed_risk:Theft" in by_id and "missed_risk:Liability" not in by_id
    assert "Outside cover" not in [part.name for part in review.fitted.scorer.tariff.parts]
    assert prices.risk_premium.sum() == approx(findings.value("renewal_risk_premium"))


def test_caps_hold_on_the_whole_price_of_renewals_that_give_only_a_total():
    renewals = write(LATEST[["PolicyNo", "Area", "PremTheft", "PremTotal"]], "renewals.csv")
    limits = {"max_increase": 0.1, "max_decrease": 0.1, "target_change": 0.02}
    project = reviewed(cover_recipe(POLICIES, CLAIMS, renewals=str(renewals), **limits))
    prices = prices_of(project).prediction
    assert (prices / LATEST.PremTotal).between(0.9, 1.1).all()
    assert prices.sum() == approx(1.02 * LATEST.PremTotal.sum())


def test_a_current_tariff_at_another_level_does_not_move_the_indication():
    tariff = write("Factor,Level,Relativity\nBase rate,,200\nArea,North,1.4\nArea,South,1\n", "tariff.csv")
    with_tariff = findings_of(current=str(tariff))
    assert with_tariff.value("indicated_change") == approx(findings_of().value("indicated_change"), abs=0.002)
    assert with_tariff.value("expected_loss_ratio") == approx(0.75, abs=0.01)


def test_a_costly_other_peril_stands_for_the_unnamed_covers_unless_they_are_unticked():
    policies, claims = cover_book(other_cost=5_000)
    assert not covers_of(planned(cover_recipe(policies, claims)).dataset).passed
    ticked = planned(cover_recipe(policies, claims, premiums=["premliability", "PremTheft", "PremLegal"]))
    assert covers_of(ticked.dataset).passed == ["PremAssistance"]
    with pytest.raises(InputError, match="'PremTotal' is not the premium of one cover"):
        planned(cover_recipe(policies, claims, premiums=["PremTotal"]))


def test_versions_of_one_premium_are_no_covers():
    policies = POLICIES[["PolicyNo", "Year"]].assign(GrossPremium=500.0, NetPremium=450.0, PremiumTax=50.0)
    assert not covers_of(prepared(policies, CLAIMS)).covers


def test_claims_of_a_known_policy_in_a_year_without_its_row_are_left_out_with_their_premium():
    claims = "PolicyNo,Year,Incurred\n1,2024,400\n2,2025,600\n9,2024,200\n3,2025,300\n"
    dataset = prepared(TWO_YEARS + "3,2024,A\n", claims)
    assert perils_of(dataset)[0].unmatched_loading == approx(0.2)
    check = checks(dataset)["unmatched_claims"]
    assert "1 claim of 2025" in check.evidence and "1 claim of 2024" in check.evidence
    assert not [note for note in dataset.remarks if note.level == "warning" and "totalling" in note.text]
    loaded = prepared_for(changed(suggest("perils", dataset), check.cure.changes), dataset, Progress())
    assert perils_of(loaded)[0].unmatched_loading == approx(0.5)


def test_a_break_stays_out_of_the_pooled_trend():
    def slope(yearly, error):
        return Slope(np.log1p(yearly), error**2, 0.03**2, levels=np.zeros(2), errors=np.ones(2))

    sound = [slope(0.06, 0.02), slope(0.1, 0.03)]
    *others, broken = credible_slopes([*sound, slope(8.0, 0.3)], assumed=0, may_be_nil=True)
    assert others == credible_slopes(sound, assumed=0, may_be_nil=True)
    assert broken.credibility == 0 and broken.slope == others[0].complement
    inflating = credible_slopes([slope(0.6, 0.02), slope(0.7, 0.03)], assumed=0.03, may_be_nil=False)
    assert all(credible.credibility > 0 for credible in inflating)


def test_a_break_is_named_and_so_is_the_trend_in_use():
    thinned = CLAIMS[(CLAIMS.Peril != "Theft") | (CLAIMS.Year == 2024) | (CLAIMS.index % 8 == 0)]
    found = checks(prepared(POLICIES, thinned))
    assert "Theft frequency" in found["trend_breaks"].evidence and "% a year" in found["short_trend"].evidence


def test_a_premium_that_is_only_noise_explains_nothing():
    random = np.random.default_rng(1)
    expected = random.lognormal(4, 0.5, 5_000)
    scores = []
    for _ in range(100):
        actual = random.poisson(expected / 500) * random.gamma(2, 250, len(expected))
        premium = expected * random.lognormal(0, 0.3, len(expected))
        scores.append(missed(premium, expected, actual, np.arange(len(expected)) % 2).errors)
    assert abs(np.mean(scores)) < 0.3 and np.std(scores) == approx(1, abs=0.2)


def test_a_repeated_policy_is_priced_once_whatever_the_order():
    repeated = pd.concat([POLICIES, LATEST[:3].assign(PremLegal=35.0)])
    books = [renewal_book(prepared(policies, CLAIMS)).frame for policies in (repeated, repeated[::-1])]
    assert sorted(books[0].PolicyNo) == list(LATEST.PolicyNo)
    assert books[0].PremLegal.sum() == books[1].PremLegal.sum()


def test_a_cover_that_the_claims_do_not_bear_out_is_explained():
    dataset = prepared(POLICIES.assign(PremLiability=POLICIES.PremLiability * (POLICIES.PolicyNo % 2)), CLAIMS)
    assert experience_of(dataset).perils[0].cover is None
    assert any(note.text.startswith("Liability is charged on every row") for note in dataset.remarks)
