"""How each meaning is shown, decided once for the window, the terminal and the workbook."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from statistics import median

from engine.core.results import Cell, Column, Figure, Findings, Input, Meaning, Note, warning

# Okabe and Ito's colour-blind-safe set, followed by four of Paul Tol's muted colours.
PALETTE = (
    "#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#999933", "#882255", "#44AA99", "#8877CC",
)  # fmt: skip
BACKDROP = "#B9C0C9"
TRAINING = "Training"
HELD_OUT = "Held out"
COOL = PALETTE[0]
WARM = PALETTE[1]
# Backgrounds, as the level of each of red, green and blue.
WHITE = 255
GREY = 205
# Figures smaller than ten to this power are written with an exponent.
SMALLEST_PLAIN_POWER = -5
# A share that would show as zero even to three decimals of a percent.
NEGLIGIBLE_SHARE = 5e-6


@dataclass(frozen=True)
class Format:
    """How to write a number."""

    decimals: int = 0
    percent: bool = False
    scientific: bool = False
    # Each number with the decimals that it has, for a column of unlike things.
    as_entered: bool = False

    def text(self, value: Cell) -> str:
        """Written as 1,234.5. Text stays as it is, and what is undefined is blank."""
        if value is None:
            return ""
        if isinstance(value, str):
            return value
        if self.as_entered:
            return f"{value:z.12g}"
        if self.scientific:
            return f"{value:z,.{self.decimals}e}"
        if self.percent:
            return f"{value:z,.{self.decimals}%}"
        return f"{value:z,.{self.decimals}f}"

    @property
    def excel(self) -> str:
        """The same as a number format of Excel's."""
        if self.as_entered:
            return "General"
        digits = "0." + "0" * self.decimals if self.decimals else "0"
        if self.scientific:
            return f"{digits}E+00"
        if self.percent:
            return f"{digits}%"
        return f"#,##{digits}"


def format_for(meaning: Meaning, values: Iterable[Cell]) -> Format:
    """One format for a whole column, with enough decimals for its typical value."""
    if meaning == "as_entered":
        return Format(as_entered=True)
    if meaning in ("factor", "p_value"):
        return Format(4)
    sizes = [abs(value) for value in values if value and not isinstance(value, str)]
    if meaning == "percent":
        return Format(_percent_decimals(sizes), percent=True)
    if all(size == int(size) for size in sizes):
        return Format()
    whole_digits = math.floor(math.log10(median(sizes))) + 1
    if whole_digits < SMALLEST_PLAIN_POWER:
        return Format(3, scientific=True)
    significant_digits = 6 if meaning == "number" and whole_digits > 1 else 4
    return Format(max(0, significant_digits - whole_digits))


def _percent_decimals(sizes: list[float]) -> int:
    """More than one for several small figures, which one decimal would not tell apart."""
    if len(sizes) < 2 or not NEGLIGIBLE_SHARE < max(sizes) < 0.05:
        return 1
    return 3 if max(sizes) < 0.005 else 2


def shown(meaning: Meaning, value: Cell) -> str:
    """One figure as text."""
    return format_for(meaning, [value]).text(value)


def shown_metrics(findings: Findings) -> list[tuple[str, str]]:
    """The title and the figure of each metric that has a value."""
    return [
        (metric.title, shown(metric.meaning, metric.value)) for metric in findings.metrics if metric.value is not None
    ]


def figure_texts(figure: Figure) -> dict[str, str]:
    """A headline's values by their captions. One that stands alone has none."""
    metric = figure.metric
    if figure.held_out is None:
        return {"": shown(metric.meaning, metric.value)}
    style = format_for(metric.meaning, [metric.value, figure.held_out.value])
    return {TRAINING: style.text(metric.value), HELD_OUT: style.text(figure.held_out.value)}


def notes_with_checks(findings: Findings) -> list[Note]:
    """Its checks as warnings, and then its notes."""
    return [warning(f"{check.heading}. {check.evidence}") for check in findings.checks] + findings.notes


def change_note(column: Column, field: Input) -> str:
    """What a changed input was, and why it was changed."""
    if field.old is None:
        return f"Typed in. {field.reason}".strip()
    old = format_for(column.meaning, [*column.values, field.old]).text(field.old)
    return f"Was {old}. {field.reason}".strip()


def heat_colour(heat: float) -> tuple[str, float]:
    """A colour, and how strongly to lay it over the background: up to a half, in ten steps."""
    return WARM if heat > 0 else COOL, round(min(abs(heat), 1) * 10) / 20


@cache
def over(colour: str, strength: float, background: int = WHITE) -> str:
    """The colour that results from laying one over a background."""
    channels = bytes.fromhex(colour.removeprefix("#"))
    mixed = bytes(round(background + (channel - background) * strength) for channel in channels)
    return f"#{mixed.hex()}"


def blended(heat: float) -> str:
    """From blue through grey to orange."""
    return over(WARM if heat > 0 else COOL, min(abs(heat), 1), GREY)
