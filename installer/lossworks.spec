# What PyInstaller freezes, and what it leaves out. build.py runs it.
import re
import sys
from pathlib import Path

from PyInstaller.utils.hooks import collect_submodules, copy_metadata

ROOT = Path(SPECPATH).parent
sys.path.insert(0, str(ROOT))

from engine import VERSION
from engine.export.outline import LIBRARIES

UNUSED_MODULES = [
    "tkinter", "readline", "curses", "sqlite3", "PIL", "setuptools", "pydoc_data", "pyqtgraph.examples",
    "pyqtgraph.opengl", "pyarrow.flight", "pyarrow.substrait", "pyarrow.tests", "pyarrow.cuda", "pyarrow.orc",
    "pyarrow._orc", "pyarrow._azurefs", "pyarrow._gcsfs", "pyarrow._s3fs", "pyarrow._hdfs",
    "pyarrow._flight", "pyarrow._substrait", "PySide6.QtNetwork", "PySide6.QtDBus",
    "PySide6.QtQml", "PySide6.QtQuick", "numba.np.ufunc.tbbpool", "numba.np.ufunc.omppool",
]
UNUSED_FILES = (
    r"Qt6(Quick|Qml|Pdf|VirtualKeyboard|Network|EglF|WlShell|Wayland)|opengl32sw|PySide6/(Qt/)?translations"
    r"|plugins/(tls|network|generic|egl|wayland|xcbgl|platforminputcontexts/.*virtual|platformthemes/.*gtk)"
    r"|platforms/(lib)?q(eglfs|linuxfb|minimal|vnc|vkkhr|wayland|direct2d)|imageformats/(lib)?q(?!svg)"
    r"|arrow_(python_)?(flight|azure|gcs|s3)|pyarrow/(include|includes|src|tests)/|sklearn/datasets/|\.(pxd|pyx|pxi|h)$"
)

found = Analysis(
    [str(ROOT / "main.py")],
    pathex=[str(ROOT)],
    hiddenimports=[*collect_submodules("engine"), *collect_submodules("gui")],
    datas=[
        (str(ROOT / "resources"), "resources"),
        (str(ROOT / "build" / "kernels"), "kernels"),
        (str(ROOT / "build" / "NOTICES.txt"), "."),
        *(entry for library in LIBRARIES for entry in copy_metadata(library)),
    ],
    excludes=UNUSED_MODULES,
    runtime_hooks=[str(ROOT / "installer" / "frozen_start.py")],
)
if sys.platform == "linux":
    # The package depends on the system's own, which then get its security updates.
    found.exclude_system_libraries(list_of_exceptions=["libpython*"])
binaries, datas = (
    [entry for entry in files if not re.search(UNUSED_FILES, Path(entry[0]).as_posix())] for files in (found.binaries, found.datas)
)
modules = PYZ(found.pure)


def program(name, console):
    icon = {"win32": "icon.ico", "darwin": "icon.icns"}.get(sys.platform)
    return EXE(modules, found.scripts, exclude_binaries=True, name=name, console=console, icon=icon and str(ROOT / "build" / icon))


# Windows needs a second program for a window without a console. Its file names ignore case.
programs = [program("lossworks", console=sys.platform != "darwin")]
programs += [program("lossworks-window", console=False)] if sys.platform == "win32" else []
folder = COLLECT(*programs, binaries, datas, name="lossworks")

if sys.platform == "darwin":
    project = {"CFBundleTypeName": "Lossworks project", "CFBundleTypeExtensions": ["lossworks"], "CFBundleTypeRole": "Editor"}
    BUNDLE(
        folder,
        name="Lossworks.app",
        icon=str(ROOT / "build" / "icon.icns"),
        bundle_identifier="org.lossworks.Lossworks",
        version=VERSION,
        info_plist={"NSHighResolutionCapable": True, "CFBundleDocumentTypes": [project]},
    )
