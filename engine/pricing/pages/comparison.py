"""The pages of Compare: the table of runs with its verdict, and their curves laid over each other."""

import numpy as np

from engine.core.arrays import Array
from engine.core.results import (
    Chart,
    Column,
    Findings,
    Headline,
    Mark,
    MarkKind,
    Metric,
    Page,
    Table,
    column,
    info,
    metric,
    warning,
)
from engine.data.portfolio import Portfolio
from engine.pricing.learners.comparing import (
    DECILES,
    PERCENTILES,
    RankCurves,
    Standings,
    misclassified,
    predicted_rates,
    tied,
)
from engine.pricing.pages.impact import double_lift
from engine.pricing.validation.ranking import Ranking

FLAT = "Flat model"
LONGEST_TITLE = 79


def comparison(
    standings: Standings, expected: dict[str, Array], rows: Portfolio, is_binary: bool, held_out: bool
) -> Findings:
    """`expected` is each run's prediction for the `rows` that all are judged on. The flat model comes last."""
    volume = rows.prior if is_binary else rows.volume
    rankings = {}
    for name, predictions in expected.items():
        rates = tied(predicted_rates(predictions, rows.exposure, is_binary))
        rankings[name] = Ranking.of(rates, volume, rows.actual)
    columns = _standing_columns(standings) + _measure_columns(standings.names, expected, rankings, rows, is_binary)
    table = Table(key="comparison", title="On the held-out rows" if held_out else "On the fitted rows", columns=columns)

    best, *others = standings.names
    verdict = f"{best} is clearly the best"
    if standings.close:
        verdict = f"No clear winner: {best} is lowest, but within chance of {', '.join(standings.close)}"
    title = verdict
    if standings.close and len(verdict) > LONGEST_TITLE:
        title = f"No clear winner: {best} is lowest, but within chance of others"
    marks = [Mark(kind="points", y="behind", below="reach", above="reach")]
    chart = Chart(title=title, x="model", y_title="Deviance above the lowest", marks=marks)

    curves = {name: RankCurves(ranking.rates, ranking.volume, ranking.actual) for name, ranking in rankings.items()}
    pages = [Page(tab="Comparison", chart=chart, tables=[table]).as_answer(), *_ranking_pages(curves)]
    if is_binary:
        pages += _classifier_pages(curves)
    if all(predictions.min() > 0 for predictions in expected.values()):
        totals = {name: rows.prior * predictions for name, predictions in expected.items()}
        for other in others:
            page = double_lift((best, other), totals[best], totals[other], rows.actual, volume, "Double lift")
            pages.append(_in_run_colours(page, list(expected), best, other))
    notes = [info(f"{verdict}.")]
    if not held_out:
        notes.append(warning("With no holdout, this judges the models on the rows they were fitted to. Hold some out."))
    metrics = _leader_metrics(standings, rankings[best].gini(is_binary), list(expected)[-1])
    return Findings(
        metrics=metrics, headlines=[Headline(key=figure.key) for figure in metrics], pages=pages, notes=notes
    )


def _leader_metrics(standings: Standings, gini: float, flat_name: str) -> list[Metric]:
    flat_deviance = standings.deviances[standings.names.index(flat_name)]
    explained = 1 - standings.deviances[0] / (flat_deviance or np.nan)
    return [
        metric("leader", "Lowest deviance", "text", standings.names[0]),
        metric("leader_deviance_explained", "Its deviance explained", "percent", explained),
        metric("leader_gini", "Its Gini", "factor", gini),
        metric("close_behind", "Others within chance of it", "count", len(standings.close)),
    ]


def _in_run_colours(page: Page, runs: list[str], first: str, second: str) -> Page:
    """A double lift whose two lines have the colours that their runs have on the other pages."""
    assert page.chart is not None
    colours = {
        "first": {"run": first, "palette_place": runs.index(first)},
        "second": {"run": second, "palette_place": runs.index(second)},
    }
    marks = [mark.model_copy(update=colours.get(mark.y)) for mark in page.chart.marks]
    return page.model_copy(update={"chart": page.chart.model_copy(update={"marks": marks})})


def _standing_columns(standings: Standings) -> list[Column]:
    verdicts = ["Lowest deviance"]
    for name in standings.names[1:]:
        verdicts.append("Not clearly behind" if name in standings.close else "Clearly behind")
    return [
        column("model", "Model", "text", standings.names),
        column("verdict", "Verdict", "text", verdicts),
        column("deviance", "Deviance", "number", standings.deviances),
        column("behind", "Above the lowest", "number", standings.behind),
        column("reach", "95% margin, paired", "number", standings.margins),
    ]


def _measure_columns(
    names: list[str], expected: dict[str, Array], rankings: dict[str, Ranking], rows: Portfolio, is_binary: bool
) -> list[Column]:
    squared_errors = [np.average((rows.response - expected[name]) ** 2, weights=rows.prior) for name in names]
    balances = [rows.actual.sum() / (rows.prior @ expected[name]) for name in names]
    columns = [
        column("mse", "Mean squared error", "number", squared_errors),
        column("gini", "Gini", "factor", [rankings[name].gini(is_binary) for name in names]),
        column("actual_over_expected", "Actual / expected", "factor", balances),
    ]
    if is_binary:
        wrong = [misclassified(expected[name], rows.response, rows.prior) for name in names]
        columns.append(column("auc", "AUC", "factor", [rankings[name].auc() for name in names]))
        columns.append(column("misclassification", "Misclassified at 0.5", "percent", wrong))
    return columns


def _ranking_pages(curves: dict[str, RankCurves]) -> list[Page]:
    share = "Share of exposure, lowest predictions first"
    deciles = column("x", share, "percent", (DECILES[1:] + DECILES[:-1]) / 2)
    percentiles = column("x", share, "percent", PERCENTILES)
    lift = {name: curve.lift() for name, curve in curves.items()}
    calibration = {name: curve.calibration() for name, curve in curves.items()}
    lorenz = {name: curve.lorenz() for name, curve in curves.items()}
    return [
        _overlay("lift", "Lift", "Lift: steeper is better", "Actual rate", deciles, lift),
        _overlay(
            "calibration",
            "Calibration",
            "Calibration: actual over expected should be 1",
            "Actual / expected",
            deciles,
            calibration,
            ideal=np.ones(len(DECILES) - 1),
        ),
        _overlay(
            "lorenz", "Lorenz", "Lorenz curves: lower is better", "Share of the actual total", percentiles, lorenz
        ),
    ]


def _classifier_pages(curves: dict[str, RankCurves]) -> list[Page]:
    false_positives = column("x", "False positive rate", "percent", PERCENTILES)
    recall = column("x", "Recall", "percent", PERCENTILES[1:])
    roc = {name: curve.roc() for name, curve in curves.items()}
    precision = {name: curve.precision() for name, curve in curves.items()}
    return [
        _overlay("roc", "ROC", "ROC curves", "True positive rate", false_positives, roc),
        _overlay("precision_recall", "Precision-recall", "Precision against recall", "Precision", recall, precision),
    ]


def _overlay(
    key: str, tab: str, title: str, y_title: str, x: Column, series: dict[str, Array], ideal: Array | None = None
) -> Page:
    """A line for each run, in its own colour. The yardsticks are dashed: the last run, which is flat, and any ideal."""
    lines = list(series.items())
    if ideal is not None:
        lines.append(("Perfect", ideal))
    columns = [x]
    marks = []
    for number, (name, values) in enumerate(lines):
        columns.append(column(f"model_{number}", name, "factor", values))
        kind: MarkKind = "line" if number < len(series) - 1 else "dashed"
        marks.append(
            Mark(kind=kind, y=f"model_{number}", run=name if number < len(series) else "", palette_place=number)
        )
    chart = Chart(title=title, x=x.key, y_title=y_title, marks=marks)
    return Page(tab=tab, chart=chart, tables=[Table(key=key, title=title, columns=columns)])
