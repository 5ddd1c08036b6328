"""Each renewal's change in premium, split exactly among its causes.

The log-mean Divisia index of Ang (2005), The LMDI approach to decomposition analysis. Let L(a, b) = (a - b) / ln(a/b).
A tariff's rate R is the sum of its parts R_p, and S is the rate of a policy with every table's average relativity:

    ln(R / S) = sum over parts of L(R_p, S_p) / L(R, S) * sum over tables of ln(relativity / its average)

A factor's effect is its term in the new tariff less that in the current one. The effects do not depend on the order of
the factors or on their base levels, and leave no remainder.
"""

from dataclasses import dataclass

import numpy as np

from engine.core.arrays import Array
from engine.pricing.glm.terms import Predictors
from engine.pricing.tariff.rating_tariff import RatingTariff


def log_mean(first: Array, second: Array) -> Array:
    """L(a, b), which is a where the two are equal."""
    with np.errstate(divide="ignore", invalid="ignore"):
        rise = (first - second) / second
        return np.where(first == second, first, (first - second) / np.log1p(rise))


@dataclass(frozen=True)
class Departures:
    """Each row's rate = `standard` * exp(`by_fixed` + the sum of `by_table`), before any minimum."""

    rate: Array
    standard: Array
    # A fixed amount draws every rate towards the standard one.
    by_fixed: Array
    # By the table's factors in alphabetical order, so that two tariffs agree on them.
    by_table: dict[tuple[str, ...], Array]


def departures(tariff: RatingTariff, predictors: Predictors, weight: Array) -> Departures:
    """Averages are geometric, by `weight`. Every row must have a rate."""
    rows = len(weight)
    rate = np.zeros(rows)
    standard = np.zeros(rows)
    weighted: dict[tuple[str, ...], Array] = {}
    for part in tariff.parts:
        covered = part.covered(predictors, rows)
        if not covered.any():
            continue
        logs = []
        log_standard = np.log(part.scorer.base_rate)
        for table in part.scorer.tables:
            log_relativity = np.log(table.looked_up(predictors))
            average = np.average(log_relativity[covered], weights=weight[covered])
            logs.append(np.where(covered, log_relativity - average, 0))
            log_standard += average
        part_standard = np.where(covered, np.exp(log_standard), 0)
        part_rate = part_standard * np.exp(sum(logs))
        part_weight = log_mean(part_rate, part_standard)
        for table, departure in zip(part.scorer.tables, logs, strict=True):
            factors = tuple(sorted(axis.name for axis in table.axes))
            weighted[factors] = weighted.get(factors, 0) + part_weight * departure
        rate += part_rate
        standard += part_standard
    whole_weight = log_mean(rate, standard)
    return Departures(
        rate=rate + tariff.fixed,
        standard=standard + tariff.fixed,
        by_fixed=np.log1p(tariff.fixed / rate) - np.log1p(tariff.fixed / standard),
        by_table={factors: term / whole_weight for factors, term in weighted.items()},
    )


@dataclass(frozen=True)
class Attribution:
    """Amounts for each row, which add up to its price less its current premium."""

    # The move of a policy with average relativities.
    overall: Array
    by_factor: dict[str, Array]
    fixed: Array
    # From the premium charged to that of the current tables: discounts, past caps and minimums.
    off_tariff: Array
    # From the new tables to the price: the minimum, the caps and rounding.
    limits: Array


def attribute(new: Departures, old: Departures, term: Array, current: Array, price: Array) -> Attribution:
    """amount = L(tariff premium, current premium) * the cause's part of ln(tariff premium / current premium).

    The limits come after the tables, so their amount is simply the price less the tariff premium.
    """
    tariff_premium = new.rate * term
    scale = log_mean(tariff_premium, current)
    by_factor = {}
    for factors in new.by_table | old.by_table:
        effect = new.by_table.get(factors, 0) - old.by_table.get(factors, 0)
        by_factor[" by ".join(factors)] = scale * effect
    return Attribution(
        overall=scale * np.log(new.standard / old.standard),
        by_factor=by_factor,
        fixed=scale * (new.by_fixed - old.by_fixed),
        off_tariff=scale * np.log(old.rate * term / current),
        limits=price - tariff_premium,
    )
