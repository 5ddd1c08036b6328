"""What the empty window offers: Open, the samples and recent files."""

from collections.abc import Callable
from datetime import datetime
from functools import partial
from pathlib import Path

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QWidget

from engine import SAMPLES
from gui.recent import recent_files
from gui.recovery import abandoned
from gui.widgets import Slot, across, button, down, holding, label

MOST_RECOVERIES = 3
SAMPLE_CLOSE = "Sample quarterly close"
SAMPLE_REVIEW = "Sample rate review"


class Welcome(QWidget):
    """Shown while the project has no data. It also offers any work that a crash left behind."""

    def __init__(
        self,
        choose: Callable[[], None],
        open_sample: Callable[[str], None],
        open_sample_close: Callable[[], None],
        open_sample_review: Callable[[], None],
        open_path: Callable[[Path], None],
        recover: Callable[[Path], None],
    ) -> None:
        super().__init__()
        self.samples = [button(name, partial(open_sample, name), "link") for name in SAMPLES]
        self.samples.append(button(SAMPLE_REVIEW, open_sample_review, "link"))
        self.samples.append(button(SAMPLE_CLOSE, open_sample_close, "link"))
        lists = across(down(label("Try a sample", "section"), *self.samples, None))
        self._open_path = open_path
        self.recent = Slot()
        lists.addWidget(self.recent)
        column = down(
            label("Lossworks", "title"),
            label("Open a policy file or a loss triangle from Excel or CSV, or drop one here.", "quiet"),
        )
        for part in (across(button("Open a file…", choose, "primary"), None), lists):
            column.addSpacing(22)
            column.addLayout(part)
        self.recoveries = []
        for path in abandoned()[:MOST_RECOVERIES]:
            when = datetime.fromtimestamp(path.stat().st_mtime)
            offer = button(f"Recover the unsaved work of {when:%d %B, %H:%M}", partial(recover, path), "link")
            offer.clicked.connect(offer.hide)
            column.addWidget(offer)
            self.recoveries.append(offer)
        self.setLayout(across(None, down(None, column, None, None), None))

    def showEvent(self, event: QShowEvent) -> None:
        """Files are opened and saved while the page is out of sight."""
        links = [button(path.name, partial(self._open_path, path), "link") for path in recent_files()]
        self.recent.put(holding(down(label("Recent", "section"), *links, None)) if links else None)
