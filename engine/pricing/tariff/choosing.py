"""Which predictors belong in a GLM: drop-one and add-one tests, and stepwise choice."""

import json
from dataclasses import replace
from functools import cached_property
from typing import Literal

import numpy as np
from scipy.special import chdtrc, fdtrc

from engine.core.errors import InputError
from engine.core.recipe import Recipe
from engine.core.results import Findings, Page, Table, Tool, column, info
from engine.data.predictors import Predictor
from engine.pricing.glm.plain import ROUGH, GlmFit, fit_plain
from engine.pricing.glm.problem import pose
from engine.pricing.glm.structure import Structure

SIGNIFICANCE = 0.05


def _rise(larger: GlmFit, smaller: GlmFit) -> float:
    return max(2 * (smaller.point.loss - larger.point.loss), 0)


def _deviance(fit: GlmFit) -> float:
    family = fit.problem.family
    return 2 * fit.point.loss + fit.problem.cells.portfolio.total(
        lambda part, _: family.deviance_constant(*family.observed(part))
    )


class Comparison:
    """Two nested fits. Where dispersion is estimated, the test is F."""

    def __init__(self, larger: GlmFit, smaller: GlmFit) -> None:
        self.larger, self.rise, self.freedom = larger, _rise(larger, smaller), larger.rank - smaller.rank

    @property
    def p_value(self) -> float:
        larger = self.larger
        if self.freedom < 1e-3:
            return 1.0
        if not larger.problem.family.has_dispersion:
            return float(chdtrc(self.freedom, self.rise))
        spare = len(larger.problem.cells.portfolio) - larger.rank
        return float(fdtrc(self.freedom, spare, self.rise / self.freedom / max(larger.dispersion, 1e-300)))

    def criterion(self, price: float) -> float:
        """How much AIC, or BIC, is higher in the smaller model."""
        family, portfolio = self.larger.problem.family, self.larger.problem.cells.portfolio
        if family.name in ("quasipoisson", "tweedie"):
            return np.nan
        scaled = self.rise
        if family.has_dispersion:
            count = len(portfolio) if family.name == "gaussian" else family.observed(portfolio)[1].sum()
            scaled = count * np.log1p(self.rise / max(_deviance(self.larger), 1e-300))
        return float(scaled - price * self.freedom)


class DropOne:
    def __init__(self, fit: GlmFit) -> None:
        self.fit = fit

    def of(self, names: list[str]) -> list[Comparison]:
        fit = self.fit
        return fit.problem.progress.map(
            lambda name: Comparison(fit, fit.without(fit.problem.columns_of({name}))), names, "Test"
        )

    @cached_property
    def comparisons(self) -> dict[str, Comparison]:
        problem = self.fit.problem
        names = list(dict.fromkeys([*problem.cells.predictors, *(part.term.name for part in problem.parts)]))
        return dict(zip(names, self.of(names), strict=True))

    def by_predictor(self) -> dict[str, float]:
        return {name: own.rise for name, own in self.comparisons.items()}


def tests(drops: DropOne, structure: Structure, others: list[Predictor] | None, recipe: Recipe) -> Findings:
    fit, predictors = drops.fit, list(recipe.roles.predictors or ())
    problem, portfolio = fit.problem, fit.problem.cells.portfolio
    lines: list[tuple[str, Comparison, int, dict[str, object]]] = []
    for name, comparison in drops.comparisons.items():
        change: dict[str, object] = {"roles": {"predictors": [own for own in predictors if own != name]}}
        if name not in predictors:
            kept = [own for own in recipe.options.get("interactions", ()) if ":".join(own["between"]) != name]
            change = {"options": {"interactions": kept}}
        lines.append((f"Drop {name}", comparison, 1, change))

    def added(other: Predictor) -> Comparison:
        wider = replace(portfolio, predictors=[*portfolio.predictors, other])
        return Comparison(fit_plain(pose(wider, problem.family, structure, problem.progress), tolerance=ROUGH), fit)

    for other, comparison in zip(others or (), problem.progress.map(added, others or (), "Other column"), strict=True):
        lines.append((f"Add {other.name}", comparison, -1, {"roles": {"predictors": [*predictors, other.name]}}))
    test = "F" if problem.family.has_dispersion else "likelihood ratio"
    columns = [
        column("change", "Change", "text", [label for label, *_ in lines]),
        column("df", "Degrees of freedom", "number", [own.freedom for _, own, _, _ in lines]),
        column("deviance", "Change in deviance", "number", [sign * own.rise for _, own, sign, _ in lines]),
        column("aic", "Change in AIC", "number", [sign * own.criterion(2) for _, own, sign, _ in lines]),
        column("p_value", f"p-value ({test})", "p_value", [own.p_value for _, own, _, _ in lines]),
        column("recipe", "Recipe", "text", [json.dumps(change) for *_, change in lines]).hidden(),
    ]
    tools = [
        Tool(key="apply", label="Make this change", about="Refit with the selected change.", least_rows=1),
        Tool(key="add_one", label="Test other columns", about="Try adding each column that is not in the model."),
        Tool(key="find_missed", label="What did my GLM miss?", about="Search its errors for bands and two-way tables."),
    ]
    page = Page(
        tab="Tests", tables=[Table(key="tests", title="Drop-one and add-one tests", columns=columns)], tools=tools
    )
    return Findings(pages=[page] if lines else [])


def stepwise(full: GlmFit, measure: Literal["aic", "bic", "f_test"]) -> tuple[list[str], Findings]:
    """From the full model, make the best single drop or return until none helps."""
    names, progress = list(full.problem.cells.predictors), full.problem.progress
    price = 2 if measure == "aic" else np.log(len(full.problem.cells.portfolio))
    if measure != "f_test" and full.problem.family.name in ("quasipoisson", "tweedie"):
        raise InputError("This family has no likelihood, so no AIC or BIC. Choose the F-test.", "stepwise")
    dropped, current, lines, visited = frozenset[str](), full, [], {frozenset[str]()}

    def trial(name: str) -> tuple[float, str, GlmFit, Comparison]:
        other = full.without(full.problem.columns_of(set(dropped ^ {name})))
        comparison = Comparison(other, current) if name in dropped else Comparison(current, other)
        worth = SIGNIFICANCE - comparison.p_value if measure == "f_test" else comparison.criterion(price)
        return worth if name in dropped else -worth, name, other, comparison

    while moves := [name for name in names if dropped ^ {name} not in visited]:
        gain, name, other, comparison = max(progress.map(trial, moves, "Stepwise trial"), key=lambda own: own[0])
        if not gain > 0:
            break
        lines.append((f"{'Return' if name in dropped else 'Drop'} {name}", _deviance(other), comparison.p_value))
        dropped, current = dropped ^ {name}, other
        visited.add(dropped)
    steps = [("Start with every predictor", _deviance(full), np.nan), *lines]
    columns = [
        column("step", "Step", "text", [step[0] for step in steps]),
        column("deviance", "Deviance", "number", [step[1] for step in steps]),
        column("p_value", "p-value", "p_value", [step[2] for step in steps]),
    ]
    note = info(
        f"Stepwise choice dropped {', '.join(sorted(dropped)) or 'nothing'}. Only the holdout is free of that search."
    )
    page = Page(tab="Stepwise", tables=[Table(key="stepwise", title="Stepwise choice", columns=columns)])
    return [name for name in names if name not in dropped], Findings(pages=[page], notes=[note])
