"""Ticking the premiums that are under review, where the premium is stated by cover."""

from collections.abc import Sequence
from dataclasses import replace

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QHeaderView

from engine.data.dataset import Dataset
from engine.prepare.cover_premiums import cover_shares
from gui.forms.column_list import ColumnList
from gui.forms.fields import Field


class PremiumList(ColumnList):
    """Each cover's premium with its share. The choice is automatic until a tick is changed."""

    def __init__(self, title: str, shares: dict[str, float], ticked: Sequence[str] | None) -> None:
        super().__init__(shares, ticked or (), title, most_rows=10)
        self._is_automatic = ticked is None
        self.setHeaderLabels([title, "Share"])
        self.header().setStretchLastSection(False)
        self.header().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        self.header().setSectionResizeMode(1, QHeaderView.ResizeMode.ResizeToContents)
        with QSignalBlocker(self):
            for name, share in shares.items():
                self.entries[name].setText(1, f"{share:.1%}")
                self.entries[name].setTextAlignment(1, Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self.itemChanged.connect(self._chosen)

    def _chosen(self) -> None:
        self._is_automatic = False

    def show_automatic(self, reviewed: Sequence[str]) -> None:
        """Tick those that the claims suggest, unless the analyst has chosen."""
        if self._is_automatic:
            with QSignalBlocker(self):
                for name, item in self.entries.items():
                    item.setCheckState(0, Qt.CheckState.Checked if name in reviewed else Qt.CheckState.Unchecked)

    def chosen(self) -> tuple[str, ...] | None:
        """None while it is automatic, as it is again with nothing ticked."""
        self._is_automatic = self._is_automatic or not self.ticked()
        return None if self._is_automatic else self.ticked()


def premiums_field(title: str, policies: Dataset, ticked: Sequence[str] | None) -> Field:
    """For the form of a join."""
    ticks = PremiumList(title, cover_shares(policies), ticked)
    return replace(ticks.as_field(), value=ticks.chosen)
