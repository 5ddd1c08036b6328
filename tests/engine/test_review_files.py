"""What each of a rate review's tables is taken to be."""

import pandas as pd
import pytest

from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.core.recipe import Source
from engine.review_files import by_use, guess_uses, tables_at
from tests.motor_book import motor_book
from tests.support import SHARED, needs_shared

USES = ["policies", "claims", "renewals", "rate_changes", "current"]


def frames():
    book = motor_book(300)
    return [book.policies, book.claims, book.renewals, book.rate_changes, book.current_tariff]


def read(*paths):
    return [table for path in paths for table in tables_at(Source(path=str(path)), Progress())]


@pytest.mark.parametrize(
    "names",
    [
        ["policies", "claims", "renewals", "rate_changes", "current_tariff"],
        ["a", "b", "c", "d", "e"],
        ["Policy and claims extract", "Losses", "Policies due for renewal", "History", "Rates"],
    ],
)
def test_files_are_known_by_their_columns_in_any_order(tmp_path, names):
    paths = [tmp_path / f"{name}.csv" for name in names]
    for frame, path in zip(frames(), paths, strict=True):
        frame.to_csv(path, index=False)
    assert guess_uses(read(*paths)) == USES
    assert guess_uses(read(*reversed(paths))) == USES[::-1]
    assert guess_uses(read(paths[1])) == ["claims"]


def test_a_workbooks_sheets_are_told_apart_and_its_notes_left_out(tmp_path):
    path = tmp_path / "Claims and policies.xlsx"
    with pd.ExcelWriter(path) as writer:
        pd.DataFrame({"Who": ["AB", "CD"], "Note": ["Checked", "Sent"]}).to_excel(writer, sheet_name="Notes")
        for number, frame in enumerate(frames(), 1):
            frame.to_excel(writer, sheet_name=f"Sheet{number}", index=False)
    tables = read(path)
    assert guess_uses(tables) == [None, *USES]
    with pytest.raises(InputError, match="Two tables are used as the claims"):
        by_use(tables, ["claims", *USES])
    with pytest.raises(InputError, match="Add the file of policies"):
        by_use(tables[2:], USES[1:])


@needs_shared
def test_a_real_book():
    books = SHARED / "books"
    assert guess_uses(read(books / "perils_claims.csv.gz", books / "perils_policies.csv.gz")) == ["claims", "policies"]
