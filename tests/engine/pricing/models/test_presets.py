"""What the presets take as rating factors, and how they treat large losses."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from engine.core.progress import Progress
from engine.presets import preset
from engine.run import run
from tests.support import fit, read

ROWS = 4_000
SEVERITY = {"response": "ClaimAmount", "exposure": "ClaimCount", "predictors": ["Area"]}


@pytest.fixture
def book():
    """No column has any effect, and one claim in the north is huge."""
    random = np.random.default_rng(5)
    counts = random.poisson(0.3, ROWS)
    frame = pd.DataFrame(
        {
            "Year": random.integers(2022, 2026, ROWS),
            "PolicyYear": random.integers(1, 6, ROWS),
            "VehicleYear": random.integers(2010, 2022, ROWS),
            "Business": random.choice(["New", "Renewal"], ROWS),
            "State": random.choice(["In force", "Cancelled", "Expired"], ROWS),
            "Condition": random.choice(["New", "Used"], ROWS),
            "Area": random.choice(["North", "South", "West"], ROWS),
            "Exposure": 1.0,
            "ClaimCount": counts,
            "ClaimAmount": random.gamma(2 * counts, 500).round(2),
            "test": (np.arange(ROWS) % 4 == 3) * 1,
        }
    )
    frame.loc[0, ["Area", "ClaimCount", "ClaimAmount"]] = "North", 1, 2e6
    return frame


def test_a_year_is_a_control_and_a_status_or_transaction_type_is_left_out(book):
    roles = preset("Claim frequency", read(book)).roles
    assert roles.controls == ("Year",)
    assert roles.predictors == ("PolicyYear", "VehicleYear", "Condition", "Area")
    from_a_recipe = fit("auto_tariff", book, {"response": "ClaimCount", "exposure": "Exposure"}).recipe.roles
    assert (from_a_recipe.predictors, from_a_recipe.controls) == (roles.predictors, roles.controls)


def test_yes_or_no_is_never_the_split(book):
    assert (
        preset("Yes or no", read(book.assign(Garaged=book.index % 2)[["Garaged", "Area", "test"]])).roles.response
        == "Garaged"
    )


@pytest.mark.parametrize("name", ["Claim severity", "Pure premium"])
def test_one_large_loss_sets_no_relativity_and_stays_in_the_total(book, name):
    dataset = read(book.drop(columns="Year"))
    result = run(preset(name, dataset), dataset, Progress())
    assert not result.fitted.scorer.terms
    fitted = book.test == 0
    assert np.nansum(result.predictions[fitted]) == approx(book.ClaimAmount[fitted].sum())


def test_a_typed_cap_gives_the_capped_means_times_the_loading(book):
    result = fit("glm", book, SEVERITY, family="gamma", large_loss_cap=2000)
    kept = np.minimum(book.ClaimAmount, 2000 * book.ClaimCount)
    loading = book.ClaimAmount.sum() / kept.sum()
    means = kept.groupby(book.Area).transform("sum") / book.ClaimCount.groupby(book.Area).transform("sum")
    assert result.predictions == approx((means * loading * book.ClaimCount).to_numpy())
    assert result.findings.value("excess_loading") == approx(loading - 1)


def test_claims_that_a_step_has_capped_are_not_capped_again(book):
    steps = [{"kind": "large_losses", "column": "ClaimAmount", "cap": 500_000}]
    assert not fit("glm", book, SEVERITY, steps=steps, cap_large_losses=True).findings.has("large_loss_cap")
