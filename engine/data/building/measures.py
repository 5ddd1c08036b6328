"""What the figures are: paid, reported, case reserves or counts, and cumulative or not."""

import numpy as np

from engine.core.arrays import Array
from engine.core.recipe import Basis
from engine.reading.names import says

CASE = r"outstanding|\bcase\b|\bo ?s\b|\boslr\b|\brbns\b"
MOVEMENT = r"\bincr|movement|\bmvm?t\b|\bchange|\bdelta"
TO_DATE = r"\bcum|(?<!year )to date|\b[il]td\b"


def basis_named(clues: list[str]) -> Basis | None:
    """From the first of the names or titles that says."""
    patterns: dict[Basis, str] = {"paid": r"\bpaid|payment", "reported": r"reported|incurred"}
    for clue in clues:
        if says(clue, r"\b(counts?|numbers?)\b"):
            return "count"
        named = [basis for basis, pattern in patterns.items() if says(clue, pattern)]
        if len(named) == 1:
            # Paid plus outstanding is reported, and so is 'case incurred'.
            plus_case = says(clue, r"paid (plus |and )?(case|outstanding|o ?s\b)")
            return "reported" if plus_case else named[0]
        if not named and says(clue, CASE) and not says(clue, r"case (study|\d)|(test|base|use) case"):
            return "case"
    return None


def cumulative_named(clues: list[str]) -> bool | None:
    """From the first of the names or titles that says."""
    for clue in clues:
        if says(clue, MOVEMENT) != says(clue, TO_DATE):
            return says(clue, TO_DATE)
    return None


def looks_cumulative(figures: Array) -> bool | None:
    """Cumulative rows end near their peak and seldom fall. Increments die away. None is neither."""
    rows = figures.reshape(-1, figures.shape[-1])
    lengths = np.count_nonzero(~np.isnan(rows), axis=1)
    is_mature = lengths >= max(0.6 * lengths.max(), 1)
    mature = rows[is_mature]
    # One origin's figures follow another's here, so the step after each one's last is left out.
    series = np.abs(mature[~np.isnan(mature)])
    if not series.any():
        return True
    last = np.cumsum(lengths[is_mature]) - 1
    peak = np.maximum.reduceat(series, last + 1 - lengths[is_mature]).sum()
    ending = series[last].sum() / peak
    steps = np.delete(np.diff(series), last[:-1])
    falls = -steps[steps < 0].sum() / peak
    if ending >= 0.7 and falls <= 0.33:
        return True
    if ending <= 0.4 and (steps < 0).sum() >= 0.35 * (steps != 0).sum():
        return False
    return None


def carried_forward(figures: Array) -> Array:
    """Each blank takes the last figure before it, along the last axis."""
    positions = np.where(np.isnan(figures), 0, np.arange(figures.shape[-1]))
    return np.take_along_axis(figures, np.maximum.accumulate(positions, axis=-1), axis=-1)


def case_is_balance(name: str, values: Array, cumulative: bool) -> bool:
    """Balances are not negative, while movements must release what they set up."""
    if says(name, MOVEMENT):
        return False
    if cumulative:
        return True
    return bool(-values[values < 0].sum() <= 0.02 * values[values > 0].sum())
