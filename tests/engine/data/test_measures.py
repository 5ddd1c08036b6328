"""The basis chooses a measure, a paired file says what it holds, and a history with holes is not projected."""

import numpy as np
import pandas as pd
import pytest

from engine.core.errors import InputError, Question
from tests.engine.data.calendar_support import book_of, simulated_claims, triangle_of
from tests.support import write

ROLES = {"origin": "Year", "age": "Age", "value": "Paid"}
DATED = {"origin": "LossDate", "age": "Date", "value": "Paid"}


def table():
    shares = [0.4, 0.7, 0.85, 0.95, 0.99, 1.0]
    rows = [
        (2020 + origin, 12 * (age + 1), (1000 + 100 * origin) * shares[age], 500 * (1 - shares[age]))
        for origin in range(6)
        for age in range(6 - origin)
    ]
    frame = pd.DataFrame(rows, columns=["Year", "Age", "Paid", "Case"]).round()
    return frame.assign(Incurred=frame.Paid + frame.Case)


def latest(name):
    return table().groupby("Year")[name].last().tolist()


def pair(frame, name, **settings):
    return [{"kind": "pair", "path": str(write(frame, name)), **settings}]


@pytest.mark.parametrize("companion", [{"case": "Case"}, {"reported": "Incurred"}])
def test_the_basis_chooses_reported_beside_a_paid_column(companion):
    triangle = triangle_of(table(), ROLES | companion, basis="reported")
    assert (triangle.reserve_title, triangle.latest.tolist()) == ("IBNR", latest("Incurred"))
    assert triangle.need("paid").latest.tolist() == latest("Paid")


@pytest.mark.parametrize("name", ["Case", "Incurred"])
def test_the_basis_chooses_a_paired_triangle_whose_role_is_worked_out(name):
    steps = pair(table()[["Year", "Age", name]], "other.csv", cumulative=True)
    triangle = triangle_of(table()[["Year", "Age", "Paid"]], ROLES, steps, basis="reported")
    assert triangle.latest.tolist() == latest("Incurred")


def test_last_quarter_follows_the_basis():
    frame = table()
    steps = pair(frame[frame.Year + frame.Age / 12 < 2026], "before.csv", role="prior")
    triangle = triangle_of(frame, ROLES | {"case": "Case"}, steps, basis="reported")
    assert triangle.companions["prior"].cumulative[0, 0] == 700


def test_the_basis_never_renames_a_column():
    with pytest.raises(InputError, match="'Incurred' holds reported amounts"):
        book_of(table(), ROLES | {"value": "Incurred", "reported": "Incurred"}, basis="paid")


def test_the_reported_column_can_become_the_value():
    triangle = triangle_of(table(), ROLES | {"value": "Incurred", "reported": "Incurred"})
    assert (triangle.reserve_title, triangle.latest.tolist()) == ("IBNR", latest("Incurred"))


def test_a_premium_file_is_paired_as_premium():
    premium = pd.DataFrame({"Line": "Motor", "Year": range(2020, 2026), "EarnedPremium": range(2000, 2600, 100)})
    book = book_of(table(), ROLES, pair(premium, "other.csv"))
    assert book.triangles[()].premium.tolist() == premium.EarnedPremium.tolist()
    assert any("paired as premium" in note.text for note in book.notes)


def test_an_unnamed_triangle_is_paired_as_reported():
    grid = table().pivot(index="Year", columns="Age", values="Incurred").reset_index()
    assert triangle_of(table(), ROLES, pair(grid, "other.csv")).need("reported").latest.tolist() == latest("Incurred")


@pytest.mark.parametrize("title", ["", "Paid as at 30 June 2025\n"])
@pytest.mark.parametrize("ages", ["12,24,36,42", "1,2,3,3.5"])
def test_a_short_last_age_is_a_short_diagonal(title, ages):
    grid = f"{title}Origin,{ages}\n2022,400,700,850,900\n2023,440,770,860,\n2024,480,680,,\n2025,200,,,\n"
    triangle = triangle_of(grid)
    assert str(triangle.valuation) == "2025-06-30"
    assert triangle.months.tolist() == [6, 18, 30, 42]
    assert triangle.latest.tolist() == [900, 860, 680, 200]


@pytest.mark.parametrize("cut", ["2020-01-01", "2022-04-01"])
def test_an_extract_that_starts_late_is_asked_about(cut):
    claims = simulated_claims(np.random.default_rng(1), 2019, pd.Timestamp("2025-06-30"))
    extract = claims[claims.Date >= cut]
    with pytest.raises(Question, match="begin only") as raised:
        book_of(extract, DATED)
    assert raised.value.field == "nothing_missing"
    assert triangle_of(extract, DATED, nothing_missing=True).latest.sum() == extract.Paid.sum()


def test_a_book_that_began_late_in_a_year_is_whole():
    claims = simulated_claims(np.random.default_rng(1), 2019, pd.Timestamp("2025-06-30"))
    claims = claims[claims.LossDate >= "2019-09-01"]
    assert triangle_of(claims, DATED).latest.sum() == claims.Paid.sum()


@pytest.mark.parametrize("year", [2021, 2023, 2024])
def test_a_missing_diagonal_of_increments_is_asked_about(year):
    frame = table()
    frame["Paid"] -= frame.groupby("Year").Paid.shift(fill_value=0)
    frame = frame[frame.Year + frame.Age / 12 - 1 != year]
    with pytest.raises(Question, match=f"period to {year}-12-31"):
        book_of(frame, ROLES, cumulative=False)
    assert triangle_of(frame, ROLES, cumulative=False, nothing_missing=True).latest.sum() == frame.Paid.sum()


def test_one_segment_that_starts_late_or_has_a_gap_is_named():
    claims = simulated_claims(np.random.default_rng(1), 2019, pd.Timestamp("2025-06-30"), count=300)
    roles = DATED | {"segment": ["Line"]}
    motor = claims.Line == "Motor"
    with pytest.raises(Question, match="of Motor begin only"):
        book_of(claims[~(motor & (claims.Date < "2021"))], roles)
    with pytest.raises(Question, match="of Motor is dated after 2020-12-31 and by 2021-12-31"):
        book_of(claims[~(motor & (claims.Date.dt.year == 2021))], roles)
