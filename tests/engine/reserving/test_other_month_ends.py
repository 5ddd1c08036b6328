"""Selections that were made at one month end, used at another."""

import tomllib

import numpy as np
import pandas as pd
import pytest
import tomli_w
from pytest import approx

from engine.reserving.methods.interpolation import Pattern, Span, with_spans
from tests.engine.reserving.editing import sheet_row, typed, use
from tests.support import fit, notes, values, write

DECEMBER = np.arange(12.0, 73, 12)
JUNE = np.arange(6.0, 79, 12)


def developed(months, shape=1.3):
    """Of an accident year, whose claims are each paid along a Weibull curve."""
    occurred = np.linspace(0, 12, 2401)[1::2]
    return (1 - np.exp(-((np.maximum(months[:, None] - occurred, 0) / 24) ** shape))).mean(axis=1)


def true_factors(months):
    return developed(months[1:]) / developed(months[:-1])


def triangle(months):
    cells = 1000 * developed(months)
    rows = [
        (2020 + row, age, cells[step])
        for row in range(len(months))
        for step, age in enumerate(months[: len(months) - row])
    ]
    return pd.DataFrame(rows, columns=["origin", "age", "paid"])


def test_a_pattern_is_met_at_its_own_ages_and_is_near_the_truth_between_them():
    pattern = Pattern(DECEMBER, 1 / developed(DECEMBER))
    assert pattern.at(DECEMBER, 12) == approx(pattern.to_ultimate)
    assert pattern.at(JUNE[1:], 12) == approx(1 / developed(JUNE[1:]), rel=0.02)


@pytest.mark.parametrize("seed", range(20))
def test_a_span_moves_the_pattern_by_its_departure_and_only_where_it_lies(seed):
    random = np.random.default_rng(seed)
    factors = np.exp(random.normal(0.05, 0.1, len(JUNE) - 1)) * [4, 1.5, 1, 1, 1, 1]
    start, end = Pattern.of(JUNE, factors).at(np.array([24.0, 36]), 12)
    changed = with_spans(JUNE, factors, [Span(24, 36, 1.1 * start / end)], 12)
    assert changed.prod() == approx(1.1 * factors.prod())
    assert (changed[1:3] >= factors[1:3]).all() and (np.delete(changed, [1, 2]) == np.delete(factors, [1, 2])).all()


def test_decembers_selections_carry_into_june_and_come_back_exactly():
    december = typed(
        fit("chain_ladder", triangle(DECEMBER)), "link_ratios", "Selected", {"24-36": 1.8, "tail": 1.1}, "Slow"
    )
    december = use(december, "Development", "strike", ((0, 4),))
    june = fit("chain_ladder", triangle(JUNE), **december.recipe.options)
    carried = np.array(values(june, "factors", "factor")) / true_factors(JUNE)
    assert carried.prod() == approx(1.8 / true_factors(DECEMBER)[1], rel=0.01)
    assert sheet_row(june, "Taken from") == ["Volume", "Carried", "Carried", "Volume", "Volume", "Volume", "Carried"]
    assert june.findings.value("tail") == approx(1.1 / true_factors(np.array([72, 78]))[0], rel=0.005)
    assert june.findings.table("link_ratios").struck == [(0, 4), (0, 5)]
    assert "interpolated" in notes(june, "info") and "Not applied" not in june.findings.tabs()
    again = fit("chain_ladder", triangle(np.arange(12.0, 85, 12)), **june.recipe.options)
    assert values(again, "factors", "factor")[1] == 1.8


def test_one_carried_figure_is_changed_without_its_neighbour():
    choices = {"picks": [{"months": [24, 36], "factor": 1.8}], "struck": [{"origin": "2020", "months": [48, 60]}]}
    june = fit("chain_ladder", triangle(JUNE), **choices)
    carried = values(june, "factors", "factor")
    restored = typed(june, "link_ratios", "Selected", {"18-30": None})
    assert values(restored, "factors", "factor")[1:3] == approx([true_factors(JUNE)[1], carried[2]])
    assert use(june, "Development", "strike", ((0, 4),)).findings.table("link_ratios").struck == [(0, 5)]


def test_a_benchmark_is_interpolated_and_survives_a_recipe_file():
    factors = [*true_factors(DECEMBER), 1 / developed(DECEMBER)[-1]]
    june = fit(
        "chain_ladder", triangle(JUNE), benchmarks=[{"months": list(DECEMBER), "factors": factors, "weights": "50%"}]
    )
    first, *later = sheet_row(june, "Benchmark")
    assert first is None and later[:-1] == approx(true_factors(JUNE)[1:], rel=0.02)
    edited = typed(june, "link_ratios", "Benchmark", {"30-42": None})
    assert sheet_row(edited, "Taken from")[:4] == ["Volume", "Blend", "Volume", "Blend"]
    written = tomllib.loads(tomli_w.dumps({"benchmarks": edited.recipe.options["benchmarks"]}))
    assert sheet_row(fit("chain_ladder", triangle(JUNE), **written), "Selected") == sheet_row(edited, "Selected")


def test_the_last_closes_row_is_interpolated_and_picked_where_it_is_known():
    step = {"kind": "pair", "role": "prior", "path": str(write(triangle(DECEMBER), "december.csv"))}
    june = fit("chain_ladder", triangle(JUNE), steps=[step], last_quarter={"tail_factor": 1.05})
    first, *later, tail = sheet_row(june, "Last close")
    assert first is None and later[:-1] == approx(true_factors(JUNE)[1:-1], rel=0.02) and 1 < tail < 1.05
    row = june.findings.table("link_ratios")["origin"].values.index("Last close")
    picked = use(june, "Development", "strike", ((row, 0),))
    assert sheet_row(picked, "Selected") == approx([true_factors(JUNE)[0], *later, tail])
