"""England and Verrall's (2002) bootstrap of the over-dispersed Poisson chain ladder."""

from dataclasses import dataclass

import numpy as np

from engine.core.arrays import Array
from engine.core.errors import InputError
from engine.reserving.methods.development import Development
from engine.reserving.methods.regression import spare_cells

# A factor's denominator is thin if its resampled standard deviation is above this share of it.
THIN = 0.25


@dataclass(frozen=True)
class Batch:
    """Simulated future amounts, with a column for each simulation. `by_cell` is their sum."""

    by_origin: Array
    by_period: Array
    by_cell: Array
    # How many simulations resampled a negative increment.
    negatives: int


class Bootstrap:
    """With m a fitted increment and r a drawn Pearson residual, a resampled increment is m + r * sqrt(|m|).

    A resampled factor is 1 + N / D, with D the resampled total at the earlier age and N the next increments. Where D
    can come near zero, that ratio has no mean, and a few simulations decide the average. There it is taken to first
    order about the fitted factor f and total E: f + (N - (f - 1) * D) / E.
    """

    def __init__(self, development: Development) -> None:
        triangle = development.triangle
        past = ~triangle.future
        blanks = np.argwhere(past & np.isnan(triangle.cumulative))
        if len(blanks):
            row, age = blanks[0]
            raise InputError(
                f"Origin {triangle.origins[row]} is blank at age {triangle.ages[age]:g}, so its "
                "increments cannot be resampled. Use Mack."
            )
        self.triangle = triangle
        self.fitted = np.diff(development.ultimates[:, None] * np.nan_to_num(development.developed()), prepend=0)[past]
        self.scales = np.sqrt(np.abs(self.fitted))
        count, width = past.shape
        df_residual = spare_cells(triangle, count + width - 1)
        if not self.scales.any():
            raise InputError("Every fitted increment is zero, so there is nothing to resample.")
        moving = self.scales > 0
        residuals = (triangle.increments[past] - self.fitted)[moving] / self.scales[moving]
        self.dispersion = float(residuals @ residuals / df_residual)
        self.pool = residuals * np.sqrt(len(self.fitted) / df_residual)

        # Each factor's D and N are sums of resampled increments.
        rows, ages = np.nonzero(past)
        steps = np.arange(width - 1)[:, None]
        in_denominator = (triangle.latest_age[rows] > steps) & (ages <= steps)
        self.sums = np.vstack([in_denominator, ages == steps + 1]) * 1.0
        self.totals, moved = np.split(self.sums @ self.fitted, 2)
        self.growth = np.divide(moved, self.totals, out=np.zeros(width - 1), where=self.totals != 0)
        deviations = np.sqrt(np.mean(self.pool**2) * (in_denominator @ np.abs(self.fitted)))
        self.thin = (deviations > THIN * np.abs(self.totals)) & (steps[:, 0] >= triangle.latest_age.min())
        if self.thin.any():
            # Residuals this large would also carry their own mean into every cell.
            self.pool -= self.pool.mean()

    def _resampled_growth(self, pseudo: Array) -> Array:
        """Each simulation's factors, less 1."""
        denominators, moved = np.split(self.sums @ pseudo, 2)
        totals = self.totals[:, None]
        growth = self.growth[:, None]
        # One large residual can take even a stout total near zero, so those simulations are treated alike.
        first_order = self.thin[:, None] | (denominators * totals < THIN * totals**2)
        divisors = np.where(first_order, totals, denominators)
        departures = np.divide(moved - growth * denominators, divisors, out=np.zeros(moved.shape), where=divisors != 0)
        return np.asarray(growth + departures)

    def simulate(self, random: np.random.Generator, size: int) -> Batch:
        """Resample the past, project it by its own chain ladder, and draw each future cell from a gamma."""
        latest_age = self.triangle.latest_age
        count, width = self.triangle.cumulative.shape
        pseudo = self.pool.take(random.integers(len(self.pool), size=(len(self.fitted), size), dtype=np.int32))
        pseudo *= self.scales[:, None]
        pseudo += self.fitted[:, None]
        growth = self._resampled_growth(pseudo)
        level = np.add.reduceat(pseudo, np.append(0, np.cumsum(latest_age + 1)[:-1]))
        by_origin = np.zeros((count, size))
        by_period = np.zeros((width - 1, size))
        by_cell = np.zeros((count, width))
        for age in range(latest_age.min(), width - 1):
            rows = np.flatnonzero(latest_age <= age)
            means = level[rows] * growth[age]
            level[rows] += means
            paid = means
            if self.dispersion:
                paid = np.copysign(random.standard_gamma(np.abs(means) / self.dispersion) * self.dispersion, means)
            by_origin[rows] += paid
            by_cell[rows, age + 1] = paid.sum(axis=1)
            for period, amounts in zip(age - latest_age[rows], paid, strict=True):
                by_period[period] += amounts
        return Batch(by_origin, by_period, by_cell, negatives=int((pseudo < 0).any(axis=0).sum()))
