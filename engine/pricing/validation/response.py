"""Which distribution a response can have."""

from typing import Any

import numpy as np

from engine.core.arrays import Array
from engine.core.errors import InputError, counted
from engine.core.recipe import Roles
from engine.data.dataset import Dataset
from engine.data.portfolio import Portfolio
from engine.data.roles import is_outcome
from engine.pricing.glm.families import Family, FamilyName
from engine.pricing.validation.recoveries import below_range
from engine.reading.names import is_amount, is_count, says

LARGEST_COUNT = 50
LEAK_ROWS = 30_000
# From this many rows, one row or this share of them is an oddity, and does not decide the family.
ODDITY_FROM_ROWS = 20
ODD_SHARE = 0.01
# The share of claims that may be net recoveries. With more, the response is taken to have a sign, as a profit has.
MOST_RECOVERIES = 1 / 3


def are_oddities(count: int | np.integer[Any], rows: int) -> bool:
    """Whether so few of the rows say nothing of the family."""
    return bool(count == 0 or (rows >= ODDITY_FROM_ROWS and count <= max(1, ODD_SHARE * rows)))


def likely_family(portfolio: Portfolio, name: str) -> FamilyName:
    """The family that the response's name and the bulk of its values suggest."""
    response = portfolio.response
    rows = len(response)
    positive = response[response > 0]
    negatives = int(np.count_nonzero(response < 0))
    zeros = rows - len(positive) - negatives
    many_zeros = zeros > 0.1 * rows
    if negatives and not are_oddities(negatives, rows):
        are_recoveries = (is_amount(name) or many_zeros) and negatives <= MOST_RECOVERIES * (rows - zeros)
        if not are_recoveries:
            return "gaussian"
    if not is_amount(name):
        counted_by_name = is_count(name) and (portfolio.exposure is not None or negatives or (positive != 1).any())
        if not counted_by_name and _is_yes_no(positive, rows):
            return "binomial"
        if _is_count(portfolio, positive, name, has_zeros=zeros > 0):
            return "poisson"
    if many_zeros:
        return "tweedie"
    if not is_amount(name) and not _is_skewed(positive):
        return "gaussian"
    return "gamma" if are_oddities(zeros, rows) else "tweedie"


def _is_yes_no(positive: Array, rows: int) -> bool:
    others = positive[positive != 1]
    if len(others) != 1 or rows < ODDITY_FROM_ROWS:
        return not len(others)
    # A lone 2 is a rare count's second event, unless counts would have given many.
    expected_twos = len(positive) ** 2 / (2 * rows)
    return bool(len(positive) >= ODDITY_FROM_ROWS and (others[0] not in (2, 3) or expected_twos > 10))


def _is_count(portfolio: Portfolio, positive: Array, name: str, has_zeros: bool) -> bool:
    """Counts stay counts once they are weighted, developed or given as a frequency."""
    rows = len(portfolio)
    if are_oddities(np.count_nonzero(positive % 1), len(positive)):
        small = are_oddities(np.count_nonzero(positive > LARGEST_COUNT), len(positive))
        if is_count(name) or (small and (has_zeros or portfolio.exposure is not None)):
            return True
    # "Claims" alone may be their number or their cost, so its size decides.
    if says(name, r"claims$|\bfreq"):
        if says(name, r"\b(nb|num|n|no|number)\b|^n(um|b)?claims$") or np.median(positive) <= LARGEST_COUNT:
            return True
    elif is_count(name):
        return True
    if portfolio.weight is None or not has_zeros or are_oddities(np.count_nonzero(portfolio.weight % 1), rows):
        return False
    # A frequency, with its exposure as the weight.
    counts = portfolio.actual[portfolio.response > 0]
    return bool(np.allclose(counts, counts.round(), rtol=1e-3) and counts.max() <= LARGEST_COUNT)


def _is_skewed(positive: Array) -> bool:
    mean = positive.mean()
    if len(positive) >= ODDITY_FROM_ROWS:
        mean = (positive.sum() - positive.max()) / (len(positive) - 1)
    return bool(mean > 1.15 * np.median(positive))


def check_response(portfolio: Portfolio, family: Family, dataset: Dataset, name: str, chosen: bool) -> None:
    """Refuse values outside the family's range. Recoveries pass unless the user has `chosen` a family without them."""
    response = portfolio.response
    if family.is_binary:
        need = "0 or 1 (or a share, with a weight)"
        cure = "Recode it as yes/no, or choose another family"
        invalid = (response < 0) | (response > 1)
        if not chosen:
            invalid |= response % 1 != 0
    elif family.name == "tweedie" or not chosen:
        return
    elif family.allows_zero:
        need = "zero or more"
        cure = "Correct or remove those rows, or choose gaussian"
        invalid = below_range(response, family)
    else:
        need = "above zero"
        cure = "Keep only the rows with claims, or choose tweedie"
        invalid = below_range(response, family)
    if invalid.any():
        first = int(invalid.argmax())
        raise InputError(
            f"The {family.name.replace('_', ' ')} family needs '{name}' to be {need}, but "
            f"{counted(invalid.sum(), 'row')} "
            f"of {dataset.name} break this, first row {dataset.file_rows[portfolio.rows[first]]} with "
            f"{response[first]:g}. {cure}.",
            "family",
        )


def check_varies(training: Portfolio, family: Family, name: str) -> None:
    """Refuse a response that gives nothing to model."""
    response = training.response
    if not response.any() or (family.is_binary and response.min() == 1):
        raise InputError(
            f"'{name}' is {response[0]:g} on every fitted row, so there is nothing to model. "
            "Check the response and the holdout.",
            "response",
        )
    if family.link == "log" and family.power == 0 and training.actual.sum() <= 0:
        raise InputError(f"The mean of '{name}' is not above zero, so it has no log. Choose the identity link.", "link")


def check_leaks(training: Portfolio, roles: Roles) -> None:
    """Refuse a predictor that is only known once the response is, such as the amount of the claims being counted."""
    step = len(training) // LEAK_ROWS + 1
    response = training.response[::step]
    claimed = response != 0
    for predictor in training.predictors:
        if predictor.values is None or predictor.name in roles.trusted:
            continue
        values = np.nan_to_num(predictor.values)[predictor.codes[::step]]
        is_named_as_outcome = is_outcome(predictor.name)
        if is_named_as_outcome and _is_copy(values, response):
            leak = "a copy of"
        elif _is_filled_only_with(values != 0, claimed, is_named_as_outcome, predictor.size):
            leak = "only ever filled with"
        else:
            continue
        raise InputError(
            f"'{predictor.name}' gives the answer away: it is {leak} '{roles.response}'. Untick it, or list it as "
            "trusted if it really is known in advance.",
            "predictors",
        )


def _is_copy(values: Array, response: Array) -> bool:
    if len(response) < 20 or not np.ptp(values) * np.ptp(response) > 0:
        return False
    return bool(abs(np.corrcoef(values, response)[0, 1]) > 0.9999)


def _is_filled_only_with(filled: Array, claimed: Array, is_named_as_outcome: bool, distinct_values: int) -> bool:
    has_enough_rows = min(filled.sum(), (~claimed).sum()) >= 10 and claimed.mean() < 0.7
    if not has_enough_rows or not claimed[filled].all():
        return False
    return bool(is_named_as_outcome or (distinct_values > 2 and filled[claimed].mean() > 0.5))
