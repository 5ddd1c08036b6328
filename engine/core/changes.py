"""A result's figures beside those of the result that it replaces."""

from collections.abc import Sequence
from itertools import takewhile

import numpy as np

from engine.core.arrays import ratio
from engine.core.formats import format_for
from engine.core.results import Cell, Column, Context, Findings, Meaning, Metric, Page, Table, column

# The tables worth comparing, and the figure in each.
COMPARED = {
    "coefficients": "estimate",
    "origins": "ultimate",
    "factors": "factor",
    "segments": "ultimate",
    "importance": "importance",
}
TITLES = {
    "coefficients": "Coefficients",
    "origins": "Ultimates by origin",
    "factors": "Selected factors",
    "segments": "Ultimates by segment",
    "importance": "Variable importance",
}
# The metrics that are told after each refit, and their names there. A reserve keeps its own title.
WATCHED = {
    "deviance": "deviance",
    "aic": "AIC",
    "cv_deviance": "cross-validated deviance",
    "holdout_deviance": "held-out deviance",
    "base_rate": "base rate",
    "reserve": None,
    "reserve_se": "standard error",
}
ROUNDING = 1e-9
TAB = "Changes"
SUMMARY = "summary"
# The label of the assumption that says when a result was made.
STAMP = "Run"
# The keys of a rate review's tables of models and of base rates.
MODELS = "risk_premium_models"
BASE_RATES = "base_rates"
# What the table of models lists for one with no factors.
FLAT = "Flat"
# A column has one format, so metrics of unlike size are listed apart: each table's key and title, by its meaning.
METRIC_TABLES: dict[Meaning, tuple[str, str]] = {
    "money": ("metrics", "Results"),
    "factor": ("small_metrics", "Factors and rates"),
    "percent": ("share_metrics", "Percentages"),
}
# A number below this needs its decimals.
SMALL = 100
# The cells that say what a row is of, such as its term and level.
RowName = tuple[Cell, ...]


def changes(old: Findings, new: Findings) -> Findings:
    """The Changes tab, after a rerun on other data."""
    pages = []
    if summary := _review_summary(old, new):
        pages.append(Page(tab=TAB, name="What changed", tables=[summary]))
    if metric_tables := _metric_tables(old, new):
        pages.append(Page(tab=TAB, name="Results", tables=metric_tables))
    old_tables = {table.key: table for page in old.pages for table in page.tables}
    for page in new.pages:
        for table in page.tables:
            if table.key in COMPARED and table.key in old_tables:
                compared = _compared_table(old_tables[table.key], table)
                name = TITLES[table.key]
                pages.append(Page(tab=TAB, name=name, tables=[compared], context=_context(page)))
    return Findings(pages=pages)


def is_record(page: Page) -> bool:
    """Whether it is one of those pages, whose figures cannot follow an edit in a workbook."""
    keys = [SUMMARY, *COMPARED, *(key for key, _ in METRIC_TABLES.values())]
    return page.tables[0].key in [f"changes:{key}" for key in keys]


def in_brief(new: Findings, old: Findings) -> str:
    """One line on how the main figures moved, or nothing if they did not."""
    before = {metric.key: metric.value for metric in old.metrics}
    moves = []
    for metric in new.metrics:
        was = before.get(metric.key)
        if metric.key not in WATCHED or not isinstance(metric.value, float) or not isinstance(was, float):
            continue
        change = metric.value - was
        if abs(change) > ROUNDING * abs(was):
            decimals = 0 if abs(change) >= 1000 else 2
            moves.append(f"{WATCHED[metric.key] or metric.title} {change:+z,.{decimals}f}")
    return f"Since the last fit: {', '.join(moves)}" if moves else ""


def _review_summary(old: Findings, new: Findings) -> Table | None:
    """For a rate review: the assumptions that changed, the factors that entered or left a model, and the answer."""
    old_tables = {table.key: table for page in old.pages for table in page.tables}
    new_tables = {table.key: table for page in new.pages for table in page.tables}
    if MODELS not in old_tables or MODELS not in new_tables:
        return None
    rows = []
    assumed = dict(old.assumptions)
    for item, text in new.assumptions:
        if item != STAMP and assumed.get(item, text) != text:
            rows.append((item, f"Now {text}. It was {assumed[item]}."))
    rated_by = _factors_by_model(old_tables[MODELS])
    for model, factors in _factors_by_model(new_tables[MODELS]).items():
        if moves := entered_and_left(rated_by.get(model, []), factors):
            rows.append((model, moves))
    before = {metric.key: metric.value for metric in old.metrics}
    for figure in new.figures():
        now = figure.metric
        rows.append((figure.title, _from_to(now.meaning, before.get(now.key), now.value)))
    if BASE_RATES in old_tables and BASE_RATES in new_tables:
        charged = _by_row(old_tables[BASE_RATES], "charged")
        for perils, rate in _by_row(new_tables[BASE_RATES], "charged").items():
            rows.append((f"Base rate of {perils[0]}", _from_to("money", charged.get(perils), rate)))
    columns = [
        column("item", "Item", "text", [item for item, _ in rows]),
        column("change", "Change", "text", [change for _, change in rows]),
    ]
    return Table(key=f"changes:{SUMMARY}", title="What changed, and its effect", columns=columns)


def _factors_by_model(models: Table) -> dict[str, list[str]]:
    factors = {}
    for row in range(models.rows):
        name = f"{models['peril'].values[row]} {str(models['measure'].values[row]).lower()}"
        listed = str(models["factors"].values[row])
        factors[name] = [] if listed == FLAT else listed.split(", ")
    return factors


def entered_and_left(old: Sequence[str], new: Sequence[str]) -> str:
    """Such as "Use entered. Area left.", or nothing if the factors are the same."""
    sentences = []
    if entered := [name for name in new if name not in old]:
        sentences.append(f"{', '.join(entered)} entered.")
    if left := [name for name in old if name not in new]:
        sentences.append(f"{', '.join(left)} left.")
    return " ".join(sentences)


def _from_to(meaning: Meaning, old: Cell, new: Cell) -> str:
    style = format_for(meaning, [old, new])
    if old is None:
        return f"Now {style.text(new)}"
    if style.text(old) == style.text(new):
        return f"Still {style.text(new)}"
    return f"From {style.text(old)} to {style.text(new)}"


def _context(page: Page) -> Context | None:
    """What a page's figures are of, without the totals that are kept in sight while it is edited."""
    if page.context:
        return page.context.model_copy(update={"figures": ""})
    return Context(segment=page.scope) if page.scope else None


def _metric_tables(old: Findings, new: Findings) -> list[Table]:
    before = _numbers(old)
    after = _numbers(new)
    tables = []
    for meaning, (key, title) in METRIC_TABLES.items():
        names = [name for name, metric in (after | before).items() if _listed_as(metric) == meaning]
        if names:
            old_values = [before[name].value if name in before else None for name in names]
            new_values = [after[name].value if name in after else None for name in names]
            items = column("item", "Item", "text", names)
            tables.append(_old_and_new(key, title, items, meaning, old_values, new_values))
    return tables


def _numbers(findings: Findings) -> dict[str, Metric]:
    """The metrics that are figures of the data, by their titles."""
    numbers = [metric for metric in findings.metrics if isinstance(metric.value, int | float)]
    return {metric.title: metric for metric in numbers if metric.key != "fit_seconds"}


def _listed_as(metric: Metric) -> Meaning:
    if metric.meaning == "percent":
        return "percent"
    if metric.meaning in ("money", "count") or abs(float(metric.value or 0)) >= SMALL:
        return "money"
    return "factor"


def _compared_table(old: Table, new: Table) -> Table:
    figure = COMPARED[new.key]
    before = _by_row(old, figure)
    after = _by_row(new, figure)
    rows = list(after | before)
    naming = _naming_columns(new)
    if naming[0].meaning == "text":
        names = [" ".join(str(label) for label in row if label is not None) for row in rows]
    else:
        # Ages, which the two valuations need not share.
        rows.sort(key=lambda row: float(row[0] or 0))
        names = [f"{row[0]:g}" for row in rows]
    items = column("item", ", ".join(labels.title for labels in naming), "text", names)
    old_values = [before.get(row) for row in rows]
    new_values = [after.get(row) for row in rows]
    return _old_and_new(new.key, TITLES[new.key], items, new[figure].meaning, old_values, new_values)


def _naming_columns(table: Table) -> list[Column]:
    """The text columns that it opens with, or else its first. Later ones hold remarks."""
    leading = list(takewhile(lambda labels: labels.meaning == "text", table.shown_columns))
    return leading or table.shown_columns[:1]


def _by_row(table: Table, figure: str) -> dict[RowName, Cell]:
    names = zip(*(labels.values for labels in _naming_columns(table)), strict=True)
    return dict(zip(names, table[figure].values, strict=True))


def _old_and_new(key: str, title: str, items: Column, meaning: Meaning, old: list[Cell], new: list[Cell]) -> Table:
    before = np.array(old, float)
    after = np.array(new, float)
    change = after - before
    # A speck of rounding would set the decimals of the whole column.
    change[np.abs(change) <= ROUNDING * np.abs(before)] = 0
    columns = [
        items,
        column("old", "Old", meaning, before),
        column("new", "New", meaning, after),
        column("change", "Change", meaning, change),
        column("relative", "Relative change", "percent", ratio(change, np.abs(before))),
    ]
    return Table(key=f"changes:{key}", title=f"{title}, old and new", columns=columns)
