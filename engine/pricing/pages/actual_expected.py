"""The figures and charts of actual against expected that every portfolio model gets."""

from dataclasses import replace

import numpy as np

from engine.core.arrays import Array, ratio
from engine.core.results import Chart, Column, LevelTotals, Mark, Metric, Page, Table, column, finite, metric
from engine.data.predictors import Predictor, band_starts, banded, largest_levels
from engine.pricing.model import Task
from engine.pricing.pages.long_factors import MOST_LEVELS, sorted_if_long
from engine.pricing.pages.roc import roc_page
from engine.pricing.validation.diagnostics import Scored

FACTORS_TAB = "Factors"
LIFT_TAB = "Lift"
# A predictor's table is keyed by one of these and its name: for the fitted rows, and the held-out ones.
FACTOR_KEYS = ("factor:", "holdout_factor:")
# With more than this, a predictor's page is drawn only when it is opened or exported.
MANY_PREDICTORS = 50


def row_metrics(scored: Scored, flat_eta: float) -> list[Metric]:
    """The figures of the fitted or the held-out rows."""
    key = "holdout_" if scored.held_out else ""
    rows = "Held-out" if scored.held_out else "Fitted"
    is_binary = scored.family.is_binary
    is_rate = scored.portfolio.exposure is not None and not is_binary
    actual = scored.portfolio.actual.sum()
    expected = scored.expected_total.sum()

    metrics = [metric(f"{key}rows", f"{rows} rows", "count", len(scored.portfolio))]
    if is_rate:
        metrics.append(metric(f"{key}exposure", f"{rows} exposure", "money", scored.volume.sum()))
    metrics.append(metric(f"{key}actual", f"{rows} actual", "money", actual))
    metrics.append(metric(f"{key}expected", f"{rows} expected", "money", expected))
    if is_rate:
        rate = expected / scored.volume.sum()
        metrics.append(metric(f"{key}rate", f"{rows} expected per unit of exposure", "rate", rate))
    metrics += [
        metric(f"{key}actual_over_expected", f"{rows} actual / expected", "factor", actual / (expected or np.nan)),
        *deviance_metrics(scored.deviance(), scored.null_deviance(flat_eta), scored.held_out),
        metric(f"{key}gini", f"{rows} Gini", "factor", scored.ranking.gini(is_binary)),
    ]
    if is_binary:
        metrics.append(metric(f"{key}auc", f"{rows} AUC", "factor", scored.ranking.auc()))
    return metrics


def deviance_metrics(deviance: float, flat_deviance: float, held_out: bool) -> list[Metric]:
    """The model's, the flat model's, and the share of that which the model explains."""
    key = "holdout_" if held_out else ""
    rows = "Held-out" if held_out else "Fitted"
    explained = 1 - deviance / (flat_deviance or np.nan)
    return [
        metric(f"{key}deviance", f"{rows} deviance", "number", deviance),
        metric(f"{key}null_deviance", f"{rows} deviance of the flat model", "number", flat_deviance),
        metric(f"{key}deviance_explained", f"{rows} deviance explained", "percent", explained),
    ]


def common_pages(task: Task, sets: list[Scored]) -> list[Page]:
    """`sets` are the fitted rows, then any held-out ones. The last are the fairest test, so their pages lead."""
    judged = sets[-1]
    pages = []
    if judged.family.is_binary and np.isfinite(judged.ranking.auc()):
        threshold = task.recipe.split.threshold
        if threshold is None:
            # Half would call nobody a yes where yes is rare.
            threshold = float(task.portfolio.actual.sum() / task.portfolio.prior.sum())
        pages.append(roc_page(judged.ranking, judged.name, threshold))
    factors = [(scored, predictor) for scored in reversed(sets) for predictor in scored.portfolio.predictors]
    pages += task.progress.in_parts(lambda factor: _factor_page(task, *factor), factors, len(task.portfolio))
    pages.append(_lift_page(task, judged).as_answer())
    return pages + [_lift_page(task, scored) for scored in sets[:-1]]


def factor_page_name(name: str, scored: Scored) -> str:
    """The name of a predictor's page under Factors."""
    return f"{name}, {scored.name}"


def _factor_page(task: Task, scored: Scored, predictor: Predictor) -> Page:
    volume = predictor.totals(scored.volume)
    # Banding works on one row for each value that is present.
    present = np.flatnonzero(volume > 0)
    volume = volume[present]
    distinct = replace(predictor, codes=present)
    shown = largest_levels(banded(distinct, volume), volume, MOST_LEVELS)
    totals = _totals(
        task,
        volume=shown.totals(volume),
        actual=shown.totals(predictor.totals(scored.portfolio.actual)[present]),
        expected=shown.totals(predictor.totals(scored.expected_total)[present]),
    )
    name = predictor.name
    columns = [column("level", name, "text", shown.levels)]
    if predictor.values is not None:
        # A double-click finds the rows behind a band by its start.
        columns.append(column("start", "From", "number", band_starts(distinct, shown)).hidden())
    levels = _levels(scored, f"factor:{name}", f"Actual and expected by {name}", columns)
    page = Page(tab=FACTORS_TAB, name=factor_page_name(name, scored), tables=[levels], undrawn=totals)
    return page if len(scored.portfolio.predictors) > MANY_PREDICTORS else drawn(page)


def _lift_page(task: Task, scored: Scored) -> Page:
    ranking = scored.ranking
    bands = ranking.bands()
    totals = _totals(
        task,
        volume=np.bincount(bands, ranking.volume),
        actual=np.bincount(bands, ranking.actual),
        expected=np.bincount(bands, ranking.volume * ranking.rates),
    )
    numbers = column("level", "Band of prediction, lowest first", "text", map(str, range(1, bands.max() + 2)))
    levels = _levels(scored, "lift", "Lift", [numbers])
    return drawn(Page(tab=LIFT_TAB, name=scored.name.capitalize(), tables=[levels], undrawn=totals))


def _totals(task: Task, volume: Array, actual: Array, expected: Array) -> LevelTotals:
    return LevelTotals(
        volume_title=task.volume_title,
        rate_title=task.rate_title,
        volume=finite(volume),
        actual=finite(actual),
        expected=finite(expected),
    )


def _levels(scored: Scored, key: str, title: str, columns: list[Column]) -> Table:
    if scored.held_out:
        key = f"holdout_{key}"
    return Table(key=key, title=f"{title}, {scored.name}", columns=columns)


def drawn(page: Page) -> Page:
    """Any page as it is shown. One that holds only its totals gains its figures and its chart."""
    totals = page.undrawn
    if totals is None:
        return page
    volume = np.array(totals.volume, float)
    actual = np.array(totals.actual, float)
    expected = np.array(totals.expected, float)
    rate = totals.rate_title.lower()
    levels, *starts = page.tables[0].columns
    columns = [
        levels,
        column("exposure", totals.volume_title, "money", volume, volume.sum()),
        column("actual", "Actual total", "money", actual, actual.sum()),
        column("expected", "Expected total", "money", expected, expected.sum()),
        _ratio_column("actual_rate", f"Actual {rate}", actual, volume),
        _ratio_column("expected_rate", f"Expected {rate}", expected, volume),
        _ratio_column("actual_over_expected", "Actual / expected", actual, expected),
        *starts,
    ]
    table = page.tables[0].model_copy(update={"columns": columns})
    if not starts:
        table = sorted_if_long(table, "expected_rate")
    marks = [
        Mark(kind="bars", y="exposure", backdrop=True),
        Mark(kind="line", y="expected_rate"),
        Mark(kind="points", y="actual_rate"),
    ]
    chart = Chart(title=table.title, x="level", y_title=totals.rate_title, marks=marks)
    return page.model_copy(update={"chart": chart, "tables": [table], "undrawn": None})


def _ratio_column(key: str, title: str, top: Array, bottom: Array) -> Column:
    return column(key, title, "rate", ratio(top, bottom), top.sum() / (bottom.sum() or np.nan))
