"""The frequency-severity method: the number of claims and their average cost are developed apart.

Friedland (2010), Estimating Unpaid Claims Using Basic Techniques, chapter 11, her first approach:

    severity        = reported amount / reported claims
    ultimate claims = the mean of the chain ladders of reported and of closed claims
    ultimate        = ultimate claims * ultimate severity
"""

from dataclasses import dataclass, replace

import numpy as np

from engine.core.arrays import Array, ratio
from engine.core.errors import InputError
from engine.data.triangle import Triangle
from engine.reserving.methods.development import Development
from engine.reserving.methods.restating import known_counts


@dataclass(frozen=True)
class FrequencySeverityFit:
    """The developments of the severity and of each count."""

    amounts: Triangle
    severity: Development
    counts: list[Development]

    @property
    def count_weights(self) -> Array:
        """A row for each count triangle. One with no claim or no factor for an origin is left out of its mean."""
        usable = np.array([development.ultimates > 0 for development in self.counts])
        return np.nan_to_num(ratio(usable, usable.sum(axis=0)))

    @property
    def ultimate_counts(self) -> Array:
        """By origin."""
        ultimates = np.nan_to_num([development.ultimates for development in self.counts])
        return np.asarray((self.count_weights * ultimates).sum(axis=0))

    @property
    def ultimates(self) -> Array:
        """By origin."""
        return np.asarray(self.ultimate_counts * self.severity.ultimates)

    @property
    def completed(self) -> Array:
        """The amounts, with each future cell as claims times severity. The claims are those reported by then."""
        reported_counts = self.counts[0]
        share_reported = np.nan_to_num(ratio(reported_counts.completed, reported_counts.ultimates[:, None]))
        projected = self.ultimate_counts[:, None] * share_reported * self.severity.completed
        return np.where(self.amounts.future, projected, self.amounts.cumulative)


def severity_and_counts(triangle: Triangle) -> list[Triangle]:
    """The triangles to develop: severity, reported claims, and closed claims if they are known."""
    reported_counts = known_counts(triangle, "count")
    if reported_counts is None:
        reported_counts = triangle.need("count").cumulative
    amounts = amounts_of(triangle)
    _check_counted(amounts, reported_counts)
    # With no claim and no amount yet, there is nothing to develop.
    is_empty = (
        (amounts.cumulative == 0)
        & (reported_counts == 0)
        & (np.arange(len(amounts.ages)) == amounts.latest_age[:, None])
    )
    severities = np.where(is_empty, 0, ratio(amounts.cumulative, reported_counts))
    plain = replace(amounts, companions={}, premium=None)
    triangles = [
        replace(plain, cumulative=severities, basis=None, paired="severity", column="Severity"),
        replace(plain, cumulative=reported_counts, basis="count", paired="count", column="Reported claims"),
    ]
    closed_counts = known_counts(triangle, "closed")
    if closed_counts is not None:
        triangles.append(
            replace(plain, cumulative=closed_counts, basis="count", paired="closed", column="Closed claims")
        )
    return triangles


def amounts_of(triangle: Triangle) -> Triangle:
    """The reported triangle if there is one, as every reported claim has an amount in it."""
    if triangle.basis == "count":
        raise InputError("This method needs amounts. Choose paid or reported amounts as the value.", "value")
    return triangle if triangle.cells_of("reported") is None else triangle.need("reported")


def _check_counted(amounts: Triangle, counts: Array) -> None:
    latest_counts = counts[np.arange(len(counts)), amounts.latest_age]
    uncounted = ~(latest_counts > 0) & (amounts.latest != 0)
    if uncounted.any():
        row = int(uncounted.argmax())
        raise InputError(
            f"Origin {amounts.origins[row]} has an amount at age {amounts.ages[amounts.latest_age[row]]:g} but no "
            "claim count, so it has no average cost. Correct the count.",
            "count",
        )
