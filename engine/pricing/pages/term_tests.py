"""The pages on which predictors belong in a GLM: drop-one and add-one tests, and the stepwise search."""

import json
from dataclasses import dataclass

import numpy as np

from engine.core.recipe import Recipe
from engine.core.results import Findings, Page, Table, Tool, column, info
from engine.pricing.tariff.choosing import AIC_PRICE, Comparison, DropOne, Stepwise

TOOLS = [
    Tool(key="apply", label="Make this change", about="Refit with the selected change.", least_rows=1),
    Tool(key="add_one", label="Test other columns", about="Try adding each column that is not in the model."),
    Tool(key="find_missed", label="What did my GLM miss?", about="Search its errors for bands and two-way tables."),
]


@dataclass(frozen=True)
class _Row:
    label: str
    comparison: Comparison
    # 1 where the change makes the model smaller, and -1 where it makes it larger.
    sign: int
    recipe_change: dict[str, object]


def term_tests(drops: DropOne, additions: dict[str, Comparison], recipe: Recipe) -> Findings:
    """A row for each test, with the change to the recipe that would act on it."""
    predictors = recipe.roles.predictors or ()
    rows = []
    for name, comparison in drops.comparisons.items():
        rows.append(_Row(f"Drop {name}", comparison, sign=1, recipe_change=_without(name, recipe)))
    for name, comparison in additions.items():
        rows.append(
            _Row(f"Add {name}", comparison, sign=-1, recipe_change={"roles": {"predictors": [*predictors, name]}})
        )
    if not rows:
        return Findings()
    test = "F" if drops.fit.problem.family.has_dispersion else "likelihood ratio"
    columns = [
        column("change", "Change", "text", [row.label for row in rows]),
        column("df", "Degrees of freedom", "number", [row.comparison.freedom for row in rows]),
        column("deviance", "Change in deviance", "number", [row.sign * row.comparison.rise for row in rows]),
        column("aic", "Change in AIC", "number", [row.sign * row.comparison.criterion(AIC_PRICE) for row in rows]),
        column("p_value", f"p-value ({test})", "p_value", [row.comparison.p_value for row in rows]),
        column("recipe", "Recipe", "text", [json.dumps(row.recipe_change) for row in rows]).hidden(),
    ]
    table = Table(key="tests", title="Drop-one and add-one tests", columns=columns)
    return Findings(pages=[Page(tab="Tests", tables=[table], tools=TOOLS)])


def _without(name: str, recipe: Recipe) -> dict[str, object]:
    """The change that takes a predictor or an interaction out of the recipe."""
    predictors = recipe.roles.predictors or ()
    if name in (*predictors, *recipe.roles.controls):
        roles = {"predictors": predictors, "controls": recipe.roles.controls}
        return {"roles": {role: [other for other in names if other != name] for role, names in roles.items()}}
    interactions = recipe.options.get("interactions", ())
    kept = [interaction for interaction in interactions if ":".join(interaction["between"]) != name]
    return {"options": {"interactions": kept}}


def stepwise_findings(search: Stepwise) -> Findings:
    """Each move of the search, and what it dropped in the end."""
    labels = ["Start with every predictor"]
    for move in search.moves:
        labels.append(f"Return {move.predictor}" if move.is_return else f"Drop {move.predictor}")
    columns = [
        column("step", "Step", "text", labels),
        column("deviance", "Deviance", "number", [search.full_deviance, *(move.deviance for move in search.moves)]),
        column("p_value", "p-value", "p_value", [np.nan, *(move.p_value for move in search.moves)]),
    ]
    dropped = ", ".join(sorted(search.dropped)) or "nothing"
    note = info(f"Stepwise choice dropped {dropped}. Only the holdout is free of that search.")
    page = Page(tab="Stepwise", tables=[Table(key="stepwise", title="Stepwise choice", columns=columns)])
    return Findings(pages=[page], notes=[note])
