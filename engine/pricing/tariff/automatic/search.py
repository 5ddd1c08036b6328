"""From raw predictors to the terms of a GLM that is smooth, shrunk and no larger than the data supports.

1. Each number is cut into fine bands at round edges, and each predictor becomes a graduated term.
2. All are fitted together. Each prior is chosen by marginal likelihood, and a term without evidence is dropped.
3. The most promising two-way tables join them.
4. The terms are ranked, and the tariffs of the first few are cross-validated.
5. In the chosen tariff, curves are held to their shapes and bands or levels that hardly differ are merged.
"""

import re
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from engine.core.arrays import Array
from engine.core.progress import Progress
from engine.data.portfolio import Portfolio
from engine.data.predictors import Predictor
from engine.pricing.glm.cells import merge
from engine.pricing.glm.families import Family
from engine.pricing.glm.graduation import Scale
from engine.pricing.glm.parts import Part
from engine.pricing.glm.plain import ROUGH, fit_plain
from engine.pricing.glm.problem import eventful_of, lay_out
from engine.pricing.glm.shapes import InteractionOptions, TermOptions
from engine.pricing.glm.structure import Structure
from engine.pricing.glm.terms import Levels, Surface
from engine.pricing.tariff.automatic.effects import LEAST_EVIDENCE, Effect
from engine.pricing.tariff.automatic.joint import Joint
from engine.pricing.tariff.automatic.ladder import Ladder, Rung, always_kept, climb, in_order, is_kept
from engine.pricing.tariff.automatic.many_levels import MANY_LEVELS, ManyLevels
from engine.pricing.tariff.automatic.pairs import promising_tables
from engine.pricing.tariff.automatic.tidying import tidy_terms
from engine.pricing.tariff.automatic.turning import Forced

LONGITUDES = {"lon", "long", "lng", "longitude"}
LATITUDES = {"lat", "latitude"}
# A map needs at least this many places, and values of each coordinate.
LEAST_PLACES = 20
LEAST_VALUES = 5
MAP_KNOTS = 80
# In the search a map's plane has this ridge, beside 1 on its bends, so that it too must earn its place.
PLANE_RIDGE = 1.0
# So many more tables are fitted than may be kept, as some lose their evidence beside the others.
SPARE_TABLES = 2


@dataclass(frozen=True)
class Brief:
    """What the user asks of the search."""

    # Terms with a shape, bands, groups or fixed levels are kept as they are. So are all the interactions.
    given: Structure = field(default_factory=Structure)
    forced: dict[str, Forced] = field(default_factory=dict)
    # Predictors that stay in the model whatever their evidence, and out of two-way tables.
    controls: tuple[str, ...] = ()
    # Predictors that are left out whatever their evidence, unless the user asks for them above.
    barred: frozenset[str] = frozenset()
    most_tables: int = 8
    most_relativities: int = 1000
    # What a predictor must have in the end. Weaker ones stay in until then, so that none is judged too early.
    least_evidence: float = LEAST_EVIDENCE
    # Where the rows are a raked sample, the share of their dispersion that does not reach a factor's levels.
    raked_away: float = 0.0


@dataclass(frozen=True)
class Tariff:
    """The terms of a GLM, and the predictors that they use."""

    structure: Structure
    predictors: tuple[str, ...]

    def rows(self, portfolio: Portfolio) -> Portfolio:
        """A portfolio without the predictors that were dropped."""
        return replace(portfolio, predictors=[portfolio.by_name[name] for name in self.predictors])


@dataclass(frozen=True)
class Search:
    """A finished search, from which any tariff of the ladder can be drawn."""

    brief: Brief
    start: Structure
    joint: Joint
    ladder: Ladder

    def tariff(self, size: int | None = None) -> Tariff:
        """With the first `size` rungs, or by default the ladder's own choice."""
        joint = self.joint
        kept = self._kept(self.ladder.choice if size is None else size)
        used = {name for rung in kept for name in rung.predictors}
        terms = {name: options for name, options in self.start.terms.items() if name in used}
        terms |= tidy_terms(joint, kept, self.brief.forced)
        tables = {frozenset(table.between): table for table in self.start.interactions}
        for effect in kept:
            if not isinstance(effect, Effect) or effect.is_given or len(effect.predictors) < 2:
                continue
            strength = float(f"{effect.strength:.3g}")
            if isinstance(effect.part.term, Surface):
                terms[effect.predictors[0]] = terms[effect.predictors[0]].but(strength=strength)
            else:
                table = InteractionOptions(between=effect.predictors, smooth=True, strength=strength)
                tables[frozenset(effect.predictors)] = table
        structure = Structure(
            terms=terms,
            interactions=tuple(tables.values()),
            surface=self.start.surface if used.issuperset(self.start.surface) else (),
            base_levels={name: level for name, level in self.brief.given.base_levels.items() if name in used},
        )
        return Tariff(structure, predictors=tuple(name for name in joint.problem.cells.predictors if name in used))

    def gains(self, size: int) -> dict[str, float]:
        """For each predictor, about how much the deviance would rise without it and its tables: Wald's statistic."""
        kept = self._kept(size)
        gains = dict.fromkeys(self.joint.problem.cells.predictors, 0.0)
        for rung in kept:
            if isinstance(rung, ManyLevels):
                gain = float((rung.information + rung.strength) @ rung.effects**2)
            else:
                gain = self.joint.wald(rung)
            for name in rung.predictors:
                gains[name] += gain
        return gains

    def _kept(self, size: int) -> list[Rung]:
        return always_kept(self.joint) + self.ladder.rungs[:size]


def search(
    portfolio: Portfolio, family: Family, brief: Brief, policies: Array, folds: Array, progress: Progress
) -> Search:
    """`policies` and `folds` number each row's from 0."""
    progress.report("Smoothing each predictor")
    start = _starting_structure(portfolio, brief)
    joint = _first_fit(portfolio, family, brief, start, policies, progress)
    for _ in range(2):
        joint.refit()
        joint.tune(joint.effects, with_shape=True)
    if joint.many:
        for _ in range(2):
            joint.refit()
            joint.tune_many(brief.raked_away)
        joint.refit()
        joint.tune(joint.effects, with_shape=False)
    if brief.least_evidence > LEAST_EVIDENCE:
        _drop_weak(joint, brief.least_evidence)
    joint.refit()
    if brief.most_tables:
        progress.report("Looking for two-way tables")
        _add_tables(joint, brief)
    progress.report("Cross-validating")
    return Search(brief=brief, start=start, joint=joint, ladder=climb(joint, in_order(joint), folds))


def _drop_weak(joint: Joint, least_evidence: float) -> None:
    """The weakest first, judging the rest afresh each time: of two predictors that say the same, one is needed."""
    joint.many = [factor for factor in joint.many if factor.is_required or factor.evidence > least_evidence]
    while weak := [effect for effect in joint.active if not is_kept(effect) and effect.evidence <= least_evidence]:
        weakest = min(weak, key=lambda effect: effect.evidence)
        weakest.is_active = False
        joint.tune([effect for effect in weak if effect is not weakest], with_shape=False)


def _is_given(options: TermOptions) -> bool:
    """A direction or a number of bands only guides the search."""
    return options.but(monotone=None, size=None) != TermOptions()


def _map_coordinates(predictors: list[Predictor]) -> tuple[str, ...]:
    """A longitude and a latitude, known by their names, if there is one of each and neither has gaps."""
    found = []
    for words in (LONGITUDES, LATITUDES):
        named = [
            predictor
            for predictor in predictors
            if words.intersection(word.lower() for word in re.findall("[A-Z]?[a-z]+|[A-Z]+", predictor.name))
            and predictor.values is not None
            and np.count_nonzero(predictor.totals()) >= LEAST_VALUES
            and not predictor.totals()[np.isnan(predictor.values)].any()
        ]
        if len(named) != 1:
            return ()
        found.append(named[0])
    across, up = found
    places = pd.unique(across.codes.astype(np.int64) * up.size + up.codes)
    return (across.name, up.name) if across is not up and len(places) >= LEAST_PLACES else ()


def _starting_structure(portfolio: Portfolio, brief: Brief) -> Structure:
    """The user's terms, and every other predictor graduated or on the map."""
    given = brief.given
    terms = {name: given.terms.get(name, TermOptions()) for name in portfolio.by_name}
    automatic = [name for name, options in terms.items() if not _is_given(options)]
    spoken_for = {*brief.forced, *brief.controls, *(name for table in given.interactions for name in table.between)}
    surface = given.surface or _map_coordinates(
        [portfolio.by_name[name] for name in automatic if name not in spoken_for]
    )
    for name in automatic:
        if name in surface:
            terms[name] = TermOptions(size=terms[name].size or MAP_KNOTS)
        else:
            terms[name] = TermOptions(shape="graduated", size=terms[name].size)
    tables = []
    for table in given.interactions:
        is_bare = table == InteractionOptions(between=table.between) and len(table.between) == 2
        # A plain table on fine bands would have hundreds of unshrunk cells.
        tables.append(table.but(smooth=True) if is_bare and not set(automatic).isdisjoint(table.between) else table)
    return Structure(terms=terms, interactions=tuple(tables), surface=surface)


def _first_fit(
    portfolio: Portfolio, family: Family, brief: Brief, start: Structure, policies: Array, progress: Progress
) -> Joint:
    """The starting structure laid out, with no effects as yet."""
    given = {name for name, options in brief.given.terms.items() if _is_given(options)}
    required = {*brief.forced, *brief.controls, *(name for table in start.interactions for name in table.between)}
    many_names = [
        predictor.name
        for predictor in portfolio.predictors
        if predictor.values is None
        and predictor.name not in given
        and np.count_nonzero(predictor.totals()) > MANY_LEVELS
    ]
    terms = start.terms | dict.fromkeys(many_names, TermOptions(shape="credibility"))
    bases = {name: level for name, level in brief.given.base_levels.items() if name in given}
    structure = replace(start, terms=terms, base_levels=bases)
    codings = structure.codings(portfolio.by_name, portfolio.volume)
    cells = merge(portfolio, family, codings)
    load = cells.load()
    parts = structure.parts(codings, cells.predictors, load.volume, eventful_of(family, load), progress)

    effects: list[Effect] = []
    tables = {table.between: table for table in start.interactions}
    for part in parts:
        term = part.term
        if not term.labels or (len(term.predictors) == 1 and term.name in many_names):
            continue
        effect = Effect(part, penalty=_penalty_matrix(part), strength=part.strength or 1.0)
        if isinstance(term, Surface):
            effect.penalty[:2, :2] = PLANE_RIDGE * np.eye(2)
            effect.is_required = bool(brief.given.surface)
        elif len(term.predictors) == 2:
            table = tables[term.predictors]
            effect.is_required = True
            effect.is_given = not table.smooth or table.strength is not None
        elif term.name in given or any(other.part.term.name == term.name for other in effects):
            effect.is_given = True
        else:
            assert isinstance(term, Levels)
            effect.scale = Scale.of(term.coding, cells.predictors[term.name], load.volume)
            effect.is_required = term.name in required
            if len(effect.scale.names) < 2 or (term.name in brief.barred and not effect.is_required):
                continue
        effects.append(effect)

    penalised = [effect for effect in effects if effect.is_given and effect.part.penalty is not None]
    if penalised:
        # The strengths of the user's terms, as a GLM of those terms alone has them.
        fit = fit_plain(lay_out(cells, load, [effect.part for effect in penalised], progress), tolerance=ROUGH)
        for at, strength in fit.strengths.items():
            penalised[at].strength = strength
    many = []
    for name in many_names:
        if name in brief.barred and name not in required:
            continue
        blank = np.zeros(cells.predictors[name].size)
        many.append(ManyLevels(cells.predictors[name], effects=blank, information=blank, is_required=name in required))
    return Joint(lay_out(cells, load, [effect.part for effect in effects], progress), effects, many, policies)


def _penalty_matrix(part: Part) -> Array:
    width = len(part.term.labels)
    if part.penalty is None:
        return np.zeros((width, width))
    return np.diag(part.penalty) if part.penalty.ndim == 1 else part.penalty


def _add_tables(joint: Joint, brief: Brief) -> None:
    """Fit the promising tables with the rest, and keep the best of those that hold their evidence."""
    tables = promising_tables(joint, brief.most_tables + SPARE_TABLES, barred=set(brief.controls))
    if not tables:
        return
    joint.add(tables)
    joint.refit()
    # The main terms keep their priors, so that a table cannot take the credit for what they already say.
    joint.tune(tables, with_shape=False)
    room = brief.most_relativities - sum(len(effect.penalty) + 1 for effect in joint.active if effect.scale is not None)
    for count, table in enumerate(sorted(tables, key=lambda table: -table.evidence), start=1):
        room -= len(table.penalty)
        if count > brief.most_tables or room < 0:
            table.is_active = False
    joint.refit()
