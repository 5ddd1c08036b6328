"""Cumulative triangles, from a grid or from a long table."""

from dataclasses import dataclass, replace
from datetime import date
from itertools import compress
from pathlib import Path

import numpy as np
import pandas as pd

from engine.arrays import Array
from engine.data.dataset import Dataset
from engine.data.grids import ORIGIN, PREMIUM, known_region
from engine.data.names import says, squashed
from engine.data.periods import origin_starts, parse_age, parse_periods
from engine.data.predictors import categories
from engine.data.transactions import MONTHS, holds_transactions, place_transactions
from engine.data.triangle import Triangle
from engine.data.triangle_roles import guess_triangle_roles
from engine.errors import InputError, counted
from engine.recipe import Basis, Data, Roles
from engine.results import Note, info, warning

MOST_CELLS = 50_000_000


@dataclass(frozen=True)
class Book:
    """The triangles of one data set, keyed by their segment's labels."""

    segment_names: list[str]
    triangles: dict[tuple[str, ...], Triangle]
    was_cumulative: bool
    notes: list[Note]
    # How the file was read, as (label, text).
    understood: list[tuple[str, str]]

    @property
    def valuation(self) -> date | None:
        """The latest of its triangles' valuation dates."""
        return max(self.triangles.values(), key=lambda triangle: triangle.valuation_month).valuation

    @property
    def measure(self) -> Basis | None:
        return next(iter(self.triangles.values())).basis


def build_book(dataset: Dataset, data: Data, roles: Roles) -> Book:
    """With the companions that its other columns hold, and those that steps have paired with it."""
    book = _own_book(dataset, data, roles)
    others = {
        name: _own_book(
            dataset,
            data.but(basis=None, cumulative=book.was_cumulative),
            roles.but(value=getattr(roles, name), premium=None),
        )
        for name in ("reported", "count", "closed")
        if getattr(roles, name) and not dataset.is_grid
    }
    premiums, done = None, dataset.preparation
    for step, other in zip(
        [own for own in done.steps if "path" in own] if done else (), done.attached if done else (), strict=True
    ):
        role = step.get("role", "reported") if step["kind"] == "pair" else None
        if role == "premium":
            premiums = _premiums(other)
        elif role == "prior":
            others[role] = build_book(other, data, roles)
        elif role:
            own_roles = roles if roles.value in other.names else guess_triangle_roles(other).but(segment=roles.segment)
            others[role] = _own_book(other, data.but(basis=None, cumulative=None), own_roles.but(premium=None))
    if not others and premiums is None:
        return book
    return replace(
        book,
        triangles={
            key: _joined(own, {name: each.triangles.get(key) for name, each in others.items()}, premiums)
            for key, own in book.triangles.items()
        },
    )


def _premiums(table: Dataset) -> dict[str, float]:
    origins = categories("", table.frame.iloc[:, 0])
    numeric = [name for name in table.names[1:] if table.is_number(name)]
    if not numeric:
        raise InputError(f"{table.name} needs origins in its first column, and premium in another.", "premium")
    amounts = table.numbers(next((name for name in numeric if says(name, "prem")), numeric[0]))
    return dict(zip(map(squashed, origins.levels), origins.totals(amounts).tolist(), strict=True))


def _joined(main: Triangle, others: dict[str, Triangle | None], premiums: dict[str, float] | None) -> Triangle:
    if premiums is not None:
        main = replace(main, premium=np.array([premiums.get(squashed(origin), np.nan) for origin in main.origins]))
    bases: dict[str, Basis] = {"paid": "paid", "reported": "reported"}
    if (
        main.basis is None
        and (stated := [own for name, own in bases.items() if name not in others])
        and len(stated) == 1
    ):
        main = replace(main, basis=stated[0])
    companions = {}
    for name, other in others.items():
        if other is not None and name != "prior":
            if name == main.basis:
                raise InputError(
                    f"The triangle is itself {name}, so it cannot be paired with a {name} one. Check the basis.",
                    "basis",
                )
            if list(map(squashed, other.origins)) != list(map(squashed, main.origins)) or len(other.ages) != len(
                main.ages
            ):
                raise InputError(
                    f"The {name} triangle has other origins or ages than the main one {main.segment}. "
                    "Make them the same.",
                    name,
                )
            companions[name] = replace(main, cumulative=other.cumulative, basis=bases.get(name, "count"), paired=name)
    if prior := others.get("prior"):
        # What last quarter's file does not hold is taken from this quarter's, as it stood then.
        then = replace(main, companions=companions).earlier(
            max(
                int(
                    main.latest_age[-1]
                    + main.ages_per_origin * (len(main.origins) - len(prior.origins))
                    - prior.latest_age[-1]
                ),
                0,
            )
        )
        same = then.origins == prior.origins and len(then.ages) == len(prior.ages)
        premium = then.premium if same and prior.premium is None else prior.premium
        companions = companions | {
            "prior": replace(
                prior,
                basis=main.basis,
                premium=premium,
                companions=(then.companions if same else {}) | prior.companions,
            )
        }
    return replace(main, companions=companions)


def _own_book(dataset: Dataset, data: Data, roles: Roles) -> Book:
    notes: list[Note] = []
    omits_zeros = not dataset.is_grid
    if dataset.is_grid:
        origins = [str(label) for label in dataset.trusted(ORIGIN)]
        grid = dataset.frame.drop(columns=[ORIGIN, PREMIUM], errors="ignore")
        ages, cells = np.array(grid.columns, float), grid.to_numpy()[None]
        premiums = dataset.numbers(PREMIUM)[None] if PREMIUM in dataset.names else None
        keys: list[tuple[str, ...]] = [()]
    else:
        origins, ages, cells, premiums, keys = _pivot(dataset, data, roles, notes)
        if holds_transactions(dataset, data, roles):
            data, omits_zeros = data.but(cumulative=False), False
    clues = [roles.value or "", dataset.title, dataset.source.sheet or "", Path(dataset.source.path).stem]
    cumulative = _is_cumulative(cells, clues, dataset.name) if data.cumulative is None else data.cumulative
    if not cumulative:
        cells = _accumulated(cells, origins, ages, omits_zeros)
    basis = data.basis or basis_named(clues)
    periods = [own for own in parse_periods(origins) if own and own.length]
    length = int(np.diff([own.start for own in periods]).min()) if len(periods) > 1 else 12
    starts = origin_starts([period for period in parse_periods(origins) if period]) * (1 if periods else 12)
    in_months = np.diff(ages).max(initial=0) in (3, 6, 12) and ages[0] > 0
    months = ages if in_months else length * np.arange(1.0, len(ages) + 1)
    triangles, known = {}, ~np.isnan(cells)
    filled, widths = known.any(axis=2), len(ages) - known.any(axis=1)[:, ::-1].argmax(axis=1)
    for at, (key, whole, width) in enumerate(zip(keys, filled.all(axis=1).tolist(), widths.tolist(), strict=True)):
        rows, kept = (slice(None), origins) if whole else (filled[at], list(compress(origins, filled[at])))
        if not key and not whole:
            empty = ", ".join(compress(origins, ~filled[at]))
            notes.append(warning(f"Origin {empty} has no figures, so it has no ultimate here."))
        premium = None if premiums is None else premiums[at, rows]
        triangles[key] = Triangle(
            kept,
            ages[:width],
            cells[at, rows, :width],
            premium,
            basis,
            " ".join(key),
            length,
            starts=starts[rows],
            months=months[:width],
            dated=bool(periods),
        )
    understood = [("Figures as read", "cumulative" if cumulative else "incremental"), ("Basis", basis or "not stated")]
    return Book([] if dataset.is_grid else list(roles.segment), triangles, cumulative, notes, understood)


def basis_named(clues: list[str]) -> Basis | None:
    patterns: dict[Basis, str] = {"paid": r"\bpaid|payment", "reported": r"reported|incurred"}
    for clue in clues:
        if says(clue, r"\b(counts?|numbers?)\b"):
            return "count"
        named = [basis for basis, pattern in patterns.items() if says(clue, pattern)]
        if len(named) == 1:
            return named[0]
    return None


def _is_cumulative(cells: Array, clues: list[str], name: str) -> bool:
    """Cumulative rows end near their peak and seldom fall. Increments die away."""
    for clue in clues[:3]:
        if says(clue, r"\bincr") != says(clue, r"\bcum"):
            return says(clue, r"\bcum")
    known = np.asarray(~np.isnan(cells).all(axis=0))
    lengths = known.sum(axis=1)
    mature = (lengths >= 0.6 * lengths.max()) & (lengths > 0)
    rows = [np.abs(row[seen]) for row, seen in zip(np.nansum(cells, axis=0)[mature], known[mature], strict=True)]
    peak = sum(row.max() for row in rows)
    if peak == 0:
        return True
    ending = sum(row[-1] for row in rows) / peak
    steps = np.concatenate([np.diff(row) for row in rows])
    falls = -steps[steps < 0].sum() / peak
    if ending >= 0.7 and falls <= 0.33:
        return True
    if ending <= 0.4 and (steps < 0).mean() >= 0.35:
        return False
    raise InputError(
        f"The figures of {name} could be cumulative or incremental. Say which "
        "(`cumulative = true` or `false` under [data]).",
        "cumulative",
    )


def _accumulated(cells: Array, origins: list[str], ages: Array, omits_zeros: bool) -> Array:
    seen = ~np.isnan(cells)
    if omits_zeros:
        within = known_region(np.asarray(seen.any(axis=0))) & (np.cumsum(seen.any(axis=2), axis=1) > 0)[:, :, None]
        return np.where(within, np.nancumsum(cells, axis=2), np.nan)
    holes = ~seen & (np.cumsum(seen[:, :, ::-1], axis=2)[:, :, ::-1] > 0)
    for _, row, position in np.argwhere(holes)[:1]:
        raise InputError(
            f"The increment for origin {origins[row]} at age {ages[position]:g} is blank, so later totals "
            "are unknown. Enter it (0 if nothing moved), or give cumulative figures."
        )
    return np.cumsum(cells, axis=2)


def _pivot(
    dataset: Dataset, data: Data, roles: Roles, notes: list[Note]
) -> tuple[list[str], Array, Array, Array | None, list[tuple[str, ...]]]:
    if not (roles.origin and roles.age and roles.value):
        role = next(role for role in ("origin", "age", "value") if not getattr(roles, role))
        raise InputError(
            f"No triangle was found in {dataset.name}. A grid needs origins down its side and evenly spaced "
            f"ages along its top. For a long table, choose the {role} column.",
            role,
        )
    latest = None
    if holds_transactions(dataset, data, roles):
        origin_codes, origins, row_ages, latest = place_transactions(dataset, data, roles, notes)
        ages = np.arange(latest[0], 0, -MONTHS[data.age_grain or data.grain or "year"], dtype=float)[::-1]
    else:
        origin_codes, origins, starts = _origins(dataset, roles.origin)
        row_ages = _ages(dataset, roles.age, starts[origin_codes])
        ages = np.unique(row_ages)
    step = np.diff(ages).min(initial=np.inf)
    if len(ages) > 1 and not ((ages - ages[0]) % step).any() and np.ptp(ages) / step < 10_000:
        ages = np.arange(ages[0], ages[-1] + step / 2, step)
    segments = [categories(name, dataset.column(name, "segment")) for name in roles.segment]
    codes = np.array([segment.codes for segment in segments]).reshape(len(segments), len(row_ages))
    combinations, segment_codes = _combinations(codes)
    keys = [tuple(part.levels[code] for part, code in zip(segments, row, strict=True)) for row in combinations]
    shape = (len(keys), len(origins), len(ages))
    if np.prod(shape, dtype=float) > MOST_CELLS:
        raise InputError(f"These columns give {shape[1]:,} origins by {shape[2]:,} ages. Check the roles.", "age")
    places = np.ravel_multi_index(
        (segment_codes, origin_codes, np.searchsorted(ages, np.fmin(row_ages, ages[-1]))), shape
    )

    def summed(values: Array) -> Array:
        known = ~np.isnan(values + row_ages)
        present = np.bincount(places[known], minlength=np.prod(shape)) > 0
        return np.where(present, np.bincount(places[known], values[known], len(present)), np.nan).reshape(shape)

    if latest is None and (shared := len(places) - int(np.count_nonzero(np.bincount(places)))):
        notes.append(info(f"{counted(shared, 'row')} share an origin and age with another row, and were added up."))
    premiums = None
    if roles.premium:
        premiums = np.fmax.reduce(summed(dataset.numbers(roles.premium, "premium")), axis=2)
    values = dataset.numbers(roles.value, "value")
    cells = summed(values)
    if latest is not None:
        if blank := int(np.isnan(values).sum()):
            notes.append(warning(f"'{roles.value}' is missing on {counted(blank, 'row')}, which add nothing."))
        cells = np.where(ages <= latest[:, None], np.nan_to_num(cells), np.nan)
    return origins, ages, cells, premiums, keys


def _unreadable(dataset: Dataset, name: str, rows: Array, what: str, role: str) -> InputError:
    row = int(rows.argmax())
    value = dataset.column(name).iloc[row]
    return InputError(
        f"Row {dataset.file_rows[row]} of {dataset.name} has {'nothing' if pd.isna(value) else repr(str(value))} "
        f"in column '{name}', which must be {what}. Correct it, or choose another column.",
        role,
    )


def _origins(dataset: Dataset, name: str) -> tuple[Array, list[str], Array]:
    column = categories(name, dataset.column(name, "origin"))
    periods = parse_periods(column.levels)
    if None in periods:
        rows = np.array([period is None for period in periods])[column.codes]
        raise _unreadable(dataset, name, rows, "a period such as 2019, 2019Q3 or Jul-19", "origin")
    starts = origin_starts([period for period in periods if period])
    distinct, first, positions = np.unique(starts, return_index=True, return_inverse=True)
    return positions[column.codes], [column.levels[at] for at in first], distinct


def _ages(dataset: Dataset, name: str, starts: Array) -> Array:
    column = categories(name, dataset.column(name, "age"))
    ages = np.array([parse_age(level) for level in column.levels], float)[column.codes]
    if np.isnan(ages).all():
        ends = [period.end if period and period.length else np.nan for period in parse_periods(column.levels)]
        ages = np.array(ends)[column.codes] - starts
        ages[ages <= 0] = np.nan
    if np.isnan(ages).any():
        raise _unreadable(dataset, name, np.isnan(ages), "an age, or a valuation date after the origin", "age")
    return np.asarray(ages)


def _combinations(codes: Array) -> tuple[Array, Array]:
    """The distinct columns of `codes` in order, and which each is. Ten times as fast as numpy's unique by rows."""
    keys = np.zeros(codes.shape[1], np.int64)
    for own in codes:
        keys = np.unique(keys * (int(own.max()) + 1) + own, return_inverse=True)[1]
    return codes.T[np.unique(keys, return_index=True)[1]], keys
