"""The Bootstrap and jackknife menu entry."""

from typing import Literal

import numpy as np

from engine.core.arrays import Array
from engine.core.model import option
from engine.core.results import Findings
from engine.data.portfolio import Portfolio
from engine.pricing.glm.scoring import LinearScorer, Scorer
from engine.pricing.glm.terms import Levels
from engine.pricing.learners.comparing import tied
from engine.pricing.learners.resampling import (
    bootstrap_intervals,
    bootstrap_rows,
    jackknife_blocks,
    jackknife_intervals,
)
from engine.pricing.model import Fit, PortfolioModel, Task
from engine.pricing.pages.linear import Z95
from engine.pricing.pages.refits import GINI, interval_table
from engine.pricing.refitting import Refitting, refit
from engine.pricing.study import Inquiry
from engine.pricing.validation.ranking import Ranking


class Resampling(Refitting):
    """Intervals and bias for a run's measures and coefficients, by refitting it on resampled policies.

    Use it for intervals that do not rest on the family's assumptions, or for a model that has none.

    Intervals gives each estimate with its bias, standard error and 95% limits.
    """

    title = "Bootstrap and jackknife"

    method: Literal["bootstrap", "jackknife"] = option(
        "bootstrap", "Method", "The jackknife leaves out one group of policies at a time.", advanced=False
    )
    resamples: int = option(100, "Resamples", "For the jackknife, the most groups.", advanced=False, ge=5, le=10_000)

    def examine(self, inquiry: Inquiry, model: PortfolioModel, task: Task) -> Findings:
        """Refit to each resample, and compare its statistics with those of all the rows."""
        groups = task.groups()
        seed = inquiry.recipe.seed
        is_bootstrap = self.method == "bootstrap"
        count = self.resamples if is_bootstrap else min(self.resamples, groups.max() + 1)
        blocks = jackknife_blocks(groups, count, seed)
        pinned = _with_bases_pinned(model, task)

        def resample(number: int) -> dict[str, float]:
            if is_bootstrap:
                rows = bootstrap_rows(groups, np.random.default_rng([seed, number]))
            else:
                rows = np.flatnonzero(blocks != number)
            return _statistics(model, task, pinned, rows)

        estimates = _statistics(model, task, pinned, np.arange(len(groups)))
        lines = []
        for statistics in inquiry.progress.share(resample, range(count), "Resample"):
            lines.append([statistics.get(name, np.nan) for name in estimates])
        usable = np.isfinite(lines).sum(axis=0) > 1
        resampled = np.array(lines)[:, usable]
        estimate = np.array(list(estimates.values()))[usable]
        if is_bootstrap:
            intervals = bootstrap_intervals(estimate, resampled)
        else:
            intervals = jackknife_intervals(estimate, resampled, Z95)
        return interval_table(np.array(list(estimates))[usable], intervals, self.method, count, task.relearns)


def _with_bases_pinned(model: PortfolioModel, task: Task) -> Task:
    """Coefficients only compare against the same bases, so every resample takes those of all the rows."""
    scorer = refit(model, task, task.portfolio).scorer
    if not isinstance(scorer, LinearScorer):
        return task
    bases = {term.name: term.base for term in scorer.terms if isinstance(term, Levels) and term.base}
    return task.on(task.portfolio).with_bases(bases)


def _statistics(model: PortfolioModel, task: Task, pinned: Task, rows: Array) -> dict[str, float]:
    """The measures and any coefficients of a fit to the given rows, by name."""
    sample = pinned.learned_from(rows).at(rows)
    fit = refit(model, task if task.relearns else pinned, sample)
    measures = _measures(fit, sample, fit.expected(sample, pinned.progress))
    if task.relearns and isinstance(fit.scorer, LinearScorer):
        # Coefficients only compare on the same bands, too.
        fit = refit(model, pinned, task.portfolio.at(rows))
    return measures | _coefficients(fit.scorer)


def _measures(fit: Fit, rows: Portfolio, expected: Array) -> dict[str, float]:
    is_binary = fit.family.is_binary
    rates = expected if is_binary or rows.exposure is None else tied(expected / rows.exposure)
    ranking = Ranking.of(rates, rows.prior if is_binary else rows.volume, rows.actual)
    measures = {
        "Mean deviance": fit.family.deviances(rows, expected).sum() / rows.volume.sum(),
        GINI: ranking.gini(is_binary),
    }
    if is_binary:
        measures["AUC"] = ranking.auc()
    return measures


def _coefficients(scorer: Scorer) -> dict[str, float]:
    if not isinstance(scorer, LinearScorer):
        return {}
    names = ["(Intercept)"]
    for term in scorer.terms:
        names += [f"{term.name} {label}".strip() for label in term.labels]
    return dict(zip(names, scorer.coefficients, strict=True))
