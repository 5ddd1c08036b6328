"""Runs every model, a close, a rate review, every export and the window of an installed Lossworks.

`python -m installer.smoke FOLDER COMMAND...` works in that folder, and needs only Python's own library.
"""

import argparse
import json
import os
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from installer import smoke_files
from installer.smoke_files import BOOK, FIRST_CLOSE, NEXT_CLOSE, PORTFOLIO, REVIEW, write_recipe

WINDOW_SECONDS = 180
STUDIES = ("explore", "clusters", "components")
# With this numba says, on standard output, which kernels it reads and which it compiles.
NUMBA_LOG = {"NUMBA_DEBUG_CACHE": "1"}
QT_LOG = {"QT_LOGGING_RULES": "lossworks.debug=true", "QT_FORCE_STDERR_LOGGING": "1"}
Figures = dict[str, float]


def require(holds: object, claim: str) -> None:
    """Print what was checked, and stop if it is not so."""
    if not holds:
        sys.exit(f"FAILED: {claim}")
    print(f"ok: {claim}", flush=True)


class Program:
    """The command line of the Lossworks under test."""

    def __init__(self, command: list[str]) -> None:
        self.command = command
        self.numba_log: list[str] = []

    def output(self, *arguments: str) -> list[str]:
        """The lines of its standard output. Its standard error is shown only if it fails."""
        command = [*self.command, *arguments]
        ended = subprocess.run(command, capture_output=True, encoding="utf-8", env=os.environ | NUMBA_LOG)
        if ended.returncode:
            sys.exit(f"FAILED: {' '.join(arguments)}\n{ended.stderr}")
        lines = ended.stdout.splitlines()
        self.numba_log += [line for line in lines if line.startswith("[cache]")]
        return [line for line in lines if line and not line.startswith("[cache]")]


def _numbers(value: object, place: str) -> Iterator[tuple[str, float]]:
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _numbers(inner, f"{place}/{key}")
    elif isinstance(value, list):
        for position, inner in enumerate(value):
            yield from _numbers(inner, f"{place}/{position}")
    elif isinstance(value, int | float):
        yield place, value


def _run(program: Program, recipes: list[str], *exports: str) -> Figures:
    figures: Figures = {}
    for recipe, line in zip(recipes, program.output("run", *recipes, "--json", *exports), strict=True):
        result = json.loads(line)
        if not result["tables"]:
            sys.exit(f"FAILED: {recipe} gave no tables.")
        result["metrics"].pop("fit_seconds", None)
        figures.update(_numbers(result, Path(recipe).stem))
    return figures


def _is_pdf(name: str) -> bool:
    content = Path(name).read_bytes()
    return content.startswith(b"%PDF") and b"/FontFile" in content


def run_everything(program: Program) -> Figures:
    """Every figure that the runs give, by its place in their JSON."""
    smoke_files.write_data()
    (listed,) = program.output("models", "--json")
    texts = {model["id"]: BOOK if model["kind"] == "reserving" else PORTFOLIO for model in json.loads(listed)}
    texts |= dict.fromkeys(STUDIES, PORTFOLIO)
    recipes = [write_recipe(model, model, text) for model, text in texts.items()]
    figures = _run(program, recipes, "--excel", "all.xlsx", "--report", "all.html", "--project", "all.lossworks")
    program.output("score", "all.lossworks", "portfolio.csv", "--model", "glm", "--predictions", "scored.csv")
    scored = Path("scored.csv").read_text(encoding="utf-8")
    require("Łódź" in scored, f"{len(recipes)} models and studies ran, and were exported, saved and scored")

    first_close = write_recipe("first_close", "booking", FIRST_CLOSE)
    next_close = write_recipe("next_close", "booking", NEXT_CLOSE)
    figures |= _run(program, [first_close], "--project", "first_close.lossworks")
    figures |= _run(program, [next_close], "--excel", "close.xlsx", "--report", "close.pdf")
    opening = figures["next_close/metrics/opening"]
    require(abs(opening - figures["first_close/metrics/unpaid"]) < 0.01, "a close opens on the one booked before it")
    require(_is_pdf("close.pdf"), "its report is a PDF with its fonts")

    review = write_recipe("review", "rate_review", REVIEW)
    exports = ("--excel", "review.xlsx", "--report", "review.pdf", "--project", "review.lossworks")
    figures |= _run(program, [review], "--predictions", "priced.csv", *exports)
    priced = Path("priced.csv").read_text(encoding="utf-8").splitlines()
    require(len(priced) == 1 + smoke_files.RENEWALS and _is_pdf("review.pdf"), "a rate review priced every renewal")
    return figures


def check_command_line(program: Program) -> None:
    """What `run_everything` leaves in the folder is used again."""
    write_recipe("zone 1", "glm", 'name = "Łódź"\n' + PORTFOLIO)
    write_recipe("zone 2", "glm", 'name = "Århus"\n' + PORTFOLIO)
    text = "\n".join(program.output("run", "zone *.toml"))
    require(text.startswith("Łódź") and "\nÅrhus" in text, "* is expanded, and redirected output keeps its letters")
    read = [line for line in program.numba_log if "data loaded" in line]
    compiled = [line for line in program.numba_log if "data saved" in line]
    require(read and not compiled, " ".join(["no kernel had to be compiled", *compiled]))


@contextmanager
def window_on(command: list[str], file: str) -> Iterator[None]:
    """The window is open for as long as this lasts, once it has said that it has shown a result."""
    window = subprocess.Popen(
        [*command, file],
        env=os.environ | QT_LOG | NUMBA_LOG | {"PYTHONUNBUFFERED": "1"},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
    )
    watchdog = threading.Timer(WINDOW_SECONDS, window.kill)
    watchdog.start()
    said = ""
    try:
        for line in window.stdout or ():
            said += line
            if "Showing a result" in line:
                break
        watchdog.cancel()
        is_well = "Showing a result" in said and "data saved" not in said
        if not is_well:
            print(said)
        require(is_well, f"{Path(command[-1]).name} showed the result of {file}, and compiled nothing")
        yield
    finally:
        watchdog.cancel()
        window.kill()
        window.wait()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--figures-only", action="store_true", help="stop once figures.json is written")
    parser.add_argument("folder", type=Path)
    parser.add_argument("command", nargs=argparse.REMAINDER)
    options = parser.parse_args()
    os.chdir(options.folder)
    program = Program(options.command)
    Path("figures.json").write_text(json.dumps(run_everything(program)), encoding="utf-8")
    if not options.figures_only:
        check_command_line(program)
        with window_on(options.command, "glm.toml"):
            pass


if __name__ == "__main__":
    main()
