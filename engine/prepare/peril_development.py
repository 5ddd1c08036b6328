"""Developing each peril's claims: for late reports, by a reserving run's pattern, or by typed factors."""

from dataclasses import replace
from typing import Literal

import numpy as np
from pydantic import PositiveFloat

from engine.core.arrays import Array
from engine.core.errors import InputError, counted, listing
from engine.core.recipe import checked, setting
from engine.core.results import Findings, info, warning
from engine.data.experience import Development, Emergence, Experience, JoinedClaims, PerilRecord
from engine.prepare.context import StepContext
from engine.prepare.peril_step import PerilStep, list_strays, reasons_setting, with_perils
from engine.prepare.peril_trend import fit_trend_again
from engine.prepare.restating import Periods, end_in_years, exposure_of, factors_of, joined, restate, shares_reported
from engine.prepare.splitting import chosen_for, peril_key
from engine.pricing.tariff.emergence import days_to_keep, reported_shares, young_factor

DEVELOPMENT = "peril_development"
PATTERN = "peril_pattern"
DAYS_IN_A_YEAR = 365.25
# A peril with fewer dated reports than this takes the lags of all perils.
LEAST_REPORTS = 30


class PerilPattern(PerilStep):
    """Develops a peril's amounts by the pattern of a reserving run, in place of its late reports. The run's triangle
    should be on the basis of the claims file, and capped alike. The trend is fitted after it, wherever it stands."""

    title = "Develop a peril by a run"

    peril: str | None = setting("Peril", "The peril that the run is of.", None, picks="peril")
    pattern: tuple[tuple[float, PositiveFloat], ...] = setting(
        "Pattern", "Ages in months, each with its factor to ultimate.", picks="pattern", min_length=1
    )
    origin_months: Literal[12, 6, 3, 1] = setting("Months in an origin", "As in the triangle.", 12)

    def describe(self) -> str:
        return f"Develop {self.peril or 'every peril'} by a reserving pattern"

    def emergence(self) -> Emergence:
        """The share developed at each age in years."""
        months, factors = np.array(sorted(self.pattern)).T
        return Emergence(ages=tuple(months / 12), shares=tuple(1 / factors))

    def apply(self, context: StepContext) -> None:
        if not any(settings.get("kind") == DEVELOPMENT for settings in context.recipe.steps):
            PerilDevelopment(late_reports=False).apply(context)


class PerilDevelopment(PerilStep):
    """Raises each peril's claims for those not yet reported, by the lags between the listing's loss and report dates
    and each row's own dates. That adds nothing for changes in case estimates: for those, develop a peril by a
    reserving run, or type its factor to ultimate for a year."""

    title = "Develop each peril"

    late_reports: bool = setting("Late reports", "Whether to allow for them, if the claims have report dates.", True)
    factors: dict[str, dict[int, PositiveFloat]] = setting(
        "Factor", "To ultimate, on a peril's amounts of one year. Blank is automatic.", {}, picks="peril_years"
    )
    reasons: dict[str, str] = reasons_setting()

    def describe(self) -> str:
        return "Develop each peril to ultimate"

    def apply(self, context: StepContext) -> None:
        experience, claims = joined(context)
        patterns = _patterns(context)
        list_strays(
            context, experience, [*self.factors, *(step.peril for step in patterns if step.peril)], "development"
        )
        periods = Periods.of(context.dataset, experience)
        if (patterns or self.factors) and not (experience.reported_to and np.isfinite(periods.years).any()):
            raise InputError("Neither the policies nor the claims have a date or a year to develop from.")
        dated = _with_both_dates(claims, experience) if self.late_reports else claims.where(claims.rows < 0)
        perils = []
        for position, peril in enumerate(experience.perils):
            reports = dated.where(dated.perils == position)
            exposure = exposure_of(context.dataset, experience, peril)
            development = Development()
            if len(dated.rows) >= LEAST_REPORTS:
                reports = reports if len(reports.rows) >= LEAST_REPORTS else dated
                development = _from_reports(reports, peril, experience, periods, exposure)
            if step := _pattern_for(patterns, peril.name):
                update = {"pattern": step.emergence(), "origin_months": step.origin_months}
                development = development.model_copy(update=update)
            peril = peril.model_copy(update={"development": development})
            perils.append(
                self._with_typed(context, peril, experience, claims.where(claims.perils == position), periods)
            )
        restate(context, with_perils(experience, perils), claims, "developed")
        self._report(context, experience, claims, dated)
        fit_trend_again(context)

    def _with_typed(
        self, context: StepContext, peril: PerilRecord, experience: Experience, claims: JoinedClaims, periods: Periods
    ) -> PerilRecord:
        """With the typed factors, and what each year's factor would otherwise be."""
        assert peril.development is not None
        typed = chosen_for(self.factors, peril.name) or {}
        if absent := [year for year in typed if not (periods.years == year).any()]:
            context.tell(
                warning(f"{peril.name}'s factor for {listing(absent)} is not used, as no row is of that year.")
            )
        claim_periods = periods.take(claims.rows)
        factors = factors_of(peril, experience, claim_periods).amount_development
        weights = _cost_weights(claims, peril.capping.cap)
        automatic = {}
        for year in typed:
            among = claim_periods.years == year
            automatic[year] = np.average(factors[among], weights=weights[among]) if weights[among].any() else 1.0
        development = peril.development.model_copy(update={"typed": typed, "automatic": automatic})
        return peril.model_copy(update={"development": development})

    def _report(self, context: StepContext, experience: Experience, claims: JoinedClaims, dated: JoinedClaims) -> None:
        if len(dated.rows) < LEAST_REPORTS:
            context.findings += Findings(assumptions=[("Late reports", "not allowed for")])
            return
        source = f"from the lags to '{experience.report_date}', as known at {experience.reported_to}"
        context.findings += Findings(assumptions=[("Late reports", source)])
        if undated := len(claims.rows) - len(dated.rows):
            context.tell(info(f"The lags leave out {counted(undated, 'claim')} whose dates are blank or out of order."))


def _patterns(context: StepContext) -> list[PerilPattern]:
    """Those of the whole recipe, so that one added as the last step still comes before the trend."""
    steps = [settings for settings in context.recipe.steps if settings.get("kind") == PATTERN]
    return [checked(PerilPattern, {name: value for name, value in step.items() if name != "kind"}) for step in steps]


def _pattern_for(patterns: list[PerilPattern], peril: str) -> PerilPattern | None:
    """The last that names the peril, or else the last that is for all."""
    named = [step for step in patterns if step.peril and peril_key(step.peril) == peril_key(peril)]
    return next(reversed(named or [step for step in patterns if not step.peril]), None)


def _with_both_dates(claims: JoinedClaims, experience: Experience) -> JoinedClaims:
    """A report that is dated only by its month may seem to come before the loss. If most do, the column is no guide."""
    last_day = np.datetime64(experience.reported_to or "NaT", "D")
    reports = np.maximum(claims.report_dates, claims.loss_dates)
    usable = (claims.loss_dates.astype("datetime64[M]") <= claims.report_dates) & (reports <= last_day)
    if 2 * usable.sum() < (~np.isnat(claims.report_dates)).sum():
        usable[:] = False
    return replace(claims, report_dates=reports).where(usable)


def _cost_weights(claims: JoinedClaims, cap: float | None) -> Array:
    return np.asarray(np.clip(claims.amounts, 0, cap or np.inf))


def _from_reports(
    reports: JoinedClaims, peril: PerilRecord, experience: Experience, periods: Periods, exposure: Array
) -> Development:
    assert experience.reported_to is not None
    lags = (reports.report_dates - reports.loss_dates).astype(int)
    ages = (np.datetime64(experience.reported_to, "D") - reports.loss_dates).astype(int)
    reported_to = end_in_years(experience.reported_to)

    def emergence(weights: Array) -> Emergence:
        shares = reported_shares(lags, ages, weights if weights.any() else np.ones(len(lags)))
        days = days_to_keep(len(shares))
        # A loss of the last day is on average half a day old at its end.
        curve = Emergence(ages=tuple((days + 0.5) / DAYS_IN_A_YEAR), shares=tuple(shares[days]))
        known = shares_reported(curve, periods, reported_to)
        return curve.model_copy(update={"young_factor": young_factor(known, exposure)})

    # Under the automatic cap, so that a typed one moves neither the lags nor the trend that follows from them.
    costs = _cost_weights(reports, peril.capping.automatic_cap)
    return Development(counts=emergence(reports.counts), amounts=emergence(costs))
