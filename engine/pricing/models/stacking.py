from dataclasses import replace
from typing import Any

import numpy as np

from engine.core.arrays import Array
from engine.core.errors import InputError
from engine.core.model import Embedded, option
from engine.core.recipe import checked
from engine.core.results import Chart, Findings, Mark, Page, Table, column
from engine.pricing.glm.scoring import BlendScorer
from engine.pricing.model import Fit, PortfolioModel, Task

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

    def _members(self) -> dict[str, PortfolioModel]:
        from engine.pricing.catalogue import SINGLE_MODELS

        members: dict[str, PortfolioModel] = {}
        for own in self.members or USUAL:
            kind = SINGLE_MODELS.get(own.get("model", ""))
            if kind is None or not issubclass(kind, PortfolioModel):
                raise InputError(
                    f"{own.get('name') or own.get('model')} is not a portfolio model, so it cannot be stacked.",
                    "members",
                )
            name = own.get("name") or kind.title
            members[f"{name} {len(members) + 1}" if name in members else name] = checked(
                kind, own.get("options", {}), "members"
            )
        return members

    def prepare(self) -> None:
        import scipy.optimize  # noqa: F401

        for member in self._members().values():
            member.prepare()

    def candidates(self, task: Task) -> tuple[str, dict[float, dict[str, Any]]]:
        members = self.members or USUAL
        return "Models stacked", {count: {"members": members[:count]} for count in range(1, len(members) + 1)}

    def fit(self, task: Task) -> Fit:
        from scipy.optimize import minimize

        portfolio, family, members, folds = task.portfolio, task.family, self._members(), task.folds(self.folds)
        rates = np.zeros((len(portfolio), len(members)))

        def fitted(fold: int) -> list[Fit]:
            in_fold = portfolio if fold < 0 else task.learned_from(folds != fold)
            rows = in_fold.take(folds != fold)
            held = replace(in_fold.take(folds == fold), exposure=None)
            if not rows.response.any():
                return []
            fits = [member.fit(task.on(rows)) for member in members.values()]
            if fold >= 0:
                rates[folds == fold] = np.column_stack([fit.expected(held, task.progress) for fit in fits])
            return fits

        fits = task.progress.in_turn(fitted, range(-1, folds.max() + 1), "Stacking, part")[0]

        def error(weights: Array) -> float:
            task.progress.check()
            return float(np.average(family.unit_deviance(portfolio.rate, rates @ weights), weights=portfolio.volume))

        even = np.full(len(members), 1 / len(members))
        unit, total = error(even) or 1, {"type": "eq", "fun": lambda weights: weights.sum() - 1}
        weights = minimize(
            lambda own: 1e3 * error(own) / unit, even, method="SLSQP", bounds=[(0, 1)] * len(even), constraints=total
        ).x
        weights = np.maximum(weights, 0) / np.maximum(weights, 0).sum()
        columns = [
            column("model", "Model", "text", members),
            column("weight", "Weight", "percent", weights, 1),
            column("error", "Mean out-of-fold deviance", "number", map(error, np.eye(len(even))), error(weights)),
        ]
        chart = Chart(
            title="Weights in the stack",
            x="model",
            y_title="Weight",
            marks=[Mark(kind="bars", y="weight")],
            horizontal=True,
        )
        page = Page(tab="Weights", chart=chart, tables=[Table(key="weights", title=chart.title, columns=columns)])
        scorer = BlendScorer(members=[(fit.scorer, fit.family.link) for fit in fits], weights=weights.tolist())
        return Fit(scorer, family.unlinked(), lambda expected: Findings(pages=[page]))
