"""Ticking columns in and out, and saying how each predictor enters the model."""

from collections.abc import Iterable
from functools import partial

from PySide6.QtCore import QPoint, Qt, Signal
from PySide6.QtWidgets import QHeaderView, QMenu, QTreeWidget, QTreeWidgetItem

from engine.data.dataset import Dataset
from engine.recipe import Recipe
from gui.widgets import literal

MOST_BASE_LEVELS = 60
ROWS_SHOWN = 11


class ColumnList(QTreeWidget):
    edited = Signal()

    def __init__(self, names: Iterable[str], ticked: Iterable[str], title: str) -> None:
        super().__init__()
        self.setHeaderLabels([title])
        self.setRootIsDecorated(False)
        self.setUniformRowHeights(True)
        self.setSelectionMode(QTreeWidget.SelectionMode.NoSelection)
        self._order = list(ticked)
        self.entries = {name: QTreeWidgetItem(self, [name]) for name in dict.fromkeys([*names, *self._order])}
        for name, item in self.entries.items():
            item.setCheckState(0, Qt.CheckState.Checked if name in self._order else Qt.CheckState.Unchecked)
        rows = min(len(self.entries), ROWS_SHOWN)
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
    def __init__(self, dataset: Dataset, recipe: Recipe) -> None:
        super().__init__(dataset.names, recipe.roles.predictors or (), "Predictors")
        self.dataset = dataset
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
        self.entries[name].setText(1, f"{text} ▾")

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

        coded = name in self.categorical
        if not self.dataset.is_text(name):
            offer(menu, "Number", not coded, partial(self._set_coded, name, False))
            offer(menu, "Categories", coded, partial(self._set_coded, name, True))
        if coded or self.dataset.is_text(name):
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

    def _set_coded(self, name: str, coded: bool) -> None:
        self.categorical = [other for other in self.categorical if other != name] + [name] * coded
        self.base_levels.pop(name, None)
        self._describe(name)

    def _set_base(self, name: str, level: str | None) -> None:
        self.base_levels.pop(name, None)
        if level is not None:
            self.base_levels[name] = level
        self.edited.emit()
