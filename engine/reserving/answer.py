"""What a reserving result opens on: its headline figures, its checks, and the line that says what it is of."""

from engine.core.errors import counted
from engine.core.results import Findings, Headline, Page, info
from engine.reserving.checks import line_checks
from engine.reserving.model import ReservingModel
from engine.reserving.pages.context import context_of
from engine.reserving.projection import Projection, Refusal, projected

# The first four of these that a result has.
HEADLINES = ("reserve", "occurred_reserve", "ibnr", "reserve_se", "reserve_p95", "ultimate", "loss_ratio", "latest")
MOST_HEADLINES = 4
# In a larger book, checking would take far longer than the chain ladder, and nobody would read the list.
MOST_SEGMENTS_CHECKED = 50


def with_answer(findings: Findings, model: ReservingModel, outcomes: list[Projection | Refusal]) -> Findings:
    """With headlines, checks and contexts, wherever it has none of its own."""
    projections = projected(outcomes)
    by_segment = {projection.triangle.segment: projection.triangle for projection in projections}
    context = context_of(projections[0].triangle)
    if len(outcomes) > 1:
        context = context.model_copy(update={"segment": f"All {counted(len(outcomes), 'segment')}"})

    def with_context(page: Page) -> Page:
        if page.context or not page.scope or page.scope not in by_segment:
            return page
        return page.model_copy(update={"context": context_of(by_segment[page.scope])})

    answered = {
        "pages": [with_context(page) for page in findings.pages],
        "headlines": findings.headlines or _headlines(findings),
        "context": findings.context or context,
    }
    checked = Findings() if findings.checks else _checked(model, projections, len(outcomes))
    return findings.model_copy(update=answered) + checked


def _headlines(findings: Findings) -> list[Headline]:
    known = {metric.key for metric in findings.metrics if metric.value is not None}
    return [Headline(key=key) for key in HEADLINES if key in known][:MOST_HEADLINES]


def _checked(model: ReservingModel, projections: list[Projection], segment_count: int) -> Findings:
    """The checks of the segment that is shown come first."""
    shown = [
        projection for projection in projections if segment_count == 1 or projection.triangle.segment == model.segment
    ]
    checks = [check for projection in shown for check in line_checks(model, projection, is_shown=True)]
    if segment_count > MOST_SEGMENTS_CHECKED:
        text = f"With over {MOST_SEGMENTS_CHECKED} segments, the reserve checks are made only on the one that is open."
        return Findings(checks=checks, notes=[info(text)])
    for projection in projections:
        if not shown or projection is not shown[0]:
            checks += line_checks(model, projection, is_shown=False)
    return Findings(checks=checks)
