"""A line's paid and reported patterns, and the tails that are proposed for them."""

from dataclasses import dataclass, replace

from engine.core.model import option
from engine.core.results import Page
from engine.data.triangle import Triangle
from engine.reserving.close.evidence import Evidence, evidence_of
from engine.reserving.methods.choices import Choices
from engine.reserving.methods.development import Development
from engine.reserving.methods.proposed_tail import ProposedTail
from engine.reserving.methods.tails import TailCurve
from engine.reserving.pages.link_ratios import ratio_page
from engine.reserving.premium_model import WithLossRatio
from engine.reserving.shares import TailFactor


@dataclass(frozen=True)
class FollowingTail:
    """The paired triangle's proposed tail moves with the main one's, so that both reach the same ultimate."""

    multiple: float
    at_least: float

    def beside(self, main_tail: float) -> float:
        """The paired tail."""
        return max(main_tail * self.multiple, self.at_least)


class LinePatterns(WithLossRatio):
    """Develops paid and reported side by side."""

    # Unlike a single method's, it may be automatic.
    tail: TailCurve | None = option(  # type: ignore[assignment]
        None,
        "Tail curve",
        "Automatic proposes a tail from the last factors and the case reserves. None ends the run-off at the last age.",
        advanced=False,
    )
    paired_tail: TailFactor | None = option(
        None, "Paired triangle's tail", "Automatic reaches the same ultimate as the main triangle's tail."
    )

    @property
    def ends_at_last_age(self) -> bool:
        """Whether the ultimate is what the main triangle reaches at its last age, whatever is then still open."""
        return self.tail == "none" and not self.tail_factor

    def amounts(self, triangle: Triangle) -> list[Triangle]:
        """The main triangle, and the paid or reported one that is paired with it."""
        paired = [companion for role, companion in triangle.companions.items() if role in ("paid", "reported")]
        return [triangle, *paired]

    def selection(self, triangle: Triangle) -> Choices:
        """An automatic tail is no curve. `developments` puts the proposed factor in its place."""
        return replace(super().selection(triangle), tail=self.tail or "none")

    def first_pages(self, triangle: Triangle) -> list[Page]:
        return [ratio_page(development, formulas=False) for development in self.developments(triangle)]

    def developments(self, triangle: Triangle, evidence: Evidence | None = None) -> list[Development]:
        """The main one first. An undefined factor stops nothing yet, as another method may serve its origins."""
        evidence = evidence or evidence_of(self.amounts(triangle), None, self.ends_at_last_age)
        if self.tail is None and not self.tail_factor:
            main = self._with_proposed_tail(triangle, evidence.of(triangle).tail)
        else:
            main = self.develop(triangle, strict=False)
        return [main, *(self._paired(other, main, evidence) for other in self.amounts(triangle)[1:])]

    def following_tail(self, main: Triangle, paired: Triangle, evidence: Evidence) -> FollowingTail | None:
        """None if the form gives the paired tail, or the two triangles cannot be compared at the last age."""
        if self.paired_tail is not None or evidence.reported_over_paid is None:
            return None
        multiple = evidence.of(paired).tail.factor / evidence.of(main).tail.factor
        return FollowingTail(multiple=multiple, at_least=0 if self.ends_at_last_age else 1)

    def _paired(self, paired: Triangle, main: Development, evidence: Evidence) -> Development:
        if self.paired_tail is not None:
            return self._with_tail_factor(paired, self.paired_tail)
        tail = evidence.of(paired).tail
        following = self.following_tail(main.triangle, paired, evidence)
        if following and main.tail.factor != evidence.of(main.triangle).tail.factor:
            reason = f"it follows the {main.triangle.basis} tail to the same ultimate"
            tail = ProposedTail(following.beside(main.tail.factor), reason)
        return self._with_proposed_tail(paired, tail)

    def _with_tail_factor(self, triangle: Triangle, factor: float) -> Development:
        """A tail that is typed on the triangle's own sheet still comes first."""
        return self.model_copy(update={"tail": "none", "tail_factor": factor}).develop(triangle, strict=False)

    def _with_proposed_tail(self, triangle: Triangle, tail: ProposedTail) -> Development:
        development = self._with_tail_factor(triangle, tail.factor)
        reason = f"{tail.reason[0].upper()}{tail.reason[1:]}."
        return replace(development, choices=replace(development.choices, tail_reason=reason))
