"""The pages of a linear model: each factor's workbench, two-way tables, the map and the coefficients."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import product
from statistics import NormalDist
from typing import TYPE_CHECKING

import numpy as np

from engine.core.arrays import Array
from engine.core.results import Chart, Column, Edges, Mark, Note, Page, Table, Tool, column, info
from engine.data.predictors import Predictor, band_starts, banded, largest_levels
from engine.pricing.glm.contrasts import contrast_effects, level_contrasts, reference_level
from engine.pricing.glm.links import LINKS
from engine.pricing.glm.parts import coordinates
from engine.pricing.glm.terms import Curve, Interaction, Levels, Patterns, Surface, Term
from engine.pricing.model import Task
from engine.pricing.pages.long_factors import MOST_LEVELS, sorted_if_long

if TYPE_CHECKING:
    from engine.pricing.glm.problem import Problem
    from engine.pricing.glm.shrinkage import Shrunk

Z95 = NormalDist().inv_cdf(0.975)
MOST_BANDS = 100
# A banded number of more values than that is shown in about this many slices, between which its edges are dragged.
SLICES = 25
MAP_POINTS = 2_000
# The most terms that a note lists.
MOST_NAMED = 30
# For a GLM's checks on itself.
FOLDS = 5
# A table of relativities is keyed by this and its term's name.
RELATIVITIES_KEY = "relativities:"
GROUP_TOOLS = [
    Tool(key="merge", label="Merge", about="Give the selected levels one relativity.", least_rows=2),
    Tool(key="split", label="Split", about="Undo the merging of the selected levels.", least_rows=1),
]
BASE_TOOLS = [Tool(key="base", label="Make base", about="Measure the other levels against this one.", least_rows=1)]


def balance_notes(shrunk: "Shrunk") -> list[Note]:
    """Says so if the base rate was moved."""
    if shrunk.off_balance is None:
        return []
    return [info(f"The expected total was {shrunk.off_balance:.1%} of the actual, so the base rate is moved to match.")]


@dataclass(frozen=True)
class LinearPages:
    """Draws a linear model's pages from its estimates, however they were fitted."""

    task: Task
    problem: "Problem"
    # NaN where there is no estimate.
    estimates: Array
    # The standard errors of some contrasts of the coefficients, where the model has them.
    contrast_errors: Callable[[Array], Array] | None = None

    @property
    def title(self) -> str:
        """What an effect is called under this link."""
        return LINKS[self.problem.family.link].multiplier or "Effect"

    def read(self, effects: Array) -> Array:
        """As an actuary reads them: relativities, where the link makes them so."""
        with np.errstate(over="ignore"):
            return np.asarray(np.exp(effects)) if LINKS[self.problem.family.link].multiplier else effects

    def _columns(self, effects: Array, errors: Array | None) -> list[Column]:
        columns = [column("relativity", self.title, "factor", self.read(effects))]
        if errors is not None:
            columns.append(column("lower", "Lower 95%", "factor", self.read(effects - Z95 * errors)))
            columns.append(column("upper", "Upper 95%", "factor", self.read(effects + Z95 * errors)))
        return columns

    def coefficients(self, errors: Array | None, *more: Column) -> Page:
        """The table of estimates, with their standard `errors` where there are any, and `more` columns."""
        names = self.problem.names
        columns = [
            column("term", "Term", "text", [term for term, _ in names]),
            column("level", "Level", "text", [level or None for _, level in names]),
            column("estimate", "Estimate", "number", self.estimates),
            column("std_error", "Standard error", "number", [None] * len(names) if errors is None else errors),
            *more,
        ]
        if LINKS[self.problem.family.link].multiplier:
            columns += self._columns(self.estimates, errors)
        return Page(tab="Coefficients", tables=[Table(key="coefficients", title="Coefficients", columns=columns)])

    def relativities(self, expected: Array) -> list[Page]:
        """A page for each predictor with a term of its own, then for each two-way table and the map."""
        portfolio = self.task.portfolio
        volume = portfolio.prior if self.problem.family.is_binary else portfolio.volume
        actual = portfolio.actual
        if portfolio.weight is not None:
            expected = expected * portfolio.weight

        def factor_page(predictor: Predictor) -> Page:
            return self._factor(
                predictor, predictor.totals(volume), predictor.totals(actual), predictor.totals(expected)
            )

        terms = [part.term for part in self.problem.parts]
        alone = {term.name for term in terms if len(term.predictors) == 1}
        pages = self.task.progress.map(
            factor_page, [predictor for predictor in portfolio.predictors if predictor.name in alone]
        )
        for term, span in zip(terms, self.problem.design.spans, strict=True):
            if isinstance(term, Surface):
                pages.append(self._map(term, self.estimates[span]))
            elif isinstance(term, Interaction):
                first, second = term.sides
                if isinstance(first, Levels) and isinstance(second, Levels):
                    effects = _cell_effects(first, second, self.estimates[span])
                    pages.append(self._two_way(term, first, second, effects))
                elif isinstance(first, Patterns) and isinstance(second, Patterns):
                    weights = np.nan_to_num(self.estimates[span]).reshape(len(first.labels), len(second.labels))
                    pages.append(self._two_way(term, first, second, first.basis @ weights @ second.basis.T))
        return pages

    def _factor(self, predictor: Predictor, volume: Array, actual: Array, expected: Array) -> Page:
        """From totals by code. It is on the predictor's own levels, so the axis stays put through merging."""
        name = predictor.name
        term = next(part.term for part in self.problem.parts if part.term.predictors == (name,))
        seen = np.flatnonzero(volume > 0)
        distinct = replace(predictor, codes=seen)
        volume = volume[seen]
        cuts = term.coding.edges if isinstance(term, Levels) and term.coding.edges else ()
        slices = SLICES if cuts and len(seen) > MOST_BANDS else MOST_BANDS
        shown = largest_levels(banded(distinct, volume, slices, cuts), volume, MOST_LEVELS)
        contrasts = level_contrasts(self.problem, distinct, volume, shown)
        effects = contrast_effects(contrasts, self.estimates)
        errors = self.contrast_errors(contrasts) if self.contrast_errors else None

        volumes = shown.totals(volume)
        effect_columns = self._columns(effects, errors)
        columns = [
            column("level", name, "text", shown.levels),
            column("exposure", self.task.volume_title, "money", volumes, volumes.sum()),
            *effect_columns,
            *self._one_way_columns(effects, volumes, shown.totals(actual[seen]), shown.totals(expected[seen])),
        ]
        effect_mark = Mark(kind="points" if predictor.values is None else "line", y="relativity")
        if errors is not None:
            middle, lower, upper = (np.array(figures.values, float) for figures in effect_columns)
            columns.append(column("below", "Below", "factor", middle - lower).hidden())
            columns.append(column("above", "Above", "factor", upper - middle).hidden())
            effect_mark = effect_mark.model_copy(update={"below": "below", "above": "above"})
        columns += _editing_columns(term, distinct, shown)

        edges = None
        if predictor.values is not None:
            knots = term.knots[1:-1] if isinstance(term, Curve) and term.shape != "smooth" else ()
            edges = Edges(at=cuts or knots, column="start")
        heading = f"{self.title} of {name} against {_measured_against(term)}"
        chart = Chart(
            title=heading if errors is None else f"{heading}, with 95% intervals",
            x="level",
            y_title=self.title,
            marks=[
                Mark(kind="bars", y="exposure", backdrop=True),
                effect_mark,
                Mark(kind="crosses", y="observed", framed=False),
                Mark(kind="dashed", y="fitted", framed=False),
            ],
            edges=edges,
        )
        table = Table(key=RELATIVITIES_KEY + name, title=heading, columns=columns)
        if predictor.values is None:
            table = sorted_if_long(table, "relativity")
        return Page(tab="Relativities", name=name, chart=chart, tables=[table], tools=_tools(term))

    def _one_way_columns(self, effects: Array, volumes: Array, actual: Array, expected: Array) -> list[Column]:
        """Observed and fitted rates, scaled so that the fitted one meets the effect at the reference level."""
        link = LINKS[self.problem.family.link]
        reference = reference_level(effects, volumes)
        with np.errstate(all="ignore"):
            observed = link.linear(actual / volumes)
            fitted = link.linear(expected / volumes)
            return [
                column("observed", "Observed", "factor", self.read(observed - fitted[reference] + effects[reference])),
                column("fitted", "Fitted", "factor", self.read(fitted - fitted[reference] + effects[reference])),
            ]

    def _two_way(self, term: Interaction, first: Levels | Patterns, second: Levels | Patterns, effects: Array) -> Page:
        columns = [column("level", first.name, "text", first.levels)]
        for at, level in enumerate(second.levels):
            columns.append(column(f"level_{at}", level, "factor", self.read(effects[:, at])))
        name = " by ".join(term.predictors)
        table = Table(
            key=RELATIVITIES_KEY + term.name,
            title=f"{self.title} of {name}, on top of each one's own",
            columns=columns,
            # The column of labels has no shade.
            heat=np.pad(_shades(np.nan_to_num(effects)), ((0, 0), (1, 0))).tolist(),
        )
        return Page(tab="Relativities", name=name, tables=[table])

    def _map(self, term: Surface, estimates: Array) -> Page:
        x, y = coordinates(term.predictors, self.problem.cells.predictors)
        # Sorting rows of two numbers would hold the interpreter, and so the window. One complex number does not.
        distinct = np.unique(x + 1j * y)
        places = np.column_stack([distinct.real, distinct.imag])
        places = places[np.random.default_rng(0).permutation(len(places))[:MAP_POINTS]]
        effects = term.basis(places) @ np.nan_to_num(estimates)
        effects -= effects.mean()
        across, up = term.predictors
        columns = [
            column("x", across, "number", places[:, 0]),
            column("y", up, "number", places[:, 1]),
            *self._columns(effects, None),
            column("heat", "Shade", "number", _shades(effects)).hidden(),
        ]
        lowest = self.read(effects.min())
        highest = self.read(effects.max())
        title = f"{self.title} by place, from {lowest:.2f} (blue) to {highest:.2f} (orange)"
        mark = Mark(kind="points", y="y", heat="heat", text="relativity")
        chart = Chart(title=title, x="x", y_title=up, marks=[mark], rising=True)
        return Page(tab="Map", chart=chart, tables=[Table(key="map", title=title, columns=columns)])


def _cell_effects(first: Levels, second: Levels, estimates: Array) -> Array:
    """With a row for each level of the first side. A base level's cells have no effect."""
    estimate_of = dict(zip(product(first.labels, second.labels), estimates, strict=True))
    effects = np.array([estimate_of.get(pair, 0) for pair in product(first.levels, second.levels)])
    return effects.reshape(len(first.levels), -1)


def _shades(effects: Array) -> Array:
    return np.asarray(effects / (np.abs(effects).max() or 1))


def _measured_against(term: Term) -> str:
    if not isinstance(term, Levels):
        return "its mean"
    return f"level {term.base}" if term.base else "the average"


def _tools(term: Term) -> list[Tool]:
    if not isinstance(term, Levels):
        return []
    return GROUP_TOOLS + BASE_TOOLS if term.base else GROUP_TOOLS


def _editing_columns(term: Term, distinct: Predictor, shown: Predictor) -> list[Column]:
    """What an edit on the chart needs to know of each level shown: the base, its group, and where its band starts."""
    columns = []
    groups = list(shown.levels)
    if isinstance(term, Levels):
        level_of_code, names = term.coding.by_code(distinct)
        _, first_members = np.unique(shown.codes, return_index=True)
        groups = [names[level_of_code[code]] for code in distinct.codes[first_members]]
        columns.append(column("base", "Base", "text", [term.base] * shown.size).hidden())
    group_column = column("group", "Group", "text", groups)
    columns.append(group_column.hidden() if groups == list(shown.levels) else group_column)
    if distinct.values is not None:
        columns.append(column("start", "From", "number", band_starts(distinct, shown)).hidden())
    return columns
