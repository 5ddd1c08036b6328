"""Net figures from gross ones, by origin.

Friedland (2010), Estimating Unpaid Claims Using Basic Techniques, chapter 14. What is paid and reported is ceded as
the data or the excess of loss says. With k the share of IBNR that is kept, and q the share ceded to a quota share:

    net paid = (1 - q) * paid net of other cover
    net case = (1 - q) * case reserves net of other cover
    net IBNR = (1 - q) * k * gross IBNR

Where the data has net figures, k is the origin's own ratio of net to gross, as a treaty can change from year to year.
An excess takes more of late development than of early, so there k comes from the triangle of recoveries. With U the
gross ultimates, and X an increment of the reported triangle, as in the additive method of Mack (1997):

    m[age] = sum of X at that age / sum of U, over the origins that have reached it
    k      = 1 - sum of the recoveries' m / sum of the gross m, over the ages that the origin has still to reach
"""

from dataclasses import dataclass

import numpy as np

from engine.core.arrays import Array, ratio
from engine.data.triangle import Triangle


@dataclass(frozen=True)
class Position:
    """Where the origins stand. With only one measure known, paid and reported are both that one."""

    paid: Array
    reported: Array
    ultimate: Array

    @property
    def case(self) -> Array:
        return np.asarray(self.reported - self.paid)

    @property
    def ibnr(self) -> Array:
        return np.asarray(self.ultimate - self.reported)

    @property
    def unpaid(self) -> Array:
        return np.asarray(self.ultimate - self.paid)


@dataclass(frozen=True)
class OtherCover:
    """The latest diagonal net of everything but a stated quota share."""

    paid: Array
    reported: Array
    # k
    kept_share: Array


def gross_position(triangle: Triangle, ultimates: Array) -> Position:
    """From the latest diagonals."""
    paid = triangle.companions.get("paid", triangle).latest
    reported = triangle.companions.get("reported", triangle).latest
    return Position(paid=paid, reported=reported, ultimate=ultimates)


def other_cover(triangle: Triangle, gross: Position) -> OtherCover | None:
    """None if the data has no net figures, and no excess is stated."""
    latest = {name: companion.latest for name, companion in triangle.companions.items()}
    if "excess_paid" in latest or "excess_reported" in latest:
        paid = gross.paid - latest.get("excess_paid", latest.get("excess_reported"))
        reported = gross.reported - latest.get("excess_reported", latest.get("excess_paid"))
        kept_share = _kept_under_excess(triangle, gross.ultimate, otherwise=_pooled(reported, gross.reported))
        return OtherCover(paid=paid, reported=reported, kept_share=kept_share)
    if "net_reported" in latest:
        kept_share = _by_origin(latest["net_reported"], gross.reported)
        paid = latest.get("net_paid", kept_share * gross.paid)
        return OtherCover(paid=paid, reported=latest["net_reported"], kept_share=np.clip(kept_share, 0, 1))
    if "net_paid" in latest:
        kept_share = np.clip(_by_origin(latest["net_paid"], gross.paid), 0, 1)
        reported = latest["net_paid"] + kept_share * gross.case
        return OtherCover(paid=latest["net_paid"], reported=reported, kept_share=kept_share)
    return None


def _kept_under_excess(triangle: Triangle, ultimates: Array, otherwise: float) -> Array:
    """k by origin. `otherwise` serves where no development is left, or recoveries and claims move opposite ways."""
    measure = "reported" if "excess_reported" in triangle.companions else "paid"

    def to_come(increments: Array) -> Array:
        known = ~np.isnan(increments)
        by_age = np.nan_to_num(ratio(np.nansum(increments, axis=0), (ultimates / triangle.elapsed) @ known))
        return np.asarray(triangle.future @ by_age)

    ceded = ratio(
        to_come(triangle.companions[f"excess_{measure}"].increments), to_come(triangle.need(measure).increments)
    )
    return np.where(ceded >= 0, 1 - np.minimum(ceded, 1), otherwise)


def _pooled(net: Array, gross: Array) -> float:
    return float(np.clip(net.sum() / gross.sum(), 0, 1)) if gross.sum() > 0 else 1.0


def _by_origin(net: Array, gross: Array) -> Array:
    """An origin with no claims yet takes the ratio of all."""
    return np.where(gross > 0, ratio(net, gross), _pooled(net, gross))


def net_position(gross: Position, cover: OtherCover, kept_share: Array, quota_share: Array) -> Position:
    """`kept_share` is k, as it was typed or worked out."""
    retained = 1 - quota_share
    return Position(
        paid=retained * cover.paid,
        reported=retained * cover.reported,
        ultimate=retained * (cover.reported + kept_share * gross.ibnr),
    )
