"""Each claim's amount and date of loss, from however many rows it has."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from engine.core.arrays import Array
from engine.data.dataset import Dataset
from engine.prepare.cover import year_of
from engine.prepare.listing import INCURRED, OUTSTANDING, History, claim_numbers
from engine.prepare.splitting import ALL_CLAIMS, NO_PERIL, Split, split_rows
from engine.reading.names import says

# With more repeated rows than this share of the claims, the file has several rows to a claim by design.
MOST_COPIES = 0.25


@dataclass(frozen=True)
class Claims:
    """One entry for each claim."""

    # The position of its first row in the claims file.
    rows: Array
    amounts: Array
    loss_dates: Array | None
    loss_years: Array | None
    report_dates: Array
    split: Split
    # The columns taken at their last value, and not added up.
    balances: list[str]
    # The positions of the rows that only copy another, and do not count.
    copies: Array


def read_claims(
    listing: Dataset,
    claim: str | None,
    policy: str | None,
    loss_date: str | None,
    amounts: tuple[str, ...],
    peril: str | None = None,
    report_date: str | None = None,
) -> Claims:
    """The arguments name columns of the `listing`. A claim's cost is the sum of its `amounts`.

    A claim with rows under two perils is a claim of each.
    """
    numbers = claim_numbers(listing, claim, policy, loss_date)
    split = Split(names=(ALL_CLAIMS,), codes=np.zeros(len(numbers), int))
    if peril:
        costs = np.nansum([listing.numbers(name, "amount") for name in amounts], axis=0)
        split = split_rows(listing, peril, costs)
        split = _as_last_coded(split, History.of(listing, numbers))
        numbers = pd.factorize(numbers * len(split.names) + split.codes)[0]
    history = History.of(listing, numbers)
    rows = np.unique(numbers, return_index=True)[1]
    parts = np.array([history.totals(listing, name) for name in amounts])
    copies = _copies(listing, numbers, rows)
    if len(copies):
        parts = np.array([listing.numbers(name, "amount")[rows] for name in amounts])
    loss_dates = loss_years = None
    if loss_date and listing.is_number(loss_date):
        loss_years = _earliest(listing.numbers(loss_date, "loss_date"), numbers)
    elif loss_date:
        loss_dates = _earliest(listing.dates(loss_date, "loss_date"), numbers).astype("datetime64[D]")
        loss_years = year_of(loss_dates)
    report_dates = np.full(len(rows), "NaT", "datetime64[D]")
    if report_date:
        report_dates = _earliest(listing.dates(report_date, "report_date"), numbers).astype("datetime64[D]")
    return Claims(
        split=Split(names=split.names, codes=split.codes[rows]),
        report_dates=report_dates,
        rows=rows,
        amounts=np.where(np.isnan(parts).all(axis=0), np.nan, np.nansum(parts, axis=0)),
        loss_dates=loss_dates,
        loss_years=loss_years,
        balances=[name for name in amounts if history.is_balance(listing, name)],
        copies=copies,
    )


def _copies(listing: Dataset, numbers: Array, first_rows: Array) -> Array:
    """The rows that repeat a claim in every column, in a file that otherwise has one row for each claim.

    In a file of payments, two alike may both be real.
    """
    if len(first_rows) == len(numbers):
        return np.zeros(0, int)
    repeated = np.flatnonzero(np.bincount(numbers)[numbers] > 1)
    later = np.setdiff1d(repeated, first_rows)
    lists_claims = any(says(name, f"{INCURRED}|{OUTSTANDING}") for name in listing.names)
    is_rare = len(later) <= MOST_COPIES * len(first_rows)
    if lists_claims and is_rare and listing.frame.iloc[repeated].duplicated().sum() == len(later):
        return later
    return np.zeros(0, int)


def _as_last_coded(split: Split, history: History) -> Split:
    """A row whose peril is blank, or gone from the claim's last snapshot, takes the peril that the claim now has."""
    stands = np.array(split.names)[split.codes] != NO_PERIL
    if history.is_snapshots:
        parts = history.numbers * len(split.names) + split.codes
        stands &= np.isin(parts, parts[history.latest()])
    standing = pd.Series(np.where(stands, split.codes, np.nan)).groupby(history.numbers).transform("min").to_numpy()
    return Split(names=split.names, codes=np.where(stands | np.isnan(standing), split.codes, standing).astype(int))


def _earliest(values: Array, numbers: Array) -> Array:
    return np.asarray(pd.Series(values).groupby(numbers).min())
