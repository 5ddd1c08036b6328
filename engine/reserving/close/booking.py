"""The arithmetic of booking: the methods side by side, the weights on them, and the split of what is unpaid.

booked ultimate = the sum over the methods of weight * ultimate, or a typed amount

Where the weights are the default ones, it is at least the floor of `case_floor`.
"""

from dataclasses import dataclass

import numpy as np

from engine.core.arrays import Array
from engine.data.triangle import Triangle
from engine.reserving.methods.loss_ratios import BENKTANDER_UPDATES, BORNHUETTER_FERGUSON_UPDATES, APriori, Maturity

UPDATES = {"bf": BORNHUETTER_FERGUSON_UPDATES, "benktander": BENKTANDER_UPDATES}


@dataclass(frozen=True)
class Candidate:
    """One method's ultimates, with NaN where it has none."""

    # chain_ladder, bf, benktander, expected, or one of `other_methods`.
    method: str
    # The basis of its triangle, where the method is applied to more than one.
    basis: str
    maturity: Maturity
    ultimates: Array
    # Of a method with a pattern of its own: what it projects at the last age, before the tail.
    at_last_age: Array | None = None

    @property
    def key(self) -> str:
        """Its name in a recipe's weights, and in the Methods table."""
        return f"{self.method}_{self.basis}" if self.basis else self.method

    @property
    def latest(self) -> Array:
        """The amounts that it projects from."""
        return self.maturity.triangle.latest

    def projects(self, row: int) -> bool:
        """Whether it is a chain ladder with something to say. Factors can only scale what is there."""
        return bool(self.method == "chain_ladder" and self.latest[row] > 0 and self.ultimates[row] > 0)


@dataclass(frozen=True)
class Weighting:
    """How one origin's ultimate is settled."""

    # By the key of a candidate. They add up to 1.
    weights: dict[str, float]
    # An amount that comes before the weights: the analyst's, or the latest one where no method applies.
    typed_ultimate: float | None = None
    # The analyst's reason, or why the default leaves a method out.
    reason: str | None = None


@dataclass(frozen=True)
class Blend:
    """The booked ultimates, and what they are made of."""

    candidates: list[Candidate]
    weightings: list[Weighting]
    # A row for each origin and a column for each candidate.
    weights: Array
    # NaN where an origin has no floor.
    floors: Array
    # The sum of weight * ultimate.
    weighted: Array

    @property
    def is_raised(self) -> Array:
        """Where the floor holds, by more than rounding error."""
        return np.asarray((self.floors > self.weighted) & ~np.isclose(self.floors, self.weighted, rtol=1e-12))

    @property
    def untyped(self) -> Array:
        """What is booked unless an ultimate is typed."""
        return np.where(self.floors > self.weighted, self.floors, self.weighted)

    @property
    def ultimates(self) -> Array:
        """What is booked."""
        typed = np.array([weighting.typed_ultimate for weighting in self.weightings], dtype=float)
        return np.where(np.isnan(typed), self.untyped, typed)


def candidates_of(maturities: list[Maturity], a_priori: APriori | None) -> list[Candidate]:
    """The chain ladder of each triangle and, if there are expected losses, the methods that use them."""
    candidates = []
    for maturity in maturities:
        basis = str(maturity.triangle.basis) if len(maturities) > 1 else ""
        candidates.append(Candidate("chain_ladder", basis, maturity, maturity.chain_ladder()))
        if a_priori is not None:
            for method, times in UPDATES.items():
                candidates.append(Candidate(method, basis, maturity, maturity.updated(a_priori.ultimates, times)))
    if a_priori is not None:
        candidates.append(Candidate("expected", "", a_priori.maturity, a_priori.ultimates))
    return candidates


def maturity_for_cape_cod(maturities: list[Maturity]) -> Maturity:
    """The first triangle with claims and a factor for every origin, or else the main one."""
    for maturity in maturities:
        if np.isfinite(maturity.developed).all() and maturity.triangle.latest.any():
            return maturity
    return maturities[0]


def equal_weighting(candidates: list[Candidate], row: int) -> Weighting:
    """Equal weights on the chain ladders that have something to say of an origin, with the reason if one has not."""
    ladders = {candidate.basis: candidate for candidate in candidates if candidate.method == "chain_ladder"}
    usable = {basis: ladder for basis, ladder in ladders.items() if ladder.projects(row)}
    if not usable:
        return _without_chain_ladder(candidates, row) or _equally(list(ladders.values()))
    if "paid" in usable and "reported" in usable:
        paid = usable["paid"]
        if usable["reported"].ultimates[row] < min(paid.latest[row], paid.ultimates[row]):
            reason = "the reported chain ladder ends below what is already paid, so only paid is used"
            return _equally([paid], reason)
    elif len(usable) < len(ladders):
        left_out = " and ".join(basis for basis in ladders if basis not in usable)
        reason = f"the {left_out} chain ladder has no amount or no factor to work from, so it is left out"
        return _equally(list(usable.values()), reason)
    return _equally(list(usable.values()))


def _without_chain_ladder(candidates: list[Candidate], row: int) -> Weighting | None:
    """Bornhuetter-Ferguson, if it has an ultimate. It needs no reason where it reserves nothing."""
    usable = [
        candidate for candidate in candidates if candidate.method == "bf" and np.isfinite(candidate.ultimates[row])
    ]
    if not usable:
        return None
    latest = candidates[0].latest[row]
    if all(candidate.ultimates[row] == latest for candidate in usable):
        return _equally(usable)
    reason = "no chain ladder has an amount and a factor to work from, so Bornhuetter-Ferguson is booked"
    return _equally(usable, reason)


def _equally(candidates: list[Candidate], reason: str | None = None) -> Weighting:
    return Weighting(weights={candidate.key: 1 / len(candidates) for candidate in candidates}, reason=reason)


def case_floor(candidates: list[Candidate]) -> Array:
    """The lower of reported and its chain ladder: case reserves are released only as their own history shows.

    NaN if there is no reported triangle beside a paid one, or it has no chain ladder.
    """
    for candidate in candidates:
        if candidate.key == "chain_ladder_reported":
            return np.asarray(np.minimum(candidate.latest, candidate.ultimates))
    return np.full(len(candidates[0].ultimates), np.nan)


def blend(candidates: list[Candidate], weightings: list[Weighting], floors: Array) -> Blend:
    """Each origin's booked ultimate. A method with no weight counts for nothing, even where it has no ultimate."""
    keys = [candidate.key for candidate in candidates]
    weights = np.zeros((len(weightings), len(candidates)))
    for row, weighting in enumerate(weightings):
        for key, weight in weighting.weights.items():
            weights[row, keys.index(key)] = weight
    by_method = np.column_stack([candidate.ultimates for candidate in candidates])
    weighted = np.where(weights > 0, weights * by_method, 0).sum(axis=1)
    return Blend(candidates=candidates, weightings=weightings, weights=weights, floors=floors, weighted=weighted)


def split_of(triangle: Triangle, ultimates: Array) -> dict[str, Array]:
    """Unpaid as case reserves and IBNR, by origin. Empty unless both paid and reported are known."""
    if triangle.cells_of("paid") is None or triangle.cells_of("reported") is None:
        return {}
    paid = triangle.need("paid").latest
    reported = triangle.need("reported").latest
    return {"case": reported - paid, "ibnr": ultimates - reported, "unpaid": ultimates - paid}
