"""A tariff as one long list of relativities, and such a list as a tariff."""

import csv
import io
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from engine.core.arrays import Array
from engine.core.errors import InputError
from engine.data.predictors import MISSING
from engine.pricing.glm.terms import Coding
from engine.pricing.tariff.band_labels import Written, band_of, edges_between
from engine.pricing.tariff.rating import Axis, RatingTable, TariffScorer
from engine.pricing.tariff.rating_tariff import RatingTariff, TariffPart
from engine.pricing.tariff.refining import banded_axis
from engine.reading.entries import USUAL, Notation
from engine.reading.tariff_lines import AMOUNTS, BASE_RATE, FIXED, MINIMUM

# Beside a base rate, the level of the column that says who has the cover.
COVERED = "> 0"


@dataclass(frozen=True)
class Line:
    """A relativity, or an amount such as the base rate. A base rate's second factor is its column of cover."""

    part: str
    factors: tuple[str, ...]
    levels: tuple[str, ...]
    value: float
    # Where each level stood in its file.
    cells: tuple[str, ...] = ("", "")

    @property
    def row(self) -> list[str | float]:
        """Under the list's headings."""
        factors = [*self.factors, ""]
        levels = [*self.levels, ""]
        return [self.part, factors[0], levels[0], factors[1], levels[1], self.value]


def line_of(row: Sequence[str], value: float, cells: tuple[str, ...] = ("", "")) -> Line:
    """From the texts under the list's headings."""
    part, factor, level, second_factor, second_level = row
    if second_factor or second_level:
        return Line(part, (factor, second_factor), (level, second_level), value, cells)
    return Line(part, (factor,), (level,), value, cells)


def lines_of(tariff: RatingTariff) -> list[Line]:
    """Each part's base rate and then its tables, after any amounts for the whole policy."""
    amounts = {FIXED: tariff.fixed, MINIMUM: tariff.minimum}
    lines = [Line("", (name,), ("",), amount) for name, amount in amounts.items() if amount]
    for part in tariff.parts:
        cover = [part.cover, COVERED] if part.cover else ["", ""]
        lines.append(line_of([part.name, BASE_RATE, "", *cover], part.scorer.base_rate))
        for table in part.scorer.tables:
            factors = tuple(axis.name for axis in table.axes)
            for cell, relativity in zip(table.cells, table.relativities.tolist(), strict=True):
                lines.append(Line(part.name, factors, cell, relativity))
    return lines


def as_text(rows: Iterable[Sequence[object]]) -> str:
    """Rows as CSV, with every digit of each number."""
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue()


def lines_in(text: str) -> list[Line]:
    """The lines that `as_text` wrote."""
    return [line_of(row[:-1], float(row[-1])) for row in csv.reader(io.StringIO(text, newline=""))]


def tariff_of(lines: Sequence[Line], banded: dict[str, Array], notation: Notation = USUAL) -> RatingTariff:
    """`banded` names the factors whose levels are bands, each with the values that must not fall between them."""
    amounts: dict[tuple[str, str], Line] = {}
    by_table: dict[tuple[str, frozenset[str]], list[Line]] = {}
    for line in lines:
        name = line.factors[0]
        if name not in AMOUNTS:
            by_table.setdefault((line.part, frozenset(line.factors)), []).append(line)
            continue
        first = amounts.setdefault((line.part if name == BASE_RATE else "", name), line)
        if first.value != line.value:
            raise InputError(f"The {name.lower()} is given twice, in {first.cells[0]} and {line.cells[0]}. Keep one.")
    base_rates = {part: line for (part, name), line in amounts.items() if name == BASE_RATE}
    for part in [part for part, _ in by_table if part or not base_rates]:
        if part not in base_rates:
            raise InputError(f"There is no base rate{f' for {part}' if part else ''}. Add a row named {BASE_RATE}.")

    tables = {key: _table(its_lines, banded, notation) for key, its_lines in by_table.items()}
    parts = []
    for name, base_rate in base_rates.items():
        # A table that names no part belongs to them all.
        its_tables = [table for (part, _), table in tables.items() if part in (name, "")]
        cover = base_rate.factors[1] if len(base_rate.factors) > 1 else None
        parts.append(
            TariffPart(name=name, scorer=TariffScorer(base_rate=base_rate.value, tables=its_tables), cover=cover)
        )
    by_name = {name: line.value for (_, name), line in amounts.items()}
    return RatingTariff(parts=parts, fixed=by_name.get(FIXED, 0.0), minimum=by_name.get(MINIMUM, 0.0))


def _table(lines: list[Line], banded: dict[str, Array], notation: Notation) -> RatingTable:
    names = lines[0].factors
    if any(line.factors != names for line in lines) or len(set(names)) < len(names):
        raise InputError(
            f"The table of {' by '.join(names)} ({lines[0].cells[0]}) must name its two factors in one order."
        )
    axes = []
    for side, name in enumerate(names):
        first_cells: dict[str, str] = {}
        for line in lines:
            first_cells.setdefault(line.levels[side], line.cells[side])
        if name in banded:
            axes.append(_bands(name, first_cells, banded[name], notation))
        else:
            axes.append(Axis(coding=Coding(predictor=name), levels=list(first_cells)))
    table = RatingTable(axes=axes, relativities=np.ones(0))

    by_cell: dict[tuple[str, ...], Line] = {}
    for line in lines:
        first = by_cell.setdefault(line.levels, line)
        if first is not line:
            raise InputError(
                f"{table.name} {' / '.join(line.levels)} is listed twice, in {first.cells[0]} and {line.cells[0]}. "
                "Keep one."
            )
    for cell in table.cells:
        if cell not in by_cell:
            raise InputError(f"The table of {table.name} ({lines[0].cells[0]}) lacks {' / '.join(cell)}. Add it.")
    return table.with_relativities(np.array([by_cell[cell].value for cell in table.cells]))


def _bands(name: str, cells: dict[str, str], values: Array, notation: Notation) -> Axis:
    bands = []
    for label, cell in cells.items():
        band = band_of(label, notation)
        if band is not None:
            bands.append(Written(band, label, cell))
        elif label != MISSING:
            raise InputError(
                f"'{label}' ({cell}) is no value or band of {name}. Write one such as 3, < 25, 25 to < 30, 25-29 or "
                "60+, in a cell that is formatted as text."
            )
    bands.sort(key=lambda written: (written.band.low, written.band.high))
    edges = edges_between(name, bands, values)
    return banded_axis(name, edges, MISSING in cells, [written.label for written in bands])
