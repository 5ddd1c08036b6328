"""One of each action, joined to the others that it needs."""

from PySide6.QtWidgets import QWidget

from gui.actions.autosaving import Autosaving
from gui.actions.booking import Booking
from gui.actions.editing import Editing
from gui.actions.exports import Exports
from gui.actions.files import Files
from gui.actions.fitting import Fitting
from gui.actions.importing import Importing
from gui.actions.new_close import NewCloses
from gui.actions.new_review import NewReviews
from gui.actions.preparing import Preparing
from gui.actions.refreshing import Refreshing
from gui.actions.saving import Saving
from gui.actions.scoring import Scoring
from gui.actions.starting import Starting
from gui.engine_thread import Engine
from gui.state import State


class Toolbox:
    """The menus and the panes call these. No action is given the toolbox."""

    def __init__(self, state: State, engine: Engine, parent: QWidget) -> None:
        self.refreshing = Refreshing(state, engine, parent)
        self.fitting = Fitting(state, engine, self.refreshing)
        self.starting = Starting(state, engine, self.fitting)
        self.new_closes = NewCloses(state, engine, parent, self.fitting)
        self.new_reviews = NewReviews(state, engine, parent, self.refreshing)
        self.editing = Editing(state, parent, self.refreshing)
        self.preparing = Preparing(state, engine, parent, self.refreshing)
        self.importing = Importing(state, engine, parent, self.refreshing, self.new_reviews)
        self.scoring = Scoring(state, engine, parent, self.refreshing)
        self.exports = Exports(state, engine, parent, self.refreshing)
        self.booking = Booking(state, engine, parent, self.refreshing)
        self.saving = Saving(state, engine, parent)
        self.autosaving = Autosaving(state, engine)
        self.files = Files(
            state,
            engine,
            parent,
            saving=self.saving,
            autosaving=self.autosaving,
            importing=self.importing,
            fitting=self.fitting,
            new_reviews=self.new_reviews,
        )
