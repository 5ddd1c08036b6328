"""Each factor's chart with the last fit's relativities behind it."""

import numpy as np

from engine.core.arrays import Array
from engine.core.results import Findings, Mark, Page, Table, column


def with_ghosts(new: Findings, old: Findings) -> Findings:
    """`old` is the fit that `new` replaces."""
    earlier = {page.tables[0].key: page.tables[0] for page in old.pages if _charts_relativities(page)}
    pages = []
    for page in new.pages:
        if _charts_relativities(page) and page.tables[0].key in earlier:
            pages.append(_with_ghost(page, earlier[page.tables[0].key]))
        else:
            pages.append(page)
    return new.model_copy(update={"pages": pages})


def _charts_relativities(page: Page) -> bool:
    return page.chart is not None and page.tables[0].key.startswith("relativities:")


def _with_ghost(page: Page, earlier: Table) -> Page:
    assert page.chart is not None
    table = page.tables[0]
    ghost = column(
        "previous", "Previous fit", "factor", _restated(_earlier_relativities(table, earlier), table, earlier)
    )
    marks = [*page.chart.marks, Mark(kind="ghost", y="previous", framed=False)]
    table = table.model_copy(update={"columns": [*table.columns, ghost]})
    return page.model_copy(
        update={"tables": [table, *page.tables[1:]], "chart": page.chart.model_copy(update={"marks": marks})}
    )


def _restated(previous: Array, table: Table, earlier: Table) -> Array:
    """Against the table's own base, so that a new base does not look like a change of price."""
    if not (table.has("base") and earlier.has("base")) or table["base"].values[0] == earlier["base"].values[0]:
        return previous
    is_base = np.array([group == table["base"].values[0] for group in table["group"].values])
    is_base &= np.isfinite(previous)
    if not is_base.any():
        return previous
    at_base = np.average(previous[is_base], weights=np.array(table["exposure"].values, float)[is_base])
    # Under a link that adds effects, the base has an effect of 0.
    if table["relativity"].values[int(is_base.argmax())] == 0:
        return np.asarray(previous - at_base)
    return np.asarray(previous / at_base)


def _earlier_relativities(table: Table, earlier: Table) -> Array:
    """At each row of the table. Bands may have moved, so they are matched by where they start."""
    relativities = earlier["relativity"].values
    if table.has("start") and earlier.has("start"):
        starts = np.array(table["start"].values, float)
        bands = np.searchsorted(np.array(earlier["start"].values, float), starts, "right") - 1
        return np.asarray(np.array(relativities, float)[np.maximum(bands, 0)])
    by_level = dict(zip(earlier["level"].values, relativities, strict=True))
    return np.array([by_level.get(level) for level in table["level"].values], float)
