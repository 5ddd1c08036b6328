"""What needs each claim's own size: the split into attritional and large, and an excess of loss on each claim.

A claim is large at a valuation if its reported amount then is at or above the threshold, and it is then large from
the ground up. So a claim changes sides with all that has been paid on it, no earlier diagonal is ever restated, and
the large triangle's factors allow for the claims that are yet to grow large.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from engine.core.arrays import Array
from engine.core.errors import InputError, listing
from engine.core.recipe import Data
from engine.data.building.account import Account
from engine.data.building.cells import MOST_CELLS, Cells
from engine.data.building.premium_table import Triangles
from engine.data.triangle import Triangle

# These stand before a measure's name among a triangle's companions.
LARGE = "large_"
EXCESS = "excess_"
SIZE_COLUMN = "Claim size"
# The size of a segment that is not split.
WHOLE = "all"
AMOUNTS = ("paid", "reported")


@dataclass(frozen=True)
class Followed:
    """Some claims, each laid out as a segment with one origin."""

    cells: Cells
    # Each claim's segment and origin in the book, as one flat position.
    homes: Array

    def added_up(self, by_claim: Array, shape: tuple[int, int, int]) -> Array:
        """Their figures in the book's cells."""
        segment_count, origin_count, age_count = shape
        totals = np.zeros((segment_count * origin_count, age_count))
        np.add.at(totals, self.homes, by_claim[:, 0])
        return totals.reshape(shape)


def followed_claims(cells: Cells, claims: Array, sizes: Array, data: Data) -> Followed:
    """The claims that could reach the threshold or the retention: those whose rows' `sizes` add up to it."""
    least = min(amount for amount in (data.large_claim, data.retention) if amount is not None)
    rows = np.flatnonzero((claims >= 0) & (cells.places < cells.size))
    reach = np.bincount(claims[rows], sizes[rows], minlength=1)
    rows = rows[reach[claims[rows]] >= least]
    width = len(cells.months)
    home_count = cells.size // width
    codes, keys = pd.factorize(claims[rows] * home_count + cells.first_places[rows] // width, sort=True)
    if len(keys) * width > MOST_CELLS:
        field = "large_claim" if least == data.large_claim else "retention"
        raise InputError(f"{len(keys):,} claims come near {least:,.0f}, which is too many to follow. Raise it.", field)

    # With no such claim there is still one, which has no rows.
    homes = np.asarray(keys % home_count) if len(keys) else np.zeros(1, int)
    first_places = np.zeros(len(claims), int)
    first_places[rows] = codes * width
    places = np.full(len(claims), len(homes) * width)
    places[rows] = codes * width + cells.places[rows] % width
    laid_out = replace(
        cells, starts=cells.starts[:1], segment_count=len(homes), first_places=first_places, places=places
    )
    return Followed(cells=laid_out, homes=homes)


def parts_by_size(by_claim: dict[str, Array], data: Data) -> dict[str, Array]:
    """From each claim's measures, its recoveries under the excess, and its measures while it is large.

    recovery = min(max(amount - retention, 0), limit)
    """
    parts = {}
    if data.retention is not None:
        for name in AMOUNTS:
            if name in by_claim:
                parts[EXCESS + name] = np.clip(by_claim[name] - data.retention, 0, data.limit)
    if data.large_claim is not None:
        is_large = by_claim["reported" if "reported" in by_claim else "paid"] >= data.large_claim
        parts |= {LARGE + name: figures * is_large for name, figures in (by_claim | parts).items()}
    return parts


def split_by_size(triangles: Triangles, account: Account) -> Triangles:
    """Each segment as two, which add up to it. Both keep its whole premium, so that their loss ratios add up too."""
    split = {}
    kept_whole = []
    for key, triangle in triangles.items():
        if not _has_enough_large(triangle):
            split[*key, WHOLE] = _unsplit(triangle)
            kept_whole.append(triangle.segment or "the triangle")
            continue
        for size, is_large in (("attritional", False), ("large", True)):
            split[*key, size] = _part(triangle, " ".join([*key, size]), is_large)
    if kept_whole:
        account.tell(
            f"Large claims are not split out of {listing(kept_whole)}: fewer than half of the origins have one, which "
            "is too few to project. A lower threshold would give more."
        )
    return split


def _has_enough_large(triangle: Triangle) -> bool:
    large = triangle.companions.get(f"{LARGE}reported") or triangle.companions[f"{LARGE}paid"]
    return bool(2 * np.count_nonzero(large.latest) >= len(triangle.origins))


def _unsplit(triangle: Triangle) -> Triangle:
    companions = {name: _unsplit(other) for name, other in triangle.companions.items() if not name.startswith(LARGE)}
    return replace(triangle, companions=companions)


def _part(whole: Triangle, segment: str, is_large: bool) -> Triangle:
    def part_of(measure: Triangle, name: str | None) -> Triangle:
        large = whole.companions.get(f"{LARGE}{name}")
        if large is None:
            raise InputError(
                f"The {name} figures come from another file, so they cannot be split claim by claim. "
                "Put them beside the claims, or leave the large claim threshold blank.",
                "large_claim",
            )
        figures = large.cumulative
        if not is_large:
            # Where every claim is large, rounding must not leave a speck.
            is_all_large = np.isclose(measure.cumulative, figures, rtol=1e-12, atol=0)
            figures = np.where(is_all_large, 0, measure.cumulative - figures)
        return replace(measure, cumulative=figures, segment=segment, companions={})

    companions = {}
    for name, companion in whole.companions.items():
        if name == "prior":
            companions[name] = _part(companion, segment, is_large)
        elif not name.startswith(LARGE):
            companions[name] = part_of(companion, name)
    return replace(part_of(whole, whole.basis), companions=companions)
