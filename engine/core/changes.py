"""A result's figures beside those of the result that it replaces."""

import numpy as np

from engine.core.arrays import ratio
from engine.core.results import Cell, Findings, Meaning, Page, Table, column

# The tables worth comparing, and the figure in each.
COMPARED = {
    "coefficients": "estimate",
    "origins": "ultimate",
    "factors": "factor",
    "segments": "ultimate",
    "importance": "importance",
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


def changes(old: Findings, new: Findings) -> Findings:
    """The Changes tab, after a rerun on other data."""
    pages = []
    if _metrics(new):
        pages.append(_page("metrics", "Results", "number", _metrics(old), _metrics(new)))
    old_tables = _tables(old)
    new_tables = _tables(new)
    for key, figure in COMPARED.items():
        if key in old_tables and key in new_tables:
            table = new_tables[key]
            title = f"{table.title}: {table[figure].title.lower()}"
            before = _figures(old_tables[key], figure)
            pages.append(_page(key, title, table[figure].meaning, before, _figures(table, figure)))
    return Findings(pages=pages)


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


def _metrics(findings: Findings) -> dict[str, Cell]:
    known = [metric for metric in findings.metrics if metric.value is not None]
    return {metric.title: metric.value for metric in known if metric.key != "fit_seconds"}


def _tables(findings: Findings) -> dict[str, Table]:
    return {table.key: table for page in findings.pages for table in page.tables}


def _figures(table: Table, key: str) -> dict[str, Cell]:
    """By each row's name: its text columns, or else its first."""
    naming = [labels for labels in table.columns if labels.meaning == "text" and labels.key != "note"]
    rows = zip(*(labels.values for labels in naming or table.columns[:1]), strict=True)
    names = [" ".join(str(label) for label in row if label is not None) for row in rows]
    return dict(zip(names, table[key].values, strict=True))


def _page(key: str, title: str, meaning: Meaning, old: dict[str, Cell], new: dict[str, Cell]) -> Page:
    labels = list(dict.fromkeys([*new, *old]))
    before = np.array([old.get(label) for label in labels], float)
    after = np.array([new.get(label) for label in labels], float)
    columns = [
        column("item", "Item", "text", labels),
        column("old", "Old", meaning, before),
        column("new", "New", meaning, after),
        column("change", "Change", meaning, after - before),
        column("relative", "Relative change", "percent", ratio(after - before, np.abs(before))),
    ]
    table = Table(key=f"changes:{key}", title=f"{title}, old and new", columns=columns)
    return Page(tab="Changes", name=title, tables=[table])
