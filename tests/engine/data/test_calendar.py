"""Tables that place their figures on the calendar in different ways, each with its right triangle."""

from datetime import date

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from engine.core.errors import InputError
from engine.data.triangle_roles import guess_triangle_roles
from tests.engine.data.calendar_support import book_of, chain_ladder_reserve, simulated_claims, triangle_of
from tests.support import fit, grid, read, write

ROLES = {"origin": "origin", "age": "age", "value": "paid"}
BY_LINE = ROLES | {"segment": "line"}
PAID = [[200, 320, 360, 378], [220, 340, 400], [260, 380], [300]]
STEPS = [np.diff(row, prepend=0).tolist() for row in PAID]
FACTORS = [1040 / 680, 760 / 660, 1.05]
RESERVE = 400 * 0.05 + 380 * (FACTORS[1] * 1.05 - 1) + 300 * (np.prod(FACTORS) - 1)


def table(rows=PAID, origin=lambda year: year, age=lambda year, lag: lag + 1, first=2021, **columns):
    cells = [
        (origin(first + row), age(first + row, lag), amount)
        for row, amounts in enumerate(rows)
        for lag, amount in enumerate(amounts)
    ]
    return pd.DataFrame(cells, columns=["origin", "age", "paid"]).assign(**columns)


def question(*arguments, **more):
    with pytest.raises(InputError) as raised:
        book_of(*arguments, **more)
    return raised.value


def pair(role, content):
    return [{"kind": "pair", "role": role, "path": str(write(content, f"{role}.csv"))}]


@pytest.mark.parametrize("rows", [PAID, STEPS])
@pytest.mark.parametrize("spelling", ["{}", "{}12", "{}1231", "{}Q4", "{}-12", "12/{}", "Dec {}", "{}H2", "31.12.{}"])
def test_calendar_periods_are_not_ages(rows, spelling):
    triangle = triangle_of(table(rows, age=lambda year, lag: spelling.format(year + lag)), ROLES)
    assert (triangle.valuation, triangle.months.tolist()) == (date(2024, 12, 31), [12, 24, 36, 48])
    assert chain_ladder_reserve(triangle) == approx(RESERVE)


def test_half_yearly_valuations_in_year_and_month():
    rows = [[100, 200, 280, 320, 340, 360], [120, 220, 300, 340], [130, 260]]
    triangle = triangle_of(table(rows, age=lambda year, lag: f"{year + lag // 2}-{6 + lag % 2 * 6:02}"), ROLES)
    assert (triangle.months.tolist(), triangle.latest.tolist()) == ([6, 12, 18, 24, 30, 36], [360, 340, 260])


@pytest.mark.parametrize(("first", "meaning"), [(0, "quarters, counted from 0"), (1, "quarters")])
def test_the_diagonal_shows_that_ages_count_quarters(first, meaning):
    rows = [list(range(10, 10 + length)) for length in (10, 6, 2)]
    book = book_of(table(rows, age=lambda year, lag: lag + first), ROLES)
    assert (book.valuation, dict(book.understood)["Ages as read"]) == (date(2023, 6, 30), meaning)


def test_numbered_origins_have_no_date_and_may_have_numbered_calendar_periods():
    triangle = triangle_of(table(first=1, age=lambda year, lag: year + lag), ROLES)
    assert triangle.valuation is None and chain_ladder_reserve(triangle) == approx(RESERVE)


@pytest.mark.parametrize("label", [lambda year: f"FY{year}", lambda year: f"{year - 1}/{year % 100}"])
def test_fiscal_years_end_where_their_valuations_do(label):
    triangle = triangle_of(table(origin=label, age=lambda year, lag: f"{year + lag}-06-30"), ROLES)
    assert (triangle.months[0], triangle.valuation, triangle.elapsed[-1]) == (12, date(2024, 6, 30), 1)
    assert triangle_of(table(origin=label), ROLES).valuation is None
    assert triangle_of(table(origin=label), ROLES, year_end=3).valuation == date(2024, 3, 31)


def test_a_skipped_origin_keeps_the_others_on_their_diagonals():
    rows = table(STEPS)
    triangle = triangle_of(rows[rows.origin != 2023], ROLES)
    assert triangle.diagonals[:, 0].tolist() == [0, 1, 3]
    assert chain_ladder_reserve(triangle) == approx(20 + 300 * (760 / 420 * 1.05 - 1))


def test_snapshots_are_not_added_up_and_a_closed_claim_keeps_its_amount():
    rows = table(origin=lambda year: f"{year}-05-17", age=lambda year, lag: f"{year + lag}-12-31")
    rows["claim"] = "A" + rows.origin.str[:4]
    closed = pd.DataFrame([("2021-08-02", "2021-12-31", 50, "B")], columns=rows.columns)
    for data in ({}, {"cumulative": True}):
        triangle = triangle_of(pd.concat([rows, closed]), ROLES, **data)
        assert triangle.cumulative[0].tolist() == [250, 370, 410, 428]


def test_a_claim_that_moves_to_another_line_is_counted_once():
    rows = "A,Home,2022,2022,10\nA,Motor,2022,2023,15\nB,Home,2022,2022,7\nB,Home,2022,2023,7\nC,Home,2023,2023,1\n"
    book = book_of("claim,line,origin,age,paid\n" + rows, BY_LINE, cumulative=True)
    assert [triangle.cumulative[0].tolist() for triangle in book.triangles.values()] == [[17, 7], [0, 15]]


@pytest.mark.parametrize("rows", [PAID, STEPS])
def test_a_segment_extracted_earlier_is_valued_where_it_ends(rows):
    book = book_of(pd.concat([table(rows, line="New"), table(rows, first=2017, line="Old")]), BY_LINE)
    assert [chain_ladder_reserve(triangle) for triangle in book.triangles.values()] == approx([RESERVE] * 2)
    assert "Old at 2020-12-31" in book.notes[0].text


def test_a_segment_that_may_be_in_run_off_is_asked_about():
    old = table(STEPS, first=2017, line="Old").drop(index=1)
    both = pd.concat([table(STEPS, line="New"), old])
    assert question(both, BY_LINE).field == "run_off"
    assert chain_ladder_reserve(book_of(both, BY_LINE, run_off=True).triangles["Old",]) == 0


def test_a_complete_square_offers_its_upper_triangle():
    square = [row + [row[-1] + 9] * (4 - len(row)) for row in PAID]
    assert question(table(square), ROLES).field == "upper_triangle"
    for answer in ({"upper_triangle": True}, {"valuation": "2024-12-31"}):
        assert chain_ladder_reserve(triangle_of(table(square), ROLES, **answer)) == approx(RESERVE)
    assert chain_ladder_reserve(triangle_of(table(square), ROLES, upper_triangle=False)) == 0


@pytest.mark.parametrize("rows", [PAID, STEPS])
@pytest.mark.parametrize("future", [0, None])
def test_a_long_table_may_list_its_future(rows, future):
    square = [row + [future] * (4 - len(row)) for row in rows]
    assert chain_ladder_reserve(triangle_of(table(square), ROLES)) == approx(RESERVE)


def test_case_reserves_are_a_balance():
    triangle = triangle_of("Claims outstanding\n" + grid("90 60 30 5 / 80 50 20 / 95 55 / 99"))
    assert (triangle.basis, triangle.latest.sum()) == ("case", 179)


@pytest.mark.parametrize(
    ("rows", "row", "cell"), [(PAID, 6, "2022 at age 3"), (PAID, 3, "2021 at age 4"), (STEPS, 8, "2023 at age 2")]
)
def test_a_blank_on_the_latest_diagonal_is_named(rows, row, cell):
    frame = table(rows)
    frame.loc[row, "paid"] = np.nan
    assert f"origin {cell}" in str(question(frame, ROLES))


def test_a_ragged_diagonal_is_used_only_when_asked():
    assert question(table().drop(index=6), ROLES).field == "ragged"
    assert triangle_of(table().drop(index=6), ROLES, ragged=True).latest[1] == 340


def test_transactions_are_valued_at_the_end_of_their_last_month():
    claims = simulated_claims(np.random.default_rng(1), 2021, pd.Timestamp("2025-10-31"))
    triangle = book_of(claims).triangles["Motor",]
    assert (triangle.valuation, triangle.months[:2].tolist()) == (date(2025, 10, 31), [10, 22])
    early = claims[(claims.Line == "Motor") & (claims.Date <= "2021-10-31")]
    assert triangle.cumulative[0, 0] == early.Paid.sum()


def test_one_stray_date_does_not_set_the_valuation():
    claims = simulated_claims(np.random.default_rng(1), 2021, pd.Timestamp("2025-12-31"), count=400)
    stray = claims.iloc[[0]].assign(Date=pd.Timestamp("2052-03-04"))
    assert "2025-12-31" in question(pd.concat([claims, stray])).answers


@pytest.mark.parametrize("month", [3, 6, 10])
@pytest.mark.parametrize("mean_delay", [5, 20])
@pytest.mark.parametrize("cumulative", [True, False])
def test_year_ends_and_then_a_part_year_give_the_true_unpaid(month, mean_delay, cumulative):
    """Losses of 1,000 a year are paid after an exponential delay."""

    def paid(age):
        exposed = min(age, 12)
        return 1000 / 12 * (exposed - mean_delay * (np.exp((exposed - age) / mean_delay) - np.exp(-age / mean_delay)))

    valuations = [*range(2011 * 12, 2026 * 12 + 1, 12), 2026 * 12 + month]
    cells = [
        (year, f"{(end - 1) // 12}-{(end - 1) % 12 + 1:02}", paid(end - 12 * year))
        for year in range(2010, 2027)
        for end in valuations
        if end > 12 * year
    ]
    frame = pd.DataFrame(cells, columns=["origin", "age", "paid"])
    latest = frame.groupby("origin").paid.last().sum()
    if not cumulative:
        frame["paid"] = frame.groupby("origin").paid.diff().fillna(frame.paid)
    book = book_of(frame, ROLES)
    assert chain_ladder_reserve(book.triangles[()]) == approx(17_000 - latest, rel=0.02)
    assert "interpolated" in dict(book.understood)["Earlier diagonals"]


def test_a_valuation_inside_the_last_period_is_a_short_diagonal_or_a_question():
    by_year = triangle_of(table(age=lambda year, lag: year + lag), ROLES, valuation="2024-06-30")
    assert (by_year.months.tolist(), by_year.latest.tolist()) == ([6, 18, 30, 42], [378, 400, 380, 300])
    assert question(table(), ROLES, valuation="2024-06-30").field == "first_age"
    short = triangle_of(table(), ROLES, valuation="2024-06-30", first_age=12)
    assert short.cumulative == approx(by_year.cumulative, nan_ok=True)
    assert triangle_of(table(), ROLES, valuation="2024-06-30", first_age=6).cumulative[0].tolist() == PAID[0]


def test_premium_repeated_on_every_transaction_counts_once():
    claims = simulated_claims(np.random.default_rng(1), 2023, pd.Timestamp("2025-12-31"))
    claims["Premium"] = np.where(claims.Line == "Motor", 500, 70) + claims.LossDate.dt.year - 2023
    assert book_of(claims).triangles["Motor",].premium.tolist() == [500, 501, 502]
    together = {"origin": "LossDate", "age": "Date", "value": "Paid", "premium": "Premium"}
    assert triangle_of(claims, together).premium.tolist() == [570, 572, 574]


def two_lines():
    return pd.concat([table(line="Motor"), table(line="Home")])


def premiums():
    rows = [(line, 2021 + year, size + year) for line, size in (("Motor", 900), ("Home", 500)) for year in range(4)]
    return pd.DataFrame(rows[::-1], columns=["LOB", "Year", "Earned"])


@pytest.mark.parametrize(
    "layout",
    [
        lambda rows: rows,
        lambda rows: rows[["Earned", "Year", "LOB"]],
        lambda rows: rows[["Year", "LOB", "Earned"]].assign(LOB=rows.LOB.str.upper()),
        lambda rows: rows.pivot_table("Earned", "Year", "LOB").reset_index(),
        lambda rows: pd.concat(
            rows.assign(Year=rows.Year.astype(str) + f"H{half}", Earned=rows.Earned / 2) for half in (1, 2)
        ),
    ],
)
def test_paired_premium_is_matched_by_segment_and_origin(layout):
    book = book_of(two_lines(), BY_LINE, pair("premium", layout(premiums())))
    found = {key[0]: triangle.premium.tolist() for key, triangle in book.triangles.items()}
    assert found == {"Motor": [900, 901, 902, 903], "Home": [500, 501, 502, 503]}


def test_a_line_never_takes_the_premium_of_the_company():
    company = premiums().groupby("Year").Earned.sum().reset_index()
    assert "which 'line'" in str(question(two_lines(), BY_LINE, pair("premium", company)))
    assert triangle_of(table(line="Home"), ROLES, pair("premium", premiums())).premium[0] == 500


def test_an_origin_with_premium_and_no_claims_yet_is_reserved():
    rows, steps = table(STEPS).iloc[:-1], pair("premium", "Year,Premium\n2021,1\n2022,1\n2023,1\n2024,1000\n")
    result = fit("expected_loss_ratio", rows, ROLES, steps=steps, loss_ratio=0.7)
    assert result.findings.table("origins")["ultimate"].values[3] == approx(700)


def test_a_paired_triangle_is_matched_by_segment_origin_and_age():
    other = pd.concat(
        [
            table(line="HOME", age=lambda year, lag: year + lag).eval("paid = paid * 2"),
            table(line="Motor", age=lambda year, lag: year + lag),
        ]
    )
    other = other.set_axis(["Accident year", "Calendar year", "Incurred", "Class"], axis=1).iloc[::-1, ::-1]
    book = book_of(two_lines(), BY_LINE, pair("reported", other))
    assert [triangle.companions["reported"].latest[0] for triangle in book.triangles.values()] == [756, 378]
    stale = table([row[:-1] for row in PAID], line="Motor")
    assert "no figure for origin 2024" in str(question(two_lines(), BY_LINE, pair("reported", stale)))


CLAIMS = """ClaimId,LossDate,Date,Paid,CaseMovement,Outstanding
A,2023-02-03,2023-03-05,0,100.1,100.1
A,2023-02-03,2024-04-09,30,-30,70.1
B,2023-11-20,2024-01-08,0,50,50
B,2023-11-20,2024-07-02,60,-50,0
C,2024-05-05,2024-12-12,5,20,20
"""


@pytest.mark.parametrize("case", ["CaseMovement", "Outstanding"])
def test_case_gives_reported_and_claim_gives_counts(case):
    roles = {"origin": "LossDate", "age": "Date", "value": "Paid", "case": case, "claim": "ClaimId"}
    companions = triangle_of(CLAIMS, roles).companions
    assert companions["reported"].cumulative == approx(np.array([[100.1, 160.1], [25, np.nan]]), nan_ok=True)
    assert companions["count"].cumulative[0].tolist() == [1, 2]
    assert companions["closed"].latest.tolist() == [1, 0]


def test_the_roles_of_transactions_are_guessed():
    roles = guess_triangle_roles(read(CLAIMS))
    assert (roles.age, roles.value, roles.case, roles.claim) == ("Date", "Paid", "CaseMovement", "ClaimId")


def test_monthly_lags_beside_loss_dates_run_from_the_loss():
    claims = simulated_claims(np.random.default_rng(1), 2021, pd.Timestamp("2025-12-31"))
    lags = 12 * (claims.Date.dt.year - claims.LossDate.dt.year) + claims.Date.dt.month - claims.LossDate.dt.month
    by_lag = book_of(claims.assign(Date=lags)).triangles["Motor",]
    assert by_lag.cumulative == approx(book_of(claims).triangles["Motor",].cumulative, nan_ok=True)


def test_payments_are_not_taken_for_running_totals():
    claims = simulated_claims(np.random.default_rng(1), 2021, pd.Timestamp("2025-12-31"))
    assert question(claims, cumulative=True).field == "cumulative"
    totals = claims.sort_values("Date", kind="stable")
    totals["Paid"] = totals.groupby("ClaimId").Paid.cumsum()
    found = book_of(totals, cumulative=True).triangles["Motor",]
    assert found.cumulative == approx(book_of(claims).triangles["Motor",].cumulative, nan_ok=True)


def test_a_diagonal_with_no_rows_is_named():
    rows = table(STEPS, age=lambda year, lag: year + lag)
    assert "2022-12-31" in book_of(rows[rows.age != 2022], ROLES, nothing_missing=True).notes[0].text


@pytest.mark.parametrize("before", [None, 0])
def test_1_january_closes_the_year_before_whatever_stands_ahead_of_an_origin(before):
    rows = table(age=lambda year, lag: f"{year + lag + 1}-01-01")
    rows.loc[len(rows)] = [2022, "2022-01-01", before]
    assert triangle_of(rows, ROLES).valuation == date(2024, 12, 31)
