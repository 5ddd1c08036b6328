from collections.abc import Callable
from dataclasses import replace
from time import monotonic
from typing import Any, ClassVar, Literal

import numpy as np

from engine.core.arrays import Array
from engine.core.errors import InputError, unknown
from engine.core.model import Embedded, option
from engine.core.progress import THREADS, Progress
from engine.core.recipe import Names, checked
from engine.core.results import Chart, Findings, Guide, Mark, Page, Table, column, info, metric, warning
from engine.data.portfolio import Portfolio
from engine.data.predictors import Predictor
from engine.pricing.glm.links import LINKS
from engine.pricing.glm.scoring import AnyScorer, Scorer
from engine.pricing.learners.boosted import read_trees, training_matrix
from engine.pricing.learners.calibration import Calibration, balancing_shift, calibrate
from engine.pricing.learners.trees import Grower, TreeScorer, kernels
from engine.pricing.model import Fit, PortfolioModel, Task
from engine.pricing.models.glm import Glm

# LightGBM's objective for each variance power.
OBJECTIVES: dict[float, str] = {0: "l2", 1: "poisson", 2: "gamma", 3: "gamma"}
MOST_BINS = 250
REDRAW_SECONDS = 0.7
# With fewer claims, trials of tree sizes differ mostly by chance.
EVENTS_FOR_TRIALS = 5_000


class BoostedScorer(Scorer):
    tag: ClassVar[str] = "BoostedScorer"

    trees: AnyScorer
    start: AnyScorer | None = None
    calibration: Calibration | None = None
    shift: float = 0

    def linear(self, predictors: list[Predictor], rows: int, progress: Progress) -> Array:
        scores = self.trees.linear(predictors, rows, progress)
        if self.start:
            scores = scores + self.start.linear(predictors, rows, progress)
        return (self.calibration.linear(scores) if self.calibration else scores) + self.shift


def _margin_loss(loss: str, scores: Array, data: Any) -> tuple[Array, Array, Array]:
    """Each row's loss, gradient and curvature, for the losses that LightGBM lacks."""
    sign, weight = 2 * data.get_label() - 1, 1.0 if data.get_weight() is None else data.get_weight()
    if loss == "hinge":
        return (
            weight * np.maximum(1 - sign * scores, 0),
            -weight * sign * (sign * scores < 1),
            weight * np.ones(len(sign)),
        )
    misses = weight * np.exp(-sign * scores)
    return misses, -sign * misses, misses


class Boosting(PortfolioModel):
    """Many small trees, each correcting the last (LightGBM). Often the most accurate, and the hardest to read.

    Use it for the best prediction that the data allows, or start it from a GLM to see what that misses.

    In Rounds the training loss always falls. It stops where the validation loss no longer does. Use Assess > Explain
    to see what it learned.
    """

    title = "Gradient boosting"

    loss: Literal["deviance", "huber", "quantile", "hinge", "adaboost"] = option(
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
        if self.start or self.loss != "deviance":
            Glm().prepare()

    def candidates(self, task: Task) -> tuple[str, dict[float, dict[str, Any]]]:
        return "Rounds", {rounds: {"rounds": rounds, "patience": 0} for rounds in (5, 15, 40, 100, 250, 600)}

    def parameters(self, task: Task) -> dict[str, Any]:
        portfolio, family = task.portfolio, task.family
        if self.loss != "deviance" and (self.loss in ("hinge", "adaboost")) != family.is_binary:
            raise InputError(
                "Hinge and AdaBoost are for yes/no, and Huber and quantile for amounts. Choose another loss.", "loss"
            )
        objective: Any = "cross_entropy" if family.is_binary else OBJECTIVES.get(family.power, "tweedie")
        measure = objective = objective if self.loss == "deviance" else self.loss
        if self.loss in ("hinge", "adaboost"):
            objective, measure = lambda scores, data: _margin_loss(self.loss, scores, data)[1:], "None"
        numeric = [own.name for own in portfolio.predictors if own.values is not None]
        for name in {*self.increasing, *self.decreasing} - set(numeric):
            raise unknown("numeric predictor", name, numeric, "increasing" if name in self.increasing else "decreasing")
        events = max(int(np.count_nonzero(portfolio.actual)), 1)
        least = self.min_leaf or int(np.clip(len(portfolio) / 40, 3, 20) * np.sqrt(len(portfolio) / events))
        directions = [(name in self.increasing) - (name in self.decreasing) for name in portfolio.by_name]
        if any(directions) and self.loss == "quantile":
            raise InputError("LightGBM cannot hold a quantile monotone. Choose another loss.", "loss")
        return {
            "objective": objective,
            "metric": measure,
            "tweedie_variance_power": self.power,
            "alpha": self.quantile if self.loss == "quantile" else 1.0,
            "learning_rate": self.learning_rate,
            "num_leaves": self.leaves or int(np.clip(np.sqrt(events) / 6, 6, 48)),
            "min_data_in_leaf": least,
            "min_data_per_group": least,
            "min_data_in_bin": 1,
            "bagging_fraction": self.subsample if len(portfolio) > 20 else 1,
            "bagging_freq": 1,
            "feature_fraction": self.predictor_share,
            "feature_pre_filter": False,
            "lambda_l1": self.l1,
            "lambda_l2": self.l2,
            "seed": task.recipe.seed,
            # Column-wise sums come out the same on any number of threads.
            "deterministic": True,
            "force_col_wise": True,
            "num_threads": THREADS,
            "verbosity": -1,
        } | ({"monotone_constraints": directions} if any(directions) else {})

    def _start(self, task: Task) -> Scorer | None:
        if self.start is None:
            return None
        if self.start.get("model") != "glm" or self.loss != "deviance":
            raise InputError("Boosting can start from a GLM, and only with the family's own deviance.", "start")
        names = self.start.get("roles", {}).get("predictors") or task.portfolio.by_name
        rows = replace(task.portfolio, predictors=[own for own in task.portfolio.predictors if own.name in names])
        return checked(Glm, self.start.get("options", {}), "start").fit(task.on(rows)).scorer

    def fit(self, task: Task) -> Fit:
        import lightgbm

        portfolio, family, parameters, start = task.portfolio, task.family, self.parameters(task), self._start(task)
        logged = family.link == "log" and self.loss == "deviance"
        # Penalties then mean the same in any currency and any unit of exposure.
        scale = (
            1.0
            if family.is_binary
            else float(np.average(portfolio.rate, weights=portfolio.volume) if logged else np.std(portfolio.rate) or 1)
        )
        weight = portfolio.volume / portfolio.volume.mean()
        if logged and family.allows_zero:
            weight = weight * np.count_nonzero(portfolio.actual) / len(portfolio)

        def laid_out(rows: Portfolio, start: Scorer | None) -> tuple[Any, Grower]:
            """The rows as LightGBM takes them, and their bins."""
            begun = start.linear(rows.predictors, len(rows), task.progress) if start else None
            binned = Grower(rows, family, MOST_BINS)
            data = lightgbm.Dataset(
                training_matrix(binned.codes, binned.ordered),
                rows.rate / scale,
                weight=weight,
                init_score=None if begun is None else begun - np.log(scale) if logged else begun / scale,
                categorical_feature=np.flatnonzero(~binned.ordered).tolist(),
                params={name: value for name, value in parameters.items() if name != "objective"},
            )
            return data, binned

        everything, binned = laid_out(portfolio, start)

        def train(
            data: Any, binned: Grower, rounds: int, stage: str, *callbacks: Callable[[Any], None], **more: Any
        ) -> tuple[Any, TreeScorer]:
            def report(state: Any) -> None:
                task.progress.report(f"{stage}, round {state.iteration + 1:,}", (state.iteration + 1) / rounds)

            booster = lightgbm.train(
                parameters, data, rounds, callbacks=[report, *callbacks], keep_training_booster=True, **more
            )
            return booster, TreeScorer(
                bins=binned.bins, trees=read_trees(booster.model_to_string(), binned.sizes, 1 if logged else scale)
            )

        rounds, history, calibration = self.rounds, dict[str, Any](), None
        is_score = self.loss in ("huber", "hinge", "adaboost")
        if self.patience or is_score:
            held = task.folds(5) == 0
            in_fold = task.learned_from(~held)
            fold_data, fold_bins = everything, binned
            if task.relearns:
                fold_data, fold_bins = laid_out(in_fold, self._start(task.on(in_fold)))
            fitted, watched = (fold_data.subset(np.flatnonzero(rows).tolist()) for rows in (~held, held))
            # The training curve is drawn from as many rows as the validation curve, since all would double the time.
            sample = fold_data.subset(np.flatnonzero(~held)[:: 4 * (len(held) // 100_000) + 1].tolist())
            if (
                self.leaves is None
                and self.patience
                and not is_score
                and np.count_nonzero(portfolio.actual) >= EVENTS_FOR_TRIALS
            ):
                parameters["num_leaves"] = _best_leaves(parameters, fitted, watched, rounds, task.progress)
            callbacks: list[Any] = [
                lightgbm.record_evaluation(history),
                _live(task, history),
                lightgbm.early_stopping(self.patience or rounds, verbose=False),
            ]
            measure = (
                (lambda scores, data: ("loss", _margin_loss(self.loss, scores, data)[0].mean(), False))
                if callable(parameters["objective"])
                else None
            )
            booster, trees = train(
                fitted,
                fold_bins,
                rounds,
                "Finding when to stop",
                *callbacks,
                valid_sets=[watched, sample],
                valid_names=["validation", "training"],
                feval=measure,
            )
            rounds = booster.best_iteration if self.patience else rounds
            if is_score and portfolio.response[held].any():
                rows = in_fold.take(held)
                calibration = calibrate(
                    trees.linear(rows.predictors, len(rows), task.progress), rows, family, task.progress
                )
        booster, trees = train(everything, binned, rounds, "Fitting all training rows")
        scorer, gains = (
            BoostedScorer(trees=trees, start=start, calibration=calibration),
            booster.feature_importance("gain"),
        )
        notes = [info("LightGBM has no inverse Gaussian loss, so the trees follow the gamma's.")] * (
            family.power == 3 and logged
        )
        if self.loss == "quantile":
            family = family.unlinked()
            notes.append(
                warning(f"The predictions are {self.quantile:.0%} quantiles, not means, so they do not balance.")
            )
        else:
            notes += [info("The scores are calibrated on a fifth of the training rows, then balanced.")] * is_score
            # On a log scale the trees leave the unit to the shift, unless their start already carries it.
            unit = 1 if logged and start is None else scale
            eta = (
                scorer.linear(portfolio.predictors, len(portfolio), task.progress)
                if is_score
                else LINKS[family.link].linear(family.valid(_training_means(booster) * unit))
            )
            scorer = scorer.model_copy(update={"shift": balancing_shift(eta, portfolio, family)})
        metrics = [
            metric("rounds", "Rounds", "count", rounds),
            metric("leaves", "Leaves per tree", "count", parameters["num_leaves"]),
        ]
        findings = Findings(metrics=metrics, pages=[_rounds_page(history, rounds)] if history else [], notes=notes)
        return Fit(scorer, family, lambda expected: findings, lambda: task.named(gains))


def _best_leaves(parameters: dict[str, Any], fitted: Any, watched: Any, rounds: int, progress: Progress) -> int:
    """Deep interactions want large trees, and their absence small ones. Hasty fits tell which."""
    import lightgbm

    def loss(leaves: int) -> float:
        hasty = parameters | {"num_leaves": leaves, "learning_rate": max(parameters["learning_rate"], 0.2)}
        callbacks: list[Any] = [
            lambda _: progress.report(f"Trying trees of {leaves} leaves", 0),
            lightgbm.early_stopping(12, verbose=False),
        ]
        booster = lightgbm.train(hasty, fitted, rounds // 4 + 1, [watched], callbacks=callbacks)
        return float(min(booster.best_score["valid_0"].values()))

    usual: int = parameters["num_leaves"]
    return min((usual // 3, usual, 5 * usual // 2), key=loss)


def _training_means(booster: Any) -> Array:
    """LightGBM already has them, and shows them only to a measure."""
    seen: list[Array] = []

    def measure(means: Array, _: Any) -> tuple[str, float, bool]:
        seen.append(means.copy())
        return "", 0.0, False

    booster.eval_train(measure)
    return seen[0]


def _live(task: Task, history: dict[str, Any]) -> Callable[[Any], None]:
    drawn = monotonic()

    def redraw(state: Any) -> None:
        nonlocal drawn
        if task.show and state.iteration and monotonic() - drawn > REDRAW_SECONDS:
            drawn = monotonic()
            task.show(Findings(pages=[_rounds_page(history, None)]))

    # After LightGBM's own callback has recorded the round.
    redraw.order = 25  # type: ignore[attr-defined]
    return redraw


def _rounds_page(history: dict[str, Any], best: int | None) -> Page:
    curves = [
        column(name, f"{name.capitalize()} rows", "number", next(iter(losses.values())))
        for name, losses in history.items()
    ]
    columns = [column("round", "Round", "count", range(1, len(curves[0].values) + 1)), *curves]
    marks, guides = [Mark(kind="line", y=own.key) for own in curves], [Guide(label="Stopped", x=best)] if best else []
    chart = Chart(
        title="Loss by round, with a fifth of the training rows kept for validation",
        x="round",
        y_title="Mean loss",
        marks=marks,
        guides=guides,
    )
    return Page(tab="Rounds", chart=chart, tables=[Table(key="rounds", title="Loss by round", columns=columns)])
