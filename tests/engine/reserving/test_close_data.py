"""Large claims, reinsurance and the ledger, each against the same sums done claim by claim in pandas."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from engine.core.errors import InputError
from engine.core.recipe import Data, Roles
from engine.data.book import build_book
from engine.data.sample_close import write_close_samples
from engine.data.triangle_roles import guess_triangle_roles
from engine.reserving.pages.ledger import ledger_findings
from tests.support import read

YEAR_ENDS = pd.to_datetime([f"{year}-12-31" for year in range(2018, 2027)])
LARGE = 20_000


@pytest.fixture(scope="module")
def transactions(tmp_path_factory):
    files = write_close_samples(tmp_path_factory.mktemp("samples"))[0]
    rows = pd.read_csv(files.claims, parse_dates=["LossDate", "TransactionDate"])
    return rows[rows.ClaimId.str[-1].isin(["1", "2"])].reset_index(drop=True)


def claims_at(transactions, day):
    known = transactions[transactions.TransactionDate <= day]
    claims = known.groupby(["ClaimId", "Line", "LossDate"], as_index=False)[["Paid", "CaseMovement"]].sum()
    return claims.rename(columns={"CaseMovement": "Case"}).assign(Valuation=day)


def in_layout(transactions, layout):
    if layout == "transactions":
        return transactions
    if layout == "balances":
        case = transactions.groupby("ClaimId").CaseMovement.cumsum()
        return transactions.drop(columns="CaseMovement").assign(CaseReserve=case)
    snapshots = pd.concat([claims_at(transactions, day) for day in YEAR_ENDS], ignore_index=True)
    return snapshots.rename(columns={"Paid": "PaidToDate"})


def book_of(frame, **settings):
    dataset = read(frame)
    return build_book(dataset, Data(path="", **settings), guess_triangle_roles(dataset))


def total_at(triangle, day):
    return np.nansum(triangle.cumulative[triangle.cell_valuations == 12 * (day.year + 1)])


@pytest.mark.parametrize("layout", ["transactions", "balances", "snapshots"])
def test_large_claims_and_an_excess_follow_each_claim(transactions, layout):
    book = book_of(in_layout(transactions, layout), large_claim=LARGE, retention=30_000, limit=50_000)
    assert book.segment_names == ["Line", "Claim size"]
    for day in YEAR_ENDS[[2, -1]]:
        claims = claims_at(transactions, day).eval("Reported = Paid + Case")
        for (line, size), triangle in book.triangles.items():
            part = claims[(claims.Line == line) & ((claims.Reported >= LARGE) == (size == "large"))]
            expected = {
                "reported": part.Reported.sum(),
                "count": len(part),
                "closed": (part.Case == 0).sum(),
                "excess_paid": (part.Paid - 30_000).clip(0, 50_000).sum(),
                "excess_reported": (part.Reported - 30_000).clip(0, 50_000).sum(),
            }
            assert total_at(triangle, day) == approx(part.Paid.sum())
            assert {name: total_at(other, day) for name, other in triangle.companions.items()} == approx(expected)


def test_a_segment_with_few_large_claims_is_kept_whole(transactions):
    book = book_of(transactions, large_claim=90_000)
    labels = [triangle.segment for triangle in book.triangles.values()]
    assert labels == ["Liability attritional", "Liability large", "Motor", "Property"]
    assert book.triangles["Motor", "all"].latest.sum() == transactions.query("Line == 'Motor'").Paid.sum()
    assert "not split out of Motor" in book.notes[-1].text


@pytest.mark.parametrize("setting", ["large_claim", "retention"])
def test_a_size_needs_claim_ids(transactions, setting):
    with pytest.raises(InputError, match="claim id") as caught:
        book_of(transactions.drop(columns="ClaimId"), **{setting: LARGE})
    assert caught.value.field == setting


@pytest.mark.parametrize(
    "columns",
    [
        {"CededPaid": "0.25 * Paid", "CededCaseMovement": "0.25 * CaseMovement"},
        {"Ceded paid": "-0.25 * Paid", "Ceded case movement": "-0.25 * CaseMovement"},
        {"NetPaid": "0.75 * Paid", "NetIncurred": "0.75 * (Paid + CaseMovement)", "Incurred": "Paid + CaseMovement"},
    ],
)
def test_ceded_or_net_columns_are_guessed_and_never_taken_for_gross(transactions, columns):
    first = pd.DataFrame({name: transactions.eval(formula) for name, formula in columns.items()})
    motor = book_of(pd.concat([first, transactions], axis=1)).triangles["Motor",]
    assert motor.latest.sum() == approx(transactions.query("Line == 'Motor'").Paid.sum())
    assert motor.companions["net_paid"].latest == approx(0.75 * motor.latest)
    assert motor.companions["net_reported"].latest == approx(0.75 * motor.companions["reported"].latest)


def test_net_columns_alone_are_the_claims(transactions):
    roles = guess_triangle_roles(read(transactions.rename(columns={"Paid": "NetPaid"})))
    assert (roles.value, roles.net) == ("NetPaid", None)


@pytest.mark.parametrize("layout", ["transactions", "balances", "snapshots"])
@pytest.mark.parametrize("settings", [{}, {"valuation": "2024-12-31", "large_claim": LARGE, "basis": "reported"}])
def test_the_ledger_ties_the_latest_diagonal_to_the_file(transactions, layout, settings):
    findings = ledger_findings(book_of(in_layout(transactions, layout), **settings))
    claims = claims_at(transactions, pd.Timestamp(settings.get("valuation", YEAR_ENDS[-1])))
    ledger = findings.table("close_ledger")
    assert not findings.checks
    for key, total in (("amount0", claims.Paid.sum()), ("amount1", claims.Case.sum())):
        *steps, unexplained, diagonal = ledger[key].values
        assert unexplained == 0 and diagonal == approx(total) and sum(steps) == approx(total)


def test_the_ledger_notices_a_triangle_that_has_lost_an_amount():
    frame = pd.DataFrame({"origin": [2024, 2024, 2025], "age": [12, 24, 12], "paid": [10.0, 15.0, 12.0]})
    book = build_book(read(frame), Data(path=""), Roles(origin="origin", age="age", value="paid"))
    assert ledger_findings(book).table("close_ledger")["amount0"].values == [37, -10, 0, 27]
    book.triangles[()].latest[0] -= 2
    assert "2.00 of 'paid' is unexplained" in ledger_findings(book).checks[0].evidence
