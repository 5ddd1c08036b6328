"""Reserving > New close, through the real dialog."""

import numpy as np
import pandas as pd
import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFileDialog, QLabel
from pytest import approx

from engine.core.progress import Progress
from engine.data.sample_close import write_close_samples
from engine.data.samples import liability_triangle, reserving_book
from engine.project.archive import open_project
from gui.forms.close_dialog import CloseDialog


@pytest.fixture(scope="module")
def december(tmp_path_factory):
    return write_close_samples(tmp_path_factory.mktemp("samples"))[0]


def add_files(analyst, dialog, *paths):
    analyst.monkeypatch.setattr(QFileDialog, "getOpenFileNames", lambda *_: (list(map(str, paths)), ""))
    analyst.click(dialog.choose_button)


def new_close(analyst, *paths):
    analyst.menu("Reserving", "New close")
    dialog = analyst.dialog(CloseDialog)
    assert not dialog.start_button.isEnabled()
    add_files(analyst, dialog, *paths)
    return dialog


def start(analyst, dialog):
    analyst.qtbot.waitUntil(dialog.start_button.isEnabled, timeout=60_000)
    analyst.click(dialog.start_button)
    return analyst.space.run.result


def test_the_sample_is_a_fitted_close_in_two_clicks(analyst):
    analyst.click(next(link for link in analyst.window.welcome.samples if "close" in link.text()))
    result = start(analyst, analyst.dialog(CloseDialog))
    rows = pd.read_csv(result.recipe.data.path)
    assert result.recipe.model == "booking" and result.recipe.steps[0]["role"] == "premium"
    assert result.findings.value("case") == approx(rows.CaseMovement.sum())
    assert result.findings.table("close_ledger")["amount0"].values == [rows.Paid.sum(), 0, rows.Paid.sum()]
    assert result.findings.value("reserve_p05") < result.findings.value("unpaid") < result.findings.value("reserve_p75")


def test_premium_first_then_claims_split_and_reinsured(analyst, december):
    dialog = new_close(analyst, december.premium)
    assert not dialog.start_button.isEnabled()
    add_files(analyst, dialog, december.claims)
    assert list(dialog.uses.values().values()) == ["premium", "claims"]
    analyst.enter(dialog.basic, large_claim="30,000", retention="100,000", quota_share="20%")
    findings = start(analyst, dialog).findings
    claims = pd.read_csv(december.claims).groupby("ClaimId")[["Paid", "CaseMovement"]].sum()
    assert findings.table("segments")["Claim size"].values == ["attritional", "large"] * 3
    assert findings.value("latest") == approx(claims.Paid.sum())
    kept_case = np.minimum(claims.sum(axis=1), 100_000) - np.minimum(claims.Paid, 100_000)
    assert findings.value("net_case") == approx(0.8 * kept_case.sum())


def test_a_workbook_of_grids_is_paired_and_its_notes_left_out(analyst, tmp_path):
    path = tmp_path / "Liability.xlsx"
    paid, reported = liability_triangle(False), liability_triangle(True)
    with pd.ExcelWriter(path) as writer:
        pd.DataFrame({"Who": ["AB", "CD"], "Note": ["Checked", "Sent"]}).to_excel(
            writer, sheet_name="Notes", index=False
        )
        reported.iloc[:, :-1].to_excel(writer, sheet_name="Incurred", index=False)
        paid.iloc[:, :-1].to_excel(writer, sheet_name="Paid", index=False)
        paid.iloc[:, [0, -1]].to_excel(writer, sheet_name="Premium", index=False)
    dialog = new_close(analyst, path)
    assert list(dialog.uses.values().values()) == [None, "reported", "claims", "premium"]
    case = (reported.iloc[:, 1:-1] - paid.iloc[:, 1:-1]).ffill(axis=1).iloc[:, -1].sum()
    assert start(analyst, dialog).findings.value("case") == approx(case)


def test_a_fault_is_named_and_nothing_joins_the_project_until_it_is_mended(analyst, tmp_path):
    path = tmp_path / "book.csv"
    reserving_book().to_csv(path, index=False)
    dialog = new_close(analyst, path)
    analyst.enter(dialog.other, large_claim="50000")
    analyst.qtbot.waitUntil(lambda: not dialog.other.problem.isHidden(), timeout=60_000)
    assert "claim id" in dialog.preview.content.findChild(QLabel).text()
    assert not dialog.start_button.isEnabled() and not analyst.space.state.project.datasets
    analyst.enter(dialog.other, large_claim="")
    assert start(analyst, dialog).findings.table("segments").rows == 3


def test_premium_is_paired_from_the_data_menu_without_choosing_a_role(analyst, december):
    analyst.open(december.claims)
    analyst.step("Pair with other data", december.premium)
    findings = analyst.fit("Reserving", "Cape Cod").findings
    assert "'EarnedPremium' of Premium" in dict(findings.assumptions)["Premium"]


def type_into(analyst, tab, page, row, column, text):
    grid = analyst.page(tab, page).body.grids[0].view
    index = grid.model().index(row, column)
    analyst.qtbot.mouseClick(grid.viewport(), Qt.MouseButton.LeftButton, pos=grid.visualRect(index).center())
    for key in (*text, Qt.Key.Key_Return):
        analyst.qtbot.keyClick(analyst.window.focusWidget(), key)
    analyst.wait()
    return analyst.space.run.result.findings


def test_errors_correlations_and_cessions_are_typed_where_they_stand_and_saved(analyst, tmp_path):
    path = tmp_path / "book.csv"
    reserving_book().to_csv(path, index=False)
    dialog = new_close(analyst, path)
    analyst.enter(dialog.basic, quota_share="20%")
    before = start(analyst, dialog).findings
    lines = type_into(analyst, "Range", "By line", 1, 2, "30%").table("range_lines")
    errors = lines["reserve_se"].values
    assert errors[1] == approx(0.3 * lines["reserve"].values[1])
    findings = type_into(analyst, "Range", "Correlations", 1, 1, "75%")
    assert findings.value("reserve_se") ** 2 == approx(lines["reserve_se"].total ** 2 + errors[0] * errors[1])
    findings = type_into(analyst, "Net", "By origin", 9, 5, "50%")
    newest = before.table("net_origins")["gross"].values[9]
    assert findings.value("net_unpaid") == approx(before.value("net_unpaid") - 0.3 * newest)

    analyst.menu("File", "Save project", tmp_path / "close.lossworks")
    (saved,) = open_project(tmp_path / "close.lossworks", Progress()).runs
    assert saved.recipe.options == analyst.space.run.recipe.options and saved.recipe.options["cessions"]
