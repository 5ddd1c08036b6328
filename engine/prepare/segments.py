"""Steps that turn clusters and principal components into columns."""

from typing import Literal, Self

import numpy as np
import pandas as pd

from engine.core.arrays import Array
from engine.core.errors import InputError, listing
from engine.core.recipe import Names, setting
from engine.data.dataset import Dataset
from engine.data.portfolio import read_predictors
from engine.prepare.context import StepContext
from engine.prepare.step import Step
from engine.pricing.learners.features import Scaling

Method = Literal["k_means", "hierarchical"]
# A column, its level (empty for a number), and the centre and scale of a number.
Coordinate = tuple[str, str, float, float]
SAMPLE_ROWS = {"k_means": 20_000, "hierarchical": 3_000, "components": 100_000}


def coordinates_of(dataset: Dataset, columns: tuple[str, ...], rows: Array) -> list[Coordinate]:
    """By name, so that next quarter's file is placed in the same space."""
    if not columns:
        raise InputError("Choose the columns to work on.", "columns")
    predictors = [predictor.take(rows) for predictor in read_predictors(dataset, columns, ())]
    scaling = Scaling.learn(predictors)
    coordinates: list[Coordinate] = []
    for predictor, centre, scale, flags in zip(predictors, scaling.centres, scaling.scales, scaling.flags, strict=True):
        if predictor.values is None:
            coordinates += [(predictor.name, predictor.levels[code], 0.0, 1.0) for code in flags]
        else:
            coordinates.append((predictor.name, "", centre, scale))
    return coordinates


def points_of(dataset: Dataset, coordinates: list[Coordinate] | tuple[Coordinate, ...], rows: Array) -> Array:
    """A missing number sits at the centre."""
    names = tuple(dict.fromkeys(name for name, *_ in coordinates))
    predictors = {predictor.name: predictor.take(rows) for predictor in read_predictors(dataset, names, ())}
    parts = []
    for name, level, centre, scale in coordinates:
        predictor = predictors[name]
        if predictor.values is None:
            by_code = (np.array(predictor.levels) == level).astype(float)
        else:
            by_code = np.nan_to_num((predictor.values - centre) / scale)
        parts.append(by_code[predictor.codes])
    return np.column_stack(parts)


def sample_of(rows: Array, purpose: str) -> Array:
    """Some of the rows, which keep the order that they are given in."""
    places = np.random.default_rng(0).permutation(len(rows))[: SAMPLE_ROWS[purpose]]
    return rows[np.sort(places)]


def cluster_centres(points: Array, method: Method, counts: list[int]) -> list[Array]:
    """For each number of clusters, largest cluster first."""
    from scipy.cluster.hierarchy import fcluster, linkage
    from sklearn.cluster import KMeans
    from threadpoolctl import threadpool_limits

    if max(counts) > len(np.unique(points, axis=0)):
        raise InputError(f"There are fewer than {max(counts)} different rows. Ask for fewer clusters.", "clusters")
    if method == "hierarchical":
        tree = linkage(points, "ward")
        labellings = [fcluster(tree, count, "maxclust") - 1 for count in counts]
    else:
        # Sums in a fixed order give the same clusters on any computer.
        with threadpool_limits(1):
            labellings = [KMeans(count, n_init=4, random_state=0).fit_predict(points) for count in counts]
    return [_centres(points, labels) for labels in labellings]


def _centres(points: Array, labels: Array) -> Array:
    sizes = np.bincount(labels)
    largest_first = np.argsort(-sizes, kind="stable")
    return np.array([points[labels == cluster].mean(axis=0) for cluster in largest_first if sizes[cluster]])


def nearest(points: Array, centres: Array) -> Array:
    """Each point's closest centre. Of |x - c|^2 = |x|^2 - 2 x.c + |c|^2, the first term is the same for all."""
    return np.asarray(((centres**2).sum(axis=1) - 2 * points @ centres.T).argmin(axis=1))


def principal_axes(points: Array) -> tuple[Array, Array]:
    """The variance along each axis, and its loadings, signed so that the largest is positive."""
    from sklearn.decomposition import PCA

    found = PCA(svd_solver="covariance_eigh").fit(points)
    return found.explained_variance_, found.components_


class Spatial(Step):
    columns: Names = setting("Columns", "Numbers are scaled to standard deviations.", picks="columns", guess="any")
    coordinates: tuple[Coordinate, ...] = setting("Coordinates", "Learned from the training rows.", (), picks="kept")

    def reads(self) -> list[str]:
        return list(self.columns)

    def _points(self, context: StepContext) -> Array:
        return points_of(context.dataset, self.coordinates, np.arange(len(context.parents)))


class Cluster(Spatial):
    """Puts each row in the nearest of some clusters, which can then be a predictor."""

    title = "Add clusters"

    method: Method = setting("Method", "Hierarchical is Ward's.", "k_means")
    clusters: int = setting("Clusters", "How many.", 4, ge=2, le=100)
    name: str = setting("New column", "Its name.", "Cluster", min_length=1)
    centres: tuple[tuple[float, ...], ...] = setting("Centres", "Learned from the training rows.", (), picks="kept")

    def describe(self) -> str:
        return f"{self.name}: {self.clusters} clusters of {listing(self.columns)}"

    def writes(self) -> list[str]:
        return [self.name]

    def learn(self, context: StepContext) -> Self:
        if self.centres:
            return self
        rows = sample_of(context.training_rows(), self.method)
        coordinates = coordinates_of(context.dataset, self.columns, rows)
        (centres,) = context.progress.wait_for(
            lambda: cluster_centres(points_of(context.dataset, coordinates, rows), self.method, [self.clusters])
        )
        return self.but(coordinates=coordinates, centres=centres.tolist())

    def apply(self, context: StepContext) -> None:
        labels = pd.Index([f"Cluster {at + 1}" for at in range(len(self.centres))])
        clusters = nearest(self._points(context), np.array(self.centres))
        context.put_new(self.name, pd.Categorical.from_codes(clusters, labels), "name")


class Component(Spatial):
    """Adds the first principal components of some columns, as PC1, PC2 and so on."""

    title = "Add components"

    components: int = setting("Components", "How many.", 2, ge=1, le=50)
    loadings: tuple[tuple[float, ...], ...] = setting("Loadings", "Learned from the training rows.", (), picks="kept")

    def describe(self) -> str:
        return f"{self.components} principal components of {listing(self.columns)}"

    def writes(self) -> list[str]:
        return [f"PC{at + 1}" for at in range(self.components)]

    def learn(self, context: StepContext) -> Self:
        if self.loadings:
            return self
        rows = sample_of(context.training_rows(), "components")
        coordinates = coordinates_of(context.dataset, self.columns, rows)
        _, loadings = principal_axes(points_of(context.dataset, coordinates, rows))
        return self.but(coordinates=coordinates, loadings=loadings[: self.components].tolist())

    def apply(self, context: StepContext) -> None:
        for name, scores in zip(self.writes(), np.array(self.loadings) @ self._points(context).T, strict=False):
            context.put_new(name, scores, "components")
