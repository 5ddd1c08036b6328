"""What makes codes alike, as a basis B with a row for each code. Their shared effect B a has covariance s^2 B B'."""

import numpy as np

from engine.core.arrays import Array
from engine.pricing.glm.curves import spread_out

MOST_PATTERNS = 150
# The ranges that are tried, as shares of the places' standard deviation.
RANGES = (0.2, 0.5, 1.2, 3.0)
# Up to this many codes, all the eigenvectors of their graph are quicker to find than a few.
DENSE_CODES = 1_000
# The values of kappa that are tried. The smaller, the further a code's influence reaches.
KAPPAS = (0.01, 0.1, 1.0)


def _matern(points: Array, knots: Array, reach: float) -> Array:
    """The Matérn correlation of order 3/2 at distance d: (1 + r) exp(-r), with r = sqrt(3) d / range."""
    from scipy.spatial.distance import cdist

    scaled = np.sqrt(3) * cdist(points, knots) / reach
    return np.asarray((1 + scaled) * np.exp(-scaled))


def by_distance(places: Array) -> list[Array]:
    """A basis for each range: low-rank kriging (Kammann and Wand 2003), B = C(places, knots) C(knots, knots)^-1/2.

    A code without coordinates has a row of zeros, and so borrows from no other.
    """
    known = ~np.isnan(places).any(axis=1)
    if len(np.unique(places[known], axis=0)) < 2:
        return []
    points = places[known] - np.median(places[known], axis=0)
    # The median distance is not moved by an overseas territory or a mistyped coordinate.
    distances = np.hypot(*points.T)
    points /= np.median(distances[distances > 0])
    knots = spread_out(points, MOST_PATTERNS)
    bases = []
    for reach in RANGES:
        variances, directions = np.linalg.eigh(_matern(knots, knots, reach))
        kept = variances > 1e-8 * variances.max()
        basis = np.zeros((len(places), kept.sum()))
        basis[known] = _matern(points, knots, reach) @ (directions[:, kept] / np.sqrt(variances[kept]))
        bases.append(basis)
    return bases


def by_neighbours(pairs: Array, codes: int) -> list[Array]:
    """A basis for each kappa: the smoothest patterns of a conditional autoregression (Besag, York and Mollié 1991).

    Its precision is L + kappa I, where L is the graph's Laplacian. `pairs` has two codes on each row.
    """
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import laplacian
    from scipy.sparse.linalg import eigsh

    linked, ends = np.unique(pairs, return_inverse=True)
    ends = ends.reshape(-1, 2)
    borders = coo_array((np.ones(len(ends)), (ends[:, 0], ends[:, 1])), shape=(len(linked), len(linked))).tocsr()
    graph = laplacian(((borders + borders.T) > 0).astype(float))
    if len(linked) <= DENSE_CODES:
        roughness, patterns = np.linalg.eigh(graph.toarray())
    else:
        start = np.random.default_rng(0).random(len(linked))
        roughness, patterns = eigsh(graph.tocsc(), MOST_PATTERNS, sigma=-0.01, v0=start)
    bases = []
    for kappa in KAPPAS:
        basis = np.zeros((codes, min(len(linked), MOST_PATTERNS)))
        basis[linked] = patterns[:, :MOST_PATTERNS] / np.sqrt(roughness[:MOST_PATTERNS] + kappa)
        bases.append(basis / np.sqrt((basis**2).sum() / len(linked)))
    return bases
