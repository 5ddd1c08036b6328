"""Holding a number's effect to its direction on every policy, whatever two-way tables it is in.

A policy's step from one band to the next is the main term's step plus one from each table. That is a linear constraint
for each combination of the tables' other sides, of which there are too many to list. So only the worst combination at
each step is added, and the fit is repeated until none is broken (Kelley's cutting planes, 1960).
"""

from dataclasses import dataclass

import numpy as np

from engine.core.arrays import Array
from engine.pricing.glm.graduation import membership
from engine.pricing.glm.parts import Part
from engine.pricing.glm.terms import Interaction, Levels, Patterns

# A step this small against the direction is rounding.
ROUNDING = 1e-10
# The tables' steps are overstated by this much in each constraint, so that few rounds are needed.
MARGIN = 1.05


@dataclass(frozen=True)
class Steps:
    """One term's steps along a number, signed so that they should be positive.

    `rows` is by step, then by level of the table's other side, then by the term's column. A main term has one level.
    """

    span: slice
    rows: Array


@dataclass(frozen=True)
class HeldDirection:
    """A number's main term, and the tables that it is in."""

    main: Steps
    tables: list[Steps]

    def broken(self, beta: Array) -> Array:
        """A constraint for each step at which some policy's price moves the wrong way."""
        steps = np.arange(len(self.main.rows))
        main_rows = np.zeros((len(steps), len(beta)))
        main_rows[:, self.main.span] = self.main.rows[:, 0]
        worst_rows = np.zeros((len(steps), len(beta)))
        for table in self.tables:
            worst_levels = (table.rows @ beta[table.span]).argmin(axis=1)
            worst_rows[:, table.span] = table.rows[steps, worst_levels]
        is_broken = (main_rows + worst_rows) @ beta < -ROUNDING
        return np.asarray((main_rows + MARGIN * worst_rows)[is_broken])


def held_directions(parts: list[Part], spans: list[slice], scale: Array) -> list[HeldDirection]:
    """For each term that asks for it and is in a smooth table on the same bands. `scale` standardises the columns."""
    held = []
    for part, span in zip(parts, spans, strict=True):
        if not part.directions or not isinstance(part.term, Levels):
            continue
        signs = np.array(list(part.directions.values()))
        tables = []
        levels: list[str] = []
        for other, other_span in zip(parts, spans, strict=True):
            if not isinstance(other.term, Interaction):
                continue
            first, second = other.term.sides
            if not (isinstance(first, Patterns) and isinstance(second, Patterns)):
                continue
            for side, across, axes in ((first, second, "sp,lq->slpq"), (second, first, "sq,lp->slpq")):
                if side.name == part.term.name and side.coding.edges == part.term.coding.edges:
                    levels = side.levels[: len(signs) + 1]
                    rises = signs[:, None] * np.diff(side.basis[: len(levels)], axis=0)
                    rows = np.einsum(axes, rises, across.basis).reshape(len(signs), len(across.levels), -1)
                    tables.append(Steps(other_span, rows / scale[other_span]))
        if tables:
            main_rises = signs[:, None] * np.diff(membership(part.term, levels), axis=0)
            held.append(HeldDirection(main=Steps(span, main_rises[:, None]), tables=tables))
    return held
