"""Models > Automatic tariff."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from engine.core.errors import InputError
from engine.core.memory import release_after
from engine.core.model import Edit, Model, option
from engine.core.recipe import Names, Recipe
from engine.core.results import Findings
from engine.pricing.glm.families import Family, FamilyName
from engine.pricing.glm.shapes import TermOptions
from engine.pricing.linear_model import LinearModel
from engine.pricing.model import Expected, Fit, Task
from engine.pricing.models.glm import Glm, as_fit, solve

if TYPE_CHECKING:
    from engine.pricing.tariff.automatic.search import Brief, Search, Tariff
    from engine.pricing.tariff.automatic.turning import Forced


class AutoTariff(LinearModel):
    """From raw predictors to a smooth, shrunk multiplicative tariff, no larger than the data supports.

    Use it for a first tariff from raw columns, or to challenge bands made by hand. Any term that you shape is kept.

    Simplicity shows what each further table gains in cross-validation: click a point to take that tariff. Relativities
    shows the bands and groups, and Tables what was done with each predictor. Open it as a GLM to edit it.
    """

    title = "Automatic tariff"
    starts_uncompiled = True
    shrinks = True
    fits_a_constant = True
    complexity = ("tables", (0, 1, 2, 4, 8))

    tables: int = option(8, "Most two-way tables", "Each is added only on clear evidence.", advanced=False, ge=0, le=30)
    rising: Names = option((), "Must rise", "Predictors along which no price may fall.", picks="columns")
    falling: Names = option((), "Must fall", "Predictors along which no price may rise.", picks="columns")
    one_turn: Names = option((), "One turn at most", "Numbers with a single peak or trough.", picks="columns")
    size: int | None = option(
        None, "Tables kept", "Overrides the one-standard-error choice. Clicking the chart sets it.", ge=0
    )
    relativities: int = option(
        1000, "Most relativities", "Two-way tables stop being added once this many are estimated in all.", ge=2
    )
    least_evidence: float = option(
        0.5,
        "Least evidence",
        "The log of the Bayes factor that a predictor needs to be kept. 3 is strong.",
        ge=0.5,
        le=50,
    )
    folds: int = option(5, "Folds", "How many parts the training rows are split into.", ge=2, le=20)

    def distribution(self, name: FamilyName, has_exposure: bool) -> Family:
        """The search allows for over-dispersion itself, so it treats every count as Poisson."""
        return super().distribution("poisson" if name == "negative_binomial" else name, has_exposure)

    def columns_named(self) -> set[str]:
        return super().columns_named().union(self.rising, self.falling, self.one_turn)

    def revise(self, recipe: Recipe, edit: Edit) -> Recipe:
        """Its relativities are edited as a GLM's, once it is opened as one."""
        return Model.revise(self, recipe, edit)

    def search(self, task: Task) -> "Search":
        """The fitted candidates and their cross-validation. A change of `size` alone reuses them."""
        from engine.pricing.tariff.automatic.relearned import chance_predictors
        from engine.pricing.tariff.automatic.search import search
        from engine.pricing.tariff.sampling import raked_away, with_fewer_claim_free

        def searched() -> "Search":
            brief = self._brief(task)
            if task.relearns:
                by_chance = chance_predictors(task.portfolio, task.family, task.folds(self.folds), task.learned_from)
                brief = replace(brief, barred=frozenset(by_chance))
            sampled = task
            if task.family.allows_zero and task.portfolio.offset is None:
                sampled = task.on(with_fewer_claim_free(task.portfolio, task.recipe.seed))
                brief = replace(brief, raked_away=raked_away(sampled.portfolio, task.portfolio))
            folds = sampled.folds(self.folds)
            return search(sampled.portfolio, task.family, brief, sampled.groups(), folds, task.progress)

        return task.remembered(searched, "size")

    def fit(self, task: Task) -> Fit:
        from engine.pricing.pages.auto_tariff import tariff_findings

        search = self.search(task)
        size = search.ladder.choice if self.size is None else min(self.size, len(search.ladder.rungs))
        tariff = search.tariff(size)
        release_after(len(task.portfolio))
        task.progress.report("Fitting the tariff")
        kept_task = replace(task, portfolio=tariff.rows(task.portfolio))
        fit = solve(kept_task, tariff.structure)
        fitted = as_fit(kept_task, fit, always_balance=True)

        def describe(expected: Expected) -> Findings:
            recipe = self.glm_recipe(task, tariff)
            return tariff_findings(fitted.describe(expected), search, size, tariff, fit, recipe)

        return replace(fitted, describe=describe, gains=lambda: search.gains(size))

    def glm_recipe(self, task: Task, tariff: "Tariff") -> dict[str, Any]:
        """The changes that turn this run's recipe into that of the same tariff as an ordinary GLM."""
        structure = tariff.structure
        glm = Glm(
            family=task.family.name,
            power=self.power,
            link=task.family.link,
            terms=structure.terms,
            interactions=structure.interactions,
            surface=structure.surface,
            cap_large_losses=self.cap_large_losses,
            large_loss_cap=self.large_loss_cap,
        )
        options = glm.model_dump(mode="json", exclude_defaults=True)
        predictors = [name for name in tariff.predictors if name not in task.recipe.roles.controls]
        name = f"{task.recipe.name} as a GLM" if task.recipe.name else ""
        return {"model": "glm", "name": name, "roles": {"predictors": predictors}, "options": options}

    def _brief(self, task: Task) -> "Brief":
        from engine.pricing.tariff.automatic.search import Brief

        given = self.structure(task)
        forced: dict[str, Forced] = {name: term.monotone for name, term in given.terms.items() if term.monotone}
        shapes: dict[str, Forced] = {"rising": "increasing", "falling": "decreasing", "one_turn": "one_turn"}
        for setting, shape in shapes.items():
            for name in getattr(self, setting):
                if forced.setdefault(name, shape) != shape:
                    raise InputError(f"'{name}' is forced into two different shapes. Keep one of them.", setting)
        controls = task.recipe.roles.controls
        # Prices are held at one of a control's levels, so those are neither shrunk nor merged.
        plain = {
            name: TermOptions(shape="categories") for name in controls if task.portfolio.by_name[name].values is None
        }
        return Brief(
            given=replace(given, terms=plain | given.terms),
            controls=controls,
            forced={name: shape for name, shape in forced.items() if name in task.portfolio.by_name},
            most_tables=self.tables,
            most_relativities=self.relativities,
            least_evidence=self.least_evidence,
        )
