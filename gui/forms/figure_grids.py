"""Small grids for lists of figures: band edges, discount rates, and loss ratios by origin."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

from PySide6.QtCore import QSignalBlocker, Qt

from engine.core.errors import InputError
from engine.reading.entries import scale_of
from gui.forms.fields import Field
from gui.forms.figures import FigureRule
from gui.forms.schema import Setting
from gui.forms.small_grid import SmallGrid
from gui.views.notation import notation

# Among ratios by origin, a recipe's key for the origins that are not named.
OTHER = "other"
# The lists that have a figure for each year ahead, or one for all years.
BY_YEAR = {"discount"}


class FigureGrid(SmallGrid):
    """A grid whose last column holds figures that follow one rule."""

    def __init__(self, titles: list[str], rule: FigureRule) -> None:
        super().__init__(titles)
        self._rule = rule
        # By the text that was written for it, a figure with its last digit.
        self._exact: dict[str, float] = {}

    def value(self) -> Any:
        """As a recipe holds it."""
        raise NotImplementedError

    def as_field(self) -> Field:
        """Its header is its title."""
        return Field(self, self.value, self.edited, is_wide=True)

    def arrange(self) -> None:
        """Each figure is also written as it was understood."""
        figures = self.columnCount() - 1
        for row in range(self.rowCount()):
            cell = self.cell(row, figures)
            if cell.text():
                with suppress(InputError):
                    cell.setText(self._written(self._read(cell.text())))
        super().arrange()

    def as_pasted(self, block: list[list[str]], left: int) -> list[list[str]]:
        """Shares that are pasted together are read alike, so that 1.05 among 0.7 and 0.8 is 105%."""
        with_figures = [cells for cells in block if left + len(cells) == self.columnCount() and cells[-1].strip()]
        if self._rule.is_share:
            scale = scale_of([cells[-1] for cells in with_figures], notation())
            for cells in with_figures:
                with suppress(InputError):
                    cells[-1] = self._written(self._rule.read(cells[-1], scale))
        return block

    def _written(self, figure: float | str) -> str:
        if isinstance(figure, str):
            return figure
        text = self._rule.written(figure)
        self._exact[text] = figure
        return text

    def _read(self, text: str) -> float:
        return self._exact[text] if text in self._exact else self._rule.read(text)


class FigureList(FigureGrid):
    """One column of figures."""

    def __init__(self, setting: Setting, rule: FigureRule, figures: Sequence[float]) -> None:
        super().__init__([setting.title], rule)
        self._is_by_year = setting.name in BY_YEAR
        self._most: int | None = setting.schema.get("maxItems")
        self.verticalHeader().setVisible(self._is_by_year)
        self.set_rows([[self._written(figure)] for figure in figures])

    def show_figures(self, figures: Iterable[float]) -> None:
        """Replace its figures, as one edit."""
        self.set_rows([[self._written(figure)] for figure in figures])
        self.edited.emit()

    def value(self) -> list[float]:
        """Blank rows are passed over, unless that would move a figure to another year."""
        texts = [text for (text,) in self.rows()]
        while texts and not texts[-1]:
            texts.pop()
        if self._is_by_year and "" in texts:
            raise InputError(f"Year {texts.index('') + 1} is blank. Give a figure for every year up to the last.")
        figures = [self._read(text) for text in texts if text]
        if self._most and len(figures) > self._most:
            raise InputError(f"There are {len(figures):,} figures. Give at most {self._most:,}.")
        return figures

    def arrange(self) -> None:
        """A single figure is for all years."""
        super().arrange()
        if self._is_by_year:
            labels = [f"Year {year}" for year in range(1, self.rowCount() + 1)]
            if not any(text for (text,) in self.rows()[1:]):
                labels[0] = "All years"
            self.setVerticalHeaderLabels(labels)


class RatiosByOrigin(FigureGrid):
    """A first row for all origins, and then a row for any origin that has a ratio of its own."""

    def __init__(self, title: str, ratios: Any) -> None:
        super().__init__(["Origin", title], FigureRule({"minimum": 0}, is_share=True))
        self.setToolTip("Type or paste one ratio for all origins, or one beside any origin. A blank is the Cape Cod's.")
        for_all = ""
        rows = []
        if isinstance(ratios, dict):
            for_all = self._written(ratios.get(OTHER, ""))
            rows = [[str(origin), self._written(ratio)] for origin, ratio in ratios.items() if origin != OTHER]
        elif isinstance(ratios, list | tuple):
            rows = [["", self._written(ratio)] for ratio in ratios]
        elif ratios is not None:
            for_all = self._written(ratios)
        self._first_ratios = ratios
        self.set_rows([["", for_all], *rows])
        self._first_entries = self._entries()
        self.setCurrentCell(0, 1)

    def offer_origins(self, origins: Sequence[str]) -> None:
        """Once a fit has found the origins, give a row to each that has none, the latest first."""
        rows = self.rows()
        named = {origin for origin, _ in rows}
        missing = [[origin, ""] for origin in reversed(origins) if origin not in named]
        is_in_order = any(ratio and not origin for origin, ratio in rows[1:])
        if missing and not is_in_order:
            with QSignalBlocker(self):
                self._write(missing, top=len(rows) - 1, left=0)
                self.arrange()

    def value(self) -> Any:
        """One ratio, a list in the order of the origins, or ratios by origin."""
        entries = self._entries()
        if entries == self._first_entries:
            return self._first_ratios
        (_, for_all), *rows = entries
        if not rows:
            return self._read(for_all) if for_all else None
        if not for_all and len(rows) > 1 and not any(origin for origin, _ in rows):
            return [self._read(ratio) for _, ratio in rows]
        by_origin = {OTHER: self._read(for_all)} if for_all else {}
        for origin, ratio in rows:
            if not origin:
                raise InputError(f"Name the origin that {ratio} is for.")
            if origin in by_origin:
                raise InputError(f"Origin {origin} has two ratios. Keep one.")
            by_origin[origin] = self._read(ratio)
        return by_origin

    def first_pasted_row(self, left: int) -> int:
        """A block that names its origins goes below the row for all."""
        return max(self.currentRow(), 1 if left == 0 else 0)

    def arrange(self) -> None:
        """The first row says whether it is for all origins, or for the rest."""
        heading = self.cell(0, 0)
        heading.setFlags(Qt.ItemFlag.ItemIsEnabled)
        heading.setText("All others" if any(ratio for _, ratio in self.rows()[1:]) else "All origins")
        super().arrange()

    def _entries(self) -> list[tuple[str, str]]:
        """The row for all, and each other row that has a ratio."""
        (_, for_all), *rows = self.rows()
        return [(OTHER, for_all), *((origin, ratio) for origin, ratio in rows if ratio)]
