"""The menu entry for de Vylder's least squares."""

from engine.core.progress import Progress
from engine.data.triangle import Triangle
from engine.reserving.methods.completing import with_increments
from engine.reserving.methods.de_vylder import fitted_increments
from engine.reserving.model import ReservingModel
from engine.reserving.projection import Projection


class DeVylder(ReservingModel):
    """Each increment is a size for its origin times a share for its age, fitted by least squares on the amounts.

    Use it when cells are missing, such as the early history of old origins.

    Reserves shows each origin's reserve, and Triangle the fitted increments to come.
    """

    title = "De Vylder's least squares"

    def project(self, triangle: Triangle, seed: int, progress: Progress) -> Projection:
        completed = with_increments(triangle, fitted_increments(triangle, progress))
        return Projection(triangle=triangle, completed=completed, ultimates=completed[:, -1], follows_latest=True)
