"""From the search's fine terms to those of the tariff: curves held to a shape, and bands or levels merged."""

import numpy as np

from engine.core.arrays import Array
from engine.pricing.glm.banding import roundest
from engine.pricing.glm.graduation import Scale
from engine.pricing.glm.shapes import Groups, TermOptions, named_groups
from engine.pricing.glm.terms import Interaction, Levels, Patterns
from engine.pricing.tariff.automatic.effects import Effect
from engine.pricing.tariff.automatic.joint import Joint
from engine.pricing.tariff.automatic.ladder import Rung
from engine.pricing.tariff.automatic.many_levels import ManyLevels
from engine.pricing.tariff.automatic.merging import merged_runs
from engine.pricing.tariff.automatic.turning import Forced, best_shape

# Merging may cost a term this much deviance, in units of dispersion, and this share of what it explains.
MERGING_COST = 0.05
MERGING_SHARE = 0.002
# The most that the effects within one band, or one group of levels, may differ on the link scale.
WIDEST_BAND = 0.05
WIDEST_GROUP = 0.1
MOST_GROUPS = 20
# A round edge is kept in preference to one that is worth up to this many times as much.
ROUND_HOLD = 8.0


def tidy_terms(joint: Joint, kept: list[Rung], forced: dict[str, Forced]) -> dict[str, TermOptions]:
    """The options of each graduated term among those `kept`."""
    tables = [rung for rung in kept if isinstance(rung, Effect) and isinstance(rung.part.term, Interaction)]
    terms = {}
    for rung in kept:
        name = rung.predictors[0]
        if isinstance(rung, ManyLevels):
            terms[name] = _many_levels_options(joint, rung)
        elif rung.scale is not None:
            its_tables = [table for table in tables if name in table.predictors]
            terms[name] = _graduated_options(joint, rung, its_tables, forced.get(name))
    return terms


def _strength(rung: Rung) -> float:
    return float(f"{rung.strength:.3g}")


def _budget(evidence: float) -> float:
    """Evidence is about half the deviance that a term explains."""
    return MERGING_COST + MERGING_SHARE * 2 * max(evidence, 0)


def _groups(names: list[str], order: Array, effects: Array, information: Array, budget: float, unit: float) -> Groups:
    """Levels merged with their neighbours in some `order`."""
    starts = merged_runs(effects[order, None], information[order], budget, WIDEST_GROUP * unit, MOST_GROUPS)
    return named_groups([[names[at] for at in sorted(run)] for run in np.split(order, starts)])


def _many_levels_options(joint: Joint, factor: ManyLevels) -> TermOptions:
    seen = np.flatnonzero(factor.predictor.totals())
    order = seen[np.argsort(factor.effects[seen], kind="stable")]
    information = factor.information / joint.dispersion
    names = list(factor.predictor.levels)
    groups = _groups(names, order, factor.effects, information, _budget(factor.evidence), joint.unit)
    return TermOptions(shape="graduated", groups=groups, strength=_strength(factor))


def _graduated_options(joint: Joint, effect: Effect, tables: list[Effect], forced: Forced | None) -> TermOptions:
    scale = effect.scale
    term = effect.part.term
    assert scale is not None and isinstance(term, Levels)
    shaped = best_shape(effect, joint.likelihood(effect), joint.dispersion, forced)
    table_evidence = sum(table.evidence for table in tables)
    # Where the tables say more than the curve does, its direction truly differs from policy to policy.
    every_policy = bool(tables and shaped.options.monotone and (forced or effect.evidence > table_evidence))
    options = shaped.options.but(
        shape="graduated",
        strength=shaped.options.strength or _strength(effect),
        correlation=shaped.options.correlation or effect.correlation or None,
        jumps=effect.jumps,
        every_policy=every_policy,
    )
    fisher = Scale.of(term.coding, joint.problem.cells.predictors[term.name], joint.point.fisher)
    information = fisher.volumes / joint.dispersion
    budget = _budget(effect.evidence + table_evidence)
    if scale.means is None:
        keeps_order = effect.correlation or options.monotone
        order = np.arange(len(scale.names)) if keeps_order else np.argsort(shaped.effects, kind="stable")
        return options.but(groups=_groups(scale.names, order, shaped.effects, information, budget, joint.unit))

    bands = slice(scale.ordered)
    profiles = np.column_stack([shaped.effects, *(_table_profile(joint, table, effect) for table in tables)])
    hold = _holds(scale.edges, kept=(*options.turns, *options.jumps))
    widest = WIDEST_BAND * joint.unit
    starts = merged_runs(profiles[bands], information[bands], budget, widest, scale.ordered, hold)
    return options.but(edges=tuple(scale.edges[start - 1] for start in starts))


def _holds(edges: tuple[float, ...], kept: tuple[float, ...]) -> Array:
    """For each band, how firmly its lower edge is held: for ever if `kept`, and more if the roundest of those near."""
    holds = np.ones(len(edges) + 1)
    for at, edge in enumerate(edges):
        near = edges[max(at - 2, 0) : at + 3]
        if edge in kept:
            holds[at + 1] = np.inf
        elif len(near) > 1 and edge == roundest(near[0], near[-1]):
            holds[at + 1] = ROUND_HOLD
    return holds


def _table_profile(joint: Joint, table: Effect, main: Effect) -> Array:
    """A row for each of a number's bands, whose differences are those of the table's effects on an average policy."""
    term = table.part.term
    assert isinstance(term, Interaction) and main.scale is not None
    side, across = term.sides
    if not isinstance(side, Patterns) or not isinstance(across, Patterns):
        return np.empty((len(main.scale.names), 0))
    weights = joint.coefficients(table).reshape(len(side.labels), len(across.labels))
    if side.name != main.predictors[0]:
        side, across = across, side
        weights = weights.T
    if side.levels != main.scale.names:
        return np.empty((len(main.scale.names), 0))
    volumes = Scale.of(across.coding, joint.problem.cells.predictors[across.name], joint.problem.load.volume).volumes
    return np.asarray(side.basis @ weights @ across.basis.T * np.sqrt(volumes / volumes.sum()))
