"""The experience by year, added up from a joined book of policies or read from a table by year."""

from dataclasses import dataclass
from datetime import date

import numpy as np

from engine.core.arrays import Array, ratio
from engine.core.errors import InputError, counted, listing
from engine.core.results import Findings, info, warning
from engine.data.calendar import origin_label
from engine.data.dataset import Dataset
from engine.data.predictors import MISSING, categories
from engine.prepare.exposure import earned_premiums
from engine.prepare.perils import Peril, basis_of, claims_of, experience_of, periods_of
from engine.prepare.restating import Periods, end_in_years
from engine.pricing.indication.experience import Losses
from engine.pricing.review.indication.columns import SHARE_DEVELOPED, Columns
from engine.pricing.review.indication.options import IndicationOptions
from engine.reading.names import says
from engine.reading.periods import origin_length, origin_starts, parse_periods

ALL = "All losses"
# A table with more rows than this holds policies, and is no summary.
MOST_SUMMARY_ROWS = 500
MOST_PERIODS = 240
LEAST_SHORT_ROWS = 20
# A share developed that is above this is written in percent.
HIGHEST_SHARE = 2
# Of a year, which is to within a day.
DATE_DECIMALS = 3


@dataclass(frozen=True)
class Years:
    """The periods of the exhibit, and which of them each row of the data set is in."""

    labels: list[str]
    # In months, on the scale of `in_months`.
    starts: Array
    ends: Array
    # In years: the average date of each one's losses, if they are accident years.
    middles: Array
    is_policy_year: bool
    # A row in no period has the code after the last.
    codes: Array

    def total(self, amounts: Array, rows: Array | slice = slice(None)) -> Array:
        """By period. `rows` are those that the amounts belong to."""
        count = len(self.labels)
        return np.bincount(self.codes[rows], np.nan_to_num(amounts), count + 1)[:count]


@dataclass(frozen=True)
class History:
    """What was earned and reported, before anything that the indication assumes."""

    years: Years
    row_exposure: Array | None
    row_premium: Array | None
    losses: list[Losses]
    # Empty unless the steps joined the claims.
    perils: list[Peril]
    is_policies: bool
    is_developed: bool
    valuation: date | None
    findings: Findings

    @property
    def exposure(self) -> Array | None:
        return None if self.row_exposure is None else self.years.total(self.row_exposure)

    @property
    def premium(self) -> Array | None:
        return None if self.row_premium is None else self.years.total(self.row_premium)

    @property
    def is_trended(self) -> bool:
        """Whether the steps have trended each peril, net of mix."""
        return any(peril.record.trend for peril in self.perils)

    def yearly_trend(self, position: int) -> float:
        """The factor by which the steps raise one peril's losses in a year."""
        trend = self.perils[position].record.trend
        return (1 + trend.frequency.selected) * (1 + trend.severity.selected) if trend else 1.0


def of_policies(dataset: Dataset, perils: list[Peril], columns: Columns) -> History:
    """Each peril's claims as the steps have capped, developed and trended them."""
    experience = experience_of(dataset)
    assert experience is not None
    basis = basis_of(dataset)
    periods = periods_of(dataset)
    exposure = dataset.numbers(columns.exposure, "exposure_column") if columns.exposure else np.ones(len(dataset.frame))
    on_risk = np.isfinite(periods.years) & (exposure > 0)
    if not on_risk.any():
        raise InputError("No policy has a date or a year. Add a column of years, or give the claims their loss dates.")
    calendar = np.unique(periods.years[on_risk])
    codes = np.where(np.isin(periods.years, calendar), np.searchsorted(calendar, periods.years), len(calendar))
    weight = np.where(on_risk, exposure, 0)
    middles = np.bincount(codes, weight * np.nan_to_num(periods.middles))[: len(calendar)]
    closing = end_in_years(basis.valuation) if basis.valuation else np.inf
    years = Years(
        labels=[f"{year:.0f}" for year in calendar],
        starts=12 * calendar,
        ends=12 * np.minimum(calendar + 1, closing),
        middles=(middles / np.bincount(codes, weight)[: len(calendar)]).round(DATE_DECIMALS),
        is_policy_year=experience.is_underwriting_year,
        codes=codes,
    )
    premium, findings = _row_premium(dataset, columns, exposure, years)
    findings += _left_out(dataset, years, (exposure > 0) | (dataset.numbers(experience.amount) != 0))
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


def of_table(dataset: Dataset, columns: Columns, options: IndicationOptions) -> History:
    """Rows of the same year are added up."""
    assert columns.year and columns.losses
    years = _labelled_years(dataset, columns.year, options)
    is_policies = len(dataset.frame) > MOST_SUMMARY_ROWS
    in_a_year = years.codes < len(years.labels)

    def figures(name: str, setting: str) -> Array:
        values = dataset.numbers(name, setting)
        blank = np.isnan(values) & in_a_year
        if blank.any() and not is_policies:
            rows = listing(dataset.file_rows[blank])
            raise InputError(f"'{name}' is blank on row {rows}. Fill it in, or filter that year out.", setting)
        return values

    def part_of_losses(name: str | None, setting: str) -> Array:
        return years.total(dataset.numbers(name, setting)) if name else np.zeros(len(years.labels))

    for name in filter(None, columns.premiums or [columns.exposure]):
        _refuse_repeats(years, name, dataset.numbers(name), dataset.numbers(columns.losses[0], "losses_column"))
    row_losses = np.sum([np.nan_to_num(figures(name, "losses_column")) for name in columns.losses], axis=0)
    exposure = figures(columns.exposure, "exposure_column") if columns.exposure else None
    if not is_policies:
        for name in columns.premiums:
            figures(name, "premium_column")
    premium, findings = _row_premium(dataset, columns, exposure if is_policies else None, years)
    reported = years.total(row_losses)
    excess = part_of_losses(options.excess_column, "excess_column")
    catastrophes = part_of_losses(options.catastrophe_column, "catastrophe_column")
    ordinary = reported - excess - catastrophes
    development = np.ones(len(years.labels))
    if columns.development:
        development = factors_by_year(dataset, years, columns.development, row_losses, "development_column")
        if says(columns.development, SHARE_DEVELOPED):
            whole = 100 if development.max() > HIGHEST_SHARE else 1
            development = whole / development
    if len(columns.losses) > 1:
        findings += Findings(notes=[info(f"The losses are {' + '.join(columns.losses)}.")])
    losses = Losses(
        name=ALL,
        reported=reported,
        excess=excess,
        catastrophes=catastrophes,
        claims=years.total(figures(columns.claims, "claims_column")) if columns.claims else None,
        development=development,
        trend=np.ones(len(years.labels)),
        large_loss_load=float(excess.sum() / ordinary.sum()) if ordinary.sum() > 0 else 0.0,
    )
    return History(
        years=years,
        row_exposure=exposure,
        row_premium=premium,
        losses=[losses],
        perils=[],
        is_policies=is_policies,
        is_developed=bool(columns.development) or columns.is_ultimate,
        valuation=None,
        findings=findings + _left_out(dataset, years, np.nan_to_num(row_losses) != 0),
    )


def _refuse_repeats(years: Years, name: str, volume: Array, losses: Array) -> None:
    """A table by peril or by age often repeats the year's premium on each row, and adding it up would multiply it."""
    counted_rows = years.codes < len(years.labels)

    def varies(values: Array) -> bool:
        pairs = np.column_stack([years.codes, np.nan_to_num(values)])[counted_rows]
        return len(np.unique(pairs, axis=0)) > len(years.labels)

    if len(volume) <= MOST_SUMMARY_ROWS and varies(losses) and not varies(volume):
        raise InputError(
            f"Each year has several rows with the same '{name}', which cannot be added up. Filter the table to one "
            "peril or one valuation, or give it one row for each year."
        )


def factors_by_year(dataset: Dataset, years: Years, name: str, amounts: Array, setting: str) -> Array:
    """A column of factors. Where a year has several rows, they are weighted by the amounts that they multiply."""
    factors = dataset.numbers(name, setting)
    faulty = ~(factors > 0) & (years.codes < len(years.labels))
    if faulty.any():
        rows = listing(dataset.file_rows[faulty])
        raise InputError(f"'{name}' is blank or not above zero on row {rows}. Give each year its factor.", setting)
    weighted = ratio(years.total(factors * amounts), years.total(amounts))
    return np.where(np.isnan(weighted), years.total(factors) / years.total(np.ones(len(factors))), weighted)


def _labelled_years(dataset: Dataset, name: str, options: IndicationOptions) -> Years:
    """A column of years, quarters or dates, however they are written."""
    labelled = categories(name, dataset.trusted(name, "year_column"))
    present = np.flatnonzero(labelled.totals())
    labels = [labelled.levels[code] for code in present]
    if len(labels) > MOST_PERIODS:
        raise InputError(f"'{name}' has {len(labels):,} values. Choose or derive a column of years.", "year_column")
    dated = {}
    for code, label, period in zip(present, labels, parse_periods(labels, options.year_end or 12), strict=True):
        if period and period.length:
            dated[code] = period
        elif label != MISSING and not says(label, r"\b(total|all|sum)\b"):
            raise InputError(f"'{name}' holds '{label}', which is no year such as 2025. Correct it.", "year_column")
    if not dated:
        raise InputError(f"'{name}' holds no years. Choose another column.", "year_column")
    periods = list(dated.values())
    if options.year_end is None and any(period.fiscal for period in periods):
        raise InputError(f"'{name}' holds financial years. Give the month in which they end.", "year_end")
    length = origin_length(periods)
    starts, period_of_level = np.unique(origin_starts(periods), return_inverse=True)
    lengths = np.full(len(starts), length)
    for position, period in zip(period_of_level, periods, strict=True):
        # The latest year may be a half or a quarter. A date's length is only that of its month.
        if period.length > 1:
            lengths[position] = period.length
    codes = np.full(labelled.size, len(starts))
    codes[list(dated)] = period_of_level
    is_policy_year = says(name, r"^(pol|uw|underwriting|inception|py$|uy$)")
    return Years(
        labels=[origin_label(int(start), int(months)) for start, months in zip(starts, lengths, strict=True)],
        starts=starts,
        ends=starts + lengths,
        middles=(starts + lengths / 2) / 12,
        is_policy_year=options.year_basis == "policy" if options.year_basis else is_policy_year,
        codes=codes[labelled.codes],
    )


def _row_premium(
    dataset: Dataset, columns: Columns, exposure: Array | None, years: Years
) -> tuple[Array | None, Findings]:
    """Each row's earned premium. `exposure` is given for policies, whose premium must cover the same days as it."""
    if not columns.premiums:
        return None, Findings()
    parts = [dataset.numbers(name, "premium_column") for name in columns.premiums]
    premium = np.sum(np.nan_to_num(parts), axis=0)
    if exposure is None:
        return premium, Findings()
    notes = []
    names = " + ".join(columns.premiums)
    if not set(columns.premiums) <= set(earned_premiums(dataset)) and _is_for_a_year(premium, exposure):
        premium = premium * exposure
        notes.append(info(f"{names} does not fall with exposure, so it is taken as annual and multiplied by it."))
    blank = np.isnan(parts).all(axis=0) & (exposure > 0)
    if blank.any():
        average = ratio(years.total(premium), years.total(np.where(blank, 0, exposure)))
        premium = np.where(blank, np.append(average, 0)[years.codes] * exposure, premium)
        rows = f"{counted(int(blank.sum()), 'row')} (row {listing(dataset.file_rows[blank], 5)})"
        notes.append(warning(f"{names} is blank on {rows}, whose claims count. They take their year's average rate."))
    return premium, Findings(notes=notes)


def _is_for_a_year(premium: Array, exposure: Array) -> bool:
    """Whether rows with little exposure pay nearer to what the rest do than to their share of it."""
    short = (exposure > 0) & (exposure < 0.5) & (premium > 0)
    long = (exposure >= 0.5) & (exposure <= 1.01) & (premium > 0)
    if min(short.sum(), long.sum()) < LEAST_SHORT_ROWS:
        return False
    premium_ratio = premium[short].mean() / premium[long].mean()
    return bool(premium_ratio > np.sqrt(exposure[short].mean() / exposure[long].mean()))


def _left_out(dataset: Dataset, years: Years, matters: Array) -> Findings:
    rows = dataset.file_rows[(years.codes == len(years.labels)) & matters]
    if not len(rows):
        return Findings()
    text = f"The indication leaves out {counted(len(rows), 'row')} in no year with exposure: row {listing(rows, 5)}."
    return Findings(notes=[warning(text)])
