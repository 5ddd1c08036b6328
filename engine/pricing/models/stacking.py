"""Models > Stacking."""

from dataclasses import replace
from typing import Any

import numpy as np

from engine.core.errors import InputError
from engine.core.model import Embedded, option
from engine.core.recipe import checked
from engine.core.results import Findings
from engine.data.portfolio import Portfolio
from engine.pricing.catalogue import SINGLE_MODELS
from engine.pricing.glm.scoring import BlendScorer
from engine.pricing.learners.stacking import best_blend
from engine.pricing.model import Fit, PortfolioModel, Task
from engine.pricing.pages.stacking import weights_page

USUAL: tuple[Embedded, ...] = (
    {"model": "lasso", "options": {"lambdas": 12, "folds": 3, "rule": "minimum"}},
    {"model": "forest", "options": {"trees": 50}},
)


class Stacking(PortfolioModel):
    """A weighted average of other models, with the weights that do best on out-of-fold predictions.

    Use it when several models are close and err in different ways.

    Weights shows each member's share. One with no weight adds nothing to the others.
    """

    title = "Stacking"

    members: tuple[Embedded, ...] = option(
        (),
        "Models to stack",
        "Each is refitted with these roles. With none, a LASSO and a forest.",
        advanced=False,
        picks="runs",
    )
    folds: int = option(3, "Folds", "For the out-of-fold predictions.", ge=2, le=20)

    def prepare(self) -> None:
        import scipy.optimize  # noqa: F401

        for member in self._members().values():
            member.prepare()

    def candidates(self, task: Task) -> tuple[str, dict[float, dict[str, Any]]]:
        members = self.members or USUAL
        return "Models stacked", {count: {"members": members[:count]} for count in range(1, len(members) + 1)}

    def fit(self, task: Task) -> Fit:
        portfolio = task.portfolio
        members = self._members()
        folds = task.folds(self.folds)
        out_of_fold_rates = np.zeros((len(portfolio), len(members)))

        def fit_members(rows: Portfolio) -> list[Fit]:
            if not rows.response.any():
                return []
            return [member.fit(task.on(rows)) for member in members.values()]

        def fit_without(fold: int | None) -> list[Fit]:
            """Fit each member to the other rows, and record its rates for the fold's own."""
            if fold is None:
                return fit_members(portfolio)
            held = folds == fold
            in_fold = task.learned_from(~held)
            training = in_fold.take(~held)
            fits = fit_members(training)
            if fits:
                held_out = replace(in_fold.take(held), exposure=None)
                out_of_fold_rates[held] = np.column_stack([fit.expected(held_out, task.progress) for fit in fits])
            return fits

        fits = task.progress.in_turn(fit_without, [None, *range(folds.max() + 1)], "Stacking, part")[0]
        blend = best_blend(out_of_fold_rates, portfolio, task.family, task.progress)
        scorer = BlendScorer(members=[(fit.scorer, fit.family.link) for fit in fits], weights=blend.weights.tolist())
        findings = Findings(pages=[weights_page(list(members), blend)])
        return Fit(scorer=scorer, family=task.family.unlinked(), describe=lambda expected: findings)

    def _members(self) -> dict[str, PortfolioModel]:
        """By the names that they are shown under, which are made to differ."""
        members: dict[str, PortfolioModel] = {}
        for recipe in self.members or USUAL:
            model = SINGLE_MODELS.get(recipe.get("model", ""))
            if model is None:
                name = recipe.get("name") or recipe.get("model")
                raise InputError(f"{name} is not a portfolio model, so it cannot be stacked.", "members")
            name = recipe.get("name") or model.title
            if name in members:
                name = f"{name} {len(members) + 1}"
            members[name] = checked(model, recipe.get("options", {}), "members")
        return members
