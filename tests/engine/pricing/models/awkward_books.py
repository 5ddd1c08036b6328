"""Random awkward books, and what any portfolio model owes on them.

For a long run: python -m tests.engine.pricing.models.awkward_books FIRST_SEED LAST_SEED [MODEL ...]
"""

import os
import sys
import tempfile
import traceback
import warnings
from dataclasses import dataclass

import numpy as np
import pandas as pd

from engine.core.errors import InputError
from engine.registry import MODELS
from engine.run import is_reserving
from tests.support import fit, notes

PORTFOLIO_MODELS = [name for name in MODELS if not is_reserving(name)]
RESPONSES = ("ClaimCount", "ClaimAmount", "Severity", "Lapsed")
TROUBLES = ("separated", "thin", "outlier", "recovery", "large loss", "constant", "duplicate", "tiny exposure", "gaps")
# Fewer rounds than the defaults, by the same code.
QUICK = {
    "forest": {"trees": 15},
    "lasso": {"lambdas": 15, "folds": 3},
    "componentwise": {"rounds": 100, "folds": 3},
    "network": {"epochs": 8},
    "boosting": {"rounds": 40},
}


@dataclass(frozen=True)
class Book:
    frame: pd.DataFrame
    roles: dict
    troubles: list


def awkward_book(seed):
    random = np.random.default_rng(seed)
    rows = int(random.choice([12, 40, 150, 400]))
    troubles = random.choice(TROUBLES, random.integers(1, 5), replace=False).tolist()
    response = RESPONSES[seed % len(RESPONSES)]
    frame = pd.DataFrame(
        {
            "Age": random.integers(18, 85, rows).astype(float),
            "Value": random.lognormal(9.5, 0.6, rows).round(),
            "Area": random.choice([f"A{at}" for at in range(rows // 5 if "thin" in troubles else 3)], rows),
        }
    )
    exposure = random.uniform(0.1, 1, rows)
    frequency = random.choice([0.08, 0.3, 1.5]) * np.exp((50 - frame.Age) / 60)
    counts = random.poisson(frequency * exposure)
    if "separated" in troubles:
        counts = np.where(frame.Age == frame.Age.min() if random.random() < 0.3 else frame.Age < 35, counts + 1, 0)
    if response == "Severity":
        counts = counts + 1
    amounts = random.gamma(np.maximum(counts, 1), 2000).round(2) * (counts > 0)
    if "large loss" in troubles:
        amounts[amounts.argmax()] *= 300
    if "recovery" in troubles:
        amounts[random.integers(rows)] = -50
    if "outlier" in troubles:
        frame.loc[random.integers(rows), "Value"] = random.choice([1e9, -1e7])
    if "constant" in troubles:
        frame["Cover"] = random.choice(np.array(["Full", 7], object))
    if "duplicate" in troubles:
        frame["Region"] = frame.Area
        frame["Months"] = 12 * frame.Age
    if "tiny exposure" in troubles:
        exposure[[counts.argmax(), random.integers(rows)]] = random.choice([1 / 365, 1e-5])
    if "gaps" in troubles:
        frame = frame.mask(random.random(frame.shape) < 0.05)
    roles = {"response": response, "predictors": list(frame), "holdout": "test"}
    if response != "Severity" and random.random() < 0.8:
        roles["exposure"] = "Exposure"
    values = {"ClaimCount": counts, "Lapsed": np.minimum(counts, 1)}.get(response, amounts)
    frame = frame.assign(Exposure=exposure, test=(random.random(rows) < 0.2) * 1, **{response: values})
    return Book(frame, roles, troubles)


def check_prices(model, book):
    """The run, which must have usable prices, or None if it ended in a message."""
    try:
        result = fit(model, book.frame, book.roles, **QUICK.get(model, {}))
    except InputError as error:
        assert str(error).endswith((".", "?"))
        return None
    prices = result.predictions
    priced = ~np.isnan(prices)
    fitted = (book.frame.test == 0).to_numpy()
    assert result.fitted.family.name != "gaussian" or len(book.frame) < 40
    assert np.isfinite(prices[priced]).all()
    assert priced.all() or "unpriced" in notes(result, "warning")
    assert (~priced[fitted]).sum() <= ("outlier" in book.troubles), "fitted rows are unpriced"
    if result.fitted.family.name != "gaussian":
        assert prices[priced].min() > 0
    if result.fitted.family.is_binary:
        assert prices[priced].max() <= 1
    balance = prices[fitted & priced].sum() / book.frame[book.roles["response"]][fitted].sum()
    if not 0.8 < balance < 1.25:
        # A plain GLM is R's, which ties only the Poisson and the logit to the total. Probabilities are never scaled.
        assert model == "glm" or result.fitted.family.is_binary, f"expected is {balance:.3g} of actual"
        assert "off balance" in notes(result, "warning")
    return result


if __name__ == "__main__":
    warnings.simplefilter("error", RuntimeWarning)
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        refused = 0
        for seed in range(int(sys.argv[1]), int(sys.argv[2]) + 1):
            book = awkward_book(seed)
            for model in sys.argv[3:] or PORTFOLIO_MODELS:
                try:
                    refused += check_prices(model, book) is None
                except Exception as error:
                    frames = traceback.extract_tb(error.__traceback__)
                    place = [frame for frame in frames if "site-packages" not in frame.filename][-1]
                    where = f"{os.path.basename(place.filename)}:{place.lineno}"
                    print(seed, model, book.roles["response"], len(book.frame), book.troubles, where, repr(error))
        print(refused, "runs ended in a message")
