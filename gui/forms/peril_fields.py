"""The fields of the steps on perils: a choice of peril, and a figure for each."""

from typing import Any

from engine.core.results import Column, column
from engine.data.dataset import Dataset
from engine.prepare.perils import perils_of, years_of
from engine.prepare.splitting import peril_key
from gui.forms.fields import Field, choice
from gui.forms.figures import FigureRule
from gui.forms.schema import Setting
from gui.forms.small_grid import Row, SmallGrid

PERIL_PICKS = ("peril", "peril_amounts", "peril_shares", "peril_years")


def peril_field(setting: Setting, value: Any, incoming: Dataset) -> Field:
    """A peril that the setting names keeps its place even if the claims no longer have it."""
    perils = [peril.name for peril in perils_of(incoming)]
    if setting.picks == "peril":
        names = _with_named(perils, [value] if value else [])
        return choice({name: name for name in names} | {None: "Every peril"}, value or next(iter(names), None))
    typed = value or {}
    names = _with_named(perils, list(typed))
    limits = setting.schema["additionalProperties"]
    if setting.picks == "peril_years":
        rule = FigureRule(limits["additionalProperties"])
        return FiguresByPerilAndYear(setting.title, rule, names, years_of(incoming), typed).as_field()
    rule = FigureRule(limits, is_share=setting.picks == "peril_shares")
    return FiguresByPeril(setting.title, rule, [Row(name, typed.get(name)) for name in names]).as_field()


def _with_named(perils: list[str], named: list[str]) -> list[str]:
    """Each peril once, as the setting spells it."""
    return list({peril_key(name): name for name in [*perils, *named]}.values())


class FiguresByPeril(SmallGrid):
    """A row for each peril, and no more. A blank is automatic."""

    grows = False

    def label_columns(self) -> list[Column]:
        """The perils' names."""
        return [column("peril", "Peril", "text", [row.label for row in self.rows])]

    def value(self) -> dict[str, Any]:
        """By peril."""
        return {row.label: row.figure for row in self.rows if row.label and row.figure is not None}


class FiguresByPerilAndYear(FiguresByPeril):
    """The latest year comes first, as it has most to develop."""

    def __init__(
        self, title: str, rule: FigureRule, perils: list[str], years: list[int], typed: dict[str, dict[Any, float]]
    ) -> None:
        figures = {(peril, int(year)): figure for peril in typed for year, figure in typed[peril].items()}
        self._places = list(dict.fromkeys([*((peril, year) for year in years[::-1] for peril in perils), *figures]))
        super().__init__(
            title, rule, [Row(f"{peril} {year}", figures.get((peril, year))) for peril, year in self._places]
        )

    def value(self) -> dict[str, Any]:
        """By peril, and then by year."""
        typed: dict[str, dict[int, float]] = {}
        for (peril, year), row in zip(self._places, self.rows, strict=False):
            if row.figure is not None:
                typed.setdefault(peril, {})[year] = row.figure
        return typed
