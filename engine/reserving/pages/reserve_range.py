"""The reserve range's figures and notes."""

import numpy as np

from engine.core.results import Findings, Note, info, metric
from engine.reserving.methods.completing import occurred
from engine.reserving.methods.development import Development
from engine.reserving.methods.reserve_range import RangeEstimate, lognormal_outcomes
from engine.reserving.pages.distribution import fan_page


def range_notes(estimate: RangeEstimate) -> list[Note]:
    """Where the range's centre does not develop by ratios."""
    if not estimate.has_additive_steps:
        return []
    return [info("Cells at zero or below develop by adding the average of their like.")]


def range_findings(development: Development, estimate: RangeEstimate) -> Findings:
    """The parts of the standard error, and the fan by origin."""
    triangle = development.triangle
    title = triangle.reserve_title
    chain_ladder_reserve = (occurred(triangle, development.ultimates) - triangle.latest).sum()
    metrics = [
        metric("random_se", "Random and estimation error", "money", estimate.random_se),
        metric("settlement_se", "Error in the speed of settlement", "money", estimate.settlement_se),
        metric("systemic_se", "Systemic error", "money", estimate.systemic_se),
        metric("speed", "Change in development from one origin to the next", "percent", np.expm1(estimate.drift)),
        metric("chain_ladder_reserve", f"{title} by the chain ladder", "money", chain_ladder_reserve),
    ]
    outcomes = lognormal_outcomes(estimate.reserves, estimate.se_by_origin)
    return Findings(metrics=metrics, pages=[fan_page(f"{title} by origin", "Origin", triangle.origins, outcomes)])
