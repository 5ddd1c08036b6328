from engine.data.triangle import Triangle
from engine.models.contract import ReservingModel
from engine.progress import Progress
from engine.reserving.development import develop
from engine.reserving.projection import Projection, cautions, factor_pages
from engine.results import Findings


class ChainLadder(ReservingModel):
    """Develops each origin to ultimate by the volume-weighted factors of the origins before it."""

    title = "Chain ladder"

    def project(self, triangle: Triangle, seed: int, progress: Progress) -> Projection:
        development = develop(triangle)
        return Projection(
            triangle,
            development.completed,
            lambda: Findings(pages=factor_pages(development)),
            notes=cautions(development),
        )
