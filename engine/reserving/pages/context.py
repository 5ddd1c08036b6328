"""The line that says what a page's figures are of."""

from engine.core.results import Context
from engine.data.triangle import Triangle

MEASURES = {"count": "reported counts", "closed": "closed counts", "open": "open counts", "case": "case reserves"}


def context_of(triangle: Triangle) -> Context:
    """Its segment, its measure and its valuation date."""
    measure = triangle.paired or triangle.basis or triangle.column
    valuation = triangle.valuation
    return Context(
        segment=triangle.segment,
        measure=MEASURES.get(measure, measure),
        valuation=f"{valuation.day} {valuation:%B %Y}" if valuation else "the latest diagonal",
    )
