"""The table as the steps work on it. Every change passes through here, and so into the ledger."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import date
from typing import Any

import numpy as np
import pandas as pd

from engine.core.arrays import Array
from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.core.recipe import Recipe, Roles, Source
from engine.core.results import Findings, Note, Page
from engine.data.dataset import Dataset, Movement
from engine.data.experience import Experience, JoinedClaims
from engine.pricing.validation.row_keys import standard_order
from engine.reading.columns import categorical


@dataclass
class StepContext:
    """The table so far, and the ledger of what the steps have done to it."""

    dataset: Dataset
    raw: Dataset
    # Each row's position in the raw table.
    parents: Array
    recipe: Recipe
    roles: Roles
    progress: Progress
    # Reads another file. `attach` also lists it as one that the step uses.
    read: Callable[[Source], Dataset]
    attach: Callable[[Source], Dataset]
    # The same for a file of plain tables, with one for each sheet.
    attach_tables: Callable[[Source], list[Dataset]]
    # Flags the rows that a step may learn from.
    training: Callable[["StepContext"], Array]
    # The date that exposure was earned up to, once it has been.
    earned_to: date | None = None
    # What the last join made, and its claims one by one for as long as the table's columns agree with them.
    experience: Experience | None = None
    claims: JoinedClaims | None = None
    label: str = ""
    movements: list[Movement] = field(default_factory=list)
    findings: Findings = field(default_factory=Findings)

    def training_rows(self) -> Array:
        """The positions of the rows that a step may learn from, in an order that does not depend on the file's."""
        return standard_order(self.raw, self.parents, self.training(self))

    def record(self, detail: str, rows: int, totals: dict[str, float]) -> None:
        """Enter in the ledger a change in the number of rows and in some columns' totals."""
        self.movements.append(
            Movement(label=f"{self.label}: {detail}" if detail else self.label, rows=rows, totals=totals)
        )

    def tell(self, *notes: Note, pages: tuple[Page, ...] = ()) -> None:
        """Add to what the user is shown."""
        self.findings += Findings(notes=list(notes), pages=list(pages))

    def dates(self, name: str, role: str) -> Array:
        return self.dataset.dates(name, role)

    def put(self, name: str, values: Any, recorded: bool = False) -> None:
        """Add or replace a column. Unless the step has `recorded` it, the change in its total is entered."""
        dataset = self.dataset
        if isinstance(values, np.ndarray) and values.dtype == object:
            values = categorical(values)
        before = dataset.numbers(name) if name in dataset.names and dataset.is_number(name) else 0.0
        after = values if values.dtype.kind == "f" else 0.0
        change = 0.0 if recorded else float(np.sum(np.nan_to_num(after) - np.nan_to_num(before)))
        if change:
            self.record("", 0, {name: change})
        frame = dataset.frame.copy(deep=False)
        # pandas would copy a bare array.
        frame[name] = pd.Series(values, frame.index, copy=False) if isinstance(values, np.ndarray) else values
        if self.experience and name in self.experience.claim_columns:
            self.claims = None
        doubts = {other: doubt for other, doubt in dataset.doubts.items() if other != name}
        self.dataset = replace(dataset, frame=frame, doubts=doubts)

    def put_new(self, name: str, values: Any, role: str, recorded: bool = False) -> None:
        """Add a column. `role` is the setting that names it."""
        if name in self.dataset.names:
            raise InputError(f"There is already a column named '{name}'. Choose another name for the new one.", role)
        self.put(name, values, recorded)

    def drop(self, rows: Array, reason: str) -> None:
        """Leave out the flagged rows, and enter their totals in the ledger."""
        if rows.any():
            totals = self.dataset.totals(rows)
            self.record(reason, -int(rows.sum()), {name: -total for name, total in totals.items()})
            self.take(np.flatnonzero(~rows))
        if not len(self.parents):
            raise InputError("It leaves no rows. Check its condition and its columns.")

    def take(self, rows: Array) -> None:
        """Keep or repeat rows by position. The caller enters the change in the ledger."""
        frame: pd.DataFrame = self.dataset.frame.take(rows).reset_index(drop=True)
        self.dataset = replace(self.dataset, frame=frame, file_rows=self.dataset.file_rows[rows])
        if self.claims:
            self.claims = self.claims.on_rows(rows, len(self.parents))
        self.parents = self.parents[rows]
