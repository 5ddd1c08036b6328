"""What a reserving model returns for a triangle: its estimate, and what is shown with it."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from engine.core.arrays import Array, ratio
from engine.core.results import Check, Findings, Note
from engine.data.triangle import Triangle
from engine.reserving.methods.estimate import Estimate
from engine.reserving.methods.loss_ratios import APriori


@dataclass(frozen=True)
class Live:
    """The workbook's formulas for an origin's ultimate, by row, and for a projected cell, by row and age."""

    ultimate: Callable[[int], str]
    cell: Callable[[int, int], str]


@dataclass(frozen=True)
class Projection(Estimate):
    """An estimate, with its uncertainty, its notes and the way to its pages."""

    # The method's own pages, built only for a triangle that is looked at.
    describe: Callable[[], Findings] = Findings
    # The standard errors of each origin's reserve, and of their total.
    errors: Array | None = None
    total_error: float = np.nan
    notes: list[Note] = field(default_factory=list)
    # Equally likely outcomes of the total reserve, from a method with a distribution.
    outcomes: Array | None = None
    live: Live | None = None
    # By measure, the selected factors to ultimate at each age, from a method that develops more than one.
    patterns: dict[str, Array] = field(default_factory=dict)
    # The expected losses of a method that has them, and the rows whose ultimate the analyst typed.
    a_priori: APriori | None = None
    overridden: tuple[int, ...] = ()
    checks: list[Check] = field(default_factory=list)

    def share_developed(self, measure: str) -> Array | None:
        """The share of a whole period's ultimate that a measure has reached at each age, if it has a pattern."""
        if measure in self.patterns:
            return np.asarray(np.nan_to_num(ratio(1, self.patterns[measure])))
        return self.developed if measure == (self.triangle.basis or "") else None

    @property
    def has_warning(self) -> bool:
        """Whether any of its notes is a warning."""
        return any(note.level == "warning" for note in self.notes)


@dataclass(frozen=True)
class Refusal:
    """A segment that a method could not project, and why."""

    triangle: Triangle
    reason: str


def projected(outcomes: list[Projection | Refusal]) -> list[Projection]:
    """Those of the segments that could be projected."""
    return [outcome for outcome in outcomes if isinstance(outcome, Projection)]
