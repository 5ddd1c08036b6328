"""Light and dark colours."""

from typing import cast

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QIcon, QPalette
from PySide6.QtWidgets import QApplication

from engine import RESOURCES
from gui.preferences import preference

PROJECTED = QColor(230, 159, 0, 50)
Role = QPalette.ColorRole

# Light, then dark.
COLOURS = {
    (Role.Window,): ("#F4F6F8", "#22262B"),
    (Role.Base, Role.ToolTipBase): ("#FFFFFF", "#191C20"),
    (Role.AlternateBase,): ("#F3F6F9", "#20242A"),
    (Role.Button,): ("#FBFCFD", "#30353C"),
    (Role.Text, Role.WindowText, Role.ButtonText, Role.ToolTipText): ("#1C2530", "#E3E7EC"),
    (Role.PlaceholderText,): ("#5F6B78", "#9AA4B0"),
    (Role.Mid,): ("#CDD3DA", "#414851"),
    (Role.Highlight,): ("#0072B2", "#1D6FA3"),
    (Role.HighlightedText,): ("#FFFFFF", "#FFFFFF"),
    (Role.Link,): ("#0067A2", "#6CC0F0"),
}


def apply(app: QApplication) -> None:
    app.setStyle("Fusion")
    app.setWindowIcon(QIcon(str(RESOURCES / "icon.svg")))
    follow()
    app.styleHints().colorSchemeChanged.connect(lambda _: follow())


def follow() -> None:
    """Take the colours that the user chose, or else the system's."""
    app, chosen = cast(QApplication, QApplication.instance()), preference("theme")
    dark = chosen == "Dark" or (chosen != "Light" and app.styleHints().colorScheme() == Qt.ColorScheme.Dark)
    palette = QPalette(QColor(COLOURS[(Role.Button,)][dark]))
    for roles, pair in COLOURS.items():
        for role in roles:
            palette.setColor(role, QColor(pair[dark]))
    for role in (Role.Text, Role.WindowText, Role.ButtonText):
        palette.setColor(QPalette.ColorGroup.Disabled, role, QColor("#8A939E"))
    app.setPalette(palette)
    app.setStyleSheet((RESOURCES / "style.qss").read_text(encoding="utf-8"))


def colour(role: QPalette.ColorRole) -> QColor:
    return QApplication.palette().color(role)


def ink(name: str) -> QColor:
    """One of the charts' colours, lightened where it would sink into a dark ground."""
    own = QColor(name)
    if colour(Role.Base).lightness() < 128:
        own.setHslF(own.hslHueF(), own.hslSaturationF() * 0.85, max(own.lightnessF(), 0.58))
    return own


def thickness(points: float) -> float:
    """pyqtgraph's pens count the screen's own pixels, which at 200% would halve them."""
    return points * QApplication.primaryScreen().devicePixelRatio()
