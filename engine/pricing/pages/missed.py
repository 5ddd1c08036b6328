"""The bands and two-way tables that a GLM missed, each with the change of recipe that would add it."""

import json

import numpy as np

from engine.core.arrays import Array
from engine.core.errors import listing
from engine.core.recipe import Recipe
from engine.core.results import Findings, Page, Table, Tool, column, info
from engine.data.portfolio import Portfolio
from engine.data.predictors import Predictor
from engine.pricing.glm.plain import GlmFit
from engine.pricing.tariff.table_search import Candidate, clear_candidates

MOST_LISTED = 12
LEVELS_NAMED = 5


def what_was_missed(fit: GlmFit, others: list[Predictor], folds: Array, recipe: Recipe) -> Findings:
    """`others` are the columns that could be predictors but are not."""
    found = clear_candidates(fit, others, folds)[:MOST_LISTED]
    if not found:
        return Findings(notes=[info("The search found no band or two-way table that gains in cross-validation.")])
    portfolio = fit.problem.cells.portfolio
    dispersion = np.nan_to_num(fit.dispersion, nan=1)
    multiplies = fit.problem.family.link == "log"
    gains = [dispersion * candidate.gains.sum() for candidate in found]
    errors = [dispersion * candidate.gains.std(ddof=1) * np.sqrt(len(candidate.gains)) for candidate in found]
    columns = [
        column("table", "Table", "text", [" by ".join(candidate.options().between) for candidate in found]),
        column("gain", "Cross-validated fall in deviance", "number", gains),
        column("se", "Standard error", "number", errors),
        column("finding", "Strongest cell", "text", [_strongest_cell(candidate, multiplies) for candidate in found]),
        column("recipe", "Recipe", "text", [_change(candidate, portfolio, recipe) for candidate in found]).hidden(),
    ]
    table = Table(key="missed", title="What the GLM missed", columns=columns)
    tool = Tool(key="apply", label="Add to the GLM", about="Refit with the selected table.", least_rows=1)
    return Findings(pages=[Page(tab="Missed", tables=[table], tools=[tool])])


def _strongest_cell(candidate: Candidate, multiplies: bool) -> str:
    cell = np.unravel_index(np.argmax(candidate.effects**2 * candidate.information), candidate.effects.shape)
    where = " and ".join(
        f"{side.fine.name} is {listing(candidate.members(axis)[cell[axis]], LEVELS_NAMED)}"
        for axis, side in enumerate(candidate.sides)
    )
    effect = candidate.effects[cell]
    amount = f"{abs(effect):.0%}" if multiplies else f"{abs(effect):.3g} on the link scale"
    direction = "above" if effect > 0 else "below"
    return f"Where {where}, actual is {amount} {direction} expected"


def _change(candidate: Candidate, portfolio: Portfolio, recipe: Recipe) -> str:
    """As JSON: a table on predictors of the GLM, or a new predictor with its bands or groups."""
    options = candidate.options()
    name = options.between[0]
    if name in portfolio.by_name:
        table = options.model_dump(mode="json", exclude_defaults=True)
        return json.dumps({"options": {"interactions": [*recipe.options.get("interactions", ()), table]}})
    term = {"edges": options.edges[name]} if options.edges else {"groups": options.groups[name]}
    terms = recipe.options.get("terms", {}) | {name: term}
    return json.dumps({"roles": {"predictors": [*portfolio.by_name, name]}, "options": {"terms": terms}})
