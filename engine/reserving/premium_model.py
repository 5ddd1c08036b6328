"""Methods that lean on an expected loss ratio: each update by the claims takes it nearer the chain ladder."""

from dataclasses import dataclass
from typing import Any, ClassVar, Literal, Self

import numpy as np
from pydantic import field_validator

from engine.core.arrays import Array
from engine.core.errors import InputError, listing
from engine.core.model import Edit, option
from engine.core.progress import Progress
from engine.core.recipe import Recipe
from engine.core.results import Findings, Note, Page, Table, Tool, column, info, metric, ref
from engine.data.triangle import Triangle
from engine.reserving.addresses import BadAssumption, placed, row_of
from engine.reserving.methods.completing import spread
from engine.reserving.methods.loss_ratios import Maturity, premium_is_to_date, premium_of
from engine.reserving.pages.formulas import factor_formula, latest_ref, spread_formula, updated_formula
from engine.reserving.pages.grids import total_of
from engine.reserving.patterned_model import PatternedModel
from engine.reserving.projection import Live, Projection
from engine.reserving.shares import Share

# Among loss ratios by origin, the key for the origins that are not named.
OTHER = "other"
# Excel takes a formula of 8,192 characters at most.
MOST_IN_A_FORMULA = 120
TYPE_RATIO = Tool(
    key="loss_ratio",
    label="Type…",
    about="Type the loss ratio of the selected origins, for this segment alone.",
    least_rows=1,
    asks=("Loss ratio, as 0.7 or 70% (empty for the default)",),
)
PartPremium = Literal["to_date", "whole_period"] | None


def part_premium_option() -> Any:
    return option(
        None,
        "Part period's premium",
        "Whether an origin that is not over has the premium earned to date, or a whole period's. Automatic goes by "
        "the origin before.",
    )


def premium_cover(triangle: Triangle, stated: PartPremium) -> tuple[Array, list[Note]]:
    """The share of each origin period that its premium is for, and a note of that where it matters."""
    if triangle.premium is None or triangle.elapsed[-1] == 1:
        return np.ones(len(triangle.origins)), []
    to_date = premium_is_to_date(triangle) if stated is None else stated == "to_date"
    taken = "earned to the valuation date" if to_date else "a whole period's"
    text = f"The premium of origin {triangle.origins[-1]} is taken as {taken}. Part period's premium changes that."
    return triangle.elapsed if to_date else np.ones(len(triangle.origins)), [info(text)]


@dataclass(frozen=True)
class APriori:
    ultimates: Array
    page: Page
    notes: list[Note]


class PremiumBased(PatternedModel):
    shared_options = (*PatternedModel.shared_options, "part_premium")
    updates: ClassVar[int]
    tools: ClassVar[tuple[Tool, ...]] = ()

    part_premium: PartPremium = part_premium_option()

    def typed_ratios(self, triangle: Triangle) -> Array:
        """Each origin's loss ratio, with NaN for the Cape Cod's."""
        return np.full(len(triangle.origins), np.nan)

    def a_priori(self, maturity: Maturity, premium: Array) -> APriori:
        """`premium` is for the same part of each origin period as the maturity."""
        triangle = maturity.triangle
        typed = self.typed_ratios(triangle)
        _check_scale(triangle, typed, premium)
        untyped = np.isnan(typed)
        ratios = np.where(untyped, maturity.cape_cod_ratio(premium), typed) if untyped.any() else typed
        rows = range(len(premium))
        formulas: list[str | None] = [None] * len(rows)
        # The origins that share a ratio take it from the first of them, so that it is changed in one cell.
        sharing = np.flatnonzero(untyped | (typed == typed[0]).all()).tolist()
        for row in sharing[1:]:
            formulas[row] = ref("priors", "loss_ratio", sharing[0])
        if untyped.any() and len(rows) <= MOST_IN_A_FORMULA:
            used_up = "+".join(f"{ref('origins', 'premium', row)}/{factor_formula(maturity, row)}" for row in rows)
            latest = "+".join(latest_ref(triangle, row) for row in rows) if triangle.paired else total_of("latest")
            formulas[sharing[0]] = f"({latest})/({used_up})"
        columns = [
            column("origin", "Origin", "text", triangle.origins),
            column("loss_ratio", "Expected loss ratio", "percent", ratios).live(formulas).as_input(),
            column("prior", "Expected ultimate", "money", ratios * premium).live(
                f"{ref('priors', 'loss_ratio', row)}*{ref('origins', 'premium', row)}" for row in rows
            ),
            column("source", "Source", "text", np.where(untyped, "Cape Cod", "Typed")),
        ]
        table = placed(Table(key="priors", title="Expected losses", columns=columns), triangle)
        notes = []
        if self.tools and untyped.all():
            notes.append(info("No loss ratio was given, so the Cape Cod's is used."))
        elif self.tools and untyped.any():
            origins = listing(np.array(triangle.origins)[untyped])
            notes.append(info(f"No loss ratio was given for origin {origins}, so the Cape Cod's is used."))
        return APriori(ratios * premium, Page(tab="Expected", tables=[table], tools=list(self.tools)), notes)

    def project(self, triangle: Triangle, seed: int, progress: Progress) -> Projection:
        """The ultimates cover what the premium does."""
        premium = premium_of(triangle)
        development = self.develop(triangle)
        developed = development.developed()
        covered, notes = premium_cover(triangle, self.part_premium)
        maturity = Maturity(triangle, development.to_ultimate, covered)
        a_priori = self.a_priori(maturity, premium)
        ultimates = maturity.updated(a_priori.ultimates, self.updates)

        def describe() -> Findings:
            overall = a_priori.ultimates.sum() / (premium.sum() or np.nan)
            figure = metric("loss_ratio", "Expected loss ratio", "percent", overall)
            return self.pattern_findings(development) + Findings(metrics=[figure], pages=[a_priori.page])

        live = Live(
            ultimate=lambda row: updated_formula(maturity, row, ref("priors", "prior", row), self.updates),
            cell=lambda row, age: spread_formula(triangle, row, age),
        )
        return Projection(
            triangle,
            spread(triangle, ultimates, developed),
            ultimates,
            describe,
            notes=[*a_priori.notes, *notes],
            live=live,
            covered=covered,
            premium=premium,
            developed=developed,
        )


def _check_scale(triangle: Triangle, typed: Array, premium: Array) -> None:
    """Refuse 70 for 70%. A large ratio that the claims bear out stands, as where the premium is really an exposure."""
    largest = float(np.nan_to_num(typed).max())
    with_premium = premium > 0
    seen = np.abs(triangle.latest[with_premium]).sum() / (premium.sum() or np.inf)
    if largest > max(3, 10 * seen):
        raise BadAssumption(
            f"A loss ratio of {largest:g} means {largest:,.0%}, and the claims so far are {seen:.0%} of premium. "
            f"Write {largest / 100:g} or {largest:g}%.",
            "loss_ratio",
        )


class WithLossRatio(PremiumBased):
    shared_options = (*PremiumBased.shared_options, "loss_ratio")
    tools = (TYPE_RATIO,)

    loss_ratio: Share | tuple[Share, ...] | dict[str, Share] | None = option(
        None,
        "Loss ratio",
        "0.7 is 70%: one for all, or by origin, as 2025 = 0.7; 2026 = 0.72. Automatic is the Cape Cod's.",
        advanced=False,
        picks="by_origin",
    )

    @field_validator("loss_ratio")
    @classmethod
    def _not_negative(cls, given: Any) -> Any:
        ratios = list(given.values()) if isinstance(given, dict) else given
        if given is not None and (np.array(ratios) < 0).any():
            raise ValueError("A loss ratio cannot be negative")
        return given

    def _by_origin(self) -> dict[str, float]:
        if isinstance(self.loss_ratio, dict):
            return self.loss_ratio
        if not self.loss_ratio and self.loss_ratio != 0:
            return {}
        ratios = np.atleast_1d(np.array(self.loss_ratio))
        if len(ratios) > 1:
            raise InputError("Name the origin of each loss ratio, as 2025 = 0.7; 2026 = 0.72.", "loss_ratio")
        return {OTHER: float(ratios[0])}

    def overruled(self, given: dict[str, Any]) -> dict[str, Any]:
        """The origins that a segment does not name keep the ratio that is given for all segments."""
        changes = super().overruled(given)
        ratios = given.get("loss_ratio")
        if isinstance(ratios, dict) and OTHER not in ratios:
            return changes | {"loss_ratio": self._by_origin() | ratios}
        return changes

    def typed_ratios(self, triangle: Triangle) -> Array:
        count = len(triangle.origins)
        if isinstance(self.loss_ratio, tuple) and len(self.loss_ratio) > 1:
            if len(self.loss_ratio) != count:
                raise BadAssumption(
                    f"Give one loss ratio, or one for each of the {count} origins, or name the origins, as "
                    "2025 = 0.7; 2026 = 0.72.",
                    "loss_ratio",
                )
            return np.array(self.loss_ratio)
        by_origin = self._by_origin()
        ratios = np.full(count, by_origin.get(OTHER, np.nan))
        for origin, loss_ratio in by_origin.items():
            if (row := row_of(origin, triangle.origins)) is not None:
                ratios[row] = loss_ratio
        return ratios

    def _typed_for(self, triangles: list[Triangle]) -> dict[str, tuple[Any, list[Triangle]]]:
        """Each statement of loss ratios, under its segment or under "" for all, with the triangles that it is for."""
        stated = {"": (self.loss_ratio, triangles)}
        for triangle in triangles:
            if triangle.segment and "loss_ratio" in self.segments.get(triangle.segment, {}):
                stated[triangle.segment] = self.segments[triangle.segment]["loss_ratio"], [triangle]
        return stated

    def pinned(self, triangles: list[Triangle]) -> Self:
        """Loss ratios that are listed in order are given their origins."""
        method = super().pinned(triangles)
        for label, (ratios, members) in self._typed_for(triangles).items():
            origins = members[0].origins
            in_order = isinstance(ratios, tuple | list) and len(ratios) == len(origins) > 1
            if in_order and all(member.origins == origins for member in members):
                method = method.with_options(label, loss_ratio=dict(zip(origins, ratios, strict=True)))
        return method

    def without_strays(self, triangles: list[Triangle]) -> tuple[Self, list[str]]:
        method, strays = super().without_strays(triangles)
        for label, (ratios, members) in self._typed_for(triangles).items():
            if not isinstance(ratios, dict):
                continue
            gone = [
                origin
                for origin in ratios
                if origin != OTHER and all(row_of(origin, member.origins) is None for member in members)
            ]
            if gone:
                strays += [f"{label} loss ratio of {origin}: {ratios[origin]}".strip() for origin in gone]
                kept = {origin: loss_ratio for origin, loss_ratio in ratios.items() if origin not in gone}
                method = method.with_options(label, loss_ratio=kept or None)
        return method, strays

    def revise(self, recipe: Recipe, edit: Edit) -> Recipe:
        if edit.tool != TYPE_RATIO.key:
            return super().revise(recipe, edit)
        label = edit.page.scope
        origins = [str(origin) for origin in edit.page.tables[0]["origin"].values]
        stated = self.segments.get(label, {}).get("loss_ratio") if label else self.loss_ratio
        by_origin = self.but(loss_ratio=stated, segments={})._by_origin()
        ratios: dict[str, Any] = {
            origin: loss_ratio for origin, loss_ratio in by_origin.items() if row_of(origin, origins) not in edit.rows
        }
        if edit.answers[0]:
            typed = self.but(loss_ratio=edit.answers[0], segments={}).loss_ratio
            ratios |= {origins[row]: typed for row in edit.rows}
        return recipe.but(options=self.with_options(label, loss_ratio=ratios or None).as_options())
