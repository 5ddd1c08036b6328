"""When each policy row's term was written, which sets the rates that it was charged."""

from dataclasses import dataclass

import numpy as np

from engine.core.arrays import Array
from engine.data.dataset import Dataset
from engine.data.predictors import categories
from engine.data.roles import is_transaction_type, policy_column
from engine.prepare.cover import END, START, Cover, by_day, date_column
from engine.pricing.indication.on_level import all_in_months, term_starts
from engine.reading.names import says

ANNUAL = 12.0
# A term is the book's usual one if this share of its rows run for so long.
USUAL_SHARE = 0.4


@dataclass(frozen=True)
class Terms:
    """In months."""

    length: float
    # For each row of the prepared data set. None if the policies have no dates.
    written: Array | None = None


def terms_of(dataset: Dataset, typed_length: float | None) -> Terms:
    """From the raw file, as splitting a policy by year moves its start."""
    raw = dataset.raw
    start = date_column(raw, START)
    end = date_column(raw, END)
    if not start or not end or start == end:
        return Terms(length=ANNUAL if typed_length is None else typed_length)
    cover = Cover.of(raw, start, end, None)
    starts = np.where(cover.faulty, np.nan, by_day(all_in_months, cover.starts))
    stops = by_day(all_in_months, cover.stops)
    length = _usual_length(stops - starts) if typed_length is None else typed_length
    if length == 0:
        return Terms(length=length)
    written = starts
    if policy := policy_column(raw):
        ids = raw.stored(policy).factorize()[0]
        written = term_starts(ids, starts, stops, _opens_term(raw) | (ids < 0), length)
    return Terms(length=length, written=written[dataset.preparation.parents] if dataset.preparation else written)


def _usual_length(lengths: Array) -> float:
    months = lengths[lengths >= 0.5].round().astype(int)
    rows = np.bincount(months, minlength=1)
    return float(rows.argmax()) if rows.max() > USUAL_SHARE * len(months) else ANNUAL


def _opens_term(raw: Dataset) -> Array:
    """The rows whose type of transaction is new business or a renewal."""
    for name in raw.names:
        if is_transaction_type(raw, name):
            types = categories(name, raw.stored(name))
            return np.asarray(np.array([says(level, r"^(new|nb|renew)") for level in types.levels])[types.codes])
    return np.zeros(len(raw.frame), bool)
