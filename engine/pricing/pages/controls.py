"""Where a model's controls are held."""

from engine.core.errors import listing
from engine.core.results import Findings, Note, Page, Table, column, info
from engine.pricing.validation.controls import Control


def held_at(controls: list[Control]) -> str:
    """Such as "Year at 2026"."""
    return listing(f"{control.name} at {control.level}" for control in controls)


def held_notes(controls: list[Control]) -> list[Note]:
    """For whatever is priced with the controls held."""
    if not controls:
        return []
    return [info(f"Controls are no rating factors. Prices hold {held_at(controls)}.")]


def control_findings(controls: list[Control]) -> Findings:
    """The page, note and assumption of a model that has controls."""
    if not controls:
        return Findings()
    columns = [
        column("control", "Control", "text", [control.name for control in controls]),
        column("level", "Held at", "text", [control.level for control in controls]),
        column("why", "Which is", "text", [control.why for control in controls]),
    ]
    table = Table(key="controls", title="Fitted, then held at one level in the tariff and in scoring", columns=columns)
    note = info(
        f"A tariff or a scored file holds {held_at(controls)}. This run's own figures use each row's level of a "
        "control, or the one held where that was never fitted."
    )
    return Findings(
        pages=[Page(tab="Controls", tables=[table])], notes=[note], assumptions=[("Controls held", held_at(controls))]
    )
