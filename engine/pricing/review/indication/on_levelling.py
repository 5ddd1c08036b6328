"""Bringing each year's premium to current rates, by the best means that the files allow."""

from dataclasses import dataclass, field, replace

import numpy as np

from engine.core.arrays import Array
from engine.core.errors import InputError
from engine.core.results import Check, Findings, info
from engine.data.dataset import Dataset
from engine.pricing.indication.on_level import OnLevel, by_policy, parallelogram
from engine.pricing.review.indication.columns import ON_LEVEL, Columns
from engine.pricing.review.indication.history import History
from engine.pricing.review.indication.options import IndicationOptions
from engine.pricing.review.indication.rate_history import RateHistory
from engine.pricing.review.indication.renewal_book import RenewalBook
from engine.pricing.review.indication.seen_levels import seen_on_level
from engine.pricing.review.indication.table_history import factors_by_year
from engine.pricing.review.indication.terms import Terms
from engine.pricing.review.rerating import rerated
from engine.pricing.tariff.rating_tariff import RatingTariff
from engine.reading.names import says

SETTING = "on_level_basis"
# A tariff that prices less of the exposure than this cannot stand for the book.
LEAST_RE_RATED = 0.9
# Two bases that differ by more than this cannot both be right.
AGREEMENT = 0.03


@dataclass(frozen=True)
class CurrentRates:
    """Each year's premium, and the factor to current rates that it has unless one is typed."""

    earned: Array
    factors: Array
    # In words that follow "On-level premium:".
    basis: str
    # How the rate changes fall into the years, if the factors come from them.
    by_change: OnLevel | None = None
    # False if nothing says how rates have moved.
    is_known: bool = True
    # False if the data holds no premium, and it is worked out.
    was_charged: bool = True
    findings: Findings = field(default_factory=Findings)


@dataclass(frozen=True)
class OnLevelling:
    """All that may tell the current rate level."""

    dataset: Dataset
    columns: Columns
    history: History
    changes: RateHistory
    terms: Terms
    tariff: RatingTariff | None
    renewals: RenewalBook | None

    @property
    def _attached(self) -> RenewalBook | None:
        """Policies that stand in for renewals are part of the experience, and add nothing on its rate level."""
        return self.renewals if self.renewals and self.renewals.is_attached else None

    def current_rates(self, options: IndicationOptions) -> CurrentRates | None:
        """None if there is no premium at all."""
        earned = self.history.premium
        if earned is None:
            return self._without_earned_premium()
        if options.on_level_basis:
            return self._as_chosen(earned, options.on_level_basis)
        if self.columns.on_level:
            assert self.history.row_premium is not None
            name = self.columns.on_level
            years = self.history.years
            factors = factors_by_year(self.dataset, years, name, self.history.row_premium, "on_level_column")
            return CurrentRates(earned, factors, f"by the factors in '{name}'")
        if any(says(name, ON_LEVEL) for name in self.columns.premiums):
            return CurrentRates(earned, np.ones(len(earned)), "as given, since its column is named as at current rates")
        re_rated = self._re_rated(earned)
        from_changes = self._from_changes(earned, self.terms.written) if self.changes.counted_rows else None
        if re_rated and from_changes:
            return self._better_of(re_rated, from_changes)
        if found := re_rated or from_changes:
            return found
        if self._can_see_levels:
            return self._seen(earned)
        return CurrentRates(earned, np.ones(len(earned)), "as earned, with no rate changes given", is_known=False)

    def _as_chosen(self, earned: Array, basis: str) -> CurrentRates:
        if basis == "re_rated":
            if re_rated := self._re_rated(earned):
                return re_rated
            raise InputError("Re-rating needs policies, and a current tariff that prices them. Attach it.", SETTING)
        if basis == "premiums":
            if self._can_see_levels:
                return self._seen(earned)
            raise InputError("The rate level can be seen only in policies with exposure. Choose another.", SETTING)
        return self._from_changes(earned, self.terms.written if basis == "rate_changes" else None)

    def _better_of(self, re_rated: CurrentRates, from_changes: CurrentRates) -> CurrentRates:
        """A tariff may leave out discounts. Only the renewals' premiums show that, and rate changes keep them in."""
        chosen = re_rated if self._attached and self._attached.charged_over_tariff else from_changes
        gap = (re_rated.earned @ re_rated.factors) / (from_changes.earned @ from_changes.factors) - 1
        if abs(gap) <= AGREEMENT:
            return chosen
        check = Check(
            id="on_level_bases_differ",
            title="The tariff and the rate changes give different on-level premium",
            evidence=f"Re-rating gives {gap:+.1%} on what the rate changes give. One may be missing a change or a "
            f"discount. Premium is taken {chosen.basis}.",
            setting=SETTING,
        )
        return replace(chosen, findings=chosen.findings + Findings(checks=[check]))

    def _from_changes(self, earned: Array, written: Array | None) -> CurrentRates:
        years = self.history.years
        months = self.changes.months
        if written is None or not self.history.is_policies:
            # A policy year's premium is all at the rates of the days on which it was written.
            term = 0 if years.is_policy_year else self.terms.length
            by_change = parallelogram(years.starts, years.ends, months, self.changes.changes, term)
            basis = f"by the parallelogram method, for terms of {self.terms.length:g} months"
        else:
            assert self.history.row_premium is not None
            rows = (years.codes < len(years.labels)) & np.isfinite(written)
            premium = np.nan_to_num(self.history.row_premium[rows])
            by_change = by_policy(
                years.codes[rows], len(years.labels), premium, written[rows], months, self.changes.changes
            )
            basis = "by the rate level on the day that each policy's term began"
        return CurrentRates(earned, by_change.factors, basis, by_change)

    def _tariff_premium(self) -> tuple[Array, Array] | None:
        """Each row's premium by the current tariff, and the rows that it prices, if those are nearly all."""
        exposure = self.history.row_exposure
        if self.tariff is None or exposure is None or not self.history.is_policies:
            return None
        premium = rerated(self.tariff, self.dataset) * exposure
        priced = np.isfinite(premium)
        years = self.history.years
        if (years.total(np.where(priced, exposure, 0)) < LEAST_RE_RATED * years.total(exposure)).any():
            return None
        scale = self.renewals.charged_over_tariff if self.renewals else None
        return premium * (scale or 1), priced

    def _re_rated(self, earned: Array) -> CurrentRates | None:
        """Rows that the tariff cannot price move with the others of their year."""
        found = self._tariff_premium()
        if found is None:
            return None
        premium, priced = found
        assert self.history.row_premium is not None
        years = self.history.years
        factors = years.total(premium) / years.total(np.where(priced, self.history.row_premium, 0))
        notes = []
        scale = self.renewals.charged_over_tariff if self.renewals else None
        if scale and abs(scale - 1) > 0.0005:
            notes.append(
                info(f"The renewals pay {scale:.1%} of the current tariff, and re-rated premium is scaled so.")
            )
        return CurrentRates(earned, factors, "by re-rating each policy", findings=Findings(notes=notes))

    @property
    def _can_see_levels(self) -> bool:
        return self.history.is_policies and self.history.row_exposure is not None

    def _seen(self, earned: Array) -> CurrentRates:
        factors = seen_on_level(self.dataset, self.history, self.terms.written, self._attached)
        if self._attached and self._attached.premium is not None:
            level = "the renewals' premiums"
        elif self.terms.written is not None:
            level = "the last quarter written"
        else:
            level = self.history.years.labels[-1]
        basis = f"by the rate level seen in the premiums net of mix, up to that of {level}"
        note = info(f"With no rate changes or tariff to go by, premium is brought to current rates {basis}.")
        return CurrentRates(earned, factors, basis, findings=Findings(notes=[note]))

    def _without_earned_premium(self) -> CurrentRates | None:
        exposure = self.history.exposure
        if exposure is None or self.history.row_exposure is None:
            return None
        ones = np.ones(len(exposure))
        if found := self._tariff_premium():
            premium, priced = found
            years = self.history.years
            average = years.total(premium) / years.total(np.where(priced, self.history.row_exposure, 0))
            return CurrentRates(average * exposure, ones, "by re-rating each policy", was_charged=False)
        if self.renewals and self.renewals.average_premium:
            basis = "as exposure times the renewals' average premium"
            return CurrentRates(self.renewals.average_premium * exposure, ones, basis, was_charged=False)
        return None
