"""A portfolio made ready for the solver: merged into cells, with its terms laid out."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from engine.core.arrays import Array, tally
from engine.core.progress import Progress
from engine.data.portfolio import Portfolio
from engine.pricing.glm.cells import Cells, Load, merge
from engine.pricing.glm.design import build_design
from engine.pricing.glm.directions import HeldDirection, held_directions
from engine.pricing.glm.families import Family
from engine.pricing.glm.gram import Gram
from engine.pricing.glm.links import LINKS
from engine.pricing.glm.matrix import Design
from engine.pricing.glm.parts import Eventful, Part
from engine.pricing.glm.scoring import LinearScorer
from engine.pricing.glm.solver import Solver
from engine.pricing.glm.structure import Structure
from engine.pricing.glm.terms import Placed

INTERCEPT = "(Intercept)"
# Claim-free rows whose rate is below this share of the average are as good as priced at zero.
VANISHING_RATE = 1e-6
OUTLIER_SHARE = 0.002
# glmnet's guard against one confident mistake deciding the whole held-out score.
HELD_OUT_EDGE = 1e-5
# Even a wild fit's deviance must survive being squared for the error between folds.
LARGEST_DEVIANCE = 1e100


@dataclass(frozen=True)
class Problem:
    """All that a fit needs. `parts` and `placed` have an entry for each term."""

    cells: Cells
    load: Load
    parts: list[Part]
    placed: list[Placed]
    design: Design
    family: Family
    progress: Progress

    def solver(self, load: Load | None = None) -> Solver:
        """For all rows, or for the `load` of some."""
        return Solver(self.design, self.family, load or self.load, self.cells.offset, self.progress)

    def scorer(self, beta: Array) -> LinearScorer:
        """What prices new rows with these standardised coefficients."""
        return LinearScorer(terms=[part.term for part in self.parts], coefficients=self.design.unscale(beta))

    def intercept_only(self) -> Array:
        """Flags the intercept's column."""
        return np.asarray(np.arange(self.design.width) == 0)

    def with_family(self, **changes: float) -> "Problem":
        """The same problem with another `theta` or `power`."""
        return replace(self, family=replace(self.family, **changes))  # type: ignore[arg-type]

    @cached_property
    def names(self) -> list[tuple[str, str]]:
        """Each column's term and level."""
        names = [(INTERCEPT, "")]
        for part in self.parts:
            names.extend((part.term.name, label) for label in part.term.labels)
        return names

    def columns_of(self, names: set[str]) -> Array:
        """Flags the columns of some terms or predictors. A predictor goes with each of its interactions."""
        used = np.zeros(self.design.width, bool)
        for part, span in zip(self.parts, self.design.spans, strict=True):
            used[span] = bool(names & {part.term.name, *part.term.predictors})
        return used

    def title(self, column: int) -> str:
        """A column's term and level, for a reader."""
        return " ".join(filter(None, self.names[column]))

    def titles(self, flagged: Array) -> list[str]:
        """The titles of the flagged columns."""
        return [self.title(column) for column in np.flatnonzero(flagged).tolist()]

    def extremes(self, load: Load) -> Array:
        """For each column of levels, -1 if it has no claims and 1 if every answer is yes."""
        signs = np.zeros(self.design.width, int)
        eventful = eventful_of(self.family, load)
        for placed, span in zip(self.placed, self.design.spans, strict=True):
            if placed.columns is None:
                continue
            self.progress.check()
            # Level 0 is the base.
            level_of_code = placed.columns + 1
            # Most factors have no such level even if all are taken to have volume, which saves a pass.
            if not eventful.extremes(placed.codes, level_of_code, np.ones(placed.width + 1)).any():
                continue
            volumes = np.bincount(level_of_code, tally(placed.codes, load.volume, placed.size), placed.width + 1)
            level_signs = eventful.extremes(placed.codes, level_of_code, volumes)
            # Against a base that is itself extreme, the solver finds out which way they go.
            if not level_signs[0]:
                signs[span] = level_signs[1:]
        return np.minimum(signs, 0) if self.family.link == "log" else signs

    def prices_vanish(self, beta: Array) -> bool:
        """Whether these coefficients price some of the book at all but zero, beyond an outlier or two."""
        if self.family.link != "log" or self.family.is_binary or not self.family.allows_zero:
            return False
        eta = self.design.times(beta)
        vanishing = (eta < self.solver().start()[0] + np.log(VANISHING_RATE)) & (self.load.actual == 0)
        if not vanishing.any():
            return False
        rows = np.count_nonzero(vanishing[self.cells.of_row])
        return bool(rows > max(1, OUTLIER_SHARE * len(self.cells.portfolio)))

    def last_with_prices(self, path: Array) -> int:
        """The last of a path's coefficients under which prices do not vanish."""
        return next((at for at in reversed(range(len(path))) if not self.prices_vanish(path[at])), 0)

    def prior(self, claims: Array) -> Gram:
        """A ridge on each column but the intercept, as strong as the information in so many `claims`."""
        response = self.cells.portfolio.response
        claimed = response[response != 0]
        one_claim = 1.0
        if not self.family.is_binary and not (self.family.is_count and (claimed == 1).any()):
            # An amount has no natural unit, so each row with a claim counts as one.
            solver = self.solver()
            one_claim = solver.at(solver.start()).fisher.sum() / max(len(claimed), 1)
        prior = Gram.zero(self.design.wide)
        for span in self.design.spans:
            prior.add_block(span, one_claim * claims[span])
        return prior

    def fixed(self) -> Array:
        """The value of each fixed column, and NaN for the others."""
        values = np.full(self.design.width, np.nan)
        multiplies = LINKS[self.family.link].multiplier
        for part, span in zip(self.parts, self.design.spans, strict=True):
            for level, value in part.fixed.items():
                values[span.start + part.term.labels.index(level)] = np.log(value) if multiplies else value
        return values

    def constraints(self) -> Array | None:
        """The matrix C of the monotone terms, for which C beta must not be negative."""
        blocks = []
        for part, span in zip(self.parts, self.design.spans, strict=True):
            if part.constraints is not None and part.constraints.size:
                block = np.zeros((len(part.constraints), self.design.width))
                block[:, span] = part.constraints / self.design.scale[span]
                blocks.append(block)
        return np.concatenate(blocks) if blocks else None

    @cached_property
    def directions(self) -> list[HeldDirection]:
        """The terms whose direction must also hold through their two-way tables."""
        return held_directions(self.parts, self.design.spans, self.design.scale)


class HeldOut:
    """The deviance of the `held` rows under any coefficients, worked out on their cells."""

    def __init__(self, problem: Problem, held: Array) -> None:
        cells = problem.cells
        load = cells.load(held)
        used = np.flatnonzero(load.weight)
        self.family = problem.family
        self.design = problem.design.take(used)
        self.weight = load.weight[used]
        self.actual = load.actual[used]
        self.offset = 0 if cells.offset is None else cells.offset[used]
        self.constant = cells.portfolio.total(
            lambda part, rows: self.family.deviance_constant(*self.family.observed(part.take(held[rows])))
        )

    def __call__(self, beta: Array) -> float:
        with np.errstate(over="ignore"):
            mean = LINKS[self.family.link].mean(self.design.times(beta) + self.offset)
        loss = self.family.loss(self.weight, self.actual, self.family.valid(mean, HELD_OUT_EDGE)).sum()
        return min(self.constant + 2 * float(loss), LARGEST_DEVIANCE)


def eventful_of(family: Family, load: Load) -> Eventful:
    """What tells which levels can be estimated."""
    all_have_claims = not family.is_binary and load.actual.min(initial=1) > 0
    return Eventful(
        actual=load.actual,
        weight=load.weight if family.is_binary else None,
        applies=family.link != "identity" and not all_have_claims,
    )


def pose(portfolio: Portfolio, family: Family, structure: Structure, progress: Progress) -> Problem:
    """Merge a portfolio's rows into cells, and lay out the structure's terms on them."""
    codings = structure.codings(portfolio.by_name, portfolio.volume)
    cells = merge(portfolio, family, codings)
    load = cells.load()
    parts = structure.parts(codings, cells.predictors, load.volume, eventful_of(family, load), progress)
    return lay_out(cells, load, parts, progress)


def lay_out(cells: Cells, load: Load, parts: list[Part], progress: Progress) -> Problem:
    """The problem of fitting these terms to these cells."""
    placed = progress.over_rows(lambda part: part.term.place(cells.predictors), parts, len(load.volume))
    design = build_design(parts, placed, load.volume, progress)
    return Problem(
        cells=cells, load=load, parts=parts, placed=placed, design=design, family=cells.family, progress=progress
    )
