"""What a GLM missed: one round of boosting from its predictions, with small tables as the learners."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from engine.core.arrays import Array
from engine.data.predictors import Predictor, band_labels, equal_edges, largest_levels
from engine.pricing.glm.plain import GlmFit
from engine.pricing.glm.shapes import InteractionOptions, named_groups
from engine.pricing.glm.terms import Coding
from engine.pricing.tariff.table_cuts import PRIOR, best_places

MOST_LEVELS = 150
MOST_PAIRED = 14
FINE_BANDS = 100


def fine_coding(predictor: Predictor, volume: Array) -> Coding:
    """Every value if there are few, and otherwise narrow bands of equal exposure."""
    if predictor.values is None:
        return Coding(predictor=predictor.name)
    seen = predictor.values[(predictor.totals(volume) > 0) & ~np.isnan(predictor.values)]
    edges = seen[1:] if len(seen) <= 1.5 * FINE_BANDS else equal_edges(predictor, volume, FINE_BANDS // 2)
    return Coding(predictor=predictor.name, edges=tuple(edges.tolist()))


@dataclass(frozen=True)
class Side:
    """A predictor cut finely. Numbers keep their order, with any missing values last."""

    fine: Predictor
    edges: tuple[float, ...] | None

    @classmethod
    def of(cls, predictor: Predictor, volume: Array) -> "Side":
        """Narrow bands of a number, or the largest levels of a category."""
        coding = fine_coding(predictor, volume)
        if coding.edges is None:
            return cls(largest_levels(predictor, volume, MOST_LEVELS), None)
        codes, levels = coding.by_code(predictor)
        return cls(Predictor(predictor.name, codes.astype(np.uint8).take(predictor.codes), levels), coding.edges)


@dataclass(frozen=True)
class Candidate:
    """A small table of effects on one predictor or two, and what it gains."""

    sides: tuple[Side, ...]
    # Each fine level's row or column in the table, and the table's effects.
    places: tuple[Array, Array]
    effects: Array
    information: Array
    # By fold, in deviance.
    gains: Array

    @property
    def is_clear(self) -> bool:
        """Whether the total gain is more than its standard error."""
        return bool(self.gains.sum() > self.gains.std(ddof=1) * np.sqrt(len(self.gains)))

    def edges(self, axis: int) -> list[float]:
        """Where a number's bands meet."""
        fine_edges = self.sides[axis].edges
        assert fine_edges is not None
        return [fine_edges[cut] for cut in np.flatnonzero(np.diff(self.places[axis][:-1]))]

    def members(self, axis: int) -> list[list[str]]:
        """For each row or column, its band's label or its levels."""
        side = self.sides[axis]
        if side.edges is not None:
            return [[label] for label in band_labels(np.array(self.edges(axis)))]
        places = self.places[axis]
        return [np.array(side.fine.levels)[places == place].tolist() for place in range(places.max() + 1)]

    def options(self) -> InteractionOptions:
        """The table, as a GLM is told of it."""
        edges = {}
        groups = {}
        for axis, side in enumerate(self.sides):
            if side.edges is None:
                groups[side.fine.name] = named_groups(self.members(axis))
            else:
                edges[side.fine.name] = tuple(self.edges(axis))
        names = tuple(side.fine.name for side in self.sides)
        return InteractionOptions(between=names, edges=edges, groups=groups, credibility=True)


def _learned(sides: tuple[Side, ...], score: Array, information: Array, gains: Array) -> Candidate:
    """The best table for the score and information of each pair of fine levels."""
    rows, columns = best_places(score, information, [side.edges is None for side in sides])
    in_row = np.eye(rows.max() + 1)[rows]
    in_column = np.eye(columns.max() + 1)[columns]
    cell_information = in_row.T @ information @ in_column
    effects = in_row.T @ score @ in_column / (cell_information + PRIOR)
    return Candidate(sides=sides, places=(rows, columns), effects=effects, information=cell_information, gains=gains)


def _candidate(sides: tuple[Side, ...], score: Array, information: Array, folds: Array) -> Candidate:
    """The cuts are chosen afresh without each fold, so its gain owes nothing to the search.

    With U and I the fold's score and information, an effect b gains 2 b U - b^2 I.
    """
    codes = folds.astype(int) * sides[0].fine.size + sides[0].fine.codes
    columns = 1
    if len(sides) > 1:
        columns = sides[1].fine.size
        codes = codes * columns + sides[1].fine.codes
    shape = (int(folds.max()) + 1, sides[0].fine.size, columns)
    fold_scores = np.bincount(codes, score, np.prod(shape)).reshape(shape)
    fold_informations = np.bincount(codes, information, np.prod(shape)).reshape(shape)
    total_score = fold_scores.sum(axis=0)
    total_information = fold_informations.sum(axis=0)
    gains = []
    for held_score, held_information in zip(fold_scores, fold_informations, strict=True):
        table = _learned(sides, total_score - held_score, total_information - held_information, gains=np.empty(0))
        effects = table.effects[np.ix_(*table.places)]
        gains.append((2 * effects * held_score - effects**2 * held_information).sum())
    return _learned(sides, total_score, total_information, gains=np.array(gains))


def candidates(
    fit: GlmFit, groups: list[tuple[Side, ...]], folds: Array, after: Sequence[Candidate] = ()
) -> list[Candidate]:
    """Best first. Gains are quadratic approximations, in units of dispersion."""
    cells = fit.problem.cells
    family = fit.problem.family
    point = fit.point
    y, weight = family.observed(cells.portfolio)
    dispersion = np.nan_to_num(fit.dispersion, nan=1) or 1
    per_weight = point.fisher / fit.problem.load.weight / dispersion
    score_per_error = np.sqrt(per_weight / dispersion / family.variance(family.valid(point.mean)))
    score = weight * (y - point.mean[cells.of_row]) * score_per_error[cells.of_row]
    information = weight * per_weight[cells.of_row]
    for earlier in after:
        score = score - information * earlier.effects[earlier.places[0], 0][earlier.sides[0].fine.codes]
    found = fit.problem.progress.map(lambda sides: _candidate(sides, score, information, folds), groups, "Table")
    return sorted((table for table in found if table.effects.size > 1), key=lambda table: -table.gains.sum())


def _pairs(fit: GlmFit) -> list[tuple[Side, ...]]:
    """Of the predictors whose own effects vary most."""
    problem = fit.problem
    portfolio = problem.cells.portfolio
    beta = np.where(fit.extreme, 0, fit.solution.beta)
    sizes = np.abs(beta) * problem.design.deviations(problem.load.volume)
    strength = {
        part.term.name: (sizes[span] ** 2).sum() for part, span in zip(problem.parts, problem.design.spans, strict=True)
    }
    strongest = sorted(portfolio.by_name, key=lambda name: -strength.get(name, 0))[:MOST_PAIRED]
    sides = [Side.of(predictor, portfolio.volume) for predictor in portfolio.predictors if predictor.name in strongest]
    return list(combinations(sides, 2))


def clear_candidates(fit: GlmFit, others: list[Predictor], folds: Array) -> list[Candidate]:
    """The bands and two-way tables that clearly gain, best first. `others` are columns that the GLM does not use."""
    portfolio = fit.problem.cells.portfolio
    predictors = [*portfolio.predictors, *others]
    singles: list[tuple[Side, ...]] = [(Side.of(predictor, portfolio.volume),) for predictor in predictors]
    bands = [band for band in candidates(fit, singles, folds) if band.is_clear]
    # Pairs are judged on what the bands leave, or every pair with a badly banded predictor would seem to matter.
    tables = [table for table in candidates(fit, _pairs(fit), folds, after=bands) if table.is_clear]
    return sorted(bands + tables, key=lambda candidate: -candidate.gains.sum())
