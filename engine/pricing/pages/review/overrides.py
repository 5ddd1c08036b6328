"""What the analyst chose in the runs and steps under a rate review, which none of the review's own cells show."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from engine.core.errors import listing
from engine.core.formats import shown
from engine.core.model import Embedded
from engine.core.results import Check, Findings, Meaning, Page, Table, column
from engine.prepare.peril_edits import HOLDERS, address_of, reason_for, settings_in
from engine.pricing.glm.shapes import TermOptions
from engine.pricing.pages.review.basis import BASIS_TAB
from engine.pricing.pages.term_grids import edge_name

PAGE = "Overrides"
IN_MODELS = "model_overrides"
IN_PERILS = "peril_overrides"
AUTOMATIC_MODEL = "auto_tariff"
FORCED_SHAPES = {"rising": "Rising", "falling": "Falling", "one_turn": "One turn"}
PERIL_SETTINGS: dict[str, tuple[str, Meaning]] = {
    "covers": ("Cover", "text"),
    "caps": ("Cap", "money"),
    "loadings": ("Loading", "percent"),
    "factors": ("Factor to ultimate", "factor"),
    "frequency": ("Frequency trend", "percent"),
    "severity": ("Severity trend", "percent"),
}


@dataclass(frozen=True)
class Override:
    """One choice, in words. Its owner is a run or a peril."""

    owner: str
    item: str
    selected: str
    reason: str = ""
    needs_reason: bool = False


def override_findings(risk_premium: Embedded | None, steps: Sequence[dict[str, Any]]) -> Findings:
    """A page of them, if there are any, and a check on each relativity that is fixed with no reason."""
    options = (risk_premium or {}).get("options", {})
    runs = [*options.get("frequencies", ()), *options.get("severities", ())]
    in_models = [override for run in runs for override in _in_model(run)]
    tables = []
    if in_models:
        tables.append(_table(IN_MODELS, "Selected in the models", "Run", in_models))
    if in_perils := list(_in_perils(steps)):
        tables.append(_table(IN_PERILS, "Selected for the perils", "Peril", in_perils))
    if not tables:
        return Findings()
    return Findings(pages=[Page(tab=BASIS_TAB, name=PAGE, tables=tables)], checks=_unexplained(in_models))


def _in_model(run: Embedded) -> Iterator[Override]:
    name = str(run.get("name") or run.get("model"))
    options = run.get("options", {})
    if run.get("model") != AUTOMATIC_MODEL:
        yield Override(name, "Model", "The analyst's own, in place of the automatic one")
    else:
        if options.get("size") is not None:
            yield Override(name, "Tables kept", str(options["size"]))
        for setting, shape in FORCED_SHAPES.items():
            for factor in options.get(setting) or ():
                yield Override(name, f"Shape of {factor}", shape)
    for factor, settings in options.get("terms", {}).items():
        term = TermOptions.model_validate(settings)
        for level, relativity in term.fixed.items():
            fixed = f"Fixed at {shown('factor', relativity)}"
            yield Override(name, f"{factor} {level}", fixed, term.reasons.get(level, ""), needs_reason=True)
        for edge in term.edges or ():
            # An edge that was typed or dragged has a reason, if only a blank one.
            if edge_name(edge) in term.reasons:
                yield Override(name, f"Edge of {factor}", f"{edge:.10g}", term.reasons[edge_name(edge)])


def _in_perils(steps: Sequence[dict[str, Any]]) -> Iterator[Override]:
    for setting, (title, meaning) in PERIL_SETTINGS.items():
        settings = settings_in(steps, HOLDERS[setting]) or {}
        for peril, typed in settings.get(setting, {}).items():
            by_year = typed if isinstance(typed, dict) else {None: typed}
            for year, value in by_year.items():
                item = f"{title}, {year}" if year else title
                reason = reason_for(steps, address_of(setting, peril, year))
                yield Override(peril, item, shown(meaning, value), reason)


def _table(key: str, title: str, owner: str, overrides: Sequence[Override]) -> Table:
    columns = [
        column("owner", owner, "text", [override.owner for override in overrides]),
        column("item", "Item", "text", [override.item for override in overrides]),
        column("selected", "Selected", "text", [override.selected for override in overrides]),
        column("reason", "Reason", "text", [override.reason or None for override in overrides]),
    ]
    return Table(key=key, title=title, columns=columns)


def _unexplained(overrides: Sequence[Override]) -> list[Check]:
    lacking = [override for override in overrides if override.needs_reason and not override.reason]
    if not lacking:
        return []
    runs = dict.fromkeys(override.owner for override in lacking)
    title = f"No reason is given for the relativities fixed in {listing(runs, 2)}"
    evidence = f"They move the tariff: {listing((override.item for override in lacking), 4)}."
    return [Check(id="no_model_reason", title=title, evidence=evidence, tab=BASIS_TAB, page=PAGE)]
