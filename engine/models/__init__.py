"""The entries of the Models and Reserving menus. A new model is one file and one line here."""

from importlib import import_module

from engine.errors import unknown
from engine.models.contract import Model
from engine.recipe import Recipe, checked

_ENTRIES = (
    "glm.Glm",
    "lasso.Lasso",
    "tree.DecisionTree",
    "forest.Forest",
    "boosting.Boosting",
    "svm.Svm",
    "chain_ladder.ChainLadder",
    "mack.Mack",
)

# A model's id in recipes is the name of its file.
MODELS: dict[str, type[Model]] = {
    file: getattr(import_module(f"{__name__}.{file}"), name) for file, name in (entry.split(".") for entry in _ENTRIES)
}


def model_of(recipe: Recipe) -> Model:
    if recipe.model not in MODELS:
        raise unknown("model", recipe.model, MODELS)
    return checked(MODELS[recipe.model], recipe.options, "options")
