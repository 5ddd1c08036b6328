"""Ticking predictors in and out, and saying how each enters the model."""

from collections.abc import Callable
from functools import partial
from typing import Any

from PySide6.QtCore import QPoint, QSignalBlocker, Qt, Signal
from PySide6.QtWidgets import QHeaderView, QMenu, QTreeWidgetItem

from engine.core.recipe import Recipe
from engine.data.dataset import Dataset
from gui.forms.column_list import ColumnList
from gui.widgets import add_checkable

NAME_COLUMN = 0
SHAPE_COLUMN = 1
MOST_BASE_LEVELS = 60
NUMBER_SHAPES = {
    "line": "Straight line",
    "log": "Log",
    "polynomial": "Polynomial",
    "piecewise": "Piecewise linear",
    "spline": "Cubic spline",
    "smooth": "Penalised smooth",
    "bands": "Bands",
    "graduated": "Graduated bands",
}
# What a number and a text column are without being told, so a recipe does not state them.
PLAIN_SHAPES = ("line", "categories")
AUTOMATIC = "automatic"
DIRECTIONS = {None: "Free", "increasing": "Increasing", "decreasing": "Decreasing"}
ARROWS = {"increasing": " ↗", "decreasing": " ↘"}
SIZES = (2, 3, 4, 5, 6, 8, 10, 15, 20)


class PredictorList(ColumnList):
    """Each predictor has a menu of shapes. Only a model that `has_terms` offers more than number or categories."""

    # With the name of the predictor whose shape was chosen.
    shaped = Signal(str)
    # A predictor with fixed relativities, and the base that they are to be restated against.
    rebase_asked = Signal(str, object)

    def __init__(self, dataset: Dataset, recipe: Recipe, has_terms: bool) -> None:
        super().__init__(dataset.names, recipe.roles.predictors or (), "Predictors")
        self._dataset = dataset
        self._has_terms = has_terms
        # The automatic tariff shapes whatever has no term, so there a plain shape must be stated.
        self._is_automatic = recipe.model == "auto_tariff"
        self.terms: dict[str, dict[str, Any]] = {}
        self.categorical = list(recipe.data.categorical)
        self.base_levels = dict(recipe.data.base_levels)
        self.setHeaderLabels(["Predictors", "Enters as"])
        self.header().setStretchLastSection(False)
        self.header().setSectionResizeMode(NAME_COLUMN, QHeaderView.ResizeMode.Stretch)
        self.header().setSectionResizeMode(SHAPE_COLUMN, QHeaderView.ResizeMode.ResizeToContents)
        self.terms.update(recipe.options.get("terms", {}))
        for name in dataset.names:
            self._describe(name)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.customContextMenuRequested.connect(self._offer_at)
        self.itemClicked.connect(self._offer)

    def menu_for(self, name: str) -> QMenu:
        """All that can be said about one predictor."""
        menu = QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        term = self.terms.get(name, {})
        has_levels = name in self.categorical or self._dataset.is_text(name)
        _add_choices(menu, self._shapes_for(name), self._shape_of(name), partial(self._set_shape, name))
        if self._has_terms:
            menu.addSeparator()
            _add_choices(menu.addMenu("Monotone"), DIRECTIONS, term.get("monotone"), partial(self._set_direction, name))
        if has_levels:
            levels = self._dataset.levels(name)[:MOST_BASE_LEVELS]
            bases = {None: "Most exposure"} | {level: level for level in levels}
            _add_choices(menu.addMenu("Base level"), bases, self.base_levels.get(name), partial(self._set_base, name))
        elif self._has_terms:
            sizes = {size: str(size) for size in SIZES}
            _add_choices(menu.addMenu("Bands, knots or degree"), sizes, term.get("size"), partial(self._set_size, name))
        menu.addSeparator()
        menu.addAction("Tick all", partial(self._tick_all, Qt.CheckState.Checked))
        menu.addAction("Tick none", partial(self._tick_all, Qt.CheckState.Unchecked))
        return menu

    def _shapes_for(self, name: str) -> dict[str, str]:
        shapes = {AUTOMATIC: "Automatic"} if self._is_automatic else {}
        if not self._dataset.is_text(name):
            shapes |= NUMBER_SHAPES if self._has_terms else {"line": "Number"}
        shapes["categories"] = "Categories"
        if self._has_terms:
            shapes["credibility"] = "Categories with credibility"
        return shapes

    def _shape_of(self, name: str) -> str:
        term = self.terms.get(name, {})
        if shape := term.get("shape"):
            return str(shape)
        if self._is_automatic and not term.get("edges"):
            return AUTOMATIC
        if name in self.categorical or self._dataset.is_text(name):
            return "categories"
        return "bands" if term.get("edges") else "line"

    def _describe(self, name: str) -> None:
        text = self._shape_of(name)
        if text == "line":
            text = "number"
        elif text == "categories" and self._dataset.is_text(name):
            text = f"{len(self._dataset.column(name).cat.categories):,} levels"
        arrow = ARROWS.get(self.terms.get(name, {}).get("monotone", ""), "")
        with QSignalBlocker(self):
            self.entries[name].setText(SHAPE_COLUMN, f"{text}{arrow} ▾")

    def _offer_at(self, point: QPoint) -> None:
        self._offer(self.itemAt(point) or self.currentItem(), SHAPE_COLUMN)

    def _offer(self, item: QTreeWidgetItem | None, column: int) -> None:
        if item is not None and column == SHAPE_COLUMN and item.text(NAME_COLUMN) in self._dataset.names:
            corner = self.visualItemRect(item).bottomLeft() + QPoint(self.columnWidth(NAME_COLUMN), 0)
            self.menu_for(item.text(NAME_COLUMN)).popup(self.viewport().mapToGlobal(corner))

    def _tick_all(self, state: Qt.CheckState) -> None:
        with QSignalBlocker(self):
            for item in self.entries.values():
                item.setCheckState(NAME_COLUMN, state)
        self.edited.emit()

    def _set_shape(self, name: str, shape: str) -> None:
        """A new shape starts afresh, without the old one's edges, groups or base level."""
        self.categorical = [other for other in self.categorical if other != name]
        if shape in ("categories", "credibility") and not self._dataset.is_text(name):
            self.categorical.append(name)
        self.base_levels.pop(name, None)
        self.terms.pop(name, None)
        unstated = (AUTOMATIC,) if self._is_automatic else PLAIN_SHAPES
        self._change_term(name, shape=None if shape in unstated else shape)

    def _set_direction(self, name: str, direction: str | None) -> None:
        self._change_term(name, monotone=direction, turns=None)

    def _set_size(self, name: str, size: int) -> None:
        self._change_term(name, size=size, edges=None)

    def _change_term(self, name: str, **changes: Any) -> None:
        """A change to None takes that part of the term away."""
        changed = self.terms.pop(name, {}) | changes
        term = {part: value for part, value in changed.items() if value is not None}
        if term:
            self.terms[name] = term
        self._describe(name)
        self.shaped.emit(name)
        self.edited.emit()

    def _set_base(self, name: str, level: str | None) -> None:
        if self.terms.get(name, {}).get("fixed"):
            self.rebase_asked.emit(name, level)
            return
        self.base_levels.pop(name, None)
        if level is not None:
            self.base_levels[name] = level
        self.shaped.emit(name)
        self.edited.emit()


def _add_choices(menu: QMenu, texts: dict[Any, str], current: Any, choose: Callable[[Any], None]) -> None:
    for value, text in texts.items():
        add_checkable(menu, text, value == current, partial(choose, value))
