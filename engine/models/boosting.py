from typing import Any

import numpy as np

from engine.learning.boosted import read_trees, training_matrix
from engine.learning.calibration import balancing_shift
from engine.learning.trees import Grower, TreeScorer, kernels
from engine.models.contract import Fit, PortfolioModel, Task, option
from engine.progress import THREADS
from engine.results import Chart, Findings, Guide, Mark, Page, Table, column, info, metric

# LightGBM's objective, and the measure that stops it, for each variance power.
OBJECTIVES = {0: ("l2", "l2"), 1: ("poisson", "poisson"), 2: ("gamma", "gamma"), 3: ("gamma", "gamma")}
MOST_BINS = 250


class Boosting(PortfolioModel):
    """Many small trees, each correcting the last (LightGBM). Often the most accurate, and the hardest to read."""

    title = "Gradient boosting"

    learning_rate: float = option(0.05, "Learning rate", "How much of each tree is added.", advanced=False, gt=0, le=1)
    leaves: int | None = option(
        None, "Leaves per tree", "2 gives stumps. Automatic grows with the data.", advanced=False, ge=2, le=1024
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

    def prepare(self) -> None:
        import lightgbm  # noqa: F401
        import scipy.optimize  # noqa: F401

        kernels().load()

    def _parameters(self, task: Task) -> dict[str, Any]:
        portfolio, family = task.portfolio, task.family
        objective, measure = OBJECTIVES.get(family.power, ("tweedie", "tweedie"))  # type: ignore[call-overload]
        if family.is_binary:
            objective = measure = "cross_entropy"
        events = np.count_nonzero(portfolio.actual)
        least = self.min_leaf or int(np.clip(len(portfolio) / 40, 3, 20) * np.sqrt(len(portfolio) / events))
        return {
            "objective": objective,
            "metric": measure,
            "tweedie_variance_power": self.power,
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
        }

    def fit(self, task: Task) -> Fit:
        import lightgbm

        portfolio, family, parameters = task.portfolio, task.family, self._parameters(task)
        # Penalties then mean the same in any currency and any unit of exposure.
        size = np.average(np.abs(portfolio.rate), weights=portfolio.volume)
        scale = 1.0 if family.is_binary else float(np.std(portfolio.rate) or 1) if family.power == 0 else size
        weight = portfolio.volume / portfolio.volume.mean()
        if family.allows_zero and not family.is_binary:
            weight = weight * np.count_nonzero(portfolio.actual) / len(portfolio)
        binned = Grower(portfolio, family, MOST_BINS)
        everything = lightgbm.Dataset(
            training_matrix(binned.codes, binned.ordered),
            portfolio.rate / scale,
            weight=weight,
            categorical_feature=np.flatnonzero(~binned.ordered).tolist(),
            params=parameters,
        )

        def train(data: Any, rounds: int, stage: str, *callbacks: Any, **more: Any) -> Any:
            def report(state: Any) -> None:
                task.progress.report(f"{stage}, round {state.iteration + 1:,}", (state.iteration + 1) / rounds)

            return lightgbm.train(
                parameters, data, rounds, callbacks=[report, *callbacks], keep_training_booster=True, **more
            )

        rounds, history = self.rounds, dict[str, Any]()
        if self.patience:
            held = task.folds(5) == 0
            fitted, watched = (everything.subset(np.flatnonzero(rows).tolist()) for rows in (~held, held))
            stopping = lightgbm.early_stopping(self.patience, verbose=False)
            rounds = train(
                fitted,
                rounds,
                "Finding when to stop",
                stopping,
                lightgbm.record_evaluation(history),
                valid_sets=[watched],
            ).best_iteration
        booster = train(everything, rounds, "Fitting all training rows")
        trees = read_trees(booster.model_to_string(), binned.sizes, scale if family.link == "identity" else 1)
        scorer = TreeScorer(bins=binned.bins, trees=trees)
        shift = balancing_shift(scorer.linear(portfolio.predictors, len(portfolio), task.progress), portfolio, family)
        gains = booster.feature_importance("gain")
        notes = (
            [info("LightGBM has no inverse Gaussian loss, so the trees follow the gamma's.")]
            if family.power == 3
            else []
        )
        findings = Findings(
            metrics=[
                metric("rounds", "Rounds", "count", rounds),
                metric("leaves", "Leaves per tree", "count", parameters["num_leaves"]),
            ],
            pages=[_stopping_page(losses, rounds) for measures in history.values() for losses in measures.values()],
            notes=notes,
        )
        return Fit(
            scorer.model_copy(update={"shift": shift}), family, lambda expected: findings, lambda: task.named(gains)
        )


def _stopping_page(losses: list[float], best: int) -> Page:
    title = "Loss on one fold of the training rows"
    columns = [column("round", "Round", "count", range(1, len(losses) + 1)), column("loss", title, "number", losses)]
    chart = Chart(
        title="Early stopping",
        x="round",
        y_title=title,
        marks=[Mark(kind="line", y="loss")],
        guides=[Guide(label="Stopped", x=best)],
    )
    return Page(tab="Rounds", chart=chart, tables=[Table(key="rounds", title="Early stopping", columns=columns)])
