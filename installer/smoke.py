"""Runs every model, every export and the window of an installed Lossworks: `python installer/smoke.py COMMAND...`.

It works in the current folder, and needs nothing of the project itself.
"""

import json
import os
import subprocess
import sys
import threading
from pathlib import Path

PORTFOLIO = """[data]
path = "policies.csv"
[roles]
response = "Claims"
exposure = "Exposure"
"""
BOOK = """[data]
path = "Sample reserving book"
[options]
segment = "Motor"
"""
WINDOW_SECONDS = 60


def main(command: list[str]) -> None:
    def output(*arguments: str) -> str:
        return subprocess.check_output([*command, *arguments], text=True)

    rows = (
        f"{(at % 9 + 1) / 10},{18 + at % 61},{'ÅBC'[at % 3]},{int(at % (3 + at % 61 // 9) == 0)}\n"
        for at in range(2000)
    )
    Path("policies.csv").write_text("Exposure,Age,Zone,Claims\n" + "".join(rows), encoding="cp1252")
    models = json.loads(output("models", "--json"))
    recipes = {model["id"]: BOOK if model["kind"] == "reserving" else PORTFOLIO for model in models}
    recipes |= dict.fromkeys(("explore", "clusters", "components"), PORTFOLIO)
    for name, text in recipes.items():
        Path(f"{name}.toml").write_text(f'model = "{name}"\n{text}', encoding="utf-8")
    exports = ("--excel", "all.xlsx", "--report", "all.html", "--project", "all.lossworks")
    results = output("run", *(f"{name}.toml" for name in recipes), "--json", *exports).splitlines()
    for name, line in zip(recipes, results, strict=True):
        if not json.loads(line)["tables"]:
            sys.exit(f"{name} gave no tables.")
    output("score", "all.lossworks", "policies.csv", "--model", "glm", "--predictions", "scored.csv")
    print(f"{len(recipes)} models and studies ran, and were exported, saved and scored.")

    # The window says on its standard error when it has shown a result.
    window = subprocess.Popen(
        [*command, "glm.toml"],
        env=os.environ | {"QT_LOGGING_RULES": "lossworks.debug=true", "QT_FORCE_STDERR_LOGGING": "1"},
        stderr=subprocess.PIPE,
        text=True,
    )
    watchdog = threading.Timer(WINDOW_SECONDS, window.kill)
    watchdog.start()
    shown = any("Showing a result" in line or print(line, end="") for line in window.stderr or ())
    watchdog.cancel()
    window.kill()
    if not shown:
        sys.exit("The window showed no result.")
    print("The window opened a recipe and showed its result.")


if __name__ == "__main__":
    main(sys.argv[1:])
