"""Graduated terms: a relativity for each band or level, drawn towards its neighbours' and towards the average.

This is Whittaker's graduation in its Bayesian form (Kimeldorf and Jones 1967). The effects b have a normal prior whose
precision is strength * S / phi, which is the penalty strength * b'Sb / 2 on half the deviance.

    A number.  The step from band k to the next is gap_k * slope_k. Slopes have mean zero, and those a distance d
               apart have correlation rho^(d / 0.1). So the curve is smooth, and levels off where the data ends.
    Levels.    Effects k places apart have correlation rho^k. With rho = 0 it is Buhlmann and Straub's credibility.

Either is scaled so that the effects have a variance of 1. Merged levels share an effect and keep their members' prior.
"""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from engine.core.arrays import Array
from engine.data.predictors import MISSING, Predictor
from engine.pricing.glm.banding import gaps
from engine.pricing.glm.terms import NEW_LEVEL, Coding, Levels, Patterns

# The share of a number's range at which `correlation` is stated.
REACH = 0.1
SLOPE_CORRELATION = 0.6
# The prior variance of a missing number's effect, beside the curve's 1.
MISSING_VARIANCE = 2.0
# Keeps the covariance invertible where bands with hardly any exposure are all but tied.
NUGGET = 1e-9
# How many patterns a side of a smooth table has.
NUMBER_PATTERNS = 4
LEVEL_PATTERNS = 8


@dataclass(frozen=True)
class Scale:
    """A predictor's bands or levels that have exposure, in order and before any merging. Missing values come last."""

    names: list[str]
    volumes: Array
    # For a number: each band's mean value, and where each band after the first begins.
    means: Array | None = None
    edges: tuple[float, ...] = ()

    @classmethod
    def of(cls, coding: Coding, predictor: Predictor, volume: Array) -> "Scale":
        """From the predictor's rows, or cells that keep its bands apart."""
        level_of_code, names = Coding(predictor=coding.predictor, edges=coding.edges).by_code(predictor)
        volumes = np.bincount(level_of_code, predictor.totals(volume), len(names))
        seen = sorted(np.flatnonzero(volumes).tolist(), key=lambda at: names[at] == MISSING)
        seen_names = [names[at] for at in seen]
        if predictor.values is None:
            return cls(names=seen_names, volumes=volumes[seen])
        # From the edges alone, as merged cells no longer know their rows' values.
        all_edges = np.array(coding.edges or ())
        bands = [at for at in seen if names[at] != MISSING]
        edges = tuple(all_edges[at - 1].item() for at in bands[1:])
        return cls(names=seen_names, volumes=volumes[seen], means=_middles(all_edges)[bands], edges=edges)

    @property
    def ordered(self) -> int:
        """How many of the names have a place in the order."""
        return len(self.names) - (MISSING in self.names)

    def covariance(self, correlation: float | None) -> Array:
        """The prior covariance of the effects."""
        ordered = self.ordered
        covariance = np.eye(len(self.names))
        if self.means is None:
            places = np.arange(ordered)
            covariance[:ordered, :ordered] = (correlation or 0.0) ** np.abs(places[:, None] - places)
            return covariance
        covariance *= MISSING_VARIANCE
        if ordered > 1:
            volumes = self.volumes[:ordered]
            rho = SLOPE_CORRELATION if correlation is None else correlation
            covariance[:ordered, :ordered] = _curve_covariance(gaps(self.means, volumes), volumes / volumes.sum(), rho)
        return covariance

    def step_at(self, edge: float) -> Array:
        """Flags the bands from an edge upwards."""
        places = np.arange(len(self.names))
        return np.asarray((places > np.searchsorted(self.edges, edge)) & (places < self.ordered))


def _middles(edges: Array) -> Array:
    """The middle of each band. The open ones count as being as wide as their neighbours."""
    if len(edges) < 2:
        return np.arange(len(edges) + 1.0)
    bounds = np.concatenate([[2 * edges[0] - edges[1]], edges, [2 * edges[-1] - edges[-2]]])
    return np.asarray((bounds[1:] + bounds[:-1]) / 2)


def _curve_covariance(gaps: Array, shares: Array, correlation: float) -> Array:
    """Of the bands' effects about their mean. An effect is the sum of the steps below its band."""
    places = np.cumsum(gaps) - gaps / 2
    slopes = correlation ** (np.abs(places[:, None] - places) / REACH)
    sums = np.tri(len(shares), len(gaps), -1) * gaps
    centred = sums - shares @ sums
    covariance = centred @ slopes @ centred.T
    return np.asarray(covariance / (shares @ covariance.diagonal()) + NUGGET * np.eye(len(shares)))


def membership(term: Levels, names: list[str]) -> Array:
    """A row for each of some unmerged levels, which flags its column of the term. The base's members flag none."""
    group_of = {level: group for group, members in term.coding.groups.items() for level in members}
    column_of = {label: column for column, label in enumerate(term.labels)}
    columns = np.array([column_of.get(group_of.get(name, name), -1) for name in names])
    return np.asarray(columns[:, None] == np.arange(len(term.labels)), float)


def graduation_penalty(
    term: Levels, scale: Scale, correlation: float | None, jumps: tuple[float, ...] = (), fixed: Collection[str] = ()
) -> Array:
    """S for the term's columns. The intercept takes up any common shift, and a jump's step is free.

    A `fixed` relativity is a judgement and no evidence of its neighbours', so it is free too.
    """
    names = [*scale.names, NEW_LEVEL] if term.takes_new_levels else scale.names
    members = membership(term, names)
    free = [np.ones(len(names)), *(scale.step_at(edge).astype(float) for edge in jumps if scale.means is not None)]
    is_fixed = np.isin(term.labels, list(fixed))
    columns = np.column_stack([members, *free, members[:, is_fixed]])
    # Independent levels are already white, so thousands of them need no matrix of their own.
    if scale.means is not None or correlation:
        covariance = np.eye(len(names))
        covariance[: len(scale.names), : len(scale.names)] = scale.covariance(correlation)
        # A common variance makes the matrix invertible, and is integrated out below.
        columns = np.linalg.solve(np.linalg.cholesky(covariance + 1), columns)
    white, white_free = np.hsplit(columns, [len(term.labels)])
    penalised = white - white_free @ np.linalg.lstsq(white_free, white, rcond=None)[0]
    penalised[:, is_fixed] = 0
    return np.asarray(penalised.T @ penalised)


def patterns(coding: Coding, scale: Scale, correlation: float | None, jumps: tuple[float, ...]) -> Patterns:
    """The side of a smooth table: the leading principal components of the prior, weighted by exposure.

    Each averages zero, so the table leaves the main effects alone. They are sized so that a ridge gives the prior.
    """
    shares = scale.volumes / scale.volumes.sum()
    centring = np.eye(len(shares)) - shares
    is_number = scale.means is not None
    prior = scale.covariance(None if is_number else correlation)
    for edge in jumps if is_number else ():
        # Where the main effect jumps, the table may too. A jump counts for as much as all the smooth patterns.
        step = centring @ scale.step_at(edge)
        prior += np.outer(step, step) / (shares @ step**2 or 1)
    covariance = centring @ prior @ centring.T
    roots = np.sqrt(shares)
    variances, components = np.linalg.eigh(covariance * np.outer(roots, roots))
    count = min(NUMBER_PATTERNS + len(jumps) if is_number else LEVEL_PATTERNS, len(shares) - 1)
    leading = np.argsort(-variances, kind="stable")[:count]
    basis = components[:, leading] / roots[:, None] * np.sqrt(variances[leading] / variances[leading].sum())
    return Patterns(coding=coding, levels=scale.names, basis=basis)
