from typing import Any, Literal

import numpy as np

from engine.core.errors import InputError
from engine.core.model import option
from engine.core.progress import Progress
from engine.core.results import Findings, info, metric
from engine.data.triangle import Triangle
from engine.reserving.methods.regression import check_every_age, spare_cells
from engine.reserving.model import ReservingModel
from engine.reserving.projection import Projection, with_increments

CORRECTIONS = {
    "christofides": "exp(fit + (s² + the variance of the fit) / 2), Christofides' mean",
    "plug_in": "exp(fit + s² / 2), which takes the fit as exact",
    "median": "exp(fit), the median, which is below the mean",
}


class LogNormal(ReservingModel):
    """Least squares on the logs of the increments, by origin and age. Every increment must be above zero.

    Use it for a paid triangle whose increments vary in proportion to their size.

    The bars in Reserves show each origin's reserve. The Summary says which bias correction is in it.
    """

    title = "Log-normal regression"

    correction: Literal["christofides", "plug_in", "median"] = option(
        "christofides", "Bias correction", "How a log is turned back into an amount.", advanced=False
    )

    def project(self, triangle: Triangle, seed: int, progress: Progress) -> Projection:
        check_every_age(triangle)
        if (triangle.increments <= 0).any():
            raise InputError(
                f"Logs need amounts above zero, but {triangle.odd_increment()}. Use the over-dispersed Poisson."
            )
        count, width = triangle.increments.shape
        df_residual = spare_cells(triangle, count + width - 1)
        known = ~np.isnan(triangle.increments)
        # Each cell has two parameters: its origin's, then its age's.
        rows, ages = np.nonzero(known)
        logs = np.log(triangle.increments[known])
        cross_products = np.block([[np.diag(known.sum(axis=1)), known], [known.T, np.diag(known.sum(axis=0))]])
        inverse = np.linalg.pinv(cross_products * 1.0, rcond=1e-11, hermitian=True)
        beta = inverse @ np.append(np.bincount(rows, logs, count), np.bincount(ages, logs, width))
        squared = float(((logs - beta[rows] - beta[count + ages]) ** 2).sum() / df_residual)
        rows, ages = np.nonzero(triangle.future)
        with_parameters = squared * (inverse[rows] + inverse[count + ages])
        cells = np.arange(len(rows))
        variances = squared + with_parameters[cells, rows] + with_parameters[cells, count + ages]
        added: Any = {"christofides": variances, "plug_in": squared, "median": 0}[self.correction]
        means = np.exp(beta[rows] + beta[count + ages] + added / 2)
        # One origin at a time, as the covariances of all the cells of a monthly triangle would not fit in memory.
        covariance = np.zeros((count, count))
        for origin in range(count):
            progress.check()
            its_cells = cells[rows == origin]
            of_logs = with_parameters[its_cells][:, rows] + with_parameters[its_cells][:, count + ages]
            of_logs[np.arange(len(its_cells)), its_cells] += squared
            covariance[origin] = np.bincount(rows, means[its_cells] @ np.expm1(of_logs) * means, count)
        increments = np.zeros((count, width))
        increments[triangle.future] = means
        completed = with_increments(triangle, increments)
        findings = Findings(
            metrics=[metric("sigma_squared", "Residual variance s²", "number", squared)],
            notes=[info(f"Each future increment is {CORRECTIONS[self.correction]}.")],
        )
        return Projection(
            triangle,
            completed,
            completed[:, -1],
            lambda: findings,
            np.sqrt(covariance.diagonal()),
            float(np.sqrt(covariance.sum())),
            follows_latest=True,
        )
