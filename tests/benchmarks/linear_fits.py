"""Times a linear model's fit alone, from the loaded table. That is what a run reports as its seconds to fit."""

from pathlib import Path

import numpy as np

from engine.core.progress import Progress, one_blas_thread
from engine.opening import read_data
from engine.pricing.models.glm import Glm, solve
from engine.pricing.validation.setup import set_up
from tests.benchmarks.common import best_of
from tests.support import recipe_for


def saved(frame):
    path = Path("book.parquet").absolute()
    frame.to_parquet(path)
    return path


def timed(times, model, name, path, roles, data=None):
    """The shortest time, and the last task."""
    recipe = recipe_for(name, path, roles, data)
    dataset = read_data(recipe, Progress())
    model.prepare()

    def work():
        task = set_up(model, recipe, dataset, Progress(), {}).task
        model.fit(task)
        return task

    with one_blas_thread():
        return best_of(times, work)


def timed_glm(times, path, roles, **options):
    """The shortest time, the fit, and each row's fitted rate in the order of the file."""
    model = Glm(**options)
    seconds, task = timed(times, model, "glm", path, roles)
    with one_blas_thread():
        fit = solve(task, model.structure(task))
    rates = np.empty(len(task.portfolio))
    rates[task.portfolio.rows] = fit.point.mean[fit.problem.cells.of_row]
    return seconds, fit, rates
