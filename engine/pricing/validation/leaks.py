"""Signs that a predictor gives the answer away. The certain ones stop the fit, in `response`; these are only likely."""

import numpy as np

from engine.data.portfolio import Portfolio
from engine.data.predictors import Predictor, banded, largest_levels
from engine.data.roles import is_outcome
from engine.pricing.validation import symptoms

MOST_LEVELS = 50
# Nothing is judged on fewer rows with or without a claim, or on fewer amounts for each level.
LEAST_LEAK_ROWS = 60
ROWS_A_LEVEL = 10
# The AUC, or the share of an amount's variance, that no honest factor reaches alone.
LEAK_STRENGTH = 0.95
# Less will do for one that is named as an outcome.
NAMED_LEAK_STRENGTH = 0.85
LEAK_IN_PURE_LEVELS = 0.1


def leak_evidence(rows: Portfolio, predictor: Predictor, response: str, is_money: bool) -> str:
    """Why a predictor seems to be known only after the outcome. Empty if it does not."""
    name = predictor.name
    factor = largest_levels(banded(predictor, rows.prior), rows.prior, MOST_LEVELS)
    limit = NAMED_LEAK_STRENGTH if is_outcome(name) else LEAK_STRENGTH
    claimed = rows.response != 0
    if min(claimed.sum(), (~claimed).sum()) >= LEAST_LEAK_ROWS:
        apart = symptoms.separation(factor.totals(), factor.totals(claimed.astype(float)))
        if apart.auc >= limit:
            return f"{name} alone tells which rows have {response} above zero, with an AUC of {apart.auc:.2f}."
        if apart.in_pure_levels >= LEAK_IN_PURE_LEVELS:
            return f"At some levels of {name}, every single row has {response} above zero."
    positive = np.flatnonzero(rows.response > 0)
    if is_money and len(positive) >= max(LEAST_LEAK_ROWS, ROWS_A_LEVEL * factor.size):
        explained = symptoms.variance_explained(factor.take(positive), np.log(rows.response[positive]))
        if explained >= limit:
            return f"{name} alone explains {explained:.0%} of the variance in the log of {response}."
    return ""
