"""The files opened lately, kept between launches."""

from pathlib import Path

from PySide6.QtCore import QSettings

MOST_RECENT = 8
MOST_RUNS = 200


def recent_files() -> list[Path]:
    """Newest first."""
    return [Path(line) for line in str(QSettings().value("recent", "")).splitlines()]


def remember(path: Path) -> None:
    """Put a file at the head of the list."""
    paths = list(dict.fromkeys([path.absolute(), *recent_files()]))[:MOST_RECENT]
    QSettings().setValue("recent", "\n".join(map(str, paths)))


def runs_saved_on() -> list[str]:
    """The ids of the runs that were selected at the latest saves, newest first."""
    return str(QSettings().value("saved_on", "")).split()


def remember_run(run_id: str) -> None:
    """Note the run that a project is being saved on."""
    run_ids = list(dict.fromkeys([run_id, *runs_saved_on()]))[:MOST_RUNS]
    QSettings().setValue("saved_on", " ".join(run_ids))
