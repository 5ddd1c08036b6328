"""The ledger: rows, exposure and claims, followed from the raw files to the fitted rows."""

import numpy as np

from engine.core.arrays import Array
from engine.core.recipe import Roles
from engine.core.results import Page, Table, column
from engine.data.dataset import Dataset, Movement
from engine.data.roles import measures


def ledger(dataset: Dataset, roles: Roles, set_aside: dict[str, Array], closing: str) -> Page:
    """The last line is counted afresh from the rows that remain, so the lines above it can be checked."""
    names = _totalled_columns(dataset, roles)
    raw = dataset.raw
    lines = [Movement(label=f"Read from {raw.name}", rows=len(raw.frame), totals=raw.totals(None, names))]
    if dataset.preparation:
        for movement in dataset.preparation.movements:
            if movement.rows or any(movement.totals.get(name) for name in names):
                lines.append(movement)
    remaining = np.ones(len(dataset.frame), bool)
    for label, rows in set_aside.items():
        if rows.any():
            totals = {name: -total for name, total in dataset.totals(rows, names).items()}
            lines.append(Movement(label=label, rows=-int(rows.sum()), totals=totals))
            remaining &= ~rows
    lines.append(Movement(label=closing, rows=int(remaining.sum()), totals=dataset.totals(remaining, names)))

    columns = [
        column("entry", "Entry", "text", [line.label for line in lines]),
        column("rows", "Rows", "count", [line.rows for line in lines]),
    ]
    for name in names:
        columns.append(column(f"total:{name}", name, "money", [line.totals.get(name, 0) for line in lines]))
    table = Table(key="ledger", title="Ledger: the last line is the sum of those above it", columns=columns)
    return Page(tab="Ledger", name="Ledger", tables=[table])


def _totalled_columns(dataset: Dataset, roles: Roles) -> list[str]:
    named = measures(dataset)
    exposure = roles.exposure or named.exposure
    modelled = roles.weight or roles.response or roles.value
    wanted = [name for name in (exposure, named.count, named.amount, modelled) if name and dataset.is_number(name)]
    return list(dict.fromkeys(map(dataset.find, wanted)))
