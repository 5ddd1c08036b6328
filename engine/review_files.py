"""From the files that an analyst is sent, to the use of each table in a rate review."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Literal

from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.core.recipe import Source
from engine.data.dataset import Dataset
from engine.data.load import load
from engine.data.roles import is_premium, measures, policy_column
from engine.prepare.cover import END, date_column, date_columns, year_column
from engine.prepare.listing import amount_columns, claim_column, loss_date_column
from engine.reading.names import says, squashed

Use = Literal["policies", "claims", "renewals", "rate_changes", "current"]
USE_TITLES: dict[Use, str] = {
    "policies": "Policies",
    "claims": "Claims",
    "renewals": "Renewals to price",
    "rate_changes": "Rate changes",
    "current": "Current tariff",
}
RENEWALS = r"renew|in ?force|quote|\bdue\b|invit"
# A list of rate changes has a date, a change, and at most a few remarks.
MOST_RATE_CHANGE_COLUMNS = 5


def tables_at(source: Source, progress: Progress) -> list[Dataset]:
    """The table on each sheet of a file. A tariff is one table, however its sheets lay it out."""
    try:
        tables = load(source, progress, triangles=False)
    except InputError:
        if tariff := _as_tariff(source, progress):
            return tariff
        raise
    if len(tables) > 1 and not any(map(_lists_policies_or_claims, tables)):
        return _as_tariff(source, progress) or tables
    return tables


def _as_tariff(source: Source, progress: Progress) -> list[Dataset]:
    try:
        return load(source.but(holds="tariff"), progress)
    except InputError:
        return []


def _lists_policies_or_claims(table: Dataset) -> bool:
    """A rating workbook may list renewals by id too, but not with the dates or years of their cover."""
    is_dated = date_columns(table) or year_column(table) or measures(table).exposure or table.asks
    return bool(policy_column(table) and is_dated)


def guess_uses(tables: Sequence[Dataset]) -> list[Use | None]:
    """By each table's columns, and then by its name. Of two that are alike, the later is taken."""
    uses: dict[Dataset, Use] = {}

    def assign(use: Use, likeness: Callable[[Dataset], float]) -> Dataset | None:
        free = [table for table in reversed(tables) if table not in uses and likeness(table) > 0]
        if not free:
            return None
        best = max(free, key=likeness)
        uses[best] = use
        return best

    assign("rate_changes", _likeness_to_rate_changes)
    assign("current", _likeness_to_tariff)
    assign("claims", _likeness_to_claims)
    if policies := assign("policies", _likeness_to_policies):
        assign("renewals", lambda table: _likeness_to_renewals(table, policies))
    else:
        assign("renewals", lambda table: _is_called(table, RENEWALS))
    return [uses.get(table) for table in tables]


def _is_called(table: Dataset, pattern: str) -> bool:
    """A sheet goes by its own name, unless that is only a number."""
    sheet = table.source.sheet
    return says(sheet if sheet and not says(sheet, r"^\w+ ?\d$") else table.source.file_name, pattern)


def _has_column(table: Dataset, pattern: str) -> bool:
    return any(says(name, pattern) for name in table.names)


def _likeness_to_rate_changes(table: Dataset) -> float:
    if len(table.names) > MOST_RATE_CHANGE_COLUMNS or not (date_columns(table) or _has_column(table, "date|effect")):
        return 0
    return _is_called(table, r"rate ?(change|hist|level)") + _has_column(table, r"change|increase|revision")


def _likeness_to_tariff(table: Dataset) -> float:
    if table.source.holds:
        return 3
    has_levels = _has_column(table, r"^(factor|variable|level)s?$") and _has_column(table, r"relativit|multiplier")
    return 2 * has_levels + (_is_called(table, r"tariff|relativit|rating") and not _has_column(table, r"^pol|pol$"))


def _likeness_to_claims(table: Dataset) -> float:
    has_amount = False
    with suppress(InputError):
        has_amount = bool(amount_columns(table))
    has_cover = bool(date_column(table, END) or measures(table).exposure or any(map(is_premium, table.names)))
    is_named = _is_called(table, r"claim|loss") and not _is_called(table, "polic")
    signs = 2 * is_named + bool(loss_date_column(table)) + bool(claim_column(table)) + has_amount
    return signs - 2 * has_cover - 0.5


def _likeness_to_policies(table: Dataset) -> float:
    """The history has more rows than a year's renewals, but a name says more than a size."""
    if _is_called(table, RENEWALS) or _is_called(table, r"^(notes?|read ?me|contents)\b"):
        return 0
    rows = len(table.frame)
    return _is_called(table, r"polic|exposure") + rows / (rows + 1)


def _likeness_to_renewals(table: Dataset, policies: Dataset) -> float:
    shared = set(map(squashed, table.names)) & set(map(squashed, policies.names))
    return 2 * _is_called(table, RENEWALS) + (2 * len(shared) > max(len(table.names), 3))


def by_use(tables: Sequence[Dataset], uses: Sequence[Use | None]) -> dict[Use, Dataset]:
    """The tables that are used, or an error that says what is still needed."""
    chosen: dict[Use, Dataset] = {}
    for table, use in zip(tables, uses, strict=True):
        if use in chosen:
            raise InputError(f"Two tables are used as the {USE_TITLES[use].lower()}. Leave one out.")
        if use:
            chosen[use] = table
    for needed in ("policies", "claims"):
        if needed not in chosen:
            raise InputError(f"Add the file of {needed}, or say which table holds them.")
    return chosen
