"""From a data set and the options to each year's premium and losses in the period priced."""

from dataclasses import dataclass, replace
from datetime import date, timedelta
from math import ceil

import numpy as np

from engine.core.arrays import Array
from engine.core.errors import InputError, listing
from engine.data.calendar import last_day
from engine.data.dataset import Dataset
from engine.prepare.perils import basis_of, perils_of
from engine.prepare.restating import in_years
from engine.pricing.indication.experience import Losses, Premium, weighted_mean
from engine.pricing.review.indication.columns import Columns, columns_of
from engine.pricing.review.indication.history import History
from engine.pricing.review.indication.joined_history import of_policies
from engine.pricing.review.indication.on_levelling import CurrentRates, OnLevelling
from engine.pricing.review.indication.options import IndicationOptions
from engine.pricing.review.indication.rate_history import RateHistory, rate_history
from engine.pricing.review.indication.renewal_book import Mix, RenewalBook
from engine.pricing.review.indication.table_history import of_table
from engine.pricing.review.indication.terms import ANNUAL, Terms, terms_of
from engine.pricing.review.indication.trends import Dates, Selected, dates_of, loss_trend, premium_trend
from engine.pricing.review.passed_premium import covers_of
from engine.pricing.tariff.rating_tariff import RatingTariff


@dataclass(frozen=True)
class Projection:
    """Each year's premium and losses, carried to the period priced."""

    columns: Columns
    history: History
    dates: Dates
    changes: RateHistory
    # None without premium.
    rates: CurrentRates | None
    premium: Premium | None
    premium_trend: Selected
    # None where each peril has its own.
    loss_trend: Selected | None
    losses: list[Losses]
    mix: Mix | None
    # Of the whole premium of the book priced. None if all of it is under review.
    reviewed_share: float | None

    @property
    def reported(self) -> Array:
        return np.asarray(np.sum([losses.reported for losses in self.losses], axis=0))

    @property
    def projected_losses(self) -> Array:
        """Of all the perils."""
        total = np.sum([losses.projected for losses in self.losses], axis=0)
        return np.asarray(total * self.mix.on_losses if self.mix else total)

    @property
    def claims(self) -> Array | None:
        counts = [losses.claims for losses in self.losses if losses.claims is not None]
        return np.sum(counts, axis=0) if counts else None

    @property
    def net_trend(self) -> float:
        """A year, of losses over premium, from the latest year to the period priced."""
        ultimates = np.array([losses.ultimate.sum() for losses in self.losses])
        on_losses = weighted_mean(np.array([losses.trend[-1] for losses in self.losses]), ultimates)
        on_premium = self.premium.trend[-1] if self.premium else 1
        return float((on_losses / on_premium) ** (1 / self.dates.periods.projected) - 1)


def project(
    dataset: Dataset,
    options: IndicationOptions,
    tariff: RatingTariff | None,
    renewals: RenewalBook | None,
    expected: Array | None,
) -> Projection:
    """Werner and Modlin, chapters 5 and 6. `expected` is each row's claims by the risk premium, if there is one."""
    columns = columns_of(dataset, options)
    perils = perils_of(dataset)
    history = of_policies(dataset, perils, columns) if perils else of_table(dataset, columns, options)
    _require_volume(history, history.exposure, "exposure")
    _require_volume(history, history.premium, "premium")
    terms = (
        terms_of(dataset, options.term_months) if history.is_policies else Terms(typed_or(options.term_months, ANNUAL))
    )
    dates = _dates(dataset, history, options, terms.length)
    is_dated = options.effective or history.is_trended
    changes = rate_history(dataset, options, dates.effective if is_dated else None)
    rates = OnLevelling(dataset, columns, history, changes, terms, tariff, renewals).current_rates(options)
    labels = history.years.labels
    on_level = overlaid(rates.factors, options.on_level, labels) if rates else None
    at_current_rates = rates.earned * on_level if rates else None
    is_on_level = rates is None or rates.is_known or bool(options.on_level)
    on_premium = premium_trend(options, history, dates, at_current_rates, is_on_level)
    mix = None
    # A trend that is fitted here has the drift in mix within it.
    if expected is not None and history.is_trended:
        mix = Mix.of(history, expected, at_current_rates, renewals)
    premium = None
    if rates and on_level is not None:
        premium = Premium(
            earned=rates.earned,
            on_level=on_level,
            trend=dates.periods.factors(on_premium.current, on_premium.projected),
            mix=mix.on_premium if mix else np.ones(len(labels)),
        )

    losses = [_developed(peril, history, options) for peril in history.losses]
    if not sum(peril.ultimate.sum() for peril in losses) > 0:
        raise InputError("The losses add up to nothing. Check their column.", "losses_column")
    on_losses = None
    if history.is_trended:
        losses = [_with_every_trend(peril, history, dates, at) for at, peril in enumerate(losses)]
    else:
        ultimate = np.sum([peril.ultimate for peril in losses], axis=0)
        is_guide = overlaid(np.ones(len(labels)), options.weights, labels) > 0
        is_guide &= history.is_developed or bool(options.development)
        ultimate = np.where(is_guide, ultimate, np.nan)
        on_losses = loss_trend(options, history, dates, ultimate, at_current_rates, on_premium)
        factors = dates.periods.factors(on_losses.current, on_losses.projected)
        losses = [replace(peril, trend=factors) for peril in losses]
    return Projection(
        columns=columns,
        history=history,
        dates=dates,
        changes=changes,
        rates=rates,
        premium=premium,
        premium_trend=on_premium,
        loss_trend=on_losses,
        losses=losses,
        mix=mix,
        reviewed_share=_reviewed_share(dataset, renewals),
    )


def _reviewed_share(dataset: Dataset, renewals: RenewalBook | None) -> float | None:
    covers = covers_of(dataset)
    if not covers.passed:
        return None
    return renewals.reviewed_share if renewals else 1 - covers.passed_share


def overlaid(automatic: Array, typed: dict[str, float], labels: list[str]) -> Array:
    """The automatic figures, but for those that are typed."""
    return np.array([typed.get(label, figure) for label, figure in zip(labels, automatic, strict=True)], float)


def typed_or(typed: float | None, automatic: float) -> float:
    """A typed zero stands."""
    return automatic if typed is None else typed


def _require_volume(history: History, volume: Array | None, what: str) -> None:
    if volume is not None and not (volume > 0).all():
        years = listing(np.array(history.years.labels)[~(volume > 0)])
        raise InputError(f"There is no {what} in {years}. Check its column, or filter that out.", f"{what}_column")


def _dates(dataset: Dataset, history: History, options: IndicationOptions, term: float) -> Dates:
    """Where the steps have trended the perils, their date is the only one."""
    basis = basis_of(dataset)
    if not (history.is_trended and basis.cost_level and basis.effective):
        closing: date = history.valuation or last_day(ceil(history.years.ends[-1]))
        return dates_of(history, options, options.effective or closing + timedelta(days=1), term)
    return Dates(basis.effective, term, in_years(basis.cost_level), history.years.middles)


def _developed(losses: Losses, history: History, options: IndicationOptions) -> Losses:
    """A joined peril's development and load are typed with the peril."""
    if history.perils:
        return losses
    a_priori = None
    if options.prior_loss_ratio is not None:
        if history.premium is None:
            raise InputError("An a priori loss ratio needs premium. Choose its column.", "premium_column")
        a_priori = options.prior_loss_ratio * history.premium
    return replace(
        losses,
        development=overlaid(losses.development, options.development, history.years.labels),
        large_loss_load=typed_or(options.large_loss_load, losses.large_loss_load),
        a_priori=a_priori,
    )


def _with_every_trend(losses: Losses, history: History, dates: Dates, position: int) -> Losses:
    """A year with no claims takes the factor of its average date."""
    from_dates = history.yearly_trend(position) ** (dates.priced_at - dates.average_dates)
    return replace(losses, trend=np.where(np.isnan(losses.trend), from_dates, losses.trend))
