"""From the user's options to the terms of a model, with their penalties and constraints."""

from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from engine.core.arrays import Array, tally
from engine.core.errors import InputError, unknown
from engine.core.progress import Progress
from engine.data.predictors import MISSING, Predictor, equal_edges
from engine.pricing.glm import curves
from engine.pricing.glm.shapes import LEVEL_SHAPES, InteractionOptions, TermOptions
from engine.pricing.glm.terms import Coding, Curve, Interaction, Levels, Predictors, Surface, Term

SIZES = {"bands": 8, "polynomial": 2, "piecewise": 5, "spline": 5, "smooth": 10}
SURFACE_KNOTS = 50
MONOTONE_POINTS = 60


@dataclass(frozen=True)
class Part:
    """A term, and what holds its coefficients."""

    term: Term
    # A matrix, or just its diagonal.
    penalty: Array | None = None
    # Each row times the coefficients must not be negative.
    constraints: Array | None = None
    fixed: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Structure:
    terms: dict[str, TermOptions] = field(default_factory=dict)
    interactions: tuple[InteractionOptions, ...] = ()
    surface: tuple[str, ...] = ()
    base_levels: dict[str, str] = field(default_factory=dict)

    def options(self, predictor: Predictor) -> TermOptions:
        """With its shape settled."""
        own = self.terms.get(predictor.name, TermOptions())
        numeric = predictor.values is not None
        shape = own.shape or ("categories" if not numeric else "line" if own.edges is None else "bands")
        if numeric == (shape in ("categories", "credibility")):
            cure = "Mark it as categories" if numeric else "Choose categories or credibility"
            raise InputError(f"'{predictor.name}' cannot enter as {shape}. {cure}.", "predictors")
        if shape not in LEVEL_SHAPES and (own.fixed or own.groups or predictor.name in self.base_levels):
            raise InputError(
                f"'{predictor.name}' enters as a curve, so it has no levels. Make it categories or bands.", "predictors"
            )
        return own.model_copy(update={"shape": shape})

    def codings(self, predictors: Predictors, volume: Array) -> list[dict[str, Coding | None]]:
        """How the main terms, and then each interaction, cut each predictor. None keeps every value."""
        for name in (*self.surface, *(name for own in self.interactions for name in own.between)):
            if name not in predictors:
                raise unknown("predictor", name, predictors, "predictors")
        main: dict[str, Coding | None] = {}
        for name, predictor in predictors.items():
            own = self.options(predictor)
            edges = own.edges
            if own.shape == "bands" and edges is None:
                edges = tuple(equal_edges(predictor, volume, own.size or SIZES["bands"]).tolist())
            coded = own.shape in LEVEL_SHAPES and name not in self.surface
            main[name] = (
                Coding(predictor=name, edges=edges and tuple(sorted(set(edges))), groups=own.groups) if coded else None
            )
        return [
            main,
            *(
                {name: _side_coding(own, predictors[name], main[name], volume) for name in own.between}
                for own in self.interactions
            ),
        ]

    def parts(
        self,
        codings: list[dict[str, Coding | None]],
        predictors: Predictors,
        volume: Array,
        eventful: "Eventful",
        progress: Progress,
    ) -> list[Part]:
        """`predictors` and `volume` may be those of merged cells."""

        def main_part(name: str) -> Part:
            predictor, coding, own = predictors[name], codings[0][name], self.options(predictors[name])
            if coding is None:
                return _curve_part(predictor, volume, own)
            shrunk, base = own.shape == "credibility", self.base_levels.get(name)
            return _level_part(_levels(coding, predictor, volume, eventful, shrunk, base, set(own.fixed)), own)

        names = [name for name in codings[0] if name not in self.surface]
        parts = dict(zip(names, progress.over_rows(main_part, names, len(volume)), strict=True))
        more = []
        for options, sides in zip(self.interactions, codings[1:], strict=True):
            terms: list[Levels | Curve] = []
            for name, coding in sides.items():
                main = parts[name].term if name in parts else None
                if isinstance(main, Curve) and coding is None:
                    terms.append(main)
                elif coding:
                    same = isinstance(main, Levels) and coding == main.coding
                    base = main.base if same and isinstance(main, Levels) else None
                    terms.append(_levels(coding, predictors[name], volume, eventful, options.credibility, base, set()))
            if len(terms) != len(options.between):
                raise InputError(
                    f"The interaction {options} repeats a predictor or uses a map coordinate. Remove it.", "predictors"
                )
            table: Term = terms[0] if len(terms) == 1 else Interaction(sides=(terms[0], terms[1]))
            more.append(Part(table, np.ones(len(table.labels)) if options.credibility else None))
        return [*parts.values(), *more, *([_surface_part(self.surface, predictors)] if self.surface else [])]


@dataclass(frozen=True)
class Eventful:
    """Which groups of cells can be estimated: those with some claims, and for yes/no some of each."""

    actual: Array
    weight: Array | None
    applies: bool

    def extremes(self, codes: Array, groups: Array, volumes: Array) -> Array:
        """For each of the `groups` that codes fall in, -1 where nothing was claimed and 1 where all said yes."""

        def total(amounts: Array) -> Array:
            return np.bincount(groups, tally(codes, amounts, len(groups)), len(volumes))

        signs = np.zeros(len(volumes), int)
        if self.applies:
            actual = total(self.actual)
            signs[(actual == 0) & (volumes > 0)] = -1
            if self.weight is not None:
                signs[(actual >= total(self.weight)) & (volumes > 0)] = 1
        return signs


def _side_coding(
    options: InteractionOptions, predictor: Predictor, main: Coding | None, volume: Array
) -> Coding | None:
    name = predictor.name
    if name in options.edges or name in options.groups:
        return Coding(
            predictor=name, edges=tuple(sorted(set(options.edges.get(name, ())))), groups=options.groups.get(name, {})
        )
    if main is None and options.credibility:
        return Coding(predictor=name, edges=tuple(equal_edges(predictor, volume, 5).tolist()))
    return main


def _levels(
    coding: Coding,
    predictor: Predictor,
    volume: Array,
    eventful: Eventful,
    shrunk: bool,
    base: str | None,
    fixed: set[str],
) -> Levels:
    """The default base has the most exposure of the levels with claims."""
    by_code, names = coding.by_code(predictor)
    volumes = np.bincount(by_code, predictor.totals(volume), len(names))
    levels = [name for name, own in zip(names, volumes, strict=True) if own > 0]
    for level in fixed - set(levels):
        raise unknown(f"fitted level of '{predictor.name}' named", level, levels, "predictors")
    if shrunk:
        return Levels(coding=coding, levels=levels, base=None)
    extremes = eventful.extremes(predictor.codes, by_code, volumes)
    suitable = (extremes == 0) & ~np.isin(names, list(fixed)) & (volumes > 0)
    if base is None:
        base = names[int(np.argmax(volumes * suitable if suitable.any() else volumes))]
    base = next((group for group, members in coding.groups.items() if base in members), base)
    alike = [level for level in levels if level == base] or [
        level for level in levels if level.casefold() == base.strip().casefold()
    ]
    if len(alike) != 1:
        raise unknown(f"fitted level of '{predictor.name}' named", base, levels, "predictors")
    if alike[0] in fixed or (suitable.any() and extremes[names.index(alike[0])]):
        raise InputError(
            f"Level {alike[0]} of '{predictor.name}' is fixed, or has no claims or only one outcome, so nothing can "
            "be measured against it. Choose another base level.",
            "predictors",
        )
    return Levels(coding=coding, levels=levels, base=alike[0])


def _level_part(term: Levels, own: TermOptions) -> Part:
    constraints = None
    if own.monotone:
        ordered = [level for level in term.levels if level != MISSING]
        rows = (np.array(ordered)[:, None] == np.array(term.labels)) * 1.0
        constraints = np.diff(rows, axis=0) * (1 if own.monotone == "increasing" else -1)
        given = [own.fixed.get(level, 1.0) for level in ordered if level in own.fixed or level == term.base]
        if any(low > high if own.monotone == "increasing" else low < high for low, high in pairwise(given)):
            raise InputError(
                f"The fixed relativities of '{term.name}' are not {own.monotone}. Change one or the other.",
                "predictors",
            )
    return Part(term, np.ones(len(term.labels)) if term.base is None else None, constraints, own.fixed)


def _curve_part(predictor: Predictor, volume: Array, own: TermOptions) -> Part:
    assert predictor.values is not None
    volumes = predictor.totals(volume)
    known = ~np.isnan(predictor.values) & (volumes > 0)
    values, size = predictor.values[known], own.size or SIZES.get(own.shape or "", 1)
    knots: Array = np.empty(0)
    if own.shape in ("piecewise", "spline", "smooth"):
        if len(values) < 3:
            raise InputError(
                f"'{predictor.name}' has too few values for a curve. Make it a line or categories.", "predictors"
            )
        # A smooth spaces its knots over the distinct values, as mgcv does. Without a penalty they follow exposure.
        inner = (
            np.quantile(values, np.linspace(0, 1, min(max(size, 3), len(values))))
            if own.shape == "smooth"
            else equal_edges(predictor, volume, size - 1)
        )
        knots = np.unique([*(own.boundary or values[[0, -1]]), *(inner if own.edges is None else own.edges)])
    term = Curve.model_validate(
        {
            "name": predictor.name,
            "shape": own.shape,
            "centre": np.average(values, weights=volumes[known]) if len(values) else 1,
            "has_missing": volumes[~known].any().item(),
            "knots": knots.tolist(),
            "degree": min(size, 8),
        }
    )
    penalty = constraints = None
    if own.shape == "smooth":
        penalty = np.pad(curves.wiggliness(knots)[1:, 1:], (0, int(term.has_missing)))
    if own.monotone and len(values):
        grid = (
            values
            if len(values) <= MONOTONE_POINTS
            else np.union1d(np.linspace(values[0], values[-1], MONOTONE_POINTS), knots)
        )
        constraints = np.diff(term.basis(grid), axis=0) * (1 if own.monotone == "increasing" else -1)
    return Part(term, penalty, constraints)


def _surface_part(names: tuple[str, ...], predictors: Predictors) -> Part:
    coordinates = [
        own.values[own.codes] for name in dict.fromkeys(names) if (own := predictors[name]).values is not None
    ]
    if len(coordinates) != 2:
        raise InputError("A map needs two different numeric predictors, such as longitude and latitude.", "surface")
    points = np.column_stack(coordinates)
    if np.isnan(points).any():
        raise InputError(
            f"Some rows have no {' or '.join(names)}. Fill or filter them before drawing a map.", "surface"
        )
    centre, scale = points.mean(axis=0), float(np.sqrt(points.var(axis=0).mean())) or 1.0
    knots = curves.spread_out((points - centre) / scale, SURFACE_KNOTS)
    if len(knots) < 6:
        raise InputError("A map needs at least six different places. Use categories instead.", "surface")
    term = Surface(
        predictors=(names[0], names[1]),
        centre=centre,
        scale=scale,
        knots=knots,
        directions=curves.bending_directions(knots),
    )
    return Part(term, np.append([0.0, 0.0], np.ones(len(term.labels) - 2)))
