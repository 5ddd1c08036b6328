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
from engine.data.experience import Experience
from engine.data.predictors import categories
from engine.reading.names import squashed
from engine.reading.numbers import MISSING
from engine.reading.sheet import matches, texts

YES_AND_NO = (
    ("yes", "no"), ("y", "n"), ("true", "false"), ("t", "f"), ("1", "0"), ("ja", "nein"), ("oui", "non"),
    ("wahr", "falsch"), ("vrai", "faux"),
)  # fmt: skip
MOST_YES_NO_SPELLINGS = 12


class Movement(Block):
    """One line of the ledger: how a step changed the number of rows, and the total of each numeric column."""

    label: str
    rows: int
    totals: dict[str, float]


@dataclass(frozen=True, eq=False)
class Preparation:
    """What the steps did to make a data set from its raw table."""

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
    experience: Experience | None = None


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
        """As it was read, before any step."""
        return self.preparation.raw if self.preparation else self

    @property
    def steps(self) -> tuple[dict[str, Any], ...]:
        return self.preparation.steps if self.preparation else ()

    @property
    def name(self) -> str:
        """Its file, sheet and title, as the user sees them."""
        part = self.source.block
        if part and self.title:
            part = self.title
        return " · ".join(filter(None, [self.source.file_name, self.source.sheet, part, self.label]))

    @property
    def extent(self) -> str:
        """Its size, in words."""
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
        """All that was noted in reading and preparing it."""
        remarks = [*map(warning, self.doubts.values()), *self.notes]
        if self.preparation:
            remarks += self.preparation.findings.notes
        return remarks

    def levels(self, name: str) -> tuple[str, ...]:
        """A column's distinct values as text, in order."""
        return categories(name, self.stored(name)).levels

    @property
    def names(self) -> list[str]:
        return self.frame.columns.tolist()

    def has(self, name: str) -> bool:
        """Whether it has this column, however that is spelled."""
        return squashed(name) in map(squashed, self.names)

    def find(self, name: str, role: str = "") -> str:
        """The column's own spelling, as next quarter's file may differ in case or spacing."""
        if name in self.frame.columns:
            return name
        alike = [spelling for spelling in self.names if squashed(spelling) == squashed(name)]
        if len(alike) != 1:
            raise unknown(f"column in {self.name} named", name, self.names, role)
        return alike[0]

    def stored(self, name: str, role: str = "") -> pd.Series:
        """As it is held. Arithmetic on small integers would overflow, so use `column` for that."""
        return self.frame[self.find(name, role)]

    def column(self, name: str, role: str = "") -> pd.Series:
        """With whole numbers widened to floats."""
        stored = self.stored(name, role)
        return stored.astype(float) if stored.dtype.kind == "i" else stored

    def is_text(self, name: str) -> bool:
        return isinstance(self.stored(name).dtype, pd.CategoricalDtype)

    def is_number(self, name: str) -> bool:
        return self.stored(name).dtype.kind in "fi"

    def is_date(self, name: str) -> bool:
        return self.stored(name).dtype.kind == "M"

    def check_trusted(self, name: str, role: str = "") -> None:
        """Raise any doubt about how a column was read. `role` is the setting that chose it."""
        if doubt := self.doubts.get(self.find(name, role)):
            raise InputError(f"{self.name}: {doubt}", role)

    def trusted(self, name: str, role: str = "") -> pd.Series:
        """A column about which there is no doubt."""
        self.check_trusted(name, role)
        return self.column(name)

    def yes_no(self, name: str) -> Array | None:
        """A text column of yes and no as 1 and 0."""
        column = self.stored(name)
        if not self.is_text(name) or len(column.cat.categories) > MOST_YES_NO_SPELLINGS:
            return None
        levels = [level.casefold() for level in column.cat.categories]
        unknowns = matches(texts(levels), MISSING)
        answers = {word: float(word == pair[0]) for pair in YES_AND_NO for word in pair}
        if unknowns.all() or not all(blank or level in answers for level, blank in zip(levels, unknowns, strict=True)):
            return None
        # A blank has the code -1, and so takes the last.
        by_code = np.array([answers.get(level, np.nan) for level in [*levels, ""]])
        return np.asarray(by_code[column.cat.codes])

    def totals(self, rows: Array | None, names: Iterable[str] | None = None) -> dict[str, float]:
        """The sum of each numeric column, over some rows or all."""
        totals = {}
        for name in self.names if names is None else names:
            if name in self.frame and self.is_number(name):
                values = self.stored(name).to_numpy()
                totals[name] = total(values if rows is None else values[rows])
        return totals

    def with_column(self, name: str, values: Any) -> "Dataset":
        """A new data set. An earlier column of that name is kept under another."""
        earlier = name
        while earlier in self.frame:
            earlier = f"earlier {earlier}"
        frame = self.frame.rename(columns={name: earlier}).assign(**{name: values})
        return replace(self, frame=frame, preparation=None, key=uuid4().hex)

    def dates(self, name: str, role: str = "") -> Array:
        """A column as days, or an error that says why it cannot be."""
        column = self.trusted(name, role)
        if column.dtype.kind == "M":
            return column.to_numpy("datetime64[D]")
        if column.isna().all():
            return np.full(len(column), "NaT", "datetime64[D]")
        raise InputError(
            f"Column '{name}' of {self.name} does not hold dates. Choose another, or set its type to date.", role
        )

    def numbers(self, name: str, role: str = "") -> Array:
        """A column as floats, with yes and no as 1 and 0, or an error that names the first row that is neither."""
        column = self.trusted(name, role)
        if self.is_number(name):
            return column.to_numpy()
        answers = self.yes_no(name)
        if answers is not None:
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
