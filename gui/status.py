"""The status bar: what is selected, what the engine is doing, and Cancel."""

from PySide6.QtWidgets import QProgressBar, QStatusBar

from gui.engine_thread import Engine
from gui.widgets import button, label


class StatusBar(QStatusBar):
    def __init__(self, engine: Engine) -> None:
        super().__init__()
        self.engine = engine
        self.about, self.activity = label(look="quiet"), label()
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
        self._show_queue()

    def _show_queue(self) -> None:
        jobs = self.engine.queued or self.engine.jobs
        self.activity.setVisible(bool(jobs))
        self.bar.setVisible(bool(jobs))
        self.cancel.setVisible(bool(self.engine.queued))
        if jobs:
            self._show_progress(jobs[0].title, None)

    def _show_progress(self, text: str, done: float | None) -> None:
        waiting = len(self.engine.queued) - 1
        self.activity.setText(text[:90] + (f"  ({waiting} waiting)" if waiting > 0 else ""))
        self.bar.setRange(0, 0 if done is None else 100)
        self.bar.setValue(round(100 * (done or 0)))
