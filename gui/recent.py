"""The files opened lately, kept between launches."""

from pathlib import Path

from PySide6.QtCore import QSettings

MOST = 8


def recent_files() -> list[Path]:
    return [Path(line) for line in str(QSettings().value("recent", "")).splitlines()]


def remember(path: Path) -> None:
    paths = list(dict.fromkeys([path.absolute(), *recent_files()]))[:MOST]
    QSettings().setValue("recent", "\n".join(map(str, paths)))
