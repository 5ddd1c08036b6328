"""The recipe that the window starts from, and the ready-made GLMs of the Models menu."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from engine.core.arrays import Array
from engine.core.errors import InputError
from engine.core.recipe import Data, Recipe, Roles, Split
from engine.data.dataset import Dataset
from engine.data.roles import default_predictors, guess_roles, is_outcome, measures
from engine.data.triangle_roles import guess_triangle_roles
from engine.pricing.validation.response import are_oddities
from engine.reading.names import is_id
from engine.registry import ANALYSES, without_defaults
from engine.run import is_reserving, on_data

# Smaller portfolios cannot spare rows for a holdout.
HOLDOUT_FROM_ROWS = 200
PRESETS = ("Claim frequency", "Claim severity", "Pure premium", "Yes or no")


def suggest(model: str, dataset: Dataset, earlier: Sequence[Recipe] = ()) -> Recipe:
    """It keeps the last run's roles and split, so that runs compare."""
    analysis = ANALYSES[model]
    roles, data = (guess_triangle_roles if is_reserving(model) else guess_roles)(dataset), Data(**dict(dataset.source))
    share = 0.2 if len(dataset.frame) >= HOLDOUT_FROM_ROWS and not roles.holdout else 0
    recipe = Recipe(model=model, data=data, steps=dataset.steps, roles=roles, split=Split(holdout=share))
    for own in earlier:
        if analysis.roles and ANALYSES[own.model].roles[:3] == analysis.roles[:3] and own.steps == dataset.steps:
            options = {
                name: value for name, value in without_defaults(own).options.items() if name in analysis.shared_options
            }
            recipe = on_data(own, dataset).but(
                model=model, name="", options=options, split=own.split.but(threshold=None)
            )
    roles = Roles(**{role: getattr(recipe.roles, role) for role in analysis.roles})
    return recipe.but(roles=roles, split=recipe.split if "holdout" in analysis.roles else Split())


def preset(name: str, dataset: Dataset) -> Recipe:
    recipe, named = suggest("glm", dataset), measures(dataset)
    named = replace(named, exposure=recipe.roles.exposure)
    options: dict[str, object]
    if name == "Claim frequency":
        response, exposure, options = named.count, named.exposure, {"family": "poisson"}
    elif name == "Pure premium":
        response, exposure, options = named.amount, named.exposure, {"family": "tweedie"}
    elif name == "Claim severity":
        response, exposure, options = named.amount, named.count, {"family": "gamma"}
        if response and exposure:
            options = _severity_options(dataset.numbers(response)[dataset.numbers(exposure) > 0])
    else:
        answers = [own for own in dataset.names[::-1] if not is_id(own) and _is_yes_no(dataset, own)]
        response, exposure, options = (
            next(iter([*filter(is_outcome, answers), *answers]), None),
            None,
            {"family": "binomial"},
        )
    if response is None:
        raise InputError(
            f"No column of {dataset.name} looks like the response for {name.lower()}. Choose GLM and name it."
        )
    roles = recipe.roles.but(response=response, exposure=exposure)
    return recipe.but(name=name, options=options, roles=roles.but(predictors=default_predictors(dataset, roles)))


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
