"""Banding numbers and merging levels by a fused penalty, chosen by cross-validation."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from engine.core.arrays import Array
from engine.core.errors import listing
from engine.core.progress import Progress
from engine.data.portfolio import Portfolio
from engine.data.predictors import MISSING, Predictor, equal_edges
from engine.pricing.glm.cells import merge
from engine.pricing.glm.families import Family
from engine.pricing.glm.path import fit_path
from engine.pricing.glm.plain import ROUGH, fit_plain
from engine.pricing.glm.problem import Problem, lay_out, pose
from engine.pricing.glm.shapes import Groups, TermOptions
from engine.pricing.glm.structure import Part, Structure
from engine.pricing.glm.terms import Coding, Levels, Steps

FINE_BANDS = 100
LAMBDAS = 25
# A band needs about this many claims to stand alone.
LEAST_EVENTS = 8
# In units of dispersion, the deviance that a step must save.
STEP_PRICE = 4


def fine_coding(predictor: Predictor, volume: Array) -> Coding:
    """Every value if there are few, and otherwise narrow bands of equal exposure."""
    if predictor.values is None:
        return Coding(predictor=predictor.name)
    seen = predictor.values[(predictor.totals(volume) > 0) & ~np.isnan(predictor.values)]
    edges = seen[1:] if len(seen) <= 1.5 * FINE_BANDS else equal_edges(predictor, volume, FINE_BANDS // 2)
    return Coding(predictor=predictor.name, edges=tuple(edges.tolist()))


def named_groups(runs: list[list[str]]) -> Groups:
    """Each run of several levels, named after its members."""
    return {" + ".join(run) if len(run) < 5 else listing(run, 3): tuple(run) for run in runs if len(run) > 1}


def _orders(
    portfolio: Portfolio, family: Family, codings: dict[str, Coding], progress: Progress
) -> dict[str, list[str]]:
    """Bands in their own order, and categories in the order of their credibility-weighted effects."""
    terms = {
        predictor.name: TermOptions(shape="credibility" if predictor.values is None else "bands")
        for predictor in portfolio.predictors
    }
    fit = fit_plain(pose(portfolio, family, Structure(terms), progress), tolerance=ROUGH)
    orders = {}
    for part, span, predictor in zip(fit.problem.parts, fit.problem.design.spans, portfolio.predictors, strict=True):
        assert isinstance(part.term, Levels)
        if predictor.values is None:
            orders[predictor.name] = [part.term.labels[at] for at in np.argsort(fit.solution.beta[span], kind="stable")]
        else:
            orders[predictor.name] = list(codings[predictor.name].by_code(predictor)[1])
    return orders


def _pooled(order: list[str]) -> tuple[Groups, list[str]]:
    """Neighbours in a very long ordering are pooled first, so that it costs no more than a number does."""
    runs = [run.tolist() for run in np.array_split(np.array(order), min(len(order), 2 * FINE_BANDS))]
    return {run[0]: tuple(run) for run in runs if len(run) > 1}, [run[0] for run in runs]


def _steps(portfolio: Portfolio, family: Family, progress: Progress) -> list[Steps]:
    """For each predictor, a step between each of its fine bands or ordered levels and the next."""
    codings = {predictor.name: fine_coding(predictor, portfolio.volume) for predictor in portfolio.predictors}
    progress.report("Ordering the levels")
    steps = []
    for name, order in _orders(portfolio, family, codings, progress).items():
        groups, order = _pooled(order)
        steps.append(Steps(coding=codings[name].model_copy(update={"groups": groups}), order=order))
    return steps


def _posed(portfolio: Portfolio, family: Family, steps: list[Steps], progress: Progress) -> Problem:
    cells = merge(portfolio, family, [{term.name: term.coding for term in steps}])
    return lay_out(cells, cells.load(), [Part(term) for term in steps], progress)


def fused_structure(
    portfolio: Portfolio,
    family: Family,
    folds: Array,
    progress: Progress,
    learned_from: Callable[[Array], Portfolio] | None = None,
) -> Structure:
    """`learned_from` gives the predictors for a fold, where they are learned from its training rows."""
    steps = _steps(portfolio, family, progress)
    problem = _posed(portfolio, family, steps, progress)

    def pose_fold(training: Array) -> Problem:
        assert learned_from is not None
        in_fold = learned_from(training)
        quiet = progress.quiet()
        return _posed(in_fold, family, _steps(in_fold, family, quiet), quiet)

    path = fit_path(problem, 1.0, LAMBDAS, folds, reach=3e-3, pose_fold=pose_fold if learned_from else None)
    # The simplest tariff within a paired standard error of the best, as refitting without the penalty adds noise.
    gaps = path.fold_deviances - path.fold_deviances[:, [path.fold_deviances.sum(axis=0).argmin()]]
    beta = path.betas[int(np.argmax(gaps.sum(axis=0) <= gaps.std(axis=0, ddof=1) * np.sqrt(len(gaps))))]
    events = (portfolio.actual != 0) * 1.0
    outcomes = [events, (portfolio.response < 1) * 1.0] if family.is_binary else [events]
    terms = {}
    for term, span, predictor in zip(steps, problem.design.spans, portfolio.predictors, strict=True):
        codes, names = term.coding.by_code(predictor)
        ranks = np.array([term.order.index(name) if name in term.order else 0 for name in names])[codes]
        counts = np.array([np.bincount(ranks, predictor.totals(flags), len(term.order)) for flags in outcomes])
        jumps = np.abs(beta[span] / problem.design.scale[span])
        terms[term.name] = _term(
            term, predictor, _supported(jumps, counts, min(LEAST_EVENTS, counts.sum(axis=1).min() / 4))
        )
    return _pruned(portfolio, family, Structure(terms), progress)


def _supported(jumps: Array, counts: Array, least: float) -> list[int]:
    """The steps that the penalty kept, largest first, unless one would leave a band with too few claims."""
    cuts: list[int] = []
    for cut in (np.argsort(-jumps, kind="stable")[: np.count_nonzero(jumps)] + 1).tolist():
        if np.add.reduceat(counts, sorted([0, cut, *cuts]), axis=1).min() >= least:
            cuts.append(cut)
    return sorted(cuts)


def _term(term: Steps, predictor: Predictor, cuts: list[int]) -> TermOptions:
    if term.coding.edges is not None:
        return TermOptions(
            shape="bands", edges=tuple(term.coding.edges[cut - 1] for cut in cuts if term.order[cut] != MISSING)
        )
    runs = [
        [level for name in run for level in term.coding.groups.get(name, (name,))]
        for run in np.split(np.array(term.order, object), cuts)
    ]
    return TermOptions(groups=named_groups([sorted(run, key=predictor.levels.index) for run in runs]))


@dataclass(frozen=True)
class _Run:
    """Neighbouring levels that share an effect."""

    effect: float
    information: float
    levels: list[str]


def _merged(runs: list[_Run], price: float) -> list[_Run]:
    """Merge the cheapest neighbours while that costs no more deviance than `price`.

    With b their effects and I their information, cost = (b1 - b2)^2 * I1 * I2 / (I1 + I2).
    """
    while len(runs) > 1:
        costs = [
            (first.effect - second.effect) ** 2
            * first.information
            * second.information
            / (first.information + second.information)
            for first, second in pairwise(runs)
        ]
        cheapest = int(np.argmin(costs))
        if costs[cheapest] > price:
            break
        first, second = runs[cheapest : cheapest + 2]
        information = first.information + second.information
        effect = (first.effect * first.information + second.effect * second.information) / information
        runs = [*runs[:cheapest], _Run(effect, information, first.levels + second.levels), *runs[cheapest + 2 :]]
    return runs


def _pruned(portfolio: Portfolio, family: Family, structure: Structure, progress: Progress) -> Structure:
    """The penalty leaves small steps that an unpenalised refit would magnify. The weak ones are merged."""
    progress.report("Merging weak steps")
    fit = fit_plain(pose(portfolio, family, structure, progress), tolerance=ROUGH)
    terms = dict(structure.terms)
    dispersion = np.nan_to_num(fit.pearson, nan=1)
    for part, placed, span in zip(fit.problem.parts, fit.problem.placed, fit.problem.design.spans, strict=True):
        term = part.term
        options = terms[term.name]
        assert isinstance(term, Levels) and placed.columns is not None
        position = [term.labels.index(level) + 1 if level != term.base else 0 for level in term.levels]
        effects = np.append(0, fit.solution.beta[span])[position]
        information = np.bincount(placed.columns.take(placed.codes) + 1, fit.point.fisher, placed.width + 1)[position]
        order = np.argsort(effects) if options.edges is None else np.flatnonzero(np.array(term.levels) != MISSING)
        runs = _merged([_Run(effects[at], information[at], [term.levels[at]]) for at in order], STEP_PRICE * dispersion)
        predictor = portfolio.by_name[term.name]
        if options.edges is None:
            members = [[level for name in run.levels for level in options.groups.get(name, (name,))] for run in runs]
            terms[term.name] = TermOptions(
                groups=named_groups([sorted(run, key=predictor.levels.index) for run in members])
            )
        else:
            names = term.coding.by_code(predictor)[1]
            edges = tuple(options.edges[names.index(run.levels[0]) - 1] for run in runs[1:])
            terms[term.name] = options.but(edges=edges, groups=_missing_home(fit.extreme[span], term, predictor, edges))
    return replace(structure, terms=terms)


def _missing_home(extreme: Array, term: Levels, predictor: Predictor, edges: tuple[float, ...]) -> Groups:
    """Missing values with no claims join the first band, or they would be priced at zero."""
    if MISSING not in term.labels or not extreme[term.labels.index(MISSING)]:
        return {}
    return named_groups([[Coding(predictor=term.name, edges=edges).by_code(predictor)[1][0], MISSING]])
