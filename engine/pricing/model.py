"""What a portfolio model is given, and what it returns."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Protocol, TypeVar, cast

from engine.core.arrays import Array
from engine.core.model import Model, option
from engine.core.progress import THREADS, Progress
from engine.core.recipe import Recipe
from engine.core.results import Findings, info
from engine.data.portfolio import Portfolio
from engine.data.predictors import Predictor
from engine.data.roles import is_outcome
from engine.pricing.glm.families import Family, FamilyName, family_of
from engine.pricing.glm.scoring import Scorer
from engine.pricing.tariff.capping import Capped
from engine.pricing.validation.diagnostics import Scored
from engine.reading.names import is_count

if TYPE_CHECKING:
    from engine.pricing.glm.problem import Problem
    from engine.pricing.glm.structure import Structure

# The expected response on the training rows. It is worked out on request, as the first view may not need it.
Expected = Callable[[], Array]
Costly = TypeVar("Costly")


class Splits(Protocol):
    """Deals rows into folds, keeping each policy together."""

    def folds(self, portfolio: Portfolio, wanted: int, repeat: int = 0) -> Array: ...

    def groups(self, portfolio: Portfolio) -> Array: ...


class Relearning(Protocol):
    """Learns a run's steps again, from fewer rows."""

    def changes(self, portfolio: Portfolio) -> bool: ...

    def portfolio(self, portfolio: Portfolio, training: Array, progress: Progress) -> Portfolio: ...


@dataclass(frozen=True)
class Task:
    """The training rows, and everything that the runner decides for all models alike."""

    recipe: Recipe
    portfolio: Portfolio
    family: Family
    progress: Progress
    splitter: Splits
    # Work kept from the last fit on the same data.
    memory: dict[str, Any]
    # For each row of the data set, its number in the file, and its level of each of the model's `groupings`.
    file_rows: Array
    groupings: dict[str, Predictor]
    # The columns that could be predictors but are not. Few fits need them, so they are read on request.
    unused_predictors: Callable[[], list[Predictor]]
    # None where no step learns from the rows.
    relearning: Relearning | None = None
    # Shows some pages in the window while the fit goes on.
    show: Callable[[Findings], None] | None = None

    def folds(self, wanted: int, repeat: int = 0) -> Array:
        """Each row's fold, numbered from 0. Each `repeat` draws them afresh."""
        return self.splitter.folds(self.portfolio, wanted, repeat)

    def groups(self) -> Array:
        """Each row's policy, numbered from 0."""
        return self.splitter.groups(self.portfolio)

    @property
    def relearns(self) -> bool:
        """Whether some predictor comes from a step that learned from the rows, and so differs in each fold."""
        return self.relearning is not None and self.relearning.changes(self.portfolio)

    def learned_from(self, training: Array) -> Portfolio:
        """All the task's rows, with the predictors that the steps give when they learn from the `training` ones alone.

        Those are given as flags or as positions. Unless the task `relearns`, this is its own portfolio.
        """
        if self.relearning is None or not self.relearns:
            return self.portfolio
        return self.relearning.portfolio(self.portfolio, training, self.progress.quiet())

    def posing(self, family: Family, structure: "Structure") -> "Callable[[Array], Problem] | None":
        """How to lay out a linear model for a fold, from its training rows. None where one layout serves all folds."""
        from engine.pricing.glm.problem import pose

        if not self.relearns:
            return None
        return lambda training: pose(self.learned_from(training), family, structure, self.progress.quiet())

    def on(self, portfolio: Portfolio) -> "Task":
        """For one of many fits to other rows, which report nothing of their own."""
        return replace(self, portfolio=portfolio, memory={}, show=None, progress=self.progress.quiet())

    def with_bases(self, bases: dict[str, str]) -> "Task":
        """With these base levels in the place of the recipe's."""
        return replace(self, recipe=self.recipe.but(data=self.recipe.data.but(base_levels=bases)))

    def named(self, values: Array) -> dict[str, float]:
        """One value for each predictor, by its name."""
        return dict(zip(self.portfolio.by_name, values.tolist(), strict=True))

    @property
    def volume_title(self) -> str:
        """What rates are weighted by, as a table heads it."""
        if self.portfolio.exposure is None or self.family.is_binary:
            return "Rows" if self.portfolio.weight is None else "Weight"
        exposure = self.recipe.roles.exposure or ""
        return "Claims" if is_count(exposure) and is_outcome(exposure) else "Exposure"

    @property
    def rate_title(self) -> str:
        """What is predicted, as a table heads it."""
        if self.family.is_binary:
            return "Probability"
        return "Mean" if self.portfolio.exposure is None else "Rate"

    def other_columns(self) -> list[Predictor]:
        """The training rows of the columns that could be predictors but are not."""
        return [predictor.take(self.portfolio.rows) for predictor in self.unused_predictors()]

    def remembered(self, work: Callable[[], Costly], *unaffected_by: str) -> Costly:
        """Reuse the last run's work if its recipe differed only in the named options."""
        options = {name: value for name, value in self.recipe.options.items() if name not in unaffected_by}
        key = self.recipe.but(options=options, name="").model_dump_json()
        if key not in self.memory:
            self.memory.clear()
            self.memory[key] = work()
        return cast(Costly, self.memory[key])


@dataclass(frozen=True)
class Fit:
    """What a model returns."""

    scorer: Scorer
    # As fitted, with the link that the scorer's predictions are on.
    family: Family
    # The model's own blocks.
    describe: Callable[[Expected], Findings]
    # The deviance that each predictor removes, where the model can tell.
    gains: Callable[[], dict[str, float]] | None = None
    # Its costlier blocks, which the window need not wait for.
    more: Callable[[Array], Findings] | None = None
    # Blocks that lead its answer, from the fitted and held-out rows and the flat model's linear predictor.
    against: Callable[[list[Scored], float], Findings] | None = None

    def expected(self, portfolio: Portfolio, progress: Progress) -> Array:
        """Each row's expected response, exposure included."""
        eta = self.scorer.linear(portfolio.predictors, len(portfolio), progress)
        return self.family.expected(eta if portfolio.offset is None else eta + portfolio.offset, portfolio.exposure)


class PortfolioModel(Model):
    """A model of policies. The runner splits the rows, handles exposure and draws the common pages."""

    menu = "Models"
    shared_options = ("family", "power")
    roles: ClassVar[tuple[str, ...]] = (
        "response",
        "exposure",
        "weight",
        "predictors",
        "policy",
        "holdout",
        "fold",
        "time",
        "trusted",
    )
    # Whether it can be fitted with no predictor at all.
    fits_a_constant: ClassVar[bool] = False
    # Whether a penalty or an early stop holds in the estimate of every level.
    shrinks: ClassVar[bool] = False
    # About how much memory a run takes for each row, and more for each predictor.
    row_bytes: ClassVar[tuple[int, int]] = (160 + 50 * THREADS, 14)
    # The option that Tune varies, and its values from the simplest model to the most complex.
    complexity: ClassVar[tuple[str, tuple[float, ...]]]

    family: FamilyName | Literal["multinomial"] | None = option(
        None, "Family", "The response's distribution. Automatic follows the values.", advanced=False
    )
    power: float = option(1.5, "Tweedie power", "Variance is the mean to this power.", gt=1, lt=2)

    def distribution(self, name: FamilyName, has_exposure: bool) -> Family:
        """A model without a likelihood treats every count as Poisson."""
        return family_of("poisson" if name == "negative_binomial" else name, power=self.power)

    def with_large_losses(self, training: Portfolio, family: Family, is_capped: bool) -> Capped | None:
        """The rows to fit, if it caps their claims. `is_capped` says that a step has done so already."""
        return None

    def columns_named(self) -> set[str]:
        """The columns that its options speak of, which must exist even if they are not predictors."""
        return set()

    def groupings(self) -> list[tuple[str, str]]:
        """Each option that names a column to group the rows by, with that column."""
        return []

    def candidates(self, task: Task) -> tuple[str, dict[float, dict[str, Any]]]:
        """What Tune varies: its title, and the options for each value, simplest first."""
        name, values = self.complexity
        return type(self).model_fields[name].title or name, {value: {name: value} for value in values}

    def fit_classes(self, task: Task, classes: list[str]) -> tuple[list[Fit], Findings]:
        """A fit for each class, whose means are then scaled to add up to 1. The response holds class numbers."""
        portfolio = task.portfolio
        against_the_rest = [
            task.on(replace(portfolio, response=(portfolio.response == number).astype(float)))
            for number in range(len(classes))
        ]
        fits = task.progress.in_turn(self.fit, against_the_rest, "Class")
        return fits, Findings(notes=[info("Each class is fitted against the rest.")])

    @abstractmethod
    def fit(self, task: Task) -> Fit:
        """Fit the task's rows."""
