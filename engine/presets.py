"""The recipe that the window starts from, and the ready-made GLMs of the Models menu."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from engine.core.arrays import Array
from engine.core.errors import InputError
from engine.core.recipe import Data, Recipe, Roles, Split
from engine.data.dataset import Dataset
from engine.data.roles import Measures, default_predictors, guess_roles, is_outcome, measures
from engine.data.triangle_roles import guess_triangle_roles
from engine.pricing.validation.response import are_oddities
from engine.reading.names import is_id
from engine.registry import ANALYSES, without_defaults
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
    return on_data(earlier, dataset).but(model=model, name="", options=options, split=earlier.split.but(threshold=None))


def _guessed(model: str, dataset: Dataset) -> Recipe:
    roles = guess_triangle_roles(dataset) if is_reserving(model) else guess_roles(dataset)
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
    return Target(response=named.amount, exposure=named.count, options=options)


def _pure_premium(dataset: Dataset, named: Measures) -> Target:
    return Target(response=named.amount, exposure=named.exposure, options={"family": "tweedie"})


def _yes_or_no(dataset: Dataset, named: Measures) -> Target:
    answers = [name for name in reversed(dataset.names) if not is_id(name) and _is_yes_no(dataset, name)]
    likeliest_first = [*filter(is_outcome, answers), *answers]
    return Target(response=next(iter(likeliest_first), None), exposure=None, options={"family": "binomial"})


PRESETS = {
    "Claim frequency": _frequency,
    "Claim severity": _severity,
    "Pure premium": _pure_premium,
    "Yes or no": _yes_or_no,
}


def preset(name: str, dataset: Dataset) -> Recipe:
    """The recipe of one of the `PRESETS`."""
    recipe = suggest("glm", dataset)
    target = PRESETS[name](dataset, replace(measures(dataset), exposure=recipe.roles.exposure))
    if target.response is None:
        raise InputError(
            f"No column of {dataset.name} looks like the response for {name.lower()}. Choose GLM and name it."
        )
    roles = recipe.roles.but(response=target.response, exposure=target.exposure)
    roles = roles.but(predictors=default_predictors(dataset, roles))
    return recipe.but(name=name, options=target.options, roles=roles)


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
