"""Menu entries that study a table or other runs. With the models, they are all that a recipe can name."""

from engine.errors import unknown
from engine.models import MODELS, listed
from engine.models.contract import Model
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
    if recipe.model not in ANALYSES:
        raise unknown("model", recipe.model, ANALYSES)
    return checked(ANALYSES[recipe.model], recipe.options, "options")
