"""Tariffs that were kept as they stood. They are read back, and never worked out again."""

from collections.abc import Sequence

import numpy as np

from engine.core.errors import InputError
from engine.core.recipe import Names, Value
from engine.data.dataset import Dataset
from engine.pricing.review.current import is_banded
from engine.pricing.review.tariff_list import Line, as_text, lines_in, tariff_of
from engine.pricing.tariff.commercial import PriceRules
from engine.pricing.tariff.rating_tariff import RatingTariff
from engine.reading.tariff_lines import AMOUNTS

# The names of the two tariffs that are no kept versions.
PROPOSED = "Proposed"
ATTACHED = "Attached file"
# The price rules that its tables do not hold.
LIMITS = ("max_increase", "max_decrease", "round_to")


class Version(Value):
    """A tariff as it was charged."""

    name: str
    # Its long list, as CSV with no headings, and the factors whose levels are bands.
    rows: str
    banded: Names = ()
    # The caps and the rounding that went with it.
    max_increase: float | None = None
    max_decrease: float | None = None
    round_to: float | None = None

    def __str__(self) -> str:
        return self.name

    @classmethod
    def of(cls, name: str, lines: Sequence[Line], dataset: Dataset) -> "Version":
        """`dataset` shows which factors are numbers."""
        labels: dict[str, set[str]] = {}
        for line in lines:
            if line.factors[0] not in AMOUNTS:
                for factor, level in zip(line.factors, line.levels, strict=True):
                    labels.setdefault(factor, set()).add(level)
        banded = tuple(factor for factor, levels in labels.items() if is_banded(factor, list(levels), dataset))
        return cls(name=name, rows=as_text(line.row for line in lines), banded=banded)

    def tariff(self) -> RatingTariff:
        """Ready to price."""
        try:
            return tariff_of(lines_in(self.rows), dict.fromkeys(self.banded, np.zeros(0)))
        except (ValueError, IndexError, InputError):
            raise InputError(f"The version {self.name} is damaged. Remove it from the recipe.", "versions") from None


def next_name(versions: Sequence[Version]) -> str:
    """A name that none of them has."""
    taken = {version.name.casefold() for version in versions}
    number = len(versions) + 1
    while f"version {number}" in taken:
        number += 1
    return f"Version {number}"


def limits_of(source: Version | PriceRules) -> PriceRules:
    """The rules that turn a tariff's premium, as it is charged, into a renewal's price."""
    return PriceRules(max_increase=source.max_increase, max_decrease=source.max_decrease, round_to=source.round_to)
