"""The tables that only a rate memorandum has, drawn from those of the review and the runs under it."""

import json
from collections.abc import Mapping, Sequence

import numpy as np

from engine.core.formats import format_for
from engine.core.results import Cell, Column, Input, Page, Table, column
from engine.pricing.pages.indication.cells import MIX, PREMIUM, RATE_CHANGES, YEARS
from engine.pricing.pages.review.overrides import IN_MODELS
from engine.pricing.review.held_inputs import HELD

Tables = Mapping[str, Table]
# The keys of the indication's tables of each peril's losses start with this.
PERIL_LOSSES = "indication_losses_"


def selections(pages: Sequence[Page], tables: Tables) -> Table | None:
    """All that was typed over, and what was chosen in the models. What several pages show is listed once."""
    by_address: dict[str, list[str]] = {}
    for page in pages:
        for table in page.tables:
            for cells in table.shown_columns:
                for row, field in cells.inputs.items():
                    if field.changed and _identity(field) not in by_address:
                        by_address[_identity(field)] = _selection(page, table, cells, row)
    rows = list(by_address.values())
    if in_models := tables.get(IN_MODELS):
        for run, item, selected, reason in zip(*(cells.values for cells in in_models.columns), strict=True):
            rows.append([f"{run}: {item}", str(selected), "", str(reason or "")])
    if not rows:
        return None
    titles = {"item": "Item", "selected": "Selected", "automatic": "Automatic or indicated", "reason": "Reason"}
    columns = [
        column(key, title, "text", values)
        for (key, title), values in zip(titles.items(), zip(*rows, strict=True), strict=True)
    ]
    return Table(key="selections", title="Selected by the analyst", columns=columns)


def _identity(field: Input) -> str:
    """The same for a run's own cell, and for that cell as any run that holds it shows it."""
    address = field.address
    while address.get("sets") == HELD:
        address = address["address"]
    return json.dumps(address, sort_keys=True)


def _selection(page: Page, table: Table, cells: Column, row: int) -> list[str]:
    field = cells.inputs[row]
    names = table.columns[0]
    label = cells.title
    # In a single row of figures, the first is no name.
    if names.meaning == "text" or table.rows > 1:
        label = f"{format_for(names.meaning, names.values).text(names.values[row])}, {label}"
    style = format_for(cells.meaning, [*cells.values, field.old])
    # A figure that starts at nothing, such as expenses, has no automatic one.
    automatic = style.text(field.old) if field.old else ""
    return [f"{page.name or page.tab}: {label}", style.text(cells.values[row]), automatic, field.reason]


def projection_bridge(tables: Tables) -> Table | None:
    """From the premium earned and the claims reported to the totals of the indication."""
    years = tables.get(YEARS)
    if years is None:
        return None
    reported = _total(years["reported"])
    loaded = sum(_total(table["projected"]) for key, table in tables.items() if key.startswith(PERIL_LOSSES))
    projected = _total(years["losses"])
    losses: dict[str, Cell] = {
        "As earned and reported": reported,
        "To current rates": None,
        "Capping, development, trend and loadings": loaded - reported,
        "At current rates, and the risk premium": loaded,
        "Change in the mix of business": projected - loaded,
        "Premium trend": None,
        "Projected": projected,
    }
    columns = [column("step", "Step", "text", list(losses))]
    if premium := tables.get(PREMIUM):
        earned = _total(premium["earned"])
        on_level = _total(premium["current"])
        at_new_mix = on_level
        if premium.has("mix"):
            at_new_mix = float(np.array(premium["current"].values, float) @ np.array(premium["mix"].values, float))
        in_all = _total(premium["projected"])
        steps = [earned, on_level - earned, None, on_level, at_new_mix - on_level, round(in_all - at_new_mix), in_all]
        columns.append(column("premium", "Premium", "money", steps))
    columns.append(column("losses", "Losses", "money", list(losses.values())))
    return Table(key="projection_bridge", title="From the experience to the period priced", columns=columns)


def _total(cells: Column) -> float:
    return float(cells.total or 0)


def mix_sentence(tables: Tables) -> str:
    """Why the projected totals are not those of the experience."""
    if MIX not in tables:
        return ""
    return (
        "Each year had its own mix of risks, and the trends are net of that. So its losses and its premium are each "
        "scaled from that year's average for a policy to the average of the book priced."
    )


def rate_changes(tables: Tables) -> Table | None:
    """The past changes, if any were given."""
    changes = tables.get(RATE_CHANGES)
    if changes is None or not any(changes["effective"].values):
        return None
    columns = [cells for cells in changes.columns if any(value is not None for value in cells.values)]
    return changes.model_copy(update={"title": "Past rate changes", "columns": columns})
