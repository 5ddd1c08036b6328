import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import main
from engine.core.progress import Progress
from engine.core.recipe import write_recipe
from engine.core.results import Findings, Page, Table, column
from gui.printing.pdf import write_pdf
from tests.engine.export.test_blocks import result_of
from tests.support import T_ROLES, TABLE_T, recipe_for, write


def pages_of(name):
    assert Path(name).read_bytes().startswith(b"%PDF")
    if not shutil.which("pdftotext"):
        pytest.skip("needs pdftotext to read the pages")
    text = subprocess.run(["pdftotext", "-raw", name, "-"], check=True, capture_output=True, encoding="utf-8").stdout
    return [" ".join(page.split()) for page in text.split("\f")]


def test_the_window_saves_the_report_as_a_pdf(analyst):
    analyst.open(write(TABLE_T.replace("B,", "<b>&B,")))
    analyst.fit("Models", "GLM")
    analyst.menu("File", "Write a report", Path("out.pdf").absolute())
    text = " ".join(pages_of("out.pdf"))
    assert all(words in text for words in ("<b>&B", "3.0000", "SHA-256", "Page 2"))


def test_the_command_line_needs_no_display(qapp):
    write_recipe(recipe_for("glm", TABLE_T, T_ROLES), Path("t.toml"))
    unset = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
    environment = {name: value for name, value in os.environ.items() if name not in unset}
    command = [sys.executable, main.__file__, "run", "t.toml", "--report", "out.pdf"]
    subprocess.run(command, check=True, capture_output=True, env=environment)
    assert "3.0000" in " ".join(pages_of("out.pdf"))


def test_no_figure_of_a_long_wide_table_is_lost_between_pages(qapp):
    columns = [column("origin", "Origin", "text", [f"Year{row}" for row in range(90)])]
    columns += [
        column(str(age), f"Age{age}", "money", range(10**6 + 1000 * age, 10**6 + 1000 * age + 90)) for age in range(30)
    ]
    page = Page(tab="Triangle", tables=[Table(key="triangle", title="Paid", columns=columns)])
    write_pdf([result_of(Findings(pages=[page]))], Path("out.pdf"), Progress())
    pages = pages_of("out.pdf")
    assert {f"{value:,}" for amounts in columns[1:] for value in amounts.values} <= set(" ".join(pages).split())
    assert all("Origin" in text and "Year" in text for text in pages if "1,0" in text)


@pytest.mark.parametrize(("predictors", "is_printed"), [(100, True), (3000, False)])
def test_a_recipe_takes_no_more_than_a_page(qapp, predictors, is_printed):
    result = result_of(Findings())
    roles = result.recipe.roles.but(predictors=tuple(f"Column{at}" for at in range(predictors)))
    write_pdf([result.model_copy(update={"recipe": result.recipe.but(roles=roles)})], Path("out.pdf"), Progress())
    text = " ".join(pages_of("out.pdf"))
    assert ("Column99" in text) == is_printed
    assert ("too long to print" in text) != is_printed
    assert "Page 2" not in text
