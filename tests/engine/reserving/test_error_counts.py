"""What the standard errors of Clark's method and of the log-normal rest on."""

from dataclasses import replace

import numpy as np
import pytest
from pytest import approx

from engine.core.progress import Progress
from engine.reserving.methods.clark import fit_clark
from engine.reserving.methods.log_normal import fit_log_normal
from tests.benchmarks.default_close import triangle_of


def noisy_triangle():
    shares = np.diff(1 - np.exp(-np.arange(7) / 2))
    return triangle_of((1000 * shares * np.random.default_rng(1).lognormal(0, 0.2, (6, 6))).cumsum(axis=1))


def test_clark_counts_the_increment_that_spans_a_blank_cell():
    whole = noisy_triangle()
    cells = whole.cumulative.copy()
    cells[0, 2] = np.nan
    fitted = fit_clark(replace(whole, cumulative=cells), "weibull", None, None, Progress())
    chi_squared = 0
    for amounts, expected in zip(cells, fitted.increments.cumsum(axis=1), strict=True):
        known = ~np.isnan(amounts)
        means = np.diff(expected[known], prepend=0)
        chi_squared += ((np.diff(amounts[known], prepend=0) - means) ** 2 / means).sum()
    # Twenty increments, six ultimates, omega and theta.
    assert fitted.dispersion == approx(chi_squared / (20 - 8))


@pytest.mark.parametrize("correction", ["median", "plug_in"])
def test_the_log_normals_error_does_not_shrink_with_a_lower_correction(correction):
    mean = fit_log_normal(noisy_triangle(), "christofides", Progress())
    lower = fit_log_normal(noisy_triangle(), correction, Progress())
    assert lower.increments.sum() < mean.increments.sum()
    assert [*lower.errors, lower.total_error] == approx([*mean.errors, mean.total_error])
