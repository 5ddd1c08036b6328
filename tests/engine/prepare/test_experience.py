"""Earning, joining and capping, on books whose right figures are known."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.data.roles import guess_roles
from engine.prepare.replay import prepared_for, with_steps
from tests.support import fit, notes, read, recipe_for, values, write

EARN = {"kind": "earn", "start": "Start", "end": "End"}
DAY = pd.Timedelta(days=1)


def prepared(content, *steps):
    return with_steps(read(content), steps, Progress())


def join(claims, name="claims.csv", **settings):
    return {"kind": "join", "path": str(write(claims, name)), **settings}


def live_book(valuation, last_start=None, seed=0):
    """Annual policies written from 2023, and their claims at 0.5 a year up to the valuation date."""
    random = np.random.default_rng(seed)
    starts = pd.Series(random.choice(pd.date_range("2023-01-01", last_start or valuation), 3000))
    ends = starts + pd.DateOffset(years=1) - DAY
    policies = pd.DataFrame({"PolicyNo": np.arange(3000), "Start": starts, "End": ends, "Premium": 365.0})
    days = ((ends.clip(upper=pd.Timestamp(valuation)) - starts).dt.days + 1).clip(lower=0).to_numpy()
    rows = np.repeat(np.arange(3000), random.poisson(0.5 * days / 365.25))
    dates = starts[rows] + random.integers(0, days[rows]) * DAY
    return policies, pd.DataFrame({"PolicyNo": rows, "LossDate": dates, "Amount": 100.0}), days.sum() / 365.25


def earned_to(dataset):
    return dict(dataset.preparation.findings.assumptions)["Earned up to"][:10]


@pytest.mark.parametrize(
    ("valuation", "last_start"),
    [("2025-12-31", None), ("2025-06-30", None), ("2025-09-30", "2025-11-20"), ("2025-03-31", "2024-09-30")],
    ids=["year end", "half year", "renewals booked ahead", "closed to new business"],
)
@pytest.mark.parametrize("join_first", [False, True])
def test_the_valuation_date_is_inferred_from_the_losses(valuation, last_start, join_first):
    policies, claims, exposure = live_book(valuation, last_start)
    steps = [join(claims), EARN] if join_first else [EARN | {"by_year": True}, join(claims)]
    dataset = prepared(policies, *steps)
    assert earned_to(dataset) == valuation
    assert dataset.frame.Exposure.sum() == approx(exposure, rel=1e-3)
    earned = (policies.End.clip(upper=pd.Timestamp(valuation)) + DAY - policies.Start).clip(lower=0 * DAY)
    share = earned / (policies.End + DAY - policies.Start)
    assert dataset.frame.Premium.sum() == approx(365 * share.sum(), rel=1e-3)
    assert dataset.frame.ClaimCount.sum() == len(claims)


def test_two_joins_may_read_one_file():
    claims = "PolicyNo,LossDate,Paid,Incurred\n1,2025-03-04,30,100\n"
    steps = [EARN, join(claims), join(claims, amount="Paid", amount_name="Paid", count_name="Again")]
    frame = prepared("PolicyNo,Start,End\n1,2025-01-01,2025-12-31\n", *steps).frame
    assert (frame.ClaimAmount[0], frame.Paid[0]) == (100, 30)


def test_the_records_of_a_policy_are_no_rating_factors():
    content = "TransType,Trans,PremTheft,Premier,Claims\nNew,Manual,5,Y,0\nRenewal,Auto,6,N,1\n"
    assert guess_roles(read(content)).predictors == ("Trans", "Premier")


def test_an_extract_in_mid_month_is_not_earned_to_the_months_end():
    policies, claims, _ = live_book("2025-10-10")
    assert "2025-10-07" <= earned_to(prepared(policies, EARN, join(claims))) <= "2025-10-10"


def test_a_mistyped_loss_date_does_not_move_the_valuation():
    policies, claims, _ = live_book("2025-12-31")
    claims.loc[len(claims) + 9999] = [policies.Start.idxmax(), pd.Timestamp("2026-11-05"), 100.0]
    dataset = prepared(policies, EARN, join(claims))
    assert (earned_to(dataset), dataset.frame.ClaimCount.sum()) == ("2025-12-31", len(claims) - 1)


@pytest.mark.parametrize(("valuation", "last_start"), [("2025-12-31", None), ("2026-12-31", "2024-12-31")])
@pytest.mark.parametrize("joined", [False, True])
def test_without_loss_dates_the_counts_tell_a_live_book_from_an_expired_one(valuation, last_start, joined):
    policies, claims, exposure = live_book(valuation, last_start)
    if joined:
        dataset = prepared(policies, EARN, join(claims.drop(columns="LossDate")))
    else:
        dataset = prepared(policies.assign(ClaimCount=np.bincount(claims.PolicyNo, minlength=3000)), EARN)
    assert dataset.frame.Exposure.sum() == approx(exposure, rel=1e-3)


def test_premium_is_earned_and_later_claims_are_left_out():
    policies = (
        "PolicyNo,Start,End,WrittenPremium,AnnualPremium,EarnedPremium\n"
        "1,2025-10-20,2026-10-19,365,365,73\n2,2025-01-01,2025-03-14,73,365,73\n3,2026-02-01,2027-01-31,500,500,0\n"
    )
    claims = join("PolicyNo,LossDate,Amount\n1,2025-12-31,10\n1,2026-01-01,20\n")
    dataset = prepared(policies, EARN | {"until": "2025-12-31"}, claims)
    for name in ("WrittenPremium", "AnnualPremium", "EarnedPremium"):
        assert dataset.frame[name].tolist() == approx([73, 73, 0])
    assert dataset.frame.ClaimAmount.tolist() == [10, 0, 0]
    assert prepared(policies, claims, EARN | {"until": "2025-12-31"}).frame.ClaimAmount.tolist() == [10, 0, 0]
    assert "after 2025-12-31" in dataset.preparation.findings.table("claims_to_check")["fate"].values[0]


@pytest.mark.parametrize("end", ["", "9999-12-31"])
def test_cover_with_no_end_is_earned_to_the_stated_extract_date(end):
    policies = f"Start,End,AsAt\n2024-01-01,{end},2025-12-31\n2025-01-01,2025-12-31,2025-12-31\n"
    assert prepared(policies, EARN).frame.Exposure.tolist() == approx([2, 1])


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("Paid,Outstanding,Incurred", "30,70,100"),
        ("LossType,Paid,Case reserve", "7,30,70"),
        ("Unpaid,Paid to date", "70,30"),
        ("Paid,OS", "100,"),
        ("Incurred indemnity,Incurred expense,Total incurred", "90,10,100"),
        ("Net incurred,Gross incurred", "60,100"),
        ("Paid loss,Paid ALAE,Loss reserve,ALAE reserve", "20,10,65,5"),
        ("Loss year,Amount", "2025,100"),
    ],
)
def test_a_join_takes_the_incurred_amount(header, row):
    claims = join(f"PolicyNo,{header}\n1,{row}\n2,{','.join('0' for _ in header.split(','))}\n")
    assert prepared("PolicyNo,x\n1,5\n2,6\n", claims).frame.ClaimAmount.tolist() == [100, 0]


def test_a_join_names_its_columns_and_asks_between_amounts_that_it_cannot_rank():
    result = fit("explore", "PolicyNo,x\n1,5\n2,6\n", steps=[join("PolicyNo,Paid,Outstanding\n1,30,70\n")])
    assert "'Paid' plus 'Outstanding', matched by 'PolicyNo'" in notes(result)
    with pytest.raises(InputError, match="Incurred GBP, Incurred EUR"):
        prepared("PolicyNo,x\n1,5\n", join("PolicyNo,Incurred GBP,Incurred EUR\n1,100,115\n"))


@pytest.mark.parametrize(
    ("period", "rows", "loss", "when", "wanted"),
    [
        ("Year", (2024, 2025), "OccurDate", ("2025-03-01", "2026-03-01"), [0, 10]),
        ("Year", (2024, 2025), "AccidentYear", (2025, 2026), [0, 10]),
        ("UW year", (2024, 2025), "LossDate", ("2024-03-01", "2026-03-01"), [10, 20]),
        ("Start", ("2024-06-01", "2025-06-01"), "LossDate", ("2025-03-01", "2026-03-01"), [10, 20]),
    ],
)
def test_without_cover_dates_a_claim_is_matched_by_its_period(period, rows, loss, when, wanted):
    policies = f"PolicyNo,{period}\nA1,{rows[0]}\nA1,{rows[1]}\n"
    claims = join(f"PolicyNo,{loss},Amount\nA1,{when[0]},10\nA1,{when[1]},20\n")
    assert prepared(policies, claims).frame.ClaimAmount.tolist() == wanted


@pytest.mark.parametrize(
    ("ids", "claimed"),
    [((2**60, 2**60 + 1, 2**60 + 2), 2**60 + 2), ((2**60, 5, 123456789012345), 123456789012345), ((5, 6, 7), "007")],
)
def test_ids_are_matched_digit_for_digit(ids, claimed):
    policies = "PolicyID,x\n" + "".join(f"{policy},1\n" for policy in ids)
    assert prepared(policies, join(f"PolicyID,Amount\n{claimed},10\n")).frame.ClaimAmount.tolist() == [0, 0, 10]


@pytest.mark.parametrize(
    "listing",
    [
        "PayDate,Paid\n1,C1,2025-01-05,600\n1,C1,2025-02-05,900\n1,C2,2025-02-05,300\n",
        "PayDate,Paid,Outstanding\n1,C1,2025-02-05,400,500\n1,C1,2025-01-05,600,800\n1,C2,2025-02-05,300,0\n",
        "PayDate,Paid,CaseMovement\n1,C1,2025-01-05,600,800\n1,C1,2025-02-05,400,-300\n1,C2,2025-02-05,300,0\n",
        "AsAt,Paid,Outstanding\n1,C1,2025-01-31,600,800\n1,C1,2025-02-28,1000,500\n1,C2,2025-02-28,300,0\n",
        "Head,Paid,Outstanding\n1,C1,Injury,600,400\n1,C1,Damage,400,100\n1,C2,Damage,300,0\n",
    ],
    ids=["payments", "payments and a balance", "movements", "snapshots", "heads of claim"],
)
def test_a_listing_is_counted_and_capped_by_claim(listing):
    steps = [join(f"PolicyNo,ClaimNo,{listing}", cap=1000)]
    dataset = prepared("PolicyNo,x\n1,5\n", *steps)
    assert (dataset.frame.ClaimCount[0], dataset.frame.ClaimAmount[0]) == (2, 1300)
    assert dataset.preparation.findings.value("large_loss_loading") == approx(500 / 1300)


def test_a_count_named_like_an_id_does_not_merge_claims():
    claims = join("PolicyNo,ClaimNumber,Amount\n1,1,10\n1,1,20\n2,1,30\n")
    assert prepared("PolicyNo,x\n1,5\n2,6\n", claims).frame.ClaimCount.tolist() == [2, 1]


def test_a_flag_named_like_an_id_does_not_merge_rows_under_a_cap():
    cap = {"kind": "large_losses", "column": "cost", "cap": 1000}
    assert prepared("clm,cost\n1,800\n1,900\n0,0\n1,1200\n", cap).frame.cost.tolist() == [800, 900, 0, 1000]


@pytest.mark.parametrize("seed", range(3))
def test_shuffling_both_files_changes_nothing(seed):
    policies, claims, _ = live_book("2025-06-30", seed=seed)
    # Renewed policies, some of them overlapping, and claims paid in two parts.
    policies = policies.assign(PolicyNo=policies.PolicyNo // 2).drop_duplicates(["PolicyNo", "Start"])
    claims = claims.assign(PolicyNo=claims.PolicyNo // 2, ClaimId=np.arange(len(claims)))
    claims = pd.concat([claims, claims.assign(Amount=claims.ClaimId % 90)])

    def table(order):
        steps = [EARN | {"by_year": True}, join(claims.sample(frac=1, random_state=order), cap=150)]
        frame = prepared(policies.sample(frac=1, random_state=order), *steps).frame
        return frame.sort_values(["PolicyNo", "Start", "End", "Premium", "ClaimCount"], ignore_index=True)

    pd.testing.assert_frame_equal(table(1), table(2))


def test_the_large_loss_study_sees_whole_incurred_claims():
    rows = "".join(f"1,C{claim},{claim * 100},{claim * 50}\n" * 2 for claim in range(1, 7))
    steps = [join(f"PolicyNo,ClaimNo,Paid,Outstanding\n{rows}")]
    result = fit("large_losses", "PolicyNo,x\n1,5\n", steps=steps, threshold=1400)
    assert (result.findings.value("losses"), result.findings.value("excess")) == (6, 500)


TRANSACTIONS = (
    "ClaimId,LossDate,Date,Paid,CaseMovement\n"
    "A,2023-03-05,2024-05-06,700,-600\nA,2023-03-05,2023-04-06,600,900\nA,2023-03-05,2025-12-20,-100,0\n"
    "B,2024-03-05,2024-04-06,200,0\nB,2024-03-05,2025-04-06,100,0\nC,2025-03-05,2025-04-06,400,50\n"
)


def test_transactions_are_capped_by_claim_in_order_of_date():
    steps = [{"kind": "large_losses", "column": "Paid", "cap": 1000}]
    assert prepared(TRANSACTIONS, *steps).frame.Paid.tolist() == [400, 600, 0, 200, 100, 400]
    roles = {"origin": "LossDate", "age": "Date", "value": "Paid", "claim": "ClaimId"}
    assert values(fit("chain_ladder", TRANSACTIONS, roles, steps=steps), "origins", "latest") == [1000, 300, 400]


def test_case_reserves_are_capped_with_the_payments():
    roles = {"origin": "LossDate", "age": "Date", "value": "Paid", "case": "CaseMovement", "claim": "ClaimId"}
    steps = [{"kind": "large_losses", "column": "Paid", "cap": 1000}]
    recipe = recipe_for("chain_ladder", TRANSACTIONS, roles, steps=steps)
    assert prepared_for(recipe, read(TRANSACTIONS), Progress()).frame.CaseMovement.tolist() == [-400, 400, 0, 0, 0, 50]


def test_snapshots_are_capped_as_they_stand():
    snapshots = (
        "claim,origin,age,paid\nA,2023-03-01,2023-12-31,600\nA,2023-03-01,2024-12-31,900\n"
        "A,2023-03-01,2025-12-31,1200\nB,2025-05-01,2025-12-31,50\n"
    )
    capped = prepared(snapshots, {"kind": "large_losses", "column": "paid", "cap": 1000})
    assert capped.frame.paid.tolist() == [600, 900, 1000, 50]
