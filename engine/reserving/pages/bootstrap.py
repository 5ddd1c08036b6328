"""The bootstrap's pages and notes."""

from engine.core.errors import listing
from engine.core.results import Findings, Note, info, metric, warning
from engine.reserving.methods.bootstrap import Bootstrap, Simulations
from engine.reserving.pages.distribution import fan_page

# A simulated mean that differs from the chain ladder's reserve by more than this share of it gets a warning.
FAR_FROM_CHAIN_LADDER = 0.25


def bootstrap_notes(bootstrap: Bootstrap, simulated_mean: float, chain_ladder_reserve: float) -> list[Note]:
    """Where the resampling departs from the paper, and whether its mean can be relied on."""
    notes = []
    if bootstrap.thin.any():
        ages = listing(f"{age:g}" for age in bootstrap.triangle.ages[:-1][bootstrap.thin])
        text = f"At age {ages}, resampled totals come near zero, so their factors are resampled to first order."
        notes.append(info(text))
    if abs(simulated_mean - chain_ladder_reserve) > FAR_FROM_CHAIN_LADDER * abs(chain_ladder_reserve):
        text = (
            f"The simulated mean is far from the chain ladder's {chain_ladder_reserve:,.0f}, which is small beside its "
            "error. Use more simulations, or the reserve range."
        )
        notes.append(warning(text))
    return notes


def bootstrap_findings(bootstrap: Bootstrap, simulations: Simulations, chain_ladder_reserve: float) -> Findings:
    """The fans by origin and by period to come."""
    triangle = bootstrap.triangle
    title = triangle.reserve_title
    period_count, simulation_count = simulations.by_period.shape
    periods = [str(period) for period in range(1, period_count + 1)]
    negatives = (
        f"{simulations.negative_count:,} of {simulation_count:,} simulations have a negative increment. "
        "They are kept as they are, and a future cell with a negative mean is drawn as minus a gamma."
    )
    return Findings(
        metrics=[
            metric("chain_ladder_reserve", f"{title} by the chain ladder", "money", chain_ladder_reserve),
            metric("dispersion", "Dispersion", "number", bootstrap.dispersion),
            metric("negative_simulations", "Simulations with a negative cell", "count", simulations.negative_count),
        ],
        pages=[
            fan_page(f"{title} by origin", "Origin", triangle.origins, simulations.by_origin),
            fan_page("Development to come", "Periods ahead", periods, simulations.by_period.cumsum(axis=0)),
        ],
        notes=[info(negatives)],
    )
