"""What the book to be priced tells an indication: the premium that it pays, and its mix of business."""

from dataclasses import dataclass

import numpy as np

from engine.core.arrays import Array
from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.data.dataset import Dataset
from engine.data.roles import measures
from engine.prepare.attaching import attached
from engine.pricing.review.indication.history import History
from engine.pricing.review.passed_premium import covers_of
from engine.pricing.review.renewal_terms import NEARLY_A_YEAR, annual_premium
from engine.pricing.review.renewals import priceable, renewal_book
from engine.pricing.review.rerating import read_inputs, rerated
from engine.pricing.review.risk import RiskModel
from engine.pricing.tariff.rating_tariff import RatingTariff
from engine.pricing.validation.outcome import Outcome


@dataclass(frozen=True)
class RenewalBook:
    """Premiums and risks are a year's, for each unit of exposure."""

    table: Dataset
    # If not, they are some of the policies, priced for want of a file of renewals.
    is_attached: bool
    # A row's units of exposure: 1, unless it is a fleet or the like.
    units: Array
    # Under review: as charged, or else by the current tariff. NaN where a row has none, and None if none has.
    premium: Array | None
    charged_over_tariff: float | None
    risk: Array | None
    # Of the premium that it pays.
    reviewed_share: float

    @property
    def _compared(self) -> Array:
        """The rows that the overall change is measured on."""
        return np.ones(len(self.units), bool) if self.premium is None else self.premium >= 0

    @property
    def average_premium(self) -> float | None:
        return None if self.premium is None else self._average(self.premium)

    @property
    def average_risk(self) -> float | None:
        return None if self.risk is None else self._average(self.risk)

    def _average(self, rates: Array) -> float:
        return float(np.average(rates[self._compared], weights=self.units[self._compared]))


def read_renewal_book(
    dataset: Dataset,
    tariff: RatingTariff | None,
    risk_run: Outcome | None,
    current_premium: str | None,
    progress: Progress,
) -> RenewalBook | None:
    """The book that a review prices. With no risk premium it is no part of one, and needs attached renewals."""
    is_attached = attached(dataset, "renewals") is not None
    if not is_attached and risk_run is None:
        return None
    table = renewal_book(dataset)
    units = np.ones(len(table.frame))
    exposure = measures(table).exposure
    if exposure and table.stored(exposure).median() > 1 + NEARLY_A_YEAR:
        units = np.where(table.numbers(exposure) > 0, table.numbers(exposure), 1)
    paid = annual_premium(table, current_premium, covers_of(dataset), in_force=not is_attached)
    charged = paid.reviewed / units
    by_tariff = _by_tariff(tariff, table)
    both = (charged > 0) & (by_tariff > 0)
    premium = next((rates for rates in (charged, by_tariff) if (rates > 0).any()), None)
    risk = None
    if risk_run and risk_run.fitted and isinstance(scorer := risk_run.fitted.scorer, RiskModel):
        ready = priceable(dataset, risk_run.fitted, scorer.covers, table, progress).dataset
        predictors = list(read_inputs(risk_run.fitted.inputs, ready).values())
        risk = np.exp(scorer.linear(predictors, len(units), progress))
    return RenewalBook(
        table=table,
        is_attached=is_attached,
        units=units,
        premium=premium,
        charged_over_tariff=float(charged[both].sum() / by_tariff[both].sum()) if both.any() else None,
        risk=risk,
        reviewed_share=float(np.nansum(paid.reviewed) / np.nansum(paid.whole)) if (paid.whole > 0).any() else 1.0,
    )


def _by_tariff(tariff: RatingTariff | None, table: Dataset) -> Array:
    """NaN throughout if the renewals lack one of its factors."""
    unknown = np.full(len(table.frame), np.nan)
    try:
        rates = unknown if tariff is None else rerated(tariff, table)
    except InputError:
        return unknown
    return np.where(rates > 0, rates, np.nan)


@dataclass(frozen=True)
class Mix:
    """The first step of a two-step premium trend (Werner and Modlin, chapter 5), with its match for losses.

    A loss trend that is net of mix leaves each year at its own mix of business. Both sides then take the same step:

        factor on losses  = the target's average risk premium / the year's
        factor on premium = the target's average premium at current rates / the year's
    """

    # The renewals, or else the latest year.
    is_to_renewals: bool
    risk: Array
    target_risk: float
    premium: Array | None
    target_premium: float | None

    @classmethod
    def of(cls, history: History, expected: Array, at_current_rates: Array | None, book: RenewalBook | None) -> "Mix":
        """`expected` is each row's risk premium times its exposure."""
        exposure = history.exposure
        assert exposure is not None
        risk = history.years.total(expected) / exposure
        premium = None if at_current_rates is None else at_current_rates / exposure
        if book and book.average_risk and (premium is None or book.average_premium):
            return cls(
                is_to_renewals=True,
                risk=risk,
                target_risk=book.average_risk,
                premium=premium,
                target_premium=book.average_premium,
            )
        latest = None if premium is None else float(premium[-1])
        return cls(is_to_renewals=False, risk=risk, target_risk=float(risk[-1]), premium=premium, target_premium=latest)

    @property
    def target(self) -> str:
        """Whose mix it is."""
        return "the renewals'" if self.is_to_renewals else "the latest year's"

    @property
    def on_losses(self) -> Array:
        return self.target_risk / self.risk

    @property
    def on_premium(self) -> Array:
        assert self.premium is not None and self.target_premium is not None
        return self.target_premium / self.premium
