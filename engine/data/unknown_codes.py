"""Numbers such as 9999 and -1, which many systems write for a value that is not known."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from engine.core.arrays import Array
from engine.core.errors import counted
from engine.core.results import Note, info, warning
from engine.data.dataset import Dataset
from engine.reading.names import is_amount, is_count, is_id, says, squashed
from engine.reading.sheet import number_label

NINES = tuple(10.0**digits - 1 for digits in range(2, 11))
HIGH_CODES = frozenset({*NINES, *(nines - 1 for nines in NINES[1:]), 999.9, 999.99, 9999.99, 99999.99})
LOW_CODES = frozenset({-1.0, -9.0, *(-code for code in HIGH_CODES)})
# Fewer other rows than this say too little about the usual range.
FEWEST_ROWS = 10
# Scales on which -1 is the step below 0.
_SIGNED = r"bonus|malus|\bbm\b|level|score|change|diff|trend|lag|\bdev|step|notch|temp"
_AMOUNT = r"premium|expos|reported|reserve|outstanding|recover|increment|^value$"
REPEATS = 3

Answers = Mapping[str, tuple[float, ...]]


def suspected_codes(name: str, values: Array) -> tuple[float, ...]:
    """The lowest and highest values of a column, if they look like codes and stand apart from the rest."""
    if values.dtype.kind not in "fi" or len(values) <= FEWEST_ROWS or is_id(name):
        return ()
    if float(np.fmin.reduce(values)) not in LOW_CODES and float(np.fmax.reduce(values)) not in HIGH_CODES:
        return ()
    distinct, rows = np.unique(values[~np.isnan(values)], return_counts=True)
    distinct = distinct.astype(float)
    first = 0
    while first < len(distinct) and distinct[first] in LOW_CODES:
        first += 1
    end = len(distinct)
    while end > first and distinct[end - 1] in HIGH_CODES:
        end -= 1
    usual = distinct[first:end]
    if len(usual) < 2 or rows[first:end].sum() < FEWEST_ROWS:
        return ()
    usual_rows = rows[first:end]
    suspects = [at for at in range(first) if _is_low_code(name, distinct[at], usual)]
    suspects += [at for at in range(end, len(distinct)) if _is_high_code(distinct[at], rows[at], usual, usual_rows)]
    if is_amount(name) or says(name, _AMOUNT):
        # Amounts have long tails and recoveries, so one alone proves nothing, nor does -1 among small ones.
        has_small_amounts = ((usual != 0) & (np.abs(usual) < 10)).any()
        suspects = [at for at in suspects if rows[at] >= REPEATS and not (distinct[at] == -1 and has_small_amounts)]
    elif is_count(name):
        # A claim may be reversed.
        suspects = [at for at in suspects if rows[at] >= REPEATS or distinct[at] != -1]
    return tuple(float(distinct[at]) for at in suspects)


def _is_low_code(name: str, code: float, usual: Array) -> bool:
    spread = usual[-1] - usual[0]
    if usual[0] < 0:
        return bool(usual[0] - code > spread)
    is_next_step = code == -1 and usual[0] < 1 and (len(usual) < 3 or says(name, _SIGNED))
    return not is_next_step


def _is_high_code(code: float, rows: int, usual: Array, usual_rows: Array) -> bool:
    gap = code - usual[-1]
    spread = usual[-1] - usual[0]
    if gap > 2 * spread or (code > 99 and gap > spread / 2):
        return True
    # Nearer than that, a heap of rows at the very end gives it away.
    return bool(code > 99 and len(usual) > 50 and rows >= 5 * usual_rows[-20:].max())


def with_unknown_codes(dataset: Dataset, answers: Answers) -> Dataset:
    """Read as missing the codes that are said to mean unknown, and ask about any in the other columns."""
    by_name = {squashed(name): codes for name, codes in answers.items()}
    frame = dataset.frame
    notes: list[Note] = []
    doubts = {name: doubt for name, doubt in dataset.doubts.items() if name not in dataset.suspects}
    suspects = {}
    for name in dataset.names:
        if not dataset.is_number(name) or name in doubts:
            continue
        values = frame[name].to_numpy()
        if squashed(name) in by_name:
            codes = by_name[squashed(name)]
            unknown = np.isin(values, codes)
            if unknown.any():
                frame = frame.assign(**{name: np.where(unknown, np.nan, values)})
                rows = counted(int(unknown.sum()), "row")
                notes.append(info(f"In column '{name}', {spelt(codes)} means unknown, and is missing in {rows}."))
        elif codes := suspected_codes(name, values):
            suspects[name] = codes
            doubts[name] = (
                f"{question(dataset, name, codes)} Answer in the import settings, or under [data] with "
                f'`unknown = {{ "{name}" = [{", ".join(map(number_label, codes))}] }}` for yes, or `[]` for no.'
            )
    return replace(dataset, frame=frame, notes=[*dataset.notes, *notes], doubts=doubts, suspects=suspects)


def as_answered(dataset: Dataset, answers: Answers) -> Dataset:
    """A file to be priced, read with the answers given for the fitted one. Other codes are named, not asked about."""
    answered = with_unknown_codes(dataset, answers)
    notes = [
        warning(f"{question(answered, name, codes)} It is taken as a real value. If it is not, empty those cells.")
        for name, codes in answered.suspects.items()
    ]
    doubts = {name: doubt for name, doubt in answered.doubts.items() if name not in answered.suspects}
    return replace(answered, notes=[*answered.notes, *notes], doubts=doubts, suspects={})


def spelt(codes: tuple[float, ...]) -> str:
    """As in 9999 or -1."""
    return " or ".join(map(number_label, codes))


def question(dataset: Dataset, name: str, codes: tuple[float, ...]) -> str:
    """What is odd about a column's codes, and whether they mean unknown."""
    values = dataset.frame[name].to_numpy()
    coded = np.isin(values, codes)
    others = values[~coded]
    return (
        f"Column '{name}' holds {spelt(codes)} in {counted(int(coded.sum()), 'row')}, and otherwise "
        f"{number_label(np.nanmin(others))} to {number_label(np.nanmax(others))}. Does {spelt(codes)} mean unknown?"
    )
