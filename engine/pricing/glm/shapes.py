"""How the user says that a predictor enters a linear model."""

from typing import Literal

from pydantic import Field, PositiveFloat

from engine.core.recipe import Names, Value

Shape = Literal["categories", "credibility", "bands", "line", "log", "polynomial", "piecewise", "spline", "smooth"]
LEVEL_SHAPES = ("categories", "credibility", "bands")
Groups = dict[str, tuple[str, ...]]


class TermOptions(Value):
    """One predictor's term. With no shape, numbers are a line, or bands if they have edges."""

    shape: Shape | None = None
    # Where each band after the first begins, or the inner knots of a curve.
    edges: tuple[float, ...] | None = Field(None, max_length=500)
    # A spline's outer knots, beyond which it runs straight.
    boundary: tuple[float, float] | None = None
    # The number of bands or knots to choose where there are no edges, or a polynomial's degree.
    size: int | None = Field(None, ge=1, le=100)
    groups: Groups = {}
    fixed: dict[str, PositiveFloat] = {}
    monotone: Literal["increasing", "decreasing"] | None = None

    def __str__(self) -> str:
        parts: list[str] = [word for word in (self.shape, self.monotone) if word]
        if self.size:
            parts.append(f"size {self.size}")
        if self.edges:
            parts.append("at " + " ".join(f"{edge:.10g}" for edge in self.edges))
        parts += [f"{' '.join(levels)} merged" for levels in self.groups.values()]
        parts += [f"{level} fixed at {value:g}" for level, value in self.fixed.items()]
        return ", ".join(parts)


class InteractionOptions(Value):
    """A table over two predictors, or one. Each enters as in its own term, unless banded or grouped here."""

    between: Names = Field(min_length=1, max_length=2)
    edges: dict[str, tuple[float, ...]] = {}
    groups: dict[str, Groups] = {}
    # Every cell gets an effect, shrunk by its credibility.
    credibility: bool = False

    def __str__(self) -> str:
        name = " by ".join(self.between)
        return f"{name} with credibility" if self.credibility else name
