"""From the user's options to the terms of a model: main effects, then interactions, then a map."""

from dataclasses import dataclass, field

import numpy as np

from engine.core.arrays import Array
from engine.core.errors import InputError, unknown
from engine.core.progress import Progress
from engine.data.predictors import Predictor, equal_edges
from engine.pricing.glm.banding import round_edges
from engine.pricing.glm.graduation import Scale, patterns
from engine.pricing.glm.parts import SIZES, Eventful, curve_part, graduated_part, level_part, levels_term, surface_part
from engine.pricing.glm.parts import Part as Part
from engine.pricing.glm.shapes import LEVEL_SHAPES, InteractionOptions, TermOptions
from engine.pricing.glm.terms import Coding, Curve, Interaction, Levels, Predictors, Term

# A curve is cut into this many bands for a table with credibility.
CREDIBILITY_BANDS = 5
# The most levels along a side of a smooth table.
MOST_SMOOTH_LEVELS = 600
# How some terms cut each predictor, by its name. None keeps every value.
Codings = dict[str, Coding | None]


@dataclass(frozen=True)
class Structure:
    """What the user asked of a linear model, before it meets any rows."""

    terms: dict[str, TermOptions] = field(default_factory=dict)
    interactions: tuple[InteractionOptions, ...] = ()
    surface: tuple[str, ...] = ()
    base_levels: dict[str, str] = field(default_factory=dict)

    def options(self, predictor: Predictor) -> TermOptions:
        """A predictor's options, with its shape settled and checked."""
        options = self.terms.get(predictor.name, TermOptions())
        is_numeric = predictor.values is not None
        if options.shape:
            shape = options.shape
        elif not is_numeric:
            shape = "categories"
        else:
            shape = "line" if options.edges is None else "bands"
        if shape != "graduated" and is_numeric == (shape in ("categories", "credibility")):
            cure = "Mark it as categories" if is_numeric else "Choose categories or credibility"
            raise InputError(f"'{predictor.name}' cannot enter as {shape}. {cure}.", "predictors")
        if shape not in LEVEL_SHAPES and (options.fixed or options.groups or predictor.name in self.base_levels):
            raise InputError(
                f"'{predictor.name}' enters as a curve, so it has no levels. Make it categories or bands.", "predictors"
            )
        return options.model_copy(update={"shape": shape})

    def codings(self, predictors: Predictors, volume: Array) -> list[Codings]:
        """How the main terms, then each interaction, and last the graduated terms' priors cut each predictor."""
        named = list(self.surface)
        for interaction in self.interactions:
            named.extend(interaction.between)
        for name in named:
            if name not in predictors:
                raise unknown("predictor", name, predictors, "predictors")
        main = {name: self._main_coding(predictor, volume) for name, predictor in predictors.items()}
        codings = [main]
        for interaction in self.interactions:
            codings.append(
                {name: _side_coding(interaction, predictors[name], main[name], volume) for name in interaction.between}
            )
        # A merged band keeps its members' prior, so the cells must still tell the members apart.
        unmerged: Codings = {}
        for name, coding in main.items():
            if coding is not None and self.options(predictors[name]).shape == "graduated":
                unmerged[name] = Coding(predictor=name, edges=coding.edges)
        return [*codings, unmerged]

    def _main_coding(self, predictor: Predictor, volume: Array) -> Coding | None:
        options = self.options(predictor)
        if options.shape not in LEVEL_SHAPES or predictor.name in self.surface:
            return None
        edges = options.edges
        if options.shape == "bands" and edges is None:
            edges = tuple(equal_edges(predictor, volume, options.size or SIZES["bands"]).tolist())
        if options.shape == "graduated" and edges is None and predictor.values is not None:
            edges = round_edges(predictor, volume, options.size or SIZES["graduated"])
        if edges:
            edges = tuple(sorted(set(edges)))
        return Coding(predictor=predictor.name, edges=edges, groups=options.groups)

    def parts(
        self, codings: list[Codings], predictors: Predictors, volume: Array, eventful: Eventful, progress: Progress
    ) -> list[Part]:
        """Every term, in order. `predictors` and `volume` may be those of merged cells."""
        main_codings, *interaction_codings, _ = codings

        def main_part(name: str) -> Part:
            predictor = predictors[name]
            options = self.options(predictor)
            coding = main_codings[name]
            if coding is None:
                return curve_part(predictor, volume, options)
            term = levels_term(coding, predictor, volume, eventful, options, self.base_levels.get(name))
            if options.shape == "graduated":
                return graduated_part(term, Scale.of(coding, predictor, volume), options)
            return level_part(term, options)

        names = [name for name in main_codings if name not in self.surface]
        parts = list(progress.over_rows(main_part, names, len(volume)))
        main_terms = {part.term.name: part.term for part in parts}
        for interaction, sides in zip(self.interactions, interaction_codings, strict=True):
            if interaction.smooth:
                parts.append(self._smooth_part(interaction, sides, predictors, volume))
            else:
                parts.append(_interaction_part(interaction, sides, main_terms, predictors, volume, eventful))
        if self.surface:
            options = self.terms.get(self.surface[0], TermOptions())
            parts.append(surface_part(self.surface, predictors, volume, options))
        return parts

    def _smooth_part(
        self, options: InteractionOptions, codings: Codings, predictors: Predictors, volume: Array
    ) -> Part:
        """Every product of a pattern of one side and a pattern of the other, under a ridge."""
        if len(codings) != 2:
            raise InputError(f"The table {options} needs two different predictors.", "predictors")
        sides = []
        for name, coding in codings.items():
            assert coding is not None
            scale = Scale.of(coding, predictors[name], volume)
            if len(scale.names) > MOST_SMOOTH_LEVELS:
                raise InputError(f"'{name}' has too many levels for a smooth table. Group them first.", "predictors")
            main = self.options(predictors[name])
            sides.append(patterns(coding, scale, main.correlation, main.jumps))
        term = Interaction(sides=(sides[0], sides[1]))
        return Part(term, penalty=np.ones(len(term.labels)), strength=options.strength)


def _side_coding(
    options: InteractionOptions, predictor: Predictor, main: Coding | None, volume: Array
) -> Coding | None:
    name = predictor.name
    if options.smooth:
        if predictor.values is None:
            return Coding(predictor=name)
        if main is None and name not in options.edges:
            return Coding(predictor=name, edges=round_edges(predictor, volume, SIZES["graduated"]))
        edges = options.edges.get(name, main.edges if main else None)
        return Coding(predictor=name, edges=tuple(sorted(set(edges or ()))))
    if name in options.edges or name in options.groups:
        edges = tuple(sorted(set(options.edges.get(name, ()))))
        return Coding(predictor=name, edges=edges, groups=options.groups.get(name, {}))
    if main is None and options.credibility:
        return Coding(predictor=name, edges=tuple(equal_edges(predictor, volume, CREDIBILITY_BANDS).tolist()))
    return main


def _interaction_part(
    options: InteractionOptions,
    codings: Codings,
    main_terms: dict[str, Term],
    predictors: Predictors,
    volume: Array,
    eventful: Eventful,
) -> Part:
    """A side that is cut as in its main term keeps that term's base."""
    side_options = TermOptions(shape="credibility" if options.credibility else "categories")
    sides: list[Levels | Curve] = []
    for name, coding in codings.items():
        main = main_terms.get(name)
        if coding is not None:
            base = main.base if isinstance(main, Levels) and coding == main.coding else None
            sides.append(levels_term(coding, predictors[name], volume, eventful, side_options, base))
        elif isinstance(main, Curve):
            sides.append(main)
    if len(sides) != len(options.between):
        raise InputError(
            f"The interaction {options} repeats a predictor or uses a map coordinate. Remove it.", "predictors"
        )
    term: Term = sides[0] if len(sides) == 1 else Interaction(sides=(sides[0], sides[1]))
    return Part(term, penalty=np.ones(len(term.labels)) if options.credibility else None, strength=options.strength)
