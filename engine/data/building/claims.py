"""Following each claim through its snapshots or transactions."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from engine.core.arrays import Array
from engine.data.building.cells import AGE, Cells
from engine.data.building.moments import unreadable
from engine.data.building.placing import Placed
from engine.data.calendar import distinct_months
from engine.data.dataset import Dataset
from engine.data.predictors import numbers

# Half a cent: what is left of a case reserve once its movements are added up.
NIL = 0.005


def claim_codes(dataset: Dataset, name: str) -> Array:
    """A number for each row's claim, and -1 where it has no id."""
    column = dataset.stored(name, "claim")
    codes = column.cat.codes.to_numpy() if dataset.is_text(name) else pd.factorize(column)[0]
    return np.asarray(codes, np.int64)


def need_ids(dataset: Dataset, name: str, claims: Array) -> None:
    """Refuse a row that has no claim id."""
    if (claims < 0).any():
        raise unreadable(dataset, name, claims < 0, "the id by which its claim is followed", "claim")


@dataclass(frozen=True)
class Histories:
    """Rows in order of claim and date. The rows of one claim at one date make an entry."""

    rows: Array
    # For each of those rows.
    entries: Array
    # For each entry.
    valuations: Array
    is_last: Array


def histories(placed: Placed, claims: Array, rows: Array) -> Histories:
    """An id found in two segments or origins at one date is two claims. Otherwise it is a claim that has moved."""
    history = _histories(placed, claims, rows)
    homes = placed.segments * (int(placed.origins.starts.max()) + 1) + placed.origins.starts
    same_entry = np.diff(history.entries) == 0
    if (np.diff(homes[history.rows]) != 0)[same_entry].any():
        home_codes, distinct = pd.factorize(homes)
        return _histories(placed, claims * len(distinct) + home_codes, rows)
    return history


def _histories(placed: Placed, claims: Array, rows: Array) -> Histories:
    times = placed.valuations if placed.days is None else placed.days.view(np.int64)
    times = times - times.min()
    keys = claims[rows] * (int(times.max()) + 1) + times[rows]
    order = np.argsort(keys, kind="stable")
    rows = rows[order]
    opens = np.diff(keys[order], prepend=-1) != 0
    is_last = np.diff(claims[rows[opens]], append=-1) != 0
    return Histories(rows, np.cumsum(opens) - 1, placed.valuations[rows[opens]], is_last)


def lists_every_date(history: Histories) -> bool:
    """Whether a claim, once listed, is in nearly every later snapshot until it drops out."""
    positions = np.searchsorted(distinct_months(history.valuations), history.valuations)
    strides = np.diff(positions)[~history.is_last[:-1]]
    return len(strides) > 0 and bool((strides == 1).mean() >= 0.9)


def look_like_snapshots(history: Histories, values: Array) -> bool | None:
    """A claim's figures to date seldom fall, and often stay the same. None is that they could be either."""
    if not lists_every_date(history):
        return False
    amounts = np.bincount(history.entries, values[history.rows])
    continued = ~history.is_last[:-1]
    before = amounts[:-1][continued]
    after = amounts[1:][continued]
    falls = np.maximum(before - after, 0).sum() / max(np.abs(before).sum(), NIL)
    unchanged = ((before == after) & (before != 0)).mean()
    if falls > 0.2:
        return False
    return True if falls < 0.02 and unchanged > 0.1 else None


def fall_often(history: Histories, values: Array) -> bool:
    """Whether a claim's figures, one after another, fall too much to be running totals."""
    amounts = values[history.rows]
    continued = ~(history.is_last[history.entries[:-1]] & (np.diff(history.entries) > 0))
    before = amounts[:-1][continued]
    return bool(np.maximum(before - amounts[1:][continued], 0).sum() > 0.2 * np.abs(before).sum())


def balances(placed: Placed, cells: Cells, history: Histories, values: Array, lapse: bool) -> Array:
    """The total in each cell of every claim's latest figure.

    A figure stands until the claim's next. The last stands for good or, with `lapse`, until the next snapshot.
    """
    never = cells.valuation + 1
    ends = np.where(history.is_last, never, np.roll(history.valuations, -1))
    if lapse:
        dates = np.append(distinct_months(history.valuations), never)
        ends = dates[np.searchsorted(dates[:-1], history.valuations, "right")]
    rows = history.rows
    row_ends = ends[history.entries]
    if placed.days is not None:
        # A running balance is replaced by the next row of the same day.
        replaced = np.append(np.diff(history.entries) == 0, False)
        row_ends = np.where(replaced, placed.valuations[rows], row_ends)
    set_up = cells.total(values[rows], cells.places[rows])
    released = cells.total(values[rows], cells.places_at(rows, placed.origins.starts[rows], row_ends))
    return without_dust(np.cumsum(set_up - released, axis=AGE), set_up)


def without_dust(amounts: Array, parts: Array) -> Array:
    """Amounts that cancel must leave exactly zero, so round to 12 figures of each segment's largest part."""
    largest = np.abs(np.nan_to_num(parts)).max(axis=(1, 2), keepdims=True)
    scale = 10.0 ** (12 - np.ceil(np.log10(np.maximum(largest, 1e-6))))
    return np.asarray(np.rint(amounts * scale) / scale + 0.0)


def _within_origins(cells: Cells, claims: Array) -> tuple[Array, Array]:
    """The rows that have a claim and a cell, and their claims. An id may be used again in another segment or origin."""
    rows = np.flatnonzero((claims >= 0) & (cells.places < cells.size))
    codes = claims[rows]
    homes = cells.first_places[rows]
    home_of_claim = np.zeros(claims.max() + 1, homes.dtype)
    home_of_claim[codes] = homes
    if (home_of_claim[codes] != homes).any():
        codes = pd.factorize(codes * cells.size + homes)[0]
    return rows, codes


def reported_counts(cells: Cells, claims: Array) -> Array:
    """A claim counts from its first row."""
    rows, codes = _within_origins(cells, claims)
    first_places = np.full(codes.max(initial=0) + 1, cells.size)
    np.minimum.at(first_places, codes, cells.places[rows])
    return np.cumsum(cells.total(None, first_places), axis=AGE).astype(float)


def open_counts(cells: Cells, claims: Array, case_movements: Array) -> Array:
    """A claim is open while it has a case reserve."""
    rows, codes = _within_origins(cells, claims)
    width = len(cells.months)
    by_entry = numbers("", codes * float(width) + cells.places[rows] % width)
    assert by_entry.values is not None
    entries = by_entry.codes
    keys = by_entry.values.astype(np.int64)
    places = np.zeros(len(keys), int)
    places[entries] = cells.places[rows]
    movements = np.bincount(entries, case_movements[rows], len(keys))
    is_first = np.diff(keys // width, prepend=-1) != 0
    after = pd.Series(movements).groupby(np.cumsum(is_first)).cumsum().to_numpy()
    opened = (np.abs(after) > NIL).astype(float) - (np.abs(after - movements) > NIL)
    return np.cumsum(cells.total(opened, places), axis=AGE)
