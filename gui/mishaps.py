"""An unexpected error: a calm message, and a log that holds no policy data."""

import platform
import traceback
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from engine import VERSION
from gui.recovery import own_folder

MESSAGE = "Something unexpected went wrong. Your data and earlier results are unharmed."


def _trace(error: BaseException) -> str:
    """Its kind and where it arose. Its message is left out, as that can quote a cell, a level or a file."""
    frames = traceback.extract_tb(error.__traceback__)
    lines = [f"  {'/'.join(Path(own.filename).parts[-2:])}:{own.lineno} in {own.name}" for own in frames]
    return "\n".join([*([_trace(error.__cause__)] if error.__cause__ else []), type(error).__name__, *lines])


def logged(error: BaseException) -> tuple[str, str]:
    """What to tell the user, and the details."""
    details = f"{datetime.now():%Y-%m-%d %H:%M:%S} Lossworks {VERSION} on {platform.platform()}\n{_trace(error)}\n"
    with suppress(OSError), (path := own_folder("logs") / "errors.log").open("a", encoding="utf-8") as log:
        log.write(details + "\n")
        return f"{MESSAGE}\n\nTo report it, send {path}, which holds none of your data.", details
    return MESSAGE, details
