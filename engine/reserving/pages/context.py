"""The line that says what a page's figures are of."""

from engine.core.results import Context
from engine.data.triangle import Triangle

MEASURES = {"count": "reported counts", "closed": "closed counts", "open": "open counts", "case": "case reserves"}


def measure_name(triangle: Triangle) -> str:
    """As it reads within a sentence. Empty if the data does not say."""
    measure = triangle.paired or triangle.basis or triangle.column
    return MEASURES.get(measure, measure)


def context_of(triangle: Triangle) -> Context:
    """Its segment, its measure and its valuation date."""
    measure = measure_name(triangle)
    valuation = triangle.valuation
    return Context(
        segment=triangle.segment,
        measure=measure if triangle.segment else measure[:1].upper() + measure[1:],
        valuation=f"{valuation.day} {valuation:%B %Y}" if valuation else "the latest diagonal",
    )
