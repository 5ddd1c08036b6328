"""What a rate review is asked for with. Planning hands each of these to the step or the run that it belongs to."""

from datetime import date

from engine.core.model import Model, option
from engine.core.recipe import Names, Source
from engine.pricing.review.expense_options import ExpenseOptions

File = str | Source | None


def _as_on_the_indication(name: str) -> float | None:
    field = ExpenseOptions.model_fields[name]
    handed_on: float | None = option(None, field.title or name, field.description or "", picks="kept")
    return handed_on


class ReviewBrief(Model):
    """A finished review has none of these, so that each figure is held in one place."""

    claims: File = option(None, "Claims file", "One row for each claim, or for each payment.", picks="kept")
    renewals: File = option(None, "Renewals", "The book to be priced. Automatic is that in force.", picks="kept")
    rate_changes: File = option(None, "Rate changes", "The date and size of each past change.", picks="kept")
    current: File = option(None, "Current tariff", "Its tables, or a rating workbook.", picks="kept")
    effective: date | None = option(None, "Effective", "Rates are for a year's policies from this date.", picks="kept")
    peril: str | None = option(None, "Peril", "The claims' column. Automatic is by its name.", picks="kept")
    premiums: Names | None = option(
        None, "Premiums under review", "Where premium is by cover. The others pass through unchanged.", picks="kept"
    )
    expenses: float | None = _as_on_the_indication("expenses")
    commission: float | None = _as_on_the_indication("commission")
    profit: float | None = _as_on_the_indication("profit")
    fixed_expense: float | None = _as_on_the_indication("fixed_expense")
    lae: float | None = _as_on_the_indication("lae")
    catastrophe_load: float | None = _as_on_the_indication("catastrophe_load")

    @property
    def is_unplanned(self) -> bool:
        """Whether any of them has yet to be handed on."""
        return any(getattr(self, name) is not None for name in ReviewBrief.model_fields)


def source_of(file: str | Source) -> Source:
    """A path alone leaves the rest to be worked out from the file."""
    return Source(path=file) if isinstance(file, str) else file
