"""The reserve range's figures and notes."""

import numpy as np

from engine.core.results import Findings, Note, Page, Table, column, info, metric
from engine.reserving.methods.completing import occurred
from engine.reserving.methods.reserve_range import MeasureEstimate, RangeErrors, RangeEstimate, outstanding
from engine.reserving.methods.skewed import lognormal_outcomes
from engine.reserving.pages.distribution import fan_page


def range_notes(estimate: RangeEstimate, decay: float) -> list[Note]:
    """Where the range's centre does not develop by ratios, or could not use the premium."""
    notes = []
    if any(measure.drifted.has_additive_steps for measure in estimate.measures):
        notes.append(info("Cells at zero or below develop by adding the average of their like."))
    wants_cape_cod = estimate.triangle.premium is not None and decay > 0
    if wants_cape_cod and not all(measure.by_cape_cod for measure in estimate.measures):
        text = "A premium or a factor is missing, or zero or less, so the chain ladder stands in for the Cape Cod."
        notes.append(info(text))
    return notes


def range_findings(estimate: RangeEstimate, errors: RangeErrors) -> Findings:
    """The parts of the standard error, the fan by origin, and what the centre is made of."""
    triangle = estimate.triangle
    main = estimate.measures[0].drifted
    title = triangle.reserve_title
    chain_ladder_reserve = (occurred(triangle, main.development.ultimates) - triangle.latest).sum()
    metrics = [
        metric("random_se", "Random and estimation error", "money", errors.parts.random),
        metric("settlement_se", "Error in the speed of settlement", "money", errors.parts.settlement),
        metric("gap_se", "Error from the gap between paid and reported", "money", errors.parts.gap),
        metric("systemic_se", "Systemic error", "money", errors.parts.systemic),
        metric("systemic_share", "Systemic error, as a share", "percent", errors.systemic_share),
        metric("speed", "Change in development from one origin to the next", "percent", np.expm1(main.drift)),
        metric("chain_ladder_reserve", f"{title} by the chain ladder", "money", chain_ladder_reserve),
    ]
    reserves = estimate.ultimates - triangle.latest
    outcomes = lognormal_outcomes(reserves, errors.by_origin, outstanding(triangle, estimate.ultimates))
    fan = fan_page(f"{title} by origin", "Origin", triangle.origins, outcomes)
    return Findings(metrics=metrics, pages=[fan, _centre_page(estimate)])


def _centre_page(estimate: RangeEstimate) -> Page:
    triangle = estimate.triangle
    names = [_name(measure) for measure in estimate.measures]
    latest = triangle.latest.sum()
    reserves = [measure.ultimates.sum() - latest for measure in estimate.measures]
    weights = [
        column("estimate", "Estimate", "text", names),
        column("scale", "Scaled by", "factor", [measure.scale for measure in estimate.measures]),
        column("reserve", triangle.reserve_title, "money", reserves, estimate.ultimates.sum() - latest),
        column("random_se", "Mack's error", "money", [measure.random_se for measure in estimate.measures]),
        column("weight", "Weight", "percent", estimate.weights, 1.0),
    ]
    by_origin = [column("origin", "Origin", "text", triangle.origins)]
    for key, name, measure in zip(("main", "paired"), names, estimate.measures, strict=False):
        by_origin.append(column(key, name, "money", measure.ultimates, measure.ultimates.sum()))
    by_origin.append(column("ultimate", "Centre", "money", estimate.ultimates, estimate.ultimates.sum()))
    tables = [
        Table(key="range_weights", title="Estimates and their weights", columns=weights),
        Table(key="range_centre", title="Ultimates", columns=by_origin),
    ]
    return Page(tab="Range", name="Centre", tables=tables)


def _name(measure: MeasureEstimate) -> str:
    method = "Cape Cod" if measure.by_cape_cod else "chain ladder"
    name = f"{measure.drifted.development.triangle.basis or ''} {method} with drift".strip()
    return name[0].upper() + name[1:]
