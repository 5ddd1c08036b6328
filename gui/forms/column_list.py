"""Ticking columns in and out, and saying how each predictor enters the model."""

from collections.abc import Iterable
from functools import partial
from typing import Any

from PySide6.QtCore import QPoint, QSignalBlocker, Qt, Signal
from PySide6.QtWidgets import QHeaderView, QMenu, QTreeWidget, QTreeWidgetItem

from engine.core.recipe import Recipe
from engine.data.dataset import Dataset
from gui.widgets import literal

MOST_BASE_LEVELS = 60
NUMBER_SHAPES = {
    "line": "Straight line",
    "log": "Log",
    "polynomial": "Polynomial",
    "piecewise": "Piecewise linear",
    "spline": "Cubic spline",
    "smooth": "Penalised smooth",
    "bands": "Bands",
}
SIZES = (2, 3, 4, 5, 6, 8, 10, 15, 20)


class ColumnList(QTreeWidget):
    edited = Signal()

    def __init__(self, names: Iterable[str], ticked: Iterable[str], title: str, most_rows: int = 11) -> None:
        super().__init__()
        self.setHeaderLabels([title])
        self.setAccessibleName(title)
        self.setRootIsDecorated(False)
        self.setUniformRowHeights(True)
        self.setSelectionMode(QTreeWidget.SelectionMode.NoSelection)
        self._order = list(ticked)
        self.entries = {name: QTreeWidgetItem(self, [name]) for name in dict.fromkeys([*names, *self._order])}
        for name, item in self.entries.items():
            item.setCheckState(0, Qt.CheckState.Checked if name in self._order else Qt.CheckState.Unchecked)
        rows = min(len(self.entries), most_rows)
        self.setFixedHeight(self.header().sizeHint().height() + rows * self.sizeHintForRow(0) + 6)
        self.itemChanged.connect(lambda: self.edited.emit())

    def ticked(self) -> tuple[str, ...]:
        """In the recipe's order, which decides which of two aliased columns is dropped."""
        items = {name: self.entries[name] for name in [*self._order, *self.entries]}
        return tuple(
            name for name, item in items.items() if item.checkState(0) == Qt.CheckState.Checked and not item.isHidden()
        )

    def withhold(self, names: Iterable[str | None]) -> None:
        """Hide the columns that have another role."""
        taken = set(names)
        for name, item in self.entries.items():
            item.setHidden(name in taken)


class PredictorList(ColumnList):
    def __init__(self, dataset: Dataset, recipe: Recipe, has_terms: bool) -> None:
        super().__init__(dataset.names, recipe.roles.predictors or (), "Predictors")
        self.dataset, self._has_terms = dataset, has_terms
        self.terms: dict[str, dict[str, Any]] = dict(recipe.options.get("terms", {}))
        self.categorical, self.base_levels = list(recipe.data.categorical), dict(recipe.data.base_levels)
        self.setHeaderLabels(["Predictors", "Enters as"])
        self.header().setStretchLastSection(False)
        self.header().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        self.header().setSectionResizeMode(1, QHeaderView.ResizeMode.ResizeToContents)
        for name in dataset.names:
            self._describe(name)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.customContextMenuRequested.connect(lambda point: self._offer(self.itemAt(point) or self.currentItem(), 1))
        self.itemClicked.connect(self._offer)

    def _describe(self, name: str) -> None:
        text = "categories" if name in self.categorical else "number"
        if self.dataset.is_text(name):
            text = f"{len(self.dataset.column(name).cat.categories):,} levels"
        term = self.terms.get(name, {})
        shape = term.get("shape") or ("bands" if "edges" in term else "")
        arrow = {"increasing": " ↗", "decreasing": " ↘"}.get(term.get("monotone", ""), "")
        self.entries[name].setText(1, f"{shape or text}{arrow} ▾")

    def _offer(self, item: QTreeWidgetItem | None, column: int) -> None:
        if item is not None and column == 1 and item.text(0) in self.dataset.names:
            corner = self.visualItemRect(item).bottomLeft() + QPoint(self.columnWidth(0), 0)
            self.menu_for(item.text(0)).popup(self.viewport().mapToGlobal(corner))

    def menu_for(self, name: str) -> QMenu:
        menu = QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)

        def offer(where: QMenu, text: str, current: bool, act: "partial[None]") -> None:
            action = where.addAction(literal(text))
            action.setCheckable(True)
            action.setChecked(current)
            action.triggered.connect(lambda: act())

        coded, term = name in self.categorical, self.terms.get(name, {})
        if not self.dataset.is_text(name):
            for shape, text in NUMBER_SHAPES.items() if self._has_terms else [("line", "Number")]:
                current = not coded and shape == term.get("shape", "bands" if "edges" in term else "line")
                offer(menu, text, current, partial(self._set_shape, name, shape))
        credible = term.get("shape") == "credibility"
        has_levels = coded or self.dataset.is_text(name)
        offer(menu, "Categories", has_levels and not credible, partial(self._set_shape, name, "categories"))
        if self._has_terms:
            offer(menu, "Categories with credibility", credible, partial(self._set_shape, name, "credibility"))
            menu.addSeparator()
            directions = menu.addMenu("Monotone")
            for direction in (None, "increasing", "decreasing"):
                offer(
                    directions,
                    (direction or "free").capitalize(),
                    term.get("monotone") == direction,
                    partial(self._set, name, monotone=direction),
                )
            if not has_levels:
                sizes = menu.addMenu("Bands, knots or degree")
                for size in SIZES:
                    offer(sizes, str(size), term.get("size") == size, partial(self._set, name, size=size, edges=None))
        if has_levels:
            bases = menu.addMenu("Base level")
            for level in (None, *self.dataset.levels(name)[:MOST_BASE_LEVELS]):
                offer(
                    bases,
                    level or "Most exposure",
                    self.base_levels.get(name) == level,
                    partial(self._set_base, name, level),
                )
        menu.addSeparator()
        for text, state in (("Tick all", Qt.CheckState.Checked), ("Tick none", Qt.CheckState.Unchecked)):
            menu.addAction(text, partial(self._tick_all, state))
        return menu

    def _tick_all(self, state: Qt.CheckState) -> None:
        self.blockSignals(True)
        for item in self.entries.values():
            item.setCheckState(0, state)
        self.blockSignals(False)
        self.edited.emit()

    def _set_shape(self, name: str, shape: str) -> None:
        coded = shape in ("categories", "credibility") and not self.dataset.is_text(name)
        self.categorical = [other for other in self.categorical if other != name] + [name] * coded
        self.base_levels.pop(name, None)
        self.terms.pop(name, None)
        self._set(name, shape=None if shape in ("line", "categories") else shape)

    def _set(self, name: str, **changes: Any) -> None:
        term = {key: value for key, value in (self.terms.pop(name, {}) | changes).items() if value is not None}
        self.terms |= {name: term} if term else {}
        with QSignalBlocker(self):
            self._describe(name)
        self.edited.emit()

    def _set_base(self, name: str, level: str | None) -> None:
        self.base_levels.pop(name, None)
        if level is not None:
            self.base_levels[name] = level
        self.edited.emit()
