"""The experience by year of policies whose claims the steps have joined."""

from datetime import date

import numpy as np

from engine.core.arrays import ratio
from engine.core.errors import InputError
from engine.core.results import Findings
from engine.data.dataset import Dataset
from engine.prepare.perils import Peril, basis_of, claims_of, experience_of, periods_of
from engine.prepare.restating import Periods, end_in_years
from engine.pricing.indication.experience import Losses
from engine.pricing.review.indication.columns import Columns
from engine.pricing.review.indication.history import ALL, History, Years, left_out
from engine.pricing.review.indication.row_premium import row_premium

# Of a year, which is to within a day.
DATE_DECIMALS = 3


def of_policies(dataset: Dataset, perils: list[Peril], columns: Columns) -> History:
    """Each peril's claims as the steps have capped, developed and trended them."""
    experience = experience_of(dataset)
    assert experience is not None
    basis = basis_of(dataset)
    periods = periods_of(dataset)
    exposure = dataset.numbers(columns.exposure, "exposure_column") if columns.exposure else np.ones(len(dataset.frame))
    is_undated = np.isnan(periods.years).all()
    dated = _as_one_year(len(exposure), basis.effective) if is_undated else periods
    on_risk = np.isfinite(dated.years) & (exposure > 0)
    if not on_risk.any():
        raise InputError("No policy with a date or a year has any exposure. Check those columns.")
    calendar = np.unique(dated.years[on_risk])
    codes = np.where(np.isin(dated.years, calendar), np.searchsorted(calendar, dated.years), len(calendar))
    weight = np.where(on_risk, exposure, 0)
    middles = np.bincount(codes, weight * np.nan_to_num(dated.middles))[: len(calendar)]
    closing = end_in_years(basis.valuation) if basis.valuation else np.inf
    years = Years(
        labels=["Undated"] if is_undated else [f"{year:.0f}" for year in calendar],
        starts=12 * calendar,
        ends=12 * np.minimum(calendar + 1, closing),
        middles=(middles / np.bincount(codes, weight)[: len(calendar)]).round(DATE_DECIMALS),
        is_policy_year=experience.is_underwriting_year,
        codes=codes,
    )
    premium, findings = row_premium(dataset, columns, exposure, years)
    findings += left_out(dataset, years, (exposure > 0) | (dataset.numbers(experience.amount) != 0))
    return History(
        years=years,
        row_exposure=exposure,
        row_premium=premium,
        losses=[_peril_losses(dataset, peril, periods, years) for peril in perils],
        perils=perils,
        is_policies=True,
        is_developed=any(peril.record.development for peril in perils),
        valuation=basis.valuation,
        findings=findings + Findings(assumptions=[("Losses", basis.claims)]),
    )


def _as_one_year(rows: int, effective: date | None) -> Periods:
    """Experience with no dates is neither developed nor trended. It stands as the year before the new rates."""
    if effective is None:
        raise InputError("No policy has a date or a year. Add a column of years, or give the effective date.")
    years = np.full(rows, effective.year - 1.0)
    return Periods(starts=years, stops=years + 1, years=years, lengths=np.ones(rows))


def _peril_losses(dataset: Dataset, peril: Peril, periods: Periods, years: Years) -> Losses:
    """A year's factors are the averages of its claims' own, as each is developed and trended from its own dates."""
    claims = claims_of(dataset, peril, periods)
    reported = years.total(claims.reported, claims.rows)
    capped = years.total(claims.capped, claims.rows)
    developed = years.total(claims.developed, claims.rows)
    return Losses(
        name=peril.name or ALL,
        reported=reported,
        excess=np.where(np.isclose(reported, capped), 0, reported - capped),
        catastrophes=np.zeros(len(reported)),
        claims=years.total(claims.reported_count, claims.rows).round(6),
        development=np.nan_to_num(ratio(developed, capped), nan=1),
        trend=ratio(years.total(claims.trended, claims.rows), developed),
        large_loss_load=peril.large_loss_loading,
        unmatched_load=peril.unmatched_loading,
    )
