from typing import Any, Literal

import numpy as np

from engine.data.triangle import Triangle
from engine.errors import InputError
from engine.models.contract import option
from engine.models.reserving_model import ReservingModel
from engine.progress import Progress
from engine.reserving.projection import Projection, with_increments
from engine.reserving.regression import check_every_age, spare_cells
from engine.results import Findings, info, metric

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
        spare, known = spare_cells(triangle, count + width - 1), ~np.isnan(triangle.increments)
        past, future = (
            np.hstack([np.eye(count)[rows], np.eye(width)[ages, 1:]])
            for rows, ages in map(np.nonzero, (known, triangle.future))
        )
        logs, inverse = np.log(triangle.increments[known]), np.linalg.pinv(past.T @ past, hermitian=True)
        beta = inverse @ past.T @ logs
        squared = float(((logs - past @ beta) ** 2).sum() / spare)
        shared = squared * (future @ inverse @ future.T + np.eye(len(future)))
        added: Any = {"christofides": shared.diagonal(), "plug_in": squared, "median": 0}[self.correction]
        means, increments = np.exp(future @ beta + added / 2), np.zeros((count, width))
        increments[triangle.future] = means
        by_origin = future[:, :count] * means[:, None]
        covariance, completed = by_origin.T @ np.expm1(shared) @ by_origin, with_increments(triangle, increments)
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
