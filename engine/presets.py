"""The recipe that the window starts from, and the ready-made tariffs of the Models menu."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from engine.core.arrays import Array
from engine.core.errors import InputError
from engine.core.recipe import Data, Recipe, Roles, Split
from engine.data.dataset import Dataset
from engine.data.rating_roles import rating_roles
from engine.data.roles import CLAIMS, SPLITS, Measures, guess_roles, is_outcome, measures, with_zones
from engine.data.triangle_roles import guess_triangle_roles
from engine.pricing.validation.response import LARGEST_COUNT, are_oddities
from engine.reading.names import is_count, is_id, says
from engine.registry import ANALYSES, RATING_MODELS, without_defaults
from engine.run import is_reserving, on_data

# Smaller portfolios cannot spare rows for a holdout.
HOLDOUT_FROM_ROWS = 200
HOLDOUT = 0.2


def suggest(model: str, dataset: Dataset, earlier: Sequence[Recipe] = ()) -> Recipe:
    """The recipe that a menu entry starts from. It keeps the last like run's roles and split, so that runs compare."""
    analysis = ANALYSES[model]
    alike = [recipe for recipe in earlier if _is_alike(recipe, model, dataset)]
    recipe = _carried_over(alike[-1], model, dataset) if alike else _guessed(model, dataset)
    roles = Roles(**{role: getattr(recipe.roles, role) for role in analysis.roles})
    return recipe.but(roles=roles, split=recipe.split if "holdout" in analysis.roles else Split())


def _is_alike(earlier: Recipe, model: str, dataset: Dataset) -> bool:
    leading_roles = ANALYSES[model].roles[:3]
    return bool(leading_roles) and ANALYSES[earlier.model].roles[:3] == leading_roles and earlier.steps == dataset.steps


def _carried_over(earlier: Recipe, model: str, dataset: Dataset) -> Recipe:
    stated = without_defaults(earlier).options
    options = {name: value for name, value in stated.items() if name in ANALYSES[model].shared_options}
    split = earlier.split.but(threshold=None)
    recipe = on_data(earlier, dataset).but(model=model, name="", options=options, split=split)
    if recipe.roles.predictors is None:
        return recipe
    return recipe.but(roles=recipe.roles.but(predictors=with_zones(dataset, recipe.roles.predictors)))


def _guessed(model: str, dataset: Dataset) -> Recipe:
    roles = guess_triangle_roles(dataset) if is_reserving(model) else guess_roles(dataset)
    if model in RATING_MODELS:
        roles = rating_roles(dataset, roles)
    holdout = HOLDOUT if len(dataset.frame) >= HOLDOUT_FROM_ROWS and not roles.holdout else 0
    data = Data(**dict(dataset.source))
    return Recipe(model=model, data=data, steps=dataset.steps, roles=roles, split=Split(holdout=holdout))


@dataclass(frozen=True)
class Target:
    """What a preset models, and in which family."""

    response: str | None
    exposure: str | None
    options: dict[str, object]


def _frequency(dataset: Dataset, named: Measures) -> Target:
    return Target(response=named.count, exposure=named.exposure, options={"family": "poisson"})


def _severity(dataset: Dataset, named: Measures) -> Target:
    options: dict[str, object] = {"family": "gamma"}
    if named.amount and named.count:
        options = _severity_options(dataset.numbers(named.amount)[dataset.numbers(named.count) > 0])
    return Target(response=named.amount, exposure=named.count, options=options | {"cap_large_losses": True})


def _pure_premium(dataset: Dataset, named: Measures) -> Target:
    options: dict[str, object] = {"family": "tweedie", "cap_large_losses": True}
    return Target(response=named.amount, exposure=named.exposure, options=options)


def _yes_or_no(dataset: Dataset, named: Measures) -> Target:
    candidates = [name for name in reversed(dataset.names) if not (is_id(name) or says(name, SPLITS))]
    answers = [name for name in candidates if _is_yes_no(dataset, name)]
    likeliest_first = [*filter(is_outcome, answers), *answers]
    return Target(response=next(iter(likeliest_first), None), exposure=None, options={"family": "binomial"})


PRESETS = {
    "Claim frequency": _frequency,
    "Claim severity": _severity,
    "Pure premium": _pure_premium,
    "Yes or no": _yes_or_no,
}


def preset(name: str, dataset: Dataset) -> Recipe:
    """The recipe of one of the `PRESETS`: an automatic tariff, with its roles and family filled in."""
    recipe = suggest("auto_tariff", dataset)
    named = measures(dataset)
    named = replace(named, exposure=recipe.roles.exposure, amount=named.amount or _unnamed_amount(dataset))
    target = PRESETS[name](dataset, named)
    if target.response is None:
        raise InputError(
            f"No column of {dataset.name} looks like the response for {name.lower()}. "
            "Choose Automatic tariff and name it."
        )
    roles = recipe.roles.but(response=target.response, exposure=target.exposure, controls=())
    roles = rating_roles(dataset, roles)
    # With no factor there is nothing to search, and a GLM gives the one rate.
    return recipe.but(model=recipe.model if roles.predictors else "glm", name=name, options=target.options, roles=roles)


def _unnamed_amount(dataset: Dataset) -> str | None:
    """A column of claims that is too large to be their number, such as `AggClaim`."""
    for name in reversed(dataset.names):
        if dataset.is_number(name) and says(name, CLAIMS) and is_outcome(name) and not (is_count(name) or is_id(name)):
            values = dataset.numbers(name)
            if (values > 0).any() and np.median(values[values > 0]) > LARGEST_COUNT:
                return name
    return None


def _severity_options(amounts: Array) -> dict[str, object]:
    """Frequency counts nil claims and recoveries, so severity must too."""
    odd_rows = np.count_nonzero(amounts <= 0)
    if not odd_rows:
        return {"family": "gamma"}
    if are_oddities(odd_rows, len(amounts)):
        # Left automatic it is still the gamma, with the few rows spread over the rest.
        return {}
    # The gamma has no zeros, but this is close to it.
    return {"family": "tweedie", "power": 1.9}


def _is_yes_no(dataset: Dataset, name: str) -> bool:
    if not dataset.is_number(name):
        return dataset.yes_no(name) is not None
    values = dataset.numbers(name)
    return bool(((values == 0) | (values == 1) | np.isnan(values)).all() and (values == 1).any())
