"""Which two-way tables are worth fitting. Each pair is screened on a cross-tab of the fit's residuals."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from engine.core.arrays import Array, tally
from engine.pricing.glm.graduation import patterns
from engine.pricing.glm.parts import Part
from engine.pricing.glm.terms import Coding, Interaction, Levels, Patterns
from engine.pricing.tariff.automatic.effects import Effect
from engine.pricing.tariff.automatic.evidence import Likelihood, Support
from engine.pricing.tariff.automatic.joint import Joint

# Pairs are drawn from this many predictors, those with most evidence first.
MOST_PAIRED = 14
# A table's evidence must beat odds of the number of pairs to this many, as few pairs truly interact.
EXPECTED_TABLES = 1.0
LEAST_TABLE_EVIDENCE = 2.0
# Screening understates the evidence, so it asks for this share of it.
SCREENED_SHARE = 0.6


@dataclass(frozen=True)
class _Side:
    """A predictor's patterns, with each cell's level and each level's row of the basis."""

    patterns: Patterns
    codes: Array
    basis: Array


@dataclass(frozen=True)
class _Pair:
    first: _Side
    second: _Side

    @property
    def codes(self) -> Array:
        """Each cell's place in the table."""
        return np.asarray(self.first.codes * len(self.second.basis) + self.second.codes)

    @property
    def basis(self) -> Array:
        """A row for each place."""
        return np.kron(self.first.basis, self.second.basis)

    def likelihood(self, residual: Array, fisher: Array) -> Likelihood:
        """With all else held where it is."""
        codes = self.codes
        basis = self.basis
        information = (basis.T * tally(codes, fisher, len(basis))) @ basis
        return Likelihood(information=information, score=tally(codes, residual, len(basis)) @ basis)

    def support(self, residual: Array, fisher: Array) -> Support:
        """Under the ridge that a smooth table has."""
        likelihood = self.likelihood(residual, fisher)
        return likelihood.support(np.eye(len(likelihood.score)))


def _sides(joint: Joint, barred: set[str]) -> list[_Side]:
    mains = [effect for effect in joint.effects if effect.scale is not None and effect.predictors[0] not in barred]
    strongest = sorted(mains, key=lambda effect: -effect.evidence)[:MOST_PAIRED]
    sides = []
    for effect in mains:
        term = effect.part.term
        assert isinstance(term, Levels) and effect.scale is not None
        if any(effect is other for other in strongest):
            side = patterns(
                Coding(predictor=term.name, edges=term.coding.edges), effect.scale, effect.correlation, effect.jumps
            )
            placed = side.place(joint.problem.cells.predictors)
            sides.append(_Side(patterns=side, codes=placed.codes.astype(np.int32), basis=placed.basis()))
    return sides


def promising_tables(joint: Joint, most: int, barred: set[str]) -> list[Effect]:
    """Up to `most` new tables, without the `barred` predictors.

    The best is taken out of the residuals before the next is judged, so that two tables do not tell one story.
    """
    residual = joint.point.residual / joint.dispersion
    fisher = joint.point.fisher / joint.dispersion
    taken = [set(effect.predictors) for effect in joint.effects]
    pairs = [
        _Pair(first, second)
        for first, second in combinations(_sides(joint, barred), 2)
        if {first.patterns.name, second.patterns.name} not in taken
    ]
    evidence = np.array(joint.problem.progress.map(lambda pair: pair.support(residual, fisher).evidence, pairs, "Pair"))
    least = max(np.log(max(len(pairs), 1) / EXPECTED_TABLES), LEAST_TABLE_EVIDENCE)
    tables: list[Effect] = []
    while len(tables) < most and evidence.max(initial=0) > SCREENED_SHARE * least:
        best = int(evidence.argmax())
        pair = pairs[best]
        likelihood = pair.likelihood(residual, fisher)
        ridge = np.eye(len(likelihood.score))
        support = likelihood.support(ridge)
        evidence[best] = support.evidence
        if evidence.argmax() != best or support.evidence <= SCREENED_SHARE * least:
            continue
        evidence[best] = 0
        coefficients = np.linalg.solve(likelihood.information + support.precision * ridge, likelihood.score)
        residual = residual - fisher * (pair.basis @ coefficients).take(pair.codes)
        part = Part(Interaction(sides=(pair.first.patterns, pair.second.patterns)), penalty=ridge.diagonal())
        strength = support.precision * joint.dispersion
        tables.append(Effect(part, penalty=ridge, strength=strength, least_evidence=least))
    return tables
