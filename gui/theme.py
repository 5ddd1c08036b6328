"""Light and dark colours."""

from functools import cache
from typing import NamedTuple, cast

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QFont, QIcon, QPalette, QPen
from PySide6.QtWidgets import QApplication

from engine import RESOURCES
from gui.preferences import preference

PROJECTED = QColor(230, 159, 0, 50)
Role = QPalette.ColorRole


class Shades(NamedTuple):
    """A colour in each of the two themes."""

    light: str
    dark: str

    def chosen(self, dark: bool) -> QColor:
        """The one for a theme."""
        return QColor(self.dark if dark else self.light)


COLOURS = {
    (Role.Window,): Shades("#F4F6F8", "#22262B"),
    (Role.Base, Role.ToolTipBase): Shades("#FFFFFF", "#191C20"),
    (Role.AlternateBase,): Shades("#F3F6F9", "#20242A"),
    (Role.Button,): Shades("#FBFCFD", "#30353C"),
    (Role.Text, Role.WindowText, Role.ButtonText, Role.ToolTipText): Shades("#1C2530", "#E3E7EC"),
    (Role.PlaceholderText,): Shades("#5F6B78", "#9AA4B0"),
    (Role.Mid,): Shades("#CDD3DA", "#414851"),
    (Role.Highlight,): Shades("#0072B2", "#1D6FA3"),
    (Role.HighlightedText,): Shades("#FFFFFF", "#FFFFFF"),
    (Role.Link,): Shades("#0067A2", "#6CC0F0"),
}
DISABLED = "#8A939E"
# Blue on blue is how actuaries mark the inputs of a spreadsheet.
INPUT_FILL = Shades("#E8F3FB", "#17324A")
INPUT_INK = Shades("#0000C0", "#9FD3FF")
INPUT_EDGE = Shades("#8DBBDD", "#3D6C93")
REFUSED_FILL = Shades("#FBE3DD", "#4A211B")
REFUSED_INK = Shades("#B3260C", "#FFAB99")
CHANGED_MARK = Shades("#D55E00", "#F5A142")


def apply(app: QApplication) -> None:
    """Style the application, and keep it in step with the system's theme."""
    app.setStyle("Fusion")
    app.setWindowIcon(QIcon(str(RESOURCES / "icon.svg")))
    follow()
    app.styleHints().colorSchemeChanged.connect(lambda _: follow())


def follow() -> None:
    """Take the colours that the user chose, or else the system's."""
    app = cast(QApplication, QApplication.instance())
    chosen = preference("theme")
    dark = chosen == "Dark" or (chosen != "Light" and app.styleHints().colorScheme() == Qt.ColorScheme.Dark)
    palette = QPalette(COLOURS[(Role.Button,)].chosen(dark))
    for roles, shades in COLOURS.items():
        for role in roles:
            palette.setColor(role, shades.chosen(dark))
    for role in (Role.Text, Role.WindowText, Role.ButtonText):
        palette.setColor(QPalette.ColorGroup.Disabled, role, QColor(DISABLED))
    app.setPalette(palette)
    app.setStyleSheet((RESOURCES / "style.qss").read_text(encoding="utf-8"))


def colour(role: QPalette.ColorRole) -> QColor:
    """One of the current theme's colours."""
    return QApplication.palette().color(role)


def is_dark() -> bool:
    """Whether the dark theme is showing."""
    return colour(Role.Base).lightness() < 128


def shade(shades: Shades) -> QColor:
    """The one for the current theme."""
    return shades.chosen(is_dark())


@cache
def font(bold: bool = False, italic: bool = False, struck: bool = False) -> QFont:
    """A variation on whatever font a table has."""
    variation = QFont()
    variation.setBold(bold)
    variation.setItalic(italic)
    variation.setStrikeOut(struck)
    return variation


def ink(name: str) -> QColor:
    """One of the charts' colours, lightened where it would sink into a dark ground."""
    shade = QColor(name)
    if is_dark():
        shade.setHslF(shade.hslHueF(), shade.hslSaturationF() * 0.85, max(shade.lightnessF(), 0.58))
    return shade


def pen(shade: QColor | str, width: float) -> QPen:
    """A pen for a chart. Those count the screen's own pixels, which at 200% would halve their width."""
    drawn = QPen(QColor(shade), width * QApplication.primaryScreen().devicePixelRatio())
    drawn.setCosmetic(True)
    if drawn.widthF() > 4:
        # Or the joints of a wide curve show as notches.
        drawn.setCapStyle(Qt.PenCapStyle.RoundCap)
    return drawn
