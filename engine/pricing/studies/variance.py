"""The Bias and variance menu entry."""

import numpy as np

from engine import SAMPLES
from engine.core.arrays import Array
from engine.core.model import option
from engine.core.recipe import Roles
from engine.core.results import Findings
from engine.data.dataset import Dataset
from engine.data.samples import true_frequency
from engine.pricing.learners.comparing import predicted_rates
from engine.pricing.learners.resampling import bias_and_variance, bootstrap_rows
from engine.pricing.model import PortfolioModel, Task
from engine.pricing.pages.refits import variance_curves
from engine.pricing.refitting import Refitting, refit
from engine.pricing.study import Inquiry

# Predictions are compared on one of this many folds.
FOLDS = 4


class Variance(Refitting):
    """How much predictions vary between resamples as a model grows more complex. On the sample portfolio, bias too.

    Use it to see how far a model's prices depend on the luck of the sample.

    Variance rises with complexity while squared bias falls. The best model is where their sum is lowest.
    """

    title = "Bias and variance"

    resamples: int = option(10, "Resamples", "At each complexity.", advanced=False, ge=3, le=1000)

    def examine(self, inquiry: Inquiry, model: PortfolioModel, task: Task) -> Findings:
        """Fit every candidate to the same resamples, and predict the same held-out rows."""
        setting, candidates = model.candidates(task)
        models = [model.but(**options) for options in candidates.values()]
        held = task.folds(FOLDS) == 0
        judged = task.portfolio.take(held)
        groups = task.on(task.portfolio.take(~held)).groups()
        random = np.random.default_rng(inquiry.recipe.seed)
        samples = [np.flatnonzero(~held)[bootstrap_rows(groups, random)] for _ in range(self.resamples)]

        def trial_rates(trial: int) -> Array:
            candidate, sample = divmod(trial, len(samples))
            rows = task.learned_from(samples[sample])
            fit = refit(models[candidate], task, rows.at(samples[sample]))
            expected = fit.expected(rows.take(held), task.progress)
            return predicted_rates(expected, judged.exposure, task.family.is_binary)

        trials = inquiry.progress.share(trial_rates, range(len(models) * len(samples)), "Trial")
        rates = np.array(trials).reshape(len(models), len(samples), -1)
        true_rates = _true_rates(inquiry.dataset, task.recipe.roles, judged.rows)
        return variance_curves(setting, list(candidates), bias_and_variance(rates, judged.volume, true_rates))


def _true_rates(dataset: Dataset, roles: Roles, rows: Array) -> Array | None:
    """Known only for the claim frequency of the sample portfolio, which was simulated."""
    is_sample = dataset.source.path == SAMPLES[0] and not dataset.steps
    if is_sample and roles.response == "ClaimCount" and roles.exposure == "Exposure":
        return np.asarray(true_frequency(dataset.frame)[rows])
    return None
