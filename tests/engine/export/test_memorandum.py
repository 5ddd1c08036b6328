"""The report of a rate review."""

from engine.cli import main
from engine.core.recipe import write_recipe
from tests.motor_book import motor_book, motor_files, review_recipe

IN_FORCE = 600


def memorandum(folder, files, **options):
    write_recipe(review_recipe(files, **options), folder / "review.toml")
    assert main(["run", str(folder / "review.toml"), "--report", str(folder / "memo.html")]) == 0
    return (folder / "memo.html").read_text(encoding="utf-8")


def test_it_states_the_decision_and_its_basis(tmp_path):
    files = motor_files(tmp_path, IN_FORCE)
    text = memorandum(tmp_path, files, target_change=-0.02, max_increase=0.15, restricted=["NoClaimsYears"])
    for words in (
        "<h1>Rate memorandum: rates from 1 January 2027</h1>",
        "The recommendation is a fall of 2.0% overall",
        "for new business of the same mix it is",
        "the rates lose money, with a shortfall of",
        "Change in the mix of business",
        "Past rate changes",
        "Change by DriverAge",
        "rise is capped at 15.0%",
        "The current relativities are kept for NoClaimsYears",
        "31 December 2026",
        "Renewals 2027.csv",
    ):
        assert words in text
    selections = text.split("Selected by the analyst")[1].split("</table>")[0]
    assert selections.count("Variable expenses") == 1
    for screen_text in ("Was 0.0%", "Typed in", "cap of 0"):
        assert screen_text not in text
    # It speaks for the runs under the review, and each of its sections has found its exhibits.
    assert "<h2" not in text
    sections = text.split("<h3")[1:]
    assert [section.count("<table") > 0 for section in sections] == [False, *[True] * (len(sections) - 1)]
    assert sections[2].count("<table") == 6
    assert sections[3].count("<table") == 6


def test_a_book_with_one_peril_and_no_premium_or_expenses(tmp_path):
    files = motor_files(tmp_path, IN_FORCE)
    book = motor_book(IN_FORCE)
    book.policies.drop(columns="Premium").to_csv(files.policies, index=False)
    book.claims.drop(columns="Peril").to_csv(files.claims, index=False)
    text = memorandum(tmp_path, files, renewals=None, rate_changes=None, current=None, expenses=None)
    assert "no overall change is given" in text
    assert "These rates cover the claims alone" in text
    assert "pure premium method" in text
