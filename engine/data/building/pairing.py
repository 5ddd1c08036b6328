"""Joining a triangle from another file to the main one, by segment, origin and age."""

from dataclasses import replace

import numpy as np

from engine.core.arrays import Array
from engine.core.errors import InputError
from engine.data.building.columns import COMPANION_BASES, check_pairing, with_case
from engine.data.building.measures import carried_forward
from engine.data.building.premium_table import Triangles
from engine.data.triangle import Triangle
from engine.reading.names import squashed


def counterparts(triangles: Triangles, others: Triangles) -> Triangles:
    """The other file's triangle for each segment that it has."""
    if len(triangles) == len(others) == 1 and (() in triangles or () in others):
        return dict(zip(triangles, others.values(), strict=True))
    by_key = {tuple(map(squashed, key)): other for key, other in others.items()}
    plain_keys = {key: tuple(map(squashed, key)) for key in triangles}
    return {key: by_key[plain] for key, plain in plain_keys.items() if plain in by_key}


def with_companion(main: Triangle, role: str, other: Triangle, omits_zeros: bool) -> Triangle:
    """`omits_zeros` says that the other file has no rows for what did not move."""
    if main.basis is None and role in ("paid", "reported", "case"):
        main = replace(main, basis="reported" if role == "paid" else "paid")
    check_pairing(role, main.basis)
    figures = _on_same_cells(main, role, other, omits_zeros)
    if role == "case":
        role, figures = with_case(main.cumulative, figures, main.basis)
    companion = replace(
        main, cumulative=figures, basis=COMPANION_BASES[role], paired=role, column=other.column, companions={}
    )
    return replace(main, companions=main.companions | {role: companion})


def _on_same_cells(main: Triangle, role: str, other: Triangle, omits_zeros: bool) -> Array:
    rows_by_label = {squashed(origin): row for row, origin in enumerate(other.origins)}
    rows_by_start = {start: row for row, start in enumerate(other.starts.tolist())}
    if main.origin_months != other.origin_months:
        rows_by_start = {}
    rows = np.array(
        [
            rows_by_label.get(squashed(origin), rows_by_start.get(start, -1))
            for origin, start in zip(main.origins, main.starts.tolist(), strict=True)
        ]
    )
    columns_by_age = {months: column for column, months in enumerate(other.months.tolist())}
    columns = np.array([columns_by_age.get(months, -1) for months in main.months.tolist()])
    # The extra row and column are what -1 points to.
    figures = np.pad(other.cumulative, (0, 1), constant_values=np.nan)[np.ix_(rows, columns)]
    if omits_zeros and other.valuation_month >= main.valuation_month and (rows >= 0).any() and columns[0] >= 0:
        figures[rows < 0] = 0
        figures = np.where(main.months > other.months[-1], carried_forward(figures), figures)
    figures[main.future] = np.nan
    lacking = np.flatnonzero(np.isnan(figures[np.arange(len(rows)), main.latest_age]))
    if len(lacking):
        row = lacking[-1]
        segment = f" of {main.segment}" if main.segment else ""
        raise InputError(
            f"The {role} triangle has other origins or ages than the main one: it has no figure for origin "
            f"{main.origins[row]} at age {main.ages[main.latest_age[row]]:g}{segment}. Give both at the same date.",
            role,
        )
    return np.asarray(figures)


def with_prior(main: Triangle, prior: Triangle) -> Triangle:
    """What last quarter's file does not hold is taken from this quarter's, as it stood then."""
    months_since = max(main.valuation_month - prior.valuation_month, 0)
    diagonals = round(months_since / min(main.months_per_age, main.origin_months))
    prior = replace(prior, basis=main.basis)
    if diagonals <= main.diagonals[~main.future].max():
        then = main.earlier(diagonals)
        if np.array_equal(then.starts, prior.starts) and np.array_equal(then.months, prior.months):
            premium = then.premium if prior.premium is None else prior.premium
            prior = replace(prior, premium=premium, companions=then.companions | prior.companions)
    return replace(main, companions=main.companions | {"prior": prior})
