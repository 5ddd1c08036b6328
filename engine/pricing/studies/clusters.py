import numpy as np

from engine.core.model import Edit, option
from engine.core.recipe import Recipe
from engine.core.results import Chart, Findings, Handle, Mark, Page, Table, Tool, column, info, metric
from engine.data.roles import measures
from engine.prepare.segments import Method, cluster_centres, coordinates_of, nearest, points_of, sample_of
from engine.pricing.study import Inquiry, Study
from engine.pricing.validation.outcome import Outcome
from engine.pricing.validation.row_keys import all_in_order

MOST_CLUSTERS = 10
SILHOUETTE_ROWS = 2_000
ADD = Tool(key="add", label="Add as a predictor", about="Add a step that puts each row's cluster in a column.")


class Clusters(Study):
    """Groups of similar rows, with a profile of each. Drag the line to choose how many.

    Use it to describe a portfolio by a few kinds of policy, or to make a predictor from them.

    In How many, look for the number after which the fit stops improving. Profiles describes each cluster.
    """

    title = "Clusters"
    menu = "Data"
    roles = ("predictors",)

    method: Method = option("k_means", "Method", "Hierarchical is Ward's.", advanced=False)
    clusters: int | None = option(None, "Clusters", "Automatic has the best silhouette.", advanced=False, ge=2, le=100)

    def study(self, inquiry: Inquiry) -> Outcome:
        from sklearn.metrics import silhouette_score

        dataset, everyone = inquiry.dataset, np.arange(len(inquiry.dataset.frame))
        rows = sample_of(all_in_order(dataset), self.method)
        coordinates = coordinates_of(dataset, inquiry.recipe.roles.predictors or (), rows)
        points = points_of(dataset, coordinates, rows)
        counts = sorted(
            {*range(2, min(MOST_CLUSTERS, len(np.unique(points, axis=0)), len(rows) - 1) + 1), self.clusters or 2}
        )
        inquiry.progress.report("Clustering")
        found = inquiry.progress.wait_for(lambda: cluster_centres(points, self.method, counts))
        labels, few = [nearest(points, own) for own in found], slice(None, None, len(rows) // SILHOUETTE_ROWS + 1)
        silhouettes = inquiry.progress.map(
            lambda own: silhouette_score(points[few], own[few]) if 1 < len(set(own[few])) < len(own[few]) else 0, labels
        )
        within = [
            ((points - centres[own]) ** 2).sum() / (len(points) * points.var(axis=0).sum())
            for centres, own in zip(found, labels, strict=True)
        ]
        at = counts.index(self.clusters) if self.clusters else int(np.argmax(silhouettes))
        columns = [
            column("clusters", "Clusters", "count", counts),
            column("silhouette", "Mean silhouette", "factor", silhouettes),
            column("within", "Variance left within clusters", "factor", within),
        ]
        handle = Handle(label="Chosen", row=at, column="clusters", section="options", setting="clusters")
        chart = Chart(
            title="How many clusters: look for a high silhouette, or an elbow",
            x="clusters",
            y_title="Silhouette and share of variance",
            marks=[Mark(kind="line", y="silhouette"), Mark(kind="line", y="within")],
            handle=handle,
        )
        points = points_of(dataset, coordinates, everyone)
        members, size, named = nearest(points, found[at]), len(found[at]), measures(dataset)
        sizes = np.bincount(members, minlength=size)
        means = np.array([np.bincount(members, own, size) / np.maximum(sizes, 1) for own in points.T])
        totals = {
            name: np.bincount(members, np.nan_to_num(dataset.numbers(name)), size)
            for name in (named.exposure, named.count, named.amount)
            if name
        }
        lines = [
            sizes,
            *totals.values(),
            *(own * scale + centre for own, (_, _, centre, scale) in zip(means, coordinates, strict=True)),
        ]
        items = [
            "Rows",
            *(f"Total {name}" for name in totals),
            *(f"Share with {name} {level}" if level else f"Mean {name}" for name, level, _, _ in coordinates),
        ]
        heat = (means - points.mean(axis=0)[:, None]) / np.maximum(points.std(axis=0), 1e-9)[:, None] / 2
        profiles = Table(
            key="profiles",
            title="Cluster profiles: orange is above the average, and blue below",
            columns=[
                column("item", "Item", "text", items),
                *(column(f"cluster_{n + 1}", f"Cluster {n + 1}", "number", np.array(lines)[:, n]) for n in range(size)),
            ],
            heat=np.pad(heat, ((1 + len(totals), 0), (1, 0))).tolist(),
        )
        pages = [
            Page(
                tab="How many",
                chart=chart,
                tables=[Table(key="counts", title=chart.title, columns=columns)],
                tools=[ADD],
            ),
            Page(tab="Profiles", tables=[profiles], tools=[ADD]),
        ]
        metrics = [
            metric("clusters", "Clusters", "count", counts[at]),
            metric("silhouette", "Mean silhouette", "factor", silhouettes[at]),
        ]
        notes = [
            info(f"The clusters are found on a sample of {len(rows):,} rows, and every row joins the nearest.")
        ] * (len(rows) < len(everyone))
        return Outcome(findings=Findings(metrics=metrics, pages=pages, notes=notes, assumptions=self.assumptions()))

    def revise(self, recipe: Recipe, edit: Edit) -> Recipe:
        table, chart = edit.page.tables[0], edit.page.chart
        count = table["clusters"].values[chart.handle.row] if chart and chart.handle else len(table.columns) - 1
        step = {
            "kind": "cluster",
            "columns": list(recipe.roles.predictors or ()),
            "method": self.method,
            "clusters": count,
        }
        return recipe.but(steps=[*(own for own in recipe.steps if own["kind"] != "cluster"), step])
