from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PySide6.QtCore import QPointF, Qt
from PySide6.QtWidgets import QFileDialog

from gui.views.rows_dialog import RowsDialog
from tests.support import write

LEFT = Qt.MouseButton.LeftButton


@pytest.fixture
def towns(analyst):
    claims = np.random.default_rng(1).poisson(3, 600) + 1
    frame = pd.DataFrame({"Town": [f"Town {row % 60}" for row in range(600)], "Exposure": 1.0, "ClaimCount": claims})
    analyst.open(write(frame))
    analyst.menu("Models", "GLM")
    analyst.fit()
    view = analyst.page("Relativities", "Town")
    analyst.qtbot.wait(50)
    return view


def test_a_level_is_found_by_name_and_a_double_click_lists_and_exports_its_rows(analyst, towns):
    analyst.qtbot.keyClicks(towns.finder, "town 47")
    table = towns.tables[0]
    (row,) = {row for row, _ in table.selected_cells()}
    left, right = towns.chart.box.viewRange()[0]
    assert table.cells.text(row, 0) == "Town 47" and left < row < right < left + 20
    spot = table.visualRect(table.currentIndex()).center()
    analyst.qtbot.mouseClick(table.viewport(), LEFT, pos=spot)
    analyst.qtbot.mouseDClick(table.viewport(), LEFT, pos=spot)
    dialog = analyst.dialog(RowsDialog)
    analyst.monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(Path("rows.csv").absolute()), ""))
    analyst.click(dialog.export_button)
    assert pd.read_csv("rows.csv").Town.tolist() == ["Town 47"] * 10


def test_a_double_click_on_a_bar_lists_its_rows(analyst, towns):
    chart = towns.chart
    spot = chart.mapFromScene(chart.box.mapViewToScene(QPointF(3, chart.box.viewRect().center().y())))
    analyst.qtbot.mouseDClick(chart.viewport(), LEFT, pos=spot)
    analyst.qtbot.mouseRelease(chart.viewport(), LEFT, pos=spot)
    assert analyst.dialog(RowsDialog).table.cells.text(0, 0) == towns.tables[0].cells.text(3, 0)


def test_a_click_on_a_path_takes_that_model(analyst, motor):
    analyst.open(write(motor[:2000]))
    analyst.fit("Models", "LASSO")
    view = analyst.tab("Path")
    analyst.pick(view, 30)
    analyst.wait()
    assert view.page.chart.handle.row == 30


def test_points_zoomed_out_of_sight_are_marked_at_the_edge(towns):
    observed = np.array(towns.page.tables[0]["observed"].values)
    low, high = np.quantile(observed, [0.2, 0.7]) + 1e-9
    towns.chart.box.setYRange(low, high, padding=0)
    assert len(towns.chart.pointers.points()) == ((observed < low) | (observed > high)).sum() > 0
