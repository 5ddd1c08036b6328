import re
from pathlib import Path
from xml.etree import ElementTree

from pytest import approx

from engine.cli import main
from engine.core.recipe import write_recipe
from engine.export.svg import as_svg
from tests.support import T_ROLES, TABLE_T, fit, grid, recipe_for, values


def test_the_command_line_writes_one_file_in_which_the_users_text_stays_text():
    hostile = "<script>alert(1)</script>"
    write_recipe(recipe_for("glm", TABLE_T.replace("B,", f"{hostile},"), T_ROLES), Path("t.toml"))
    assert main(["run", "t.toml", "--report", "out.html"]) == 0
    page = Path("out.html").read_text(encoding="utf-8")
    assert "<script" not in page and "&lt;script&gt;" in page and not re.search(r'src=|url\(|href="[^#]', page)
    assert all(words in page for words in ("SHA-256", "Ledger", "3.0000", "numpy")) and str(Path.cwd()) not in page


def test_another_kind_of_name_is_refused_before_anything_runs(capsys):
    write_recipe(recipe_for("glm", TABLE_T, T_ROLES), Path("t.toml"))
    assert main(["run", "t.toml", "--report", "out.docx"]) == 2
    printed = capsys.readouterr()
    assert "out.html" in printed.err and not printed.out


def test_bars_are_drawn_to_scale():
    result = fit("chain_ladder", grid("100 150 165 170 / 110 160 180 / 120 190"))
    (page,) = result.findings.tabs()["Reserves"]
    bars = ElementTree.fromstring(as_svg(page.chart, page.tables[0])).find("svg/path").get("d").split("M")[1:]
    heights = [float(corners[0].split(",")[1]) - float(corners[1].split(",")[1]) for corners in map(str.split, bars)]
    reserves = values(result, "origins", "reserve")
    assert [height / heights[-1] for height in heights] == approx(
        [reserve / reserves[-1] for reserve in reserves], abs=1e-3
    )
