import numpy as np
import pandas as pd
import pytest
from pytest import approx

from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.data.behind import Pointed, rows_behind
from engine.opening import read_data
from tests.support import FREQUENCY, fit, grid


def behind(result, key):
    """A function from a row and a column of a table to the rows behind that cell."""
    dataset = read_data(result.recipe, Progress())
    page = next(page for page in result.findings.pages if page.tables[0].key == key)
    return lambda row, column: rows_behind(dataset, result.recipe, Pointed(page, page.tables[0], row, column)).frame


@pytest.mark.parametrize("name", ["Area", "DriverAge", "Value", "Town"])
def test_the_rows_behind_each_level_add_up_to_its_exposure(motor, name):
    random = np.random.default_rng(1)
    frame = motor[:3000].assign(
        Value=np.where(random.random(3000) < 0.05, np.nan, random.lognormal(9, 1, 3000)),
        Town=[f"Town {number}" for number in random.integers(0, 230, 3000)],
    )
    result = fit("glm", frame, FREQUENCY | {"predictors": [name]}, split={"holdout": 0})
    table = result.findings.table(f"relativities:{name}")
    rows_of = behind(result, table.key)
    assert [rows_of(row, "level").Exposure.sum() for row in range(table.rows)] == approx(table["exposure"].values)


@pytest.mark.parametrize("data", [{}, {"year_end": 6}, {"grain": "quarter"}])
def test_the_payments_behind_each_cell_add_up_to_it(data):
    random = np.random.default_rng(2)
    losses = pd.Timestamp("2021-01-01") + pd.to_timedelta(random.integers(0, 900, 900), "D")
    payments = pd.DataFrame(
        {
            "Line": random.choice(["Motor", "Home"], 900),
            "Loss": losses,
            "Paid on": losses + pd.to_timedelta(random.integers(0, 500, 900), "D"),
            "Amount": random.integers(1, 999, 900),
        }
    )
    roles = {"origin": "Loss", "age": "Paid on", "value": "Amount", "segment": ["Line"]}
    settings = data | {"cumulative": False, "valuation": "2023-06-30"}
    result = fit("chain_ladder", payments, roles, settings, segment="Home")
    table = result.findings.table("incremental")
    rows_of = behind(result, "incremental")
    for row in range(table.rows):
        for amounts in table.columns[1 : table.projected_from[row]]:
            assert rows_of(row, amounts.key).Amount.sum() == approx(amounts.values[row] or 0, abs=1e-6)
        assert rows_of(row, "origin").Amount.sum() == approx(result.findings.table("origins")["latest"].values[row])


def test_a_grid_says_that_it_has_no_rows():
    with pytest.raises(InputError, match="itself a triangle"):
        behind(fit("chain_ladder", grid("100 150 165 / 110 160 / 120")), "cumulative")(0, "12")
