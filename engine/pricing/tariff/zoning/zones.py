"""From rows to zones: fit the other rating factors, smooth what they leave by code, and cut it by exposure.

The two fits alternate, each with the other as an offset, so that neither takes what belongs to the other.
"""

from dataclasses import dataclass, replace

import numpy as np

from engine.core.arrays import Array
from engine.core.progress import Progress
from engine.data.portfolio import Portfolio
from engine.data.predictors import Predictor, banded, equal_edges, largest_levels, numbers
from engine.pricing.glm.families import Family
from engine.pricing.glm.plain import ROUGH, fit_plain
from engine.pricing.glm.problem import pose
from engine.pricing.glm.scoring import LinearScorer
from engine.pricing.glm.shrinkage import shrink
from engine.pricing.glm.structure import Structure
from engine.pricing.tariff.zoning.credibility import Experience, Smoothed, effects_from, likelihood_ratio, smooth

# Each other factor is cut into no more bands or levels than this, with so many claims to each.
MOST_BANDS = 15
MOST_LEVELS = 50
CLAIMS_TO_A_LEVEL = 100


@dataclass(frozen=True)
class Zoning:
    """The zones of some codes, numbered from 0 for the lowest risk."""

    smoothed: Smoothed
    # The effect at which each zone after the first begins.
    cuts: Array
    volumes: Array
    dispersion: float
    # Twice the gain in log marginal likelihood over codes that do not differ.
    evidence: float
    # The model of the other factors, and those factors as it knows them, for every row.
    others: LinearScorer
    factors: list[Predictor]

    def zone_at(self, effects: Array) -> Array:
        """The zone of each effect."""
        return np.searchsorted(self.cuts, effects, "right")

    @property
    def zones(self) -> Array:
        """Each code's."""
        return self.zone_at(self.smoothed.effects)

    @property
    def average_effect(self) -> float:
        """The log of the mean relativity, by exposure."""
        return float(np.log(np.average(np.exp(self.smoothed.effects), weights=self.volumes)))

    def other_rates(self, rows: Array) -> Array:
        """What the other factors alone give some rows of the data set."""
        factors = [factor.take(rows) for factor in self.factors]
        return np.asarray(np.exp(self.others.linear(factors, len(rows), Progress())))


@dataclass(frozen=True)
class Evidence:
    """The training rows, and what else is known of each."""

    training: Portfolio
    # Log-linked, with a variance power of 1 or more.
    family: Family
    code: Predictor
    policies: Array

    def experience(self, rates: Array, dispersion: float, rows: Array | slice = slice(None)) -> Experience:
        """By code, of some of the rows, given every row's rate by the other factors."""
        power = self.family.power
        code = self.code.take(rows)
        return Experience(
            actual=code.totals((self.training.actual * rates ** (1 - power))[rows]),
            expected=code.totals((self.training.volume * rates ** (2 - power))[rows]),
            power=power,
            dispersion=dispersion,
        )

    def dispersion(self, rates: Array) -> float:
        """phi = sum over policies of score^2 / sum of information, so that a policy's years are not independent."""
        training = self.training
        power = self.family.power
        scores = np.bincount(self.policies, (training.actual - training.volume * rates) * rates ** (1 - power))
        return max(float(scores @ scores / (training.volume @ rates ** (2 - power))), 1e-12)


def _in_levels(factor: Predictor, training: Portfolio) -> Predictor:
    """A factor of every row as a few levels, which only the training rows decide."""
    affordable = max(int(np.count_nonzero(training.response)) // CLAIMS_TO_A_LEVEL, 2)
    if training.volume.mean() > 1:
        # A row of a grouped file stands for many claims.
        affordable = MOST_LEVELS
    volume = np.zeros(len(factor.codes))
    volume[training.rows] = training.volume
    return largest_levels(banded(factor, volume, min(affordable, MOST_BANDS)), volume, min(affordable, MOST_LEVELS))


def _cuts(effects: Array, volumes: Array, zones: int) -> Array:
    """For zones of about equal exposure."""
    return equal_edges(numbers("", effects), volumes, zones)


def zone(
    evidence: Evidence,
    factors: list[Predictor],
    bases: list[Array],
    candidates: list[Array],
    zones: int,
    progress: Progress,
) -> Zoning:
    """`factors` cover every row of the data set. `bases` and `candidates` say which codes are alike."""
    training = evidence.training
    factors = [_in_levels(factor, training) for factor in factors]
    training = replace(training, predictors=[factor.take(training.rows) for factor in factors])
    code_effects = np.zeros(len(training))
    for round_number in range(2):
        progress.check()
        offset = code_effects if round_number else None
        fit = fit_plain(pose(replace(training, offset=offset), evidence.family, Structure(), progress), tolerance=ROUGH)
        others = fit.problem.scorer(shrink(fit).beta)
        rates = np.exp(others.linear(training.predictors, len(training), progress))
        dispersion = evidence.dispersion(rates * np.exp(code_effects))
        if evidence.family.is_count and len(training) < 2 * evidence.code.size:
            # With a row to a code, scatter cannot be told from the codes' effects, so counts are taken as Poisson.
            dispersion = 1.0
        experience = evidence.experience(rates, dispersion)
        smoothed = smooth(experience, bases, candidates)
        bases = smoothed.bases
        candidates = []
        code_effects = smoothed.effects[evidence.code.codes]
    volumes = evidence.code.totals(training.volume)
    cuts = _cuts(smoothed.effects, volumes, zones)
    return Zoning(
        smoothed=smoothed,
        cuts=cuts,
        volumes=volumes,
        others=others,
        factors=factors,
        dispersion=dispersion,
        evidence=likelihood_ratio(experience, smoothed),
    )


def out_of_fold_zones(evidence: Evidence, zoning: Zoning, folds: Array) -> Array:
    """Each training row's zone as the other folds give it (cross-fitting).

    A code is in the top zone partly by luck. A model fitted to the same claims would price that luck in full, and so
    undo the credibility. Fitted to these zones, it finds only what holds for claims that the zones have not seen.
    """
    rates = zoning.other_rates(evidence.training.rows)
    zones = np.zeros(len(folds), int)
    for fold in range(folds.max() + 1):
        held = folds == fold
        effects = effects_from(evidence.experience(rates, zoning.dispersion, ~held), zoning.smoothed)
        cuts = _cuts(effects, zoning.volumes, len(zoning.cuts) + 1)
        zones[held] = np.searchsorted(cuts, effects, "right")[evidence.code.codes[held]]
    return np.minimum(zones, len(zoning.cuts))
