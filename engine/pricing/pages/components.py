"""The pages of Principal components: scree plot, biplot and loadings. Loadings are by component and column."""

import numpy as np

from engine.core.arrays import Array
from engine.core.results import Chart, Mark, Page, Table, Tool, column

PLOTTED_ROWS = 600
MOST_ARROWS = 8
# The width and height of an arrow's name, as shares of the largest loading.
LABEL_SIZE = (0.3, 0.14)
ADD = Tool(key="add", label="Add as predictors", about="Add a step that puts the components in columns.")


def scree_page(shares: Array) -> Page:
    """Each component's share of the variance."""
    columns = [
        column("component", "Component", "count", range(1, len(shares) + 1)),
        column("share", "Share of the variance", "percent", shares),
        column("cumulative", "Cumulative", "percent", shares.cumsum()),
    ]
    marks = [Mark(kind="bars", y="share"), Mark(kind="line", y="cumulative")]
    chart = Chart(title="Scree plot", x="component", y_title="Share of the variance", marks=marks)
    return Page(tab="Scree", chart=chart, tables=[Table(key="scree", title="Scree", columns=columns)], tools=[ADD])


def biplot_page(names: list[str], loadings: Array, scores: Array, shares: Array) -> Page:
    """Rows as points and columns as arrows, on the first two components."""
    plotted = scores[:: len(scores) // PLOTTED_ROWS + 1]
    arrows = _legible_arrows(loadings)
    tip_x, tip_y = loadings[:, arrows] * np.abs(plotted).max() / np.hypot(*loadings).max()
    no_rows = np.full(len(plotted), np.nan)
    no_arrows = np.full(len(arrows), np.nan)
    origin = np.zeros(len(arrows))
    columns = [
        column("name", "Column", "text", [*(names[arrow] for arrow in arrows), *[None] * len(plotted)]),
        column("x", f"PC1 ({shares[0]:.0%})", "number", [*tip_x, *plotted[:, 0]]),
        column("from_x", "From", "number", [*origin, *no_rows]).hidden(),
        column("tip", "Columns", "number", [*tip_y, *no_rows]),
        column("from_y", "From", "number", [*origin, *no_rows]).hidden(),
        column("row", "Rows", "number", [*no_arrows, *plotted[:, 1]]),
    ]
    marks = [
        Mark(kind="points", y="row"),
        Mark(kind="links", y="tip", colour=1),
        Mark(kind="labels", y="tip", text="name", colour=1),
    ]
    chart = Chart(title="Biplot", x="x", y_title=f"PC2 ({shares[1]:.0%})", marks=marks, rising=True)
    return Page(tab="Biplot", chart=chart, tables=[Table(key="biplot", title="Biplot", columns=columns)], tools=[ADD])


def _legible_arrows(loadings: Array) -> list[int]:
    """The longest arrows. One whose name would cover another is left to the table of loadings."""
    arrows: list[int] = []
    for candidate in np.argsort(-np.hypot(*loadings)).tolist():
        gaps = np.abs(loadings[:, arrows].T - loadings[:, candidate]) / np.abs(loadings).max()
        overlaps = (gaps < LABEL_SIZE).all(axis=1).any()
        if len(arrows) < MOST_ARROWS and not overlaps:
            arrows.append(candidate)
    return arrows


def loadings_page(names: list[str], loadings: Array) -> Page:
    """The weight of each column in each component."""
    columns = [column("column", "Column", "text", names)]
    for number, weights in enumerate(loadings, 1):
        columns.append(column(f"pc{number}", f"PC{number}", "factor", weights))
    table = Table(key="loadings", title="Loadings", columns=columns, heat=np.pad(loadings.T, ((0, 0), (1, 0))).tolist())
    return Page(tab="Loadings", tables=[table], tools=[ADD])
