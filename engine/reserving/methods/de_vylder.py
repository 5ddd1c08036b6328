"""De Vylder (1978), "Estimation of IBNR claims by least squares", Bulletin of the Swiss Association of Actuaries."""

import numpy as np

from engine.core.arrays import Array
from engine.core.progress import Progress
from engine.data.triangle import Triangle
from engine.reserving.methods.regression import check_every_age, fit_product, padded


def fitted_increments(triangle: Triangle, progress: Progress) -> Array:
    """x_i * p_j in every cell, with x_i the size of origin i and p_j the share of age j.

    They minimise the sum over the known increments of (c_ij - x_i * p_j)^2, so that

    x_i = sum over j of c_ij * p_j / sum over j of p_j^2
    p_j = sum over i of c_ij * x_i / sum over i of x_i^2
    """
    check_every_age(triangle)
    origins, ages = np.nonzero(~np.isnan(triangle.increments))
    fit = fit_product(triangle.increments[origins, ages], origins, ages, "least_squares", progress)
    sizes = padded(fit.first, len(triangle.origins))
    shares = padded(fit.second, len(triangle.ages))
    return np.outer(sizes, shares)
