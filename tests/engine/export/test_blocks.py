import shutil
from pathlib import Path
from xml.etree import ElementTree

import openpyxl
import pytest
from pytest import approx

from engine.core.progress import Progress
from engine.core.recipe import Recipe
from engine.core.results import Findings, Headline
from engine.export.svg import as_svg
from engine.export.workbook import write_workbook
from engine.run import Result
from tests.support import recalculated
from tests.typed_model import Plan, movement

CHOSEN = Plan(typed={'{"sets": "loss_ratio", "at": "2024"}': (0.7, "Large fire")})
THROUGH_ZERO = [100, -150, -30, 200, 120]
STACK = [
    [100, 0, 100, 0, 0, 0, 0],
    [-50, 0, 0, 0, 0, 100, -50],
    [-80, -50, 0, 0, 0, 0, -30],
    [120, 0, 0, 120, -80, 0, 0],
    [120, 0, 120, 0, 0, 0, 0],
]


def exported(findings):
    result = Result(recipe=Recipe(model="glm", data={"path": "none.csv"}), findings=findings)
    write_workbook([(None, result)], Path("out.xlsx"), Progress())
    return openpyxl.load_workbook("out.xlsx")


def stack(book):
    """The rows under the chart's own table: end, base, level, rise above and below zero, fall above and below."""
    return [list(row[1:]) for row in list(book["Movement"].values)[-5:]]


def test_the_workbook_styles_inputs_and_notes_what_a_changed_one_was():
    rows = {row[0].value: row for row in exported(CHOSEN.findings())["Plan"].iter_rows()}
    _, ratio, premium, ultimate, _, blank_remark = rows["2024"]
    assert [cell.fill.fgColor.rgb for cell in (ratio, premium, blank_remark)] == ["FFE8F3FB"] * 3
    assert ultimate.fill.fill_type is None
    assert (ratio.font.b, ratio.comment.text, premium.comment) == (True, "Was 60.0%. Large fire", None)


def test_the_new_blocks_are_stored_whole():
    findings = CHOSEN.findings()
    assert Findings.model_validate_json(findings.model_dump_json()) == findings


def test_a_result_without_headlines_opens_on_its_first_metrics_and_chart():
    findings = Plan().findings()
    pages = [page.without_editing() for page in findings.pages]
    plain = Findings(metrics=findings.metrics, pages=pages, headlines=[Headline(key="gone")])
    assert [figure.metric for figure in plain.figures()] == findings.metrics
    assert plain.answer_page().tab == "Development" and not plain.answer_page().tables[0].has_inputs


def test_each_movement_of_a_waterfall_starts_where_the_last_ended():
    page = movement(THROUGH_ZERO)
    _, *bars = ElementTree.fromstring(as_svg(page.chart, page.tables[0])).findall("svg/path")
    heights = [[float(corner.split(",")[1]) for corner in bar.get("d").split()[:2]] for bar in bars]
    zero, opening = heights[0]
    drawn = [100 * (height - zero) / (opening - zero) for ends in heights for height in ends]
    assert drawn == approx([0, 100, 100, -50, -50, -80, -80, 120, 0, 120], abs=0.2)


def test_excel_stacks_a_waterfall_through_zero():
    exported(Findings(pages=[movement(THROUGH_ZERO)]))
    assert stack(openpyxl.load_workbook("out.xlsx", data_only=True)) == STACK


@pytest.mark.skipif(not shutil.which("soffice"), reason="needs LibreOffice")
def test_the_stack_of_a_waterfall_is_live():
    assert stack(recalculated(exported(Findings(pages=[movement(THROUGH_ZERO)])))) == STACK
