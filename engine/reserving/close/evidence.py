"""What a line's own data says about its tails and its methods, and the default weights that follow.

    weight of a chain ladder          is proportional to      p / variance
    weight of Bornhuetter-Ferguson    is proportional to (1 - p) / variance

p is the share developed, which is the credibility that Benktander gives the chain ladder (Mack 2000). The variance is
that of the method's track record, plus the square of half the tail's growth, as no diagonal has tested the tail.
A factor from a single origin is doubted in the same way.

It rests on volume-weighted factors and on nothing that the analyst picks. So weights hold still while factors are
selected, and a workbook with an edited factor agrees with the app.
"""

from dataclasses import dataclass

import numpy as np

from engine.core.arrays import Array, ratio
from engine.data.triangle import Triangle
from engine.reserving.close.booking import Candidate, Weighting, equal_weighting
from engine.reserving.methods.development import Development, develop
from engine.reserving.methods.proposed_tail import ProposedTail, decaying_tail, paid_tail, reported_to_paid
from engine.reserving.methods.track_record import bornhuetter_ferguson_record, chain_ladder_record

# The error of growth that no diagonal has tested, as a share of that growth.
DOUBT = 0.5
# Methods that have never missed share the weight by maturity alone.
LEAST_VARIANCE = 1e-10


@dataclass(frozen=True)
class MeasureEvidence:
    """That of one triangle."""

    tail: ProposedTail
    # p, by origin, of a whole period's losses.
    developed: Array
    # By method, then by origin, as a share of the ultimate squared. NaN where the method could not be tested.
    variances: dict[str, Array]


@dataclass(frozen=True)
class Evidence:
    """That of a line."""

    by_basis: dict[str | None, MeasureEvidence]
    # At the last age, if both are known.
    reported_over_paid: float | None

    def of(self, triangle: Triangle) -> MeasureEvidence:
        """That of the paid or the reported triangle."""
        return self.by_basis[triangle.basis]

    def variances(self, candidate: Candidate) -> Array | None:
        """By origin, for a method that the default can weight."""
        return self.of(candidate.maturity.triangle).variances.get(candidate.method)


def evidence_of(triangles: list[Triangle], whole_premium: Array | None, ends_at_last_age: bool) -> Evidence:
    """`triangles` are the main one, and the paid or reported one that is paired with it."""
    developments: dict[str | None, Development] = {
        triangle.basis: develop(triangle, strict=False) for triangle in triangles
    }
    tails = {basis: decaying_tail(development) for basis, development in developments.items()}
    reported_over_paid = None
    if "paid" in developments and "reported" in developments:
        reported_over_paid = reported_to_paid(developments["paid"], developments["reported"])
    if ends_at_last_age:
        tails = _to_last_age(triangles, reported_over_paid)
    elif reported_over_paid is not None:
        tails["paid"] = paid_tail(tails["reported"].factor, reported_over_paid)

    steadiest = developments.get("reported", developments[triangles[0].basis])
    sizes = np.fmax(steadiest.ultimates, steadiest.triangle.latest)
    by_basis = {
        basis: _measure_evidence(development, tails[basis], whole_premium, sizes)
        for basis, development in developments.items()
    }
    return Evidence(by_basis=by_basis, reported_over_paid=reported_over_paid)


def _to_last_age(triangles: list[Triangle], reported_over_paid: float | None) -> dict[str | None, ProposedTail]:
    """No tail on the main triangle. The paired one is scaled to what the main one holds at the last age."""
    tails: dict[str | None, ProposedTail] = {
        triangle.basis: ProposedTail(1.0, "the run-off ends at the last age") for triangle in triangles
    }
    if reported_over_paid is not None:
        main, paired = triangles[:2]
        factor = reported_over_paid if paired.basis == "paid" else 1 / reported_over_paid
        tails[paired.basis] = ProposedTail(
            factor, f"it is scaled to {main.basis} at the last age, where the run-off ends"
        )
    return tails


def _measure_evidence(
    development: Development, tail: ProposedTail, whole_premium: Array | None, sizes: Array
) -> MeasureEvidence:
    ages = development.triangle.latest_age
    records = {"chain_ladder": chain_ladder_record(development, sizes)}
    if whole_premium is not None:
        records["bf"] = bornhuetter_ferguson_record(development, whole_premium, sizes)
    tail_variance = (DOUBT * (tail.factor - 1)) ** 2
    untested = (DOUBT * np.nan_to_num(development.factors - 1)) ** 2
    variances = {method: record.variance_from(ages, untested) + tail_variance for method, record in records.items()}
    developed = ratio(1, development.to_ultimate[ages] * tail.factor)
    return MeasureEvidence(tail=tail, developed=np.clip(np.nan_to_num(developed), 0, 1), variances=variances)


def evidence_weightings(candidates: list[Candidate], evidence: Evidence, premium: Array | None) -> list[Weighting]:
    """For each origin. A triangle whose chain ladder cannot apply gets no weight, and nor does a premium of zero."""
    tested = [candidate for candidate in candidates if evidence.variances(candidate) is not None]
    variances = np.array([evidence.variances(candidate) for candidate in tested])
    # A method that could not be tested is taken to be as bad as the worst that could.
    variances = np.where(np.isnan(variances), np.nan_to_num(variances).max(axis=0), variances)
    credibilities = np.array([_credibility(candidate, evidence, premium) for candidate in tested])
    scores = credibilities / (variances + LEAST_VARIANCE)

    weightings = []
    for row, row_scores in enumerate(scores.T.tolist()):
        equal = equal_weighting(candidates, row)
        usable_bases = {ladder.basis for ladder in tested if ladder.key in equal.weights and ladder.projects(row)}
        usable = {
            candidate.key: score
            for candidate, score in zip(tested, row_scores, strict=True)
            if candidate.basis in usable_bases and score > 0
        }
        if usable:
            weightings.append(Weighting(_in_whole_percents(usable), reason=equal.reason))
        else:
            weightings.append(_left_as_it_stands(tested, equal, row) or equal)
    return weightings


def _left_as_it_stands(candidates: list[Candidate], equal: Weighting, row: int) -> Weighting | None:
    """For an origin below zero in a triangle that is not, where only the chain ladder is left: it would magnify it."""
    weighted = [candidate for candidate in candidates if candidate.key in equal.weights]
    if any(candidate.method != "chain_ladder" or candidate.latest[row] > 0 for candidate in weighted):
        return None
    if not any(candidate.latest[row] < 0 < np.median(candidate.latest) for candidate in weighted):
        return None
    latest = max(float(candidate.latest[row]) for candidate in weighted)
    reason = "the amount is below zero, which no factor can project, so it is booked as it stands"
    return Weighting(weights={}, typed_ultimate=latest, reason=reason)


def _credibility(candidate: Candidate, evidence: Evidence, premium: Array | None) -> Array:
    """p or 1 - p. A chain ladder keeps a little, for where it is the only method."""
    developed = evidence.of(candidate.maturity.triangle).developed
    if candidate.method == "chain_ladder" or premium is None:
        return np.maximum(developed, LEAST_VARIANCE)
    return np.where((premium > 0) & (candidate.ultimates > 0), 1 - developed, 0)


def _in_whole_percents(scores: dict[str, float]) -> dict[str, float]:
    """So that the weights as shown are the weights as used. The largest takes up the rounding."""
    total = sum(scores.values())
    percents = {key: round(100 * score / total) for key, score in scores.items()}
    percents[max(scores, key=lambda key: scores[key])] += 100 - sum(percents.values())
    return {key: percent / 100 for key, percent in percents.items() if percent}
