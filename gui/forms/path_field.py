"""The field for an option that names another file or project."""

from PySide6.QtWidgets import QHBoxLayout, QLineEdit, QToolButton, QWidget

from gui.dialogs import ask_open
from gui.forms.fields import Field
from gui.forms.schema import Setting


def path_field(setting: Setting, value: str | None, patterns: str, when_empty: str) -> Field:
    """Its path, with a button that finds it."""
    path = QLineEdit(value or "", placeholderText=when_empty)
    path.setAccessibleName(setting.title)
    browse = QToolButton()
    browse.setText("…")
    browse.setAccessibleName(f"Choose {setting.title.lower()}")
    widget = QWidget()
    widget.setFocusProxy(path)
    row = QHBoxLayout(widget)
    row.setContentsMargins(0, 0, 0, 0)
    row.addWidget(path)
    row.addWidget(browse)

    def choose() -> None:
        chosen = ask_open(widget, setting.title, patterns)
        if chosen:
            path.setText(str(chosen[0]))

    browse.clicked.connect(choose)
    return Field(widget, lambda: path.text().strip() or None, path.textChanged)
