"""How a tariff reached its base rate, and what its reader should be told."""

from collections.abc import Sequence

import numpy as np

from engine.core.arrays import Array
from engine.core.errors import counted, listing
from engine.core.formats import shown
from engine.core.results import (
    Check,
    Context,
    Findings,
    Headline,
    Metric,
    Note,
    Page,
    Table,
    Tool,
    column,
    info,
    metric,
    ref,
    warning,
)
from engine.pricing.rated_book import Part, RatedBook
from engine.pricing.tariff.adjusting import Adjustment, Lapse
from engine.pricing.tariff.level import Level, Losses
from engine.pricing.tariff.rating import TariffScorer

# A relativity below this can only be a level with no claims.
NO_CLAIMS = 1e-8
# Smaller changes would be printed as zero.
LEAST_BALANCE = 5e-5
LEAST_TABULATION_ERROR = 5e-6
# One for each of `Level.factors`.
STEPS = (
    "Fitted base rate",
    "Large-loss loading",
    "Expenses and profit",
    "Balancing to the claims",
    "Balancing to the target",
)
# The last step, where there is no target but the total before any adjustment.
REBALANCING = "Rebalancing the tables"
# The tariff makes these checks on its own tables.
MADE_AFRESH = ("sensitive_factor", "extreme_relativities")
# The cell of the workbook that every price starts from.
BASE_RATE_CELL = ref("base_rate", "value", len(STEPS))
REMOVE_LAPSED = Tool(key="remove_lapsed", label="Remove lapsed", about="Remove the adjustments that no longer apply.")


def base_rate_page(
    level: Level, book: RatedBook, adjustments: Sequence[Adjustment], lapses: dict[int, Lapse], has_target: bool
) -> Page:
    """The build-up of the base rate, the claims behind it, and the log of adjustments."""
    steps = STEPS if has_target else (*STEPS[:-1], REBALANCING)
    formulas: list[str | None] = [None for _ in STEPS]
    formulas.append(f"PRODUCT({ref('base_rate', 'value', 0, len(STEPS) - 1)})")
    columns = [
        column("item", "Base rate", "text", [*steps, "Base rate"]),
        column("value", "Value", "factor", [*level.factors, level.base_rate]).live(formulas).as_input(),
    ]
    tables = [
        Table(key="base_rate", title="From the models to the base rate", columns=columns),
        _claims_covered(book.losses, book.experienced),
    ]
    if adjustments:
        tables.append(_adjustment_log(adjustments, lapses))
    tools = [REMOVE_LAPSED] if any(lapse.is_whole for lapse in lapses.values()) else []
    return Page(tab="Base rate", tables=tables, tools=tools)


def still_in_force(page: Page, adjustments: Sequence[Adjustment]) -> list[Adjustment]:
    """The adjustments of which the base rate's page shows that some part applies."""
    lapsed = page.tables[-1]["lapsed"].values
    return [adjustment for adjustment, is_lapsed in zip(adjustments, lapsed, strict=False) if not is_lapsed]


def _claims_covered(losses: Losses, rows: Array) -> Table:
    above_cap = "Above the large-loss cap"
    if losses.model_cap is not None:
        above_cap += f" of {shown('money', losses.model_cap)}"
    lines = {
        "On all rows, before any cap": np.nansum(losses.whole),
        "On rows that are unpriced or have no exposure": -np.nansum(losses.whole[~rows]),
        above_cap: (losses.capped - losses.whole)[rows].sum(),
        "On the priced rows, as modelled": losses.capped[rows].sum(),
    }
    columns = [
        column("item", "Claims", "text", list(lines)),
        # Adding zero turns -0 into 0.
        column("amount", "Amount", "money", [amount + 0.0 for amount in lines.values()]),
    ]
    return Table(key="claims_covered", title="The claims behind the base rate", columns=columns)


def _adjustment_log(adjustments: Sequence[Adjustment], lapses: dict[int, Lapse]) -> Table:
    columns = [
        column("table", "Table", "text", [adjustment.table for adjustment in adjustments]),
        column("action", "Action", "text", [adjustment.action for adjustment in adjustments]),
        column("levels", "Levels", "text", [", ".join(adjustment.levels) or "All" for adjustment in adjustments]),
        column("value", "Value", "text", [adjustment.value for adjustment in adjustments]),
        column("reason", "Reason", "text", [adjustment.reason for adjustment in adjustments]),
    ]
    if any(adjustment.base for adjustment in adjustments):
        columns.append(
            column("base", "Stated against", "text", [adjustment.stated_against for adjustment in adjustments])
        )
    if lapses:
        states = [lapses.get(number, Lapse("Applied", is_whole=False)) for number in range(len(adjustments))]
        columns.append(column("lapse", "Now", "text", [state.text for state in states]))
        columns.append(column("lapsed", "Wholly lapsed", "count", [int(state.is_whole) for state in states]).hidden())
    return Table(key="adjustments", title="Adjustments, in order", columns=columns)


def lapse_warnings(adjustments: Sequence[Adjustment], lapses: dict[int, Lapse]) -> list[Note]:
    """The adjustments whose address has gone."""
    return [warning(f"{adjustments[number]}. {lapse.text}.") for number, lapse in lapses.items()]


def tariff_metrics(level: Level, total_premium: float, total_exposure: float) -> list[Metric]:
    """Its level and its totals."""
    return [
        metric("base_rate", "Base rate", "money", level.base_rate),
        metric("expected_cost", "Expected claims, unloaded", "money", level.expected_claims),
        metric("target", "Target total", "money", level.target),
        metric("premium", "Total premium", "money", total_premium),
        metric("exposure", "Exposure", "money", total_exposure),
    ]


def tariff_answer(parts: list[Part], book: RatedBook) -> Findings:
    """What a tariff opens on. The change in premium is there only with something to compare."""
    models = " times ".join(part.recipe.name or str(part.recipe.roles.response) for part in parts)
    return Findings(
        headlines=[Headline(key=key) for key in ("base_rate", "premium", "expected_cost", "premium_change")],
        context=Context(measure=f"{models}, {counted(int((~book.unpriced).sum()), 'priced row')}"),
    )


def coverage_warnings(tariff: TariffScorer, exposures: list[Array], book: RatedBook) -> list[Note]:
    """The cells priced at zero, and the rows and claims that the tariff leaves out."""
    notes = []
    for table, cell_exposures in zip(tariff.tables, exposures, strict=True):
        for cell in np.flatnonzero((table.relativities < NO_CLAIMS) & (cell_exposures > 0)):
            notes.append(warning(f"{table.name} {table.cell_names[cell]} is priced at zero. Override it."))
    if book.unpriced.any():
        rows = counted(book.unpriced.sum(), "row")
        notes.append(warning(f"The tariff leaves {rows} unpriced, and out of its totals."))
    left_out = float(np.nansum(book.losses.whole[~book.exposed]))
    if left_out:
        claims = shown("money", left_out)
        notes.append(warning(f"Claims of {claims} on rows with no price or no exposure are not in the tariff."))
    return notes


def inherited_checks(parts: list[Part]) -> list[Check]:
    """The models' own checks, each leading to the field that names its model. The cures lie in those runs."""
    return [
        part.inherited(check, prefix=part.role)
        for part in parts
        for check in part.findings.checks
        if check.id not in MADE_AFRESH
    ]


def cap_notes(level: Level, losses: Losses, cost: Part) -> list[Note]:
    """How the loading that the model of `cost` spread for its own cap becomes the tariff's."""
    if losses.model_cap is None:
        return []
    text = (
        f"{cost.name} caps claims at {shown('money', losses.model_cap)}, and includes a loading of "
        f"{losses.model_loading:.2%} from its fitted rows. The fitted base rate is stated without that, and the "
        f"tariff's large-loss loading of {level.large_loss_factor - 1:.2%} takes its place."
    )
    return [info(text)]


def departure_notes(level: Level, parts: list[Part], tabulation_error: float) -> list[Note]:
    """Where the tariff is not simply the product of its models."""
    notes = []
    balance = level.claims_balance - 1
    if abs(balance) > LEAST_BALANCE:
        notes.append(info(f"The level moves by {balance:+.2%} to meet the claims of all the priced rows."))
    fixed = list(dict.fromkeys(name for part in parts for name in part.fixed_levels))
    if fixed and len(parts) > 1:
        notes.append(info(f"The fixed relativities of {listing(fixed)} take no estimate from the other model."))
    if abs(tabulation_error) > LEAST_TABULATION_ERROR:
        text = f"Making tables of the models moves their total by {tabulation_error:+.3%} before balancing."
        notes.append(info(text))
    return notes


def model_assumptions(parts: list[Part]) -> list[tuple[str, str]]:
    """The models' assumptions, less the record of the data that the tariff states for itself."""
    assumptions = []
    for part in parts:
        for label, text in part.findings.assumptions:
            if not label.startswith(("Data", "SHA", "Step", "Run")):
                assumptions.append((f"{part.role.capitalize()}: {label}", text))
    assumptions.append(("Cost level", "That of the claims as prepared: the tariff adds no trend or development"))
    return assumptions
