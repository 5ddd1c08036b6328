"""What is checked of every method's triangle and figures, and what their reader is told."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from engine.core.arrays import Array
from engine.core.errors import InputError, listing
from engine.core.formats import shown
from engine.core.results import Check, Cure, Note, info, warning
from engine.data.triangle import Triangle
from engine.reserving.addresses import Place
from engine.reserving.close.company_options import CompanyOptions
from engine.reserving.evidence import Evidence
from engine.reserving.methods.development import USUAL_WINDOW, develop
from engine.reserving.methods.diagnostics import calendar_trend
from engine.reserving.model import ReservingModel
from engine.reserving.pages import booking, diagnostics, link_ratios
from engine.reserving.pattern_edits import with_tail
from engine.reserving.patterned_model import PatternedModel
from engine.reserving.projection import Projection
from engine.reserving.shares import HIGHEST_TAIL
from engine.reserving.typed_checks import far_factor, far_loss_ratio, far_tail, override_below_paid

# A reserve below this share of the whole is rounding error.
NEGLIGIBLE = 1e-9
# Shares of the reserve: an amount that is worth a look, and a gap between two methods that is.
MATERIAL = 0.05
FAR_APART = 0.25
# An origin is green while less than this share of it has developed.
GREEN = 0.15
# Case reserves at the last age, as a share of reported, that are too large for reported to have settled.
STILL_OPEN = 0.05
# Standard errors. Chance gives a slope this steep in about one triangle in five hundred.
CLEAR_TREND = 3.3
# A tail above this puts most of every origin beyond the triangle.
LARGE_TAIL = 2
# An ultimate is out of proportion at so many times both what is reported and the premium.
OUT_OF_PROPORTION = 2


def _ultimates_tab(evidence: Evidence) -> str:
    return booking.TAB if isinstance(evidence.model, CompanyOptions) else "Reserves"


def _spans(origins: list[str], rows: Array) -> list[str]:
    """The origins in these rows, with three or more together named as "1989 to 1997"."""
    names = []
    for together in np.split(rows, np.flatnonzero(np.diff(rows) > 1) + 1):
        if len(together) > 2:
            names.append(f"{origins[together[0]]} to {origins[together[-1]]}")
        else:
            names += [origins[row] for row in together]
    return names


def negative_ibnr(evidence: Evidence) -> Check | None:
    """Ultimates below what is reported. Where reported amounts have always fallen, a little of that is no fault."""
    if evidence.reported is None or evidence.reported_development is None:
        return None
    ultimates = evidence.projection.ultimates
    ibnr = ultimates - evidence.reported.latest
    borne_out = np.fmin(evidence.reported.latest, evidence.at_last_age(evidence.reported_development))
    unexplained = np.maximum(borne_out - ultimates, 0).sum()
    if max(unexplained, -ibnr.sum()) <= MATERIAL * evidence.size:
        return None
    is_negative = ibnr < -NEGLIGIBLE * evidence.size
    origins = listing(_spans(evidence.triangle.origins, np.flatnonzero(is_negative)))
    return Check(
        id="negative_ibnr",
        title="IBNR is negative",
        evidence=f"The ultimate of {origins} is {shown('money', -ibnr[is_negative].sum())} below what is reported. "
        "That holds only if the case reserves are too high, or recoveries are to come.",
        tab=_ultimates_tab(evidence),
    )


def no_tail(evidence: Evidence) -> Check | None:
    """The oldest origin is taken to be finished, though claims of it are open."""
    if evidence.paid is None or evidence.reported is None:
        return None
    paid = evidence.paid.latest[0]
    reported = evidence.reported.latest[0]
    ultimate = evidence.projection.ultimates[0]
    case = reported - paid
    if paid <= 0 or case <= 0:
        return None
    # Every origin will pass through the last age, so the same share is at stake in all of them.
    at_stake = case / reported * evidence.projection.ultimates.sum()
    # An average of paid and reported, neither with a tail, holds half of the case reserves.
    drops_case = ultimate <= (paid + case / 2) * (1 + NEGLIGIBLE) and at_stake > MATERIAL * evidence.size
    ends_at_reported = evidence.triangle.basis == "reported" and abs(ultimate / reported - 1) < NEGLIGIBLE
    stops_early = ends_at_reported and case > STILL_OPEN * reported
    triangle = evidence.triangle
    if not (drops_case or stops_early) or _has_typed_tail(evidence, triangle):
        return None
    is_patterned = isinstance(evidence.model, PatternedModel)
    return Check(
        id="no_tail",
        title="No tail, though case reserves remain",
        evidence=f"{triangle.origins[0]} still holds {shown('money', case)} of case reserves at "
        f"{triangle.months[triangle.latest_age[0]]:g} months, which is {case / reported:.1%} of what is reported.",
        tab=link_ratios.TAB if is_patterned else _ultimates_tab(evidence),
        page=link_ratios.page_name(triangle) if is_patterned else "",
        cure=_tail_cure(evidence.model, triangle, reported / paid) if triangle.basis == "paid" else None,
    )


def _has_typed_tail(evidence: Evidence, triangle: Triangle) -> bool:
    """Even a tail of 1 is then the analyst's decision."""
    return isinstance(evidence.model, PatternedModel) and evidence.model.selection(triangle).typed_tail is not None


def _tail_cure(model: ReservingModel, paid: Triangle, factor: float) -> Cure | None:
    if not isinstance(model, PatternedModel) or factor >= HIGHEST_TAIL:
        return None
    tails = with_tail(model.tails, Place.of(paid), factor, f"Reported over paid in {paid.origins[0]}")
    options = {"tails": [tail.model_dump(mode="json") for tail in tails]}
    return Cure(label=f"Give paid a tail of {factor:.3f}", changes={"options": options})


def large_tail(evidence: Evidence) -> Check | None:
    """Little was paid on the oldest origins, so the tail that is proposed to pay their case reserves is large."""
    paid = evidence.paid
    to_ultimate = evidence.projection.patterns.get("paid")
    if paid is None or to_ultimate is None or not to_ultimate[-1] > LARGE_TAIL or _has_typed_tail(evidence, paid):
        return None
    return Check(
        id="large_tail",
        title="The paid tail is very large",
        evidence=f"It is {to_ultimate[-1]:,.2f}, so most of each origin is paid after the triangle ends. The paid "
        "methods and the cash flows rest on little. Set it against a benchmark.",
        tab=link_ratios.TAB,
        page=link_ratios.page_name(paid),
    )


def out_of_proportion(evidence: Evidence) -> Check | None:
    """A booking far above both what is reported and the premium, as where a few large ratios compound."""
    projection = evidence.projection
    if not projection.patterns or projection.premium is None or evidence.reported is None:
        return None
    ultimate = projection.ultimates.sum()
    reported = evidence.reported.latest.sum()
    premium = np.nansum(projection.premium)
    if min(reported, premium) <= 0 or ultimate <= OUT_OF_PROPORTION * max(reported, premium):
        return None
    return Check(
        id="out_of_proportion",
        title="The ultimate is far above reported and premium",
        evidence=f"It is {shown('money', ultimate)}, against {shown('money', reported)} reported and "
        f"{shown('money', premium)} of premium. Look for link ratios that rest on small amounts.",
        tab=link_ratios.TAB,
        page=link_ratios.page_name(evidence.reported),
    )


def paid_and_reported_apart(evidence: Evidence) -> Check | None:
    """The two chain ladders disagree, on the origins that are old enough for paid to say something."""
    paid = evidence.paid_development
    reported = evidence.reported_development
    if paid is None or reported is None or paid.completed[0, -1] <= 0:
        return None
    # Paid is carried to reported at the last age, so that a missing tail is not found twice.
    by_paid = evidence.at_last_age(paid) * reported.completed[0, -1] / paid.completed[0, -1]
    by_reported = evidence.at_last_age(reported)
    compared = np.isfinite(by_paid + by_reported) & (paid.triangle.latest >= GREEN * by_paid)
    paid_ultimate = by_paid[compared].sum()
    reported_ultimate = by_reported[compared].sum()
    unpaid = max(paid_ultimate, reported_ultimate) - paid.triangle.latest[compared].sum()
    gap = abs(paid_ultimate - reported_ultimate)
    if gap <= FAR_APART * max(unpaid, evidence.size):
        return None
    is_patterned = isinstance(evidence.model, PatternedModel)
    return Check(
        id="paid_reported_apart",
        title="Paid and reported are far apart",
        evidence=f"Leaving out green origins, the paid chain ladder ends at {shown('money', paid_ultimate)} and the "
        f"reported one at {shown('money', reported_ultimate)}. The speed of settlement or the strength of case "
        "reserves may have changed.",
        tab=diagnostics.TAB if is_patterned else _ultimates_tab(evidence),
        page=diagnostics.PAID_TO_REPORTED if is_patterned else "",
    )


def green_origin(evidence: Evidence) -> Check | None:
    """Much of the reserve is a small amount times a large factor."""
    projection = evidence.projection
    ultimates = projection.ultimates
    is_material = evidence.reserves > 2 * MATERIAL * evidence.size
    latest = evidence.triangle.latest
    is_green = is_material & (latest > 0) & (latest < GREEN * ultimates)
    if not projection.follows_latest or not is_green.any():
        return None
    rows = np.flatnonzero(is_green & evidence.on_chain_ladder())
    if not len(rows):
        return None
    row = rows[-1]
    remedy = "Bornhuetter-Ferguson" if evidence.triangle.premium is not None else "With premium, Bornhuetter-Ferguson"
    return Check(
        id="green_origin",
        title="A green origin rests on the chain ladder",
        evidence=f"{evidence.triangle.origins[row]} is {latest[row] / ultimates[row]:.0%} developed, yet holds "
        f"{evidence.reserves[row] / evidence.size:.0%} of the reserve: each 1 in its latest amount moves its ultimate "
        f"by {ultimates[row] / latest[row]:,.1f}. {remedy} would be steadier.",
        tab=_ultimates_tab(evidence),
    )


def trend_by_calendar(evidence: Evidence) -> Check | None:
    """The link ratios drift from diagonal to diagonal, and the latest ones would give another reserve."""
    if not isinstance(evidence.model, PatternedModel):
        return None
    development = evidence.main_development
    triangle = evidence.triangle
    recent = develop(triangle, replace(development.choices, last=USUAL_WINDOW), strict=False)
    change = np.nansum(evidence.at_last_age(recent) - evidence.at_last_age(development))
    if abs(change) <= MATERIAL * evidence.size:
        return None
    steepness = calendar_trend(development)
    if not abs(steepness) > CLEAR_TREND:
        return None
    options: dict[str, object] = {"last": USUAL_WINDOW}
    if triangle.segment:
        segments = evidence.model.segments
        options = {"segments": segments | {triangle.segment: segments.get(triangle.segment, {}) | options}}
    return Check(
        id="calendar_trend",
        title="Link ratios trend by calendar period",
        evidence=f"They have been {'rising' if steepness > 0 else 'falling'} from one diagonal to the next, by "
        f"{abs(steepness):.1f} standard errors. The last {USUAL_WINDOW} alone would make the chain ladder "
        f"{shown('money', abs(change))} {'higher' if change > 0 else 'lower'}.",
        tab=diagnostics.TAB,
        page=diagnostics.BY_CALENDAR,
        cure=Cure(label=f"Average the last {USUAL_WINDOW} only", changes={"options": options}),
    )


RESERVE_CHECKS: tuple[Callable[[Evidence], Check | None], ...] = (
    far_factor,
    far_tail,
    far_loss_ratio,
    override_below_paid,
    negative_ibnr,
    no_tail,
    large_tail,
    out_of_proportion,
    paid_and_reported_apart,
    green_origin,
    trend_by_calendar,
)


def line_checks(model: ReservingModel, projection: Projection, is_shown: bool = True) -> list[Check]:
    """What needs attention in one segment. Unless it `is_shown` its pages are not there, so a click opens it."""
    triangle = projection.triangle
    if triangle.basis == "case":
        return []
    evidence = Evidence(model, projection)
    changes: dict[str, object] = {"segment": triangle.segment}
    if not is_shown:
        opener = Cure(label=f"Open {triangle.segment}", changes={"options": {"segment": triangle.segment}})
        changes |= {"tab": "", "page": "", "cure": opener}
    found = [check(evidence) for check in RESERVE_CHECKS]
    return [check.model_copy(update=changes) for check in found if check]


def check_size(triangle: Triangle) -> None:
    """No method can see development in less than two origins and two ages."""
    if len(triangle.origins) < 2 or len(triangle.ages) < 2:
        raise InputError("A triangle needs figures for at least two origins and two ages. Check the data.")


def check_finite(projection: Projection) -> None:
    """Every origin needs a finite ultimate, and a finite amount in each future cell."""
    triangle = projection.triangle
    unfilled_cells = triangle.future & ~np.isfinite(projection.completed)
    unprojected = ~np.isfinite(projection.ultimates) | unfilled_cells.any(axis=1)
    if unprojected.any():
        origin = triangle.origins[int(unprojected.argmax())]
        raise InputError(f"This method gives no finite ultimate for origin {origin}. Use the chain ladder.")


def remarks(projection: Projection) -> list[Note]:
    """What could mislead: origins that stand at zero, a triangle of case reserves, and an origin that is not over."""
    notes = _zero_notes(projection)
    if projection.triangle.basis == "case":
        text = "Case reserves are a balance, so this projects what will be left open, and no reserve."
        notes.append(warning(f"{text} Develop paid or reported amounts."))
    if is_part_way(projection.triangle):
        notes.append(_part_period_note(projection))
    return notes


def _zero_notes(projection: Projection) -> list[Note]:
    """The origins that get no reserve only because they stand at zero."""
    triangle = projection.triangle
    # Most triangles stop here. A list is quicker to search than an array, which counts in a book of many segments.
    if 0 not in triangle.latest.tolist():
        return []
    if not triangle.latest.any() and not projection.ultimates.any():
        return [warning("Every origin stands at zero, so this method reserves nothing.")]
    sizes = np.abs(projection.ultimates)
    has_no_ultimate = sizes <= NEGLIGIBLE * sizes.sum()
    is_developing = triangle.latest_age < len(triangle.ages) - 1
    stuck_rows = np.flatnonzero((triangle.latest == 0) & has_no_ultimate & is_developing)
    if not len(stuck_rows):
        return []
    origins = listing([triangle.origins[row] for row in stuck_rows])
    text = f"Origin {origins} stands at zero, so this method projects nothing for it."
    return [warning(f"{text} Bornhuetter-Ferguson reserves it from premium.")]


def _part_period_note(projection: Projection) -> Note:
    triangle = projection.triangle
    elapsed = triangle.elapsed[-1]
    text = f"Only {elapsed:.0%} of origin {triangle.origins[-1]} has elapsed"
    if projection.cover[-1] > elapsed:
        text += ", but its ultimate is a full period's, including claims that have not yet happened."
        return warning(f"{text} Select and book ultimates leaves them out.")
    return info(f"{text}, and its ultimate covers only the losses of that part.")


def is_part_way(triangle: Triangle) -> bool:
    """Whether the newest origin is not over. The first test spares most triangles the second."""
    return bool(triangle.months[0] < triangle.origin_months and triangle.elapsed[-1] < 1)
