from time import perf_counter

from engine.core.progress import Progress
from engine.opening import read_data
from engine.run import run
from tests.support import recipe_for


def best_of(times, work):
    """The shortest time, and the last outcome."""
    seconds = []
    for _ in range(times):
        started = perf_counter()
        outcome = work()
        seconds.append(perf_counter() - started)
    return min(seconds), outcome


def fit_time(times, *arguments, **options):
    """The shortest `fit_seconds`, and the last result."""
    recipe = recipe_for(*arguments, **options)
    dataset = read_data(recipe, Progress())
    results = [run(recipe, dataset, Progress()) for _ in range(times)]
    return min(result.findings.value("fit_seconds") for result in results), results[-1]


def report(work, ours, peer, theirs, agreement=""):
    print(f"| {work} | {ours:.3g} s | {peer} {theirs:.3g} s | {theirs / ours:.3g}x | {agreement} |", flush=True)
