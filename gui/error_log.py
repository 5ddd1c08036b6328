"""An unexpected error: a calm message, and a log that holds no policy data."""

import platform
import traceback
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from engine import VERSION
from gui.recovery import app_folder

MESSAGE = "Something unexpected went wrong. Your data and earlier results are unharmed."


@dataclass(frozen=True)
class LoggedError:
    """What to tell the user, and the details that they can ask for."""

    message: str
    details: str


def _trace(error: BaseException) -> list[str]:
    """Its kind and where it arose. Its message is left out, as that can quote a cell, a level or a file."""
    lines = _trace(error.__cause__) if error.__cause__ else []
    lines.append(type(error).__name__)
    for frame in traceback.extract_tb(error.__traceback__):
        folder_and_file = "/".join(Path(frame.filename).parts[-2:])
        lines.append(f"  {folder_and_file}:{frame.lineno} in {frame.name}")
    return lines


def log_error(error: BaseException) -> LoggedError:
    """Add the error to the log, if the log can be written."""
    heading = f"{datetime.now():%Y-%m-%d %H:%M:%S} Lossworks {VERSION} on {platform.platform()}"
    details = "\n".join([heading, *_trace(error), ""])
    try:
        path = app_folder("logs") / "errors.log"
        with path.open("a", encoding="utf-8") as log:
            log.write(details + "\n")
    except OSError:
        return LoggedError(message=MESSAGE, details=details)
    message = f"{MESSAGE}\n\nTo report it, send {path}, which holds none of your data."
    return LoggedError(message=message, details=details)
