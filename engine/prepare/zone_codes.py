"""The codes that are to be zoned, read from a table with their coordinates, attributes and neighbours."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from engine.core.arrays import Array, ratio
from engine.core.errors import InputError
from engine.data.dataset import Dataset
from engine.data.portfolio import read_predictors
from engine.data.predictors import MISSING, Predictor, categories
from engine.prepare.segments import Coordinate, coordinates_of
from engine.pricing.validation.inputs import spelling
from engine.reading.names import says

ACROSS = r"\b(lon|long|lng|longitude|east|easting|x)\b"
UP = r"\b(lat|latitude|north|northing|y)\b"
LATITUDE = r"\b(lat|latitude)\b"
# Without a column of codes, coordinates are rounded until they make no more places than this.
MOST_PLACES = 4_000
MOST_ATTRIBUTE_COLUMNS = 400


@dataclass(frozen=True)
class Codes:
    """The codes of the training rows and of any table of neighbours."""

    # With an entry for each training row.
    code: Predictor
    # A row for each code: across and up, and its mean of each attribute term.
    places: Array | None
    attribute_terms: list[Coordinate]
    attribute_means: Array
    # Two codes on each row.
    neighbours: Array | None


def map_axes(coordinates: tuple[str, ...]) -> tuple[str, str]:
    """The coordinate that runs across the map, and the one that runs up it."""
    if len(set(coordinates)) != 2:
        raise InputError("Tick two coordinates, such as longitude and latitude, or none.", "coordinates")
    first, second = coordinates
    return (second, first) if says(first, UP) else (first, second)


def places_of(dataset: Dataset, coordinates: tuple[str, ...]) -> Array:
    """Each row's two coordinates. Systems write 0, 0 for an address that they could not place."""
    places = np.column_stack([dataset.numbers(name, "coordinates") for name in map_axes(coordinates)])
    is_unplaced = np.isnan(places).any(axis=1)
    if says(map_axes(coordinates)[1], LATITUDE):
        is_unplaced |= (places == 0).all(axis=1)
    places[is_unplaced] = np.nan
    return places


def ground_scale(places: Array, coordinates: tuple[str, ...]) -> Array:
    """What each coordinate is multiplied by to measure distance. A degree of longitude is cos(latitude) degrees."""
    latitudes = places[~np.isnan(places[:, 1]), 1]
    if says(map_axes(coordinates)[1], LATITUDE) and len(latitudes) and np.abs(latitudes).max() <= 90:
        return np.array([np.cos(np.radians(np.median(latitudes))), 1.0])
    return np.ones(2)


def read_codes(
    dataset: Dataset,
    rows: Array,
    column: str | None,
    coordinates: tuple[str, ...],
    attributes: tuple[str, ...],
    neighbours: Dataset | None,
) -> Codes:
    """From the training `rows`. With no `column`, each place is a code."""
    row_places = places_of(dataset, coordinates)[rows] if coordinates else None
    if column:
        code = _present(categories(column, dataset.column(column, "column")).take(rows))
    elif row_places is not None:
        code = _codes_of_places(row_places)
    else:
        raise InputError("Choose the column of codes, such as the postcode or the vehicle's model.", "column")
    if code.size < 2:
        raise InputError("The fitted rows have only one code, so there is nothing to group.", "column")
    pairs = None
    if neighbours is not None:
        code, pairs = _with_neighbours(code, neighbours)
    # Rows without a code are from anywhere.
    is_known = np.array(code.levels) != MISSING
    places = None
    if row_places is not None:
        medians = pd.DataFrame(row_places).groupby(code.codes).median().reindex(range(code.size))
        places = np.where(is_known[:, None], medians.to_numpy(), np.nan)
    terms = coordinates_of(dataset, attributes, rows) if attributes else []
    if len(terms) > MOST_ATTRIBUTE_COLUMNS:
        raise InputError(f"The attributes have over {MOST_ATTRIBUTE_COLUMNS} levels. Untick the largest.", "attributes")
    means = _attribute_means(dataset, rows, code, terms)
    return Codes(code=code, places=places, attribute_terms=terms, attribute_means=means, neighbours=pairs)


def _present(code: Predictor) -> Predictor:
    """Without the levels that no row has."""
    present, codes = np.unique(code.codes, return_inverse=True)
    return Predictor(code.name, codes, tuple(code.levels[at] for at in present))


def _codes_of_places(places: Array) -> Predictor:
    known = ~np.isnan(places[:, 0])
    for decimals in range(6, -10, -1):
        rounded = places[known].round(decimals)
        codes, distinct = pd.factorize(rounded[:, 0] + 1j * rounded[:, 1], sort=True)
        if len(distinct) <= MOST_PLACES:
            break
    levels = [f"{place.real:.10g}, {place.imag:.10g}" for place in distinct]
    all_codes = np.full(len(places), len(levels))
    all_codes[known] = codes
    return _present(Predictor("Place", all_codes, (*levels, MISSING)))


def _with_neighbours(code: Predictor, table: Dataset) -> tuple[Predictor, Array]:
    """The codes with those added that only the table has, and each pair. A row is a code and then its neighbours."""
    position_of = {spelling(level): at for at, level in enumerate(code.levels)}
    levels = list(code.levels)
    columns = []
    for name in table.names:
        listed = categories(name, table.column(name))
        for level in listed.levels:
            if level != MISSING and position_of.setdefault(spelling(level), len(levels)) == len(levels):
                levels.append(level)
        positions = np.array([-1 if level == MISSING else position_of[spelling(level)] for level in listed.levels])
        columns.append(positions[listed.codes])
    # A further column that holds none of the codes is something else, such as the length of the border.
    others = [column for column in columns[1:] if ((column >= 0) & (column < code.size)).any()]
    pairs = np.array([pair for other in others for pair in zip(columns[0], other, strict=True)], int).reshape(-1, 2)
    pairs = pairs[(pairs >= 0).all(axis=1) & (pairs[:, 0] != pairs[:, 1])]
    if not (pairs < code.size).all(axis=1).any():
        raise InputError(
            f"No row of {table.name} joins two codes of '{code.name}'. Put a code in its first column, and that code's "
            "neighbours in the next ones.",
            "path",
        )
    used = np.union1d(np.arange(code.size), pairs)
    return replace(code, levels=tuple(levels[at] for at in used)), np.searchsorted(used, pairs)


def _attribute_means(dataset: Dataset, rows: Array, code: Predictor, terms: list[Coordinate]) -> Array:
    """Of each code's rows: a number in standard deviations, or the share that have a level."""
    names = tuple(dict.fromkeys(name for name, *_ in terms))
    predictors = {predictor.name: predictor.take(rows) for predictor in read_predictors(dataset, names, ())}
    sizes = code.totals()
    means = np.zeros((code.size, len(terms)))
    for at, (name, level, centre, scale) in enumerate(terms):
        predictor = predictors[name]
        if predictor.values is None:
            by_value = (np.array(predictor.levels) == level).astype(float)
        else:
            by_value = np.nan_to_num((predictor.values - centre) / scale)
        means[:, at] = np.nan_to_num(ratio(code.totals(by_value[predictor.codes]), sizes))
    return means
