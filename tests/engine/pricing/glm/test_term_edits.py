from pathlib import Path

import numpy as np
import openpyxl
import pytest
from pytest import approx

from engine.core.errors import InputError
from engine.core.model import TYPED, Edit, revised
from engine.core.progress import Progress
from engine.core.results import Entry
from engine.export.workbook import write_workbook
from engine.opening import read_data
from engine.pricing.term_edits import with_base
from engine.registry import model_of
from engine.run import run
from tests.support import FREQUENCY, fit, values


def refitted(recipe):
    return run(recipe, read_data(recipe, Progress()), Progress())


def edited(result, name, tool, **parts):
    page = next(page for page in result.findings.pages if page.name == name)
    return refitted(revised(model_of(result.recipe), result.recipe, Edit(tool, page, None, **parts)))


@pytest.mark.parametrize("row", range(4))
@pytest.mark.parametrize("bases", [{}, {"Area": "Town"}])
def test_a_new_base_moves_no_price_where_relativities_are_fixed(motor, row, bases):
    before = fit("glm", motor, FREQUENCY, {"base_levels": bases}, terms={"Area": {"fixed": {"City": 1.9}}})
    level = values(before, "relativities:Area", "level")[row]
    by_tool = edited(before, "Area", "base", cells=((row, 0),))
    by_menu = refitted(with_base(before.recipe, before.findings, "Area", level))
    for after in (by_tool, by_menu):
        assert values(after, "relativities:Area", "relativity")[row] == 1
        assert after.predictions == approx(before.predictions, rel=1e-6)


def test_an_additive_fixed_effect_is_shifted_and_not_scaled(motor):
    roles = FREQUENCY | {"predictors": ["Area"]}
    before = fit(
        "glm",
        motor,
        roles,
        {"base_levels": {"Area": "Suburb"}},
        family="gaussian",
        terms={"Area": {"fixed": {"City": 0.2}}},
    )
    effects = values(before, "relativities:Area", "relativity")
    assert min(effects) < 0
    after = edited(before, "Area", "base", cells=((int(np.argmin(effects)), 0),))
    assert after.predictions == approx(before.predictions)
    with pytest.raises(InputError, match="Free it first"):
        with_base(before.recipe, before.findings, "Area", "City")


def test_moving_one_edge_keeps_what_was_fixed_on_other_bands(motor):
    term = {"edges": [25, 40, 60], "fixed": {"< 25": 2.0}}
    before = fit("glm", motor, FREQUENCY, {"base_levels": {"DriverAge": "25 to < 40"}}, terms={"DriverAge": term})
    inputs = before.findings.table("edges:DriverAge")["edge"].inputs
    after = edited(before, "DriverAge", TYPED, entries=(Entry(inputs[2].address, 65.0),))
    assert values(after, "edges:DriverAge", "edge")[:4] == [25, 40, 65, None]
    assert values(after, "relativities:DriverAge", "relativity")[0] == approx(2)
    with pytest.raises(InputError, match="base band"):
        edited(before, "DriverAge", TYPED, entries=(Entry(inputs[1].address, 45.0),))


def test_find_missed_names_a_planted_table_whose_addition_helps(motor):
    risky = (motor.DriverAge < 35) & (motor.Fuel == "Diesel")
    random = np.random.default_rng(0)
    planted = motor.assign(ClaimCount=random.poisson(motor.Exposure * np.where(risky, 2.5, 0.5)))
    roles = FREQUENCY | {"predictors": ["DriverAge", "Fuel", "Area"]}
    result = fit("glm", planted, roles, split={"holdout": 0.3}, find_missed=True)
    assert values(result, "missed", "table")[0] == "DriverAge by Fuel"
    page = next(page for page in result.findings.pages if page.tables[0].key == "missed")
    added = refitted(revised(model_of(result.recipe), result.recipe, Edit("apply", page, None, cells=((0, 0),))))
    assert added.findings.value("holdout_deviance") < result.findings.value("holdout_deviance") - 10
    assert not any(page.tables[0].key == "missed" for page in fit("glm", planted, roles).findings.pages)


def test_the_workbook_has_typed_edges_and_no_empty_grid(motor):
    result = fit("glm", motor, FREQUENCY, terms={"DriverAge": {"edges": [25, 40]}})
    write_workbook([(read_data(result.recipe, Progress()), result)], Path("out.xlsx"), Progress())
    firsts = [row[0] for row in openpyxl.load_workbook("out.xlsx")["Relativities"].values]
    assert firsts.count("Band edges") == 1
    assert firsts[firsts.index("Band edges") + 1 :][:2] == [25, 40]
