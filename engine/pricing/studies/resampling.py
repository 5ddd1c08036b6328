from typing import Literal

import numpy as np

from engine.core.arrays import Array
from engine.core.model import option
from engine.core.results import Findings, Page, Table, column, info
from engine.pricing.glm.scoring import LinearScorer
from engine.pricing.pages.linear import Z95
from engine.pricing.studies.refitting import Refitting, refit
from engine.pricing.study import Inquiry
from engine.pricing.validation.outcome import Outcome
from engine.pricing.validation.ranking import Ranking


def bootstrap_rows(groups: Array, random: np.random.Generator) -> Array:
    """Policies are drawn with replacement, each with all its rows."""
    size = groups.max() + 1
    return np.repeat(np.arange(len(groups)), np.bincount(random.integers(size, size=size), minlength=size)[groups])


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

    def study(self, inquiry: Inquiry) -> Outcome:
        model, task, notes = self.begin(inquiry)
        portfolio, groups, seed = task.portfolio, task.groups(), inquiry.recipe.seed
        unbased = task
        first = refit(model, task, portfolio)
        if isinstance(first.scorer, LinearScorer):
            # Coefficients only compare against the same bases.
            bases = {term.name: base for term in first.scorer.terms if (base := getattr(term, "base", None))}
            task = task.on(portfolio).with_bases(bases)

        def statistics(rows: Array) -> dict[str, float]:
            sample = task.learned_from(rows).at(rows)
            fit = refit(model, unbased if task.relearns else task, sample)
            expected, binary = fit.expected(sample, task.progress), fit.family.is_binary
            ranking = Ranking.of(
                expected
                if binary or sample.exposure is None
                else (expected / sample.exposure).astype(np.float32).astype(float),
                sample.prior if binary else sample.volume,
                sample.actual,
            )
            found = {
                "Mean deviance": fit.family.deviances(sample, expected).sum() / sample.volume.sum(),
                "Gini": ranking.gini(binary),
            }
            found |= {"AUC": ranking.auc()} if binary else {}
            if task.relearns and isinstance(fit.scorer, LinearScorer):
                # Coefficients only compare on the same bands, too.
                fit = refit(model, task, portfolio.at(rows))
            if isinstance(fit.scorer, LinearScorer):
                names = [
                    "(Intercept)",
                    *(f"{term.name} {label}".strip() for term in fit.scorer.terms for label in term.labels),
                ]
                found |= dict(zip(names, fit.scorer.coefficients, strict=True))
            return found

        count = self.resamples if self.method == "bootstrap" else min(self.resamples, groups.max() + 1)
        blocks, estimates = (
            (np.random.default_rng(seed).permutation(groups.max() + 1) % count)[groups],
            statistics(np.arange(len(groups))),
        )
        drawn = inquiry.progress.share(
            lambda at: statistics(
                bootstrap_rows(groups, np.random.default_rng([seed, at]))
                if self.method == "bootstrap"
                else np.flatnonzero(blocks != at)
            ),
            range(count),
            "Resample",
        )
        values = np.array([[own.get(name, np.nan) for name in estimates] for own in drawn])
        usable = np.isfinite(values).sum(axis=0) > 1
        values, estimate = values[:, usable], np.array(list(estimates.values()))[usable]
        bias, error = np.nanmean(values, axis=0) - estimate, np.nanstd(values, axis=0, ddof=1)
        lower, upper = np.nanquantile(values, [0.025, 0.975], axis=0)
        if self.method == "jackknife":
            bias, error = (count - 1) * bias, error * (count - 1) / np.sqrt(count)
            lower, upper = estimate - bias - Z95 * error, estimate - bias + Z95 * error
        figures = {
            "estimate": ("Estimate", estimate),
            "bias": ("Bias", bias),
            "std_error": ("Standard error", error),
            "lower": ("Lower 95%", lower),
            "upper": ("Upper 95%", upper),
        }
        columns = [
            column("statistic", "Measure or coefficient", "text", np.array(list(estimates))[usable]),
            *(column(key, title, "number", own) for key, (title, own) in figures.items()),
        ]
        page = Page(
            tab="Intervals",
            tables=[Table(key="intervals", title=f"{self.method.capitalize()}, {count:,} resamples", columns=columns)],
        )
        notes.append(info("Measures are on the rows fitted, so their bias is the optimism of fitting."))
        if task.relearns:
            notes.append(info("The steps are learned again for each resample's measures, but not its coefficients."))
        return Outcome(findings=Findings(pages=[page], notes=notes, assumptions=self.assumptions()))
