"""What the empty window offers: Open, the samples and recent files."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QWidget

from engine import SAMPLES
from gui.recent import recent_files
from gui.widgets import across, button, down, label


class Welcome(QWidget):
    def __init__(
        self, choose: Callable[[], None], open_sample: Callable[[str], None], open_path: Callable[[Path], None]
    ) -> None:
        super().__init__()
        self.samples = [button(name, partial(open_sample, name), "link") for name in SAMPLES]
        lists = across(down(label("Try a sample", "section"), *self.samples, None))
        if recent := [button(path.name, partial(open_path, path), "link") for path in recent_files()]:
            lists.addLayout(down(label("Recent", "section"), *recent, None))
        column = down(
            label("Lossworks", "title"),
            label("Open a policy file or a loss triangle from Excel or CSV, or drop one here.", "quiet"),
        )
        for part in (across(button("Open a file…", choose, "primary"), None), lists):
            column.addSpacing(22)
            column.addLayout(part)
        self.setLayout(across(None, down(None, column, None, None), None))
