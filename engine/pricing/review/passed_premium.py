"""The premium of the covers that are not under review. It is left out of the indication, and added to each price."""

from collections.abc import Sequence

import numpy as np

from engine.core.arrays import Array
from engine.core.errors import listing
from engine.core.results import Note, warning
from engine.data.dataset import Dataset
from engine.data.experience import CoverPremiums
from engine.prepare.cover_premiums import total_of
from engine.prepare.perils import experience_of
from engine.reading.names import squashed

NOT_BY_COVER = CoverPremiums()


def covers_of(policies: Dataset) -> CoverPremiums:
    """What the join found of a premium by cover."""
    experience = experience_of(policies)
    return experience.premiums if experience else NOT_BY_COVER


def has_columns(dataset: Dataset, names: Sequence[str]) -> bool:
    """Whether a file has them all, however it spells them."""
    return set(map(squashed, names)) <= set(map(squashed, dataset.names))


def passed_premium(covers: CoverPremiums, dataset: Dataset, premium: Sequence[str]) -> Array:
    """The part of each row's `premium`, a sum of columns, that is not under review.

    A file that has only the total is taken to have the same share of it as the experience had.
    """
    if not covers.passed:
        return np.zeros(len(dataset.frame))
    summed = set(map(squashed, premium))
    if summed and summed <= {squashed(cover.name) for cover in covers.covers}:
        return total_of(dataset, [dataset.find(name) for name in covers.passed if squashed(name) in summed])
    whole = np.maximum(total_of(dataset, premium), 0)
    if not has_columns(dataset, covers.passed):
        return np.asarray(covers.passed_share * whole)
    passed = total_of(dataset, [dataset.find(name) for name in covers.passed])
    if premium and has_columns(dataset, covers.reviewed):
        reviewed = total_of(dataset, [dataset.find(name) for name in covers.reviewed])
        # A column that is nearer to the reviewed covers' sum than to that of all has left the others out already.
        if (whole - reviewed - passed / 2)[whole > 0].sum() < 0:
            return np.zeros(len(passed))
    return passed


def passed_notes(covers: CoverPremiums, dataset: Dataset, passed: Array) -> list[Note]:
    """What was done for a file that lacks their columns."""
    if has_columns(dataset, covers.passed):
        return []
    outcome = "its prices are for the covers under review alone"
    if passed.any():
        outcome = f"{covers.passed_share:.1%} of each current premium is taken to be theirs, and stays as it is"
    return [
        warning(f"{dataset.name} lacks some of {listing(covers.passed)}, which are not under review. So {outcome}.")
    ]
