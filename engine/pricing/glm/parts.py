"""One term at a time: its base level or knots, its penalty and its constraints."""

from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np
import pandas as pd

from engine.core.arrays import Array
from engine.core.errors import InputError, unknown
from engine.data.predictors import MISSING, Predictor, equal_edges
from engine.pricing.glm import curves
from engine.pricing.glm.graduation import Scale, graduation_penalty, membership
from engine.pricing.glm.shapes import TermOptions
from engine.pricing.glm.terms import NEW_LEVEL, Coding, Curve, Levels, Predictors, Surface, Term

# The number of bands or knots, or the degree, where the user gives none.
SIZES = {"bands": 8, "graduated": 40, "polynomial": 2, "piecewise": 5, "spline": 5, "smooth": 10}
HIGHEST_DEGREE = 8
SURFACE_KNOTS = 50
MONOTONE_POINTS = 60
# A graduated term's penalty is a full matrix, which the solver has no room for in a wider factor.
MOST_GRADUATED = 299


@dataclass(frozen=True)
class Part:
    """A term, and what holds its coefficients."""

    term: Term
    # A matrix, or just its diagonal.
    penalty: Array | None = None
    # Each row times the coefficients must not be negative.
    constraints: Array | None = None
    fixed: dict[str, float] = field(default_factory=dict)
    # The penalty's weight, where it is given and not estimated.
    strength: float | None = None
    # If its direction holds on every policy: for each band but the last, the sign of the step from it, or 0 if free.
    directions: dict[str, int] = field(default_factory=dict)

    @property
    def is_plain(self) -> bool:
        """Whether nothing but the data sets its coefficients."""
        return self.penalty is None and self.constraints is None and not self.fixed


def _tallied(codes: Array, amounts: Array, size: int) -> Array:
    # The menu imports this file, and must not wait for numba.
    from engine.pricing.glm.kernels import tallied

    return tallied(codes, amounts, size)


@dataclass(frozen=True)
class Eventful:
    """Which groups of cells can be estimated: those with some claims, and for yes/no some of each."""

    actual: Array
    weight: Array | None
    applies: bool

    def extremes(self, codes: Array, groups: Array, volumes: Array) -> Array:
        """For each of the `groups` that codes fall in, -1 where nothing was claimed and 1 where all said yes."""

        def total(amounts: Array) -> Array:
            return np.bincount(groups, _tallied(codes, amounts, len(groups)), len(volumes))

        signs = np.zeros(len(volumes), int)
        if self.applies:
            actual = total(self.actual)
            signs[(actual == 0) & (volumes > 0)] = -1
            if self.weight is not None:
                signs[(actual >= total(self.weight)) & (volumes > 0)] = 1
        return signs


def levels_term(
    coding: Coding, predictor: Predictor, volume: Array, eventful: Eventful, options: TermOptions, base: str | None
) -> Levels:
    """The levels that have exposure, and their base. The default base has the most exposure of those with claims."""
    level_of_code, names = coding.by_code(predictor)
    volumes = np.bincount(level_of_code, _tallied(predictor.codes, volume, predictor.size), len(names))
    levels = [name for name, level_volume in zip(names, volumes, strict=True) if level_volume > 0]
    for level in options.fixed:
        if level not in levels:
            raise _unknown_level(coding, level, levels)
    if options.shape == "credibility":
        return Levels(coding=coding, levels=levels, base=None)

    extremes = eventful.extremes(predictor.codes, level_of_code, volumes)
    suitable = (extremes == 0) & ~np.isin(names, list(options.fixed)) & (volumes > 0)
    if base is None:
        candidates = np.where(suitable, volumes, 0) if suitable.any() else volumes
        base = names[int(np.argmax(candidates))]
    base = _fitted_level(coding, base, levels)
    if base in options.fixed or (suitable.any() and extremes[names.index(base)]):
        raise InputError(
            f"Level {base} of '{predictor.name}' is fixed, or has no claims or only one outcome, so nothing can "
            "be measured against it. Choose another base level.",
            "predictors",
        )
    if options.shape == "graduated" and predictor.values is None and NEW_LEVEL not in levels:
        return Levels(coding=coding, levels=[*levels, NEW_LEVEL], base=base, takes_new_levels=True)
    return Levels(coding=coding, levels=levels, base=base)


def _fitted_level(coding: Coding, typed: str, levels: list[str]) -> str:
    """The level or group that a typed name means. Case and outer spaces count only where they must."""
    name = next((group for group, members in coding.groups.items() if typed in members), typed)
    alike = [level for level in levels if level == name]
    if not alike:
        alike = [level for level in levels if level.casefold() == name.strip().casefold()]
    if len(alike) != 1:
        raise _unknown_level(coding, name, levels)
    return alike[0]


def _unknown_level(coding: Coding, level: str, levels: list[str]) -> InputError:
    return unknown(f"fitted level of '{coding.predictor}' named", level, levels, "predictors")


def _monotone(basis: Array, options: TermOptions) -> Array:
    """Constraints that keep the effect moving one way from each row of the basis to the next."""
    rises = np.diff(basis, axis=0)
    return rises if options.monotone == "increasing" else -rises


def level_part(term: Levels, options: TermOptions) -> Part:
    """A factor. Credibility is a ridge on every level, which makes them random effects."""
    constraints = None
    if options.monotone:
        ordered = [level for level in term.levels if level != MISSING]
        indicators = (np.array(ordered)[:, None] == np.array(term.labels)).astype(float)
        constraints = _monotone(indicators, options)
        _check_fixed_order(term, ordered, options)
    penalty = None
    if term.base is None:
        # A fixed level is no evidence of how far the others spread.
        penalty = np.where(np.isin(term.labels, list(options.fixed)), 0.0, 1.0)
    return Part(term, penalty=penalty, constraints=constraints, fixed=options.fixed, strength=options.strength)


def _check_fixed_order(term: Levels, ordered: list[str], options: TermOptions) -> None:
    """Refuse fixed relativities that go against the direction, over some levels in order."""
    given = [options.fixed.get(level, 1.0) for level in ordered if level in options.fixed or level == term.base]
    if options.monotone == "decreasing":
        given.reverse()
    if any(earlier > later for earlier, later in pairwise(given)):
        raise InputError(
            f"The fixed relativities of '{term.name}' are not {options.monotone}. Change one or the other.",
            "predictors",
        )


def step_signs(scale: Scale, options: TermOptions) -> Array:
    """For each step from a band or level to the next: 1 if it must not fall, -1 if it must not rise, or else 0."""
    signs = np.full(max(scale.ordered - 1, 0), 1 if options.monotone == "increasing" else -1)
    turns = np.unique(np.searchsorted(scale.edges, options.turns))
    for at in turns[turns < len(scale.edges)]:
        signs[at] = 0
        signs[at + 1 :] *= -1
    return signs


def graduated_part(term: Levels, scale: Scale, options: TermOptions) -> Part:
    """Bands or levels that are drawn towards their neighbours, as `graduation` describes."""
    if len(term.labels) > MOST_GRADUATED:
        raise InputError(
            f"'{term.name}' has too many levels to graduate. Merge some, or shrink it by credibility.", "predictors"
        )
    constraints = None
    directions = {}
    if options.monotone:
        ordered = scale.names[: scale.ordered]
        signs = step_signs(scale, options)
        rises = signs[:, None] * np.diff(membership(term, ordered), axis=0)
        constraints = rises[rises.any(axis=1)]
        _check_fixed_runs(term, ordered, signs, options)
        if options.every_policy:
            directions = dict(zip(ordered, signs.tolist(), strict=False))
    return Part(
        term,
        penalty=graduation_penalty(term, scale, options.correlation, options.jumps, options.fixed),
        constraints=constraints,
        fixed=options.fixed,
        strength=options.strength,
        directions=directions,
    )


def _check_fixed_runs(term: Levels, ordered: list[str], signs: Array, options: TermOptions) -> None:
    """Check the fixed relativities between each turn and the next."""
    group_of = {level: group for group, members in term.coding.groups.items() for level in members}
    for places in np.split(np.arange(len(ordered)), np.flatnonzero(signs == 0) + 1):
        if len(places) > 1:
            direction = "increasing" if signs[places[0]] > 0 else "decreasing"
            run = [group_of.get(ordered[at], ordered[at]) for at in places]
            _check_fixed_order(term, run, options.but(monotone=direction))


def curve_part(predictor: Predictor, volume: Array, options: TermOptions) -> Part:
    """A function of a number. A smooth is a natural spline whose wiggliness is penalised."""
    assert predictor.values is not None
    volumes = predictor.totals(volume)
    known = ~np.isnan(predictor.values) & (volumes > 0)
    values = predictor.values[known]
    size = options.size or SIZES.get(options.shape or "", 1)
    knots = _knots(predictor, volume, values, size, options)
    term = Curve.model_validate(
        {
            "name": predictor.name,
            "shape": options.shape,
            "centre": np.average(values, weights=volumes[known]) if len(values) else 1,
            "has_missing": volumes[~known].any().item(),
            "knots": knots.tolist(),
            "degree": min(size, HIGHEST_DEGREE),
        }
    )
    penalty = None
    if options.shape == "smooth":
        penalty = curves.wiggliness(knots)[1:, 1:]
        if term.has_missing:
            penalty = np.pad(penalty, (0, 1))
    constraints = None
    if options.monotone and len(values):
        grid = values
        if len(values) > MONOTONE_POINTS:
            grid = np.union1d(np.linspace(values[0], values[-1], MONOTONE_POINTS), knots)
        constraints = _monotone(term.basis(grid), options)
    return Part(term, penalty=penalty, constraints=constraints, strength=options.strength)


def _knots(predictor: Predictor, volume: Array, values: Array, size: int, options: TermOptions) -> Array:
    """`values` are the predictor's distinct ones, in order."""
    if options.shape not in ("piecewise", "spline", "smooth"):
        return np.empty(0)
    if len(values) < 3:
        raise InputError(
            f"'{predictor.name}' has too few values for a curve. Make it a line or categories.", "predictors"
        )
    if options.edges is not None:
        inner = np.array(options.edges)
    elif options.shape == "smooth":
        # A smooth spaces its knots over the distinct values, as mgcv does. Without a penalty they follow exposure.
        count = min(max(size, 3), len(values))
        inner = np.quantile(values, np.linspace(0, 1, count))
    else:
        inner = equal_edges(predictor, volume, size - 1)
    outer = options.boundary or (values[0], values[-1])
    return np.unique([*outer, *inner])


def coordinates(names: tuple[str, ...], predictors: Predictors) -> list[Array]:
    """The values, row by row, of each different numeric predictor among `names`."""
    named = [predictors[name] for name in dict.fromkeys(names)]
    return [predictor.values[predictor.codes] for predictor in named if predictor.values is not None]


def surface_part(names: tuple[str, ...], predictors: Predictors, volume: Array, options: TermOptions) -> Part:
    """A thin-plate spline over two coordinates. Its bending is penalised, and its plane is not.

    Given a `size`, it has that many knots, and they lie closer together where there is more exposure.
    """
    axes = coordinates(names, predictors)
    if len(axes) != 2:
        raise InputError("A map needs two different numeric predictors, such as longitude and latitude.", "surface")
    points = np.column_stack(axes)
    if np.isnan(points).any():
        raise InputError(
            f"Some rows have no {' or '.join(names)}. Fill or filter them before drawing a map.", "surface"
        )
    centre = points.mean(axis=0)
    scale = float(np.sqrt(points.var(axis=0).mean())) or 1.0
    if options.size:
        place_of_row, places = pd.factorize(points[:, 0] + 1j * points[:, 1], sort=True)
        distinct = np.column_stack([np.real(places), np.imag(places)])
        knots = curves.spread_out((distinct - centre) / scale, options.size, np.bincount(place_of_row, volume))
    else:
        knots = curves.spread_out((points - centre) / scale, SURFACE_KNOTS)
    if len(knots) < 6:
        raise InputError("A map needs at least six different places. Use categories instead.", "surface")
    directions = curves.bending_directions(knots)
    term = Surface(predictors=(names[0], names[1]), centre=centre, scale=scale, knots=knots, directions=directions)
    return Part(term, penalty=np.append([0.0, 0.0], np.ones(directions.shape[1])), strength=options.strength)
