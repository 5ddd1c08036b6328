"""The ledger: rows, exposure and claims, followed from the raw files to the fitted rows."""

import numpy as np

from engine.core.arrays import Array
from engine.core.errors import counted, listing
from engine.core.formats import shown
from engine.core.recipe import Roles
from engine.core.results import Findings, Page, Table, column, info, warning
from engine.data.dataset import Dataset, Movement
from engine.data.roles import measures


def ledger(dataset: Dataset, roles: Roles, set_aside: dict[str, Array], closing: str) -> Page:
    """The last line is counted afresh from the rows that remain, so the lines above it can be checked."""
    named = measures(dataset)
    wanted = (
        roles.exposure or named.exposure,
        named.count,
        named.amount,
        roles.weight or roles.response or roles.value,
    )
    names = list(dict.fromkeys(dataset.find(name) for name in wanted if name and dataset.is_number(name)))
    raw, remaining = dataset.raw, np.ones(len(dataset.frame), bool)
    lines = [Movement(label=f"Read from {raw.name}", rows=len(raw.frame), totals=raw.totals(None, names))]
    if dataset.preparation:
        lines += [own for own in dataset.preparation.movements if own.rows or any(map(own.totals.get, names))]
    for label, rows in set_aside.items():
        if rows.any():
            totals = {name: -total for name, total in dataset.totals(rows, names).items()}
            lines.append(Movement(label=label, rows=-int(rows.sum()), totals=totals))
            remaining &= ~rows
    lines.append(Movement(label=closing, rows=int(remaining.sum()), totals=dataset.totals(remaining, names)))
    columns = [
        column("entry", "Entry", "text", [line.label for line in lines]),
        column("rows", "Rows", "count", [line.rows for line in lines]),
        *(column(f"total:{name}", name, "money", [line.totals.get(name, 0) for line in lines]) for name in names),
    ]
    table = Table(key="ledger", title="Ledger: the last line is the sum of those above it", columns=columns)
    return Page(tab="Ledger", name="Ledger", tables=[table])


def left_out_notes(dataset: Dataset, roles: Roles, left_out: dict[str, Array]) -> Findings:
    notes = []
    for reason, rows in left_out.items():
        names = [name for name in (roles.response, roles.exposure) if name and dataset.is_number(name)]
        held = " and ".join(f"{name} {shown('money', float(np.nansum(dataset.numbers(name)[rows])))}" for name in names)
        where = listing(dataset.file_rows[rows], 5)
        # Rows with no claims to average lose nothing, and are the rule in a severity model.
        harmless = (
            reason.endswith("is zero")
            and roles.response in names
            and not np.nan_to_num(dataset.numbers(roles.response or "")[rows]).any()
        )
        notes.append(
            (info if harmless else warning)(
                f"Left out because {reason}: {counted(rows.sum(), 'row')}{held and ', with '}{held} (row {where})."
            )
        )
    return Findings(notes=notes)
