"""The chain ladder."""

from collections.abc import Iterator

from engine.core.progress import Progress
from engine.data.triangle import Triangle
from engine.reserving.methods.development import Development
from engine.reserving.pages.factors import chain_ladder
from engine.reserving.patterned_model import PatternedModel
from engine.reserving.projection import Projection


class ChainLadder(PatternedModel):
    """Develops each origin to ultimate by the factors of the origins before it. Click a link ratio to strike it out.

    Use it for mature origins whose development has been stable. It is erratic for young ones.

    Reserves shows each origin's reserve. Choose the factors and the tail in Development.
    """

    title = "Chain ladder"
    starts_group = True

    def project(self, triangle: Triangle, seed: int, progress: Progress) -> Projection:
        return self._projection(self.develop(triangle))

    def project_together(self, triangles: list[Triangle]) -> Iterator[tuple[int, Projection]]:
        for stack in self.stacks(triangles):
            for layer, position in stack.positions.items():
                yield position, self._projection(stack.development.layer(layer, triangles[position]))

    def _projection(self, development: Development) -> Projection:
        return chain_ladder(development, describe=lambda: self.pattern_findings(development))
