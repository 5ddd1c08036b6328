"""Old and new figures side by side, after a rerun on other data."""

import numpy as np

from engine.core.arrays import ratio
from engine.core.results import Cell, Findings, Mark, Meaning, Page, Table, column

# The tables worth comparing, and the figures in them. Rows are matched by their text columns, or else the first.
COMPARED = {
    "coefficients": "estimate",
    "origins": "ultimate",
    "factors": "factor",
    "segments": "ultimate",
    "importance": "importance",
}
WATCHED = {
    "deviance": "deviance",
    "aic": "AIC",
    "cv_deviance": "cross-validated deviance",
    "holdout_deviance": "held-out deviance",
    "base_rate": "base rate",
    "reserve": "",
    "reserve_se": "standard error",
}
TAB = "Changes"


def _page(key: str, title: str, meaning: Meaning, old: dict[str, Cell], new: dict[str, Cell]) -> Page:
    labels = list(dict.fromkeys([*new, *old]))
    before, after = (np.array([figures.get(label) for label in labels], float) for figures in (old, new))
    columns = [
        column("item", "Item", "text", labels),
        column("old", "Old", meaning, before),
        column("new", "New", meaning, after),
        column("change", "Change", meaning, after - before),
        column("relative", "Relative change", "percent", ratio(after - before, np.abs(before))),
    ]
    return Page(
        tab=TAB, name=title, tables=[Table(key=f"changes:{key}", title=f"{title}, old and new", columns=columns)]
    )


def _figures(table: Table, key: str) -> dict[str, Cell]:
    labels = [own.values for own in table.columns if own.meaning == "text" and own.key != "note"] or [
        table.columns[0].values
    ]
    names = (" ".join(str(part) for part in parts if part is not None) for parts in zip(*labels, strict=True))
    return dict(zip(names, table[key].values, strict=True))


def changes(old: Findings, new: Findings) -> Findings:
    both = (old, new)
    metrics: list[dict[str, Cell]] = [
        {own.title: own.value for own in each.metrics if own.key != "fit_seconds" and own.value is not None}
        for each in both
    ]
    pages = [_page("metrics", "Results", "number", *metrics)] if metrics[1] else []
    tables = [{table.key: table for page in each.pages for table in page.tables} for each in both]
    for key, figure in COMPARED.items():
        if all(key in own for own in tables):
            table = tables[1][key]
            title = f"{table.title}: {table[figure].title.lower()}"
            pages.append(_page(key, title, table[figure].meaning, *(_figures(own[key], figure) for own in tables)))
    return Findings(pages=pages)


def with_ghosts(new: Findings, old: Findings) -> Findings:
    """Each factor's chart with the last fit's relativities behind it."""
    earlier = {page.name: page.tables[0] for page in old.pages if page.tab == "Relativities" and page.chart}
    pages = []
    for page in new.pages:
        if page.tab == "Relativities" and page.chart and page.name in earlier:
            table, before = page.tables[0], earlier[page.name]
            values = dict(zip(before["level"].values, before["relativity"].values, strict=True))
            ghost = np.array([values.get(level) for level in table["level"].values], float)
            if table.has("start") and before.has("start"):
                starts, wanted = (np.array(own["start"].values, float) for own in (before, table))
                ghost = np.array(before["relativity"].values, float)[
                    np.maximum(np.searchsorted(starts, wanted, "right") - 1, 0)
                ]
            table = table.model_copy(
                update={"columns": [*table.columns, column("previous", "Previous fit", "factor", ghost)]}
            )
            marks = [*page.chart.marks, Mark(kind="ghost", y="previous", framed=False)]
            page = page.model_copy(update={"tables": [table], "chart": page.chart.model_copy(update={"marks": marks})})
        pages.append(page)
    return new.model_copy(update={"pages": pages})


def in_brief(new: Findings, old: Findings) -> str:
    before, parts = {own.key: own.value for own in old.metrics}, []
    for own in new.metrics:
        if (
            own.key in WATCHED
            and isinstance(own.value, float)
            and isinstance(was := before.get(own.key), float)
            and abs(own.value - was) > 1e-9 * abs(was)
        ):
            parts.append(
                f"{WATCHED[own.key] or own.title} {own.value - was:+z,.{0 if abs(own.value - was) >= 1000 else 2}f}"
            )
    return f"Since the last fit: {', '.join(parts)}" if parts else ""
