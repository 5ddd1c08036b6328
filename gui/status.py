"""The status bar: what is selected, what the engine is doing, and Cancel."""

from PySide6.QtWidgets import QProgressBar, QStatusBar

from gui.engine_thread import Engine
from gui.widgets import button, label

REMARK_MS = 8000
LONGEST_ACTIVITY = 90


class StatusBar(QStatusBar):
    """Follows the engine's queue."""

    def __init__(self, engine: Engine) -> None:
        super().__init__()
        self._engine = engine
        self.about = label(look="quiet")
        self.activity = label()
        self.bar = QProgressBar()
        self.bar.setFixedSize(160, 12)
        self.bar.setTextVisible(False)
        self.cancel = button("Cancel", engine.cancel)
        self.cancel.setShortcut("Esc")
        self.setMinimumHeight(self.cancel.sizeHint().height() + 6)
        self.setContentsMargins(8, 0, 0, 0)
        self.addWidget(self.about)
        for widget in (self.activity, self.bar, self.cancel):
            self.addPermanentWidget(widget)
        engine.changed.connect(self._show_queue)
        engine.progressed.connect(self._show_progress)
        engine.remarked.connect(self._show_remark)
        self._show_queue()

    def _show_remark(self, text: str) -> None:
        self.showMessage(text, REMARK_MS)

    def _show_queue(self) -> None:
        jobs = self._engine.queued or self._engine.jobs
        self.activity.setVisible(bool(jobs))
        self.bar.setVisible(bool(jobs))
        self.cancel.setVisible(bool(self._engine.queued))
        if jobs:
            self._show_progress(jobs[0].title, None)

    def _show_progress(self, text: str, done: float | None) -> None:
        activity = text[:LONGEST_ACTIVITY]
        waiting = len(self._engine.queued) - 1
        if waiting > 0:
            activity += f"  ({waiting} waiting)"
        self.activity.setText(activity)
        if done is None:
            # An empty range makes the bar sweep to and fro.
            self.bar.setRange(0, 0)
        else:
            self.bar.setRange(0, 100)
            self.bar.setValue(round(100 * done))
