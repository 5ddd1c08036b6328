"""Builds this system's installer into dist/, from a clean environment: `python installer/build.py`. Needs uv."""

import os
import platform
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent
BUILD, DIST = ROOT / "build", ROOT / "dist"
FROZEN = DIST / "lossworks"
VERSION = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]["version"]


def call(*command: object) -> None:
    environment = os.environ | {"UV_PROJECT_ENVIRONMENT": str(BUILD / "venv"), "PYTHONPATH": "", "VIRTUAL_ENV": ""}
    subprocess.run([str(word) for word in command], cwd=ROOT, env=environment, check=True)


def freeze() -> None:
    shutil.rmtree(BUILD, ignore_errors=True)
    call("uv", "sync", "--frozen", "--no-default-groups", "--group", "freeze", "--no-install-project")
    for step in (
        ["python", HERE / "trimmings.py", BUILD],
        ["pyinstaller", "--noconfirm", "--log-level=WARN", HERE / "lossworks.spec"],
    ):
        call("uv", "run", "--no-sync", *step)


def megabytes(folder: Path) -> float:
    return sum(file.lstat().st_size for file in folder.rglob("*") if not file.is_dir()) / 1e6


def for_linux() -> Path:
    shutil.copy(BUILD / "NOTICES.txt", FROZEN)
    # Stripping the libraries that wheels have patched can break them, so only these two are.
    call("strip", *FROZEN.glob("_internal/libpython*"), *FROZEN.rglob("libllvmlite.so"))
    tree = BUILD / "deb"
    shutil.copytree(FROZEN, tree / "opt/lossworks", symlinks=True)
    for source, target in {
        HERE / "linux/lossworks.desktop": "applications/lossworks.desktop",
        HERE / "linux/lossworks.xml": "mime/packages/lossworks.xml",
        ROOT / "resources/icon.svg": "icons/hicolor/scalable/apps/lossworks.svg",
        BUILD / "NOTICES.txt": "doc/lossworks/copyright",
    }.items():
        (tree / "usr/share" / target).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, tree / "usr/share" / target)
    for folder in ("usr/bin", "DEBIAN"):
        (tree / folder).mkdir()
    (tree / "usr/bin/lossworks").symlink_to("/opt/lossworks/lossworks")
    architecture = subprocess.check_output(["dpkg", "--print-architecture"], text=True).strip()
    control = (HERE / "linux/control").read_text(encoding="utf-8")
    facts = {"version": VERSION, "architecture": architecture, "glibc": platform.libc_ver()[1]}
    (tree / "DEBIAN/control").write_text(
        control.format(**facts, kibibytes=round(megabytes(tree) * 977)), encoding="utf-8"
    )
    call("chmod", "-R", "u=rwX,go=rX", tree)
    package = DIST / f"lossworks_{VERSION}_{architecture}.deb"
    call("dpkg-deb", "--root-owner-group", "-Zzstd", "-z12", "--build", tree, package)
    return package


def for_windows() -> Path:
    shutil.copy(BUILD / "NOTICES.txt", FROZEN)
    package = DIST / f"Lossworks-{VERSION}-setup.exe"
    settings = {"VERSION": VERSION, "FROZEN": FROZEN, "ICON": BUILD / "icon.ico", "PACKAGE": package}
    compiler = shutil.which("makensis") or Path(os.environ["PROGRAMFILES(X86)"]) / "NSIS" / "makensis.exe"
    call(compiler, "-V2", "-WX", *(f"-D{name}={value}" for name, value in settings.items()), HERE / "windows.nsi")
    return package


def for_macos() -> Path:
    folder, package = BUILD / "image", DIST / f"Lossworks-{VERSION}-{platform.machine()}.dmg"
    call("ditto", DIST / "Lossworks.app", folder / "Lossworks.app")
    shutil.copy(BUILD / "NOTICES.txt", folder)
    (folder / "Applications").symlink_to("/Applications")
    call("hdiutil", "create", "-volname", "Lossworks", "-srcfolder", folder, "-ov", "-format", "UDZO", package)
    return package


if __name__ == "__main__":
    freeze()
    built = {"win32": for_windows, "darwin": for_macos}.get(sys.platform, for_linux)()
    print(f"{built}: {built.stat().st_size / 1e6:.0f} MB, and {megabytes(FROZEN):.0f} MB installed")
