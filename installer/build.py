"""Builds this system's packages into dist/, from a clean environment: `python installer/build.py`. Needs uv."""

import argparse
import os
import platform
import shutil
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent
BUILD = ROOT / "build"
DIST = ROOT / "dist"
FROZEN = DIST / "lossworks"
VERSION = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]["version"]


def call(*command: object) -> None:
    environment = os.environ | {"UV_PROJECT_ENVIRONMENT": str(BUILD / "venv"), "PYTHONPATH": "", "VIRTUAL_ENV": ""}
    subprocess.run([str(word) for word in command], cwd=ROOT, env=environment, check=True)


def clean_python() -> list[str]:
    """The command for a new environment that holds only what is to be frozen."""
    call("uv", "sync", "--frozen", "--no-default-groups", "--group", "freeze", "--no-install-project")
    return ["uv", "run", "--no-sync", "python"]


def freeze(python: list[str]) -> None:
    call(*python, "-m", "installer.trimmings", BUILD)
    call(*python, "-m", "installer.kernel_store", BUILD / "kernels")
    call(*python, "-m", "PyInstaller", "--noconfirm", "--log-level=WARN", HERE / "lossworks.spec")


def megabytes(folder: Path) -> float:
    return sum(file.lstat().st_size for file in folder.rglob("*") if not file.is_dir()) / 1e6


def for_linux(compress: bool) -> list[Path]:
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
    compression = ["-Zzstd", "-z12"] if compress else ["-Znone"]
    call("dpkg-deb", "--root-owner-group", *compression, "--build", tree, package)
    return [package]


def for_windows(compress: bool) -> list[Path]:
    shutil.copy(BUILD / "NOTICES.txt", FROZEN)
    setup = DIST / f"Lossworks-{VERSION}-setup.exe"
    settings = {
        "VERSION": VERSION,
        "FROZEN": FROZEN,
        "ICON": BUILD / "icon.ico",
        "PACKAGE": setup,
        "COMPRESS": int(compress),
    }
    compiler = shutil.which("makensis") or Path(os.environ["PROGRAMFILES(X86)"]) / "NSIS" / "makensis.exe"
    call(compiler, "-V2", "-WX", *(f"-D{name}={value}" for name, value in settings.items()), HERE / "windows.nsi")

    portable = DIST / f"Lossworks-{VERSION}-portable.zip"
    method = zipfile.ZIP_DEFLATED if compress else zipfile.ZIP_STORED
    with zipfile.ZipFile(portable, "w", method, strict_timestamps=False) as archive:
        for file in sorted(FROZEN.rglob("*")):
            archive.write(file, "Lossworks" / file.relative_to(FROZEN))
    return [setup, portable]


def for_macos(compress: bool) -> list[Path]:
    folder = BUILD / "image"
    package = DIST / f"Lossworks-{VERSION}-{platform.machine()}.dmg"
    call("ditto", DIST / "Lossworks.app", folder / "Lossworks.app")
    shutil.copy(BUILD / "NOTICES.txt", folder)
    (folder / "Applications").symlink_to("/Applications")
    image_format = "UDZO" if compress else "UDRO"
    call("hdiutil", "create", "-volname", "Lossworks", "-srcfolder", folder, "-ov", "-format", image_format, package)
    return [package]


PACKERS = {"linux": for_linux, "win32": for_windows, "darwin": for_macos}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="do not compress, for a trial")
    parser.add_argument("--only-freeze", action="store_true", help="freeze with this Python, and pack nothing")
    parser.add_argument("--only-pack", choices=PACKERS, help="pack what has been frozen for this system")
    options = parser.parse_args()
    if not options.only_pack:
        shutil.rmtree(BUILD, ignore_errors=True)
        BUILD.mkdir()
        freeze([sys.executable] if options.only_freeze else clean_python())
    if not options.only_freeze:
        for package in PACKERS[options.only_pack or sys.platform](compress=not options.quick):
            print(f"{package.name}: {package.stat().st_size / 1e6:.0f} MB, and {megabytes(FROZEN):.0f} MB installed")


if __name__ == "__main__":
    main()
