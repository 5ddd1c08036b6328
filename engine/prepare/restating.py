"""Working out each peril's columns from its claims, its cap, its development and its trend.

    count  = claims * count development * frequency trend
    amount = sum of min(claim * severity trend, cap) * amount development * frequency trend

The cap is applied after the trend, so that it stands at the cost level priced and inflation is not capped away.
"""

from dataclasses import dataclass, replace
from datetime import date

import numpy as np
import pandas as pd

from engine.core.arrays import Array, chunks
from engine.core.errors import InputError
from engine.data.dataset import Dataset
from engine.data.experience import Capping, Development, Emergence, Experience, JoinedClaims, PerilRecord
from engine.prepare.context import StepContext
from engine.prepare.cover import DAY, Cover, calendar_years
from engine.prepare.excess import keep_excess
from engine.prepare.listing import codes_of
from engine.pricing.tariff.emergence import average_share, factors_to_ultimate, underwriting_year


def in_years(day: date | np.datetime64) -> float:
    """The start of a day, as a year with a fraction."""
    return float(1970 + calendar_years(np.array([day], "datetime64[D]"))[0])


def end_in_years(day: date) -> float:
    """The end of a day, likewise."""
    return in_years(np.datetime64(day, "D") + DAY)


@dataclass(frozen=True)
class Periods:
    """When each row was on risk up to the valuation date, in years with fractions. Blank where that is not known."""

    starts: Array
    stops: Array
    # The year that it is shown under.
    years: Array
    # The years for which one risk was covered.
    lengths: Array

    @classmethod
    def of(cls, dataset: Dataset, experience: Experience) -> "Periods":
        closing = end_in_years(experience.valuation) if experience.valuation else np.nan
        lengths = None
        if experience.start and experience.end:
            cover = Cover.of(dataset, experience.start, experience.end, experience.end_covered)
            starts = 1970 + calendar_years(cover.starts)
            stops = np.where(cover.faulty, np.nan, np.fmin(1970 + calendar_years(cover.stops), closing))
            years = np.floor(starts)
        elif experience.start:
            starts = 1970 + calendar_years(dataset.dates(experience.start))
            stops = np.minimum(starts + 1, closing)
            years = np.floor(starts)
        elif experience.year and experience.is_underwriting_year and not experience.claims_have_underwriting_year:
            # Terms start in mid-year on average, and a renewal's row takes all the losses of its calendar year.
            years = dataset.numbers(experience.year).astype(float)
            terms = codes_of(dataset, experience.policy) * 10_000 + years
            starts = np.where(np.isin(terms - 1, terms), years, years + 0.5)
            stops = np.fmin(np.where(np.isin(terms + 1, terms), years + 1, years + 1.5), closing)
        elif experience.year and experience.is_underwriting_year:
            years = dataset.numbers(experience.year).astype(float)
            earned = underwriting_year(closing - years)
            starts = years + earned.middles - earned.half_widths
            stops = years + earned.middles + earned.half_widths
            lengths = earned.shares
        elif experience.year:
            years = dataset.numbers(experience.year).astype(float)
            starts = years
            stops = np.fmin(starts + 1, closing)
        else:
            opening = in_years(experience.first_loss) if experience.first_loss else np.nan
            starts = np.full(len(dataset.frame), opening)
            stops = np.full(len(dataset.frame), closing)
            years = np.floor((starts + stops) / 2)
        if experience.opening is not None:
            starts = np.maximum(starts, experience.opening)
        stops = np.maximum(stops, starts)
        return cls(starts=starts, stops=stops, years=years, lengths=stops - starts if lengths is None else lengths)

    @classmethod
    def on_rows(cls, dataset: Dataset, experience: Experience, rows: Array) -> "Periods":
        """Of some rows. Where each has its dates, the others need not be worked out."""
        if not (experience.start and experience.end):
            return cls.of(dataset, experience).take(rows)
        dates = pd.DataFrame(
            {name: dataset.stored(name).iloc[rows].array for name in (experience.start, experience.end)}
        )
        return cls.of(replace(dataset, frame=dates), experience)

    @property
    def middles(self) -> Array:
        """Each row's average loss date."""
        return np.asarray((self.starts + self.stops) / 2)

    def take(self, rows: Array) -> "Periods":
        return Periods(**{name: values[rows] for name, values in vars(self).items()})


@dataclass(frozen=True)
class Factors:
    """What a peril's reported claims are multiplied by, on each of some rows."""

    count_development: Array
    amount_development: Array
    frequency_trend: Array
    severity_trend: Array

    @property
    def on_count(self) -> Array:
        return np.asarray(self.count_development * self.frequency_trend)

    @property
    def on_amount(self) -> Array:
        return np.asarray(self.amount_development * self.frequency_trend * self.severity_trend)


def factors_of(peril: PerilRecord, experience: Experience, periods: Periods) -> Factors:
    """Each is 1 until its step has run."""
    ones = np.ones(len(periods.starts))
    counts = amounts = frequency = severity = ones
    if peril.development and experience.reported_to:
        reported_to = end_in_years(experience.reported_to)
        counts = late_report_factors(peril.development.counts, periods, reported_to)
        amounts = _amount_development(peril.development, periods, reported_to)
    if peril.trend and experience.cost_level:
        span = np.nan_to_num(in_years(experience.cost_level) - periods.middles)
        frequency = (1 + peril.trend.frequency.selected) ** span
        severity = (1 + peril.trend.severity.selected) ** span
    return Factors(
        count_development=counts, amount_development=amounts, frequency_trend=frequency, severity_trend=severity
    )


def shares_reported(emergence: Emergence, periods: Periods, reported_to: float) -> Array:
    """Of each row's losses, by its own dates."""
    ages = np.array(emergence.ages)
    shares = np.ones(len(periods.starts))
    # Most rows are older than the longest lag.
    recent = np.flatnonzero(reported_to - periods.stops < ages[-1])
    youngest = reported_to - periods.stops[recent]
    oldest = reported_to - periods.starts[recent]
    for part in chunks(len(recent)):
        shares[recent[part]] = average_share(ages, np.array(emergence.shares), youngest[part], oldest[part])
    return shares


def late_report_factors(emergence: Emergence | None, periods: Periods, reported_to: float) -> Array:
    """To ultimate, by each row's own dates."""
    if emergence is None:
        return np.ones(len(periods.starts))
    return factors_to_ultimate(shares_reported(emergence, periods, reported_to), emergence.young_factor)


def _amount_development(development: Development, periods: Periods, reported_to: float) -> Array:
    if development.pattern:
        per_year = 12 / development.origin_months
        origins = periods.years if per_year == 1 else np.floor(periods.middles * per_year) / per_year
        shares = np.interp(reported_to - origins, development.pattern.ages, development.pattern.shares)
        factors = 1 / np.nan_to_num(shares, nan=1)
    else:
        factors = late_report_factors(development.amounts, periods, reported_to)
    for year, factor in development.typed.items():
        factors[periods.years == year] = factor
    return np.asarray(factors)


def exposure_of(dataset: Dataset, experience: Experience, peril: PerilRecord | None = None) -> Array:
    """Of all rows, or of those that cover a peril. With no exposure, each row counts alike."""
    name = (peril.covered_exposure if peril else None) or experience.exposure
    return np.nan_to_num(dataset.numbers(name)) if name else np.ones(len(dataset.frame))


def joined(context: StepContext) -> tuple[Experience, JoinedClaims]:
    """What a step on perils starts from."""
    if context.experience is None:
        raise InputError("It works on joined claims. Join a claims file before it.")
    if context.claims is None:
        raise InputError(
            "It needs the claims one by one, and a step since the join has changed them or split their rows. "
            "Move that step before the join, or after this one."
        )
    return context.experience, context.claims


def restate(context: StepContext, experience: Experience, claims: JoinedClaims, entry: str) -> None:
    """Write every peril's columns and the totals afresh. Each peril's change is a line of the ledger."""
    row_count = len(context.parents)
    periods = Periods.on_rows(context.dataset, experience, claims.rows)
    counts = np.zeros(len(claims.rows))
    whole = np.zeros(len(claims.rows))
    capped = np.zeros(len(claims.rows))
    perils = []

    def put(count: str, amount: str, among: Array | slice) -> None:
        rows = claims.rows[among]
        context.put(count, np.bincount(rows, counts[among], row_count), recorded=True)
        context.put(amount, np.bincount(rows, capped[among], row_count), recorded=True)
        keep_excess(context, amount, np.bincount(rows, whole[among], row_count))

    for position, peril in enumerate(experience.perils):
        among = claims.perils == position
        factors = factors_of(peril, experience, periods.take(among))
        cap = (peril.capping.cap or np.inf) / factors.severity_trend
        counts[among] = claims.counts[among] * factors.on_count
        whole[among] = claims.amounts[among] * factors.on_amount
        capped[among] = np.minimum(claims.amounts[among], cap) * factors.on_amount
        before = context.dataset.totals(None, [peril.count, peril.amount])
        if peril.trend and _is_untrended(context.experience, position):
            # Trend tightens the cap. Shown apart, the ledger's lines add up to those of the reconciliation.
            amounts = claims.amounts[among]
            more_excess = np.minimum(amounts, cap) - np.minimum(amounts, peril.capping.cap or np.inf)
            for detail, amount in (
                ("more over the cap, as it stands at the cost level priced", more_excess.sum()),
                ("less development on that excess", more_excess @ (factors.amount_development - 1)),
            ):
                if amount:
                    context.record(f"{peril.name}, {detail}", 0, {peril.amount: amount, experience.amount: amount})
                    before[peril.amount] += amount
        count_change = _change(counts[among].sum(), before[peril.count])
        amount_change = _change(capped[among].sum(), before[peril.amount])
        changes = {peril.count: count_change, peril.amount: amount_change}
        changes |= {experience.count: count_change, experience.amount: amount_change}
        if count_change or amount_change:
            context.record(f"{peril.name}, {entry}", 0, changes)
        put(peril.count, peril.amount, among)
        capping = _counted(peril.capping, claims.amounts[among], factors)
        perils.append(peril.model_copy(update={"capping": capping}))
    put(experience.count, experience.amount, slice(None))
    context.experience = experience.model_copy(update={"perils": tuple(perils)})
    context.claims = claims


def _is_untrended(experience: Experience | None, position: int) -> bool:
    return experience is not None and experience.perils[position].trend is None


def _counted(capping: Capping, amounts: Array, factors: Factors) -> Capping:
    """The cap in use and those tried, on one footing: claims at the cost level priced, weighted to ultimate."""
    trended = amounts * factors.severity_trend
    weights = factors.amount_development * factors.frequency_trend
    whole = trended @ weights
    counts = []
    loadings = []
    is_large = trended > min(capping.trial_caps, default=np.inf)
    for cap in capping.trial_caps:
        excesses = np.maximum(trended[is_large] - cap, 0)
        excess = excesses @ weights[is_large]
        counts.append(float(np.count_nonzero(excesses)))
        loadings.append(float(excess / (whole - excess)) if whole > excess else 0.0)
    claims_capped = int((trended > (capping.cap or np.inf)).sum())
    return capping.model_copy(
        update={"claims_capped": claims_capped, "trial_counts": tuple(counts), "trial_loadings": tuple(loadings)}
    )


def _change(after: float, before: float) -> float:
    """Sums in another order differ by a speck, which is no entry for a ledger."""
    return 0.0 if np.isclose(after, before, rtol=1e-11, atol=0) else float(after - before)
