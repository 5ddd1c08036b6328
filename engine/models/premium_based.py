"""Methods that lean on an expected loss ratio: each update by the claims takes it nearer the chain ladder."""

from typing import ClassVar

import numpy as np

from engine.arrays import Array
from engine.data.triangle import Triangle
from engine.errors import InputError
from engine.models.contract import option
from engine.models.patterned import PatternedModel
from engine.progress import Progress
from engine.reserving.development import Development
from engine.reserving.factor_pages import to_ultimate_ref
from engine.reserving.projection import Live, Projection, cell_ref, spread
from engine.results import Findings, Page, Table, column, info, metric, ref


def premium_of(triangle: Triangle) -> Array:
    if triangle.premium is None:
        raise InputError(
            "This method needs premium. Put a Premium column beside the triangle, or pair it with one.", "premium"
        )
    for row in np.flatnonzero(~(triangle.premium >= 0))[:1]:
        raise InputError(
            f"The premium of origin {triangle.origins[row]} is missing or negative. Correct it.", "premium"
        )
    return triangle.premium


def cape_cod_ratio(development: Development) -> float:
    """Claims so far over the premium that the pattern says is used up."""
    triangle = development.triangle
    used = premium_of(triangle) @ development.developed()[triangle.latest_age]
    if not used > 0:
        raise InputError("The premium is all zero, so there is no loss ratio. Correct it.", "premium")
    return float(triangle.latest.sum() / used)


def updated(development: Development, prior: Array, times: int) -> Array:
    triangle = development.triangle
    for _ in range(times):
        prior = triangle.latest + (1 - development.developed()[triangle.latest_age]) * prior
    return prior


def updated_formula(triangle: Triangle, row: int, prior: str, times: int) -> str:
    age = triangle.latest_age[row]
    for _ in range(times):
        prior = f"({cell_ref(triangle, row, age)}+(1-1/{to_ultimate_ref(triangle, age)})*{prior})"
    return prior


def spread_formula(triangle: Triangle, row: int, age: int) -> str:
    latest = cell_ref(triangle, row, triangle.latest_age[row])
    now, then = (f"1/{to_ultimate_ref(triangle, at)}" for at in (triangle.latest_age[row], age))
    return f"{latest}+({ref('origins', 'ultimate', row)}-{latest})*IFERROR(({then}-{now})/(1-{now}),1)"


class PremiumBased(PatternedModel):
    updates: ClassVar[int]

    def ratios(self) -> tuple[float, ...]:
        """None asks for the Cape Cod ratio."""
        return ()

    def priors(self, development: Development) -> tuple[Array, Table]:
        triangle, premium, given = development.triangle, premium_of(development.triangle), self.ratios()
        rows = range(len(premium))
        if len(given) not in (0, 1, len(premium)):
            raise InputError(f"Give one loss ratio, or one for each of the {len(premium)} origins.", "loss_ratio")
        ratios = np.broadcast_to(given or cape_cod_ratio(development), len(premium))
        used = "+".join(
            f"{ref('origins', 'premium', row)}/{to_ultimate_ref(triangle, triangle.latest_age[row])}" for row in rows
        )
        first = None if given or len(premium) > 120 else f"SUM({ref('origins', 'latest')})/({used})"
        columns = [
            column("origin", "Origin", "text", triangle.origins),
            column("loss_ratio", "Expected loss ratio", "percent", ratios)
            .live([first, *[ref("priors", "loss_ratio", 0) if len(given) < 2 else None] * (len(rows) - 1)])
            .as_input(),
            column("prior", "Expected ultimate", "money", ratios * premium).live(
                f"{ref('priors', 'loss_ratio', row)}*{ref('origins', 'premium', row)}" for row in rows
            ),
        ]
        return ratios * premium, Table(key="priors", title="Expected losses", columns=columns)

    def project(self, triangle: Triangle, seed: int, progress: Progress) -> Projection:
        development = self.develop(triangle)
        priors, table = self.priors(development)
        ultimates = updated(development, priors, self.updates)

        def describe() -> Findings:
            figure = metric(
                "loss_ratio", "Expected loss ratio", "percent", priors.sum() / (premium_of(triangle).sum() or np.nan)
            )
            return self.pattern_findings(development) + Findings(
                metrics=[figure], pages=[Page(tab="Expected", tables=[table])]
            )

        live = Live(
            lambda row: updated_formula(triangle, row, ref("priors", "prior", row), self.updates),
            lambda row, age: spread_formula(triangle, row, age),
        )
        notes = [info("No loss ratio was given, so the Cape Cod's is used.")] * (
            hasattr(self, "loss_ratio") and not self.ratios()
        )
        return Projection(
            triangle, spread(triangle, ultimates, development.developed()), ultimates, describe, notes=notes, live=live
        )


class WithLossRatio(PremiumBased):
    shared_options = (*PatternedModel.shared_options, "loss_ratio")

    loss_ratio: float | tuple[float, ...] | None = option(
        None, "Loss ratio", "0.7 is 70%: one, or one for each origin. Automatic is the Cape Cod's.", advanced=False
    )

    def ratios(self) -> tuple[float, ...]:
        given = (
            ()
            if self.loss_ratio is None
            else self.loss_ratio
            if isinstance(self.loss_ratio, tuple)
            else (self.loss_ratio,)
        )
        if min(given, default=0) < 0:
            raise InputError("A loss ratio cannot be negative. Correct it.", "loss_ratio")
        return given
