"""The tariff in force, from the file that a step holds beside the policies, matched to their columns and levels."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from weakref import WeakKeyDictionary

import numpy as np

from engine.core.arrays import Array
from engine.core.errors import InputError, counted, listing, unknown
from engine.core.results import Note, warning
from engine.data.dataset import Dataset
from engine.data.predictors import MISSING
from engine.prepare.attaching import attached
from engine.pricing.glm.terms import NEW_LEVEL
from engine.pricing.review.tariff_list import Line, line_of, tariff_of
from engine.pricing.tariff.band_labels import band_of, beyond_ends
from engine.pricing.tariff.rating_tariff import RatingTariff
from engine.pricing.validation.inputs import spelling
from engine.reading.entries import USUAL, Notation
from engine.reading.names import squashed, words_of
from engine.reading.tariff_lines import AMOUNTS
from engine.reading.tariffs import HEADER, PLACES

# A number with more single values listed than this is a code, such as a postcode.
MOST_VALUES = 100
FEW_LEVELS = 20
# With more of the policies than this beyond its ends, a table has lost a row.
MOST_BEYOND_ENDS = 0.1
# What a tariff may call its row for blanks, and its row for all that it does not list.
STAND_INS = {
    MISSING: ("missing", "blank", "unknown", "not known"),
    NEW_LEVEL: ("new level", "other", "others", "all other", "all others", "any other", "default"),
}
_read: WeakKeyDictionary[Dataset, RatingTariff] = WeakKeyDictionary()


def current_tariff(dataset: Dataset) -> RatingTariff | None:
    """None if no file is attached as the current tariff."""
    file = attached(dataset, "current")
    if file is None:
        return None
    if dataset not in _read:
        texts = file.frame[[*HEADER[:-1], *PLACES]].astype(object).fillna("").to_numpy().tolist()
        values = file.numbers(HEADER[-1]).tolist()
        lines = [line_of(row[:-2], value, tuple(row[-2:])) for row, value in zip(texts, values, strict=True)]
        try:
            _read[dataset] = matched_tariff(lines, dataset, _notation(file))
        except InputError as error:
            raise InputError(f"{file.name}: {error}", "current") from None
    return _read[dataset]


def _notation(file: Dataset) -> Notation:
    return Notation(thousands=".", decimal=",") if file.reading.decimal == "," else USUAL


def end_band_notes(dataset: Dataset, book: Dataset | None) -> list[Note]:
    """Names the rows, of the policies and of the book to be priced, that lie beyond an attached table's ends."""
    file = attached(dataset, "current")
    tariff = current_tariff(dataset)
    if file is None or tariff is None:
        return []
    notes = []
    for axis in tariff.axes:
        for table in filter(None, (dataset, book)):
            if not (axis.is_banded and table.has(axis.name) and table.is_number(axis.name)):
                continue
            rows = np.unique(table.file_rows[_beyond(axis.name, axis.levels, table, _notation(file))])
            if len(rows):
                notes.append(
                    warning(
                        f"{axis.name} is beyond the ends of the current tariff's table on {counted(len(rows), 'row')} "
                        f"of {table.name} (row {listing(rows, 5)}). They take the nearer end's relativity."
                    )
                )
    return list(dict.fromkeys(notes))


def _beyond(factor: str, labels: Iterable[str], dataset: Dataset, notation: Notation) -> Array:
    bands = [band for label in labels if (band := band_of(label, notation))]
    return beyond_ends(bands, dataset.column(factor).to_numpy())


def _check_ends(factor: str, cells: dict[str, str], dataset: Dataset, notation: Notation) -> None:
    """A table stays level beyond its range, but one that stops well short of the book has lost a row."""
    outside = _beyond(factor, cells, dataset, notation)
    if outside.mean() > MOST_BEYOND_ENDS:
        values = listing((f"{value:.10g}" for value in np.unique(dataset.column(factor)[outside])), 3)
        raise InputError(
            f"The table of {factor} (from {next(iter(cells.values()))}) has no row for {values}, which "
            f"{outside.mean():.0%} of the policies have. Add a row, or leave that end open, as in '< 25' or '60+'."
        )


def matched_tariff(lines: Sequence[Line], dataset: Dataset, notation: Notation) -> RatingTariff:
    """With each factor and level spelled as the policies spell it."""
    lines = _with_columns(_with_sides_named(lines, dataset), dataset)
    labels: dict[str, dict[str, str]] = {}
    for line in lines:
        if line.factors[0] not in AMOUNTS:
            for factor, level, cell in zip(line.factors, line.levels, line.cells, strict=False):
                labels.setdefault(factor, {}).setdefault(level, cell)

    banded = {}
    spellings = {}
    for factor, cells in labels.items():
        if is_banded(factor, list(cells), dataset, notation):
            banded[factor] = _values(factor, dataset)
            spellings[factor] = {label: _stand_in(label) or label for label in cells}
        else:
            spellings[factor] = _levels(factor, cells, dataset)
    respelled = []
    for line in lines:
        if line.factors[0] not in AMOUNTS:
            levels = tuple(spellings[factor][level] for factor, level in zip(line.factors, line.levels, strict=True))
            line = replace(line, levels=levels)
        respelled.append(line)
    tariff = tariff_of(respelled, banded, notation)
    for factor in banded:
        _check_ends(factor, labels[factor], dataset, notation)
    return tariff


def is_banded(factor: str, labels: Sequence[str], dataset: Dataset, notation: Notation = USUAL) -> bool:
    """Whether a factor's levels are ranges of a number, and not names or codes."""
    if not dataset.is_number(factor):
        return False
    bands = [band_of(label, notation) for label in labels]
    if any(band and not band.is_value for band in bands):
        return True
    return any(bands) and len(labels) <= MOST_VALUES and NEW_LEVEL not in map(_stand_in, labels)


def _stand_in(label: str) -> str | None:
    words = label.casefold().strip("() ")
    if not words:
        return MISSING
    return next((level for level, names in STAND_INS.items() if words in names), None)


def _values(factor: str, dataset: Dataset) -> Array:
    values = np.asarray(dataset.stored(factor).unique(), float)
    return np.sort(values[~np.isnan(values)])


def _levels(factor: str, cells: dict[str, str], dataset: Dataset) -> dict[str, str]:
    """The book's level for each label. A label that it lacks is a slip only if one of its own levels goes unpriced."""
    levels = dataset.levels(factor)
    matches = {label: label for label in set(cells) & set(levels)}
    for simplified in (spelling, squashed):
        counts = Counter(map(simplified, levels))
        by_spelling = {simplified(level): level for level in levels if counts[simplified(level)] == 1}
        matches = {
            label: by_spelling[simplified(label)] for label in cells if simplified(label) in by_spelling
        } | matches
    for label in cells:
        if label not in matches and (stand_in := _stand_in(label)):
            matches[label] = stand_in
    priced = set(matches.values())
    unpriced = [level for level in levels if level not in priced and level != MISSING]
    strays = [label for label in cells if label not in matches]
    # In a long table, such as that of vehicle models, some levels come and go each year.
    is_slip = len(cells) <= FEW_LEVELS or len(strays) > len(cells) / 2
    if strays and unpriced and is_slip and NEW_LEVEL not in priced:
        raise InputError(
            f"No policy has {factor} '{strays[0]}' ({cells[strays[0]]}), and the table has no row for "
            f"{listing(unpriced)}. Spell the levels as the policies do, or add a row for each that is left out."
        )
    return {label: matches.get(label, label) for label in cells}


def _column(name: str, cell: str, dataset: Dataset) -> str:
    """The column of that name, or the one that a title such as "Table 2: driver age" is about."""
    for column in sorted(dataset.names, key=lambda column: column != name):
        if squashed(column) == squashed(name):
            return column
    filler = {"table", "relativity", "relativities", "factor", "factors", "by", "for", "rating", "band", "bands"}
    words = [word.strip(":.-") for word in words_of(name).split()]
    subject = "".join(word for word in words if word not in filler and not word.isdigit())
    for column in dataset.names:
        if squashed(column) == subject:
            return column
    raise InputError(f"The table at {cell} names no column of the policies. {unknown('column', name, dataset.names)}")


def _with_columns(lines: Sequence[Line], dataset: Dataset) -> list[Line]:
    columns = {amount: amount for amount in AMOUNTS}
    for line in lines:
        for factor, cell in zip(line.factors, line.cells, strict=False):
            if factor not in columns:
                columns[factor] = _column(factor, cell or line.cells[0], dataset)
    return [replace(line, factors=tuple(columns[factor] for factor in line.factors)) for line in lines]


def _with_sides_named(lines: Sequence[Line], dataset: Dataset) -> list[Line]:
    """A grid that does not name the factor across its top is of the one column that has those levels."""
    across: dict[str, dict[str, str]] = {}
    for line in lines:
        if line.factors[1:] == ("",):
            across.setdefault(line.factors[0], {}).setdefault(line.levels[1], line.cells[1])
    names = {}
    for down, cells in across.items():
        wanted = set(map(squashed, cells))
        texts = [name for name in dataset.names if dataset.is_text(name)]
        columns = [name for name in texts if wanted <= set(map(squashed, dataset.levels(name)))]
        if len(columns) != 1:
            raise InputError(
                f"The table of {down} has the columns {listing(cells)} (from {next(iter(cells.values()))}). Head the "
                f"one to use Relativity, or name a two-way table's factors in its corner, as '{down} by Area'."
            )
        names[down] = columns[0]
    return [
        replace(line, factors=(line.factors[0], names[line.factors[0]])) if line.factors[1:] == ("",) else line
        for line in lines
    ]
