"""Menu entries that study a table or other runs. With the models, they are all that a recipe can name."""

from functools import cache
from typing import Any

from engine.errors import unknown
from engine.models import MODELS, listed
from engine.models.contract import Embedded, Model
from engine.recipe import Recipe, checked

_ENTRIES = (
    "explore.Explore",
    "large_losses.LargeLosses",
    "clusters.Clusters",
    "components.Components",
    "tariff.Tariff",
    "compare.Compare",
    "tune.Tune",
    "learning_curve.LearningCurve",
    "resampling.Resampling",
    "variance.Variance",
    "explain.Explain",
    "boundary.Boundary",
)  # fmt: skip

ANALYSES: dict[str, type[Model]] = MODELS | listed(__name__, _ENTRIES)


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


@cache
def options_holding_runs(model: str) -> tuple[str, ...]:
    """The options of a model whose values are other runs' recipes."""
    return tuple(
        name
        for name, field in ANALYSES[model].model_fields.items()
        if isinstance(field.json_schema_extra, dict) and field.json_schema_extra.get("picks") in ("run", "runs")
    )
