"""Asking for a file, or for an answer."""

from html import escape
from pathlib import Path

from PySide6.QtWidgets import QFileDialog, QMessageBox, QWidget

from gui.recent import recent_files

DATA_FILES = "*.csv *.tsv *.txt *.gz *.parquet *.xlsx *.xlsm *.xls *.xlsb *.ods"
Answer = QMessageBox.StandardButton


def ask(parent: QWidget, title: str, question: str, answers: Answer) -> Answer:
    """Cancel is always offered. A name in the question is never taken for markup."""
    text = f'<p style="white-space: pre-wrap">{escape(question)}</p>'
    return QMessageBox.question(parent, title, text, answers | Answer.Cancel)


def _folder() -> Path:
    return next((path.parent for path in recent_files()), Path.home())


def ask_open(parent: QWidget, title: str, patterns: str = DATA_FILES) -> list[Path]:
    names, _ = QFileDialog.getOpenFileNames(
        parent, title, str(_folder()), f"Supported files ({patterns});;All files (*)"
    )
    return [Path(name) for name in names]


def ask_save(parent: QWidget, title: str, name: str, kinds: dict[str, str]) -> Path | None:
    """`kinds` maps each suffix to what it is called."""
    filters = {f"{about} (*{suffix})": suffix for suffix, about in kinds.items()}
    stem = "".join(letter if letter.isalnum() or letter in " -_" else " " for letter in name)
    suggestion = _folder() / f"{' '.join(stem.split())}{next(iter(kinds))}"
    chosen, kind = QFileDialog.getSaveFileName(parent, title, str(suggestion), ";;".join(filters))
    if not chosen or Path(chosen).suffix.lower() in kinds:
        return Path(chosen) if chosen else None
    path = Path(chosen + filters.get(kind, next(iter(kinds))))
    # The dialog asked about the name without its suffix.
    if path.exists() and QMessageBox.question(parent, title, f"Replace {path.name}?") != QMessageBox.StandardButton.Yes:
        return None
    return path
