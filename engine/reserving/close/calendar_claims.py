"""What a company paid and reported in each calendar year, which its ULAE is a ratio to."""

from collections import defaultdict
from dataclasses import dataclass

from engine.core.errors import InputError
from engine.core.recipe import Recipe
from engine.data.book import Book, build_book
from engine.data.calendar import last_day
from engine.data.dataset import Dataset
from engine.data.triangle import Triangle
from engine.reserving.close.prior import valuation_month
from engine.reserving.close.record import measures_of
from engine.reserving.methods.ulae import calendar_years, has_year_ends


@dataclass(frozen=True)
class CalendarClaims:
    """One line's claims, by measure and then by year."""

    amounts: dict[str, dict[int, float]]
    # False where the year ends lie between the data's valuations, and are interpolated.
    is_exact: bool


def year_end_book(book: Book, dataset: Dataset, recipe: Recipe) -> Book | None:
    """The same transactions valued at the last 31 December, for a book whose diagonals miss the year ends."""
    if not book.are_transactions or all(map(has_year_ends, book.triangles.values())):
        return None
    year_end = last_day(12 * (valuation_month(book) // 12))
    try:
        return build_book(dataset, recipe.data.but(valuation=year_end), recipe.roles, claims_only=True)
    except InputError:
        # As when a paired triangle has no such valuation.
        return None


def calendar_claims(labels: tuple[str, ...], triangle: Triangle, at_year_end: Book | None) -> CalendarClaims:
    """With a book at the last year end, the part year since is the total to date less the total then."""
    measures = measures_of(triangle)
    if at_year_end is None:
        amounts = {name: calendar_years(measure) for name, measure in measures.items()}
        return CalendarClaims(amounts, is_exact=has_year_ends(triangle))
    earlier = at_year_end.triangles.get(labels)
    earlier_measures = measures_of(earlier) if earlier else {}
    this_year = (triangle.valuation_month - 1) // 12
    amounts = {}
    for name, measure in measures.items():
        by_year: dict[int, float] = defaultdict(float)
        if name in earlier_measures:
            by_year.update(calendar_years(earlier_measures[name]))
        since = float(measure.latest.sum()) - sum(by_year.values())
        by_year[this_year] += since
        amounts[name] = dict(by_year)
    return CalendarClaims(amounts, is_exact=True)
