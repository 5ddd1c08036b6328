"""Models > Gradient boosting."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from time import monotonic
from typing import Any

from engine.core.errors import InputError
from engine.core.model import Embedded, option
from engine.core.recipe import Names, checked
from engine.core.results import Findings
from engine.data.portfolio import Portfolio
from engine.pricing.glm.scoring import Scorer
from engine.pricing.learner_model import training_of
from engine.pricing.learners.averaged_boosting import can_average, fit_averaged
from engine.pricing.learners.boosting import fit_boosting
from engine.pricing.learners.boosting_settings import BoostingSettings, Loss
from engine.pricing.learners.growing import Losses
from engine.pricing.learners.trees import kernels
from engine.pricing.model import Fit, PortfolioModel, Task
from engine.pricing.models.auto_tariff import AutoTariff
from engine.pricing.models.glm import Glm
from engine.pricing.pages.boosting import boosting_findings, rounds_page

REDRAW_SECONDS = 0.7
ALL_TABLES = 10_000
TUNED_ROUNDS = (5, 15, 40, 100, 250, 600)


class Boosting(PortfolioModel):
    """Many small trees, each correcting the last (LightGBM). Often the most accurate, and the hardest to read.

    Use it for the best prediction that the data allows, or start it from a GLM to see what that misses.

    In Rounds the training loss always falls. It stops where the validation loss no longer does. Use Assess > Explain
    to see what it learned.
    """

    title = "Gradient boosting"

    loss: Loss = option(
        "deviance",
        "Loss",
        "The family's deviance; Huber or a quantile for amounts; hinge or AdaBoost's for yes/no.",
        advanced=False,
    )
    learning_rate: float = option(0.05, "Learning rate", "How much of each tree is added.", advanced=False, gt=0, le=1)
    leaves: int | None = option(
        None,
        "Leaves per tree",
        "2 gives stumps. Automatic tries a few sizes on the validation rows.",
        advanced=False,
        ge=2,
        le=1024,
    )
    start: Embedded | None = option(
        None, "Start from", "A GLM, refitted on these rows, for the trees to correct.", picks="run"
    )
    averaged: bool = option(
        True, "Average several", "Greedy trees, randomised trees and trees on a smooth tariff, each in several folds."
    )
    rounds: int = option(2000, "Most rounds", "The most trees to add.", ge=1, le=100_000)
    patience: int = option(50, "Patience", "Stop after this many rounds without gain. 0 runs every round.", ge=0)
    min_leaf: int | None = option(None, "Smallest leaf", "In rows. Automatic grows with the data.", ge=1)
    subsample: float = option(0.8, "Rows per tree", "The share of rows that each tree sees.", gt=0, le=1)
    predictor_share: float = option(
        0.8, "Predictors per tree", "The share of predictors that each tree sees.", gt=0, le=1
    )
    l1: float = option(0.0, "L1 penalty", "Sets weak leaves to zero.", ge=0)
    l2: float = option(5.0, "L2 penalty", "Shrinks small leaves towards zero.", ge=0)
    quantile: float = option(0.9, "Quantile", "For the quantile loss.", gt=0, lt=1)
    increasing: Names = option(
        (), "Never falling in", "Numeric predictors with a monotone rising effect.", picks="columns"
    )
    decreasing: Names = option(
        (), "Never rising in", "Numeric predictors with a monotone falling effect.", picks="columns"
    )

    def prepare(self) -> None:
        import lightgbm  # noqa: F401
        import scipy.optimize  # noqa: F401

        kernels().load()
        if self.averaged:
            AutoTariff().prepare()
        elif self.start or self.loss != "deviance":
            Glm().prepare()

    def candidates(self, task: Task) -> tuple[str, dict[float, dict[str, Any]]]:
        return "Rounds", {rounds: {"rounds": rounds, "patience": 0} for rounds in TUNED_ROUNDS}

    def settings(self) -> BoostingSettings:
        """The options, as the arithmetic takes them."""
        return BoostingSettings(
            loss=self.loss,
            learning_rate=self.learning_rate,
            leaves=self.leaves,
            rounds=self.rounds,
            patience=self.patience,
            min_leaf=self.min_leaf,
            subsample=self.subsample,
            predictor_share=self.predictor_share,
            l1=self.l1,
            l2=self.l2,
            quantile=self.quantile,
            tweedie_power=self.power,
            increasing=self.increasing,
            decreasing=self.decreasing,
        )

    def fit(self, task: Task) -> Fit:
        settings = self.settings()
        training = training_of(task)
        if self.averaged and can_average(training, settings):
            start = self._fit_start(task, task.portfolio)
            fit = fit_averaged(training, settings, start, self._fit_smooth(task), _redrawing(task))
        else:
            fit = fit_boosting(training, settings, partial(self._fit_start, task), _redrawing(task))
        findings = boosting_findings(fit, settings)
        return Fit(
            scorer=fit.scorer,
            family=fit.family,
            describe=lambda expected: findings,
            gains=lambda: task.named(fit.gains),
        )

    def _fit_smooth(self, task: Task) -> Scorer | None:
        """The automatic tariff with all the tables that have evidence. Its tables need not be monotone together."""
        if self.start or self.increasing or self.decreasing:
            return None
        task.progress.report("Fitting the smooth model")
        try:
            return AutoTariff(size=ALL_TABLES).fit(task.on(task.portfolio)).scorer
        except InputError:
            # Trees take books that no GLM can, such as those of thousands of predictors.
            return None

    def _fit_start(self, task: Task, portfolio: Portfolio) -> Scorer | None:
        """The GLM that the trees correct, refitted on those of its predictors that the portfolio has."""
        if self.start is None:
            return None
        if self.start.get("model") != "glm" or self.loss != "deviance":
            raise InputError("Boosting can start from a GLM, and only with the family's own deviance.", "start")
        names = self.start.get("roles", {}).get("predictors") or portfolio.by_name
        predictors = [predictor for predictor in portfolio.predictors if predictor.name in names]
        glm = checked(Glm, self.start.get("options", {}), "start")
        return glm.fit(task.on(replace(portfolio, predictors=predictors))).scorer


def _redrawing(task: Task) -> Callable[[Losses], None]:
    """Shows the curves in the window every so often, while the fit goes on."""
    last_drawn: float | None = None

    def redraw(losses: Losses) -> None:
        nonlocal last_drawn
        if last_drawn is None:
            last_drawn = monotonic()
        if task.show and monotonic() - last_drawn > REDRAW_SECONDS:
            last_drawn = monotonic()
            task.show(Findings(pages=[rounds_page(losses)]))

    return redraw
