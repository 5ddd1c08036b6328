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


def _last_folder() -> Path:
    recent = recent_files()
    return recent[0].parent if recent else Path.home()


def ask_open(parent: QWidget, title: str, patterns: str = DATA_FILES) -> list[Path]:
    """The files that the user chooses, or none if they cancel."""
    filters = f"Supported files ({patterns});;All files (*)"
    names, _ = QFileDialog.getOpenFileNames(parent, title, str(_last_folder()), filters)
    return [Path(name) for name in names]


def _as_file_name(name: str) -> str:
    safe = "".join(letter if letter.isalnum() or letter in " -_" else " " for letter in name)
    return " ".join(safe.split())


def ask_save(parent: QWidget, title: str, name: str, kinds: dict[str, str]) -> Path | None:
    """Where to write, or None if the user cancels. `kinds` maps each suffix to what it is called, the usual first."""
    usual_suffix = next(iter(kinds))
    suffixes = {f"{kind} (*{suffix})": suffix for suffix, kind in kinds.items()}
    suggestion = _last_folder() / f"{_as_file_name(name)}{usual_suffix}"
    chosen, chosen_filter = QFileDialog.getSaveFileName(parent, title, str(suggestion), ";;".join(suffixes))
    if not chosen:
        return None
    if Path(chosen).suffix.lower() in kinds:
        return Path(chosen)
    path = Path(chosen + suffixes.get(chosen_filter, usual_suffix))
    # The dialog asked about the name without its suffix.
    if path.exists() and QMessageBox.question(parent, title, f"Replace {path.name}?") != Answer.Yes:
        return None
    return path
