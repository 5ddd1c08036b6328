"""All that a recipe can name, in the order of the menus. An id is stored in recipes and projects, so never changes."""

from functools import cache
from typing import Any

from engine.core.catalogue import Catalogue
from engine.core.errors import unknown
from engine.core.model import Embedded, Model
from engine.core.recipe import Recipe, checked
from engine.pricing.catalogue import PORTFOLIO_MODELS
from engine.reserving.catalogue import RESERVING_MODELS

MODELS = Catalogue[Model]() | PORTFOLIO_MODELS | RESERVING_MODELS
STUDIES: Catalogue[Model] = Catalogue.within(
    "engine.pricing.studies",
    {
        "explore": "explore:Explore",
        "large_losses": "large_losses:LargeLosses",
        "perils": "perils:Perils",
        "clusters": "clusters:Clusters",
        "components": "components:Components",
        "territory": "zones:Territory",
        "vehicle_groups": "zones:VehicleGroups",
        "tariff": "tariff:Tariff",
        "risk_premium": "risk_premium:RiskPremium",
        "indication": "indication:Indication",
        "rate_review": "rate_review:RateReview",
        "compare": "compare:Compare",
        "tune": "tune:Tune",
        "learning_curve": "learning_curve:LearningCurve",
        "resampling": "resampling:Resampling",
        "variance": "variance:Variance",
        "explain": "explain:Explain",
        "boundary": "boundary:Boundary",
    },
)
ANALYSES = MODELS | STUDIES
# These start from the likely rating factors, with a year as a control. Any other starts from every usable column.
RATING_MODELS = ("auto_tariff", "territory", "vehicle_groups")


def model_of(recipe: Recipe) -> Model:
    """The recipe's model, with its options checked."""
    return _model(recipe.model, recipe.options)


def _model(model: str, options: dict[str, Any]) -> Model:
    if model not in ANALYSES:
        raise unknown("model", model, ANALYSES)
    return checked(ANALYSES[model], options, "options")


def written_out(recipe: Recipe) -> Recipe:
    """With every option stated, in the runs that it holds too, so that no later change of default can move it."""
    return recipe.but(options=_all_options(recipe.model, recipe.options))


def without_defaults(recipe: Recipe) -> Recipe:
    """With only the options that differ from today's defaults, as a form states them."""
    return recipe.but(options=model_of(recipe).model_dump(mode="json", exclude_defaults=True))


def _all_options(model: str, stated: dict[str, Any]) -> dict[str, Any]:
    options = _model(model, stated).model_dump(mode="json")
    for name in options_holding_runs(model):
        held = options[name]
        if isinstance(held, list):
            options[name] = [_with_all_options(inner) for inner in held]
        elif held is not None:
            options[name] = _with_all_options(held)
    return options


def _with_all_options(inner: Embedded) -> Embedded:
    return inner | {"options": _all_options(str(inner.get("model")), inner.get("options", {}))}


# What an option picks if it takes a model of yes and no, from any data set.
ON_ANY_DATA = "yes_no_run"


@cache
def options_holding_runs(model: str, picks: tuple[str, ...] = ("run", "runs", ON_ANY_DATA)) -> tuple[str, ...]:
    """The options of a model whose values are other runs' recipes."""
    return tuple(
        name
        for name, field in ANALYSES[model].model_fields.items()
        if isinstance(field.json_schema_extra, dict) and field.json_schema_extra.get("picks") in picks
    )
