"""What an entry on the a priori sheet does to the analyst's lists of choices."""

from collections.abc import Sequence

from engine.core.recipe import checked
from engine.core.results import Entry
from engine.reserving.a_priori_choices import OriginFactor, RateChange
from engine.reserving.addresses import row_of


def with_origin_factor(factors: Sequence[OriginFactor], entry: Entry) -> list[OriginFactor]:
    """Type one origin's factor, or go back to the automatic one."""
    segment = entry.address["segment"]
    origin = entry.address["origin"]
    others = [factor for factor in factors if factor.segment != segment or row_of(factor.origin, [origin]) is None]
    if entry.value is None:
        return others
    typed = {"segment": segment, "origin": origin, "factor": entry.value, "reason": entry.reason}
    return [*others, checked(OriginFactor, typed)]


def with_rate_change(changes: Sequence[RateChange], entry: Entry) -> list[RateChange]:
    """Type a date or a size. Blank rows between others are kept, so that no row moves while it is being filled in."""
    segment = entry.address["segment"]
    row = entry.address["row"]
    rows = [change for change in changes if change.segment == segment]
    rows += [RateChange(segment=segment)] * (row + 1 - len(rows))
    rows[row] = rows[row].but(
        **{entry.address["part"]: entry.value}, reason=entry.reason or _kept_reason(rows[row], entry)
    )
    while rows and rows[-1].is_blank:
        rows.pop()
    return [*(change for change in changes if change.segment != segment), *rows]


def _kept_reason(change: RateChange, entry: Entry) -> str:
    """A row's two cells share one reason, which only an entry in a cell that was filled can clear."""
    return change.reason if getattr(change, entry.address["part"]) is None else ""
