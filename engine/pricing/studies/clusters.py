"""The Clusters menu entry."""

import numpy as np

from engine.core.model import Edit, option
from engine.core.recipe import Recipe
from engine.core.results import Findings, info, metric
from engine.data.roles import measures
from engine.prepare.segments import Method, cluster_centres, coordinates_of, nearest, points_of, sample_of
from engine.pricing.learners.cluster_quality import mean_silhouette, profiles_of, share_within
from engine.pricing.pages.answer import data_context
from engine.pricing.pages.clusters import clusters_shown, counts_page, profiles_page
from engine.pricing.study import Inquiry, Study
from engine.pricing.validation.outcome import Outcome
from engine.pricing.validation.row_keys import all_in_order

MOST_CLUSTERS = 10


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
        """Cluster a sample at each count, and profile all the rows at the chosen one."""
        dataset = inquiry.dataset
        progress = inquiry.progress
        sample = sample_of(all_in_order(dataset), self.method)
        coordinates = coordinates_of(dataset, inquiry.recipe.roles.predictors or (), sample)
        points = points_of(dataset, coordinates, sample)
        most = min(MOST_CLUSTERS, len(np.unique(points, axis=0)), len(sample) - 1)
        counts = sorted({*range(2, most + 1), self.clusters or 2})

        progress.report("Clustering")
        centres_by_count = progress.wait_for(lambda: cluster_centres(points, self.method, counts))
        labels_by_count = [nearest(points, centres) for centres in centres_by_count]
        silhouettes = progress.map(lambda labels: mean_silhouette(points, labels), labels_by_count)
        within = []
        for centres, labels in zip(centres_by_count, labels_by_count, strict=True):
            within.append(share_within(points, centres, labels))
        chosen = counts.index(self.clusters) if self.clusters else int(np.argmax(silhouettes))

        all_points = points_of(dataset, coordinates, np.arange(len(dataset.frame)))
        members = nearest(all_points, centres_by_count[chosen])
        clusters = len(centres_by_count[chosen])
        named = measures(dataset)
        totals = {}
        for name in (named.exposure, named.count, named.amount):
            if name:
                totals[name] = np.bincount(members, np.nan_to_num(dataset.numbers(name)), clusters)

        pages = [
            counts_page(counts, silhouettes, within, chosen),
            profiles_page(profiles_of(all_points, members, clusters), coordinates, totals),
        ]
        metrics = [
            metric("clusters", "Clusters", "count", counts[chosen]),
            metric("silhouette", "Mean silhouette", "factor", silhouettes[chosen]),
            metric("within", "Variance left within clusters", "percent", within[chosen]),
        ]
        notes = []
        if len(sample) < len(all_points):
            text = f"The clusters are found on a sample of {len(sample):,} rows, and every row joins the nearest."
            notes.append(info(text))
        findings = Findings(metrics=metrics, pages=pages, notes=notes, assumptions=self.assumptions())
        return Outcome(findings=findings + Findings(context=data_context(dataset)))

    def revise(self, recipe: Recipe, edit: Edit) -> Recipe:
        """Add the clusters on show as a step, in place of any earlier ones."""
        added = {
            "kind": "cluster",
            "columns": list(recipe.roles.predictors or ()),
            "method": self.method,
            "clusters": clusters_shown(edit.page),
        }
        kept = [step for step in recipe.steps if step["kind"] != "cluster"]
        return recipe.but(steps=[*kept, added])
