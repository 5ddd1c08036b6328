"""Controls are fitted, then held at one level and left out of the tariff."""

import numpy as np
import pandas as pd
import pytest

from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.opening import read_data
from engine.score import Unseen, score
from tests.support import coefficients, fit, notes, read, values

ROLES = {"response": "claims", "exposure": "exposure", "predictors": ["zone"], "controls": ["Year"]}
YEARS = {2023: 1.0, 2024: 1.5, 2025: 1.25}


@pytest.fixture
def book():
    """Exactly 0.2 a year in A and 0.4 in B, times the year's level. B grows, so a one-way would overstate it."""
    rows = []
    for (year, level), exposure_in_b in zip(YEARS.items(), (20, 100, 40), strict=True):
        for _ in range(10):
            rows.append((year, "A", 200, 200 * 0.2 * level))
            rows.append((year, "B", exposure_in_b, exposure_in_b * 0.4 * level))
    return pd.DataFrame(rows, columns=["Year", "zone", "exposure", "claims"])


def prices(result, new):
    trained_on = read_data(result.recipe, Progress())
    return score(trained_on, result, read(new, "new.csv"), Unseen(), Progress()).dataset.frame["prediction"].tolist()


def test_a_control_is_fitted_as_the_same_column_would_be_as_categories(book):
    controlled = fit("glm", book, ROLES)
    plain = fit("glm", book, ROLES | {"predictors": ["zone", "Year"], "controls": []}, {"categorical": ["Year"]})
    assert coefficients(controlled) == pytest.approx(coefficients(plain))
    assert controlled.predictions == pytest.approx(book.claims.to_numpy())
    assert values(controlled, "controls", "level") == ["2025"]


@pytest.mark.parametrize(
    ("model", "options"),
    [("glm", {}), ("minimum_bias", {}), ("lasso", {"lambdas": [0]}), ("componentwise", {"folds": 0, "rounds": 3000})],
)
def test_a_new_file_is_priced_at_the_latest_year_whether_or_not_it_has_one(book, model, options):
    result = fit(model, book, ROLES, **options)
    assert prices(result, "zone,exposure\nA,1\nB,1\n") == pytest.approx([0.25, 0.5], rel=1e-3)
    assert prices(result, "zone,exposure,Year\nA,1,2023\nB,1,2031\n") == pytest.approx([0.25, 0.5], rel=1e-3)


def test_any_other_control_is_held_at_its_most_exposed_level_or_its_base(book):
    book = book.assign(Source=book.Year.map({2023: "z", 2024: "m", 2025: "a"})).drop(columns="Year")
    roles = ROLES | {"controls": ["Source"]}
    assert prices(fit("glm", book, roles), "zone,exposure\nA,1\n") == pytest.approx([0.3])
    based = fit("glm", book, roles, {"base_levels": {"Source": "z"}})
    assert prices(based, "zone,exposure\nA,1\n") == pytest.approx([0.2])


def test_a_year_given_a_line_is_held_at_its_latest_value(book):
    book["claims"] = book.exposure * 0.2 * 1.1 ** (book.Year - 2023)
    result = fit("glm", book, ROLES, terms={"Year": {"shape": "line"}})
    assert coefficients(result)["Year"] == pytest.approx(np.log(1.1))
    assert prices(result, "zone,exposure\nA,1\n") == pytest.approx([0.2 * 1.1**2])


def test_a_held_out_year_is_priced_at_the_latest_fitted(book):
    result = fit("glm", book.assign(test=(book.Year == 2025) * 1), ROLES | {"holdout": "test"})
    assert result.predictions[-2] == pytest.approx(200 * 0.2 * 1.5)


def test_the_tariff_has_no_table_for_a_control_and_stands_at_its_level(book):
    tariff = fit("tariff", book, frequency={"model": "glm", "roles": ROLES})
    assert [table.name for table in tariff.fitted.scorer.tables] == ["zone"]
    assert tariff.findings.value("base_rate") == pytest.approx(0.25)
    assert "Year at 2025" in notes(tariff)
    assert prices(tariff, "zone,exposure\nB,1\n") == pytest.approx([0.5])


def test_what_a_control_cannot_do_is_refused_by_name(book):
    with pytest.raises(InputError, match="takes no controls"):
        fit("tree", book, ROLES)
    with pytest.raises(InputError, match="cannot share a table"):
        fit("glm", book, ROLES, interactions=[{"between": ["zone", "Year"]}])
