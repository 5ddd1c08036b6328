"""The bootstrap of the over-dispersed Poisson chain ladder.

England and Verrall (2002), Stochastic claims reserving in general insurance, British Actuarial Journal 8.
With X an increment, m its value fitted by the chain ladder, n the number of cells and p that of parameters:

    Pearson residual    r   = (X - m) / sqrt(|m|)
    dispersion          phi = sum of r^2 / (n - p)
    adjusted residual   r'  = r * sqrt(n / (n - p))
    pseudo increment    X*  = m + r'* * sqrt(|m|), with r'* drawn from the adjusted residuals
    future increment        ~ gamma with mean m* and variance phi * m*, with m* projected from the pseudo triangle

One thing departs from the paper. A resampled factor is 1 + N / D, with D the resampled total at the earlier age and N
the next increments. Where D can come near zero, that ratio has no mean, and a few simulations decide the average.
There it is taken to first order about the fitted factor f and total E: f + (N - (f - 1) * D) / E.
"""

from dataclasses import dataclass

import numpy as np

from engine.core.arrays import Array
from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.data.triangle import Triangle
from engine.reserving.methods.development import Development
from engine.reserving.methods.regression import residual_df

# A factor's denominator is thin if its resampled standard deviation is above this share of it.
THIN = 0.25
# A batch of simulations is sized to stay in the processor's cache.
CELLS_IN_A_BATCH = 130_000
SMALLEST_BATCH = 50


@dataclass(frozen=True)
class Simulations:
    """Simulated future increments."""

    # A column for each simulation, and a row for each origin or each period ahead.
    by_origin: Array
    by_period: Array
    # In the triangle's shape, summed over the simulations.
    cell_totals: Array
    # How many simulations resampled a negative increment.
    negative_count: int


@dataclass(frozen=True)
class _Totals:
    """What a chain ladder needs of the past increments: each origin's latest amount, and each step's D and N."""

    latest: Array
    denominators: Array
    numerators: Array


class Bootstrap:
    """The fitted increments and residuals of one triangle, ready to be resampled.

    Past cells are held in one flat list, origin by origin.
    """

    def __init__(self, development: Development) -> None:
        triangle = development.triangle
        _check_no_blanks(triangle)
        self.triangle = triangle
        past = ~triangle.future
        origin_count, age_count = past.shape
        fitted_cumulative = development.ultimates[:, None] * np.nan_to_num(development.developed())
        self.fitted = np.diff(fitted_cumulative, prepend=0)[past]
        self.root_fitted = np.sqrt(np.abs(self.fitted))

        df_residual = residual_df(triangle, origin_count + age_count - 1)
        if not self.root_fitted.any():
            raise InputError("Every fitted increment is zero, so there is nothing to resample.")
        not_zero = self.root_fitted > 0
        residuals = (triangle.increments[past] - self.fitted)[not_zero] / self.root_fitted[not_zero]
        self.dispersion = float(residuals @ residuals / df_residual)
        self.adjusted_residuals = residuals * np.sqrt(len(self.fitted) / df_residual)

        fitted_totals = self._totals(self.fitted)
        self.fitted_denominators = fitted_totals.denominators
        self.fitted_growth = _divide_or_zero(fitted_totals.numerators, self.fitted_denominators)

        unscaled_variance = self._totals(np.abs(self.fitted)).denominators
        denominator_sd = np.sqrt(np.mean(self.adjusted_residuals**2) * unscaled_variance)
        needed = np.arange(age_count - 1) >= triangle.latest_age.min()
        self.thin = needed & (denominator_sd > THIN * np.abs(self.fitted_denominators))
        if self.thin.any():
            # Residuals this large would also carry their own mean into every cell.
            self.adjusted_residuals -= self.adjusted_residuals.mean()

    def simulate(self, count: int, seed: int, progress: Progress) -> Simulations:
        """Each batch has its own stream of random numbers, so the number of threads changes nothing."""
        batch_size = max(CELLS_IN_A_BATCH // len(self.fitted), SMALLEST_BATCH)

        def batch_from(first: int) -> Simulations:
            return self._simulate_batch(np.random.default_rng([seed, first]), min(batch_size, count - first))

        batches = progress.map(batch_from, range(0, count, batch_size))
        return Simulations(
            by_origin=np.hstack([batch.by_origin for batch in batches]),
            by_period=np.hstack([batch.by_period for batch in batches]),
            cell_totals=np.sum([batch.cell_totals for batch in batches], axis=0),
            negative_count=sum(batch.negative_count for batch in batches),
        )

    def _simulate_batch(self, random: np.random.Generator, size: int) -> Simulations:
        """Resample the past, project it by its own chain ladder, and add process error to each future cell."""
        latest_age = self.triangle.latest_age
        origin_count, age_count = self.triangle.cumulative.shape
        pseudo_increments = self._pseudo_increments(random, size)
        totals = self._totals(pseudo_increments)
        growth = self._resampled_growth(totals)
        cumulative = totals.latest
        # As in any true triangle. Their increments at one age then fall in different periods.
        origins_end_apart = len(np.unique(latest_age)) == origin_count

        by_origin = np.zeros((origin_count, size))
        by_period = np.zeros((age_count - 1, size))
        cell_totals = np.zeros((origin_count, age_count))
        for step in range(latest_age.min(), age_count - 1):
            rows = np.flatnonzero(latest_age <= step)
            means = cumulative[rows] * growth[step]
            cumulative[rows] += means
            increments = self._with_process_error(random, means)
            by_origin[rows] += increments
            cell_totals[rows, step + 1] = increments.sum(axis=1)
            periods = step - latest_age[rows]
            if origins_end_apart:
                by_period[periods] += increments
            else:
                np.add.at(by_period, periods, increments)
        negative_count = int((pseudo_increments.min(axis=0) < 0).sum())
        return Simulations(
            by_origin=by_origin, by_period=by_period, cell_totals=cell_totals, negative_count=negative_count
        )

    def _pseudo_increments(self, random: np.random.Generator, size: int) -> Array:
        """X*, with a row for each past cell and a column for each simulation. It is built in place, for speed."""
        draws = random.integers(len(self.adjusted_residuals), size=(len(self.fitted), size), dtype=np.int32)
        increments = self.adjusted_residuals.take(draws)
        increments *= self.root_fitted[:, None]
        increments += self.fitted[:, None]
        return np.asarray(increments)

    def _totals(self, increments: Array) -> _Totals:
        """`increments` has a row for each past cell, and may have a column for each simulation."""
        latest_age = self.triangle.latest_age
        origins = np.split(increments, np.cumsum(latest_age + 1)[:-1])
        by_age = np.zeros((self.triangle.cumulative.shape[1], *increments.shape[1:]))
        denominators = np.zeros_like(by_age[1:])
        # From the last step back, each origin joins once the step is one that it has taken.
        for step in reversed(range(len(denominators))):
            for origin in np.flatnonzero(latest_age == step + 1):
                by_age[: step + 2] += origins[origin]
            denominators[step] = by_age[: step + 1].sum(axis=0)
        latest = np.array([origin.sum(axis=0) for origin in origins])
        return _Totals(latest=latest, denominators=denominators, numerators=by_age[1:])

    def _resampled_growth(self, totals: _Totals) -> Array:
        """Each simulation's factors, less 1: (f - 1) + (N - (f - 1) * D) / D, or with E as the last divisor."""
        denominators = totals.denominators
        fitted_denominators = self.fitted_denominators[:, None]
        fitted_growth = self.fitted_growth[:, None]
        # One large residual can take even a stout total near zero, so those simulations are treated alike.
        near_zero = denominators * fitted_denominators < THIN * fitted_denominators**2
        divisors = np.where(self.thin[:, None] | near_zero, fitted_denominators, denominators)
        return np.asarray(fitted_growth + _divide_or_zero(totals.numerators - fitted_growth * denominators, divisors))

    def _with_process_error(self, random: np.random.Generator, means: Array) -> Array:
        """A gamma draw for each mean. A negative mean gets minus a gamma."""
        if not self.dispersion:
            return means
        draws = random.standard_gamma(np.abs(means) / self.dispersion) * self.dispersion
        return np.asarray(np.copysign(draws, means))


def _divide_or_zero(top: Array, bottom: Array) -> Array:
    return np.asarray(np.divide(top, bottom, out=np.zeros(top.shape), where=bottom != 0))


def _check_no_blanks(triangle: Triangle) -> None:
    blanks = np.argwhere(~triangle.future & np.isnan(triangle.cumulative))
    if len(blanks):
        row, age = blanks[0]
        raise InputError(
            f"Origin {triangle.origins[row]} is blank at age {triangle.ages[age]:g}, so its "
            "increments cannot be resampled. Use Mack."
        )
