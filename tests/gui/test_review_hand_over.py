"""Leaving a factor out of a review, keeping versions, and finding one's place again."""

from PySide6.QtCore import Qt
from pytest import approx

from engine.core.results import Chart, Mark, Table, column
from gui.views.chart_view import ChartView
from tests.gui.pricing_sheet import Sheet
from tests.gui.test_rate_review import new_review, ready, start
from tests.motor_book import motor_files


def test_an_unticked_factor_is_never_tried_and_a_second_review_stands_apart(analyst, tmp_path):
    files = motor_files(tmp_path, 600)
    start(analyst, new_review(analyst, files.policies, files.claims))
    dialog = new_review(analyst, files.policies, files.claims, files.renewals)
    ready(analyst, dialog)
    dialog.factors.entries["DriverAge"].setCheckState(0, Qt.CheckState.Unchecked)
    review = start(analyst, dialog)
    space = analyst.space
    assert review.recipe.options["banned"] == ["DriverAge"]
    tried = {
        name for run in space.state.project.runs_on(space.run.dataset) for name in run.recipe.roles.predictors or ()
    }
    assert "Colour" in tried and "DriverAge" not in tried
    assert {"By Colour", "By DriverAge"} <= {page.name for page in review.findings.pages}
    assert not space.view.stale.text()
    assert len({line.name for line in space.navigator.lines.values() if line.key.kind == "data"}) == 2
    space.state.form.basic.fields["banned"].widget.entries["Colour"].setCheckState(0, Qt.CheckState.Checked)
    assert analyst.fit().recipe.options["banned"] == ["DriverAge", "Colour"]

    analyst.page("Tariff", "In full")
    kept = analyst.use("keep_version", "")
    assert kept.findings.table("versions")["name"].values == ["Version 1", "Proposed"]
    assert space.view.page_view.page.name == "Versions"
    analyst.choose("Perils")
    analyst.choose(review.name)
    assert space.view.page_view.page.name == "Versions"

    sheet = Sheet(analyst, "Prices", "")
    sheet.enter(0, "max_decrease", "120\n")
    assert "99%" in sheet.pane.message.text()
    capped = sheet.enter(0, "max_increase", "30%\n").findings
    assert capped.table("version_prices")["new"].total == approx(capped.value("renewal_premium"))
    assert capped.table("version_prices")["old"].total == approx(kept.findings.value("renewal_premium"))
    analyst.page("Tariff", "In full")
    assert analyst.use("keep_version", "").findings.table("versions").rows == 3
    assert space.view.page_view.page.name == "Versions"

    # A change of form asks first if it would set a typed relativity aside.
    analyst.page("Tariff", "Base rates and accuracy")
    table = next(page for page in space.run.result.findings.pages if page.tables[0].key.startswith("factors:"))
    typed = Sheet(analyst, "Rating tables", table.name).enter(0, "relativity", "1.5\n")
    (tool,) = analyst.page("Tariff", "Base rates and accuracy").page.tools
    asked = analyst.answer("Cancel")
    assert analyst.use(tool.key) is typed
    assert "will not apply" in asked[0]


def test_a_long_title_leaves_the_whole_chart_in_view(qtbot):
    table = Table(
        key="t", title="", columns=[column("x", "Peril", "text", "abc"), column("y", "Cost", "money", [1, 2, 3])]
    )
    title = "Claims as reported, and their cost once developed, trended and loaded"
    view = ChartView(Chart(title=title, x="x", y_title="Amount", marks=[Mark(kind="bars", y="y")]), table)
    qtbot.addWidget(view)
    view.show()
    for width in (900, 420):
        view.resize(width, 400)
        qtbot.waitUntil(lambda width=width: width - 40 < view.box.sceneBoundingRect().right() <= width)
