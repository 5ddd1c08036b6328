"""Models > Distil into a tariff."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

from engine.core.errors import InputError
from engine.core.model import Embedded, option
from engine.core.recipe import checked
from engine.pricing.catalogue import SINGLE_MODELS
from engine.pricing.model import Fit, PortfolioModel, Task
from engine.pricing.models.auto_tariff import AutoTariff
from engine.pricing.models.stacking import Stacking
from engine.pricing.pages.distilling import distilled_findings, gain_kept

USUAL: Embedded = {"model": "boosting"}
# Predictions have no noise, so they are trusted as this many times the experience would be.
CREDIBILITY = 10


class Distil(PortfolioModel):
    """A smooth multiplicative tariff, fitted to another model's predictions in the place of the claims.

    Use it to turn boosting, a forest or a stack into tables that can be filed, and to see what that costs.

    Gain kept is the tariff's fall in deviance from a flat rate, as a share of the other model's. Judge it on held-out
    rows, as a flexible model flatters itself on the fitted ones. In Relativities, the observed points are that model's.
    """

    title = "Distil into a tariff"
    complexity = ("tables", (0, 1, 2, 4, 8))
    shrinks = True

    run: Embedded | None = option(
        None,
        "Model to distil",
        "It is refitted with these roles. With none, default boosting.",
        advanced=False,
        picks="run",
        guess="boost|forest|stack|network",
    )
    tables: int = option(4, "Most two-way tables", "More keep more of the gain.", advanced=False, ge=0, le=30)

    def prepare(self) -> None:
        self._teacher().prepare()
        AutoTariff().prepare()

    def fit(self, task: Task) -> Fit:
        portfolio = task.portfolio
        recipe = self.run or USUAL
        model = self._teacher()
        teacher = model.fit(task.on(portfolio))
        task.progress.report("Distilling")
        taught = replace(
            portfolio, response=teacher.expected(portfolio, task.progress), weight=CREDIBILITY * portfolio.prior
        )
        tariff = AutoTariff(tables=self.tables).fit(task.on(taught))
        name = recipe.get("name") or model.title
        return Fit(
            scorer=tariff.scorer,
            family=tariff.family,
            describe=lambda expected: distilled_findings(tariff.describe(expected), name, CREDIBILITY),
            against=partial(gain_kept, name, partial(teacher.expected, progress=task.progress)),
        )

    def _teacher(self) -> PortfolioModel:
        recipe = self.run or USUAL
        models: Mapping[str, type[PortfolioModel]] = SINGLE_MODELS | {"stacking": Stacking}
        if recipe.get("model") not in models:
            name = recipe.get("name") or recipe.get("model")
            raise InputError(f"{name} is not a portfolio model, so it cannot be distilled.", "run")
        return checked(models[recipe["model"]], recipe.get("options", {}), "run")
