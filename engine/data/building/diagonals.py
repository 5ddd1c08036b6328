"""Where each segment's figures end, and the questions that an odd ending raises."""

from dataclasses import dataclass

import numpy as np

from engine.core.arrays import Array
from engine.core.errors import InputError, counted, listing
from engine.core.recipe import Data
from engine.data.building.account import Account
from engine.data.building.cells import AGE, ORIGIN, Cells
from engine.data.building.placing import Placed
from engine.data.calendar import last_day


@dataclass(frozen=True)
class Outline:
    """The cells of a book, and which of them hold a figure."""

    placed: Placed
    cells: Cells
    seen: Array

    @property
    def ends(self) -> Array:
        """The valuation of each segment's last figure."""
        return np.asarray(np.where(self.seen, self.cells.valuations, 0).max(axis=(ORIGIN, AGE)))

    def segment_name(self, segment: int) -> str:
        return " ".join(self.placed.keys[segment])

    def cell_name(self, segment: int, origin: int, age: int) -> str:
        months = int(self.cells.months[age])
        label = self.placed.origins.label(int(self.cells.starts[origin]))
        name = f"origin {label} at age {self.placed.age_labels.get(months, months):g}"
        return f"{name} of {self.segment_name(segment)}" if self.placed.keys[segment] else name

    def date_name(self, valuation: int) -> str:
        return str(last_day(valuation)) if self.placed.origins.dated else "an earlier diagonal"


def upper_valuation(cells: Cells, figures: Array, placed: Placed, data: Data, account: Account) -> int:
    """The valuation to use. A full square has either zeros or projections beyond its latest diagonal."""
    seen = np.asarray(~np.isnan(figures).all(axis=0))
    if not seen.any():
        return cells.valuation
    newest = np.flatnonzero(seen.any(axis=1))[-1]
    oldest_age = np.flatnonzero(seen.any(axis=0))[-1]
    upper = int(cells.valuations[newest, 0])
    if data.upper_triangle:
        account.tell("Only the upper triangle is used: the figures after the newest origin's first are left out.")
        return upper
    is_square = seen[newest, oldest_age] and oldest_age > 0 and seen.any(axis=1).sum() > 1
    if not is_square or data.upper_triangle is False or (data.valuation and placed.origins.dated):
        return cells.valuation
    moved = np.asarray((np.nan_to_num(figures) != 0).any(axis=0))
    last_moved = max(int(cells.valuations[moved].max(initial=0)), upper)
    if last_moved == upper or (not moved[newest, oldest_age] and _is_staircase(moved, cells, last_moved)):
        account.tell("The zeros beyond the latest diagonal are read as not yet known.")
        return last_moved
    as_at = f", as it stood at {last_day(upper)}" if placed.origins.dated else ""
    raise InputError(
        "The square is complete: every origin has reached the last age, so nothing is left to project. To use its "
        f"upper triangle{as_at}, set `upper_triangle = true` under [data]. To keep it whole, set it to `false`.",
        "upper_triangle",
    )


def _is_staircase(moved: Array, cells: Cells, valuation: int) -> bool:
    """Whether most origins have a figure on that diagonal, unlike increments that have died away."""
    diagonal = moved[cells.valuations == valuation]
    return len(diagonal) > 1 and bool(diagonal.mean() > 0.75)


def segment_valuations(outline: Outline, valuation: int, omits_zeros: bool, data: Data, account: Account) -> Array:
    """A segment whose figures stop early was either extracted earlier, or has had nothing to record since."""
    ends = outline.ends
    last = ends.max()
    if last < valuation and not omits_zeros:
        if data.valuation and outline.placed.origins.dated:
            raise InputError(
                f"The figures stop at {outline.date_name(last)}, before the valuation date. Check the date or, for "
                "fiscal years, give their last month (`year_end` under [data]).",
                "valuation",
            )
        valuation = last
    early = np.flatnonzero((ends < last) & (ends > 0)).tolist()
    stopped = [segment for segment in early if not omits_zeros or _was_cut_off(outline, segment, ends[segment], data)]
    quiet = sorted(set(early) - set(stopped))
    if stopped:
        names = listing(f"{outline.segment_name(segment)} at {outline.date_name(ends[segment])}" for segment in stopped)
        way_out = " If they are in run-off, set `run_off = true` under [data]." if omits_zeros else ""
        account.warn(f"Some segments end before the rest, and are valued where they end: {names}.{way_out}")
    if quiet:
        names = listing(map(outline.segment_name, quiet))
        account.tell(f"Nothing moved on the latest diagonal in {counted(len(quiet), 'segment')}: {names}.")
    valuations = np.full(len(ends), valuation)
    valuations[stopped] = ends[stopped]
    return valuations


def _was_cut_off(outline: Outline, segment: int, end: int, data: Data) -> bool:
    """In run-off the payments peter out. In an earlier extract, every origin stops at once."""
    if data.run_off is not None:
        return not data.run_off
    seen = outline.seen[segment]
    valuations = outline.cells.valuations
    reached = np.arange(seen.shape[1]) <= np.flatnonzero(seen.any(axis=0))[-1]
    expected = (valuations <= end) & seen.any(axis=1)[:, None] & reached
    last_diagonal = seen[expected & (valuations == end)]
    if last_diagonal.sum() >= 2 and seen[expected].all():
        return True
    if last_diagonal.sum() < 3 or last_diagonal.mean() < 0.5:
        return False
    raise InputError(
        f"The figures of {outline.segment_name(segment)} stop at {outline.date_name(end)}, before those of other "
        "segments. Say whether nothing has moved since (`run_off = true` under [data]), or it is to be valued where "
        "it ends (`false`).",
        "run_off",
    )


def check_latest_diagonal(outline: Outline, data: Data, account: Account) -> None:
    """Every origin must reach its segment's latest diagonal, or else the last age."""
    seen = outline.seen
    cells = outline.cells
    width = len(cells.months)
    present = np.asarray(seen.any(axis=AGE))
    latest = np.where(present, width - 1 - seen[:, :, ::-1].argmax(axis=AGE), -1)
    due = np.minimum((outline.ends[:, None] - cells.starts - cells.months[0]) // cells.step, width - 1)
    oldest = latest.max(axis=1, keepdims=True)
    # The oldest origin alone reaches the last age, so only a blank that is written there shows its absence.
    written = np.take_along_axis(cells.total() > 0, np.maximum(due, 0)[:, :, None], axis=AGE)[:, :, 0]
    corner = written & (due == oldest + 1) & ((present & (due > oldest)).sum(axis=1, keepdims=True) == 1)
    short = present & ((latest < np.minimum(due, oldest)) | corner)
    if not short.any():
        return
    segment, origin = np.argwhere(short)[0]
    if data.ragged:
        names = listing(outline.cell_name(part, row, latest[part, row]) for part, row in np.argwhere(short))
        account.warn(f"These end before the latest diagonal, so their reserves include what has moved since: {names}.")
        return
    way_out = "To project each origin from its own last figure, set `ragged = true` under [data]."
    ahead = np.flatnonzero(present[segment] & (cells.starts + cells.months[latest[segment]] == outline.ends[segment]))
    if len(ahead) == 1 and short[segment].sum() > 1:
        cell = outline.cell_name(segment, ahead[0], latest[segment, ahead[0]])
        raise InputError(f"The figure for {cell} lies beyond the latest diagonal. Remove it. {way_out}", "ragged")
    missing = latest[segment, origin] + 1
    periods = counted(max(int(min(due[segment, origin], oldest[segment, 0] + 1)) - missing + 1, 1), "period")
    raise InputError(
        f"There is no figure for {outline.cell_name(segment, origin, due[segment, origin])}, so that origin ends "
        f"{periods} early. Enter it. {way_out}",
        "ragged",
    )
