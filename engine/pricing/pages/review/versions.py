"""The kept versions of a tariff, and any two compared: table by table, and policy by policy."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from engine.core.arrays import Array, ratio
from engine.core.changes import entered_and_left
from engine.core.errors import InputError
from engine.core.results import Chart, Findings, Mark, Page, Table, Tool, column, warning
from engine.data.dataset import Dataset
from engine.pricing.glm.terms import Predictors
from engine.pricing.pages.review.charged import MOST_POLICIES, TAB, policy_columns
from engine.pricing.review.rerating import rerated, tariff_columns
from engine.pricing.review.versions import ATTACHED, PROPOSED
from engine.pricing.tariff.commercial import PriceRules, Risks
from engine.pricing.tariff.dislocation import change_bands, fitting_edges
from engine.pricing.tariff.rating import RatingTable, TariffScorer
from engine.pricing.tariff.rating_tariff import RatingTariff
from engine.pricing.tariff.refining import common_axes, factors_of, restated
from engine.reading.tariff_lines import BASE_RATE, FIXED, MINIMUM

# A table, its level, and the old and the new figure.
Line = tuple[str, str, float, float]
LIST_PAGE = "Versions"
PRICES_PAGE = "Versions compared: prices"
KEEP = Tool(
    key="keep_version",
    label="Keep as a version",
    about="Freeze this tariff under a name, to compare later ones with.",
    asks=("A name for this version of the tariff, such as January 2027",),
    opens=LIST_PAGE,
)
COMPARE = Tool(
    key="compare_versions", label="Compare", about="Compare the two selected tariffs.", least_rows=2, opens=PRICES_PAGE
)
USE_AS_CURRENT = Tool(
    key="use_version", label="Use as current", about="Take the selected tariff as the one in force.", least_rows=1
)
DELETE = Tool(key="delete_version", label="Delete", about="Delete the selected versions.", least_rows=1)
TOOLS = (KEEP.key, COMPARE.key, USE_AS_CURRENT.key, DELETE.key)


def version_findings(
    tariffs: dict[str, RatingTariff],
    in_force: str,
    compare: tuple[str, str] | None,
    book: Dataset,
    limits: dict[str, PriceRules],
    risks: Risks | None,
) -> Findings:
    """`tariffs` run from the oldest to the proposed, which is compared with the one before unless two are chosen.

    `limits` has the caps of each, and `risks` the book's terms and current premiums.
    """
    if len(tariffs) < 2:
        return Findings()
    rates = {}
    notes = []
    for name, tariff in tariffs.items():
        try:
            rates[name] = rerated(tariff, book)
        except InputError as error:
            notes.append(warning(f"{name} cannot price the book. {error}"))
    latest = list(tariffs)[-2]
    # The move from the attached file is what the rest of the review shows.
    pair = compare or (() if latest == ATTACHED else (latest, PROPOSED))
    roles = [
        ", ".join(role for role, names in (("current", [in_force]), ("compared", pair)) if name in names)
        for name in tariffs
    ]
    columns = [
        column("name", "Tariff", "text", list(tariffs)),
        column("role", "Now", "text", [role.capitalize() for role in roles]),
        column("factors", "Factors", "count", [len(tariff.factors) for tariff in tariffs.values()]),
        column(
            "priced", "Policies priced", "count", [(rates[name] > 0).sum() if name in rates else 0 for name in tariffs]
        ),
        column("premium", "Premium for a year", "money", [np.nansum(rates.get(name, 0.0)) for name in tariffs]),
    ]
    table = Table(key="versions", title="Versions of the tariff, before any cap", columns=columns)
    pages = [Page(tab=TAB, name=LIST_PAGE, tables=[table], tools=[COMPARE, USE_AS_CURRENT, DELETE])]
    if gone := [name for name in pair if name not in tariffs]:
        notes.append(warning(f"There is no version {gone[0]} to compare."))
    elif pair and all(name in rates for name in pair):
        old, new = pair
        uncapped = {name: rates[name] for name in pair}
        paid = dict(uncapped)
        if risks is not None:
            for name in pair:
                prices = limits.get(name, PriceRules()).prices(replace(risks, rate=rates[name]))
                uncapped[name] = prices.tariff_premium
                paid[name] = prices.final
        pages.append(_prices_page(old, new, uncapped, paid, book))
        if moves := _factor_moves(old, new, tariffs[old], tariffs[new]):
            pages[0] = pages[0].model_copy(update={"tables": [table, moves]})
        pages.append(_tables_page(old, new, tariffs[old], tariffs[new], book))
    return Findings(pages=pages, notes=notes)


def names_chosen(page: Page, rows: Sequence[int]) -> list[str]:
    """The tariffs on some rows of the page of versions."""
    return [str(page.tables[0]["name"].values[row]) for row in rows]


def _factor_moves(old_name: str, new_name: str, old: RatingTariff, new: RatingTariff) -> Table | None:
    """The tables that only one of two tariffs has, which is what moves prices most."""
    moves = {}
    for name in dict.fromkeys(part.name for part in (*new.parts, *old.parts)):
        before = [table.name for table in _scorer_named(old, name).tables]
        after = [table.name for table in _scorer_named(new, name).tables]
        if text := entered_and_left(before, after):
            moves[name or "All perils"] = text
    if not moves:
        return None
    columns = [column("part", "Perils", "text", moves), column("change", "Change", "text", moves.values())]
    return Table(key="version_factors", title=f"Rating factors from {old_name} to {new_name}", columns=columns)


def _prices_page(old_name: str, new_name: str, rates: dict[str, Array], paid: dict[str, Array], book: Dataset) -> Page:
    """What customers would pay under each tariff's own caps, beside the change in the tables alone."""
    rows = np.flatnonzero((rates[old_name] > 0) & (rates[new_name] > 0))
    old = paid[old_name][rows]
    new = paid[new_name][rows]
    old_rates = rates[old_name][rows]
    new_rates = rates[new_name][rows]
    change = new / old - 1
    uncapped_change = new_rates / old_rates - 1
    edges = fitting_edges(change, uncapped_change)
    bands = change_bands(new, old, edges)
    before = bands.totals(old)
    after = bands.totals(new)
    overall = ratio(after.sum(keepdims=True), before.sum(keepdims=True))[0] - 1
    columns = [
        column("level", "Change", "text", bands.levels),
        column("rows", "Policies", "count", bands.totals(), len(rows)),
        column("old", old_name, "money", before, before.sum()),
        column("new", new_name, "money", after, after.sum()),
        column("change", "Mean", "percent", ratio(after, before) - 1, overall),
    ]
    furthest = np.argsort(-np.abs(np.log(new / old)), kind="stable")[:MOST_POLICIES]
    movers = [
        *policy_columns(book, rows[furthest]),
        column("old", old_name, "money", old[furthest]),
        column("new", new_name, "money", new[furthest]),
        column("change", "Change", "percent", change[furthest]),
    ]
    marks = [Mark(kind="bars", y="rows")]
    if not np.allclose(change, uncapped_change):
        uncapped = change_bands(new_rates, old_rates, edges).totals()
        columns[1:2] = [
            column("rows_before", "Before caps", "count", uncapped, len(rows)),
            column("rows", "After caps", "count", bands.totals(), len(rows)),
        ]
        movers.append(column("uncapped", "Before caps", "percent", uncapped_change[furthest]))
        marks.insert(0, Mark(kind="bars", y="rows_before"))
    title = f"What customers would pay, from {old_name} to {new_name}"
    tables = [
        Table(key="version_prices", title=title, columns=columns),
        Table(key="version_movers", title="The policies that move furthest", columns=movers),
    ]
    chart = Chart(title=title, x="level", y_title="Policies", marks=marks)
    return Page(tab=TAB, name=PRICES_PAGE, chart=chart, tables=tables)


def _tables_page(old_name: str, new_name: str, old: RatingTariff, new: RatingTariff, book: Dataset) -> Page:
    """The old tables are restated against the bases of the new. A table that one of them lacks is blank there."""
    predictors = tariff_columns(RatingTariff(parts=[*new.parts, *old.parts]), book)
    lines: list[Line] = []
    for name, before, after in ((FIXED, old.fixed, new.fixed), (MINIMUM, old.minimum, new.minimum)):
        if before or after:
            lines.append((name, "", before, after))
    for name in dict.fromkeys(part.name for part in (*new.parts, *old.parts)):
        lines += _part_lines(name, _scorer_named(old, name), _scorer_named(new, name), predictors)
    tables, levels, befores, afters = zip(*lines, strict=True)
    columns = [
        column("table", "Table", "text", tables),
        column("cell", "Level", "text", levels),
        column("old", old_name, "factor", np.array(befores)),
        column("new", new_name, "factor", np.array(afters)),
        column("change", "Change", "percent", ratio(np.array(afters), np.array(befores)) - 1),
    ]
    table = Table(
        key="version_tables", title=f"Tables from {old_name} to {new_name}, on the latter's bases", columns=columns
    )
    return Page(tab=TAB, name="Versions compared: tables", tables=[table])


def _scorer_named(tariff: RatingTariff, name: str) -> TariffScorer:
    """A part that the tariff lacks has no base rate and no tables."""
    absent = TariffScorer(base_rate=np.nan, tables=[])
    return next((part.scorer for part in tariff.parts if part.name == name), absent)


def _part_lines(name: str, old: TariffScorer, new: TariffScorer, predictors: Predictors) -> list[Line]:
    prefix = f"{name}: " if name else ""
    olds = {factors_of(table): table for table in old.tables}
    news = {factors_of(table): table for table in new.tables}
    old_base_rate = old.base_rate
    lines: list[Line] = []
    for factors in news | olds:
        axes = common_axes([tables[factors] for tables in (news, olds) if factors in tables], predictors)
        cells = RatingTable(axes=axes, relativities=np.zeros(0))
        blank = np.full(np.prod(cells.shape), np.nan)
        was = restated(olds[factors], axes, predictors) if factors in olds else blank
        now = restated(news[factors], axes, predictors) if factors in news else blank
        at_bases = was[(now == 1) & ~np.isnan(was)]
        if len(at_bases) and 1 not in at_bases:
            old_base_rate *= at_bases[0]
            was = was / at_bases[0]
        lines += [
            (prefix + cells.name, *line) for line in zip(cells.cell_names, was.tolist(), now.tolist(), strict=True)
        ]
    return [(prefix + BASE_RATE, "", old_base_rate, new.base_rate), *lines]
