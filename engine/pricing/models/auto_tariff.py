"""Models > Automatic tariff."""

from dataclasses import replace

from engine.core.model import option
from engine.core.results import Findings
from engine.pricing.glm.families import Family, FamilyName, family_of
from engine.pricing.model import Expected, Fit, PortfolioModel, Task
from engine.pricing.models.glm import Glm, as_fit, solve
from engine.pricing.pages.auto_tariff import tariff_findings


class AutoTariff(PortfolioModel):
    """From raw predictors to a compact multiplicative tariff, with bands and tables chosen by cross-validation.

    Use it for a first tariff from raw columns, or to challenge bands made by hand.

    Relativities shows the bands and groups that it chose, and Tables the size of each table. Open it as a GLM to
    edit it.
    """

    title = "Automatic tariff"
    complexity = ("tables", (0, 1, 2, 4, 8))

    tables: int = option(
        8, "Most two-way tables", "Each is added only if it gains in cross-validation.", advanced=False, ge=0, le=30
    )
    relativities: int = option(400, "Most relativities", "Two-way tables stop being added at this many in all.", ge=2)
    folds: int = option(5, "Folds", "How many parts the training rows are split into.", ge=2, le=20)

    def prepare(self) -> None:
        Glm().prepare()

    def distribution(self, name: FamilyName, has_exposure: bool) -> Family:
        family = super().distribution(name, has_exposure)
        if name == "binomial" and has_exposure:
            return family_of(family.name, "cloglog", self.power)
        return family_of(family.name, None, self.power)

    def fit(self, task: Task) -> Fit:
        from engine.pricing.tariff.choosing import DropOne
        from engine.pricing.tariff.fusing import fused_structure
        from engine.pricing.tariff.table_search import with_best_tables

        portfolio = task.portfolio
        folds = task.folds(self.folds)
        learned_from = task.learned_from if task.relearns else None
        structure = fused_structure(portfolio, task.family, folds, task.progress, learned_from)
        structure = with_best_tables(
            portfolio, task.family, structure, folds, self.tables, self.relativities, task.progress
        )
        structure = replace(structure, base_levels=task.recipe.data.base_levels)
        task.progress.report("Fitting the tariff")
        fit = solve(task, structure)
        fitted = as_fit(task, fit, always_balance=True)
        glm = Glm(
            family=task.family.name,
            power=self.power,
            link=task.family.link,
            terms=structure.terms,
            interactions=structure.interactions,
        )
        recipe = {"model": "glm", "name": "", "options": glm.model_dump(mode="json", exclude_defaults=True)}

        def describe(expected: Expected) -> Findings:
            terms = [part.term for part in fit.problem.parts]
            return tariff_findings(fitted.describe(expected), terms, len(structure.interactions), recipe)

        return replace(fitted, describe=describe, gains=DropOne(fit).by_predictor)
