"""Feed a reader random input: `python -m tests.fuzz READER --minutes 10`."""

import argparse
import faulthandler
import sys
import tempfile
import time
import traceback
from itertools import count
from pathlib import Path

from tests.fuzz.readers import READERS, attempt

HANG_SECONDS = 60


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reader", choices=READERS)
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--seed", type=int, default=0, help="the first seed, which repeats a reported fault")
    arguments = parser.parse_args()
    deadline = time.monotonic() + 60 * arguments.minutes
    faults = set()
    refused = 0
    with tempfile.TemporaryDirectory() as folder:
        for seed in count(arguments.seed):
            faulthandler.dump_traceback_later(HANG_SECONDS, exit=True)
            try:
                refused += not attempt(arguments.reader, seed, Path(folder))
            except Exception as error:
                place = traceback.extract_tb(error.__traceback__)[-1]
                if (place.filename, place.lineno) not in faults:
                    faults.add((place.filename, place.lineno))
                    print(f"Seed {seed}: {traceback.format_exc()}", flush=True)
            if time.monotonic() > deadline:
                break
    print(f"{arguments.reader}: {seed - arguments.seed + 1:,} inputs, {refused:,} refused, {len(faults)} faults")
    sys.exit(bool(faults))


main()
