"""Each peril's frequency and severity runs, and the level that balances their product to its claims."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from engine.core.arrays import Array
from engine.core.errors import InputError, listing
from engine.core.progress import Progress
from engine.data.dataset import Dataset
from engine.data.portfolio import read_predictors
from engine.data.predictors import Predictor, categories
from engine.data.roles import measures
from engine.prepare.perils import Peril, experience_of
from engine.pricing.glm.scoring import LinearScorer
from engine.pricing.rated_book import Part
from engine.pricing.review.places import Places, by_code
from engine.pricing.review.risk import PerilRisk
from engine.pricing.validation.inputs import Input

FLAT = LinearScorer(terms=[], coefficients=np.zeros(1))


@dataclass(frozen=True)
class PerilModels:
    """A peril's runs. One that it lacks is flat."""

    peril: Peril
    # It may be of the pure premium, and then stands alone.
    frequency: Part | None
    severity: Part | None

    @property
    def parts(self) -> list[Part]:
        return [part for part in (self.frequency, self.severity) if part]

    @property
    def is_loading(self) -> bool:
        """Whether it is spread over the other perils. Giving it a run makes it a peril like them."""
        return self.peril.record.is_loading and not self.parts

    @property
    def is_pure_premium(self) -> bool:
        return self.frequency is not None and self.frequency.recipe.roles.response == self.peril.amount


def by_peril(perils: Sequence[Peril], frequencies: Sequence[Part], severities: Sequence[Part]) -> list[PerilModels]:
    """A run belongs to the peril whose column is its response."""
    amounts = [peril.amount for peril in perils]
    for part in frequencies:
        _require_response(part, [*(peril.count for peril in perils), *amounts])
    for part in severities:
        _require_response(part, amounts)
    found = []
    for peril in perils:
        models = PerilModels(peril, frequency=_run_of(peril, frequencies), severity=_run_of(peril, severities))
        if models.frequency:
            _require_exposure(models.frequency, peril.exposure)
        if models.severity and models.is_pure_premium:
            raise InputError(f"{peril.name} has a pure premium, so leave out {models.severity.name}.", "severities")
        if models.severity:
            _require_exposure(models.severity, peril.count)
        found.append(models)
    return found


def _run_of(peril: Peril, parts: Sequence[Part]) -> Part | None:
    its_parts = [part for part in parts if part.recipe.roles.response in (peril.count, peril.amount)]
    if len(its_parts) > 1:
        names = listing(part.name for part in its_parts)
        raise InputError(f"{names} model the same peril, {peril.name}. Keep one of them.", its_parts[0].role)
    return next(iter(its_parts), None)


def _require_response(part: Part, names: list[str]) -> None:
    if part.recipe.roles.response not in names:
        raise InputError(
            f"{part.name} models '{part.recipe.roles.response}'. Leave it out, or fit it to one of {listing(names)}.",
            part.role,
        )


def _require_exposure(part: Part, name: str | None) -> None:
    if part.recipe.roles.exposure != name:
        raise InputError(f"{part.name} must have '{name}' as its exposure, or its rate is not the peril's.", part.role)


def on_place_codes(parts: Sequence[Part], dataset: Dataset, places: Places) -> list[Part]:
    """With whatever each says of the coordinates turned into an effect for each code."""
    codes = categories(places.code, dataset.stored(places.code))
    volumes = pd.Series(codes.totals(exposure_of(dataset, book_exposure(dataset))), codes.levels)[places.levels]
    return [replace(part, scorer=by_code(part.scorer, places, volumes.to_numpy())) for part in parts]


def rating_factors(dataset: Dataset, parts: Sequence[Part]) -> list[Predictor]:
    """Those that any of the runs' scorers uses. One that is a number in any is read as a number."""
    names = tuple(dict.fromkeys(name for part in parts for term in part.scorer.terms for name in term.predictors))
    numbers = {known.name for part in parts for known in part.model.inputs if known.levels is None}
    return read_predictors(dataset, names, categorical=tuple(name for name in names if name not in numbers))


def input_of(factor: Predictor, exposure: Array) -> Input:
    """With a number's median as the value that a blank falls back on."""
    known = Input.with_range(factor, exposure)
    if factor.values is None:
        return known
    volumes = np.where(np.isnan(factor.values), 0, factor.totals(exposure))
    median = factor.values[np.searchsorted(np.cumsum(volumes), volumes.sum() / 2)]
    return known.model_copy(update={"commonest": f"{median:.10g}"})


def book_exposure(dataset: Dataset) -> str | None:
    """The column of each row's exposure, whichever covers it has."""
    experience = experience_of(dataset)
    return (experience.exposure if experience else None) or measures(dataset).exposure


def exposure_of(dataset: Dataset, name: str | None) -> Array:
    """Zero where it is blank or negative, as those rows are not fitted."""
    if name is None:
        return np.ones(len(dataset.frame))
    return np.asarray(np.fmax(dataset.numbers(name), 0))


@dataclass(frozen=True)
class Balanced:
    """A peril's risk premium, and how its level was found."""

    risk: PerilRisk
    exposure: float
    # Its claims over all the years, capped, developed and trended, and what its models expect of the same rows.
    claims: float
    modelled: float

    @property
    def balance(self) -> float:
        return self.claims / self.modelled if self.modelled else 1.0


def balanced(
    models: PerilModels, dataset: Dataset, factors: list[Predictor], progress: Progress
) -> tuple[Balanced, Array]:
    """Also each row's expected claims for its exposure, before any loading.

    balance = the claims of all the years, at the cost level priced / the sum of exposure * frequency * severity

    The models' controls are held in that sum, so the year at which they are held cancels out of the rates.
    """
    peril = models.peril
    exposure = exposure_of(dataset, peril.exposure)
    claims = float(np.nansum(dataset.numbers(peril.amount)))
    count = float(np.nansum(dataset.numbers(peril.count)))
    if claims < 0:
        raise InputError(f"The claims of {peril.name} total less than zero. Group that peril with another.")
    frequency = models.frequency.scorer if models.frequency else _flat(count, exposure.sum())
    if models.severity:
        severity = models.severity.scorer
    else:
        severity = FLAT if models.is_pure_premium else _flat(claims, count)
    unbalanced = PerilRisk(name=peril.name, frequency=frequency, severity=severity, level=1.0)
    expected = exposure * unbalanced.rates(factors, len(exposure), progress)
    modelled = float(expected.sum())
    balance = claims / modelled if modelled else 0.0
    risk = unbalanced.model_copy(update={"level": balance * (1 + peril.loading), "cover": peril.cover})
    return Balanced(risk, exposure=float(exposure.sum()), claims=claims, modelled=modelled), expected * balance


def loading_on_covers(peril_models: Sequence[PerilModels], balances: Sequence[Balanced]) -> float:
    """The loaded cost of the claims outside any cover / that of the covers that are sold."""
    costs = np.array(
        [balance.claims * (1 + models.peril.loading) for models, balance in zip(peril_models, balances, strict=True)]
    )
    is_loading = np.array([models.is_loading for models in peril_models])
    sold = costs[~is_loading].sum()
    return float(costs[is_loading].sum() / sold) if sold > 0 else 0.0


def _flat(total: float, volume: float) -> LinearScorer:
    """One rate for all. With no claims the balance is zero, so any rate will do."""
    if not (total > 0 and volume > 0):
        return FLAT
    return LinearScorer(terms=[], coefficients=np.log([total / volume]))
