"""How much longer each way of boosting takes beside a busy program on every core. The forest is the yardstick."""

import subprocess
import sys
from contextlib import contextmanager

from engine.core.progress import THREADS
from tests.benchmarks.common import fit_time
from tests.benchmarks.portfolios import published_split
from tests.benchmarks.time_models import HELD_OUT
from tests.support import write

# Enough to time, and the same work on both occasions.
ROUNDS = 100


@contextmanager
def busy_programs():
    programs = [subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in range(THREADS)]
    try:
        yield
    finally:
        for program in programs:
            program.kill()
            program.wait()


def main():
    frame = published_split()
    large = write(frame, "large.csv")
    small = write(frame.sample(100_000, random_state=1), "small.csv")
    print("| Work | Idle | Busy | Ratio |")
    for work, model, path, options in (
        ("Forest, 100,000 rows", "forest", small, {}),
        ("Averaged boosting, 100,000 rows", "boosting", small, {"rounds": ROUNDS}),
        ("One model, 100,000 rows", "boosting", small, {"rounds": 4 * ROUNDS, "averaged": False}),
        ("One model, 678,013 rows", "boosting", large, {"rounds": ROUNDS}),
        ("The same, with no rows kept back", "boosting", large, {"rounds": ROUNDS, "patience": 0}),
    ):
        idle, _ = fit_time(1, model, path, HELD_OUT, family="poisson", **options)
        with busy_programs():
            busy, _ = fit_time(1, model, path, HELD_OUT, family="poisson", **options)
        print(f"| {work} | {idle:.1f} s | {busy:.1f} s | {busy / idle:.2f}x |", flush=True)
