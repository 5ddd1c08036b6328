"""The pages of one segment: those that every method has, around the method's own."""

from dataclasses import dataclass

from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.core.results import Findings, Page, warning
from engine.data.triangle import Triangle
from engine.reserving.close.movement import held_back
from engine.reserving.closing import Closing
from engine.reserving.model import ReservingModel
from engine.reserving.pages.cash_flows import cash_flow_findings
from engine.reserving.pages.distribution import distribution
from engine.reserving.pages.movement import back_test_findings, restatement_findings, roll_forward_findings
from engine.reserving.pages.projection import curves_page, reserves_page, triangle_pages
from engine.reserving.pages.run import scoped
from engine.reserving.pages.since_booked import MOVEMENT
from engine.reserving.projecting import Outcome, project
from engine.reserving.projection import Projection, Refusal

# A close folds a line's results into this tab.
ULTIMATES = "Ultimates"


@dataclass(frozen=True)
class Workings:
    """They are built only for a segment that is looked at, or exported."""

    model: ReservingModel
    closing: Closing | None
    seed: int
    progress: Progress

    def of(self, triangle: Triangle, outcome: Outcome) -> Findings:
        """`triangle` is as it was read, which a method may have restated."""
        if isinstance(outcome, Refusal):
            return Findings(notes=[warning(outcome.reason)])
        method = self.model.for_segment(triangle.segment)
        findings = _line_findings(outcome, self.closing) if self.closing else _method_findings(outcome, method)
        if "prior" in triangle.companions and self.closing and self.closing.changes:
            # What was booked is the opening reserve, so last quarter's triangle is not projected again.
            findings += restatement_findings(triangle.companions["prior"], triangle, MOVEMENT)
        elif "prior" in triangle.companions:
            findings += self._roll_forward(method, triangle, outcome)
        if method.hold_out:
            findings += self._back_test(method, triangle, outcome)
        return scoped(findings, triangle.segment)

    def _roll_forward(self, method: ReservingModel, triangle: Triangle, projection: Projection) -> Findings:
        try:
            as_it_was = method.as_it_was(triangle.segment)
            last_quarters = project(as_it_was, triangle.companions["prior"], self.seed, self.progress)
        except InputError as error:
            text = f"Last quarter's triangle could not be projected, so nothing is rolled forward. {error}"
            return Findings(notes=[warning(text)])
        return roll_forward_findings(last_quarters, projection)

    def _back_test(self, method: ReservingModel, triangle: Triangle, projection: Projection) -> Findings:
        try:
            earlier = project(method, held_back(triangle, method.hold_out), self.seed, self.progress)
        except InputError as error:
            raise InputError(f"Without its last {method.hold_out} diagonals: {error}", "hold_out") from None
        return back_test_findings(earlier, projection, method.hold_out)


def _method_findings(projection: Projection, method: ReservingModel) -> Findings:
    pages = [reserves_page(projection), *triangle_pages(projection), curves_page(projection)]
    findings = Findings(pages=pages, notes=projection.notes)
    if projection.outcomes is not None:
        findings = distribution(projection.outcomes, projection.triangle.reserve_title) + findings
    return findings + projection.describe() + cash_flow_findings(projection, method.discount)


def _line_findings(projection: Projection, closing: Closing) -> Findings:
    """The sheets that are typed into come first in their tabs, and the main triangle before the paired ones."""
    described = projection.describe()
    triangles = [*triangle_pages(projection), curves_page(projection)]
    paired = [page for page in described.pages if page.tab == triangles[0].tab]
    pages = [
        *(page for page in described.pages if page.tab != triangles[0].tab),
        _under(ULTIMATES, reserves_page(projection)),
        _under(ULTIMATES, closing.cash_flow_page(projection)),
        *triangles,
        *paired,
        *closing.movement_pages(projection),
    ]
    return Findings(notes=projection.notes) + described.model_copy(update={"pages": pages})


def _under(tab: str, page: Page) -> Page:
    return page.model_copy(update={"tab": tab, "name": page.name or page.tab})
