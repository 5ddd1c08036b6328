"""Each origin's premium, from a table of its own, matched by segment and origin."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from engine.core.arrays import Array
from engine.core.errors import InputError, listing
from engine.core.recipe import Data
from engine.data.building.account import Account
from engine.data.building.moments import moments_of, used_levels
from engine.data.building.origins import origins_of
from engine.data.calendar import origin_label
from engine.data.dataset import Dataset
from engine.data.triangle import Triangle
from engine.reading.names import says, squashed, words_of

Triangles = dict[tuple[str, ...], Triangle]
TOTAL = r"^((grand|sub) ?)?totals?$|^all( lines)?$"


def matching_column(table: Dataset, name: str, levels: set[str], besides: list[str]) -> str | None:
    """The column of another table that holds a segment: it has the same name, or the same labels."""
    columns = [column for column in table.names if column not in besides]
    for column in columns:
        if squashed(column) == squashed(name):
            return column
    wanted = set(map(squashed, levels))
    for column in filter(table.is_text, columns):
        labels = set(map(squashed, table.levels(column)))
        if len(wanted & labels) > min(len(wanted), len(labels)) / 2:
            return column
    return None


def paired_premiums(
    triangles: Triangles, segment_names: list[str], claims: Dataset, table: Dataset, data: Data, account: Account
) -> dict[tuple[str, ...], dict[int, float]]:
    """For each segment, the premium by the start of its origin."""
    segment_columns: list[str | None] = []
    for position, name in enumerate(segment_names):
        taken = [column for column in segment_columns if column]
        segment_columns.append(matching_column(table, name, {key[position] for key in triangles}, taken))
    matched = [column for column in segment_columns if column]
    origin_column, starts = _origin_column(table, matched, triangles, data)
    numeric = [name for name in table.names if table.is_number(name) and name not in (origin_column, *matched)]
    if not numeric:
        raise InputError(f"{table.name} needs a column of origins, and a column of premium.", "premium")
    rows = ~np.isnan(starts) & _rows_of_these_claims(table, claims, [origin_column, *matched], account)
    amount_columns = _amount_columns(triangles, segment_names, segment_columns, numeric, claims, table)
    labels = [np.array([squashed(level) for level in levels])[codes] for codes, levels in _levels(table, matched)]
    rows_by_key: dict[tuple[str, ...], list[int]] = {}
    for row in np.flatnonzero(rows).tolist():
        rows_by_key.setdefault(tuple(column[row] for column in labels), []).append(row)
    by_segment = {}
    for key in triangles:
        shared_key = tuple(squashed(label) for label, column in zip(key, segment_columns, strict=True) if column)
        amounts = table.numbers(amount_columns[key], "premium")
        totals: dict[int, float] = {}
        for row in rows_by_key.get(shared_key, []):
            if not np.isnan(amounts[row]):
                totals[int(starts[row])] = totals.get(int(starts[row]), 0.0) + amounts[row]
        by_segment[key] = totals
    by = listing(f"'{column}'" for column in [*matched, origin_column])
    account.chose("Premium", f"{listing(map(repr, dict.fromkeys(amount_columns.values())))} of {table.name}, by {by}")
    lacking = [triangles[key].segment for key, totals in by_segment.items() if not totals]
    if lacking:
        account.warn(f"{table.name} has no premium for {listing(lacking) or 'these origins'}.")
    return by_segment


def _levels(table: Dataset, columns: list[str]) -> list[tuple[Array, tuple[str, ...]]]:
    return [used_levels(table, column, "premium") for column in columns]


def with_premium(triangle: Triangle, premiums: dict[int, float]) -> Triangle:
    """It and its companions with each origin's premium. `premiums` is keyed by the origin's start."""
    premium = np.array([premiums.get(start, np.nan) for start in triangle.starts.tolist()])
    companions = {name: replace(companion, premium=premium) for name, companion in triangle.companions.items()}
    return replace(triangle, premium=premium, companions=companions)


def _origin_column(table: Dataset, besides: list[str], triangles: Triangles, data: Data) -> tuple[str, Array]:
    """The column that names most of the triangles' origins, and the start of each row's origin."""
    candidates = {name: _starts(table, name, triangles, data) for name in table.names if name not in besides}
    wanted = np.unique(np.concatenate([triangle.starts for triangle in triangles.values()]))

    def fit(name: str) -> tuple[int, bool]:
        return int(np.isin(wanted, candidates[name]).sum()), says(name, r"origin|accident|underwriting|^[au]y$")

    best = max(candidates, key=fit, default=None)
    if best is None or not fit(best)[0]:
        examples = listing(next(iter(triangles.values())).origins, 3)
        raise InputError(
            f"No column of {table.name} holds the triangle's origins ({examples}). It needs a row for each origin, "
            "or for each part of one.",
            "premium",
        )
    return best, candidates[best]


def _starts(table: Dataset, name: str, triangles: Triangles, data: Data) -> Array:
    """For each row, the start of the origin that its period lies in. NaN if it is no such period."""
    first = next(iter(triangles.values()))
    codes, labels = used_levels(table, name, "premium")
    by_label = {
        squashed(origin): start
        for triangle in triangles.values()
        for origin, start in zip(triangle.origins, triangle.starts.tolist(), strict=True)
    }
    starts = np.array([by_label.get(squashed(label), np.nan) for label in labels], float)
    order = table.reading.date_order
    moments = moments_of(np.arange(len(labels)), labels, data.year_end, order)
    readable = np.flatnonzero(~np.isnan(moments.starts) & (moments.lengths > 0))
    if len(readable):
        named = tuple(labels[level] for level in readable)
        periods = origins_of(moments_of(np.arange(len(named)), named, data.year_end, order), data.year_end)
        valuation = max(triangle.valuation_month for triangle in triangles.values())
        offsets = (periods.starts - first.starts[0]) % first.origin_months
        inside = (offsets + periods.length <= first.origin_months) & (periods.starts < valuation)
        # Parts of an origin may be labelled as the origin is, so where all fit the calendar decides.
        unnamed = np.isnan(starts[readable]) | (periods.length < first.origin_months)
        starts[readable] = np.where(inside & unnamed, periods.starts - offsets, starts[readable])
    return np.asarray(starts[codes])


def _titles(claims: Dataset) -> str:
    return " ".join(map(words_of, [claims.title, claims.source.sheet or "", Path(claims.source.file_name).stem]))


def _is_named(label: str, claims: Dataset) -> bool:
    return bool(words_of(label)) and f" {words_of(label)} " in f" {_titles(claims)} "


def _rows_of_these_claims(table: Dataset, claims: Dataset, besides: list[str], account: Account) -> Array:
    """A table of premium may cover more lines than the claims do."""
    rows = np.ones(len(table.frame), bool)
    for name in table.names:
        if name in besides or not table.is_text(name):
            continue
        codes, levels = used_levels(table, name, "premium")
        parts = [level for level in levels if not says(level, TOTAL)]
        if len(levels) < 2:
            continue
        in_claims = None if claims.is_grid else matching_column(claims, name, set(parts), [])
        if in_claims:
            present = set(map(squashed, used_levels(claims, in_claims, "premium")[1]))
            chosen = [level for level in parts if squashed(level) in present]
        else:
            chosen = [level for level in parts if _is_named(level, claims)]
        if not chosen:
            chosen = parts
            account.warn(f"The premium is added up over every '{name}' of {table.name}: {listing(parts)}.")
        elif len(chosen) < len(parts):
            account.tell(f"The premium is that of '{name}' {listing(chosen)}.")
        rows &= np.isin(levels, chosen)[codes]
    return rows


def _amount_columns(
    triangles: Triangles,
    segment_names: list[str],
    segment_columns: list[str | None],
    numeric: list[str],
    claims: Dataset,
    table: Dataset,
) -> dict[tuple[str, ...], str]:
    """The column that holds each segment's premium. A table may have a column for each line."""
    unmatched = [
        position
        for position, column in enumerate(segment_columns)
        if column is None and len({key[position] for key in triangles}) > 1
    ]
    shared_keys = {tuple(key[at] for at, column in enumerate(segment_columns) if column) for key in triangles}
    if len(shared_keys) == len(triangles):
        labels = {squashed(label) for key in triangles for label in key}
        likely = [
            *(name for name in numeric if squashed(name) in labels),
            *(name for name in numeric if _is_named(name, claims)),
            *(name for name in numeric if says(name, r"\bearned|^[ng]?ep$")),
            *(name for name in numeric if says(name, "prem")),
        ]
        return dict.fromkeys(triangles, [*likely, *numeric][0])
    by_label = {squashed(name).replace("premium", "").replace("earned", ""): name for name in numeric}
    if len(unmatched) == 1 and all(squashed(key[unmatched[0]]) in by_label for key in triangles):
        return {key: by_label[squashed(key[unmatched[0]])] for key in triangles}
    raise InputError(
        f"{table.name} does not say which '{segment_names[unmatched[0]]}' each premium belongs to. "
        "Add that column to it.",
        "premium",
    )


def with_claim_free_origins(triangle: Triangle, premiums: dict[int, float]) -> Triangle:
    """An extract has no row for an origin with no claims yet, but its premium shows that it was on risk."""
    absent = [
        start
        for start, premium in premiums.items()
        if premium > 0
        and start not in triangle.starts
        and triangle.starts[0] < start <= triangle.valuation_month - triangle.months[0]
    ]
    if not absent:
        return triangle
    starts = np.concatenate([triangle.starts, absent])
    order = np.argsort(starts)
    labels = [*triangle.origins, *(origin_label(start, triangle.origin_months) for start in absent)]
    zeros = np.where(np.add.outer(absent, triangle.months) <= triangle.valuation_month, 0.0, np.nan)

    def extended(part: Triangle) -> Triangle:
        cumulative = np.concatenate([part.cumulative, zeros])[order]
        origins = [labels[at] for at in order]
        return replace(part, origins=origins, starts=starts[order], cumulative=cumulative, premium=None)

    companions = {name: extended(companion) for name, companion in triangle.companions.items()}
    return replace(extended(triangle), companions=companions)
