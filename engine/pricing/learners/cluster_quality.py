"""How well clusters separate their points, and what each cluster is like."""

from dataclasses import dataclass

import numpy as np

from engine.core.arrays import Array

SILHOUETTE_ROWS = 2_000


def mean_silhouette(points: Array, labels: Array) -> float:
    """Rousseeuw (1987), on a sample: the mean of (b - a) / max(a, b).

    a is a point's mean distance to the others in its cluster, and b to those in the nearest other cluster.
    """
    from sklearn.metrics import silhouette_score

    stride = len(points) // SILHOUETTE_ROWS + 1
    sampled = labels[::stride]
    if not 1 < len(set(sampled)) < len(sampled):
        return 0
    return float(silhouette_score(points[::stride], sampled))


def share_within(points: Array, centres: Array, labels: Array) -> float:
    """The sum of squares about the clusters' centres, over that about the mean."""
    return float(((points - centres[labels]) ** 2).sum() / (len(points) * points.var(axis=0).sum()))


@dataclass(frozen=True)
class Profiles:
    """The clusters' sizes, and their means by coordinate and cluster."""

    sizes: Array
    means: Array
    # The means' distances from that of all the points, in standard deviations.
    z_scores: Array


def profiles_of(points: Array, labels: Array, clusters: int) -> Profiles:
    """Describe each cluster by the mean of its points."""
    sizes = np.bincount(labels, minlength=clusters)
    means = np.array([np.bincount(labels, values, clusters) / np.maximum(sizes, 1) for values in points.T])
    deviations = np.maximum(points.std(axis=0), 1e-9)
    return Profiles(sizes=sizes, means=means, z_scores=(means - points.mean(axis=0)[:, None]) / deviations[:, None])
