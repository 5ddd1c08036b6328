"""The menu entry for Clark's growth curves."""

from engine.core.model import option
from engine.core.progress import Progress
from engine.data.triangle import Triangle
from engine.reserving.methods.clark import Curve, fit_clark
from engine.reserving.methods.completing import with_increments
from engine.reserving.methods.loss_ratios import premium_of
from engine.reserving.model import ReservingModel
from engine.reserving.pages.clark import curve_findings
from engine.reserving.part_premium import PartPremium, part_premium_option, premium_cover
from engine.reserving.projection import Projection


class Clark(ReservingModel):
    """Fits one smooth growth curve to every origin by maximum likelihood, which gives a tail and an error too.

    Use it for a thin or ragged triangle, or a long tail, where a factor for each age is too noisy.

    Curve shows the share of ultimate at each age. It should pass through the observed points.
    """

    title = "Clark's growth curves"

    curve: Curve = option("loglogistic", "Curve", "The loglogistic has the heavier tail.", advanced=False)
    cape_cod: bool = option(
        False, "Cape Cod", "One loss ratio on premium, in place of an ultimate for each origin.", advanced=False
    )
    cut_off: float | None = option(
        None, "Cut off at", "The age, in months, at which development stops.", advanced=False, gt=0
    )
    part_premium: PartPremium = part_premium_option()

    def prepare(self) -> None:
        import scipy.optimize  # noqa: F401

    def project(self, triangle: Triangle, seed: int, progress: Progress) -> Projection:
        premium = None
        notes = []
        if self.cape_cod:
            # The curve grows to a whole period's losses, so it needs a whole period's premium.
            cover = premium_cover(triangle, self.part_premium)
            premium = premium_of(triangle) / cover.shares
            notes = cover.notes
        fit = fit_clark(triangle, self.curve, premium, self.cut_off, progress)
        return Projection(
            triangle=triangle,
            completed=with_increments(triangle, fit.increments),
            ultimates=triangle.latest + fit.reserves,
            errors=fit.errors,
            total_error=fit.total_error,
            follows_latest=not self.cape_cod,
            describe=lambda: curve_findings(triangle, fit, self.cape_cod),
            notes=notes,
        )
