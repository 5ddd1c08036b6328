"""The field for an option that names another project."""

from PySide6.QtWidgets import QHBoxLayout, QLineEdit, QToolButton, QWidget

from gui.dialogs import ask_open
from gui.forms.fields import Field
from gui.forms.schema import Setting


def project_field(setting: Setting, value: str | None) -> Field:
    """Its path, with a button that finds it. Empty is automatic."""
    path = QLineEdit(value or "", placeholderText="This project")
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
        chosen = ask_open(widget, setting.title, "*.lossworks")
        if chosen:
            path.setText(str(chosen[0]))

    browse.clicked.connect(choose)
    return Field(widget, lambda: path.text().strip() or None, path.textChanged)
