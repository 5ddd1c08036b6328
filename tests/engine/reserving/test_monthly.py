"""Triangles with a hundred origins and more."""

import numpy as np
import pytest

from engine.core.progress import Progress
from engine.core.recipe import Recipe
from engine.opening import read_data
from engine.reserving.pages.diagnostics import MOST_POINTS
from engine.run import run
from tests.benchmarks.time_monthly import ROLES, monthly_triangle, peak_megabytes


def prepared(model, size, **options):
    recipe = Recipe(model=model, data=monthly_triangle(size), roles=ROLES, options=options)
    return recipe, read_data(recipe, Progress())


@pytest.mark.parametrize("model", ["log_normal", "clark"])
def test_memory_grows_with_the_cells(model):
    peaks = []
    for size in (10, 60, 120):
        recipe, dataset = prepared(model, size)
        peaks.append(peak_megabytes(lambda recipe=recipe, dataset=dataset: run(recipe, dataset, Progress())))
    assert peaks[2] < 5 * peaks[1]


def test_a_residual_chart_keeps_the_extremes_of_a_long_group():
    recipe, dataset = prepared("mack", 70)
    result = run(recipe, dataset, Progress())
    tables = {table.key: table for page in result.findings.pages for table in page.tables}

    def points(key):
        columns = [column.values for column in tables[key].columns if column.for_drawing]
        return np.array(columns, float)

    by_age = points("residuals_by_age")
    assert by_age.shape[0] == MOST_POINTS
    assert tables["residuals_by_age"]["count"].values[0] == 69
    assert np.nanmax(by_age) == np.nanmax(points("residuals_by_origin"))
    assert np.nanmin(by_age) == np.nanmin(points("residuals_by_calendar"))
