"""Every portfolio model with default options on the published French benchmark, diagnostics included."""

from engine.core.progress import Progress
from engine.opening import read_data
from engine.registry import MODELS
from engine.run import is_reserving, run
from tests.benchmarks.common import best_of
from tests.benchmarks.portfolios import RAW, ROLES, published_split
from tests.support import recipe_for, write

HELD_OUT = ROLES["poisson"] | {"predictors": RAW, "holdout": "test"}


def score(result):
    return 100 * result.findings.value("holdout_deviance") / result.findings.value("holdout_rows")


def main():
    path = write(published_split())
    dataset = read_data(recipe_for("glm", path), Progress())
    for model in (name for name in MODELS if not is_reserving(name)):
        recipe = recipe_for(model, path, HELD_OUT, family="poisson")
        MODELS[model]().prepare()
        seconds, result = best_of(1, lambda recipe=recipe: run(recipe, dataset, Progress()))
        fit, balance = map(result.findings.value, ("fit_seconds", "holdout_actual_over_expected"))
        print(f"| {model} | {score(result):.3f} | {balance:.3f} | {fit:.2g} s | {seconds:.2g} s |", flush=True)
