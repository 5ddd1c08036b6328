"""The entries of the menus. A new model is one file and one line here."""

from importlib import import_module

from engine.errors import unknown
from engine.models.contract import Model, Study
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
    "explore.Explore",
)  # fmt: skip

# A model's id in recipes is the name of its file.
ANALYSES: dict[str, type[Model]] = {
    file: getattr(import_module(f"{__name__}.{file}"), name) for file, name in (entry.split(".") for entry in _ENTRIES)
}
MODELS = {name: own for name, own in ANALYSES.items() if not issubclass(own, Study)}


def model_of(recipe: Recipe) -> Model:
    if recipe.model not in ANALYSES:
        raise unknown("model", recipe.model, ANALYSES)
    return checked(ANALYSES[recipe.model], recipe.options, "options")
