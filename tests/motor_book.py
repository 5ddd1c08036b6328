"""A small motor book with a known truth, for the tests of the rate review.

The perils are Collision, Injury and Theft, with the inflation and delays in `PERILS`. Colour has no effect. The book is
valued at the end of 2026, and `truth` is each renewal's expected cost at 1 January 2028.
"""

from functools import cache
from pathlib import Path

from engine.core.recipe import Recipe
from engine.data.sample_review import EXPENSES, VALUATION_YEAR, ReviewFiles, SampleBook, sample_book, write_book

EFFECTIVE = "2027-01-01"
# Five years of these give 10,000 rows and about 2,000 claims.
IN_FORCE = 2_000


@cache
def motor_book(in_force=IN_FORCE, seed=1, year=VALUATION_YEAR) -> SampleBook:
    """Tests share its tables, so copy one before changing it."""
    return sample_book(in_force, seed, year)


def motor_files(folder: Path, in_force=IN_FORCE, seed=1, year=VALUATION_YEAR) -> ReviewFiles:
    return write_book(motor_book(in_force, seed, year), folder, year)


def review_recipe(files: ReviewFiles, **options) -> Recipe:
    """A bare rate review of all five files. An option of None is left out."""
    options = {
        "claims": str(files.claims),
        "renewals": str(files.renewals),
        "rate_changes": str(files.rate_changes),
        "current": str(files.current_tariff),
        "effective": EFFECTIVE,
        "expenses": EXPENSES,
    } | options
    given = {name: value for name, value in options.items() if value is not None}
    return Recipe(model="rate_review", data={"path": str(files.policies)}, options=given)
