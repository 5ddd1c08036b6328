import numpy as np
import openpyxl
from pytest import approx

from tests.support import notes, values, write


def test_a_recovery_an_outlier_and_a_level_without_claims_reach_the_workbook(analyst, motor, tmp_path):
    frame = motor.assign(Area=motor.Area.astype(str), test=(motor.index % 5 == 0) * 1)
    claim_free = frame.index[(frame.ClaimCount == 0) & (frame.test == 0)]
    frame.loc[claim_free[:15], "Area"] = "Island"
    frame.loc[claim_free[15], ["ClaimCount", "ClaimAmount"]] = 1, -50
    frame.loc[5, "DriverAge"] = 5000
    analyst.open(write(frame))
    result = analyst.plain_glm("Pure premium")
    assert (result.fitted.family.name, result.fitted.family.link) == ("tweedie", "log")
    assert np.flatnonzero(~(result.predictions > 0)).tolist() == [5]
    assert values(result, "ledger", "total:ClaimAmount")[-1] == approx(result.findings.value("actual"))
    view = analyst.page("Relativities", "Area")
    table = view.page.tables[0]
    assert 0.1 < table["relativity"].values[table["level"].values.index("Island")] < 2

    analyst.menu("File", "Export run to", tmp_path / "out.xlsx")
    sheets = openpyxl.load_workbook(tmp_path / "out.xlsx")
    cells = " ".join(str(cell) for sheet in sheets for row in sheet.values for cell in row)
    for told in ("net of recoveries", "Area Island", "unpriced: row 7"):
        assert told in notes(result, "warning") and told in cells
