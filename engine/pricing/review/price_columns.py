"""How a lapse model's data states the price: as the premium offered, the one before, or the change between them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from engine.core.arrays import Array
from engine.core.errors import InputError
from engine.data.dataset import Dataset
from engine.pricing.review.renewal_terms import EXPIRING
from engine.reading.names import says

PRICE = r"(?<!su)prem(?!ier|is)|price|\b(quoted?|offer(ed)?)\b"
CHANGE = r"change|\bchg|increase|\bincr?\b|\brise|uplift|delta|\bdiff|\bratio\b|\bmove"
# Prices that are not this insurer's, and columns that only speak of the premium.
BENCHMARK = r"\b(market|competitors?|pure|technical|risk|cheapest)\b"
NOT_A_PRICE = r"\b(freq\w*|per|band|class|group|code|type|instal\w*|vehicle|car|purchase|list|sensitiv\w*)\b"
OFFERED = r"\b(final|new|renewal|offer(ed)?|quoted?|proposed|invited?)\b"
# The ways in which a change is stated, each from the new premium and the old.
SCALES: dict[str, Callable[[Array, Array], Array]] = {
    "a share": lambda new, old: new / old - 1,
    "a percentage": lambda new, old: 100 * (new / old - 1),
    "a ratio": lambda new, old: new / old,
    "the log of a ratio": lambda new, old: np.log(new / old),
    "an amount": lambda new, old: new - old,
}


@dataclass(frozen=True)
class PriceColumns:
    """The columns of the lapse data that a new price would change, or that go with the size of the premium."""

    offered: str | None
    expiring: str | None
    # Each with its key in `SCALES`.
    changes: dict[str, str]
    benchmarks: list[str]

    def values(self, new: Array, old: Array) -> dict[str, Array]:
        """What they would hold for renewals that pay `old` and are offered `new`."""
        values = {name: SCALES[scale](new, old) for name, scale in self.changes.items()}
        if self.offered:
            values[self.offered] = new
        if self.expiring:
            values[self.expiring] = old
        return values

    def describe(self) -> str:
        """What each was taken for."""
        parts = [f"'{name}' is the change, as {scale}" for name, scale in self.changes.items()]
        if self.offered:
            parts.append(f"'{self.offered}' is the premium offered")
        if self.expiring:
            parts.append(f"'{self.expiring}' is the current premium")
        return "; ".join(parts)


def price_columns(data: Dataset, read: Sequence[str], run_name: str) -> PriceColumns:
    """By their names. `read` are the columns of `data` that the model rests on, of which one must be a price."""
    numbers = [name for name in data.names if data.is_number(name) and not says(name, NOT_A_PRICE)]
    benchmarks = [name for name in numbers if says(name, PRICE) and says(name, BENCHMARK) and not says(name, CHANGE)]
    ours = [name for name in numbers if not says(name, BENCHMARK)]
    changes = [name for name in ours if _is_change(name)]
    premiums = [name for name in ours if says(name, PRICE) and name not in changes]
    # Those that the model reads come first.
    premiums.sort(key=lambda name: (not says(name, OFFERED), name not in read))
    expiring = next((name for name in premiums if says(name, EXPIRING)), None)
    offered = next((name for name in premiums if not says(name, EXPIRING)), None)
    if expiring is None and offered and says(offered, OFFERED):
        expiring = next((name for name in premiums if not says(name, OFFERED)), None)
    prices = [*changes, *filter(None, [offered])]
    if not set(prices) & set(read):
        cure = "Give it a predictor named for the premium offered or its change, such as NewPremium or PriceChange."
        if prices:
            cure = f"Tick '{prices[0]}' among its predictors, or a column that is derived from it."
        raise InputError(f"{run_name} takes no notice of the price offered. {cure}", "lapse")
    changes = [name for name in changes if name in read]
    scales = {name: _scale(data, name, offered, expiring) for name in changes}
    return PriceColumns(offered=offered, expiring=expiring, changes=scales, benchmarks=benchmarks)


def _is_change(name: str) -> bool:
    """This renewal's, and not an earlier one's, nor that of a bonus or an address."""
    if not says(name, CHANGE) or says(name, r"\b(prior|previous|last)\b.*(change|increase)"):
        return False
    return says(name, rf"{PRICE}|\b(rate|renewal)\b") or says(name, r"^((pct|percent|log) )?(change|increase)( pct)?$")


def _scale(data: Dataset, name: str, offered: str | None, expiring: str | None) -> str:
    """The one that reproduces the column from the two premiums or, without those, that its name and size suggest."""
    stated = data.numbers(name)
    if offered and expiring:
        with np.errstate(divide="ignore", invalid="ignore"):
            worked = {scale: rule(data.numbers(offered), data.numbers(expiring)) for scale, rule in SCALES.items()}
        errors = {scale: np.nanmean(np.fmin(abs(values - stated), 1e9)) for scale, values in worked.items()}
        best = min(errors, key=lambda scale: errors[scale])
        if errors[best] < 0.25 * np.nanstd(stated):
            return best
    low, middle, high = np.nanpercentile(stated, [2, 50, 98])
    if says(name, r"\b(log|ln)\b"):
        return "the log of a ratio"
    if low > 0.3 and 0.8 < middle < 1.4 and high < 4:
        return "a ratio"
    if low > -1 and high < 1.5:
        return "a share"
    if says(name, r"amount|amt|\bdiff") or low <= -100:
        return "an amount"
    return "a percentage"
