"""Edit > Preferences."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QLineEdit, QWidget

from gui import theme
from gui.forms.fields import Field, Fields, choice
from gui.preferences import NUMBER_FORMATS, THEMES, preference, set_preference
from gui.widgets import across, button, down, label

CLUSTER = (
    "With the address of your team's Dask scheduler, such as tcp://name:8786, tuning trials and reserving segments "
    "run there, and their data is sent to it. Left empty, nothing leaves this computer."
)


class PreferencesDialog(QDialog):
    """Nothing changes until Save."""

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Preferences")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setMinimumWidth(440)
        self.basic = Fields()
        self._add_choice("theme", "Colours", "Light, dark, or as the system is.", THEMES)
        about_numbers = "How figures are shown and typed. Files are never read by this."
        self._add_choice("numbers", "Numbers", about_numbers, NUMBER_FORMATS)
        address = QLineEdit(preference("cluster"))
        self.basic.add("cluster", "Cluster address", CLUSTER, Field(address, address.text, address.textChanged))
        self.save_button = button("Save", self._save, "primary")
        buttons = across(None, button("Cancel", self.reject), self.save_button)
        self.setLayout(down(self.basic, label(CLUSTER, "quiet", wrap=True), None, buttons, margin=12))

    def _add_choice(self, name: str, title: str, about: str, choices: tuple[str, ...]) -> None:
        chosen = preference(name) or choices[0]
        self.basic.add(name, title, about, choice({text: text for text in choices}, chosen))

    def _save(self) -> None:
        for name, value in self.basic.values().items():
            set_preference(name, value.strip())
        theme.follow()
        self.accept()
