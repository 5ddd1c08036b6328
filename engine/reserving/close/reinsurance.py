"""One line of a close, gross and net."""

from dataclasses import dataclass

import numpy as np

from engine.core.arrays import Array
from engine.reserving.close.net_options import Cession, NetOptions, Term
from engine.reserving.methods.reinsurance import OtherCover, Position, gross_position, net_position, other_cover
from engine.reserving.projection import Projection


@dataclass(frozen=True)
class Shares:
    """One of the two shares, by origin."""

    automatic: Array
    typed: list[Cession | None]

    @property
    def in_use(self) -> Array:
        pairs = zip(self.automatic, self.typed, strict=True)
        return np.array([automatic if typed is None else typed.share for automatic, typed in pairs])


@dataclass(frozen=True)
class NetLine:
    """A line with no reinsurance has net figures equal to its gross."""

    projection: Projection
    gross: Position
    net: Position
    cover: OtherCover
    shares: dict[Term, Shares]
    is_reinsured: bool


def net_of(options: NetOptions, projection: Projection) -> NetLine:
    """`options` are the whole close's."""
    triangle = projection.triangle
    origin_count = len(triangle.origins)
    gross = gross_position(triangle, projection.ultimates)
    stated_cover = other_cover(triangle, gross)
    cover = stated_cover or OtherCover(paid=gross.paid, reported=gross.reported, kept_share=np.ones(origin_count))
    quota_share = options.quota_share
    if "quota_share" in options.segments.get(triangle.segment, {}):
        quota_share = options.for_segment(triangle.segment).quota_share
    typed = {(entry.sets, entry.origin): entry for entry in options.cessions if entry.segment == triangle.segment}

    def shares_of(term: Term, automatic: Array) -> Shares:
        return Shares(automatic=automatic, typed=[typed.get((term, origin)) for origin in triangle.origins])

    kept = shares_of("kept_share", cover.kept_share)
    ceded = shares_of("quota_share", np.full(origin_count, quota_share or 0.0))
    return NetLine(
        projection=projection,
        gross=gross,
        net=net_position(gross, cover, kept_share=kept.in_use, quota_share=ceded.in_use),
        cover=cover,
        shares={"kept_share": kept, "quota_share": ceded},
        is_reinsured=stated_cover is not None or quota_share is not None or bool(typed),
    )
