import numpy as np
import pytest

from engine.core.errors import InputError
from engine.reading.entries import Notation, as_entry, read_entry, scale_of

ENGLISH = Notation()
GERMAN = Notation(thousands=".", decimal=",")
FRENCH = Notation(thousands="\u202f", decimal=",")
NUMBERS = {
    "25%": 0.25, "1,250": 1250, "1 250,5": 1250.5, "1\u00a0250,5": 1250.5, "1'250.5": 1250.5, "(300)": -300,
    "1.2m": 1_200_000, "1.1M": 1_100_000, "(£2.5k)": -2500, "3 bn": 3e9, " $ 1,250.00 ": 1250, "1,25": 1.25,
    ".5": 0.5, "1e-3": 0.001, "\u22125": -5, "+5": 5, "1,250,000": 1_250_000, "0,250": 0.25, "250 kr": 250,
}  # fmt: skip


@pytest.mark.parametrize(("text", "value"), NUMBERS.items())
def test_numbers_are_read_as_people_write_them(text, value):
    assert read_entry(text, "number") == value


def test_the_users_marks_settle_only_what_is_in_doubt():
    assert [read_entry("1.250", "number", notation) for notation in (ENGLISH, GERMAN, FRENCH)] == [1.25, 1250, 1.25]
    assert [read_entry("1,250", "number", notation) for notation in (ENGLISH, GERMAN, FRENCH)] == [1250, 1.25, 1.25]
    assert read_entry("1.25", "number", GERMAN) == 1.25


@pytest.mark.parametrize("text", ["7.1%", "7,1 %", "7.1", "0.071"])
def test_a_share_is_a_fraction(text):
    assert read_entry(text, "share") == 0.071


def test_pasted_shares_are_all_read_alike():
    assert read_entry("1.05", "share", scale=scale_of(["0.7", "1.05"])) == 1.05
    assert read_entry("1.5", "share", scale=scale_of(["3", "1.5", "0.5%"])) == 0.015
    with pytest.raises(InputError, match=r"0\.5% or 50%"):
        read_entry("0.5", "share", scale=scale_of(["0.5", "2.5"]))


def test_dates_follow_the_users_order_only_when_in_doubt():
    american = Notation(date_order="mdy")
    for text in ("31/12/2026", "12/31/2026", "31 Dec 2026", "2026-12-31", "31.12.26"):
        assert read_entry(text, "date") == read_entry(text, "date", american) == "2026-12-31"
    assert (read_entry("3/4/2026", "date"), read_entry("3/4/2026", "date", american)) == ("2026-04-03", "2026-03-04")


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        *((text, "number") for text in ("abc", "1.2.3", "nan", "inf", "1e999", "5m%", "1k2", "=1+1", "#DIV/0!", "-")),
        ("2m", "share"),
        ("1", "share"),
        ("31/02/2026", "date"),
    ],
)
def test_a_bad_entry_is_quoted_with_the_way_out(text, kind):
    with pytest.raises(InputError, match=r"Type one|Write it") as refusal:
        read_entry(text, kind)
    assert text in str(refusal.value)


@pytest.mark.parametrize("notation", [ENGLISH, GERMAN, FRENCH])
@pytest.mark.parametrize("kind", ["number", "share"])
def test_what_is_written_for_editing_reads_back(kind, notation):
    random = np.random.default_rng(1)
    for digits, power in zip(random.integers(-9999, 9999, 40), random.integers(-12, 16, 40), strict=True):
        value = float(f"{digits}e{power}")
        assert read_entry(as_entry(value, kind, notation), kind, notation) == value
