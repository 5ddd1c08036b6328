"""The pages of the studies that refit a run many times: tuning, learning curve, bias and variance, intervals."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np

from engine.core.arrays import Array
from engine.core.results import Chart, Findings, Headline, Mark, Page, Table, Tool, column, info, metric
from engine.pricing.learners.fold_errors import FoldError
from engine.pricing.learners.resampling import BiasAndVariance, Intervals
from engine.pricing.learners.selection import Curve
from engine.pricing.pages.cross_validation import CV_MARK, curve_columns

# Its name among the resampled statistics.
GINI = "Gini"
FIT_WITH_THIS = Tool(key="apply", label="Fit with this", about="Start a run with the selected setting.", least_rows=1)


def tuning(setting: str, values: list[float], training: Array, curve: Curve, recipes: list[dict[str, Any]]) -> Findings:
    """Error at each value of a setting. `recipes` are those that would fit each value."""
    labels = [f"{value:.3g}" for value in values]
    if curve.one_se == curve.minimum:
        labels[curve.minimum] += " (minimum and one SE)"
    else:
        labels[curve.minimum] += " (minimum)"
        labels[curve.one_se] += " (one SE)"
    columns = [
        column("label", f"{setting}, from simple to complex", "text", labels),
        column("value", setting, "number", values).hidden(),
        column("training", "Mean training deviance", "number", training),
        *curve_columns(curve),
        column("recipe", "Recipe", "text", map(json.dumps, recipes)).hidden(),
    ]
    marks = [Mark(kind="line", y="training"), CV_MARK]
    chart = Chart(title=f"Error by {setting.lower()}", x="label", y_title="Mean deviance", marks=marks)
    table = Table(key="tuning", title=chart.title, columns=columns)
    metrics = [
        metric("minimum", f"{setting} at the minimum", "number", values[curve.minimum]),
        metric("one_se", f"{setting} at one standard error", "number", values[curve.one_se]),
    ]
    return Findings(metrics=metrics, pages=[Page(tab="Tuning", chart=chart, tables=[table], tools=[FIT_WITH_THIS])])


def learning_curve(errors: Sequence[FoldError]) -> Findings:
    """Error at each size of training set, of which the last is the whole."""
    columns = [
        column("rows", "Training rows", "count", np.round([error.training_rows for error in errors])),
        column("training", "Mean training deviance", "number", [error.training_mean for error in errors]),
        column("held_out", "Mean held-out deviance", "number", [error.held_mean for error in errors]),
    ]
    marks = [Mark(kind="line", y="training"), Mark(kind="line", y="held_out")]
    chart = Chart(title="Learning curve", x="rows", y_title="Mean deviance", marks=marks)
    table = Table(key="learning_curve", title=chart.title, columns=columns)
    return Findings(
        metrics=[
            metric("training_error", "Mean training deviance with all the rows", "number", errors[-1].training_mean),
            metric("cv_error", "Mean held-out deviance with all the rows", "number", errors[-1].held_mean),
        ],
        headlines=[Headline(key="training_error", held_out="cv_error", title="Mean deviance with all the rows")],
        pages=[Page(tab="Learning curve", chart=chart, tables=[table])],
    )


def variance_curves(setting: str, values: list[float], errors: BiasAndVariance) -> Findings:
    """Variance, and squared bias where it is known, at each value of a setting."""
    curves = [column("variance", "Variance", "number", errors.variance)]
    metrics = [
        metric("simplest_variance", "Variance of the simplest", "number", errors.variance[0]),
        metric("fullest_variance", "Variance of the most complex", "number", errors.variance[-1]),
    ]
    notes = []
    if errors.squared_bias is None:
        notes.append(info("Bias needs the true rates, which are known only for claim counts on the sample portfolio."))
    else:
        curves.append(column("bias", "Squared bias", "number", errors.squared_bias))
        curves.append(column("reducible", "Their sum", "number", errors.squared_bias + errors.variance))
        best = values[int(np.argmin(errors.squared_bias + errors.variance))]
        metrics.insert(0, metric("minimum", f"{setting} with the least error", "number", best))
        metrics.append(metric("bayes_error", "Irreducible (Bayes) squared error", "number", errors.bayes_error))
    labels = column("value", f"{setting}, from simple to complex", "text", [f"{value:.3g}" for value in values])
    chart = Chart(
        title=f"Error of the predicted rate by {setting.lower()}",
        x="value",
        y_title="Mean squared error",
        marks=[Mark(kind="line", y=curve.key) for curve in curves],
    )
    table = Table(key="variance", title=chart.title, columns=[labels, *curves])
    return Findings(metrics=metrics, pages=[Page(tab="Bias and variance", chart=chart, tables=[table])], notes=notes)


def interval_table(names: Array, intervals: Intervals, method: str, resamples: int, relearns: bool) -> Findings:
    """Each named statistic with its bias, standard error and limits."""
    columns = [
        column("statistic", "Measure or coefficient", "text", names),
        column("estimate", "Estimate", "number", intervals.estimate),
        column("bias", "Bias", "number", intervals.bias),
        column("std_error", "Standard error", "number", intervals.standard_error),
        column("lower", "Lower 95%", "number", intervals.lower),
        column("upper", "Upper 95%", "number", intervals.upper),
    ]
    table = Table(key="intervals", title=f"{method.capitalize()}, {resamples:,} resamples", columns=columns)
    notes = [info("Measures are on the rows fitted, so their bias is the optimism of fitting.")]
    if relearns:
        notes.append(info("The steps are learned again for each resample's measures, but not its coefficients."))
    metrics = [metric("resamples", "Resamples", "count", resamples)]
    for row in np.flatnonzero(names == GINI):
        metrics.append(metric("gini", GINI, "factor", intervals.estimate[row]))
        metrics.append(metric("gini_lower", "Its lower 95% limit", "factor", intervals.lower[row]))
        metrics.append(metric("gini_upper", "Its upper 95% limit", "factor", intervals.upper[row]))
    return Findings(metrics=metrics, pages=[Page(tab="Intervals", tables=[table])], notes=notes)
