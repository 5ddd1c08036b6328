"""The list of a data set's preparation steps."""

from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QListWidget, QMenu, QPushButton

from engine.data.dataset import Dataset
from engine.prepare.replay import STEPS, step_of
from gui.forms.pane import Pane
from gui.widgets import across, button

ABOUT = (
    "Steps prepare the data for every model. All are replayed when you replace the data, and those that "
    "make rating factors when you score a file."
)


class StepList(Pane):
    """Offers to add a step, and to edit, move or remove the one that is selected."""

    # With the kind of step.
    add_asked = Signal(str)
    # With the step's position.
    edit_asked = Signal(int)
    # With the settings of all the steps, as they are to be.
    steps_changed = Signal(object)

    def __init__(self, dataset: Dataset) -> None:
        super().__init__()
        self._steps = list(dataset.steps)
        self.list = QListWidget()
        self.list.setAccessibleName("Steps")
        self.list.setWordWrap(True)
        self.list.setTextElideMode(Qt.TextElideMode.ElideNone)
        self.list.setSpacing(2)
        self.list.setMinimumHeight(320)
        self.list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        for number, step in enumerate(self._steps, 1):
            self.list.addItem(f"{number}. {step_of(step).describe()}")
        self.list.setCurrentRow(len(self._steps) - 1)
        self.list.itemActivated.connect(self._edit)
        self.buttons = {
            "Edit": button("Edit", self._edit),
            "Move up": button("Move up", self._move_up),
            "Remove": button("Remove", self._remove),
        }
        self.arrange("Steps", ABOUT, [self._add_button(dataset), self.list, across(*self.buttons.values())], [])
        for widget in (self.list, *self.buttons.values()):
            widget.setVisible(bool(self._steps))

    def _add_button(self, dataset: Dataset) -> QPushButton:
        menu = QMenu(self)
        for kind, step in STEPS.items():
            action = menu.addAction(step.title, partial(self.add_asked.emit, kind))
            action.setEnabled(step.on_triangles or not dataset.is_grid)
        add_button = QPushButton("Add a step")
        add_button.setMenu(menu)
        return add_button

    def _edit(self) -> None:
        self.edit_asked.emit(self.list.currentRow())

    def _remove(self) -> None:
        steps = list(self._steps)
        del steps[self.list.currentRow()]
        self.steps_changed.emit(steps)

    def _move_up(self) -> None:
        steps = list(self._steps)
        position = self.list.currentRow()
        if position > 0:
            steps.insert(position - 1, steps.pop(position))
            self.steps_changed.emit(steps)
