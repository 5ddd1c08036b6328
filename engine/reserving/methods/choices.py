"""The analyst's choices of pattern for one triangle, once their addresses have been turned into rows and steps."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from engine.core.arrays import Array
from engine.reserving.methods.interpolation import Span
from engine.reserving.methods.tails import TailCurve

Average = Literal["volume", "simple", "last_n", "without_high_low", "last_quarter"]


@dataclass(frozen=True)
class PickedFactor:
    """An average or a typed factor that stands in for the default at one step."""

    average: Average | None
    factor: float | None
    reason: str
    # Whether the factor is this step's part of one that was typed at another month end.
    inherited: bool = False


@dataclass(frozen=True)
class PickedTail:
    """A typed tail, and the age in months that it runs from."""

    months: float
    factor: float
    reason: str


@dataclass(frozen=True)
class BenchmarkBlend:
    """A benchmark's factor and weight at each step, and last of all at the tail. A factor of NaN has no weight."""

    factors: Array
    weights: Array
    reason: str
    # Whether it was given at other ages.
    is_interpolated: bool

    @property
    def counts(self) -> Array:
        """Where it has both a factor and a weight."""
        return np.asarray(~np.isnan(self.factors) & (self.weights > 0))

    def blended(self, own_factors: Array, steps: slice) -> Array:
        """(1 - weight) * own + weight * benchmark. Where the triangle has no factor, the benchmark's stands alone."""
        factors = self.factors[steps]
        weights = self.weights[steps]
        own_or_benchmark = np.where(np.isnan(own_factors), factors, own_factors)
        return np.where(self.counts[steps], (1 - weights) * own_or_benchmark + weights * factors, own_factors)


@dataclass(frozen=True)
class Choices:
    """How to select one triangle's pattern. Step k leads from the age in column k to the next."""

    average: Literal["volume", "simple"] = "volume"
    last: int | None = None
    drop_high_low: bool = False
    # The row and step of each link ratio that no average uses.
    struck: list[tuple[int, int]] = field(default_factory=list)
    picks: dict[int, PickedFactor] = field(default_factory=dict)
    benchmark: BenchmarkBlend | None = None
    # Factors that were typed at another month end's ages, and the reason at each step that they overlap.
    spans: list[Span] = field(default_factory=list)
    span_reasons: dict[int, str] = field(default_factory=dict)
    # The ages, in words, of every choice that was made at another month end.
    carried_from: list[str] = field(default_factory=list)
    # The default tail: a factor and why, or else a curve. A typed tail comes before both.
    tail: TailCurve = "none"
    tail_factor: float | None = None
    tail_reason: str = ""
    typed_tail: PickedTail | None = None
    # The steps whose factors the tail curve ignores.
    tail_omits: list[int] = field(default_factory=list)
    # Each factor is rounded to so many, and then each factor to ultimate, as in a printed exhibit.
    decimals: int | None = None
    # Whether a factor to ultimate that is below 1 is raised to 1. The tail stays as it is.
    floored: bool = False

    @property
    def alters_products(self) -> bool:
        """Whether a factor to ultimate may differ from the product of the factors."""
        return self.floored or self.decimals is not None
