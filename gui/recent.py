"""The files opened lately, kept between launches."""

from pathlib import Path

from PySide6.QtCore import QSettings

MOST_RECENT = 8


def recent_files() -> list[Path]:
    """Newest first."""
    return [Path(line) for line in str(QSettings().value("recent", "")).splitlines()]


def remember(path: Path) -> None:
    """Put a file at the head of the list."""
    paths = list(dict.fromkeys([path.absolute(), *recent_files()]))[:MOST_RECENT]
    QSettings().setValue("recent", "\n".join(map(str, paths)))
