"""The columns of a file of prices that is handed over: each price, its change, what held it, and its covers."""

import numpy as np
import pandas as pd

from engine.core.arrays import Array, ratio
from engine.data.dataset import Dataset
from engine.pricing.review.rerating import tariff_columns
from engine.pricing.tariff.commercial import PriceRules, Prices, Risks
from engine.pricing.tariff.rating_tariff import RatingTariff

PRICE = "Price"
CENT = 0.01
LIMITS = ("Minimum premium", "Cap on rises", "Cap on falls")


def price_list(
    new: Dataset, rated: Dataset, tariff: RatingTariff, rules: PriceRules, risks: Risks, risk_premium: Array
) -> Dataset:
    """The rows of `new`, priced to the cent within their caps. `rated` has the same rows with their rating factors."""
    prices = rules.model_copy(update={"round_to": rules.round_to or CENT}).prices(risks)
    # This takes off only what binary arithmetic leaves.
    price = prices.final.round(8)
    columns: dict[str, object] = {
        "Risk premium for a year": risk_premium.round(2),
        "Tariff premium": prices.tariff_premium.round(2),
    }
    if risks.compared.any():
        columns["Premium before"] = risks.current.round(2)
    columns[PRICE] = price
    if risks.compared.any():
        columns["Change %"] = (100 * (price / risks.current - 1)).round(2) + 0.0
    if rules.minimum or rules.max_increase is not None or rules.max_decrease is not None:
        columns["Held by"] = _held_by(prices)
    passed = risks.row_passed.round(2)
    if len(tariff.parts) > 1:
        columns |= _by_cover(price - passed, tariff, rated)
    if passed.any():
        columns[f"{PRICE}: not under review"] = passed
    for name, values in columns.items():
        new = new.with_column(name, values)
    return new


def _held_by(prices: Prices) -> "pd.Categorical[str]":
    """A cap comes after the minimum, so it is the one that is named."""
    codes = np.full(len(prices.final), -1)
    codes[prices.with_minimum > prices.tariff_premium] = 0
    codes[prices.capped < prices.with_minimum] = 1
    codes[prices.capped > prices.with_minimum] = 2
    return pd.Categorical.from_codes(codes, pd.Index(LIMITS))


def _by_cover(price: Array, tariff: RatingTariff, rated: Dataset) -> dict[str, Array]:
    """Each price shared in proportion to its parts' rates. Running totals are rounded, so that the shares add up."""
    predictors = tariff_columns(tariff, rated)
    running = np.cumsum([part.rates(predictors, len(price)) for part in tariff.parts], axis=0)
    amounts = np.diff((price * ratio(running, running[-1])).round(2), axis=0, prepend=0).round(2)
    return {f"{PRICE}: {part.name}": amount for part, amount in zip(tariff.parts, amounts, strict=True)}
