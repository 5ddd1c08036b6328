"""What a GLM missed: one round of boosting from its predictions, with small tables as the learners."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from engine.core.arrays import Array
from engine.core.errors import listing
from engine.core.progress import Progress
from engine.core.recipe import Recipe
from engine.core.results import Findings, Page, Table, Tool, column, info
from engine.data.portfolio import Portfolio
from engine.data.predictors import Predictor, band_labels, largest_levels
from engine.pricing.glm.families import Family
from engine.pricing.glm.plain import ROUGH, GlmFit, fit_plain
from engine.pricing.glm.problem import pose
from engine.pricing.glm.shapes import InteractionOptions
from engine.pricing.glm.structure import Structure
from engine.pricing.tariff.choosing import DropOne
from engine.pricing.tariff.fusing import fine_coding, named_groups

MOST_CUTS = 12
MOST_LEVELS = 150
MOST_PAIRED = 14
MOST_LISTED = 12
# In units of dispersion: the information added to every cell, and the deviance that a new cut must save.
PRIOR = 10.0
CUT_PRICE = 4.0
CELL_PRICE = 1.5


@dataclass(frozen=True)
class Side:
    """A predictor cut finely. Numbers keep their order, with any missing values last."""

    fine: Predictor
    edges: tuple[float, ...] | None

    @classmethod
    def of(cls, predictor: Predictor, volume: Array) -> "Side":
        coding = fine_coding(predictor, volume)
        if coding.edges is None:
            return cls(largest_levels(predictor, volume, MOST_LEVELS), None)
        codes, levels = coding.by_code(predictor)
        return cls(Predictor(predictor.name, codes.astype(np.uint8).take(predictor.codes), levels), coding.edges)


@dataclass(frozen=True)
class Candidate:
    sides: tuple[Side, ...]
    # Each fine level's row or column in the table, and the table's effects.
    places: tuple[Array, Array]
    effects: Array
    information: Array
    # By fold, in deviance.
    gains: Array

    @property
    def is_clear(self) -> bool:
        return bool(self.gains.sum() > self.gains.std(ddof=1) * np.sqrt(len(self.gains)))

    def _cut(self, at: int) -> tuple[list[float], list[list[str]]]:
        side, places = self.sides[at], self.places[at]
        if side.edges is not None:
            edges = [side.edges[cut] for cut in np.flatnonzero(np.diff(places[:-1]))]
            return edges, [[label] for label in band_labels(np.array(edges))]
        return [], [np.array(side.fine.levels)[places == place].tolist() for place in range(places.max() + 1)]

    def options(self) -> InteractionOptions:
        cuts = {side.fine.name: (side, *self._cut(at)) for at, side in enumerate(self.sides)}
        return InteractionOptions(
            between=tuple(cuts),
            edges={name: tuple(edges) for name, (side, edges, _) in cuts.items() if side.edges is not None},
            groups={name: named_groups(runs) for name, (side, _, runs) in cuts.items() if side.edges is None},
            credibility=True,
        )

    def in_words(self, multiplies: bool) -> str:
        cell = np.unravel_index(np.argmax(self.effects**2 * self.information), self.effects.shape)
        where = " and ".join(
            f"{side.fine.name} is {listing(self._cut(at)[1][cell[at]], 5)}" for at, side in enumerate(self.sides)
        )
        effect = self.effects[cell]
        amount = f"{abs(effect):.0%}" if multiplies else f"{abs(effect):.3g} on the link scale"
        return f"Where {where}, actual is {amount} {'above' if effect > 0 else 'below'} expected"


def _orders(score: Array, information: Array, sides: tuple[Side, ...]) -> list[Array]:
    """Categories are lined up along the strongest pattern in the errors."""
    standardised = score / np.sqrt(information + PRIOR)
    vectors = np.linalg.svd(standardised, full_matrices=False) if any(side.edges is None for side in sides) else None
    orders = [np.arange(size) for size in score.shape]
    for at, side in enumerate(sides):
        if side.edges is None and vectors is not None:
            pattern = vectors[2][0] if at else vectors[0][:, 0]
            orders[at] = np.argsort(pattern / np.sqrt(information.sum(axis=1 - at) + PRIOR), kind="stable")
    return orders


def _best_table(score: Array, information: Array, sides: tuple[Side, ...]) -> tuple[Array, Array]:
    """Each fine level's place: the best pair of cuts, and then one cut at a time while it pays."""
    orders = _orders(score, information, sides)
    sums = [
        np.pad(own[np.ix_(*orders)].cumsum(axis=0).cumsum(axis=1), ((1, 0), (1, 0))) for own in (score, information)
    ]
    # A number's missing values go with its last band.
    open_ = [size - (at < len(sides) and sides[at].edges is not None) for at, size in enumerate(score.shape)]
    cuts = [[0, size] for size in score.shape]

    def merit(parts: list[Array]) -> Array:
        return np.asarray(parts[0] ** 2 / (np.abs(parts[1]) + PRIOR))

    if min(open_) > 1:
        corners = [(own, own[:, -1:] - own, own[-1:] - own, own[-1, -1] - own[:, -1:] - own[-1:] + own) for own in sums]
        gains = np.sum([merit(list(pair)) for pair in zip(*corners, strict=True)], axis=0)[1 : open_[0], 1 : open_[1]]
        for own, cut in zip(cuts, np.unravel_index(gains.argmax(), gains.shape), strict=True):
            own.insert(1, int(cut) + 1)
    while True:
        best = (0.0, 0, 0)
        for axis in (0, 1):
            places = np.setdiff1d(np.arange(1, open_[axis]), cuts[axis])
            if len(places) and len(cuts[axis]) < MOST_CUTS + 2:
                strips = [np.diff((own.T if axis else own)[:, cuts[1 - axis]], axis=1) for own in sums]
                after = np.searchsorted(cuts[axis], places)
                low, high = np.array(cuts[axis])[after - 1], np.array(cuts[axis])[after]
                left, right, whole = (
                    merit([own[b] - own[a] for own in strips]) for a, b in ((low, places), (places, high), (low, high))
                )
                gains = (left + right - whole).sum(axis=1) - CUT_PRICE - CELL_PRICE * (len(cuts[1 - axis]) - 1)
                best = max(best, (float(gains.max()), axis, int(places[gains.argmax()])))
        if best[0] <= 0:
            break
        cuts[best[1]] = sorted([*cuts[best[1]], best[2]])
    first, second = (
        np.searchsorted(own, np.argsort(order), "right") - 1 for own, order in zip(cuts, orders, strict=True)
    )
    return first, second


def _candidate(sides: tuple[Side, ...], score: Array, information: Array, folds: Array) -> Candidate:
    """The cuts are chosen afresh without each fold, so its gain owes nothing to the search."""
    shape = (int(folds.max()) + 1, sides[0].fine.size, sides[1].fine.size if sides[1:] else 1)
    codes = (folds.astype(int) * shape[1] + sides[0].fine.codes) * shape[2] + (sides[1].fine.codes if sides[1:] else 0)
    scores, informations = (np.bincount(codes, own, np.prod(shape)).reshape(shape) for own in (score, information))

    def learned(score: Array, information: Array) -> tuple[tuple[Array, Array], Array, Array]:
        places = _best_table(score, information, sides)
        first, second = (np.eye(own.max() + 1)[own] for own in places)
        held = first.T @ information @ second
        return places, first.T @ score @ second / (held + PRIOR), held

    gains, totals = [], (scores.sum(axis=0), informations.sum(axis=0))
    for held_score, held_information in zip(scores, informations, strict=True):
        places, effects, _ = learned(totals[0] - held_score, totals[1] - held_information)
        step = effects[np.ix_(*places)]
        gains.append((2 * step * held_score - step**2 * held_information).sum())
    return Candidate(sides, *learned(*totals), np.array(gains))


def candidates(
    fit: GlmFit, groups: list[tuple[Side, ...]], folds: Array, after: Sequence[Candidate] = ()
) -> list[Candidate]:
    """Best first. Gains are quadratic approximations, in units of dispersion."""
    cells, point, load = fit.problem.cells, fit.point, fit.problem.load
    y, weight = fit.problem.family.observed(cells.portfolio)
    dispersion = np.nan_to_num(fit.dispersion, nan=1) or 1
    per_weight = point.fisher / load.weight / dispersion
    gain = np.sqrt(per_weight / dispersion / fit.problem.family.variance(fit.problem.family.valid(point.mean)))
    score = weight * (y - point.mean[cells.of_row]) * gain[cells.of_row]
    information = weight * per_weight[cells.of_row]
    for earlier in after:
        score = score - information * earlier.effects[earlier.places[0], 0][earlier.sides[0].fine.codes]
    found = fit.problem.progress.map(lambda sides: _candidate(sides, score, information, folds), groups, "Table")
    return sorted((own for own in found if own.effects.size > 1), key=lambda own: -own.gains.sum())


def _pairs(fit: GlmFit) -> list[tuple[Side, ...]]:
    """Of the predictors whose own effects vary most."""
    problem, beta, portfolio = fit.problem, np.where(fit.extreme, 0, fit.solution.beta), fit.problem.cells.portfolio
    sizes = np.abs(beta) * problem.design.deviations(problem.load.volume)
    strength = {
        part.term.name: (sizes[span] ** 2).sum() for part, span in zip(problem.parts, problem.design.spans, strict=True)
    }
    strongest = sorted(portfolio.by_name, key=lambda name: -strength.get(name, 0))[:MOST_PAIRED]
    return list(
        combinations([Side.of(own, portfolio.volume) for own in portfolio.predictors if own.name in strongest], 2)
    )


def with_best_tables(
    portfolio: Portfolio, family: Family, structure: Structure, folds: Array, most: int, budget: int, progress: Progress
) -> Structure:
    """Tables that only pay together are missed one at a time, so too many are added and the weakest then dropped."""

    def fitted(tables: list[InteractionOptions]) -> GlmFit:
        progress.report(f"Fitting with {len(tables)} two-way tables")
        return fit_plain(
            pose(portfolio, family, replace(structure, interactions=tuple(tables)), progress), tolerance=ROUGH
        )

    tables: list[InteractionOptions] = []
    fit = fitted(tables)
    pairs = _pairs(fit)
    while len(tables) < 2 * most and (found := [own for own in candidates(fit, pairs, folds) if own.gains.sum() > 0]):
        pairs = [own for own in pairs if own is not found[0].sides]
        tables.append(found[0].options())
        fit = fitted(tables)
    while tables:
        tests = DropOne(fit).of([":".join(table.between) for table in tables])
        # A table's cuts were searched for, so its degrees of freedom are charged at twice AIC's price.
        worths = [test.rise / (np.nan_to_num(fit.dispersion, nan=1) or 1) - 4 * test.freedom for test in tests]
        if len(tables) <= most and min(worths) > 0 and fit.problem.design.width + len(portfolio.predictors) <= budget:
            break
        del tables[int(np.argmin(worths))]
        fit = fitted(tables)
    return replace(structure, interactions=tuple(tables))


def what_was_missed(fit: GlmFit, others: list[Predictor], folds: Array, recipe: Recipe) -> Findings:
    portfolio = fit.problem.cells.portfolio
    singles: list[tuple[Side, ...]] = [(Side.of(own, portfolio.volume),) for own in (*portfolio.predictors, *others)]
    bands = [own for own in candidates(fit, singles, folds) if own.is_clear]
    # Pairs are judged on what the bands leave, or every pair with a badly banded predictor would seem to matter.
    tables = [own for own in candidates(fit, _pairs(fit), folds, after=bands) if own.is_clear]
    found = sorted(bands + tables, key=lambda own: -own.gains.sum())[:MOST_LISTED]
    if not found:
        return Findings(notes=[info("The search found no band or two-way table that gains in cross-validation.")])

    def change(candidate: Candidate) -> str:
        own = candidate.options()
        name, table = own.between[0], own.model_dump(mode="json", exclude_defaults=True)
        if name in portfolio.by_name:
            return json.dumps({"options": {"interactions": [*recipe.options.get("interactions", ()), table]}})
        term = {"edges": own.edges[name]} if own.edges else {"groups": own.groups[name]}
        terms = recipe.options.get("terms", {}) | {name: term}
        return json.dumps({"roles": {"predictors": [*portfolio.by_name, name]}, "options": {"terms": terms}})

    scale, family = np.nan_to_num(fit.dispersion, nan=1), fit.problem.family
    columns = [
        column("table", "Table", "text", [" by ".join(own.options().between) for own in found]),
        column("gain", "Cross-validated fall in deviance", "number", [scale * own.gains.sum() for own in found]),
        column(
            "se", "Standard error", "number", [scale * own.gains.std(ddof=1) * np.sqrt(len(own.gains)) for own in found]
        ),
        column("finding", "Strongest cell", "text", [own.in_words(family.link == "log") for own in found]),
        column("recipe", "Recipe", "text", map(change, found)).hidden(),
    ]
    tool = Tool(key="apply", label="Add to the GLM", about="Refit with the selected table.", least_rows=1)
    return Findings(
        pages=[
            Page(tab="Missed", tables=[Table(key="missed", title="What the GLM missed", columns=columns)], tools=[tool])
        ]
    )
