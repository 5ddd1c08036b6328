"""Each `fuzz_NAME.py` here has `feed(rng, folder)`, which makes one input and gives it to a reader."""

import random
from importlib import import_module
from pathlib import Path

from engine.core.errors import InputError

READERS = sorted(path.stem.removeprefix("fuzz_") for path in Path(__file__).parent.glob("fuzz_*.py"))


def attempt(reader, seed, folder):
    """Whether the input was read. A refusal with a message is fine, and any other error is a fault."""
    try:
        import_module(f"tests.fuzz.fuzz_{reader}").feed(random.Random(seed), folder)
    except InputError:
        return False
    return True
