"""A table that has been read, and what is known about where it came from."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from engine.arrays import Array
from engine.data.names import squashed
from engine.data.numbers import MISSING
from engine.data.predictors import categories
from engine.data.sheet import matches, texts
from engine.errors import InputError, counted, unknown
from engine.recipe import Source
from engine.results import Note, warning

YES_AND_NO = (
    ("yes", "no"), ("y", "n"), ("true", "false"), ("t", "f"), ("1", "0"), ("ja", "nein"), ("oui", "non"),
    ("wahr", "falsch"), ("vrai", "faux"),
)  # fmt: skip


@dataclass(frozen=True, eq=False)
class Dataset:
    """Numbers are float64, dates datetime64 and text categorical. A grid is a triangle with ages across."""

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

    @property
    def name(self) -> str:
        part = (self.title if self.source.block else "") or self.source.block
        return " · ".join(filter(None, [Path(self.source.path).name, self.source.sheet, part]))

    @property
    def extent(self) -> str:
        if self.is_grid:
            return (
                f"{counted(len(self.frame), 'origin')} by "
                f"{counted(sum(name[0].isdigit() for name in self.names), 'age')}"
            )
        return f"{counted(len(self.frame), 'row')}, {counted(len(self.names), 'column')}"

    @property
    def remarks(self) -> list[Note]:
        return [*map(warning, self.doubts.values()), *self.notes]

    def levels(self, name: str) -> tuple[str, ...]:
        return categories(name, self.column(name)).levels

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

    def column(self, name: str, role: str = "") -> pd.Series:
        return self.frame[self.find(name, role)]

    def is_text(self, name: str) -> bool:
        return isinstance(self.column(name).dtype, pd.CategoricalDtype)

    def is_number(self, name: str) -> bool:
        return self.column(name).dtype.kind == "f"

    def trusted(self, name: str, role: str = "") -> pd.Series:
        if doubt := self.doubts.get(self.find(name, role)):
            raise InputError(f"{self.name}: {doubt}", role)
        return self.column(name)

    def yes_no(self, name: str) -> Array | None:
        """A text column of yes and no as 1 and 0."""
        column = self.column(name)
        if not self.is_text(name) or len(column.cat.categories) > 12:
            return None
        levels = [level.casefold() for level in column.cat.categories]
        unknowns = matches(texts(levels), MISSING)
        answers = {word: float(word == pair[0]) for pair in YES_AND_NO for word in pair}
        if unknowns.all() or not all(blank or level in answers for level, blank in zip(levels, unknowns, strict=True)):
            return None
        return np.asarray(np.array([answers.get(level, np.nan) for level in [*levels, ""]])[column.cat.codes])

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
