"""Formulas built from the grammar, some of them then damaged."""

from functools import cache

import numpy as np
import pandas as pd

from engine.core.progress import Progress
from engine.core.recipe import Source
from engine.data.dataset import Dataset
from engine.prepare.formula import FUNCTIONS, Formula
from engine.prepare.replay import with_steps

NAMES = ["a", "b", "n", "zone", "start", "[a]", "[Claim amount]", "c0", "f_log", "nothing", "True", "None"]
NUMBERS = ["0", "1", "007", ".5", "5.", "1e3", "1.E-2", "1e999", "1e-999", "400", "9" * 20, "5%", "1_0", "0x1", "1j"]
TEXTS = ['"North"', "''", '"2026-12-31"', '"9999-12-31"', '"now"', '"a and b"', '"\\"', 'date("2025-02-28")', "()"]
ATOMS = [*NAMES, *NUMBERS, *TEXTS]
SIGNS = [*"+-*/^=<>&", "<>", "<=", ">=", "==", "!=", "**", "//", "and", "or", "in", "AND", "not in"]
NOISE = "()[]\"',.;:#@$%\\\n\t\x00 e-+=<{}é²\ud800"


@cache
def table():
    frame = pd.DataFrame(
        {
            "a": [1.5, np.nan, 0, -1e300],
            "b": [np.nan] * 4,
            "n": np.array([1, 127, -128, 0], np.int8),
            "Claim amount": [10.0, 0, -2.5, 1e15],
            "zone": pd.Categorical(["North", None, "=1+1", "2025-01-01"]),
            "start": np.array(["2024-02-29", "NaT", "9999-12-31", "1900-01-01"], "datetime64[s]"),
        }
    )
    source = Source(path="table.csv")
    return Dataset(source=source, frame=frame, file_rows=np.arange(2, 6), reading=source)


def expression(rng, depth):
    shape = rng.randrange(6) if depth else 0
    if shape == 0:
        return rng.choice(ATOMS[:5] if rng.random() < 0.5 else ATOMS)
    parts = [expression(rng, depth - 1) for _ in range(3)]
    if shape == 1:
        return f"{rng.choice(list(FUNCTIONS))}({', '.join(parts[: rng.choice([0, 1, 1, 1, 2, 3])])})"
    if shape == 2:
        return f"{rng.choice(['-', '+', 'not ', ''])}({parts[0]})"
    if shape == 3:
        return f"{parts[0]} in ({parts[1]}, {parts[2]})"
    return f"{parts[0]} {rng.choice(SIGNS)} {parts[1]}"


def feed(rng, folder):
    text = expression(rng, rng.randrange(4))
    if rng.random() < 0.02:
        text = rng.choice(["-", "a+", "(", "not ", "abs("]) * rng.randrange(990) + text
    if rng.random() < 0.3:
        at = rng.randrange(len(text) + 1)
        text = text[:at] + rng.choice(NOISE) + text[at + rng.randrange(2) :]
    step = rng.choice([{"kind": "derive", "name": "new", "formula": text}, {"kind": "filter", "keep": text}])
    with_steps(table(), [step], Progress())
    for condition in Formula(text, "").conditions():
        assert len(Formula(condition, "").evaluate(table())) == 4
