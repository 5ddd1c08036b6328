"""A range for the reserve: paid and reported estimates blended, with the error that back-tests show.

Each triangle gives a chain ladder with drift (see `drift`), steadied by the generalised Cape Cod where there is
premium. With U[m] the ultimates from measure m, and s[m] Mack's error of their total:

    weight     w[m] = (1 / s[m]^2) / sum over m of (1 / s[m]^2)
    centre     U    = sum over m of w[m] * U[m]
    random     s^2  = sum over m of (w[m] * s[m])^2
    gap        g    = GAP_SHARE * (U[paid] - U[reported])
    systemic   c    = SYSTEMIC_SCALE * sqrt(s / unpaid), and at most MOST_SYSTEMIC
    variance        = s^2 + the variance from the drift + g^2 + (c * unpaid)^2

The weights are Bates and Granger's (1969). s / unpaid falls as a book grows, so it measures size in no currency.
"""

from dataclasses import dataclass

import numpy as np

from engine.core.arrays import Array, ratio
from engine.data.triangle import Triangle
from engine.reserving.methods.cape_cod import Adjustments, cape_cod_ratios
from engine.reserving.methods.development import Development
from engine.reserving.methods.drift import Drifted, with_drift

# Gluck's usual decay.
DECAY = 0.75
# These three were chosen on the back-test in docs/performance.md.
GAP_SHARE = 0.2
SYSTEMIC_SCALE = 0.65
MOST_SYSTEMIC = 0.3
# An error below this share of the ultimate is rounding.
NO_ERROR = 1e-9


@dataclass(frozen=True)
class MeasureEstimate:
    """What one triangle says of the ultimates."""

    drifted: Drifted
    by_cape_cod: bool
    # What brings its amounts to the main triangle's ultimate.
    scale: float
    ultimates: Array

    @property
    def random_se(self) -> float:
        """s[m]"""
        return self.drifted.random_se * self.scale


@dataclass(frozen=True)
class ErrorParts:
    """The parts of a standard error, whose squares add up to its square."""

    random: float
    settlement: float
    gap: float
    systemic: float

    @property
    def total(self) -> float:
        return float(np.sqrt(self.random**2 + self.settlement**2 + self.gap**2 + self.systemic**2))


@dataclass(frozen=True)
class RangeErrors:
    """The standard errors about some ultimates."""

    by_origin: Array
    parts: ErrorParts
    # c
    systemic_share: float


@dataclass(frozen=True)
class RangeEstimate:
    """The estimates of the main triangle and of any paired with it, and their weights."""

    measures: list[MeasureEstimate]
    weights: Array

    @property
    def triangle(self) -> Triangle:
        """The main one."""
        return self.measures[0].drifted.development.triangle

    @property
    def ultimates(self) -> Array:
        """U"""
        return np.asarray(self.weights @ [measure.ultimates for measure in self.measures])

    @property
    def is_chain_ladder(self) -> bool:
        """Whether the centre is the main triangle's chain ladder with drift, and nothing else."""
        return len(self.measures) == 1 and not self.measures[0].by_cape_cod

    def errors_about(self, ultimates: Array, systemic: float | None) -> RangeErrors:
        """`ultimates` are the centre's, or those that were booked. `systemic` overrules c."""
        scaled_weights = self.weights * [measure.scale for measure in self.measures]
        drifted = [measure.drifted for measure in self.measures]
        random_variances = scaled_weights**2 @ [projection.random_variances for projection in drifted]
        random_se = float(np.linalg.norm(self.weights * [measure.random_se for measure in self.measures]))
        settlements = scaled_weights[:, None] * [projection.settlement for projection in drifted]
        gaps = GAP_SHARE * (self.measures[0].ultimates - self.measures[-1].ultimates)

        unpaid = outstanding(self.triangle, ultimates)
        if systemic is None:
            systemic = systemic_share(random_se, abs(unpaid.sum()))
        variances = random_variances + (settlements**2).sum(axis=0) + gaps**2 + (systemic * unpaid) ** 2
        # Origins share the drift, the gap and the systemic error, so those are added before squaring.
        parts = ErrorParts(
            random=random_se,
            settlement=float(np.linalg.norm(settlements.sum(axis=1))),
            gap=float(abs(gaps.sum())),
            systemic=float(systemic * abs(unpaid.sum())),
        )
        return RangeErrors(by_origin=np.sqrt(variances), parts=parts, systemic_share=systemic)


def outstanding(triangle: Triangle, ultimates: Array) -> Array:
    """Ultimate less paid, or less the latest amount where paid is not known."""
    paid = triangle.companions.get("paid", triangle)
    return np.asarray(ultimates - np.where(np.isnan(paid.latest), triangle.latest, paid.latest))


def systemic_share(random_se: float, unpaid: float) -> float:
    """c. A triangle that shows no error at all is too short or too smooth to tell its size, and gets the most."""
    if not random_se > NO_ERROR * unpaid > 0:
        return MOST_SYSTEMIC
    return min(SYSTEMIC_SCALE * float(np.sqrt(random_se / unpaid)), MOST_SYSTEMIC)


def estimate_range(
    developments: list[Development], premium: Array | None, decay: float = DECAY, paired_weight: float | None = None
) -> RangeEstimate:
    """`developments` are the main triangle's and then any paired one's. `premium` is earned to the valuation date."""
    main_development = developments[0]
    main = _measure_estimate(main_development, premium, decay, scale=1)
    usable = [paired for paired in developments[1:] if _adds_to(paired.triangle, main_development.triangle)]
    if not usable or paired_weight == 0:
        return RangeEstimate(measures=[main], weights=np.ones(1))

    paired = _measure_estimate(usable[0], premium, decay, _scale_to_main(usable[0], main_development))
    if usable[0].tail.factor == 1:
        # At the last age, the main triangle's amount is known and needs no estimate.
        at_last_age = ~main_development.triangle.future[:, -1]
        paired.ultimates[at_last_age] = main.ultimates[at_last_age]
    if paired_weight is None:
        paired_weight = _weight_by_precision(main, paired)
    return RangeEstimate(measures=[main, paired], weights=np.array([1 - paired_weight, paired_weight]))


def _adds_to(paired: Triangle, main: Triangle) -> bool:
    """Whether the paired triangle has every origin, and is neither empty nor the main one over again."""
    is_a_copy = np.array_equal(paired.cumulative, main.cumulative, equal_nan=True)
    return bool(np.isfinite(paired.latest).all() and paired.latest.any() and not is_a_copy)


def _scale_to_main(paired: Development, main: Development) -> float:
    """Without a tail of its own, a paired triangle ends where the main one does:

    scale = the main triangle's tail * its amounts at the last age / the paired triangle's
    """
    if paired.tail.factor != 1:
        return 1.0
    main_amounts = main.triangle.cumulative[:, -1]
    paired_amounts = paired.triangle.cumulative[:, -1]
    known = (main_amounts > 0) & (paired_amounts > 0)
    if not known.any():
        return main.tail.factor
    return float(main.tail.factor * main_amounts[known].sum() / paired_amounts[known].sum())


def _weight_by_precision(main: MeasureEstimate, paired: MeasureEstimate) -> float:
    """w[paired]. An error of zero says that there were too few ratios to measure it, so the two then count alike."""
    if min(main.random_se, paired.random_se) <= NO_ERROR * abs(main.ultimates.sum()):
        return 0.5
    return main.random_se**2 / (main.random_se**2 + paired.random_se**2)


def _measure_estimate(development: Development, premium: Array | None, decay: float, scale: float) -> MeasureEstimate:
    drifted = with_drift(development)
    cape_cod = None
    if premium is not None and decay > 0:
        cape_cod = _cape_cod(drifted, premium, decay)
    ultimates = drifted.ultimates if cape_cod is None else cape_cod
    return MeasureEstimate(drifted=drifted, by_cape_cod=cape_cod is not None, scale=scale, ultimates=ultimates * scale)


def _cape_cod(drifted: Drifted, premium: Array, decay: float) -> Array | None:
    """U = C + (1 - p) * loss ratio * premium. None where a premium or a factor rules it out."""
    triangle = drifted.development.triangle
    has_premium = (premium > 0) | ((premium == 0) & (triangle.latest == 0))
    if not (has_premium.all() and (drifted.to_ultimate > 0).all()):
        return None
    factors = drifted.to_ultimate * triangle.elapsed
    if triangle.basis != "reported":
        # What has been paid has occurred.
        factors = np.maximum(factors, np.minimum(drifted.to_ultimate, 1))
    developed = ratio(1, factors)
    loss_ratios = cape_cod_ratios(triangle.latest, premium * developed, Adjustments.plain(triangle.starts, decay))
    ultimates = triangle.latest + (1 - developed) * loss_ratios * premium
    return ultimates if np.isfinite(ultimates).all() else None
