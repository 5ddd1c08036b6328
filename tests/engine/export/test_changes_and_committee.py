"""The Changes tab after a rerun, and what a close's report holds."""

from pathlib import Path

import openpyxl
from pytest import approx

from engine.core.formats import format_for
from engine.core.progress import Progress
from engine.export.outline import outline, title_of
from engine.export.page_sheet import AS_EXPORTED
from engine.export.paging import paging
from engine.export.report import write_report
from engine.export.report_parts import Listing, Picture
from engine.export.workbook import write_workbook
from engine.run import rerun
from tests.engine.reserving.company_support import LINES, company_at
from tests.engine.reserving.test_close import DECEMBER, JUNE, book, close_at
from tests.support import read, values, write


def in_june(result):
    return rerun(result, read(write(company_at(JUNE, noise=0.05), "june.csv")), Progress())


def test_changes_names_its_rows_and_its_line_and_keeps_a_tails_decimals():
    december = close_at(DECEMBER, segment="Motor", tail_factor=1.01)
    dataset, june = in_june(december)
    assert sorted(values(june, "changes:segments", "item")) == sorted(LINES)
    ages = [float(age) for age in values(june, "changes:factors", "item")]
    assert ages == sorted({*values(december, "factors", "age"), *values(june, "factors", "age")})
    page = next(page for page in june.findings.pages if page.tables[0].key == "changes:origins")
    assert june.findings.context_of(page) == "Motor, paid, at 30 June 2026"
    small = june.findings.table("changes:small_metrics")
    tail = small["new"].values[small["item"].values.index("Motor: Tail factor")]
    assert float(format_for(small["new"].meaning, small["new"].values).text(tail)) == approx(1.01)
    write_workbook([(dataset, june)], Path("out.xlsx"), Progress())
    assert openpyxl.load_workbook("out.xlsx")["Changes"]["A1"].value == AS_EXPORTED


def test_a_close_with_a_movement_has_no_changes_tab():
    december = close_at(DECEMBER)
    prior = book(december, "december.lossworks")
    recipe = december.recipe.but(options=december.recipe.options | {"prior": prior})
    _, june = in_june(december.model_copy(update={"recipe": recipe}))
    assert "Movement" in june.findings.tabs()
    assert "Changes" not in june.findings.tabs()


def test_a_closes_report_says_what_it_is_and_has_no_recipe_repeated_chart_or_empty_form():
    june = close_at(JUNE, segment="Motor")
    assert title_of([june]) == "Claims reserves at 30 June 2026"
    assert title_of([june.named("Acme")]) == "Acme at 30 June 2026"
    parts = outline([june])
    assert not any(isinstance(part, Listing) for part in parts)
    charts = [part.chart.title for part in parts if isinstance(part, Picture)]
    assert len(charts) == len(set(charts)) > 1
    write_report([june], Path("empty.html"), Progress())
    write_report([close_at(JUNE, ulae_ratio=0.05)], Path("typed.html"), Progress())
    assert "Unpaid ULAE" not in Path("empty.html").read_text(encoding="utf-8")
    assert "Unpaid ULAE: the ratio" in Path("typed.html").read_text(encoding="utf-8")


def test_a_printed_sheet_turns_the_page_before_a_table_that_would_be_cut():
    pages = paging([range(40), range(42, 50), range(52, 70), range(72, 80)], letters=130, has_charts=True)
    assert pages.is_portrait
    assert pages.breaks == [52]
    assert not paging([range(10)], letters=220, has_charts=False).is_portrait
