"""Columns of the policies that were filled in after the claims, such as a count of this year's accidents."""

from collections.abc import Iterable

import numpy as np

from engine.core.arrays import Array
from engine.data.dataset import Dataset
from engine.data.predictors import banded, largest_levels, of_column
from engine.pricing.validation.leaks import LEAK_STRENGTH, LEAST_LEAK_ROWS, MOST_LEVELS
from engine.pricing.validation.symptoms import separation

# With claims on more of the rows than this, as on fleets, a risk's size alone may tell which have any.
MOST_CLAIMED = 0.5
MOST_ROWS = 100_000


def known_in_hindsight(dataset: Dataset, parents: Array, count: str, names: Iterable[str]) -> list[str]:
    """Those that alone tell which rows of the policy file had a claim, better than any rating factor could.

    `parents` are the rows' positions in that file, and `count` is the column of claims. The file's own rows are
    judged, as a term that is split between two years has its claim in only one of them.
    """
    a_part = np.full(parents.max() + 1, -1)
    a_part[parents] = np.arange(len(parents))
    terms = np.flatnonzero(a_part >= 0)
    terms = terms[:: len(terms) // MOST_ROWS + 1]
    claimed = np.bincount(parents, np.nan_to_num(dataset.numbers(count)))[terms] > 0
    if claimed.sum() < LEAST_LEAK_ROWS or claimed.mean() > MOST_CLAIMED:
        return []
    weight = np.ones(len(claimed))
    leaks = []
    for name in names:
        predictor = of_column(name, dataset.stored(name).iloc[a_part[terms]], as_categories=False)
        factor = largest_levels(banded(predictor, weight), weight, MOST_LEVELS)
        if separation(factor.totals(), factor.totals(claimed.astype(float))).auc >= LEAK_STRENGTH:
            leaks.append(name)
    return leaks
