"""The range of a close: each line's error about its booked reserve, and the company's."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from engine.core.arrays import Array, ratio
from engine.reserving.close.range_options import LineError, RangeOptions
from engine.reserving.methods.aggregation import Aggregate, aggregate
from engine.reserving.methods.reserve_range import NO_ERROR, outstanding
from engine.reserving.methods.skewed import above_mean
from engine.reserving.projection import Projection


@dataclass(frozen=True)
class CompanyRange:
    """Arrays have a figure for each line. The mean of every distribution is the booked reserve."""

    segments: list[str]
    reserves: Array
    # The reserve itself, unless that is IBNR and paid is known too.
    unpaid: Array
    automatic_errors: Array
    typed_errors: list[LineError | None]
    correlations: Array

    @cached_property
    def errors(self) -> Array:
        """The standard errors in use."""
        typed_shares = np.array([np.nan if typed is None else typed.share for typed in self.typed_errors])
        return np.where(np.isnan(typed_shares), self.automatic_errors, typed_shares * np.abs(self.unpaid))

    @cached_property
    def company(self) -> Aggregate:
        return aggregate(self.errors, self.correlations)

    def as_shares(self, errors: Array) -> Array:
        """Errors over unpaid, or NaN for a line with none."""
        return ratio(errors, np.abs(self.unpaid))

    def line_margins(self, level: float) -> Array:
        """Each line's percentile less its booked reserve, were it alone."""
        return above_mean(self.errors, self.unpaid, level)

    def margin(self, level: float) -> float:
        """The company's percentile less its booked reserve."""
        return float(above_mean(self.company.se, self.unpaid.sum(), level))

    def shared_margins(self, level: float) -> Array:
        """The company's margin, shared among the lines in proportion to their own."""
        alone = self.line_margins(level)
        return np.nan_to_num(ratio(self.margin(level) * alone, alone.sum()))

    def diversification(self, level: float) -> float:
        """The lines' margins added up, less the company's."""
        return float(self.line_margins(level).sum()) - self.margin(level)


def company_range(options: RangeOptions, projections: list[Projection]) -> CompanyRange:
    """From the lines that make up the company's total."""
    segments = [projection.triangle.segment for projection in projections]
    typed = {error.segment: error for error in options.line_errors}
    return CompanyRange(
        segments=segments,
        reserves=np.array([projection.reserves.sum() for projection in projections]),
        unpaid=np.array([_unpaid(projection) for projection in projections]),
        automatic_errors=np.array([projection.total_error for projection in projections]),
        typed_errors=[typed.get(segment) for segment in segments],
        correlations=options.correlation_matrix(segments),
    )


def _unpaid(projection: Projection) -> float:
    """A line that has run off has exactly none, and no speck that its error would be a share of."""
    unpaid = float(outstanding(projection.triangle, projection.ultimates).sum())
    return unpaid if abs(unpaid) > NO_ERROR * abs(projection.ultimates.sum()) else 0.0
