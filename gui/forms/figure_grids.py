"""Small grids for lists of figures: band edges, discount rates, and loss ratios by origin."""

from collections.abc import Iterable, Sequence
from typing import Any

from engine.core.errors import InputError
from engine.core.results import Column, Input, column
from gui.forms.figures import FigureRule
from gui.forms.small_grid import Row, SmallGrid

# Among ratios by origin, a recipe's key for the origins that are not named.
OTHER = "other"
RATIO = FigureRule({"minimum": 0}, is_share=True)


class FigureList(SmallGrid):
    """One column of figures, in which blanks are passed over."""

    def __init__(self, title: str, rule: FigureRule, figures: Iterable[float]) -> None:
        super().__init__(title, rule, [Row(figure=figure) for figure in figures])

    def show_figures(self, figures: Iterable[float]) -> None:
        """Replace its figures, as one edit."""
        self.rows = [*(Row(figure=figure) for figure in figures), Row()]
        self.show_rows()
        self.edited.emit()

    def value(self) -> list[float]:
        """From the top."""
        return [row.figure for row in self.rows if row.figure is not None]


class RatesByYear(FigureList):
    """One rate for all the years ahead, or a rate for each."""

    def label_columns(self) -> list[Column]:
        """The first row is for all years until the second has a rate."""
        years = [f"Year {year}" for year in range(1, len(self.rows) + 1)]
        if all(row.figure is None for row in self.rows[1:]):
            years[0] = "All years"
        return [column("year", "Year ahead", "text", years)]

    def value(self) -> list[float]:
        """A blank is refused, as it would move the later rates to other years."""
        rates = super().value()
        for year, row in enumerate(self.rows[: len(rates)], 1):
            if row.figure is None:
                raise InputError(f"Year {year} is blank. Give a rate for every year up to the last.")
        return rates


class RatiosByOrigin(SmallGrid):
    """A first row for all origins, and then a row for any origin that has a ratio of its own."""

    def __init__(self, title: str, ratios: Any) -> None:
        self._first_ratios = ratios
        self._first_rows = _with_ratios(_rows_of(ratios))
        super().__init__(title, RATIO, _rows_of(ratios))
        self.setToolTip("Type or paste one ratio for all origins, or one beside any origin. A blank is the Cape Cod's.")

    def offer_origins(self, origins: Sequence[str]) -> None:
        """Once a fit has found the origins, give a row to each that has none."""
        named = {row.label for row in self.rows}
        missing = [Row(label=origin) for origin in origins if origin not in named]
        has_unnamed_ratios = any(not row.label for row in _with_ratios(self.rows))
        if missing and not has_unnamed_ratios and not self.grid.is_busy:
            self.rows = [row for row in self.rows if row.label] + missing
            self.show_rows()

    def label_columns(self) -> list[Column]:
        """The first row says whether it is for all origins, or for the rest."""
        by_origin = self.rows[1:]
        first = "All others" if _with_ratios(by_origin) else "All origins"
        inputs = [
            Input(address={"row": position, "part": "label"}, changed=row.figure is not None)
            for position, row in enumerate(by_origin, 1)
        ]
        labels = [first, *(row.label or None for row in by_origin)]
        return [column("origin", "Origin", "text", labels).typed([None, *inputs])]

    def value(self) -> Any:
        """One ratio, a list in the order of the origins, or ratios by origin."""
        rows = _with_ratios(self.rows)
        labels = [row.label for row in rows]
        if rows == self._first_rows:
            return self._first_ratios
        if labels in ([], [OTHER]):
            return self.rows[0].figure
        if len(rows) > 1 and not any(labels):
            return [row.figure for row in rows]
        for row in rows:
            if not row.label:
                raise InputError(f"Name the origin that {RATIO.written(row.figure or 0)} is for.")
            if labels.count(row.label) > 1:
                raise InputError(f"Origin {row.label} has two ratios. Keep one.")
        return {row.label: row.figure for row in rows}


def _rows_of(ratios: Any) -> list[Row]:
    if isinstance(ratios, dict):
        by_origin = [Row(str(origin), ratio) for origin, ratio in ratios.items() if origin != OTHER]
        return [Row(OTHER, ratios.get(OTHER)), *by_origin]
    if isinstance(ratios, list | tuple):
        return [Row(OTHER), *(Row(figure=ratio) for ratio in ratios)]
    return [Row(OTHER, ratios)]


def _with_ratios(rows: list[Row]) -> list[Row]:
    return [row for row in rows if row.figure is not None]
