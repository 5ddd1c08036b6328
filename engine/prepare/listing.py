"""A claims file as one record for each claim, whether its rows are claims, payments or snapshots."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from engine.core.arrays import Array
from engine.core.errors import InputError, listing
from engine.data.dataset import Dataset
from engine.data.predictors import categories, of_column
from engine.prepare.cover import date_column, date_columns
from engine.reading.names import is_amount, is_claim_id, is_id, says

LOSS_DATE = r"^(?!.*(report|notif|paid|pay|clos|settle)).*(loss|accident|occur|incident|event|^dol$)"
REPORT_DATE = r"^(?!.*\b(police|reinsur\w*)\b).*(report(?!ing period)|notif|advis|\bf?nol\b|declar|\b(rep|rpt)\b|melde)"
OPEN_DATE = r"^(claim |date )?(open(ed)?|regist\w+|entered|created)( date| on| dt)?$"
BARE_DATE = r"^(claim )?date$"
LOSS_YEAR = r"^((loss|acc(ident)?|occur\w*|claim|cal(endar)?) ?)?(year|yr)$|^year of (loss|accident)$|^ay$"
INCURRED = r"incurred|\bincd?\b"
PAID = r"(?<!un)paid|payment"
OUTSTANDING = r"outstanding|reserve|\bcase\b|^o ?s\b|\bos$|unpaid|estimate|rbns"
NOT_AN_AMOUNT = r"\b(date|year|yr|month|day|type|code|cause|flag|status|ratio|count|no|number|seq\w*)\b"
SECOND_CHOICE = r"\b(net|recover\w*|prior|previous|initial|original|opening|ceded|capped|ri)\b"
HEADS = r"\b(indemnity|loss(es)?|expenses?|alae|dcc|legal|medical|fees?|costs?|damages?|injury|bi|pd|ad|tp|other)\b"
SNAPSHOT = r"valuation|evaluat|\bas (at|of)\b|^as(at|of)|snapshot|extract"
TRANSACTION = r"trans|pay|paid|book"
RUNNING_TOTAL = r"\bto date\b|\bcum|\b(itd|ptd)\b"
MOVEMENT = r"movement|\bmvt|change|increment|delta"
# Below this share of ids on one policy alone, the column numbers claims within a policy, or counts them.
SPECIFIC_IDS = 0.9


def amount_columns(claims: Dataset) -> tuple[str, ...]:
    """Those that add up to a claim's cost: incurred, or else paid and outstanding, or else the first amount."""
    names = [
        name
        for name in claims.names
        if (claims.is_number(name) or name in claims.doubts) and not is_id(name)
        if not says(name, NOT_AN_AMOUNT) or says(name, r"\bto date\b")
    ]
    incurred = [name for name in names if says(name, INCURRED)]
    if incurred:
        return _whole_of(claims, incurred)
    outstanding = [name for name in names if says(name, OUTSTANDING)]
    paid = [name for name in names if says(name, PAID) and name not in outstanding]
    if paid and outstanding:
        return _whole_of(claims, paid) + _whole_of(claims, outstanding)
    amounts = [name for name in names if is_amount(name) and name not in outstanding]
    if not amounts:
        raise InputError(f"Choose the column of {claims.name} that holds the amounts.", "amount")
    if amounts[0] in paid:
        return _whole_of(claims, paid)
    return (next((name for name in amounts if says(name, "total")), amounts[0]),)


def _whole_of(claims: Dataset, names: list[str]) -> tuple[str, ...]:
    """Of several columns of one kind, the total, or else its parts."""
    names = [name for name in names if not says(name, SECOND_CHOICE)] or names
    names = [name for name in names if says(name, "total")] or names
    if len(names) == 1:
        return (names[0],)
    amounts = np.nan_to_num([claims.numbers(name, "amount") for name in names])
    for name, amount in zip(names, amounts, strict=True):
        if np.allclose(amount, amounts.sum(axis=0) - amount, atol=0.05):
            return (name,)
    if all(says(name, HEADS) for name in names):
        return tuple(names)
    raise InputError(f"{claims.name} has the amounts {listing(names)}. Choose the one to take.", "amount")


def loss_date_column(claims: Dataset) -> str | None:
    """The column named as a date of loss, or else one called just date."""
    return date_column(claims, LOSS_DATE) or date_column(claims, BARE_DATE)


def report_date_column(claims: Dataset) -> str | None:
    """The column named as the date on which a claim was reported."""
    return date_column(claims, REPORT_DATE) or date_column(claims, OPEN_DATE)


def is_paid_only(amounts: tuple[str, ...]) -> bool:
    """Whether these columns are named as payments, with no case reserves."""
    return all(says(name, PAID) and not says(name, f"{OUTSTANDING}|{INCURRED}") for name in amounts)


def claim_column(claims: Dataset, policy: str | None = None) -> str | None:
    """`ClaimNo` may be a count, and `Claim` a flag. Unlike an id, those recur on many policies or loss dates."""
    witness = policy or date_column(claims, f"{LOSS_DATE}|^origin")
    for name in filter(is_claim_id, claims.names):
        if name == policy:
            continue
        if is_id(name) or (witness and _is_specific(codes_of(claims, name), codes_of(claims, witness))):
            return name
    return None


def codes_of(dataset: Dataset, name: str) -> Array:
    """A number for each distinct value. Each blank has one of its own."""
    column = dataset.stored(name)
    if dataset.is_text(name):
        codes = column.cat.codes.to_numpy(np.int64)
    else:
        codes = of_column(name, column, as_categories=False).codes.astype(np.int64)
    if not column.hasnans:
        return codes
    return np.where(column.isna(), codes.max(initial=0) + 1 + np.arange(len(codes)), codes)


def _paired(first: Array, second: Array) -> Array:
    return np.asarray(pd.factorize(first * (second.max(initial=0) + 1) + second)[0])


def _is_specific(ids: Array, policies: Array) -> bool:
    return len(pd.unique(ids)) >= SPECIFIC_IDS * len(pd.unique(_paired(ids, policies)))


def claim_numbers(claims: Dataset, claim: str | None, policy: str | None, loss_date: str | None) -> Array:
    """Each row's claim, numbered from 0 in order of first appearance."""
    if claim is None:
        return np.arange(len(claims.frame))
    claims.check_trusted(claim, "claim")
    ids = codes_of(claims, claim)
    if policy is None:
        return np.asarray(pd.factorize(ids)[0])
    policies = codes_of(claims, policy)
    numbers = _paired(ids, policies)
    if loss_date and not _is_specific(ids, policies):
        # Such numbers start again with each term of a policy.
        return _paired(numbers, categories(loss_date, claims.stored(loss_date)).codes)
    return numbers


@dataclass(frozen=True)
class History:
    """The order in which each claim's rows came about."""

    numbers: Array
    # The column that dates a claim's rows, if they differ in date.
    dated_by: str | None
    days: Array
    # Whether each date shows every claim as it then stood.
    is_snapshots: bool = False

    @classmethod
    def of(cls, claims: Dataset, numbers: Array, dated_by: str | None = None) -> "History":
        count = numbers.max(initial=-1) + 1
        if dated_by is None and count < len(numbers):
            dated = [name for name in date_columns(claims) if not says(name, LOSS_DATE)]
            dated.sort(key=lambda name: not says(name, f"{SNAPSHOT}|{TRANSACTION}"))
            for name in dated:
                if _paired(numbers, categories(name, claims.stored(name)).codes).max() >= count:
                    dated_by = name
                    break
        if dated_by is None:
            return cls(numbers=numbers, dated_by=None, days=np.zeros(len(numbers), int))
        dates = claims.trusted(dated_by)
        days = pd.factorize(dates, sort=True)[0]
        on_last_day = len(np.unique(numbers[days == days.max()]))
        periodic = claims.is_date(dated_by) and dates.dt.is_month_end.all() and on_last_day >= 0.9 * count
        is_snapshots = says(dated_by, SNAPSHOT) or (periodic and not says(dated_by, TRANSACTION))
        return cls(numbers=numbers, dated_by=dated_by, days=days, is_snapshots=bool(is_snapshots))

    @property
    def order(self) -> Array:
        return np.lexsort((self.days, self.numbers))

    def latest(self) -> Array:
        """The rows that hold each claim's closing balance. A snapshot may have several, one for each head of claim."""
        if self.is_snapshots:
            return np.asarray(self.days == pd.Series(self.days).groupby(self.numbers).transform("max"))
        order = self.order
        latest = np.zeros(len(order), bool)
        latest[order[np.diff(self.numbers[order], append=-1) != 0]] = True
        return latest

    def is_balance(self, claims: Dataset, name: str) -> bool:
        """Whether a column repeats a claim's standing on each of its rows, and so must not be added up."""
        if self.dated_by is None or says(name, MOVEMENT):
            return False
        if says(name, RUNNING_TOTAL):
            return True
        amounts = np.nan_to_num(claims.numbers(name, "amount"))
        if self.is_snapshots:
            # Payments in each period go up and down, and a running total of them seldom falls.
            changes = np.diff(amounts[self.order])[np.diff(self.numbers[self.order]) == 0]
            return not says(name, PAID) or bool((changes < 0).sum() <= 0.2 * len(changes))
        if says(name, INCURRED):
            return any(self.is_balance(claims, other) for other in _outstanding_columns(claims))
        # Movements in a reserve must come down again as the claim is paid.
        return says(name, OUTSTANDING) and not (amounts < 0).any()

    def totals(self, claims: Dataset, name: str) -> Array:
        """Each claim's amount, which is blank only if all its rows are."""
        amounts = claims.numbers(name, "amount")
        known = np.bincount(self.numbers, ~np.isnan(amounts)) > 0
        if self.is_balance(claims, name):
            amounts = np.where(self.latest(), amounts, 0)
        return np.where(known, np.bincount(self.numbers, np.nan_to_num(amounts)), np.nan)

    def running_totals(self, movements: Array) -> Array:
        order = self.order
        totals = np.empty(len(order))
        totals[order] = pd.Series(np.nan_to_num(movements[order])).groupby(self.numbers[order]).cumsum()
        return totals

    def movements(self, running_totals: Array) -> Array:
        order = self.order
        opens = np.diff(self.numbers[order], prepend=-1) != 0
        movements = np.empty(len(order))
        movements[order] = np.where(opens, running_totals[order], np.diff(running_totals[order], prepend=0))
        return movements


def _outstanding_columns(claims: Dataset) -> list[str]:
    names = [name for name in claims.names if says(name, OUTSTANDING) and not says(name, INCURRED)]
    return [name for name in names if claims.is_number(name)]
