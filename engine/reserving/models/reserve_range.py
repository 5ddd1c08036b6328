from statistics import NormalDist

import numpy as np

from engine.core.arrays import Array, ratio
from engine.core.model import option
from engine.core.progress import Progress
from engine.core.results import Findings, info, metric
from engine.data.triangle import Triangle
from engine.reserving.methods.development import Development
from engine.reserving.methods.mack import variances
from engine.reserving.pages.distribution import fan_page
from engine.reserving.pages.factors import cautions
from engine.reserving.patterned_model import PatternedModel
from engine.reserving.projection import Projection, occurred
from engine.reserving.shares import Share

# Meyers' prior standard deviation for the yearly change in the speed of settlement.
SPEED_PRIOR = 0.05
# Beyond this a lognormal's median would collapse towards zero, so a wider range is shifted, not skewed more.
MOST_SKEW = 0.8
NORMAL = np.array([NormalDist().inv_cdf((at + 0.5) / 2000) for at in range(2000)])


def _outcomes(mean: Array, error: Array) -> Array:
    """Evenly spaced quantiles, along the last axis, of a lognormal with this mean and about this error."""
    skew = np.clip(np.nan_to_num(ratio(error, np.abs(mean)), nan=MOST_SKEW), 1e-6, MOST_SKEW)[..., None]
    shape = np.exp(skew * NORMAL)
    return np.asarray(mean[..., None] + error[..., None] * (shape / shape.mean(axis=-1, keepdims=True) - 1) / skew)


class ReserveRange(PatternedModel):
    """The default range: Mack's error, a drift in the speed of settlement, and error that no triangle shows.

    Use it when you must state a range. Mack's and the bootstrap's are too narrow in back-tests.

    Range shows the distribution of the reserve with its percentiles, and a fan for each origin.
    """

    title = "Reserve range"

    systemic: Share = option(
        0.22, "Systemic error", "A share of the reserve, common to all origins. 0.22 is 22%.", ge=0, le=2
    )

    def project(self, triangle: Triangle, seed: int, progress: Progress) -> Projection:
        development = self.develop(triangle, strict=False)
        earlier, steps = triangle.cumulative[:, :-1], triangle.increments[:, 1:]
        # A ratio means something only from an amount above zero. Other cells develop by adding what their like did.
        scaled = development.used & (earlier > 0)
        volumes = np.where(scaled, earlier, 0).sum(axis=0)
        as_selected = (scaled == development.used).all(axis=0) | np.isin(
            np.arange(len(volumes)), list(development.picks)
        )
        growth = np.where(as_selected, development.factors - 1, ratio(np.where(scaled, steps, 0).sum(axis=0), volumes))
        squared = variances(development, "mack")
        squared = np.where(np.isnan(squared), np.nan_to_num(growth) ** 2 * volumes, squared)
        like = np.where(
            (development.used & ~scaled).any(axis=0) | ~np.isnan(growth), development.used & ~scaled, development.used
        )
        added, spread = (
            np.nan_to_num(ratio(np.where(like, steps**power, 0).sum(axis=0), like.sum(axis=0))) for power in (1, 2)
        )
        distances, speed, doubt = _speed(development, scaled, np.nan_to_num(growth), squared)

        def ahead(drift: float) -> tuple[Array, Array, Array]:
            """The completed triangle, each origin's process variance, and its exposure to each factor's error."""
            cells, process, slopes = triangle.cumulative.copy(), np.zeros(len(earlier)), np.zeros(earlier.shape)
            for age in range(len(growth)):
                level, rows = cells[:, age], triangle.future[:, age + 1]
                grows = rows & (level > 0) & ~np.isnan(growth[age])
                factors = np.where(
                    grows, 1 + np.nan_to_num(growth[age]) * np.exp(np.clip(drift * distances[:, age], -2, 2)), 1
                )
                cells[rows, age + 1] = np.where(grows, level * factors, level + added[age])[rows]
                process = process * factors**2 + np.where(grows, squared[age] * level, rows * spread[age])
                slopes *= factors[:, None]
                slopes[:, age] = np.where(grows, level, 0)
            return cells, process, slopes

        tail = development.tail.factor
        completed, process, slopes = ahead(speed)
        of_factors = np.nan_to_num(ratio(squared, volumes))
        of_speed = tail * (ahead(speed + doubt)[0] - ahead(speed - doubt)[0])[:, -1] / 2
        whole_reserves = completed[:, -1] * tail - triangle.latest
        reserves = occurred(triangle, completed[:, -1] * tail) - triangle.latest
        # An origin that is not over keeps only the losses to date. Process variance goes with the amount to come, and
        # the other errors with the ultimate.
        part_way = triangle.elapsed < 1
        kept = np.where(part_way, np.nan_to_num(ratio(reserves, whole_reserves)), 1)
        latest = triangle.latest[:, None]
        completed = np.where(
            triangle.future & part_way[:, None], latest + (completed - latest) * kept[:, None], completed
        )
        process = process * np.clip(kept, triangle.elapsed**2, 1)
        slopes = slopes * triangle.elapsed[:, None]
        of_speed = of_speed * triangle.elapsed
        errors = np.sqrt(tail**2 * (process + slopes**2 @ of_factors) + of_speed**2 + (self.systemic * reserves) ** 2)
        parts = {
            "random_se": (
                "Random and estimation error",
                tail * np.sqrt(process.sum() + slopes.sum(axis=0) ** 2 @ of_factors),
            ),
            "settlement_se": ("Error in the speed of settlement", abs(of_speed.sum())),
            "systemic_se": ("Systemic error", self.systemic * abs(reserves.sum())),
        }
        total, title = np.sqrt(sum(own**2 for _, own in parts.values())), triangle.reserve_title

        def describe() -> Findings:
            metrics = [metric(key, name, "money", own) for key, (name, own) in parts.items()]
            metrics.append(
                metric("speed", "Change in development from one origin to the next", "percent", np.expm1(speed))
            )
            metrics.append(
                metric(
                    "chain_ladder_reserve",
                    f"{title} by the chain ladder",
                    "money",
                    (occurred(triangle, development.ultimates) - triangle.latest).sum(),
                )
            )
            fan = fan_page(f"{title} by origin", "Origin", triangle.origins, _outcomes(reserves, errors))
            return Findings(metrics=metrics, pages=[fan]) + self.pattern_findings(development).without_formulas()

        notes = cautions(development)
        if added.any():
            notes.append(info("Cells at zero or below develop by adding the average of their like."))
        outcomes = _outcomes(np.array(reserves.sum()), np.array(total))
        return Projection(
            triangle,
            completed,
            reserves + triangle.latest,
            describe,
            errors,
            float(total),
            notes,
            outcomes,
            follows_latest=True,
            covered=triangle.elapsed,
            developed=np.nan_to_num(ratio(1, development.to_ultimate)),
        )


def _speed(development: Development, scaled: Array, growth: Array, squared: Array) -> tuple[Array, float, float]:
    """Each origin's distance from those behind a factor, and the posterior of the drift in development over it."""
    triangle = development.triangle
    earlier = np.where(scaled, triangle.cumulative[:, :-1], 0)
    years = (triangle.starts - triangle.starts[0])[:, None] / 12
    distances = years - np.nan_to_num(ratio((earlier * years).sum(axis=0), earlier.sum(axis=0)))
    # A factor that the analyst picked is taken as it stands.
    distances[:, list(development.picks)] = 0
    weights, x = earlier * np.nan_to_num(ratio(1, squared)), distances * growth
    information = (weights * x**2).sum() + SPEED_PRIOR**-2
    return (
        distances,
        float((weights * x * np.where(scaled, development.ratios.values - 1 - growth, 0)).sum() / information),
        information**-0.5,
    )
