"""The options of a close that are the company's: the earlier closes, and the expenses of settling claims."""

from dataclasses import replace
from pathlib import PureWindowsPath
from typing import Annotated, Any, ClassVar, Literal, cast

from pydantic import Field

from engine.core.model import Edit, option
from engine.core.recipe import Recipe, Value, checked
from engine.core.results import Entry
from engine.data.triangle import Triangle
from engine.reserving.close.net_options import NetOptions
from engine.reserving.close.range_options import RangeOptions
from engine.reserving.close.record import BookedClose
from engine.reserving.close.since_booked import BetweenAges
from engine.reserving.methods.interpolation import Pattern
from engine.reserving.patterned_model import PatternedModel
from engine.reserving.shares import Rate, Share

# What the address of a typed cell sets.
SETS_ULAE_YEAR = "ulae_year"
SETS_ULAE_RATIO = "ulae_ratio"
# The options that hold booked records, and are no selections.
HELD_CLOSES = ("prior", "prior_copy", "closes")


class PriorCopy(Value):
    """The closes of another project, so that a run needs that file only once."""

    path: str
    closes: tuple[BookedClose, ...]


class CompanyOptions(RangeOptions, NetOptions):
    """A method whose lines add up to a company's close."""

    # No line's projection depends on these.
    of_the_totals: ClassVar[tuple[str, ...]] = (
        *RangeOptions.of_the_totals,
        *("correlation", "correlations", "line_errors", "risk_level", "quota_share", "cessions"),
        *("ulae_method", "ulae_ratio", "ulae_known", "paid_ulae", "ulae_paid_claims", "ulae_incurred_claims"),
        "between_ages",
        *HELD_CLOSES,
    )

    prior: str | None = option(
        None,
        "Last close's project",
        "The project that holds the last booked close. Automatic is the last one booked in this project.",
        picks="project",
    )
    prior_copy: PriorCopy | None = option(None, "Its closes", "As they were read from that project.", picks="kept")
    closes: tuple[BookedClose, ...] = option((), "Earlier closes", "Those booked in this project.", picks="kept")
    between_ages: BetweenAges = option(
        "weibull",
        "Expected between ages",
        "The curve that the booked pattern follows from one of its ages to the next.",
    )
    ulae_method: Literal["classical", "kittel"] = option(
        "classical", "ULAE ratio to", "Classical is to paid claims, and Kittel's to the mean of paid and incurred."
    )
    ulae_ratio: Annotated[Rate, Field(ge=0)] | None = option(
        None, "ULAE ratio", "Unallocated expenses as a share of claims. Automatic is that of the years typed on ULAE."
    )
    ulae_known: Annotated[Share, Field(ge=0, le=1)] = option(
        0, "IBNR on known claims", "The share of IBNR that is growth of claims already open. 100% for claims made."
    )
    paid_ulae: dict[str, float] = option({}, "Paid ULAE", "By calendar year.", picks="kept")
    ulae_paid_claims: dict[str, float] = option(
        {}, "Paid claims for ULAE", "By calendar year, in place of the triangles'.", picks="kept"
    )
    ulae_incurred_claims: dict[str, float] = option(
        {}, "Incurred claims for ULAE", "By calendar year, in place of the triangles'.", picks="kept"
    )

    def selections(self) -> dict[str, Any]:
        """Every option that a booked close keeps, defaults included."""
        return self.model_dump(mode="json", exclude={*HELD_CLOSES, "segment", "last_quarter"})

    def earlier_closes(self) -> list[BookedClose]:
        """Oldest first, and one for each date: the one that was booked last."""
        held = [*(self.prior_copy.closes if self.prior_copy else ()), *self.closes]
        by_month = {close.valuation_month: close for close in held}
        return [by_month[month] for month in sorted(by_month)]

    def last_close(self) -> BookedClose | None:
        """The one that this close is compared with."""
        closes = self.earlier_closes()
        return closes[-1] if closes else None

    def as_last_booked(self, close: BookedClose) -> "CompanyOptions":
        """With that close's selections in place of today's."""
        held = {name: getattr(self, name) for name in (*HELD_CLOSES, "last_quarter")}
        return checked(type(self), close.selections | held, "prior")

    def prior_pattern(self, triangle: Triangle) -> Pattern | None:
        """The one that was booked, which is never worked out again. Without a close, that of a paired triangle."""
        close = self.last_close()
        if close is None:
            return cast(PatternedModel, super()).prior_pattern(triangle)
        line = close.line(triangle.segment)
        return line.pattern(triangle.paired or triangle.basis or "") if line else None

    def options_by_segment(self, labels: list[str]) -> list[dict[str, Any]]:
        """A line may pick the last close's factors, so it depends on its own part of that close."""
        close = self.last_close()
        booked = {line.segment: line for line in close.lines} if close else {}
        by_segment = zip(labels, super().options_by_segment(labels), strict=True)
        return [options | {"booked_line": booked.get(label)} for label, options in by_segment]

    def assumptions(self) -> list[tuple[str, str]]:
        """The earlier closes are named, and not spelled out."""
        in_brief = {"prior": self.prior and PureWindowsPath(self.prior).name, "prior_copy": None, "closes": ()}
        lines = super(CompanyOptions, self.model_copy(update=in_brief)).assumptions()
        for close in self.earlier_closes():
            lines.append((f"Close at {close.when}", f"{close.reserve:,.0f}, booked on {close.booked_on}"))
        return lines

    def revise(self, recipe: Recipe, edit: Edit) -> Recipe:
        mine = [entry for entry in edit.entries if entry.address.get("sets") in (SETS_ULAE_YEAR, SETS_ULAE_RATIO)]
        if not mine:
            return super().revise(recipe, edit)
        model = self
        for entry in mine:
            model = model._with_entry(entry)
        recipe = recipe.but(options=model.as_options())
        others = tuple(entry for entry in edit.entries if entry not in mine)
        return model.revise(recipe, replace(edit, entries=others)) if others else recipe

    def _with_entry(self, entry: Entry) -> "CompanyOptions":
        address = entry.address
        if address["sets"] == SETS_ULAE_RATIO:
            return self.with_options(address["segment"], ulae_ratio=entry.value)
        by_year = getattr(self, address["option"]) | {address["year"]: entry.value}
        return self.but(**{address["option"]: {year: amount for year, amount in by_year.items() if amount is not None}})
