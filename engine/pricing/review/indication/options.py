"""The options of an indication, and how what is typed in its exhibits is stored in them."""

from datetime import date
from typing import Annotated, Any, Literal

from pydantic import Field, NonNegativeFloat, PositiveFloat

from engine.core.errors import BadValue, InputError
from engine.core.model import Edit, Embedded, option
from engine.core.recipe import Recipe, Value, checked
from engine.core.results import Address, Entry
from engine.pricing.indication.methods import FULL_CREDIBILITY
from engine.pricing.review.expense_options import ExpenseOptions

# Outside these, a change was meant as a percentage.
LOWEST_CHANGE = -0.9
HIGHEST_CHANGE = 2
Change = Annotated[float, Field(gt=LOWEST_CHANGE, lt=HIGHEST_CHANGE)]
NOTHING_FOR_CLAIMS = "Expenses, commission and profit take the whole premium, and leave nothing for claims. Lower one."
Proportion = Annotated[float, Field(ge=0, le=1)]


class RateChange(Value):
    """A row of the rate history. It counts once it has both a date and a size."""

    effective: date | None = None
    change: Change | None = None


class TrendPoint(Value):
    """A row of the series that trends are fitted to, such as the year to the end of a quarter."""

    period: str | None = None
    exposure: NonNegativeFloat | None = None
    claims: NonNegativeFloat | None = None
    losses: float | None = None
    # At current rates, with the exposure that it was written for if that differs.
    premium: float | None = None
    written_exposure: NonNegativeFloat | None = None


class ExpenseRow(Value):
    """One category's expenses in one year, with the premium that they are set against."""

    category: str | None = None
    year: str | None = None
    expense: float | None = None
    premium: PositiveFloat | None = None

    @property
    def is_whole(self) -> bool:
        return bool(self.category and self.premium) and self.expense is not None


def _typed(default: Any, title: str, about: str, **limits: Any) -> Any:
    """An option that is typed in an exhibit, and has no field in the form."""
    return option(default, title, about, picks="kept", **limits)


def _change(default: float | None, title: str, about: str) -> Any:
    return _typed(default, title, about, gt=LOWEST_CHANGE, lt=HIGHEST_CHANGE)


def _trend(title: str, about: str) -> Any:
    return _typed(None, title, about, gt=-0.5, lt=1)


def _column(title: str, about: str) -> Any:
    return option(None, title, about, picks="column")


class IndicationOptions(ExpenseOptions):
    """All that an indication assumes."""

    effective: date | None = option(
        None, "Rates effective", "For policies written from this date. Automatic follows the data.", advanced=False
    )
    method: Literal["loss_ratio", "pure_premium"] | None = option(
        None, "Method", "The one that gives the answer. Automatic is the loss ratio, given premium.", advanced=False
    )
    on_level_basis: Literal["re_rated", "rate_changes", "parallelogram", "premiums"] | None = option(
        None,
        "On-level basis",
        "For policies: the current tariff, each policy's rate level, the parallelogram, or the level seen in the "
        "premiums. Automatic is the first that the files allow.",
    )
    risk_premium: Embedded | None = option(
        None, "Risk premium", "With renewals attached, this run carries each year to their mix.", picks="run"
    )
    current_premium: str | None = option(None, "Current premium", "The renewals' column. Automatic is by its name.")

    year_column: str | None = _column("Year", "The accident year, or other period.")
    year_basis: Literal["accident", "policy"] | None = option(
        None, "Years are by", "For a table by year. Automatic goes by the name of its column."
    )
    year_end: int | None = option(
        None, "Year ends in month", "For financial years: 6 if they end in June.", ge=1, le=12
    )
    premium_column: str | None = _column("Premium", "Earned in the year.")
    exposure_column: str | None = _column("Exposure", "Earned in the year.")
    losses_column: str | None = _column("Losses", "As reported, or at ultimate.")
    claims_column: str | None = _column("Claim count", "For credibility.")
    development_column: str | None = _column("Development", "Each year's factor to ultimate.")
    on_level_column: str | None = _column("On-level factor", "Each year's factor to current rates.")
    excess_column: str | None = _column("Large losses", "The part of the losses to be replaced by a load.")
    catastrophe_column: str | None = _column("Catastrophes", "The part of the losses to be replaced by a load.")

    months_in_effect: float = _typed(12, "Months in effect", "How long policies are written at the rates.", gt=0, le=60)
    term_months: float | None = _typed(None, "Term in months", "Automatic is the policies' own, or 12.", ge=0, le=120)
    rate_history: tuple[RateChange, ...] = _typed((), "Rate changes", "Beside those of an attached file.")
    rate_change_sizes: dict[str, Change] = _typed({}, "Rate change", "By date, in place of the file's.")
    on_level: dict[str, PositiveFloat] = _typed({}, "On-level factor", "By year.")
    development: dict[str, PositiveFloat] = _typed({}, "Development", "The factor to ultimate, by year.")
    prior_loss_ratio: float | None = _typed(
        None, "A priori loss ratio", "Develops losses by Bornhuetter-Ferguson, on earned premium.", gt=0, le=5
    )
    large_loss_load: float | None = _typed(None, "Large-loss load", "A share of the other losses.", ge=0, le=10)
    weights: dict[str, Proportion] = _typed({}, "Weight", "By year. The others share the rest by their size.")

    loss_trend: float | None = _trend("Loss trend", "A year, up to the latest year.")
    projected_loss_trend: float | None = _trend("Projected loss trend", "A year, from the latest year on.")
    premium_trend: float | None = _trend("Premium trend", "A year, at current rates, up to the latest year.")
    projected_premium_trend: float | None = _trend("Projected premium trend", "A year, from the latest year on.")
    trend_data: tuple[TrendPoint, ...] = _typed((), "Trend data", "A series to fit, in place of the years.")

    catastrophe_cost: float = _typed(0.0, "Modelled catastrophes", "With LAE, for each unit of exposure.", ge=0)
    reinsurance_cost: float = _typed(0.0, "Net cost of reinsurance", "For each unit of exposure.", ge=0)
    fixed_expense_ratio: float | None = _typed(
        None, "Fixed expense ratio", "A share of premium at current rates. Automatic is the exhibit's.", ge=0, lt=1
    )
    expense_data: tuple[ExpenseRow, ...] = _typed((), "Expense data", "By category and year.")
    selected_expenses: dict[str, Proportion] = _typed({}, "Selected expense ratio", "By category.")
    fixed_shares: dict[str, Proportion] = _typed({}, "Share that is fixed", "By category.")

    claim_count: float | None = _typed(None, "Claims", "Automatic counts those of the years with weight.", ge=0)
    full_credibility: float = _typed(FULL_CREDIBILITY, "Claims for full credibility", "The standard.", gt=0)
    credibility: float | None = _typed(None, "Credibility", "Automatic is the square-root rule.", ge=0, le=1)
    complement: float | None = _change(None, "Complement", "A change. Automatic is trended present rates.")
    complement_pure_premium: float | None = _typed(
        None, "Complement pure premium", "With LAE. Automatic is what the complement implies.", ge=0
    )
    last_indicated: float = _change(0.0, "Change indicated at the last review", "For the complement.")
    last_taken: float = _change(0.0, "Change taken at the last review", "For the complement.")
    years_since_review: float = _typed(1.0, "Years since the last review", "Between the effective dates.", ge=0, le=20)
    reasons: dict[str, str] = _typed({}, "Reasons", "Why each figure was typed.")

    def reason_for(self, address: Address) -> str:
        """Why the figure at this address was typed."""
        return self.reasons.get(_reason_key(address), "")

    def revise(self, recipe: Recipe, edit: Edit) -> Recipe:
        """Store what was typed, each figure with its reason."""
        if not edit.entries:
            return super().revise(recipe, edit)
        options = self.model_dump(mode="json")
        for entry in edit.entries:
            _store(options, entry)
        try:
            revised = checked(type(self), options, "options")
        except BadValue as fault:
            raise InputError(f"{type(self).model_fields[fault.field].title}: {fault.reason}") from None
        if revised.expenses + revised.commission + revised.profit >= 1:
            raise InputError(NOTHING_FOR_CLAIMS)
        return recipe.but(options=revised.model_dump(mode="json", exclude_defaults=True))


def address_of(name: str, key: str | None = None, row: int | None = None) -> Address:
    """An option, its entry for one year or category, or with `row` one cell of its grid."""
    return {"sets": name, "key": key, "row": row}


def _reason_key(address: Address) -> str:
    """Such as `profit`, `weights 2024` or `rate_history change 0`."""
    return " ".join(str(address[part]) for part in ("sets", "key", "row") if address[part] is not None)


def _store(options: dict[str, Any], entry: Entry) -> None:
    name = entry.address["sets"]
    key = entry.address["key"]
    row = entry.address["row"]
    if key is None:
        holder = options
        key = name
    elif row is None:
        holder = options[name]
    else:
        rows = options[name]
        rows.extend({} for _ in range(row + 1 - len(rows)))
        holder = rows[row]
    holder.pop(key, None)
    options["reasons"].pop(_reason_key(entry.address), None)
    if entry.value is not None:
        holder[key] = entry.value
        if entry.reason:
            options["reasons"][_reason_key(entry.address)] = entry.reason
