"""Checks on a fitted GLM: its cross-validated deviance and its residuals."""

from collections.abc import Callable

import numpy as np
from scipy import special

from engine.core.arrays import Array
from engine.core.results import Chart, Findings, Mark, Page, Table, column, metric
from engine.data.predictors import banded, numbers
from engine.pricing.glm.families import Family
from engine.pricing.glm.plain import ROUGH, GlmFit, fit_plain
from engine.pricing.glm.problem import HeldOut, Problem

LEAST_POLICIES = 20
QQ_ROWS = 50_000
QQ_POINTS = 200
RESIDUAL_BANDS = 40


def cross_validation(
    fit: GlmFit,
    folds: Callable[[int], Array],
    policies: Callable[[], Array],
    pose_fold: Callable[[Array], Problem] | None = None,
) -> Findings:
    """`pose_fold` lays the model out from a fold's training rows, where its predictors are learned from them."""
    if policies().max() < LEAST_POLICIES:
        return Findings()
    drawn = folds(5)
    if pose_fold is None:
        deviance = fit.cross_validated(drawn).sum()
    else:
        deviance = sum(
            fit.problem.progress.map(
                lambda fold: _held_out_deviance(pose_fold(drawn != fold), drawn == fold), range(drawn.max() + 1), "Fold"
            )
        )
    return Findings(metrics=[metric("cv_deviance", "Cross-validated deviance", "number", deviance)])


def _held_out_deviance(problem: Problem, held: Array) -> float:
    without_fold = fit_plain(problem, tolerance=ROUGH).on(problem.cells.load(~held))
    return HeldOut(problem, held)(without_fold.finite_beta())


def _quantile_residuals(
    family: Family, y: Array, mean: Array, weight: Array, dispersion: float, chance: Array
) -> Array | None:
    """Dunn and Smyth's: a count's jump in probability is spread out at random, so a true model gives a normal."""
    counts, expected = y * weight, mean * weight

    def below(count: Array) -> Array:
        safe = np.maximum(count, 0)
        if family.theta:
            share = special.betainc(family.theta * weight, safe + 1, family.theta / (family.theta + mean))
        elif family.is_binary:
            share = np.where(count < weight, special.betainc(np.maximum(weight - safe, 1e-9), safe + 1, 1 - mean), 1)
        else:
            share = special.pdtr(safe, expected)
        return np.where(count < 0, 0, share)

    if family.name == "gamma":
        shares = special.gammainc(weight / dispersion, y / mean * weight / dispersion)
    elif family.has_dispersion:
        return None
    else:
        counts = counts.round()
        shares = chance * below(counts) + (1 - chance) * below(counts - 1)
    return np.asarray(special.ndtri(np.clip(shares, 1e-12, 1 - 1e-12)))


def residuals(fit: GlmFit, expected: Array, seed: int) -> Findings:
    family, problem = fit.problem.family, fit.problem
    if not fit.dispersion > 0:
        return Findings()
    weight, actual, mean = problem.load.weight, problem.load.actual, family.valid(fit.point.mean)
    bands = banded(numbers("", mean), weight, RESIDUAL_BANDS)
    spread = np.sqrt(fit.dispersion * bands.totals(weight * family.variance(mean)))
    columns = [
        column("fitted", "Mean fitted value", "number", bands.totals(weight * mean) / bands.totals(weight)),
        column("residual", "Residual, in standard errors", "number", bands.totals(actual - weight * mean) / spread),
        column("upper", "95% should lie between", "number", [1.96] * bands.size).hidden(),
        column("lower", "Lower limit", "number", [-1.96] * bands.size).hidden(),
    ]
    marks = [Mark(kind="points", y="residual"), *(Mark(kind="dashed", y=key, colour=1) for key in ("upper", "lower"))]
    chart = Chart(title="Binned residuals", x="fitted", y_title="Actual less expected, in standard errors", marks=marks)
    binned = Page(
        tab="Residuals",
        name="Binned",
        chart=chart,
        tables=[Table(key="binned_residuals", title=chart.title, columns=columns)],
    )
    random, portfolio = np.random.default_rng(seed), problem.cells.portfolio
    rows = random.choice(len(portfolio), min(len(portfolio), QQ_ROWS), replace=False)
    y, prior = family.observed(portfolio.bare.at(rows))
    means = mean[problem.cells.of_row[rows]]
    values, kind = _quantile_residuals(family, y, means, prior, fit.dispersion, random.random(len(rows))), "Quantile"
    if values is None:
        values, kind = np.sign(y - means) * np.sqrt(prior * family.unit_deviance(y, means) / fit.dispersion), "Deviance"
    normal = special.ndtri((np.arange(len(rows)) + 0.5) / len(rows))
    points = np.unique(np.searchsorted(normal, np.linspace(normal[0], normal[-1], QQ_POINTS)))
    columns = [
        column("normal", "Normal quantile", "number", normal[points]),
        column("residual", f"{kind} residual", "number", np.sort(values)[points]),
        column("line", "If the family is right", "number", normal[points]).hidden(),
    ]
    title = f"QQ plot of {kind.lower()} residuals, on {len(rows):,} rows"
    chart = Chart(
        title=title,
        x="normal",
        y_title=f"{kind} residual",
        marks=[Mark(kind="points", y="residual"), Mark(kind="dashed", y="line")],
    )
    return Findings(
        pages=[
            binned,
            Page(tab="Residuals", name="QQ", chart=chart, tables=[Table(key="qq", title=title, columns=columns)]),
        ]
    )
