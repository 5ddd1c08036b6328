import json
import shutil
from pathlib import Path
from xml.etree import ElementTree

import openpyxl
import pytest
from pytest import approx

from engine.core.formats import PALETTE
from engine.core.progress import Progress
from engine.core.recipe import Recipe
from engine.core.results import Chart, Findings, Headline, Mark, Page, Table, column
from engine.export.report import write_report
from engine.export.series import in_run_colours, series_of
from engine.export.svg import as_svg
from engine.export.text import as_json, as_text
from engine.export.workbook import write_workbook
from engine.run import Result
from tests.support import recalculated
from tests.typed_model import Plan, movement

CHOSEN = Plan(typed={'{"sets": "loss_ratio", "at": "2024"}': (0.7, "Large fire")})
AT_A_LOSS = Plan(typed={'{"sets": "loss_ratio", "at": "2024"}': (1.2, "Large <fire>")})
THROUGH_ZERO = [100, -150, -30, 200, 120]
STACK = [
    [100, 0, 100, 0, 0, 0, 0],
    [-50, 0, 0, 0, 0, 100, -50],
    [-80, -50, 0, 0, 0, 0, -30],
    [120, 0, 0, 120, -80, 0, 0],
    [120, 0, 120, 0, 0, 0, 0],
]


def result_of(findings):
    return Result(recipe=Recipe(model="glm", data={"path": "none.csv"}), findings=findings)


def exported(findings):
    write_workbook([(None, result_of(findings))], Path("out.xlsx"), Progress())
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


def test_the_workbook_opens_on_its_answer_and_every_link_lands_on_what_it_names():
    book = exported(AT_A_LOSS.findings())
    assert book.sheetnames[:3] == ["Summary", "Contents", "Plan"] and len(book["Summary"]._charts) == 1
    rows = [row for row in book["Summary"].values if row[0]]
    assert [row[0] for row in rows[1:3]] == ["Motor, paid, at 30 June 2026", "Answer"]
    assert rows[4] == ("Gini", 0.31, 0.28) and rows[6][0] == "A loss ratio is over 100%"
    links = {
        cell.value: cell.hyperlink.location
        for name in book.sheetnames[:2]
        for row in book[name]
        for cell in row
        if cell.hyperlink
    }
    assert links["A loss ratio is over 100%"] == links["Basis"] == "Plan!A1"
    assert set(book.sheetnames) - set(links) == {"Contents"}
    assert book["Plan"]["A1"].value == "Basis (Motor, paid, at 30 June 2026)"


def test_a_lone_table_keeps_its_header_on_screen_and_in_print():
    table = Table(key="long", title="Long", columns=[column("row", "Row", "count", range(200))])
    sheet = exported(Findings(pages=[Page(tab="Long", tables=[table])]))["Long"]
    assert (sheet.freeze_panes, sheet.print_title_rows) == ("B3", "$2:$2")


def test_the_report_opens_on_its_answer_and_lists_what_was_typed():
    write_report([result_of(AT_A_LOSS.findings())], Path("out.html"), Progress())
    page = Path("out.html").read_text(encoding="utf-8")
    order = ["3,000,000", "Held out", "over 100%", "<svg", "Plan by year", "Was 60.0%. Large &lt;fire&gt;", "Results"]
    assert sorted(order, key=page.index) == order


def test_checks_are_warnings_in_the_json_and_the_text():
    result = result_of(AT_A_LOSS.findings())
    (note,) = json.loads(as_json(result))["notes"]
    assert note["level"] == "warning" and note["text"].startswith("A loss ratio is over 100%. The highest is 120%")
    assert f"Warning: {note['text']}" in as_text(result)


def test_a_point_beyond_the_axis_is_marked_at_its_edge():
    columns = [
        column("level", "Level", "text", "ABCD"),
        column("fit", "Fit", "factor", [1, 1.1, 1.2, 1.3]),
        column("seen", "Seen", "factor", [1.1, 90, -90, None]),
    ]
    marks = [Mark(kind="line", y="fit"), Mark(kind="crosses", y="seen", framed=False)]
    drawn = as_svg(Chart(title="", x="level", y_title="", marks=marks), Table(key="t", title="", columns=columns))
    plot = ElementTree.fromstring(drawn).find("svg")
    tips = [path.get("d") for path in plot if path.get("d").endswith("z")]
    top = float(plot.get("y"))
    assert [float(tip.split("l")[0].split(",")[1]) for tip in tips] == [top, top + float(plot.get("height"))]


def test_a_run_keeps_its_colour_and_no_other_mark_takes_it():
    table = Table(key="t", title="", columns=[column(key, key, "number", [1, 2]) for key in "xabc"])
    marks = [Mark(kind="dashed", y="a"), Mark(kind="line", y="b", run="Forest"), Mark(kind="line", y="c", run="GLM")]
    page = Page(tab="Lift", chart=Chart(title="", x="x", y_title="", marks=marks), tables=[table])
    (coloured,) = in_run_colours(Findings(pages=[page]), {"GLM": 0, "Forest": 4}).pages
    assert [series.colour for series in series_of(coloured.chart, table)] == [PALETTE[1], PALETTE[4], PALETTE[0]]


def test_a_run_outside_the_project_has_one_colour_on_every_page():
    table = Table(key="t", title="", columns=[column(key, key, "number", [1, 2]) for key in "xab"])
    tree = Mark(kind="line", y="a", run="Tree")
    flat = Mark(kind="line", y="b", run="Flat")
    charts = [Chart(title="", x="x", y_title="", marks=marks) for marks in ([tree, flat], [flat])]
    findings = in_run_colours(
        Findings(pages=[Page(tab="Lift", chart=chart, tables=[table]) for chart in charts]), {"Flat": 0}
    )
    assert [[mark.palette_place for mark in page.chart.marks] for page in findings.pages] == [[1, 0], [0]]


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
