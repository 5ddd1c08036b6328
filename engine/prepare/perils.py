"""A prepared data set's perils, as the models and the indication take them, and the steps that make them."""

from dataclasses import dataclass
from datetime import date
from typing import Any

import numpy as np
import pandas as pd

from engine.core.arrays import Array, total
from engine.core.errors import InputError
from engine.data.dataset import Dataset
from engine.data.experience import Experience, PerilRecord
from engine.data.roles import measures
from engine.prepare.excess import uncapped
from engine.prepare.peril_development import DEVELOPMENT
from engine.prepare.policy_steps import policy_steps
from engine.prepare.restating import Factors, Periods, exposure_of, factors_of
from engine.prepare.splitting import covered_rows
from engine.reading.names import squashed


@dataclass(frozen=True)
class Peril:
    """A peril's expected cost is its amount over its exposure, times 1 + `loading`."""

    name: str
    # Its columns, capped, developed and trended as far as the steps go. Counts are then no longer whole numbers.
    count: str
    amount: str
    exposure: str | None
    # The column that is zero on rows without this cover.
    cover: str | None
    cap: float | None
    large_loss_loading: float
    # For the claims of the period that match no policy row.
    unmatched_loading: float
    record: PerilRecord

    @property
    def loading(self) -> float:
        """Both loadings together."""
        return (1 + self.large_loss_loading) * (1 + self.unmatched_loading) - 1

    def covers(self, dataset: Dataset) -> Array:
        """Which rows of any file have this cover. If the file does not say, they all do."""
        try:
            name = dataset.find(self.cover) if self.cover else None
        except InputError:
            name = None
        return covered_rows(dataset, name) if name else np.ones(len(dataset.frame), bool)


@dataclass(frozen=True)
class PerilClaims:
    """A peril's claims on the rows that have any, from as reported to as its columns hold them."""

    rows: Array
    years: Array
    reported_count: Array
    # As reported and uncapped, then capped, then developed too, and then trended too.
    reported: Array
    capped: Array
    developed: Array
    trended: Array
    factors: Factors


@dataclass(frozen=True)
class Basis:
    """The dates are None where the data or the steps do not give them."""

    valuation: date | None
    # The rates are for a year's policies written from `effective`, whose average loss date is `cost_level`.
    effective: date | None
    cost_level: date | None
    # In words: "paid plus outstanding, developed for late reports".
    claims: str


def experience_of(dataset: Dataset) -> Experience | None:
    """What the steps recorded, if they joined any claims."""
    return dataset.preparation.experience if dataset.preparation else None


def perils_of(dataset: Dataset) -> list[Peril]:
    """The costliest first. A join that does not split has one peril, and a data set without a join has none."""
    experience = experience_of(dataset)
    if experience is None:
        return []
    return [_peril(dataset, experience, record) for record in experience.perils]


def _peril(dataset: Dataset, experience: Experience, record: PerilRecord) -> Peril:
    typed = record.capping.typed_loading
    return Peril(
        name=record.name,
        count=record.count,
        amount=record.amount,
        exposure=record.covered_exposure or experience.exposure or measures(dataset).exposure,
        cover=record.cover,
        cap=record.capping.cap,
        large_loss_loading=actual_loading(dataset, record.amount) if typed is None else typed,
        unmatched_loading=record.unmatched_loading,
        record=record,
    )


def actual_loading(dataset: Dataset, amount: str) -> float:
    """The excess over the cap / what is left under it."""
    kept = total(dataset.numbers(amount))
    return total(uncapped(dataset, amount)) / kept - 1 if kept > 0 else 0.0


def periods_of(dataset: Dataset) -> Periods:
    """When each row of a joined data set was on risk, and its year."""
    experience = experience_of(dataset)
    assert experience is not None
    return Periods.of(dataset, experience)


def years_of(dataset: Dataset) -> list[int]:
    """The years that have exposure, in order. There are none without a join, or without any date."""
    experience = experience_of(dataset)
    if experience is None:
        return []
    years = pd.unique(Periods.of(dataset, experience).years[exposure_of(dataset, experience) > 0])
    return sorted(int(year) for year in years if not np.isnan(year))


def claims_of(dataset: Dataset, peril: Peril, periods: Periods) -> PerilClaims:
    """`periods` are those of the data set, which all its perils share."""
    experience = experience_of(dataset)
    assert experience is not None
    counts = dataset.numbers(peril.count)
    amounts = dataset.numbers(peril.amount)
    rows = np.flatnonzero((counts != 0) | (amounts != 0))
    factors = factors_of(peril.record, experience, periods.take(rows))
    capped = amounts[rows] / factors.on_amount
    return PerilClaims(
        rows=rows,
        years=periods.years[rows],
        reported_count=counts[rows] / factors.on_count,
        reported=uncapped(dataset, peril.amount)[rows] / factors.on_amount,
        capped=capped,
        developed=capped * factors.amount_development,
        trended=amounts[rows],
        factors=factors,
    )


def basis_of(dataset: Dataset) -> Basis:
    """What the claims are, and the dates at which they stand."""
    experience = experience_of(dataset)
    if experience is None:
        return Basis(valuation=None, effective=None, cost_level=None, claims="")
    developments = [peril.development for peril in experience.perils if peril.development]
    ways = {
        "for late reports": any(development.counts for development in developments),
        "by a reserving pattern": any(development.pattern for development in developments),
        "by typed factors": any(development.typed for development in developments),
    }
    developed = " and ".join(way for way, is_used in ways.items() if is_used)
    amounts = " plus ".join(experience.amount_columns)
    return Basis(
        valuation=experience.valuation,
        effective=experience.effective,
        cost_level=experience.cost_level,
        claims=f"{amounts}, developed {developed}" if developed else f"{amounts}, not developed",
    )


def experience_steps(
    policies: Dataset, claims: Dataset, effective: date | None = None, peril: str | None = None
) -> list[dict[str, Any]]:
    """The steps from raw files to each peril's claims at the cost level priced. With no effective date, the rates
    start on the day after the valuation date."""
    join = {"kind": "join", "by_peril": True, "peril": peril}
    join |= claims.source.model_dump(mode="json", exclude_defaults=True)
    # The policy file may have claims of its own.
    for setting, name in (("count_name", "ClaimCount"), ("amount_name", "ClaimAmount")):
        if squashed(name) in map(squashed, policies.names):
            join[setting] = f"Joined{name}"
    trend = {"kind": "peril_trend", "effective": effective.isoformat() if effective else None}
    then: list[dict[str, Any]] = [join, {"kind": "policy_rows"}, {"kind": "peril_caps"}, {"kind": DEVELOPMENT}, trend]
    steps = [*policy_steps(policies), *then]
    return [{name: value for name, value in step.items() if value is not None} for step in steps]
