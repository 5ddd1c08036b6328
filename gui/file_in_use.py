"""What to offer when a file cannot be written, as it is open in another program."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QMessageBox, QWidget

from engine.core.files import FileInUse, free_name


def offer_another_name(parent: QWidget, error: FileInUse, write_to: Callable[[Path], object]) -> None:
    """`write_to` is called with the name that the user settles on, unless they cancel."""
    other = free_name(error.path)
    text = (
        f"{error.path.name} is open in Excel or another program, so it was not replaced.\n\n"
        "Save under another name in the same folder, or close it there and try again."
    )
    box = QMessageBox(QMessageBox.Icon.Warning, "File in use", text, QMessageBox.StandardButton.Cancel, parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    # A single ampersand would mark a shortcut.
    renamed = box.addButton(f"Save as {other.name.replace('&', '&&')}", QMessageBox.ButtonRole.AcceptRole)
    # The name may have been taken while the box was open.
    renamed.clicked.connect(lambda: write_to(free_name(error.path)))
    again = box.addButton("Try again", QMessageBox.ButtonRole.AcceptRole)
    again.clicked.connect(lambda: write_to(error.path))
    box.setDefaultButton(renamed)
    box.open()
