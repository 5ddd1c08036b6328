"""Territory as a rating engine holds it. A model may smooth over a map, but a tariff looks up the postcode."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from engine.core.arrays import Array
from engine.core.progress import Progress
from engine.data.dataset import Dataset
from engine.data.predictors import MISSING, Predictor, categories, numbers
from engine.prepare.zone_codes import ACROSS, UP
from engine.pricing.glm.scoring import LinearScorer
from engine.pricing.glm.terms import Coding, Levels
from engine.pricing.studies.zones import PLACE_CODE
from engine.reading.names import says, squashed

# A code stands for the coordinates if this share of the rows lie near its middle, as a share of the whole map's spread.
LEAST_NEAR_SHARE = 0.9
NEAR = 0.1
# So many rows tell that, and more would only take longer.
SAMPLE_ROWS = 100_000
MOST_CODES = 20_000


@dataclass(frozen=True)
class Places:
    """A column of codes, and where each code lies."""

    code: str
    # Longitude, then latitude.
    coordinates: tuple[str, str]
    levels: list[str]
    # A row for each of the levels.
    points: Array

    def among(self, levels: Sequence[str]) -> "Places":
        """Only those codes."""
        kept = pd.Index(self.levels).isin(levels)
        return replace(self, levels=np.array(self.levels)[kept].tolist(), points=self.points[kept])

    def nearest(self, new: Dataset, unseen: Sequence[str]) -> dict[str, str]:
        """For each of a file's unseen codes that it gives the coordinates of, the nearest known code."""
        from scipy.spatial import KDTree

        present = {squashed(name) for name in new.names if new.is_number(name)}
        if not unseen or not present >= set(map(squashed, self.coordinates)):
            return {}
        located = _middles(new, self.code, self.coordinates)
        located = located[located.index.isin(unseen)]
        # A degree of longitude is shorter away from the equator.
        latitude = np.median(self.points[:, 1])
        scale = np.array([np.cos(np.radians(latitude)) if abs(latitude) < 90 else 1, 1])
        distances, positions = KDTree(self.points * scale).query(located.to_numpy() * scale)
        # Coordinates far off the map, such as 0, 0, say nothing of the risk.
        is_on_map = distances <= np.ptp(self.points * scale, axis=0).max()
        return {code: self.levels[at] for code, at in zip(located.index[is_on_map], positions[is_on_map], strict=True)}


def _middles(dataset: Dataset, code: str, coordinates: tuple[str, str]) -> pd.DataFrame:
    """The median coordinates of each code that has any, by its label."""
    codes = categories(code, dataset.stored(code))
    points = pd.DataFrame({name: dataset.numbers(name) for name in coordinates})
    middles = points.groupby(codes.codes).median().dropna()
    middles.index = pd.Index([codes.levels[at] for at in middles.index])
    return middles.drop(index=MISSING, errors="ignore")


def coordinates_of(dataset: Dataset) -> tuple[str, str] | None:
    """The columns of longitude and latitude, if there is one of each."""
    names = [name for name in dataset.names if dataset.is_number(name) and name not in dataset.doubts]
    across = [name for name in names if says(name, ACROSS)]
    up = [name for name in names if says(name, UP)]
    return (across[0], up[0]) if len(across) == len(up) == 1 and across != up else None


def places_of(dataset: Dataset) -> Places | None:
    """The first column of place codes that fixes the coordinates, if the data has both."""
    coordinates = coordinates_of(dataset)
    if coordinates is None:
        return None
    rows = slice(None, None, len(dataset.frame) // SAMPLE_ROWS + 1)
    points = np.column_stack([dataset.numbers(name)[rows] for name in coordinates])
    spread = np.sqrt(np.nanvar(points, axis=0).sum())
    for code in dataset.names:
        if code in coordinates or not says(code, PLACE_CODE):
            continue
        middles = _middles(dataset, code, coordinates)
        codes = categories(code, dataset.stored(code).iloc[rows])
        of_rows = middles.reindex(codes.levels).to_numpy()[codes.codes]
        is_near = np.hypot(*(points - of_rows).T) <= NEAR * spread
        if len(middles) <= MOST_CODES and is_near.mean() >= LEAST_NEAR_SHARE:
            return Places(code, coordinates, levels=list(middles.index), points=middles.to_numpy())
    return None


def by_code(scorer: LinearScorer, places: Places, volumes: Array) -> LinearScorer:
    """With its terms of the coordinates as one effect for each code, given the codes' exposure.

    Their relativities average 1, which is what a code with no known place gets.
    """
    coordinates = set(places.coordinates)
    on_map = [at for at, term in enumerate(scorer.terms) if coordinates.intersection(term.predictors)]
    if not on_map or any(not coordinates.issuperset(scorer.terms[at].predictors) for at in on_map):
        return scorer
    parts = scorer.parts()
    the_map = LinearScorer(
        terms=[scorer.terms[at] for at in on_map], coefficients=np.concatenate([[0.0], *(parts[at] for at in on_map)])
    )
    located: list[Predictor] = [
        numbers(name, axis) for name, axis in zip(places.coordinates, places.points.T, strict=True)
    ]
    effects = the_map.linear(located, len(places.levels), Progress())
    average = np.log(np.average(np.exp(effects), weights=volumes))
    others = [at for at in range(len(scorer.terms)) if at not in on_map]
    term = Levels(coding=Coding(predictor=places.code), levels=places.levels, base=None)
    return LinearScorer(
        terms=[*(scorer.terms[at] for at in others), term],
        coefficients=np.concatenate(
            [[scorer.coefficients[0] + average], *(parts[at] for at in others), effects - average]
        ),
    )
