"""The Territory zones and Vehicle groups menu entries."""

from abc import abstractmethod
from typing import ClassVar

import numpy as np

from engine.core.arrays import Array
from engine.core.errors import InputError
from engine.core.model import Edit, option
from engine.core.recipe import Names, Recipe, Source
from engine.core.results import Context, Findings
from engine.data.dataset import Dataset
from engine.data.predictors import categories
from engine.data.roles import is_outcome
from engine.prepare.claims import attached_file
from engine.prepare.replay import settings_of, step_of
from engine.prepare.zone_codes import ACROSS, UP
from engine.prepare.zones import Zones
from engine.prepare.zoning import Learned, learn_zones
from engine.pricing.pages.zones import HeldOutRows, ZonePages
from engine.pricing.study import Inquiry, Study
from engine.pricing.validation.outcome import Outcome
from engine.pricing.validation.splits import Splitter
from engine.reading.names import says

PLACE_CODE = r"post ?(al)? ?code|\b(zip|plz|pc|cp|insee|commune|municipality|district|sector|territory|town|city)"
VEHICLE_CODE = r"model(?! ?year)|\b(abi|make|brand|marque)\b|veh(icle)? ?(code|type)"
# A column describes a code if it has the code's commonest value on this share of the rows.
CONSTANT_SHARE = 0.95


class Zoning(Study):
    """What the two entries share. Each states a step, and shows what that step would learn."""

    menu = "Models"
    roles = ("response", "exposure", "weight", "predictors", "controls", "policy", "holdout", "fold", "time")
    noun: ClassVar[str]

    @abstractmethod
    def settings(self, recipe: Recipe, dataset: Dataset) -> Zones:
        """The step, with whatever was left automatic settled, and as yet without its experience."""

    def step(self, recipe: Recipe, dataset: Dataset) -> Zones:
        """The step that gives this run's zones."""
        roles = recipe.roles
        step = self.settings(recipe, dataset).but(factors=(*(roles.predictors or ()), *roles.controls))
        factors = step.request(roles, None).roles.predictors
        categorical = [name for name in recipe.data.categorical if name in (factors or ())]
        return step.but(
            response=roles.response,
            exposure=roles.exposure,
            weight=roles.weight,
            factors=factors,
            categorical=categorical,
        )

    def study(self, inquiry: Inquiry) -> Outcome:
        """Learn from the training rows, and test on any that are held out."""
        dataset = inquiry.dataset
        recipe = inquiry.recipe
        step = self.step(recipe, dataset)
        attached = dataset.preparation.attached if dataset.preparation else ()
        neighbours = attached_file(Source(path=step.path), attached, inquiry.progress) if step.path else None
        splitter = Splitter(dataset, recipe)
        held = splitter.held_out()
        inquiry.progress.report("Smoothing")
        learned = learn_zones(dataset, step.request(recipe.roles, neighbours), splitter, ~held, inquiry.progress)
        step = step.with_table(learned)
        held_out = _held_out(step, learned, dataset, np.flatnonzero(held & learned.usable))
        chosen = [
            ("Code", step.column or "each place"),
            ("Smoothed by", neighbours.name if neighbours else ", ".join((*step.coordinates, *step.attributes))),
            ("Net of", ", ".join(step.factors) or "nothing"),
            ("Family", learned.evidence.family.name),
            ("Rows held out", f"{held.sum():,}"),
            ("A code never seen takes", step.rule),
        ]
        context = Context(measure=f"{step.response} by {step.column or 'place'}")
        findings = ZonePages(step, learned, held_out, self.noun).findings()
        return Outcome(findings=findings + Findings(assumptions=[pair for pair in chosen if pair[1]], context=context))

    def revise(self, recipe: Recipe, edit: Edit) -> Recipe:
        """Add the step, in place of any earlier one that makes the same column."""
        added = self.step(recipe, edit.dataset)
        steps = list(recipe.steps)
        for position, step in enumerate(steps):
            if step["kind"] == "zones" and step_of(step).writes() == added.writes():
                steps[position] = settings_of(added)
                return recipe.but(steps=steps)
        return recipe.but(steps=[*steps, settings_of(added)])


def _held_out(step: Zones, learned: Learned, dataset: Dataset, rows: Array) -> HeldOutRows | None:
    if not len(rows):
        return None
    portfolio = learned.everything.at(rows)
    zones, _ = step.zones_of(dataset)
    actual = portfolio.actual
    if learned.cap is not None:
        actual = np.minimum(actual, learned.cap * np.maximum(portfolio.volume, 1))
    return HeldOutRows(zones=zones[rows], actual=actual, expected=portfolio.volume * learned.zoning.other_rates(rows))


def _finest(dataset: Dataset, pattern: str) -> str | None:
    """Of the columns so named, the one with the most levels."""
    named = [name for name in dataset.names if says(name, pattern)]
    return max(named, key=lambda name: dataset.stored(name).nunique(), default=None)


def _likely_coordinates(dataset: Dataset) -> tuple[str, ...]:
    found = []
    for pattern in (ACROSS, UP):
        found += [name for name in dataset.names if says(name, pattern) and dataset.is_number(name)][:1]
    return tuple(found) if len(set(found)) == 2 else ()


def _describes(dataset: Dataset, name: str, column: str) -> bool:
    """Whether rows with the same code all but always agree on it, and far more often than any two rows would."""
    codes = categories(column, dataset.column(column)).codes.astype(np.int64)
    values = categories(name, dataset.column(name))
    pairs, counts = np.unique(codes * values.size + values.codes, return_counts=True)
    commonest = np.zeros(codes.max() + 1, int)
    np.maximum.at(commonest, pairs // values.size, counts)
    disagreeing = len(codes) - commonest.sum()
    return bool(disagreeing <= (1 - CONSTANT_SHARE) * (len(codes) - values.totals().max()))


class Territory(Zoning):
    """Postcodes into zones: each one's claims, net of the other factors, smoothed over the map and shrunk.

    Use it when there are too many postcodes to rate one by one. It smooths by coordinates or by a table of neighbours.

    Map shows the zones, and Table each code's. In Zones, the held-out points should follow the line. Add as a predictor
    makes the zones a step that every model can use.
    """

    title = "Territory zones"
    starts_group = True
    noun = "zone"

    code: str | None = option(None, "Postcode", "Or any other code of a place.", advanced=False, picks="column")
    zones: int = option(10, "Zones", "They have about equal exposure.", advanced=False, ge=2, le=100)
    coordinates: Names | None = option(
        None, "Coordinates", "With none ticked, they are found by name.", advanced=False, picks="columns"
    )
    neighbours: str | None = option(
        None, "Or neighbours", "A file with a code on each row, and then its neighbours.", advanced=False, picks="file"
    )
    name: str = option("Zone", "New column", "The name of the column that it adds.", min_length=1)

    def settings(self, recipe: Recipe, dataset: Dataset) -> Zones:
        coordinates = self.coordinates
        if coordinates is None:
            coordinates = _likely_coordinates(dataset)
        code = self.code or _finest(dataset, PLACE_CODE)
        if code is None and (self.neighbours or not coordinates):
            raise InputError(f"No column of {dataset.name} looks like a postcode. Choose it here.", "code")
        return Zones(
            column=dataset.find(code, "code") if code else None,
            coordinates=coordinates,
            path=self.neighbours,
            zones=self.zones,
            name=self.name,
        )


class VehicleGroups(Zoning):
    """Vehicle models into groups: each one's claims, net of the other factors, shrunk towards vehicles like it.

    Use it when there are too many models to rate one by one. Attributes, such as power or body, say which are alike.

    In Groups, the held-out points should follow the line. Table shows each model's group and credibility. Add as a
    predictor makes the groups a step that every model can use.
    """

    title = "Vehicle groups"
    noun = "group"

    code: str | None = option(None, "Model", "The code of the vehicle.", advanced=False, picks="column")
    groups: int = option(10, "Groups", "They have about equal exposure.", advanced=False, ge=2, le=100)
    attributes: Names | None = option(
        None,
        "Attributes",
        "With none ticked, the predictors that are the same on all of a model's rows.",
        advanced=False,
        picks="columns",
        guess="any",
    )
    name: str = option("Model group", "New column", "The name of the column that it adds.", min_length=1)

    def settings(self, recipe: Recipe, dataset: Dataset) -> Zones:
        code = self.code or _finest(dataset, VEHICLE_CODE)
        if code is None:
            raise InputError(f"No column of {dataset.name} looks like a vehicle's model. Choose it here.", "code")
        code = dataset.find(code, "code")
        attributes = self.attributes
        if attributes is None:
            others = [name for name in recipe.roles.predictors or () if name not in (code, self.name)]
            attributes = tuple(name for name in others if not is_outcome(name) and _describes(dataset, name, code))
        return Zones(column=code, attributes=attributes, zones=self.groups, name=self.name)
