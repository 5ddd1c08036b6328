import numpy as np

from engine.core.progress import Progress
from engine.data.triangle import Triangle
from engine.reserving.methods.regression import alternate, check_every_age
from engine.reserving.model import ReservingModel
from engine.reserving.projection import Projection, with_increments


class DeVylder(ReservingModel):
    """Each increment is a size for its origin times a share for its age, fitted by least squares on the amounts.

    Use it when cells are missing, such as the early history of old origins.

    Reserves shows each origin's reserve, and Triangle the fitted increments to come.
    """

    title = "De Vylder's least squares"

    def project(self, triangle: Triangle, seed: int, progress: Progress) -> Projection:
        check_every_age(triangle)
        rows, ages = np.nonzero(~np.isnan(triangle.increments))
        fitted = alternate(triangle.increments[rows, ages], rows, ages, True, progress)
        sizes, shares = (
            np.pad(own, (0, size - len(own))) for own, size in zip(fitted, triangle.increments.shape, strict=True)
        )
        completed = with_increments(triangle, np.outer(sizes, shares))
        return Projection(triangle, completed, completed[:, -1], follows_latest=True)
