"""From the choices that a recipe addresses to the rows and steps of one triangle."""

from dataclasses import replace
from typing import Protocol

from engine.data.triangle import Triangle
from engine.reserving.addresses import AtAge, Place
from engine.reserving.methods.choices import Choices, PickedFactor, PickedTail
from engine.reserving.methods.interpolation import Span
from engine.reserving.selection import Benchmark, Pick, Struck, TypedTail, omitted_steps


class Addressed(Protocol):
    """A model's lists of choices."""

    @property
    def struck(self) -> tuple[Struck, ...]: ...
    @property
    def picks(self) -> tuple[Pick, ...]: ...
    @property
    def benchmarks(self) -> tuple[Benchmark, ...]: ...
    @property
    def tails(self) -> tuple[TypedTail, ...]: ...
    @property
    def tail_omits(self) -> tuple[float | AtAge, ...]: ...


def with_addressed(common: Choices, model: Addressed, triangle: Triangle) -> Choices:
    """The choices for all triangles, with those whose address is in this one."""
    place = Place.of(triangle)
    strikes = [struck for struck in model.struck if struck.is_in(place)]
    picks = [pick for pick in model.picks if pick.is_in(place)]
    carried_from = [choice.when for choice in (*strikes, *picks) if choice.is_carried(place)]
    choices = replace(
        _with_picks(common, picks, place),
        struck=[cell for struck in strikes for cell in struck.cells(place)],
        tail_omits=[step for omit in model.tail_omits for step in omitted_steps(omit, place)],
    )
    for benchmark in model.benchmarks:
        if benchmark.is_in(place):
            choices = replace(choices, benchmark=benchmark.at(triangle.months, triangle.origin_months))
    if tails := [tail for tail in model.tails if tail.is_in(place)]:
        # The one typed nearest to this last age, and of those the newest.
        tail = min(reversed(tails), key=lambda typed: abs(typed.months - place.months[-1]))
        choices = replace(choices, typed_tail=PickedTail(months=tail.months, factor=tail.factor, reason=tail.reason))
        if tail.months != place.months[-1]:
            carried_from.append(f"the tail from {tail.months:g} months")
    return replace(choices, carried_from=list(dict.fromkeys(carried_from)))


def _with_picks(choices: Choices, picks: list[Pick], place: Place) -> Choices:
    """A pick at this triangle's own ages comes before one from another month end."""
    by_step: dict[int, PickedFactor] = {}
    spans = {}
    span_reasons: dict[int, str] = {}
    for pick in sorted(picks, key=lambda pick: not pick.is_carried(place)):
        if pick.factor and pick.months and pick.is_carried(place):
            spans[pick.months] = Span(*pick.months, factor=pick.factor)
            span_reasons |= dict.fromkeys(pick.steps(place), pick.reason)
        else:
            picked = PickedFactor(
                average=pick.average, factor=pick.factor, reason=pick.reason, inherited=pick.inherited
            )
            by_step |= dict.fromkeys(pick.steps(place), picked)
    return replace(choices, picks=by_step, spans=list(spans.values()), span_reasons=span_reasons)
