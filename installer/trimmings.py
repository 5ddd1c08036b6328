"""Writes the icons and the licence notices into a folder. It runs in the environment that is to be frozen."""

import platform
import re
import sys
import sysconfig
from importlib.metadata import Distribution, distributions
from pathlib import Path

from PySide6.QtCore import QSize
from PySide6.QtGui import QImageReader

HERE = Path(__file__).resolve().parent
# Only the build uses these.
NOT_BUNDLED = {"altgraph", "macholib", "pefile", "pillow", "pywin32-ctypes"}
QT = """Lossworks uses Qt and PySide6, copyright The Qt Company Ltd and other contributors, unmodified and under the GNU
Lesser General Public License, version 3. They are separate shared libraries in the PySide6 folder, which you may
replace with your own builds. Their source is at https://download.qt.io/official_releases/, and the notices of the
third-party code inside them are at https://doc.qt.io/qt-6/licenses-used-in-qt.html."""


def write_icons(folder: Path) -> None:
    from PIL import Image

    reader = QImageReader(str(HERE.parent / "resources" / "icon.svg"))
    reader.setScaledSize(QSize(1024, 1024))
    reader.read().save(str(folder / "icon.png"))
    for name in ("icon.ico", "icon.icns"):
        Image.open(folder / "icon.png").save(folder / name)


def _notice(package: Distribution) -> str:
    files = [
        file
        for file in package.files or ()
        if re.match(r"(?i)licen[cs]e|copying|notice", file.name) or "licenses" in file.parts
    ]
    texts = [file.read_binary().decode(errors="replace") for file in files if file.suffix not in (".py", ".pyc")]
    stated = package.metadata.get_all("License-Expression") or package.metadata.get_all("License") or []
    return "\n\n".join(dict.fromkeys(texts or stated))


def python_licence(folders: list[Path]) -> str:
    """Empty if none of the folders has it. conda's Python calls it LICENSE_PYTHON.txt."""
    files = [file for folder in folders for file in sorted(folder.glob("LICENSE*")) if file.is_file()]
    return files[0].read_text(encoding="utf-8") if files else ""


def write_notices(folder: Path) -> None:
    python_folders = [Path(sysconfig.get_path("stdlib")), Path(sys.base_prefix)]
    notices = {
        "Lossworks": (HERE.parent / "LICENSE").read_text(encoding="utf-8"),
        "Qt": "\n\n".join(
            [QT, *(file.read_text(encoding="utf-8") for file in sorted((HERE / "licences").iterdir(), reverse=True))]
        ),
        f"Python {platform.python_version()}": python_licence(python_folders),
    }
    for package in sorted(distributions(), key=lambda package: package.name.lower()):
        if package.name.lower() not in NOT_BUNDLED:
            notices[f"{package.name} {package.version}"] = _notice(package)
    if missing := [name for name, text in notices.items() if not text]:
        sys.exit(f"No licence was found for {', '.join(missing)}.")
    parts = (f"{'=' * 79}\n{name}\n{'=' * 79}\n\n{text}\n\n" for name, text in notices.items())
    (folder / "NOTICES.txt").write_text("".join(parts), encoding="utf-8")


if __name__ == "__main__":
    write_icons(Path(sys.argv[1]))
    write_notices(Path(sys.argv[1]))
