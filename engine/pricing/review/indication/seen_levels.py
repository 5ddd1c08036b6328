"""On-level factors from the premiums themselves, where nothing records how the rates have changed."""

import numpy as np
import pandas as pd

from engine.core.arrays import Array, chunks
from engine.core.recipe import Roles
from engine.data.dataset import Dataset
from engine.data.predictors import banded, of_column
from engine.data.rating_roles import rating_roles
from engine.data.roles import is_premium
from engine.pricing.indication.rate_level import rate_levels
from engine.pricing.review.indication.history import History
from engine.pricing.review.indication.renewal_book import RenewalBook
from engine.reading.names import squashed

# Premiums follow their factors closely, so a sample settles the level.
HISTORY_ROWS = 40_000
RENEWAL_ROWS = 10_000
HASHED_ROWS = 1 << 18
MOST_BANDS = 80
MONTHS_A_LEVEL = 3


def seen_on_level(dataset: Dataset, history: History, written: Array | None, renewals: RenewalBook | None) -> Array:
    """By year, up to the level of the renewals' premiums or, without them, that of the latest quarter or year."""
    assert history.row_premium is not None and history.row_exposure is not None
    years = history.years
    times = years.codes if written is None else np.floor(written / MONTHS_A_LEVEL)
    usable = (history.row_premium > 0) & (history.row_exposure > 0) & (years.codes < len(years.labels))
    usable &= np.isfinite(times)
    period = np.where(usable, times - times[usable].min(), 0).astype(int)
    periods = int(period.max()) + 1

    factors = list(rating_roles(dataset, Roles()).predictors or ())
    factors = [name for name in factors if not dataset.is_date(name) and not is_premium(name)]
    covers = [name for name in dataset.names if is_premium(name) and dataset.is_number(name)]
    spelling = {squashed(name): name for name in renewals.table.names} if renewals else {}
    with_renewals = renewals is not None and renewals.premium is not None
    if with_renewals:
        factors = [name for name in factors if squashed(name) in spelling]
        covers = [name for name in covers if squashed(name) in spelling]
    with np.errstate(divide="ignore", invalid="ignore"):
        annual = history.row_premium / history.row_exposure
    rows = _sample(dataset.frame[factors], annual, usable, HISTORY_ROWS)
    sample = dataset.frame[[*factors, *covers]].iloc[rows]
    sample_premium = annual[rows]
    sample_period = period[rows]
    if with_renewals:
        assert renewals is not None and renewals.premium is not None
        due = renewals.table.frame[[spelling[squashed(name)] for name in sample.columns]]
        rows = _sample(due, renewals.premium, renewals.premium > 0, RENEWAL_ROWS)
        sample = pd.concat([sample, due.iloc[rows].set_axis(sample.columns, axis=1)])
        sample_premium = np.append(sample_premium, renewals.premium[rows])
        sample_period = np.append(sample_period, np.full(len(rows), periods))
        periods += 1

    codes = [_bands(name, sample[name]) for name in factors]
    # Taking up a cover is a change of mix too.
    codes += [(pd.to_numeric(sample[name], errors="coerce") > 0).to_numpy(int) for name in covers]
    levels = rate_levels(sample_premium, sample_period, periods, codes)
    premium = np.where(usable, history.row_premium, 0)
    return np.asarray(years.total(premium / levels[period]) / years.total(premium))


def _sample(factors: pd.DataFrame, premium: Array, usable: Array, size: int) -> Array:
    """Rows drawn by what they hold, so that their order in the file makes no difference."""
    rows = np.flatnonzero(usable)
    if len(rows) <= size:
        return rows
    table = factors.assign(annual_premium=premium)
    parts = [pd.util.hash_pandas_object(table.iloc[part], index=False) for part in chunks(len(table), HASHED_ROWS)]
    hashes = np.concatenate(parts)[rows]
    return np.asarray(rows[np.argpartition(hashes, size)[:size]])


def _bands(name: str, values: pd.Series) -> Array:
    if values.dtype.kind not in "fi":
        return np.asarray(values.factorize(use_na_sentinel=False)[0])
    return banded(of_column(name, values, as_categories=False), np.ones(len(values)), MOST_BANDS).codes.astype(int)
