"""The same claims, written in any layout and spelling, give the same reserve or a question."""

from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from engine.core.errors import InputError
from engine.core.recipe import Data
from tests.engine.data.calendar_support import book_of, chain_ladder_reserve, simulated_claims

MONTH_ENDS = [
    lambda days: days.dt.strftime("%Y-%m-%d"),
    lambda days: days.dt.strftime("%d/%m/%Y"),
    lambda days: days.dt.strftime("%Y%m%d"),
    lambda days: days.dt.strftime("%Y%m"),
    lambda days: days.dt.strftime("%Y-%m"),
    lambda days: days.dt.strftime("%m/%Y"),
    lambda days: days.dt.strftime("%b %Y"),
    lambda days: days.dt.to_period("Q").astype(str),
    lambda days: (days + pd.Timedelta(days=1)).dt.strftime("%Y-%m-%d"),
    lambda days: (days - pd.Timestamp("1899-12-30")).dt.days,
]
YEARS = [
    lambda years: years,
    lambda years: "AY " + years.astype(str),
    lambda years: years.astype(str) + "-01-01",
    lambda years: years.astype(str) + "-12-31",
]


def standings(claims, dates):
    """Each claim's paid to date at each valuation."""
    parts = [
        claims[claims.Date <= day].groupby(["ClaimId", "Line", "LossDate"]).Paid.sum().reset_index().assign(Date=day)
        for day in dates
    ]
    return pd.concat(parts, ignore_index=True)


def as_transactions(claims, dates, pick):
    spell = pick(MONTH_ENDS[:3])
    origins = pick([spell(claims.LossDate), claims.LossDate.dt.year])
    return claims.assign(LossDate=origins, Date=pick([spell, *MONTH_ENDS[3:7]])(claims.Date))


def as_snapshots(claims, dates, pick):
    rows = standings(claims, dates)
    if pick([True, False]):
        # A claim is listed for the last time once it is settled.
        settled = rows.ClaimId.map(claims.groupby("ClaimId").Date.max())
        rows = rows[rows.Date - pd.DateOffset(years=1) < settled]
    return rows.assign(LossDate=pick([rows.LossDate, rows.LossDate.dt.year]), Date=pick(MONTH_ENDS)(rows.Date))


def as_cells(claims, dates, pick):
    rows = standings(claims, dates)
    cells = rows.assign(Year=rows.LossDate.dt.year).groupby(["Line", "Year", "Date"]).Paid.sum().reset_index()
    if pick([True, False]):
        cells["Paid"] = cells.groupby(["Line", "Year"]).Paid.diff().fillna(cells.Paid)
        cells = cells[cells.Paid != 0] if pick([True, False]) else cells
    lag = cells.Date.dt.year - cells.Year
    ages = [lag, lag + 1, 12 * lag + cells.Date.dt.month, cells.Date.dt.year, pick(MONTH_ENDS)(cells.Date)]
    return cells.assign(Year=pick(YEARS)(cells.Year), Date=pick(ages)).rename(columns={"Year": "LossDate"})


def as_grids(claims, dates, pick):
    rows = standings(claims, dates)
    years = rows.LossDate.dt.year
    headings = pick([12 * (rows.Date.dt.year - years) + rows.Date.dt.month, rows.Date.dt.year - years, rows.Date])
    return rows.pivot_table("Paid", ["Line", years.rename("Origin")], headings.rename("Age"), "sum").reset_index()


def reserves(frame, named):
    roles = {"origin": "LossDate", "age": "Date", "value": "Paid", "segment": "Line"} if named else None
    book = book_of(frame, roles)
    return {key[0]: chain_ladder_reserve(triangle) for key, triangle in book.triangles.items()}


def by_hand(claims, dates):
    rows = standings(claims, dates)
    years = rows.LossDate.dt.year
    expected = {}
    for line, part in rows.assign(Year=years, Lag=rows.Date.dt.year - years).groupby("Line"):
        cells = part.pivot_table("Paid", "Year", "Lag", "sum")
        latest = cells.ffill(axis=1).iloc[:, -1].sum()
        for age in cells.columns[1:]:
            factor = known_factor(part, age)
            cells[age] = cells[age].fillna(cells[age - 1] * factor)
        expected[line] = cells.iloc[:, -1].sum() - latest
    return expected


def known_factor(rows, age):
    later = rows[rows.Lag == age]
    return later.Paid.sum() / rows[(rows.Lag == age - 1) & rows.Year.isin(later.Year)].Paid.sum()


def outcome(seed):
    """Whether the layout was read. If not, it must have asked."""
    random = np.random.default_rng(seed)

    def pick(options):
        return options[random.integers(len(options))]

    valuation = pd.Timestamp(pick(["2025-12-31", "2025-12-31", "2025-06-30", "2025-09-30"]))
    first_year = pick([2018, 2020, 2021])
    claims = simulated_claims(random, first_year, valuation)
    dates = [valuation.replace(year=year) for year in range(first_year, 2026)]
    layout = pick([as_transactions, as_snapshots, as_cells, as_cells, as_grids])
    frame = layout(claims, dates, pick)
    named = pick([True, False]) and layout is not as_grids
    try:
        found = reserves(frame, named)
    except InputError as question:
        assert question.field in Data.model_fields, question
        return False
    assert found == approx(by_hand(claims, dates))
    if layout is not as_grids:
        shuffled = frame.sample(frac=1, random_state=seed)[random.permutation(frame.columns)]
        assert reserves(shuffled, named) == approx(found, rel=1e-12)
        with suppress(InputError):
            assert reserves(frame[frame.Line == "Motor"], named=True) == approx({"Motor": found["Motor"]})
    return True


@pytest.mark.parametrize("batch", range(3))
def test_the_same_claims_give_the_same_reserve_or_a_question(batch):
    read = [outcome(seed) for seed in range(10 * batch, 10 * batch + 10)]
    assert sum(read) >= 8
