"""The pages of a linear model: each factor's workbench, two-way tables, the map and the coefficients."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import product
from statistics import NormalDist
from typing import TYPE_CHECKING

import numpy as np

from engine.core.arrays import Array, ratio
from engine.core.results import Chart, Column, Edges, Mark, Page, Table, Tool, column
from engine.data.predictors import Predictor, band_starts, banded, largest_levels
from engine.pricing.glm.links import LINKS
from engine.pricing.glm.terms import Curve, Interaction, Levels, Surface
from engine.pricing.model import Task

if TYPE_CHECKING:
    from engine.pricing.glm.problem import Problem

Z95 = NormalDist().inv_cdf(0.975)
MOST_BANDS = 100
MOST_LEVELS = 200
MAP_POINTS = 2_000
LEVEL_TOOLS = [
    Tool(key="merge", label="Merge", about="Give the selected levels one relativity.", least_rows=2),
    Tool(key="split", label="Split", about="Undo the merging of the selected levels.", least_rows=1),
    Tool(key="base", label="Make base", about="Measure the other levels against this one.", least_rows=1),
    Tool(
        key="fix",
        label="Fix…",
        about="Hold a relativity, and refit the rest around it.",
        least_rows=1,
        asks=("Relativity (empty to free it)",),
    ),
]


@dataclass(frozen=True)
class LinearPages:
    task: Task
    problem: "Problem"
    # NaN where there is no estimate.
    estimates: Array
    # The standard errors of some contrasts of the coefficients, where the model has them.
    contrast_errors: Callable[[Array], Array] | None = None

    @property
    def title(self) -> str:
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
        names = self.problem.names
        columns = [
            column("term", "Term", "text", [term for term, _ in names]),
            column("level", "Level", "text", [level or None for _, level in names]),
            column("estimate", "Estimate", "number", self.estimates),
            column("std_error", "Standard error", "number", [None] * len(names) if errors is None else errors),
            *more,
            *(self._columns(self.estimates, errors) if LINKS[self.problem.family.link].multiplier else []),
        ]
        return Page(tab="Coefficients", tables=[Table(key="coefficients", title="Coefficients", columns=columns)])

    def relativities(self, expected: Array) -> list[Page]:
        portfolio, terms = self.task.portfolio, [part.term for part in self.problem.parts]
        volume = portfolio.prior if self.problem.family.is_binary else portfolio.volume
        amounts = (volume, portfolio.actual, expected if portfolio.weight is None else expected * portfolio.weight)
        alone = [own for own in portfolio.predictors if any(term.predictors == (own.name,) for term in terms)]
        pages = self.task.progress.map(lambda own: self._factor(own, [own.totals(part) for part in amounts]), alone)
        for term, span in zip(terms, self.problem.design.spans, strict=True):
            if isinstance(term, Surface):
                pages.append(self._map(term, self.estimates[span]))
            elif isinstance(term, Interaction) and all(isinstance(side, Levels) for side in term.sides):
                pages.append(self._two_way(term, self.estimates[span]))
        return pages

    def contrasts(self, predictor: Predictor, volume: Array, shown: Predictor) -> Array:
        """For each level shown, the mean row of the design in the predictor's own terms."""
        rows, share = (
            np.zeros((shown.size, self.problem.design.width)),
            np.nan_to_num(ratio(volume, shown.totals(volume)[shown.codes])),
        )
        for part, span in zip(self.problem.parts, self.problem.design.spans, strict=True):
            if part.term.predictors == (predictor.name,):
                placed = part.term.place({predictor.name: predictor})
                if placed.columns is not None:
                    used = placed.columns[placed.codes] >= 0
                    np.add.at(rows[:, span], (shown.codes[used], placed.columns[placed.codes][used]), share[used])
                elif isinstance(part.term, Curve):
                    basis = placed.basis()[placed.codes] - part.term.basis(np.array([part.term.centre]))
                    rows[:, span] = np.column_stack([shown.totals(own * share) for own in basis.T])
        return rows

    def effects(self, contrasts: Array) -> Array:
        return np.where((contrasts != 0) @ np.isnan(self.estimates), np.nan, contrasts @ np.nan_to_num(self.estimates))

    def _factor(self, rows: Predictor, totals: list[Array]) -> Page:
        """On the predictor's own levels or values, so that the axis stays put through merging and banding."""
        name, seen = rows.name, np.flatnonzero(totals[0] > 0)
        predictor, (volume, actual, expected) = replace(rows, codes=seen), (own[seen] for own in totals)
        term = next(part.term for part in self.problem.parts if part.term.predictors == (name,))
        cuts = (term.coding.edges or ()) if isinstance(term, Levels) else ()
        shown = largest_levels(banded(predictor, volume, MOST_BANDS, cuts), volume, MOST_LEVELS)
        contrasts = self.contrasts(predictor, volume, shown)
        effects = self.effects(contrasts)
        errors = self.contrast_errors(contrasts) if self.contrast_errors else None
        volumes, link = shown.totals(volume), LINKS[self.problem.family.link]
        reference = np.lexsort((-volumes, np.abs(np.nan_to_num(effects, nan=np.inf)).round(9)))[0]
        with np.errstate(all="ignore"):
            observed, fitted = (link.linear(shown.totals(own) / volumes) for own in (actual, expected))
            observed, fitted = (self.read(own - fitted[reference] + effects[reference]) for own in (observed, fitted))
        columns = [
            column("level", name, "text", shown.levels),
            column("exposure", self.task.volume_title, "money", volumes, volumes.sum()),
            *self._columns(effects, errors),
            column("observed", "Observed", "factor", observed),
            column("fitted", "Fitted", "factor", fitted),
        ]
        marks = [Mark(kind="points" if predictor.values is None else "line", y="relativity")]
        if errors is not None:
            middle, lower, upper = (np.array(own.values, float) for own in columns[2:5])
            columns += [
                column("below", "Below", "factor", middle - lower).hidden(),
                column("above", "Above", "factor", upper - middle).hidden(),
            ]
            marks = [marks[0].model_copy(update={"below": "below", "above": "above"})]
        marks += [Mark(kind="crosses", y="observed", framed=False), Mark(kind="dashed", y="fitted", framed=False)]
        groups, edges, tools, against = list(shown.levels), None, [], "its mean"
        if isinstance(term, Levels):
            by_code, names = term.coding.by_code(predictor)
            groups = [names[by_code[seen[first]]] for first in np.unique(shown.codes, return_index=True)[1]]
            tools, against = LEVEL_TOOLS[: 4 if term.base else 2], f"level {term.base}" if term.base else "the average"
            columns.append(column("base", "Base", "text", [term.base] * shown.size).hidden())
        columns.append(
            column("group", "Group", "text", groups).model_copy(update={"for_drawing": groups == list(shown.levels)})
        )
        if predictor.values is not None:
            columns.append(column("start", "From", "number", band_starts(predictor, shown)).hidden())
            knots = term.knots[1:-1] if isinstance(term, Curve) and term.shape != "smooth" else ()
            edges = Edges(at=cuts or knots, column="start")
        heading = f"{self.title} of {name} against {against}"
        chart = Chart(
            title=heading + ("" if errors is None else ", with 95% intervals"),
            x="level",
            y_title=self.title,
            marks=[Mark(kind="bars", y="exposure", backdrop=True), *marks],
            edges=edges,
        )
        table = Table(key=f"relativities:{name}", title=heading, columns=columns)
        return Page(tab="Relativities", name=name, chart=chart, tables=[table], tools=tools)

    def _two_way(self, term: Interaction, estimates: Array) -> Page:
        first, second = (side.levels if isinstance(side, Levels) else [] for side in term.sides)
        known = dict(zip(product(*(side.labels for side in term.sides)), estimates, strict=True))
        effects = np.array([known.get(pair, 0) for pair in product(first, second)]).reshape(len(first), -1)
        columns = [column(f"level_{at}", level, "factor", self.read(effects[:, at])) for at, level in enumerate(second)]
        heat = np.nan_to_num(effects) / (np.abs(np.nan_to_num(effects)).max() or 1)
        table = Table(
            key=f"relativities:{term.name}",
            title=f"{self.title} of {' by '.join(term.predictors)}, on top of each one's own",
            columns=[column("level", term.predictors[0], "text", first), *columns],
            heat=np.pad(heat, ((0, 0), (1, 0))).tolist(),
        )
        return Page(tab="Relativities", name=" by ".join(term.predictors), tables=[table])

    def _map(self, term: Surface, estimates: Array) -> Page:
        coordinates = [
            own.values[own.codes]
            for name in term.predictors
            if (own := self.problem.cells.predictors[name]).values is not None
        ]
        places = np.unique(np.column_stack(coordinates), axis=0)
        places = places[np.random.default_rng(0).permutation(len(places))[:MAP_POINTS]]
        effects = term.basis(places) @ np.nan_to_num(estimates)
        effects -= effects.mean()
        columns = [
            *(
                column(key, name, "number", values)
                for key, name, values in zip("xy", term.predictors, places.T, strict=True)
            ),
            *self._columns(effects, None),
            column("heat", "Shade", "number", effects / (np.abs(effects).max() or 1)).hidden(),
        ]
        title = (
            f"{self.title} by place, from {self.read(effects.min()):.2f} (blue) to "
            f"{self.read(effects.max()):.2f} (orange)"
        )
        chart = Chart(
            title=title,
            x="x",
            y_title=term.predictors[1],
            marks=[Mark(kind="points", y="y", heat="heat", text="relativity")],
            rising=True,
        )
        return Page(tab="Map", chart=chart, tables=[Table(key="map", title=title, columns=columns)])
