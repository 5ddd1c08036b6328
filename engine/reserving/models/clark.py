from typing import Literal

import numpy as np

from engine.core.arrays import Array
from engine.core.errors import InputError
from engine.core.model import option
from engine.core.progress import Progress
from engine.core.results import Chart, Findings, Mark, Note, Page, Table, column, metric
from engine.data.triangle import Triangle
from engine.reserving.methods.loss_ratios import premium_of
from engine.reserving.methods.regression import spare_cells
from engine.reserving.model import ReservingModel
from engine.reserving.premium_model import PartPremium, part_premium_option, premium_cover
from engine.reserving.projection import Projection, with_increments


class Clark(ReservingModel):
    """Fits one smooth growth curve to every origin by maximum likelihood, which gives a tail and an error too.

    Use it for a thin or ragged triangle, or a long tail, where a factor for each age is too noisy.

    Curve shows the share of ultimate at each age. It should pass through the observed points.
    """

    title = "Clark's growth curves"

    curve: Literal["loglogistic", "weibull"] = option(
        "loglogistic", "Curve", "The loglogistic has the heavier tail.", advanced=False
    )
    cape_cod: bool = option(
        False, "Cape Cod", "One loss ratio on premium, in place of an ultimate for each origin.", advanced=False
    )
    cut_off: float | None = option(
        None, "Cut off at", "The age, in months, at which development stops.", advanced=False, gt=0
    )
    part_premium: PartPremium = part_premium_option()

    def prepare(self) -> None:
        import scipy.optimize  # noqa: F401

    def _growth(self, shape: Array, months: Array, length: float) -> Array:
        """From the average date of loss. An origin that is not over has only its share of the losses."""
        omega, theta = np.exp(shape[..., :1]), np.exp(shape[..., 1:])
        scaled = (np.maximum(months - length / 2, months / 2) / theta) ** omega
        grown = -np.expm1(-scaled) if self.curve == "weibull" else 1 - 1 / (1 + scaled)
        return np.asarray(grown * np.minimum(months / length, 1))

    @np.errstate(all="ignore")
    def project(self, triangle: Triangle, seed: int, progress: Progress) -> Projection:
        from scipy.optimize import minimize

        months = triangle.months
        length = triangle.origin_months
        count = len(triangle.origins)
        rows, ages = np.nonzero(~np.isnan(triangle.cumulative))
        # Each increment runs from the origin's previous known cell, or from the start.
        follows = np.append(False, rows[1:] == rows[:-1])
        starts, amounts = np.where(follows, np.roll(months[ages], 1), 0), triangle.cumulative[rows, ages]
        amounts, end = (
            amounts - np.where(follows, np.roll(amounts, 1), 0),
            np.array([max(self.cut_off or np.inf, months[-1])]),
        )
        notes: list[Note] = []
        if self.cape_cod:
            # The curve grows to a whole period's losses, so it needs a whole period's premium.
            covered, notes = premium_cover(triangle, self.part_premium)
            base = premium_of(triangle) / covered
            owners = np.zeros(count, int)
        else:
            base = np.ones(count)
            owners = np.arange(count)
        totals = np.bincount(owners, triangle.latest)
        for row in np.flatnonzero((totals[owners] <= 0) | (base <= 0))[:1]:
            raise InputError(
                f"Origin {triangle.origins[row]} has no claims or no premium above zero, so no curve "
                "can be scaled to it."
            )
        spare = spare_cells(triangle, len(totals) + 2)

        def levels(shape: Array) -> Array:
            return np.asarray(
                np.log(totals / np.bincount(owners, base * self._growth(shape, months[triangle.latest_age], length)))
            )

        def means(points: Array, own: Array, first: Array, last: Array) -> Array:
            grown = self._growth(points[..., :2], last, length) - self._growth(points[..., :2], first, length)
            return np.asarray(np.exp(points[..., 2:])[..., owners[own]] * base[own] * grown)

        def misfit(points: Array) -> Array:
            progress.check()
            mean = np.maximum(means(points, rows, starts, months[ages]), 1e-300)
            return np.asarray((mean - amounts * np.log(mean)).sum(axis=-1) / totals.sum())

        options = {"xatol": 1e-9, "fatol": 1e-14, "maxiter": 600}
        found = minimize(
            lambda shape: misfit(np.append(shape, levels(shape))),
            [0.3, np.log(months[-1] / 3)],
            method="Nelder-Mead",
            bounds=[(-3, 3), (-3, 9)],
            options=options,
        )
        best, everyone = np.append(found.x, levels(found.x)), np.arange(count)
        mean = means(best, rows, starts, months[ages])
        dispersion, nudges = float(((amounts - mean) ** 2 / mean).sum() / spare), 1e-3 * np.eye(len(best))
        curvature = (
            np.array(
                [
                    sum(a * b * misfit(best + a * own + b * nudges) for a in (1, -1) for b in (1, -1)) / 4e-6
                    for own in nudges
                ]
            )
            * totals.sum()
        )
        if (
            not (np.isfinite(dispersion) and np.isfinite(curvature).all())
            or np.linalg.eigvalsh(curvature)[0] <= 0
            or np.abs(found.x - [0, 3]).max() > 5.9
        ):
            raise InputError(
                "No growth curve fits this triangle, which falls or does not level off. Use the chain ladder."
            )

        def reserves(points: Array) -> Array:
            return means(points, everyone, months[triangle.latest_age], end)

        slopes = (reserves(best + nudges) - reserves(best - nudges)) / 2e-3
        covariance, ahead = dispersion * slopes.T @ np.linalg.solve(curvature, slopes), reserves(best)
        growth = self._growth(found.x, months, length)
        increments = (np.exp(best[2:])[owners] * base)[:, None] * np.diff(growth, prepend=0)

        def describe() -> Findings:
            known, scale = ~np.isnan(triangle.cumulative), np.exp(best[2:])[owners] * base
            observed = np.nansum(triangle.cumulative, axis=0) / (scale @ known)
            columns = [
                column("age", "Age in months", "number", months),
                column("curve", "Curve", "percent", growth),
                column("observed", "Observed", "percent", observed),
            ]
            chart = Chart(
                title="Growth curve",
                x="age",
                y_title="Share of the uncut ultimate",
                marks=[Mark(kind="line", y="curve"), Mark(kind="points", y="observed")],
            )
            figures = {"omega": np.exp(found.x[0]), "theta": np.exp(found.x[1]), "dispersion": dispersion} | (
                {"loss_ratio": np.exp(best[2])} if self.cape_cod else {}
            )
            metrics = [
                metric(key, key.replace("_", " ").capitalize(), "number", value) for key, value in figures.items()
            ]
            return Findings(
                metrics=metrics,
                pages=[
                    Page(tab="Curve", chart=chart, tables=[Table(key="growth", title=chart.title, columns=columns)])
                ],
            )

        errors, total = (
            np.sqrt(dispersion * ahead + covariance.diagonal()),
            float(np.sqrt(dispersion * ahead.sum() + covariance.sum())),
        )
        return Projection(
            triangle,
            with_increments(triangle, increments),
            triangle.latest + ahead,
            describe,
            errors,
            total,
            notes=notes,
            follows_latest=not self.cape_cod,
        )
