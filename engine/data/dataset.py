"""A table that has been read, and what is known about where it came from."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any
from uuid import uuid4

import numpy as np
import pandas as pd

from engine.core.arrays import Array, total
from engine.core.errors import InputError, counted, unknown
from engine.core.recipe import Source
from engine.core.results import Block, Findings, Note, warning
from engine.data.predictors import categories
from engine.reading.names import squashed
from engine.reading.numbers import MISSING
from engine.reading.sheet import matches, texts

YES_AND_NO = (
    ("yes", "no"), ("y", "n"), ("true", "false"), ("t", "f"), ("1", "0"), ("ja", "nein"), ("oui", "non"),
    ("wahr", "falsch"), ("vrai", "faux"),
)  # fmt: skip


class Movement(Block):
    """One line of the ledger: how a step changed the number of rows, and the total of each numeric column."""

    label: str
    rows: int
    totals: dict[str, float]


@dataclass(frozen=True, eq=False)
class Preparation:
    raw: "Dataset"
    # The other files that the steps read.
    attached: tuple["Dataset", ...]
    steps: tuple[dict[str, Any], ...]
    # The steps with what they learned written into them, and the roles and split that they learned it from.
    learned: tuple[dict[str, Any], ...]
    basis: str
    # Each row's position in the raw table.
    parents: Array
    movements: tuple[Movement, ...]
    findings: Findings


@dataclass(frozen=True, eq=False)
class Dataset:
    """Numbers are float64 or integers, dates datetime64 and text categorical. A grid is a triangle, ages across."""

    source: Source
    frame: pd.DataFrame
    # Each row's number in the file, for messages.
    file_rows: Array
    # The source with every setting as it was worked out.
    reading: Source
    fingerprint: str = ""
    title: str = ""
    is_grid: bool = False
    notes: list[Note] = field(default_factory=list)
    doubts: dict[str, str] = field(default_factory=dict)
    # The import settings that would settle its doubts, and by column the numbers that may mean unknown.
    # They serve the questions asked when a file is opened, and are not saved.
    asks: tuple[str, ...] = ()
    suspects: dict[str, tuple[float, ...]] = field(default_factory=dict)
    # All the worksheets of its file.
    sheets: tuple[str, ...] = ()
    label: str = ""
    preparation: Preparation | None = None
    # The same through every change of steps or file, which is how a run finds its data again.
    key: str = field(default_factory=lambda: uuid4().hex)

    @property
    def raw(self) -> "Dataset":
        return self.preparation.raw if self.preparation else self

    @property
    def steps(self) -> tuple[dict[str, Any], ...]:
        return self.preparation.steps if self.preparation else ()

    @property
    def name(self) -> str:
        part = (self.title if self.source.block else "") or self.source.block
        return " · ".join(filter(None, [self.source.file_name, self.source.sheet, part, self.label]))

    @property
    def extent(self) -> str:
        if self.is_grid:
            ages = [name for name in self.names if self.is_number(name) and name != "Premium"]
            return f"{counted(self.frame['Origin'].nunique(), 'origin')} by {counted(len(ages), 'age')}"
        return f"{counted(len(self.frame), 'row')}, {counted(len(self.names), 'column')}"

    @property
    def is_ambiguous(self) -> bool:
        """Whether an import setting, and not a correction to the file, would settle a doubt."""
        return bool(self.asks or self.suspects)

    @property
    def remarks(self) -> list[Note]:
        return [
            *map(warning, self.doubts.values()),
            *self.notes,
            *(self.preparation.findings.notes if self.preparation else []),
        ]

    def levels(self, name: str) -> tuple[str, ...]:
        return categories(name, self.stored(name)).levels

    @property
    def names(self) -> list[str]:
        return list(self.frame.columns)

    def find(self, name: str, role: str = "") -> str:
        """The column's own spelling, as next quarter's file may differ in case or spacing."""
        if name in self.frame.columns:
            return name
        alike = [own for own in self.names if squashed(own) == squashed(name)]
        if len(alike) != 1:
            raise unknown(f"column in {self.name} named", name, self.names, role)
        return alike[0]

    def stored(self, name: str, role: str = "") -> pd.Series:
        """As it is held. Arithmetic on small integers would overflow, so use `column` for that."""
        return self.frame[self.find(name, role)]

    def column(self, name: str, role: str = "") -> pd.Series:
        stored = self.stored(name, role)
        return stored.astype(float) if stored.dtype.kind == "i" else stored

    def is_text(self, name: str) -> bool:
        return isinstance(self.stored(name).dtype, pd.CategoricalDtype)

    def is_number(self, name: str) -> bool:
        return self.stored(name).dtype.kind in "fi"

    def is_date(self, name: str) -> bool:
        return self.stored(name).dtype.kind == "M"

    def check_trusted(self, name: str, role: str = "") -> None:
        if doubt := self.doubts.get(self.find(name, role)):
            raise InputError(f"{self.name}: {doubt}", role)

    def trusted(self, name: str, role: str = "") -> pd.Series:
        self.check_trusted(name, role)
        return self.column(name)

    def yes_no(self, name: str) -> Array | None:
        """A text column of yes and no as 1 and 0."""
        column = self.stored(name)
        if not self.is_text(name) or len(column.cat.categories) > 12:
            return None
        levels = [level.casefold() for level in column.cat.categories]
        unknowns = matches(texts(levels), MISSING)
        answers = {word: float(word == pair[0]) for pair in YES_AND_NO for word in pair}
        if unknowns.all() or not all(blank or level in answers for level, blank in zip(levels, unknowns, strict=True)):
            return None
        return np.asarray(np.array([answers.get(level, np.nan) for level in [*levels, ""]])[column.cat.codes])

    def totals(self, rows: Array | None, names: Iterable[str] | None = None) -> dict[str, float]:
        numeric = [
            name for name in (self.names if names is None else names) if name in self.frame and self.is_number(name)
        ]
        parts = (self.stored(name).to_numpy()[slice(None) if rows is None else rows] for name in numeric)
        return {name: total(own) for name, own in zip(numeric, parts, strict=True)}

    def with_column(self, name: str, values: Any) -> "Dataset":
        """A new data set. An earlier column of that name is kept under another."""
        earlier = name
        while earlier in self.frame:
            earlier = f"earlier {earlier}"
        frame = self.frame.rename(columns={name: earlier}).assign(**{name: values})
        return replace(self, frame=frame, preparation=None, key=uuid4().hex)

    def dates(self, name: str, role: str = "") -> Array:
        column = self.trusted(name, role)
        if column.dtype.kind != "M" and not column.isna().all():
            raise InputError(
                f"Column '{name}' of {self.name} does not hold dates. Choose another, or set its type to date.", role
            )
        return (
            column.to_numpy("datetime64[D]")
            if column.dtype.kind == "M"
            else np.full(len(column), "NaT", "datetime64[D]")
        )

    def numbers(self, name: str, role: str = "") -> Array:
        column = self.trusted(name, role)
        if self.is_number(name):
            return column.to_numpy()
        if (answers := self.yes_no(name)) is not None:
            return answers
        if column.isna().all():
            raise InputError(f"Column '{name}' of {self.name} has no values. Choose another column.", role)
        odd = column.notna() & pd.to_numeric(column.astype("str"), errors="coerce").isna()
        if not odd.any():
            return column.astype("str").astype(float).to_numpy()
        row = int(odd.to_numpy().argmax())
        raise InputError(
            f"Column '{name}' of {self.name} must hold numbers, but row {self.file_rows[row]} holds "
            f"'{column.iloc[row]}'. Correct the file, or choose another column.",
            role,
        )
