"""The step that puts each row in a territory's zone, or a vehicle's group."""

from typing import Self

import numpy as np
import pandas as pd
from pydantic import model_validator

from engine.core.arrays import Array
from engine.core.errors import counted, listing
from engine.core.progress import one_blas_thread
from engine.core.recipe import Names, Roles, Source, setting
from engine.core.results import Page, Table, column, info
from engine.data.dataset import Dataset
from engine.data.predictors import MISSING, categories
from engine.data.roles import OUT_OF_FOLD, ZONE
from engine.prepare.context import StepContext
from engine.prepare.segments import Coordinate, points_of
from engine.prepare.step import Step
from engine.prepare.zone_codes import ground_scale, map_axes, places_of
from engine.prepare.zoning import Learned, Request, learn_zones
from engine.pricing.validation.inputs import spelling
from engine.pricing.validation.splits import Splitter
from engine.reading.names import squashed

FOLDS = 5
LEARNED = "Learned from the training rows."
NO_ZONE = -1


class Zones(Step):
    """Puts each postcode in a zone, or each vehicle in a group, by its smoothed and credible experience. To see the map
    first, start from Territory zones or Vehicle groups."""

    title = "Add zones or groups"

    column: str | None = setting(
        "Code", "The postcode or model. Without one, each place is a code.", None, picks="column"
    )
    coordinates: Names = setting("Coordinates", "Two columns that place a code on a map.", (), picks="columns")
    attributes: Names = setting("Attributes", "Columns that describe a code.", (), picks="columns", guess="any")
    path: str | None = setting("Neighbours", "On each row a code, and then its neighbours.", None, picks="file")
    response: str | None = setting("Response", "The claims to go by. Automatic is the run's.", None, picks="column")
    exposure: str | None = setting("Exposure", "That of the response, if one is chosen.", None, picks="column")
    weight: str | None = setting("Weight", "That of the response, if one is chosen.", None, picks="column")
    factors: Names = setting("Net of", "The other rating factors.", (), picks="columns", guess="any")
    categorical: Names = setting("Categories", "Those of them that are codes, not numbers.", (), picks="kept")
    zones: int = setting("How many", "They have about equal exposure.", 10, ge=2, le=100)
    name: str = setting("New column", "Its name.", ZONE, min_length=1)

    # Zones are numbered from 0 here. A place is its two coordinates and its zone.
    table: dict[str, int] = setting("Table", LEARNED, {}, picks="kept")
    places: tuple[tuple[float, float, int], ...] = setting("Places", LEARNED, (), picks="kept")
    attribute_terms: tuple[Coordinate, ...] = setting("Attribute terms", LEARNED, (), picks="kept")
    attribute_weights: tuple[float, ...] = setting("Attribute weights", LEARNED, (), picks="kept")
    # Where each zone after the first begins, on the scale of the attributes' effects.
    cuts: tuple[float, ...] = setting("Cuts", LEARNED, (), picks="kept")
    average: int = setting("Average zone", LEARNED, 0, picks="kept", ge=0)

    @model_validator(mode="after")
    def _names_its_own_zones(self) -> Self:
        zones = {*self.table.values(), *(place[2] for place in self.places), self.average}
        if not zones <= set(range(len(self.cuts) + 1)) or len(self.attribute_terms) != len(self.attribute_weights):
            raise ValueError("What it learned does not fit together. Remove its table, so that it learns again")
        return self

    def describe(self) -> str:
        return f"{self.name}: {self.zones} groups of {self.column or listing(self.coordinates)} by experience"

    def reads(self) -> list[str]:
        """What places a row. The experience is only read to learn from."""
        return [*filter(None, [self.column]), *self.coordinates, *self.attributes]

    def writes(self) -> list[str]:
        return [self.name]

    @property
    def labels(self) -> list[str]:
        """From the lowest risk to the highest."""
        return [f"{self.name} {number}" for number in range(1, len(self.cuts) + 2)]

    @property
    def rule(self) -> str:
        """What a code that was never seen takes, in words."""
        ways = []
        if self.places:
            ways.append(f"that of the nearest known place by {' and '.join(self.coordinates)}")
        if self.attribute_terms:
            ways.append(f"the one expected from its {listing(self.attributes)}")
        ways.append(f"{self.labels[self.average]}, the average")
        return ", or failing that ".join(ways)

    def request(self, run_roles: Roles, neighbours: Dataset | None) -> Request:
        """With a response of its own, every model on this data gets the same zones."""
        source = self if self.response else run_roles
        taken = {squashed(name) for name in (*self.reads(), self.name)}
        factors = tuple(name for name in self.factors if squashed(name) not in taken)
        return Request(
            roles=Roles(response=source.response, exposure=source.exposure, weight=source.weight, predictors=factors),
            categorical=self.categorical,
            column=self.column,
            coordinates=self.coordinates,
            attributes=self.attributes,
            neighbours=neighbours,
            zones=self.zones,
        )

    def with_table(self, learned: Learned) -> Self:
        """With all that it needs to zone any file."""
        zoning = learned.zoning
        codes = learned.codes
        places = []
        if codes.places is not None:
            placed = ~np.isnan(codes.places[:, 0])
            places = list(zip(*codes.places[placed].T.tolist(), zoning.zones[placed].tolist(), strict=True))
        table = dict(zip(codes.code.levels, zoning.zones.tolist(), strict=True))
        # A blank is no code, and is placed as an unseen one is.
        table.pop(MISSING, None)
        return self.but(
            table=table,
            places=places,
            attribute_terms=codes.attribute_terms,
            attribute_weights=learned.attribute_weights.tolist(),
            cuts=(zoning.cuts - zoning.smoothed.coefficients[0]).tolist(),
            average=int(zoning.zone_at(np.array(zoning.average_effect))),
        )

    def learn(self, context: StepContext) -> Self:
        """It also leaves a column of each row's zone as the other folds give it, for models to be fitted to."""
        from engine.pricing.tariff.zoning.zones import out_of_fold_zones

        if self.table:
            return self
        dataset = context.dataset
        neighbours = context.attach(Source(path=self.path)) if self.path else None
        policy = context.recipe.roles.policy
        roles = Roles(policy=policy if policy in dataset.names else None)
        splitter = Splitter(dataset, context.recipe.but(roles=roles), (context.raw, context.parents))
        request = self.request(context.roles, neighbours)
        with one_blas_thread():
            learned = learn_zones(dataset, request, splitter, context.training(context), context.progress)
            training = learned.evidence.training
            out_of_fold = out_of_fold_zones(learned.evidence, learned.zoning, splitter.folds(training, FOLDS))
        step = self.with_table(learned)
        zones, _ = step.zones_of(dataset)
        zones[training.rows] = out_of_fold
        context.put(OUT_OF_FOLD + self.name, pd.Categorical.from_codes(zones, pd.Index(step.labels)))
        return step

    def zones_of(self, dataset: Dataset) -> tuple[Array, list[str]]:
        """Each row's zone, and the codes that the table lacks."""
        zones = np.full(len(dataset.frame), NO_ZONE)
        unseen = []
        if self.column:
            code = categories(self.column, dataset.column(self.column, "column"))
            by_spelling = {spelling(level): zone for level, zone in self.table.items()}
            by_code = np.array(
                [self.table.get(level, by_spelling.get(spelling(level), NO_ZONE)) for level in code.levels]
            )
            zones = by_code[code.codes]
            unseen = [code.levels[at] for at in np.flatnonzero((by_code == NO_ZONE) & (code.totals() > 0))]
        available = set(map(squashed, dataset.names))
        rows = np.flatnonzero(zones == NO_ZONE)
        if len(rows) and self.places and (not self.column or available >= set(map(squashed, self.coordinates))):
            zones[rows] = self._nearest(places_of(dataset, self.coordinates)[rows])
        rows = np.flatnonzero(zones == NO_ZONE)
        if len(rows) and self.attribute_terms and available >= set(map(squashed, self.attributes)):
            effects = points_of(dataset, self.attribute_terms, rows) @ self.attribute_weights
            zones[rows] = np.searchsorted(self.cuts, effects, "right")
        return np.where(zones == NO_ZONE, self.average, zones), unseen

    def _nearest(self, places: Array) -> Array:
        from scipy.spatial import KDTree

        known = np.array(self.places)
        scale = ground_scale(known, self.coordinates)
        placed = ~np.isnan(places[:, 0])
        zones = np.full(len(places), NO_ZONE)
        zones[placed] = known[KDTree(known[:, :2] * scale).query(places[placed] * scale)[1], 2]
        return zones

    def apply(self, context: StepContext) -> None:
        zones, unseen = self.zones_of(context.dataset)
        context.put_new(self.name, pd.Categorical.from_codes(zones, pd.Index(self.labels)), "name")
        context.tell(pages=(self._page(),))
        if unseen:
            codes = counted(len(unseen), "code")
            context.tell(
                info(
                    f"The table of {self.name} lacks {codes} of {self.column}: {listing(unseen)}. "
                    f"Each takes {self.rule}."
                )
            )
        if OUT_OF_FOLD + self.name in context.dataset.names:
            context.tell(
                info(
                    f"Models are fitted to each row's {self.name} as the other folds give it, so that they do not "
                    "price a code's luck. Prices use the table."
                )
            )

    def _page(self) -> Page:
        """The table that this run prices by, for its workbook."""
        labels = self.labels
        if self.column:
            columns = [column("code", self.column, "text", list(self.table))]
            zones = list(self.table.values())
        else:
            across, up = map_axes(self.coordinates)
            columns = [
                column("x", across, "number", [place[0] for place in self.places]),
                column("y", up, "number", [place[1] for place in self.places]),
            ]
            zones = [place[2] for place in self.places]
        columns.append(column("zone", self.name, "text", [labels[zone] for zone in zones]))
        table = Table(key=f"zones:{self.name}", title=f"{self.name}. Any other takes {self.rule}", columns=columns)
        return Page(tab="Zones", name=self.name, tables=[table])
