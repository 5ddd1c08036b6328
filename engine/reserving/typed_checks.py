"""The checks on what the analyst typed: a slip of a key must not keep a line's tick."""

import numpy as np

from engine.core.arrays import ratio
from engine.core.errors import InputError, listing
from engine.core.formats import shown
from engine.core.results import Check
from engine.data.triangle import Triangle
from engine.reserving.close.evidence import evidence_of
from engine.reserving.evidence import Evidence
from engine.reserving.methods.development import Development, develop
from engine.reserving.pages import a_priori, booking, link_ratios
from engine.reserving.patterned_model import PatternedModel
from engine.reserving.premium_model import WithLossRatio

# A typed factor or loss ratio is far off at so many times the data's, or as small a part of it.
FAR_FACTOR = 2
FAR_LOSS_RATIO = 1.5
# So is a factor or tail that alone moves the chain ladder by this share of the reserve that the data gives.
FAR_MOVE = 0.5


def _is_far(typed: float, from_data: float, times: float) -> bool:
    return bool(from_data > 0 and not from_data / times <= typed <= from_data * times)


def _amounts(evidence: Evidence) -> list[Triangle]:
    """The main triangle, and a paired one if it is projected too."""
    paired = [triangle for triangle in (evidence.paid, evidence.reported) if triangle is not None]
    projected = [triangle for triangle in paired if triangle.basis in evidence.projection.patterns]
    return [evidence.triangle, *(triangle for triangle in projected if triangle.basis != evidence.triangle.basis)]


def _untyped_reserve(evidence: Evidence, plain: Development, tail: float = 1) -> float:
    """By volume-weighted factors. The line's own reserve would not do, as it holds the slip."""
    ultimates = evidence.at_last_age(plain) * tail
    reserves = ultimates - (evidence.paid or plain.triangle).latest
    return float(max(np.nansum(np.abs(reserves)), 0.01 * np.nansum(np.abs(ultimates))))


def far_factor(evidence: Evidence) -> Check | None:
    """A typed factor is outside every link ratio of its age, and far from their average."""
    model = evidence.model
    if not isinstance(model, PatternedModel) or not model.picks:
        return None
    for triangle in _amounts(evidence):
        choices = model.selection(triangle)
        steps = {step for step, pick in choices.picks.items() if pick.factor} | set(choices.span_reasons)
        if not steps:
            continue
        plain = develop(triangle, strict=False)
        selected = evidence.development_of(triangle).factors
        reserve = _untyped_reserve(evidence, plain)
        for step in sorted(steps):
            typed = selected[step]
            average = plain.factors[step]
            ratios = plain.ratios.values[:, step]
            if not average > 0 or ((ratios <= typed).any() and (ratios >= typed).any()):
                continue
            move = np.nansum(evidence.at_last_age(plain)[triangle.latest_age <= step]) * (typed / average - 1)
            if _is_far(typed, average, FAR_FACTOR) or abs(move) > FAR_MOVE * reserve:
                label = link_ratios.step_labels(triangle)[step]
                return _pattern_check(triangle, "factor", f"{label} is {typed:.4f}, and averages {average:.4f}", move)
    return None


def far_tail(evidence: Evidence) -> Check | None:
    """A typed tail is far from the one that the last factors and the case reserves suggest."""
    if not isinstance(evidence.model, PatternedModel):
        return None
    method = evidence.model.for_segment(evidence.triangle.segment)
    if not (method.tails or method.tail_factor):
        return None
    measures = [evidence.paid, evidence.reported] if evidence.paid and evidence.reported else [evidence.triangle]
    for triangle in _amounts(evidence):
        choices = method.selection(triangle)
        if not (choices.typed_tail or (choices.tail_factor and triangle is evidence.triangle)):
            continue
        typed = method.develop(triangle, strict=False).tail.factor
        proposed = evidence_of(measures, None, ends_at_last_age=False).of(triangle).tail.factor
        plain = develop(triangle, strict=False)
        move = np.nansum(evidence.at_last_age(plain)) * (typed - proposed)
        if abs(move) > FAR_MOVE * _untyped_reserve(evidence, plain, proposed):
            return _pattern_check(triangle, "tail", f"tail is {typed:.4f}, and the data suggests {proposed:.4f}", move)
    return None


def _pattern_check(triangle: Triangle, subject: str, comparison: str, move: float) -> Check:
    return Check(
        id=f"far_{subject}",
        title=f"A typed {subject} is far from the data",
        evidence=f"The {triangle.basis or 'selected'} {comparison}. That makes its chain ladder "
        f"{shown('money', abs(move))} {'higher' if move > 0 else 'lower'}.",
        tab=link_ratios.TAB,
        page=link_ratios.page_name(triangle),
    )


def far_loss_ratio(evidence: Evidence) -> Check | None:
    """A typed loss ratio is far from both the Cape Cod's and that of its origin's chain ladder."""
    stated = evidence.projection.a_priori
    method = evidence.model.for_segment(evidence.triangle.segment)
    if stated is None or not isinstance(method, WithLossRatio):
        return None
    if method.loss_ratio is None and method.todays_loss_ratio is None:
        return None
    untyped = method.model_copy(update={"loss_ratio": None, "todays_loss_ratio": None})
    try:
        cape_cod = untyped.a_priori(stated.maturity, stated.premium).loss_ratios
    except InputError:
        # The data gives no loss ratio to compare with.
        return None
    by_chain_ladder = ratio(stated.maturity.chain_ladder(), stated.premium)
    for row in reversed(np.flatnonzero(stated.premium > 0).tolist()):
        typed = stated.loss_ratios[row]
        is_borne_out = by_chain_ladder[row] > 0 and not _is_far(typed, by_chain_ladder[row], FAR_LOSS_RATIO)
        if _is_far(typed, cape_cod[row], FAR_LOSS_RATIO) and not is_borne_out:
            return Check(
                id="far_loss_ratio",
                title="A typed loss ratio is far from the data",
                evidence=f"That of {evidence.triangle.origins[row]} is {typed:.1%}, and the Cape Cod's is "
                f"{cape_cod[row]:.1%}.",
                tab=a_priori.TAB,
            )
    return None


def override_below_paid(evidence: Evidence) -> Check | None:
    """A typed ultimate is less than what has been paid, by however little."""
    if evidence.paid is None:
        return None
    rows = [row for row in evidence.projection.overridden if round(evidence.reserves[row], 2) < 0]
    if not rows:
        return None
    origins = listing([evidence.triangle.origins[row] for row in rows])
    return Check(
        id="override_below_paid",
        title="A typed ultimate is below paid",
        evidence=f"The ultimate of {origins} is {shown('money', -evidence.reserves[rows].sum())} below what is "
        "already paid. That holds only if as much is to be recovered.",
        tab=booking.TAB,
    )
