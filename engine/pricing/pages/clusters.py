"""The pages of Clusters: how many to choose, and a profile of each."""

import numpy as np

from engine.core.arrays import Array
from engine.core.results import Chart, Handle, Mark, Page, Table, Tool, column
from engine.prepare.segments import Coordinate
from engine.pricing.learners.cluster_quality import Profiles

ADD = Tool(key="add", label="Add as a predictor", about="Add a step that puts each row's cluster in a column.")
# A mean this many standard deviations from the average has the strongest shade.
FULL_HEAT = 2


def counts_page(counts: list[int], silhouettes: list[float], within: list[float], chosen: int) -> Page:
    """The fit at each number of clusters, with a handle on the `chosen` row."""
    columns = [
        column("clusters", "Clusters", "count", counts),
        column("silhouette", "Mean silhouette", "factor", silhouettes),
        column("within", "Variance left within clusters", "factor", within),
    ]
    chart = Chart(
        title="How many clusters: look for a high silhouette, or an elbow",
        x="clusters",
        y_title="Silhouette and share of variance",
        marks=[Mark(kind="line", y="silhouette"), Mark(kind="line", y="within")],
        handle=Handle(label="Chosen", row=chosen, column="clusters", section="options", setting="clusters"),
    )
    table = Table(key="counts", title=chart.title, columns=columns)
    return Page(tab="How many", chart=chart, tables=[table], tools=[ADD])


def profiles_page(profiles: Profiles, coordinates: list[Coordinate], totals: dict[str, Array]) -> Page:
    """Each cluster's rows, its `totals` of some columns, and its means in the columns' own units."""
    items = []
    lines = []
    for means, (name, level, centre, scale) in zip(profiles.means, coordinates, strict=True):
        items.append(f"Share with {name} {level}" if level else f"Mean {name}")
        lines.append(means * scale + centre)
    columns = [column("item", "Item", "text", items)]
    for number, values in enumerate(np.array(lines).T, 1):
        columns.append(column(f"cluster_{number}", f"Cluster {number}", "number", values))
    table = Table(
        key="profiles",
        title="Cluster profiles: orange is above the average, and blue below",
        columns=columns,
        heat=np.pad(profiles.z_scores / FULL_HEAT, ((0, 0), (1, 0))).tolist(),
    )
    return Page(tab="Profiles", tables=[table, _sizes(profiles, totals)], tools=[ADD])


def _sizes(profiles: Profiles, totals: dict[str, Array]) -> Table:
    columns = [
        column("cluster", "Cluster", "text", map(str, range(1, len(profiles.sizes) + 1))),
        column("rows", "Rows", "count", profiles.sizes, profiles.sizes.sum()),
    ]
    for name, sums in totals.items():
        columns.append(column(f"total:{name}", name, "money", sums, sums.sum()))
    return Table(key="cluster_sizes", title="The size of each cluster", columns=columns)


def clusters_shown(page: Page) -> int:
    """The number of clusters that either page stands at."""
    table = page.tables[0]
    if page.chart and page.chart.handle:
        return int(table["clusters"].values[page.chart.handle.row] or 0)
    return len(table.columns) - 1
