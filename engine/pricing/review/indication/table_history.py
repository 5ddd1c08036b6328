"""The experience by year of a table that holds its own losses."""

import numpy as np

from engine.core.arrays import Array, ratio
from engine.core.errors import InputError, listing
from engine.core.results import Findings, info
from engine.data.calendar import origin_label
from engine.data.dataset import Dataset
from engine.data.predictors import MISSING, categories
from engine.pricing.indication.experience import Losses
from engine.pricing.review.indication.columns import SHARE_DEVELOPED, Columns
from engine.pricing.review.indication.history import ALL, History, Years, left_out
from engine.pricing.review.indication.options import IndicationOptions
from engine.pricing.review.indication.row_premium import row_premium
from engine.reading.names import says
from engine.reading.periods import origin_length, origin_starts, parse_periods

# A table with more rows than this holds policies, and is no summary.
MOST_SUMMARY_ROWS = 500
MOST_PERIODS = 240
# A share developed that is above this is written in percent.
HIGHEST_SHARE = 2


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
    premium, findings = row_premium(dataset, columns, exposure if is_policies else None, years)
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
        findings=findings + left_out(dataset, years, np.nan_to_num(row_losses) != 0),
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
