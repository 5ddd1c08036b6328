"""Installs, uses, upgrades and uninstalls the Windows packages: `python -m installer.check_windows DIST FOLDER`.

It is for a machine or a Wine prefix that will be thrown away, and refuses one on which Lossworks has been used.
"""

import argparse
import ctypes
import json
import os
import shutil
import subprocess
import sys
import time
import winreg
import zipfile
from pathlib import Path

from installer.excel_hold import held_by_excel
from installer.smoke import WINDOW_SECONDS, Figures, Program, check_command_line, require, run_everything, window_on

assert sys.platform == "win32"
INSTALLED = Path(os.environ["LOCALAPPDATA"], "Programs", "Lossworks")
COMMAND = INSTALLED / "lossworks.exe"
WINDOW = INSTALLED / "lossworks-window.exe"
USER_FOLDER = Path(os.environ["LOCALAPPDATA"], "Lossworks")
AUTOSAVE = USER_FOLDER / "Lossworks" / "autosave" / "unsaved.lossworks"
TOLERANCE = 1e-6
WM_CLOSE = 0x10


def user_path() -> str:
    with winreg.OpenKey(winreg.HKEY_CURRENT_USER, "Environment") as key:
        try:
            return str(winreg.QueryValueEx(key, "Path")[0])
        except FileNotFoundError:
            return ""


def lengthen_user_path() -> str:
    """Make it longer than a string of NSIS, with a variable that must stay unexpanded."""
    path = user_path() + "".join(rf";%USERPROFILE%\tool {number}" for number in range(60))
    with winreg.CreateKey(winreg.HKEY_CURRENT_USER, "Environment") as key:
        winreg.SetValueEx(key, "Path", 0, winreg.REG_EXPAND_SZ, path)
    return path


def installed_files() -> list[Path]:
    return sorted(INSTALLED.rglob("*"))


def install(setup: Path) -> int:
    return subprocess.call([setup, "/S"])


def uninstall(switches: str = "") -> int:
    """Started as Windows starts it, the uninstaller hands over to a copy of itself, and gives no exit code."""
    shutil.copy(INSTALLED / "uninstall-lossworks.exe", "uninstaller.exe")
    return subprocess.call(f"uninstaller.exe /S {switches} _?={INSTALLED}")


def _window_of(process: int) -> int:
    """Its visible window, or 0."""
    user32 = ctypes.WinDLL("user32")
    owner = ctypes.c_ulong()
    window = 0
    while window := user32.FindWindowExW(None, window, None, None):
        user32.GetWindowThreadProcessId(window, ctypes.byref(owner))
        if owner.value == process and user32.IsWindowVisible(window):
            break
    return window


def seconds_to_window() -> float:
    """From launch until the window is on the screen. It is then closed as a user closes it."""
    start = time.monotonic()
    process = subprocess.Popen([WINDOW])
    while not (window := _window_of(process.pid)):
        if process.poll() is not None or time.monotonic() - start > WINDOW_SECONDS:
            process.kill()
            sys.exit("FAILED: no window appeared.")
        time.sleep(0.01)
    seconds = time.monotonic() - start
    ctypes.WinDLL("user32").PostMessageW(window, WM_CLOSE, 0, 0)
    if process.wait(WINDOW_SECONDS):
        sys.exit(f"FAILED: the window closed with the code {process.returncode}.")
    return seconds


def compare(figures: Figures, others: Figures) -> None:
    """A difference is relative to the figure, or absolute where that is below 1."""
    unmatched = sorted(figures.keys() ^ others.keys())
    require(not unmatched, " ".join([f"Linux gives the same {len(figures):,} figures", *unmatched[:10]]))
    differences = {place: abs(figures[place] - other) / max(abs(other), 1) for place, other in others.items()}
    worst = max(differences, key=differences.__getitem__)
    require(
        differences[worst] < TOLERANCE, f"the largest difference from Linux is {differences[worst]:.1e}, in {worst}"
    )


def check_batch_file() -> None:
    Path("twice.bat").write_text("@lossworks --version\n@lossworks --version\n", encoding="ascii")
    environment = os.environ | {"PATH": os.path.expandvars(f"%PATH%;{user_path()}")}
    versions = subprocess.check_output("twice.bat", shell=True, env=environment).split()
    require(len(versions) == 2, "a batch file finds lossworks, and goes on after it")


def check_open_in_excel(program: Program) -> None:
    program.output("run", "glm.toml", "--excel", "held.xlsx")
    before = Path("held.xlsx").read_bytes()
    with held_by_excel(Path("held.xlsx")), held_by_excel(Path("portfolio.csv")):
        refusal = subprocess.run([COMMAND, "run", "glm.toml", "--excel", "held.xlsx"], capture_output=True)
        is_unchanged = Path("held.xlsx").read_bytes() == before
        require(b"held (2).xlsx" in refusal.stderr and is_unchanged, "for a workbook in Excel, another name is offered")
        program.output("run", "glm.toml", "--excel", "held (2).xlsx")
        require(Path("held (2).xlsx").exists(), "data that is open in Excel is read")


def check_refusals(setup: Path) -> None:
    """With either program running, neither an install nor an uninstall may touch anything."""
    before = installed_files()
    for program in (WINDOW, COMMAND):
        with window_on([str(program)], "glm.toml"):
            were_refused = install(setup) != 0 and uninstall() != 0
        require(were_refused and installed_files() == before, "meanwhile an install and an uninstall changed nothing")


def check_upgrade(setup: Path, long_path: str) -> None:
    before = installed_files()
    (INSTALLED / "_internal" / "from_an_older_version.dll").touch()
    require(install(setup) == 0 and installed_files() == before, "an upgrade replaces the old files")
    require(user_path() == f"{INSTALLED};{long_path}", "the path is whole, and names Lossworks once")


def check_uninstall(setup: Path, long_path: str) -> None:
    AUTOSAVE.parent.mkdir(parents=True, exist_ok=True)
    AUTOSAVE.touch()
    require(uninstall() == 0 and not INSTALLED.exists(), "the uninstaller removes the program")
    require(user_path() == long_path, "the path is as it was")
    require(AUTOSAVE.exists(), "unsaved work is kept where nobody can be asked")
    install(setup)
    require(uninstall("/PURGE") == 0 and not USER_FOLDER.exists(), "/PURGE leaves no data behind")


def check_portable(portable: Path) -> None:
    folder = Path("Mój dysk (2)").absolute()
    with zipfile.ZipFile(portable) as archive:
        archive.extractall(folder)
    program = Program([str(folder / "Lossworks" / COMMAND.name)])
    print("From the portable zip:")
    check_command_line(program)
    with window_on([str(folder / "Lossworks" / WINDOW.name)], "next_close.toml"):
        pass


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dist", type=Path, help="where the packages are")
    parser.add_argument("folder", type=Path, help="where to work")
    parser.add_argument("--linux", type=Path, help="the figures.json of a smoke test on Linux")
    options = parser.parse_args()
    (setup,) = options.dist.resolve().glob("*-setup.exe")
    (portable,) = options.dist.resolve().glob("*-portable.zip")
    linux = options.linux and options.linux.resolve()
    os.chdir(options.folder)
    require(not INSTALLED.exists() and not USER_FOLDER.exists(), "Lossworks is new to this user")
    long_path = lengthen_user_path()
    require(install(setup) == 0, "the installer ran")
    times = [seconds_to_window() for _ in range(4)]
    print(f"The window appeared after {times[0]:.2f} s the first time, and then after {min(times[1:]):.2f} s.")
    program = Program([str(COMMAND)])
    figures = run_everything(program)
    Path("figures.json").write_text(json.dumps(figures), encoding="utf-8")
    check_command_line(program)
    check_batch_file()
    check_open_in_excel(program)
    check_refusals(setup)
    check_upgrade(setup, long_path)
    check_uninstall(setup, long_path)
    check_portable(portable)
    if linux:
        compare(figures, json.loads(linux.read_text(encoding="utf-8")))


if __name__ == "__main__":
    main()
