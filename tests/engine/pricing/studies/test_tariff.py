import shutil
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from pytest import approx

from engine.cli import main
from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.export.workbook import write_workbook
from engine.presets import preset
from engine.run import run
from tests.support import FREQUENCY, fit, read, recalculated, values, write

FREQUENCY_GLM = {
    "model": "glm",
    "roles": FREQUENCY,
    "options": {
        "terms": {"DriverAge": {"edges": [25, 40, 70]}},
        "interactions": [{"between": ["DriverAge", "Area"], "credibility": True}],
    },
}
SEVERITY_GLM = {
    "model": "glm",
    "roles": {"response": "ClaimAmount", "exposure": "ClaimCount", "predictors": ["VehicleAge", "Area"]},
}
PARTS = {"frequency": FREQUENCY_GLM, "severity": SEVERITY_GLM}


@pytest.fixture(scope="module")
def book(motor):
    """With levels that Excel's MATCH would confuse, and missing numbers."""
    awkward = motor.Colour.cat.rename_categories(["a", "A", "B*", "<5", "=1+1"])
    return motor.assign(
        Colour=awkward, DriverAge=motor.DriverAge.mask(motor.index % 11 == 0), Premium=300 * motor.Exposure
    )


def test_the_tariff_is_frequency_times_severity_with_its_loadings(book):
    frequency = fit("glm", book, FREQUENCY, **FREQUENCY_GLM["options"]).predictions
    once = pd.concat([book.assign(test=0), book.assign(test=1, ClaimCount=1, ClaimAmount=1)])
    severity = fit("glm", once, SEVERITY_GLM["roles"] | {"holdout": "test"}).predictions[len(book) :]
    result = fit("tariff", book, large_losses=0.1, expenses=0.2, balance=False, **PARTS)
    assert result.predictions == approx(frequency * severity * 1.1 / 0.8, rel=1e-9)


def test_adjustments_are_recorded_and_rebalanced(book):
    adjustments = [
        {"table": "Area", "action": "override", "levels": ["City"], "value": 1.23, "reason": "Market"},
        {"table": "Area", "action": "round", "value": 0.05, "reason": "Tidy"},
        {"table": "VehicleGroup", "action": "smooth", "reason": "Thin"},
    ]
    result = fit("tariff", book, target=1e6, adjustments=adjustments, premium="Premium", **PARTS)
    assert values(result, "factors:Area", "relativity")[0] == 1.25
    assert result.predictions.sum() == approx(1e6)
    assert values(result, "adjustments", "reason") == ["Market", "Tidy", "Thin"]
    before, after = (np.diff(values(result, "factors:VehicleGroup", key), 2) for key in ("fitted", "relativity"))
    assert np.abs(after).sum() < np.abs(before).sum()
    assert result.findings.value("premium_change") == approx(1e6 / book.Premium.sum() - 1)
    assert sum(values(result, "changes", "rows")) == len(book)


def test_the_two_models_must_count_the_same_claims(book):
    other = SEVERITY_GLM | {"roles": SEVERITY_GLM["roles"] | {"exposure": "Paid"}}
    with pytest.raises(InputError, match="one count in both"):
        fit("tariff", book.assign(Paid=np.minimum(book.ClaimCount, 1)), frequency=FREQUENCY_GLM, severity=other)


def test_the_severity_preset_counts_nil_claims_as_frequency_does():
    dataset = read("claims,amount\n1,1000\n3,9000\n2,0\n0,0\n")
    assert run(preset("Claim severity", dataset), dataset, Progress()).findings.value("rate") == approx(10_000 / 6)


@pytest.mark.skipif(not shutil.which("soffice"), reason="LibreOffice recalculates the workbook")
def test_recalculated_prices_equal_the_apps_and_follow_an_edit(book):
    result = fit("tariff", book, expenses=0.25, **PARTS)
    write_workbook([(read(book), result)], Path("tariff.xlsx"), Progress())
    edited = openpyxl.load_workbook("tariff.xlsx")
    assert edited["Quote"].data_validations.count == 3
    next(row for row in edited["Base rate"] if row[0].value == "Large-loss loading")[1].value = 2
    for scale, sheets in ((1, recalculated(openpyxl.load_workbook("tariff.xlsx"))), (2, recalculated(edited))):
        rows = list(sheets["Sample policies"].values)[2:]
        assert [row[-3] for row in rows] == approx(
            [scale * price for price in values(result, "sample_policies", "app_price")], rel=1e-9
        )
        assert {row[-1] for row in rows} == {"OK" if scale == 1 else "Differs"}
        quote = {row[0]: row[1] for row in sheets["Quote"].values}
        assert quote["Premium"] == approx(scale * values(result, "quote", "value")[-1], rel=1e-9)


def test_a_tariff_names_its_parts_by_file_and_scores_from_the_command_line(book):
    write(book)
    data = '[data]\npath = "data.csv"\n'
    write(
        f'model = "glm"\n{data}[roles]\nresponse = "ClaimAmount"\nexposure = "Exposure"\npredictors = ["Area"]\n',
        "pure.toml",
    )
    write(f'model = "tariff"\n{data}[options]\nfrequency = "pure.toml"\ntarget = 5000\n', "tariff.toml")
    assert main(["run", "tariff.toml", "--project", "p.lossworks"]) == 0
    assert main(["score", "p.lossworks", "data.csv", "--predictions", "out.csv"]) == 0
    assert pd.read_csv("out.csv").prediction.sum() == approx(5000)
