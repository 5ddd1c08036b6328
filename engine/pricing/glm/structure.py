"""From the user's options to the terms of a model: main effects, then interactions, then a map."""

from dataclasses import dataclass, field

import numpy as np

from engine.core.arrays import Array
from engine.core.errors import InputError, unknown
from engine.core.progress import Progress
from engine.data.predictors import Predictor, equal_edges
from engine.pricing.glm.parts import SIZES, Eventful, curve_part, level_part, levels_term, surface_part
from engine.pricing.glm.parts import Part as Part
from engine.pricing.glm.shapes import LEVEL_SHAPES, InteractionOptions, TermOptions
from engine.pricing.glm.terms import Coding, Curve, Interaction, Levels, Predictors, Term

# A curve is cut into this many bands for a table with credibility.
CREDIBILITY_BANDS = 5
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
        if is_numeric == (shape in ("categories", "credibility")):
            cure = "Mark it as categories" if is_numeric else "Choose categories or credibility"
            raise InputError(f"'{predictor.name}' cannot enter as {shape}. {cure}.", "predictors")
        if shape not in LEVEL_SHAPES and (options.fixed or options.groups or predictor.name in self.base_levels):
            raise InputError(
                f"'{predictor.name}' enters as a curve, so it has no levels. Make it categories or bands.", "predictors"
            )
        return options.model_copy(update={"shape": shape})

    def codings(self, predictors: Predictors, volume: Array) -> list[Codings]:
        """How the main terms, and then each interaction, cut each predictor."""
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
        return codings

    def _main_coding(self, predictor: Predictor, volume: Array) -> Coding | None:
        options = self.options(predictor)
        if options.shape not in LEVEL_SHAPES or predictor.name in self.surface:
            return None
        edges = options.edges
        if options.shape == "bands" and edges is None:
            edges = tuple(equal_edges(predictor, volume, options.size or SIZES["bands"]).tolist())
        if edges:
            edges = tuple(sorted(set(edges)))
        return Coding(predictor=predictor.name, edges=edges, groups=options.groups)

    def parts(
        self, codings: list[Codings], predictors: Predictors, volume: Array, eventful: Eventful, progress: Progress
    ) -> list[Part]:
        """Every term, in order. `predictors` and `volume` may be those of merged cells."""
        main_codings, *interaction_codings = codings

        def main_part(name: str) -> Part:
            predictor = predictors[name]
            options = self.options(predictor)
            coding = main_codings[name]
            if coding is None:
                return curve_part(predictor, volume, options)
            term = levels_term(coding, predictor, volume, eventful, options, self.base_levels.get(name))
            return level_part(term, options)

        names = [name for name in main_codings if name not in self.surface]
        parts = list(progress.over_rows(main_part, names, len(volume)))
        main_terms = {part.term.name: part.term for part in parts}
        for interaction, sides in zip(self.interactions, interaction_codings, strict=True):
            parts.append(_interaction_part(interaction, sides, main_terms, predictors, volume, eventful))
        if self.surface:
            parts.append(surface_part(self.surface, predictors))
        return parts


def _side_coding(
    options: InteractionOptions, predictor: Predictor, main: Coding | None, volume: Array
) -> Coding | None:
    name = predictor.name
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
    return Part(term, penalty=np.ones(len(term.labels)) if options.credibility else None)
