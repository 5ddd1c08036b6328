import codecs
from pathlib import Path

import pandas as pd
import pytest

from engine.export.plain_text import as_typed
from engine.export.rows import write_csv
from tests.support import read

PATH = Path("out.csv")


def written(levels, name="zone"):
    write_csv(pd.DataFrame({name: pd.Categorical(levels), "amount": -1.5}), PATH)
    return PATH.read_bytes()


@pytest.mark.parametrize("formula", ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1+1"])
def test_no_level_or_header_is_a_live_formula(formula):
    assert written([formula], name=formula).decode() == f'"\'{formula}","amount"\n"\'{formula}",-1.5\n'


def test_accents_are_marked_for_excel_and_plain_text_is_left_alone():
    assert written(["Zürich"]).startswith(codecs.BOM_UTF8)
    assert read(PATH).levels("zone") == ("Zürich",)
    assert written(["Bern", "-1", "-"]) == b'"zone","amount"\n"Bern",-1.5\n"-1",-1.5\n"-",-1.5\n'


@pytest.mark.parametrize("code", ["00123", "1-5", "3/4", "1E5", "12345678901234567", "Mar-1", "1.10", "5%", "=1+1"])
def test_text_that_excel_would_retype_is_marked(code):
    assert as_typed(code) == f"'{code}"


@pytest.mark.parametrize("text", ["Motor", "2019", "2019Q3", "B12", "Market", "18 to 25", "E", ""])
def test_other_text_is_left_alone(text):
    assert as_typed(text) == text
