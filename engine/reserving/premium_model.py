"""What the models that lean on an expected loss ratio share, and typing that ratio by origin and segment."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
from pydantic import field_validator

from engine.core.arrays import Array
from engine.core.errors import InputError
from engine.core.model import Edit, option
from engine.core.progress import Progress
from engine.core.recipe import Recipe
from engine.core.results import Entry, Findings, Note, Page, metric, ref
from engine.data.triangle import Triangle
from engine.reserving.a_priori_choices import OriginFactor, RateChange, RateHistory, Stated, by_row, overlaid
from engine.reserving.a_priori_edits import with_origin_factor, with_rate_change
from engine.reserving.addresses import BadAssumption, row_of
from engine.reserving.methods.cape_cod import Adjustments
from engine.reserving.methods.choices import Choices
from engine.reserving.methods.completing import spread
from engine.reserving.methods.loss_ratios import APriori, Maturity, expected_losses, premium_of
from engine.reserving.pages.a_priori import SETTINGS, a_priori_pages, unfinished_notes, untyped_notes
from engine.reserving.pages.formulas import spread_formula, updated_formula
from engine.reserving.part_premium import PartPremium, part_premium_option, premium_cover
from engine.reserving.patterned_model import PatternedModel
from engine.reserving.projection import Live, Projection
from engine.reserving.shares import Rate, Share

# Among loss ratios by origin, the key for the origins that are not named.
OTHER = "other"
# A typed loss ratio above this, and above so many times the claims' own ratio so far, was meant as a percentage.
HIGHEST_LIKELY_RATIO = 3
MOST_TIMES_SEEN = 10
# The options that list what is typed on the a priori sheet.
LISTS = ("rate_changes", "on_level", "adjustments")


class PremiumBased(PatternedModel):
    """A model that updates an a priori ultimate by the claims so far."""

    addressed = (*PatternedModel.addressed, *LISTS)
    shared_options = (
        *PatternedModel.shared_options,
        *LISTS,
        "part_premium",
        "floored",
        "loss_trend",
        "decay",
        "policy_term",
        "a_priori_reasons",
    )
    # Each update takes the ultimate nearer the chain ladder's.
    updates: ClassVar[int]
    takes_typed_ratios: ClassVar[bool] = False

    part_premium: PartPremium = part_premium_option()
    floored: bool = option(
        False, "No factor to ultimate below 1", "Expected losses then never take an origin below its latest amount."
    )
    loss_trend: Rate = option(0.0, "Loss ratio trend", "A year, of claims to premium at today's rates. 0.03 is 3%.")
    decay: Share = option(
        1.0,
        "Cape Cod decay",
        "The weight of an origin one year away. 1 weighs all alike, and 0.75 is usual.",
        ge=0,
        le=1,
    )
    policy_term: float = option(
        12.0, "Policy term", "In months, for earning a rate change. With 0 it applies at once to all policies.", ge=0
    )
    rate_changes: tuple[RateChange, ...] = option((), "Rate changes", "Each with its date and size.", picks="kept")
    on_level: tuple[OriginFactor, ...] = option(
        (), "Typed on-level factors", "They bring an origin's premium to today's rates.", picks="kept"
    )
    adjustments: tuple[OriginFactor, ...] = option(
        (), "Other adjustments", "They bring an origin's claims to today's law, terms or mix.", picks="kept"
    )
    a_priori_reasons: dict[str, str] = option(
        {}, "Reasons for the a priori", "By the origin of a loss ratio, or the name of a setting.", picks="kept"
    )

    def _common_choices(self) -> Choices:
        return replace(super()._common_choices(), floored=self.floored)

    def typed_ratios(self, triangle: Triangle) -> Array:
        """Each origin's loss ratio, with NaN for the Cape Cod's."""
        return np.full(len(triangle.origins), np.nan)

    def a_priori(self, maturity: Maturity, premium: Array) -> APriori:
        """The expected losses. `premium` is for the same part of each origin period as the maturity."""
        typed_ratios = self.typed_ratios(maturity.triangle)
        _check_scale(maturity.triangle, np.append(typed_ratios, self._todays_ratio() or 0), premium)
        return expected_losses(maturity, premium, typed_ratios, self._adjustments(maturity), self._todays_ratio())

    def _todays_ratio(self) -> float | None:
        return None

    def _adjustments(self, maturity: Maturity) -> Adjustments:
        triangle = maturity.triangle
        history = self._history(maturity)
        ones = np.ones(len(triangle.origins))
        from_rate_changes = ones if history.on_level is None else history.on_level.factors
        # An origin's losses occur, on average, in the middle of the part that is covered.
        middles = triangle.starts + maturity.covered * triangle.origin_months / 2
        return Adjustments(
            years_back=(middles[-1] - middles) / 12,
            on_level=overlaid(from_rate_changes, by_row(self.on_level, triangle)),
            other=overlaid(ones, by_row(self.adjustments, triangle)),
            trend=self.loss_trend,
            decay=self.decay,
        )

    def _history(self, maturity: Maturity) -> RateHistory:
        return RateHistory.of(self.rate_changes, maturity.triangle, maturity.covered, self.policy_term)

    def _stated(self, maturity: Maturity) -> Stated:
        fields = type(self).model_fields
        names = [name for name in SETTINGS if name in fields]
        return Stated(
            history=self._history(maturity),
            on_level=by_row(self.on_level, maturity.triangle),
            adjustments=by_row(self.adjustments, maturity.triangle),
            settings={name: getattr(self, name) for name in names},
            default_settings={name: fields[name].default for name in names},
            reasons=self.a_priori_reasons,
            can_type=self.takes_typed_ratios,
        )

    def a_priori_pages(self, a_priori: APriori) -> list[Page]:
        """The a priori sheet."""
        return a_priori_pages(a_priori, self._stated(a_priori.maturity))

    def a_priori_notes(self, a_priori: APriori) -> list[Note]:
        """What was typed there to no effect."""
        return unfinished_notes(self._history(a_priori.maturity))

    def revise(self, recipe: Recipe, edit: Edit) -> Recipe:
        if not any(entry.address["sets"] in (*LISTS, *SETTINGS, "loss_ratio") for entry in edit.entries):
            return super().revise(recipe, edit)
        revised = self
        for entry in edit.entries:
            revised = revised._after_a_priori_entry(entry)
        return recipe.but(options=revised.as_options())

    def _after_a_priori_entry(self, entry: Entry) -> Self:
        name = entry.address["sets"]
        segment = entry.address["segment"]
        if name == "rate_changes":
            return self.but(rate_changes=with_rate_change(self.rate_changes, entry))
        if name in LISTS:
            return self.but(**{name: with_origin_factor(getattr(self, name), entry)})
        value = type(self).model_fields[name].default if entry.value is None else entry.value
        if segment and entry.value is None and value == getattr(self, name):
            # The segment then follows the setting for all.
            value = None
        return self.with_options(segment, **{name: value})._with_reason(segment, name, entry.reason)

    def _with_reason(self, segment: str, subject: str, reason: str) -> Self:
        reasons = self.for_segment(segment).a_priori_reasons | {subject: reason}
        given = {key: text for key, text in reasons.items() if text}
        return (
            self.with_options(segment, a_priori_reasons=given or None) if segment else self.but(a_priori_reasons=given)
        )

    def project(self, triangle: Triangle, seed: int, progress: Progress) -> Projection:
        """The ultimates cover what the premium does."""
        premium = premium_of(triangle)
        development = self.develop(triangle)
        developed = development.developed()
        cover = premium_cover(triangle, self.part_premium)
        maturity = Maturity(triangle, development.to_ultimate, cover.shares)
        a_priori = self.a_priori(maturity, premium)
        ultimates = maturity.updated(a_priori.ultimates, self.updates)
        notes = self.a_priori_notes(a_priori)
        if self.takes_typed_ratios and self._todays_ratio() is None:
            notes += untyped_notes(a_priori)

        def describe() -> Findings:
            overall = metric("loss_ratio", "Expected loss ratio", "percent", a_priori.overall_loss_ratio)
            return self.pattern_findings(development) + Findings(metrics=[overall], pages=self.a_priori_pages(a_priori))

        return Projection(
            triangle=triangle,
            completed=spread(triangle, ultimates, developed),
            ultimates=ultimates,
            covered=cover.shares,
            premium=premium,
            developed=developed,
            a_priori=a_priori,
            describe=describe,
            notes=[*notes, *cover.notes],
            live=Live(
                ultimate=lambda row: updated_formula(maturity, row, ref("priors", "prior", row), self.updates),
                cell=lambda row, age: spread_formula(triangle, row, age),
            ),
        )


def _check_scale(triangle: Triangle, typed_ratios: Array, premium: Array) -> None:
    """Refuse 70 for 70%. A large ratio that the claims bear out stands, as where the premium is really an exposure."""
    largest = float(np.nan_to_num(typed_ratios).max())
    seen = np.abs(triangle.latest[premium > 0]).sum() / (premium.sum() or np.inf)
    if largest > max(HIGHEST_LIKELY_RATIO, MOST_TIMES_SEEN * seen):
        raise BadAssumption(
            f"A loss ratio of {largest:g} means {largest:,.0%}, and the claims so far are {seen:.0%} of premium. "
            f"Write {largest / 100:g} or {largest:g}%.",
            "loss_ratio",
        )


@dataclass(frozen=True)
class _Statement:
    """Loss ratios as they were typed for one segment, or for all if that is empty, and the triangles they are for."""

    segment: str
    loss_ratios: Any
    triangles: list[Triangle]

    def has_origin(self, origin: str) -> bool:
        return any(row_of(origin, triangle.origins) is not None for triangle in self.triangles)


class WithLossRatio(PremiumBased):
    """One whose loss ratio the analyst may type."""

    shared_options = (*PremiumBased.shared_options, "loss_ratio", "todays_loss_ratio")
    takes_typed_ratios = True

    loss_ratio: Share | tuple[Share, ...] | dict[str, Share] | None = option(
        None,
        "Loss ratio",
        "0.7 is 70%: one for all, or by origin, as 2025 = 0.7; 2026 = 0.72. Automatic is the Cape Cod's.",
        advanced=False,
        picks="by_origin",
    )

    todays_loss_ratio: Share | None = option(
        None, "Loss ratio at today's level", "It is restated to each origin. Automatic is the Cape Cod's.", ge=0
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
        if self.loss_ratio is None or self.loss_ratio == ():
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
            row = row_of(origin, triangle.origins)
            if row is not None:
                ratios[row] = loss_ratio
        return ratios

    def _statements(self, triangles: list[Triangle]) -> list[_Statement]:
        """That for all segments, then those of single ones."""
        statements = [_Statement(segment="", loss_ratios=self.loss_ratio, triangles=triangles)]
        for triangle in triangles:
            given = self.segments.get(triangle.segment, {})
            if triangle.segment and "loss_ratio" in given:
                statements.append(
                    _Statement(segment=triangle.segment, loss_ratios=given["loss_ratio"], triangles=[triangle])
                )
        return statements

    def pinned(self, triangles: list[Triangle]) -> Self:
        """Loss ratios that are listed in order are given their origins."""
        method = super().pinned(triangles)
        for statement in self._statements(triangles):
            ratios = statement.loss_ratios
            origins = statement.triangles[0].origins
            in_order = isinstance(ratios, tuple | list) and len(ratios) == len(origins) > 1
            if in_order and all(triangle.origins == origins for triangle in statement.triangles):
                method = method.with_options(statement.segment, loss_ratio=dict(zip(origins, ratios, strict=True)))
        return method

    def without_strays(self, triangles: list[Triangle]) -> tuple[Self, list[str]]:
        method, strays = super().without_strays(triangles)
        for statement in self._statements(triangles):
            ratios = statement.loss_ratios
            if not isinstance(ratios, dict):
                continue
            gone = [origin for origin in ratios if origin != OTHER and not statement.has_origin(origin)]
            if gone:
                strays += [f"{statement.segment} loss ratio of {origin}: {ratios[origin]}".strip() for origin in gone]
                kept = {origin: loss_ratio for origin, loss_ratio in ratios.items() if origin not in gone}
                method = method.with_options(statement.segment, loss_ratio=kept or None)
        return method, strays

    def _todays_ratio(self) -> float | None:
        return self.todays_loss_ratio

    def _stated(self, maturity: Maturity) -> Stated:
        origins = maturity.triangle.origins
        stated = super()._stated(maturity)
        if isinstance(self.loss_ratio, tuple) and len(self.loss_ratio) > 1:
            return replace(stated, named_rows=frozenset(range(len(origins))))
        by_origin = self._by_origin()
        rows = [row_of(origin, origins) for origin in by_origin]
        named_rows = frozenset(row for row in rows if row is not None)
        return replace(stated, named_rows=named_rows, common_ratio=by_origin.get(OTHER))

    def _after_a_priori_entry(self, entry: Entry) -> Self:
        if entry.address["sets"] != "loss_ratio":
            return super()._after_a_priori_entry(entry)
        segment = entry.address["segment"]
        origin = entry.address["origin"]
        stated = self.segments.get(segment, {}).get("loss_ratio") if segment else self.loss_ratio
        by_origin = self.but(loss_ratio=stated, segments={})._by_origin()
        ratios: dict[str, Any] = {name: ratio for name, ratio in by_origin.items() if row_of(name, [origin]) is None}
        if entry.value is not None:
            ratios[origin] = entry.value
        elif ratios == by_origin:
            raise InputError("That loss ratio is given for all segments. Take it out in Settings, or type over it.")
        return self.with_options(segment, loss_ratio=ratios or None)._with_reason(segment, origin, entry.reason)
