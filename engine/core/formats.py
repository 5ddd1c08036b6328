"""How each meaning is shown, decided once for the window, the terminal and the workbook."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from statistics import median

from engine.core.results import Cell, Meaning

# Okabe and Ito's colour-blind-safe set, followed by four of Paul Tol's muted colours.
PALETTE = (
    "#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#999933", "#882255", "#44AA99", "#8877CC",
)  # fmt: skip
BACKDROP = "#B9C0C9"


@dataclass(frozen=True)
class Format:
    decimals: int = 0
    percent: bool = False
    scientific: bool = False

    def text(self, value: Cell) -> str:
        if value is None or isinstance(value, str):
            return value or ""
        style = "e" if self.scientific else "%" if self.percent else "f"
        return f"{value:z,.{self.decimals}{style}}"

    @property
    def excel(self) -> str:
        digits = "0." + "0" * self.decimals if self.decimals else "0"
        return f"{digits}E+00" if self.scientific else f"{digits}%" if self.percent else f"#,##{digits}"


def format_for(meaning: Meaning, values: Iterable[Cell]) -> Format:
    """One format for a whole column, with enough decimals for its typical value."""
    if meaning == "percent":
        return Format(1, percent=True)
    if meaning in ("factor", "p_value"):
        return Format(4)
    numbers = [abs(value) for value in values if value and not isinstance(value, str)]
    if all(number == int(number) for number in numbers):
        return Format()
    digits = math.floor(math.log10(median(numbers))) + 1
    if digits < -5:
        return Format(3, scientific=True)
    return Format(max(0, (6 if meaning == "number" and digits > 1 else 4) - digits))


def shown(meaning: Meaning, value: Cell) -> str:
    return format_for(meaning, [value]).text(value)


def heat_colour(heat: float) -> tuple[str, float]:
    """A colour, and how strongly to lay it over the background."""
    return PALETTE[int(heat > 0)], round(min(abs(heat), 1) * 10) / 20


def over(colour: str, strength: float, background: int = 255) -> str:
    return "#" + bytes(round(background + (part - background) * strength) for part in bytes.fromhex(colour[1:])).hex()


def blended(heat: float) -> str:
    """From blue through grey to orange."""
    return over(PALETTE[int(heat > 0)], min(abs(heat), 1), 205)
