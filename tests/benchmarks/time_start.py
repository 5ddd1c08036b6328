"""Small recipes from the command line, beside Python importing pandas."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd

from tests.benchmarks.common import best_of, report

MAIN = str(Path(__file__).parents[2] / "main.py")
PORTFOLIO = '[data]\npath = "small.csv"\n[roles]\nresponse = "claims"\nexposure = "exposure"\n'
RECIPES = {
    "GLM, 64 rows": f'model = "glm"\n{PORTFOLIO}',
    "Tree, 64 rows": f'model = "tree"\n{PORTFOLIO}',
    "Chain ladder": 'model = "chain_ladder"\n[data]\npath = "Sample paid triangle"\n',
}


def seconds(*arguments):
    """As after an install: the bytecode is compiled, and no kernel is."""
    environment = os.environ | {"NUMBA_CACHE_DIR": str(Path("no kernels").resolve()), "PYTHONDONTWRITEBYTECODE": ""}
    command = [sys.executable, *arguments]
    return best_of(7, lambda: subprocess.run(command, env=environment, check=True, capture_output=True))[0]


def main():
    random = np.random.default_rng(1)
    frame = pd.DataFrame({name: random.choice(list("abcd"), 64) for name in ("district", "group", "age")})
    frame["exposure"] = random.uniform(50, 500, 64).round()
    frame["claims"] = random.poisson(0.15 * frame.exposure)
    frame.to_csv("small.csv", index=False)
    for work, recipe in RECIPES.items():
        Path("small.toml").write_text(recipe)
        ours = seconds(MAIN, "run", "small.toml", "--json")
        report(f"{work}, from the command line", ours, "importing pandas", seconds("-c", "import pandas"))
    assert not list(Path("no kernels").rglob("*.nbc")), "A kernel was compiled"
