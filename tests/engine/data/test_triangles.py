import csv
import io
from datetime import date

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.core.recipe import Source
from engine.data.book import build_book
from engine.data.load import load
from engine.opening import read_data
from tests.support import fit, grid, read, recipe_for, write, write_sheets

ORIGINS = [
    lambda at: 2015 + at,
    lambda at: f"AY {2015 + at}",
    lambda at: f"{2015 + at}/{16 + at}",
    lambda at: date(2015 + at, 1, 1),
    lambda at: date(2015 + at, 12, 31),
    lambda at: f"{2015 + at}{'' if at else ' & prior'}",
    lambda at: f"{2019 + at // 4}Q{at % 4 + 1}",
    lambda at: f"{date(2019, at + 1, 1):%b-%y}",
    lambda at: at + 1,
]
AGES = [
    lambda at, months: months * at + months,
    lambda at, months: at,
    lambda at, months: at + 1,
    lambda at, months: months * at + min(months, 3),
    lambda at, months: f"{months * at}-{months * at + months}",
    lambda at, months: f"Dev {at + 1}",
]
ORIGIN_MONTHS = [12, 12, 12, 12, 12, 12, 3, 1, 12]
AMOUNTS = [
    float,
    lambda value: f"{value:,.1f}" if value >= 0 else f"({-value:,.1f})",
    lambda value: f"{value:,.1f}".translate(str.maketrans(",.", ".,")),
    lambda value: f"{value:,.1f}".replace(",", " "),
]


def triangle_in(path, roles=None, **data):
    recipe = recipe_for("mack", path, roles, data)
    (triangle,) = build_book(read_data(recipe, Progress()), recipe.data, recipe.roles).triangles.values()
    return triangle


def simulated(random, size):
    steps = (random.gamma(30, 400 * 0.5 ** np.arange(size), (size, size)) * 2).round() / 2
    steps[0, -1] *= -1
    return np.where(np.add.outer(range(size), range(size)) < size, steps, np.nan)


@pytest.mark.parametrize("seed", range(300))
def test_any_layout_reads_back_the_same(seed):
    random = np.random.default_rng(seed)

    def pick(options):
        return options[random.integers(len(options))]

    size, style = random.integers(5, 11), random.integers(len(ORIGINS))
    steps = simulated(random, size)
    cells, amount, future = pick([steps, steps.cumsum(axis=1)]), pick(AMOUNTS), pick([None, 0, "-", "#N/A"])
    body = [[future if np.isnan(value) else amount(value) for value in row] for row in cells]
    header = list(map(pick(AGES), range(size), [ORIGIN_MONTHS[style]] * size))
    if style < 2 and random.random() < 0.5:
        header = list(map(pick([ORIGINS[0], ORIGINS[4]]), range(size)))
        body = [[None] * at + row[: size - at] for at, row in enumerate(body)]
    rows = [[ORIGINS[style](at), *row] for at, row in enumerate(body)][:: pick([1, -1])]
    rows = [["Origin", *header], *rows]
    if style < 8 and random.random() < 0.3:
        rows = [list(row) for row in zip(*rows, strict=True)]
    elif random.random() < 0.5:
        rows = [
            [*row, *extra] for row, extra in zip(rows, [["Premium", "Total"]] + [[50_000, 123]] * size, strict=True)
        ]
        rows += [["Total", *[99_999] * size], ["Average", *[999] * size]]
    if random.random() < 0.5:
        rows = [
            [None, None, "Motor paid claims"],
            [None, None, "in thousands"],
            [],
            *([None, None, *row] for row in rows),
        ]
    if random.random() < 0.5:
        path = write_sheets({"Sheet": rows})
    else:
        text = io.StringIO()
        csv.writer(text, delimiter=pick(",;\t")).writerows(rows)
        path = write(text.getvalue())
    assert triangle_in(path).cumulative == approx(steps.cumsum(axis=1), nan_ok=True)


def stacked():
    def block(title, scale):
        return [
            [title],
            ["AY", 12, 24, 36],
            [2020, *(scale * v for v in (100, 150, 165))],
            [2021, 110 * scale, 160 * scale],
            [2022, 80 * scale],
            [],
        ]

    ratios = [["Link ratios"], ["AY", "12-24", "24-36"], [2020, 1.5, 1.1], [2021, 1.45]]
    return write_sheets({"Motor": block("Paid", 1) + block("Reported", 2) + ratios, "Home": block("Paid", 3)})


def test_stacked_triangles_are_listed_by_title_and_chosen_by_block_or_basis():
    found = load(Source(path=str(stacked())), Progress())
    assert [(grid.source.sheet, grid.title) for grid in found] == [
        ("Motor", "Paid"),
        ("Motor", "Reported"),
        ("Home", "Paid"),
    ]
    with pytest.raises(InputError, match='Reported sheet = "Motor" block = "A8:D11"'):
        triangle_in(stacked())
    for choice in ({"block": "A8:D11"}, {"basis": "reported"}):
        triangle = triangle_in(stacked(), sheet="Motor", **choice)
        assert (triangle.latest.tolist(), triangle.basis) == ([330, 320, 160], "reported")


@pytest.mark.parametrize("dated", [False, True])
def test_a_long_extract_may_omit_cells_with_no_payment(dated):
    steps = simulated(np.random.default_rng(1), 6)
    steps[1, 4] = steps[2, 1] = 0
    rows = [
        (2015 + at, date(2015 + at + age, 12, 31) if dated else age, steps[at, age])
        for at, age in np.argwhere(np.nan_to_num(steps))
    ]
    path = write(pd.DataFrame(rows, columns=["year", "when", "amount"]).sample(frac=1, random_state=0))
    triangle = triangle_in(path, {"origin": "year", "age": "when", "value": "amount"})
    assert triangle.cumulative == approx(steps.cumsum(axis=1), nan_ok=True)


def test_reported_amounts_may_fall_and_real_doubt_is_asked():
    assert triangle_in(write(grid("100 130 120 115 / 110 140 125 / 90 120 / 100"))).latest[0] == 115
    doubtful = write(grid("100 130 90 70 / 110 140 80 / 90 120 / 100"))
    with pytest.raises(InputError, match="cumulative or incremental"):
        triangle_in(doubtful)
    assert triangle_in(doubtful, cumulative=False).latest[0] == 390


@pytest.mark.parametrize(
    ("old", "new", "cell"),
    [
        ("160", "tbc", "C3"),
        ("160", "#REF!", "C3"),
        ("2023", "2O23", "A5"),
        ("2023", "2022", "A5"),
        (",12,", ",twelve,", "B1"),
        (",48", ",4B", "E1"),
    ],
)
def test_an_unreadable_cell_or_label_is_named_and_never_cuts_the_triangle_short(old, new, cell):
    with pytest.raises(InputError, match=f"Cell {cell} "):
        fit("mack", grid("100 150 165 170 / 110 160 180 / 120 190 / 130").replace(old, new))


@pytest.mark.parametrize(
    ("data", "origins", "ages", "latest"),
    [
        ({}, ["2024", "2025"], [5, 17], [111, 1000]),
        ({"valuation": "2025-03-31"}, ["2024"], [3, 15], [111]),
        ({"age_grain": "quarter"}, ["2024", "2025"], [2, 5, 8, 11, 14, 17], [111, 1000]),
        (
            {"grain": "quarter"},
            ["2024Q1", "2024Q2", "2024Q3", "2024Q4", "2025Q1"],
            [2, 5, 8, 11, 14, 17],
            [11, 0, 0, 100, 1000],
        ),
    ],
)
def test_dated_transactions_are_aged_back_from_the_valuation(data, origins, ages, latest):
    rows = "2024-02-10,2024-03-05,1\n2024-02-10,2024-11-20,10\n2024-12-01,2025-01-15,100\n2025-03-03,2025-05-09,1000\n"
    triangle = triangle_in(
        write("Loss date,Payment date,Paid\n" + rows),
        {"origin": "Loss date", "age": "Payment date", "value": "Paid"},
        **data,
    )
    assert (triangle.origins, triangle.ages.tolist(), triangle.latest.tolist()) == (origins, ages, latest)


@pytest.mark.parametrize("seed", range(12))
def test_chance_runs_in_a_policy_file_are_never_taken_for_a_triangle(seed):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.poisson(random.uniform(0.3, 5, 8), (1500, 8))).add_prefix("x")
    frame.insert(seed % 3, "Year", 2015 + frame.index % 6)
    frame.insert(seed % 4, "Row", frame.index + seed % 2)
    dataset = read(frame.astype("Int64").mask(random.random(frame.shape) < 0.05 * (seed % 2)))
    assert not dataset.is_grid and len(dataset.frame) == 1500
