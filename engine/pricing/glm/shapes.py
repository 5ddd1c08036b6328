"""How the user says that a predictor enters a linear model."""

from typing import Literal

from pydantic import Field, PositiveFloat

from engine.core.errors import listing
from engine.core.recipe import Names, Value

Shape = Literal[
    "categories", "credibility", "bands", "graduated", "line", "log", "polynomial", "piecewise", "spline", "smooth"
]
LEVEL_SHAPES = ("categories", "credibility", "bands", "graduated")
Groups = dict[str, tuple[str, ...]]
# A group of more levels than this is named for the first few.
MOST_SPELLED_OUT = 4


def named_groups(runs: list[list[str]]) -> Groups:
    """A group for each run of several levels."""
    return {
        " + ".join(run) if len(run) <= MOST_SPELLED_OUT else listing(run, 3): tuple(run) for run in runs if len(run) > 1
    }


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
    # Why each fixed level was fixed.
    reasons: dict[str, str] = {}
    monotone: Literal["increasing", "decreasing"] | None = None
    # The weight of the term's penalty, if it has one. With none it is estimated. A map's is on its first coordinate.
    strength: PositiveFloat | None = None
    # The rest are for a graduated term. How alike neighbouring levels are, or the slopes of a number.
    correlation: float | None = Field(None, ge=0, le=0.999)
    # Edges at which the step is not smoothed.
    jumps: tuple[float, ...] = ()
    # Edges at which the `monotone` direction reverses. The step at a turn may go either way.
    turns: tuple[float, ...] = ()
    # Whether the direction also holds on every policy once the smooth two-way tables are added.
    every_policy: bool = False

    def __str__(self) -> str:
        parts: list[str] = [word for word in (self.shape, self.monotone) if word]
        if self.size:
            parts.append(f"size {self.size}")
        if self.edges:
            parts.append("at " + " ".join(f"{edge:.10g}" for edge in self.edges))
        parts += [f"turning at {edge:.10g}" for edge in self.turns]
        parts += [f"jumping at {edge:.10g}" for edge in self.jumps]
        if self.strength:
            parts.append(f"strength {self.strength:.4g}")
        parts += [f"{' '.join(levels)} merged" for levels in self.groups.values()]
        for level, value in self.fixed.items():
            reason = f" ({self.reasons[level]})" if self.reasons.get(level) else ""
            parts.append(f"{level} fixed at {value:g}{reason}")
        return ", ".join(parts)


class InteractionOptions(Value):
    """A table over two predictors, or one. Each enters as in its own term, unless banded or grouped here."""

    between: Names = Field(min_length=1, max_length=2)
    edges: dict[str, tuple[float, ...]] = {}
    groups: dict[str, Groups] = {}
    # Every cell gets an effect, shrunk by its credibility.
    credibility: bool = False
    # A few smooth patterns along each side, shrunk towards nothing. It takes no groups.
    smooth: bool = False
    # The weight of either penalty. With none it is estimated.
    strength: PositiveFloat | None = None

    def __str__(self) -> str:
        name = " by ".join(self.between)
        if self.smooth:
            return f"{name}, smooth"
        return f"{name} with credibility" if self.credibility else name
