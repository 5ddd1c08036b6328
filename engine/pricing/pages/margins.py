"""How sure a classifier is of the right class."""

import numpy as np

from engine.core.arrays import Array
from engine.core.results import Chart, Guide, Mark, Page, Table, column

GRID_POINTS = 81


def margin_page(margins: Array, rows: str) -> Page:
    """A margin is the probability of the true class less the highest other. Below zero is a mistake."""
    grid = np.linspace(-1, 1, GRID_POINTS)
    shares = np.searchsorted(np.sort(margins), grid, "right") / len(margins)
    columns = [
        column("margin", "Margin", "number", grid),
        column("share", "Rows with at most this margin", "percent", shares),
    ]
    title = f"Margin distribution, {rows}"
    chart = Chart(
        title=title,
        x="margin",
        y_title="Share of rows",
        marks=[Mark(kind="line", y="share")],
        guides=[Guide(label="Right from here", x=0)],
    )
    return Page(tab="Margins", chart=chart, tables=[Table(key="margins", title=title, columns=columns)])
