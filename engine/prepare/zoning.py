"""Learning zones from a table's training rows. The step and the studies both come through here."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from engine.core.arrays import Array
from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.core.recipe import Data, Roles
from engine.data.dataset import Dataset
from engine.data.portfolio import Portfolio, build_portfolio, unusable
from engine.prepare.zone_codes import Codes, ground_scale, read_codes
from engine.pricing.glm.families import Family, family_of
from engine.pricing.tariff.capping import capped
from engine.pricing.tariff.zoning.likeness import by_distance, by_neighbours
from engine.pricing.validation.recoveries import spread_recoveries
from engine.pricing.validation.response import check_varies, likely_family
from engine.pricing.validation.splits import Splitter

if TYPE_CHECKING:
    from engine.pricing.tariff.zoning.zones import Evidence, Zoning


@dataclass(frozen=True)
class Request:
    """What is to be zoned, and by what experience. The predictors of `roles` are the factors to net out."""

    roles: Roles
    # Those of the factors that are codes, though they hold numbers.
    categorical: tuple[str, ...]
    column: str | None
    coordinates: tuple[str, ...]
    attributes: tuple[str, ...]
    neighbours: Dataset | None
    zones: int


@dataclass(frozen=True)
class Learned:
    """Zones, and the rows and codes behind them."""

    everything: Portfolio
    usable: Array
    evidence: "Evidence"
    codes: Codes
    zoning: "Zoning"
    # Where amounts were capped, at what.
    cap: float | None

    @property
    def attribute_weights(self) -> Array:
        """The effect of each attribute term."""
        by_attribute = self.zoning.smoothed.coefficients[1:]
        return np.concatenate([np.zeros(0), *by_attribute])[: len(self.codes.attribute_terms)]


def _multiplicative_family(training: Portfolio, response: str) -> Family:
    """Zones multiply a rate, so a yes or a no is treated as a count."""
    name = likely_family(training, response)
    if name == "gaussian" and training.response.min() < 0:
        raise InputError(f"'{response}' is often negative, so it has no relativities. Choose claims.", "response")
    if name == "gaussian":
        return family_of("tweedie")
    return family_of("poisson" if name == "binomial" else name)


def learn_zones(dataset: Dataset, request: Request, splitter: Splitter, wanted: Array, progress: Progress) -> Learned:
    """From the `wanted` rows, less any that cannot be fitted."""
    from engine.pricing.tariff.zoning.zones import Evidence, zone

    roles = request.roles
    response = roles.response or ""
    everything = build_portfolio(dataset, Data(path="", categorical=request.categorical), roles)
    usable = ~np.any([np.zeros(len(everything), bool), *unusable(everything, roles).values()], axis=0)
    if np.count_nonzero(wanted & usable) < 2:
        raise InputError("Fewer than two rows are left to learn from. Check the roles and the holdout.", "response")
    training = splitter.take(everything.bare, wanted & usable)
    family = _multiplicative_family(training, response)
    check_varies(training, family, response)
    training, _ = spread_recoveries(training, family, response, dataset.file_rows)
    cap = None
    if family.power > 1:
        large_losses = capped(training)
        training = large_losses.portfolio
        cap = large_losses.cap

    codes = read_codes(
        dataset, training.rows, request.column, request.coordinates, request.attributes, request.neighbours
    )
    names = np.array([name for name, *_ in codes.attribute_terms])
    bases = [codes.attribute_means[:, names == name] for name in dict.fromkeys(names)]
    candidates = []
    if codes.neighbours is not None:
        candidates = by_neighbours(codes.neighbours, codes.code.size)
    elif codes.places is not None:
        candidates = by_distance(codes.places * ground_scale(codes.places, request.coordinates))
    evidence = Evidence(training=training, family=family, code=codes.code, policies=splitter.groups(training))
    zoning = zone(evidence, everything.predictors, bases, candidates, request.zones, progress.quiet())
    return Learned(
        everything=replace(everything, predictors=[]),
        usable=usable,
        evidence=evidence,
        codes=codes,
        zoning=zoning,
        cap=cap,
    )
