"""Reading and writing the figures of one setting: its kind, and the limits that it must keep."""

from dataclasses import dataclass
from typing import Any

from engine.core.errors import InputError
from engine.reading.entries import as_entry, read_number, read_share
from gui.preferences import local
from gui.views.notation import notation


@dataclass(frozen=True)
class FigureRule:
    """`limits` is the JSON schema of one figure."""

    limits: dict[str, Any]
    is_share: bool = False

    def written(self, value: float) -> str:
        """As the user would write it: 25% or 1,250."""
        if self.is_share:
            return as_entry(value, "share", notation())
        return local(f"{value:,.15g}")

    def read(self, text: str) -> float:
        """An InputError says what is wrong with the text."""
        value = read_share(text, notation()) if self.is_share else read_number(text, notation())
        if self.limits.get("type") == "integer":
            if not value.is_integer():
                raise InputError(f"It must be a whole number, and {self.written(value)} is not.")
            value = int(value)
        if broken := self._broken_limit(value):
            raise InputError(f"It must be {broken}, and {self.written(value)} is not.")
        return value

    def _broken_limit(self, value: float) -> str:
        limits = self.limits
        if "minimum" in limits and value < limits["minimum"]:
            return f"at least {self.written(limits['minimum'])}"
        if "exclusiveMinimum" in limits and value <= limits["exclusiveMinimum"]:
            return f"above {self.written(limits['exclusiveMinimum'])}"
        if "maximum" in limits and value > limits["maximum"]:
            return f"at most {self.written(limits['maximum'])}"
        if "exclusiveMaximum" in limits and value >= limits["exclusiveMaximum"]:
            return f"below {self.written(limits['exclusiveMaximum'])}"
        return ""
