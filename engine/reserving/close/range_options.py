"""The options of a close's range: each line's error, the correlations, and the level of the risk adjustment."""

from typing import Any, Self

import numpy as np
from pydantic import Field, model_validator

from engine.core.arrays import Array
from engine.core.model import Edit, option
from engine.core.recipe import Recipe, Value
from engine.core.results import Entry
from engine.reserving.methods.development import Development
from engine.reserving.methods.reserve_range import RangeErrors, estimate_range
from engine.reserving.model import ReservingModel
from engine.reserving.shares import Share

# The lower of the two that Solvency II's standard formula sets between lines of non-life business.
CORRELATION = 0.25
RISK_LEVEL = 0.75
HIGHEST_LEVEL = 0.9999
HIGHEST_ERROR = 10
# What a typed cell of the range sets.
LINE_ERROR = "line_error"
PAIR_CORRELATION = "pair_correlation"
LEVEL = "risk_level"
COMMON_CORRELATION = "correlation"


def systemic_option() -> Any:
    """The field, for each model with a range."""
    return option(
        None,
        "Systemic error",
        "A share of unpaid, common to all origins. 0.22 is 22%. Automatic is less for a larger, steadier book.",
        ge=0,
        le=2,
    )


class LineError(Value):
    """A line's standard error, typed as a share of its unpaid."""

    segment: str = ""
    share: Share = Field(ge=0, le=HIGHEST_ERROR)
    reason: str = ""

    def __str__(self) -> str:
        return f"{self.segment or 'All'}: {self.share:.1%} ({self.reason})"


class Correlation(Value):
    """That between two lines, in either order."""

    between: tuple[str, str]
    value: Share = Field(ge=-1, le=1)
    reason: str = ""

    @model_validator(mode="after")
    def _check_two_lines(self) -> Self:
        if self.between[0] == self.between[1]:
            raise ValueError("A correlation is between two different segments")
        return self

    def __str__(self) -> str:
        return f"{' and '.join(self.between)}: {self.value:g} ({self.reason})"


class RangeOptions(ReservingModel):
    """What a close needs to put a range around its booked figure."""

    systemic: Share | None = systemic_option()
    correlation: Share = option(
        CORRELATION, "Correlation", "Between any two lines' reserves. Type one pair's on Range.", ge=0, le=1
    )
    risk_level: Share = option(
        RISK_LEVEL,
        "Risk adjustment's level",
        "The adjustment is this percentile less the booked figure. 0.75 is 75%.",
        ge=0.5,
        le=HIGHEST_LEVEL,
    )
    correlations: tuple[Correlation, ...] = option(
        (), "Typed correlations", "That of one pair of lines, with the reason.", picks="kept"
    )
    line_errors: tuple[LineError, ...] = option(
        (), "Typed errors", "A line's standard error as a share of its unpaid, with the reason.", picks="kept"
    )

    def errors_about(self, ultimates: Array, developments: list[Development], premium: Array | None) -> RangeErrors:
        """The reserve range's errors, about one line's booked ultimates. The main triangle's development is first."""
        return estimate_range(developments, premium).errors_about(ultimates, self.systemic)

    def correlation_matrix(self, segments: list[str]) -> Array:
        """The typed correlations, and the common one for every other pair."""
        positions = {segment: position for position, segment in enumerate(segments)}
        matrix = np.full((len(segments), len(segments)), self.correlation)
        for typed in self.correlations:
            if all(segment in positions for segment in typed.between):
                first, second = (positions[segment] for segment in typed.between)
                matrix[first, second] = matrix[second, first] = typed.value
        np.fill_diagonal(matrix, 1)
        return matrix

    def revise(self, recipe: Recipe, edit: Edit) -> Recipe:
        settings = (LINE_ERROR, PAIR_CORRELATION, LEVEL, COMMON_CORRELATION)
        if not edit.entries or any(entry.address.get("sets") not in settings for entry in edit.entries):
            return super().revise(recipe, edit)
        revised = self
        for entry in edit.entries:
            revised = revised._with_range_entry(entry)
        return recipe.but(options=revised.as_options())

    def _with_range_entry(self, entry: Entry) -> Self:
        setting = entry.address["sets"]
        if setting == LINE_ERROR:
            segment = entry.address["segment"]
            errors = [error for error in self.line_errors if error.segment != segment]
            if entry.value is not None:
                errors.append(LineError(segment=segment, share=float(entry.value), reason=entry.reason))
            return self.but(line_errors=errors)
        if setting == PAIR_CORRELATION:
            between = entry.address["between"]
            pairs = [pair for pair in self.correlations if set(pair.between) != set(between)]
            if entry.value is not None:
                pairs.append(Correlation(between=between, value=float(entry.value), reason=entry.reason))
            return self.but(correlations=pairs)
        default = type(self).model_fields[setting].default
        return self.but(**{setting: default if entry.value is None else entry.value})
