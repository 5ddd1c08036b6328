"""Which distribution a response can have."""

import numpy as np

from engine.data.dataset import Dataset
from engine.data.names import is_amount, is_count
from engine.data.portfolio import Portfolio
from engine.data.roles import is_outcome
from engine.errors import InputError, counted
from engine.glm.families import Family, FamilyName
from engine.recipe import Roles

LARGEST_COUNT = 50
LEAK_ROWS = 30_000


def likely_family(portfolio: Portfolio, name: str) -> FamilyName:
    response = portfolio.response
    lowest, highest = response.min(), response.max()
    if lowest < 0:
        return "gaussian"
    if not portfolio.total(lambda part, _: part.response % 1) and not is_amount(name):
        if highest <= 1 and not (is_count(name) and portfolio.exposure is not None):
            return "binomial"
        if is_count(name) or (highest <= LARGEST_COUNT and (lowest == 0 or portfolio.exposure is not None)):
            return "poisson"
    if lowest == 0:
        return "tweedie" if (response == 0).mean() > 0.1 else "gaussian"
    return "gamma" if response.mean() > 1.15 * np.median(response) or is_amount(name) else "gaussian"


def check_response(portfolio: Portfolio, family: Family, dataset: Dataset, name: str) -> None:
    response = portfolio.response
    if family.is_binary:
        need, cure = "0 or 1 (or a share, with a weight)", "Recode it as yes/no, or choose another family"
        invalid = (response < 0) | (response > 1)
    elif family.allows_zero:
        need, cure, invalid = "zero or more", "Correct or remove those rows, or choose gaussian", response < 0
    else:
        need, cure = "above zero", "Keep only the rows with claims, or choose tweedie"
        invalid = (response <= 0) & (family.power > 0)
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
        filled, named = values != 0, is_outcome(predictor.name)
        follows = min(filled.sum(), (~claimed).sum()) >= 10 and claimed.mean() < 0.7 and claimed[filled].all()
        copies = (
            named
            and len(response) >= 20
            and np.ptp(values) * np.ptp(response) > 0
            and abs(np.corrcoef(values, response)[0, 1]) > 0.9999
        )
        if copies or (follows and (named or (predictor.size > 2 and filled[claimed].mean() > 0.5))):
            raise InputError(
                f"'{predictor.name}' gives the answer away: it is {'a copy of' if copies else 'only ever filled with'} "
                f"'{roles.response}'. Untick it, or list it as trusted if it really is known in advance.",
                "predictors",
            )
