from typing import Literal

import numpy as np

from engine.core.errors import InputError
from engine.core.model import option
from engine.core.progress import Progress
from engine.core.results import Findings, metric
from engine.data.portfolio import Portfolio
from engine.data.predictors import Predictor
from engine.data.triangle import Triangle
from engine.pricing.glm.families import family_of
from engine.pricing.glm.structure import Structure
from engine.pricing.models.glm import Glm
from engine.reserving.methods.regression import check_every_age, check_totals, spare_cells
from engine.reserving.model import ReservingModel
from engine.reserving.projection import Projection, with_increments


class ReservingGlm(ReservingModel):
    """Increments by origin and age, with a prediction error. The over-dispersed Poisson equals the chain ladder.

    Use it for a prediction error under a stated variance. The gamma suits large, variable increments.

    The bars in Reserves carry one prediction error each way.
    """

    title = "Over-dispersed Poisson and other GLMs"
    starts_group = True

    family: Literal["quasipoisson", "gamma", "tweedie"] = option(
        "quasipoisson", "Family", "Quasi-Poisson is the over-dispersed Poisson.", advanced=False
    )
    power: float = option(1.5, "Tweedie power", "Variance is the mean to this power.", advanced=False, gt=1, lt=2)

    def prepare(self) -> None:
        Glm().prepare()

    def project(self, triangle: Triangle, seed: int, progress: Progress) -> Projection:
        from engine.pricing.glm.plain import fit_plain
        from engine.pricing.glm.problem import pose

        check_every_age(triangle)
        check_totals(triangle)
        shape, amounts, family = (
            triangle.increments.shape,
            triangle.increments.ravel(),
            family_of(self.family, power=self.power),
        )
        known, spare = ~np.isnan(amounts), spare_cells(triangle, sum(shape) - 1)
        codes = np.indices(shape, np.int32).reshape(2, -1)
        factors = [
            Predictor(name, own, tuple(map(str, range(size))))
            for name, own, size in zip(("origin", "age"), codes, shape, strict=True)
        ]
        # The cells to come are rows with no weight, so the same design predicts them.
        fit = fit_plain(
            pose(
                Portfolio(np.nan_to_num(amounts), None, known * 1.0, factors, np.arange(len(amounts))),
                family,
                Structure(),
                progress,
            )
        )
        design = fit.problem.design
        vanishes = design.times(fit.extreme * 1.0) > 0
        mean = np.where(vanishes, 0, fit.point.mean)
        if not fit.solution.converged or fit.solution.runaway.any() or not np.isfinite(mean).all():
            raise InputError(f"The model has no solution here, as {triangle.odd_increment()}. Use Mack.")
        fitted = known & ~vanishes
        dispersion = float(((amounts - mean)[fitted] ** 2 / family.variance(mean[fitted])).sum() / spare)
        ahead = mean * triangle.future.ravel()
        slopes = np.column_stack([design.transposed_times(ahead * (codes[0] == row)) for row in range(shape[0])])
        covariance = dispersion * (
            slopes.T @ fit.inverse.times(slopes) + np.diag(np.bincount(codes[0], ahead**family.power))
        )
        completed = with_increments(triangle, mean.reshape(shape))
        findings = Findings(
            metrics=[
                metric("dispersion", "Dispersion", "number", dispersion),
                metric("df_residual", "Residual degrees of freedom", "count", spare),
            ]
        )
        errors = np.sqrt(np.abs(covariance.diagonal()))
        return Projection(
            triangle,
            completed,
            completed[:, -1],
            lambda: findings,
            errors,
            float(np.sqrt(abs(covariance.sum()))),
            follows_latest=True,
        )
