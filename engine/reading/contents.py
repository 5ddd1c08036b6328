"""What reading a sheet gives."""

from dataclasses import dataclass

import pandas as pd

from engine.core.arrays import Array
from engine.core.recipe import Source
from engine.core.results import Note


@dataclass(frozen=True, eq=False)
class Contents:
    """One table or triangle of a sheet."""

    source: Source
    frame: pd.DataFrame
    # Each row's number in the file.
    file_rows: Array
    # The source with every setting as it was worked out.
    reading: Source
    notes: list[Note]
    # By column, why it cannot be trusted, and the import settings that would settle that.
    doubts: dict[str, str]
    asks: tuple[str, ...]
    title: str = ""
    is_grid: bool = False
