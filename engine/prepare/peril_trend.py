"""Bringing each peril's claims to the cost level of the period priced."""

from datetime import date, timedelta
from functools import partial
from typing import Annotated

import numpy as np
import pandas as pd
from pydantic import Field

from engine.core.errors import listing
from engine.core.progress import one_blas_thread
from engine.core.recipe import Names, Roles, checked, setting
from engine.core.results import Findings, info, warning
from engine.data.experience import Experience, PerilRecord, Rate, Trend
from engine.data.rating_roles import rating_roles
from engine.data.roles import policy_column
from engine.prepare.context import StepContext
from engine.prepare.hindsight import known_in_hindsight
from engine.prepare.peril_step import PerilStep, list_strays, reasons_setting, with_perils
from engine.prepare.restating import Periods, exposure_of, joined, restate
from engine.prepare.splitting import chosen_for
from engine.pricing.validation.row_keys import standard_order

TREND = "peril_trend"
YearlyRate = Annotated[float, Field(gt=-1, le=5)]


class PerilTrend(PerilStep):
    """Brings each peril's claims to the average loss date of a year's policies written from the effective date. Left
    blank, each yearly trend is fitted net of changes in the mix of risks, and shrunk towards that of all perils."""

    title = "Trend each peril"

    effective: date | None = setting(
        "Effective date", "When the new rates start. Automatic is the day after the valuation date.", None
    )
    frequency: dict[str, YearlyRate] = setting("Frequency trend", "For each year.", {}, picks="peril_shares")
    severity: dict[str, YearlyRate] = setting("Severity trend", "For each year.", {}, picks="peril_shares")
    inflation: YearlyRate = setting(
        "Assumed inflation", "The yearly severity trend that is taken as far as the data says nothing.", 0.03
    )
    factors: Names | None = setting(
        "Net of", "The rating factors whose changing mix is taken out. With none ticked, all.", None, picks="columns"
    )
    reasons: dict[str, str] = reasons_setting()

    def describe(self) -> str:
        return f"Trend each peril for rates from {self.effective}" if self.effective else "Trend each peril"

    def apply(self, context: StepContext) -> None:
        from engine.prepare.trend_fits import TimedBook, automatic_trends

        experience, claims = joined(context)
        list_strays(context, experience, [*self.frequency, *self.severity], "trend")
        periods = Periods.of(context.dataset, experience)
        is_usable = (exposure_of(context.dataset, experience) > 0) & ~np.isnan(periods.middles)
        if experience.valuation is None or not is_usable.any():
            context.tell(warning("The claims are not trended, as neither they nor the policies have a date or a year."))
            context.experience = experience.model_copy(update={"effective": self.effective})
            return
        effective = self.effective or experience.valuation + timedelta(days=1)
        # Policies are written half a year in, on average, and their losses come half a year after that.
        cost_level = (pd.Timestamp(effective) + pd.DateOffset(years=1)).date()
        mix = self._mix(context, experience)
        experience = experience.model_copy(update={"effective": effective, "cost_level": cost_level, "mix": mix})
        in_order = partial(standard_order, context.raw, context.parents)
        book = TimedBook(context.dataset, experience, claims, periods, context.progress, in_order)
        with one_blas_thread():
            trends = automatic_trends(book, self.inflation)
        perils = [self._with_trend(peril, trend) for peril, trend in zip(experience.perils, trends, strict=True)]
        if immature := [peril.name for peril in perils if book.omits_latest_year(peril)]:
            context.tell(info(f"The trend of {listing(immature)} is fitted without the latest year, as undeveloped."))
        net_of = tuple(factor.name for factor in book.factors)
        # They would keep the old columns in memory beside the new.
        del book, periods
        restate(context, with_perils(experience, perils, mix=net_of), claims, "trended, under the same cap")
        context.findings += Findings(assumptions=[("Cost level", f"{cost_level}, for rates from {effective}")])

    def _with_trend(self, peril: PerilRecord, automatic: Trend) -> PerilRecord:
        def selected(rate: Rate, typed: float | None) -> Rate:
            return rate if typed is None else rate.model_copy(update={"selected": typed})

        rates = {
            "frequency": selected(automatic.frequency, chosen_for(self.frequency, peril.name)),
            "severity": selected(automatic.severity, chosen_for(self.severity, peril.name)),
        }
        return peril.model_copy(update={"trend": automatic.model_copy(update=rates)})

    def _mix(self, context: StepContext, experience: Experience) -> tuple[str, ...]:
        dataset = context.dataset
        if self.factors is not None:
            return tuple(dataset.find(name, "factors") for name in self.factors)
        roles = Roles(response=experience.count, exposure=experience.exposure, policy=policy_column(dataset))
        names = rating_roles(dataset, roles).predictors or ()
        taken = {experience.year, *experience.claim_columns, *dataset.doubts}
        factors = [name for name in names if name not in taken]
        leaks = known_in_hindsight(dataset, context.parents, experience.count, factors)
        return tuple(name for name in factors if name not in leaks)


def fit_trend_again(context: StepContext) -> None:
    """For a step that comes after the trend, and changes what that should have been fitted to."""
    if context.experience and context.experience.cost_level:
        steps = [settings for settings in context.recipe.steps if settings.get("kind") == TREND]
        checked(PerilTrend, {name: value for name, value in steps[0].items() if name != "kind"}).apply(context)
