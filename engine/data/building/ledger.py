"""Tying the latest diagonal to the file. The rows are added up afresh, without the cells of the triangles."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from engine.core.arrays import Array
from engine.core.recipe import Basis, Roles
from engine.data.building import claims as by_claim
from engine.data.building.columns import Columns
from engine.data.building.measures import case_is_balance


@dataclass(frozen=True)
class Tie:
    """One column's way from the file to the latest diagonal. The arrays have a figure for each segment."""

    column: str
    measure: Basis | None
    # Its total before any preparation step.
    in_file: float
    as_prepared: Array
    # Dated after the valuation, or before their origin began.
    later: Array
    too_early: Array
    # Figures to date that a later one replaces, and balances that have lapsed.
    replaced: Array

    @property
    def expected(self) -> Array:
        """What the latest diagonal should come to."""
        return np.asarray(self.as_prepared - self.later - self.too_early - self.replaced)


@dataclass(frozen=True)
class Ledger:
    """It is worked out only when it is asked for."""

    columns: Columns
    roles: Roles
    basis: Basis | None

    @property
    def keys(self) -> list[tuple[str, ...]]:
        """The labels of each segment of the file."""
        return self.columns.cumulator.placed.keys

    @cached_property
    def ties(self) -> list[Tie]:
        """That of the value, and of any reported amounts or case reserves beside it."""
        named: list[tuple[str | None, Basis | None]] = [(self.roles.value, self.basis)]
        if self.roles.reported:
            named.append((self.roles.reported, "reported"))
        else:
            named.append((self.roles.case, "case"))
        return [self._tie(name, measure) for name, measure in named if name]

    def _tie(self, name: str, measure: Basis | None) -> Tie:
        dataset = self.columns.dataset
        cumulator = self.columns.cumulator
        placed = cumulator.placed
        values = dataset.numbers(name)
        is_later = placed.valuations > cumulator.valuations[placed.segments]
        is_early = ~is_later & (placed.valuations <= placed.origins.starts)
        kept = ~is_later & ~is_early
        is_balance = self.columns.cumulative
        if name == self.roles.case:
            is_balance = case_is_balance(name, values, self.columns.cumulative)
        standing = self._standing(values, kept, is_case=measure == "case") if is_balance else kept

        def total(rows: Array) -> Array:
            return np.bincount(placed.segments[rows], np.nan_to_num(values[rows]), len(placed.keys))

        as_prepared = total(np.ones(len(values), bool))
        in_file = as_prepared.sum()
        if not dataset.is_grid and name in dataset.raw.names and dataset.raw.is_number(name):
            in_file = np.nansum(dataset.raw.numbers(name))
        return Tie(
            column=name,
            measure=measure,
            in_file=float(in_file),
            as_prepared=as_prepared,
            later=total(is_later),
            too_early=total(is_early),
            replaced=total(kept & ~standing),
        )

    def _standing(self, values: Array, kept: Array, is_case: bool) -> Array:
        """Of figures to date, the rows that are their claim's latest, or else their origin's."""
        cumulator = self.columns.cumulator
        placed = cumulator.placed
        claims = self.columns.claims
        if claims is None:
            known = kept & ~np.isnan(values)
            homes = cumulator.cells.first_places
            latest = np.zeros(cumulator.cells.size + 1, int)
            np.maximum.at(latest, homes[known], placed.valuations[known])
            return np.asarray(known & (placed.valuations == latest.take(homes, mode="clip")))

        history = by_claim.histories(placed, claims, np.flatnonzero(kept & (is_case | ~np.isnan(values))))
        stands = history.is_last[history.entries]
        if placed.days is not None:
            # Of a claim's rows on one day, the last counts.
            stands &= np.diff(history.entries, append=-1) != 0
        if is_case and not cumulator.are_transactions and by_claim.lists_every_date(history):
            stands &= placed.valuations[history.rows] == history.valuations.max()
        standing = np.zeros(len(values), bool)
        standing[history.rows[stands]] = True
        return standing
