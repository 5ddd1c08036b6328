"""The menu entry for the over-dispersed Poisson and the other GLMs of increments."""

from typing import Literal

from engine.core.model import option
from engine.core.progress import Progress
from engine.data.triangle import Triangle
from engine.pricing.glm.families import family_of
from engine.pricing.models.glm import Glm
from engine.reserving.methods.completing import with_increments
from engine.reserving.methods.glm import fit_increments
from engine.reserving.model import ReservingModel
from engine.reserving.pages.regression import glm_findings
from engine.reserving.projection import Projection


class ReservingGlm(ReservingModel):
    """Increments by origin and age, with a prediction error. The over-dispersed Poisson equals the chain ladder.

    Use it for a prediction error under a stated variance. The gamma suits large, variable increments.

    The bars in Reserves carry one prediction error each way.
    """

    title = "Over-dispersed Poisson and other GLMs"
    starts_uncompiled = True
    starts_group = True

    family: Literal["quasipoisson", "gamma", "tweedie"] = option(
        "quasipoisson", "Family", "Quasi-Poisson is the over-dispersed Poisson.", advanced=False
    )
    power: float = option(1.5, "Tweedie power", "Variance is the mean to this power.", advanced=False, gt=1, lt=2)

    def prepare(self) -> None:
        Glm().prepare()

    def project(self, triangle: Triangle, seed: int, progress: Progress) -> Projection:
        fit = fit_increments(triangle, family_of(self.family, power=self.power), progress)
        completed = with_increments(triangle, fit.increments)
        return Projection(
            triangle=triangle,
            completed=completed,
            ultimates=completed[:, -1],
            errors=fit.errors,
            total_error=fit.total_error,
            follows_latest=True,
            describe=lambda: glm_findings(fit),
        )
