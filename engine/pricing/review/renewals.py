"""The book that a rate review prices, and any file made ready to be priced on every row."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np
import pandas as pd

from engine.core.arrays import Array
from engine.core.errors import InputError, counted, listing
from engine.core.progress import Progress
from engine.core.recipe import Roles
from engine.core.results import Note, info, warning
from engine.data.dataset import Dataset
from engine.prepare.attaching import attached
from engine.prepare.cover import Cover
from engine.prepare.new_business import new_business
from engine.prepare.perils import experience_of
from engine.prepare.policy_rows import without_repeats
from engine.prepare.replay import step_of, with_steps
from engine.prepare.splitting import covered_rows
from engine.pricing.review.places import places_of
from engine.pricing.studies.zones import PLACE_CODE
from engine.pricing.validation.fitted import FittedModel
from engine.pricing.validation.inputs import Input
from engine.reading.names import says, squashed

# For each factor, the fitted level that stands in for an unseen one.
StandIns = Mapping[str, dict[str, str]]
Values: TypeAlias = "Array | pd.Categorical[str]"
# As a share of a number's fitted range.
A_LITTLE_BEYOND = 0.07


def renewal_book(dataset: Dataset) -> Dataset:
    """The attached renewals. With none, the policy file's rows in force at the valuation date, or of the latest year.

    The label of such rows says which they are.
    """
    if renewals := attached(dataset, "renewals"):
        return renewals
    rows, label = _latest_rows(dataset)
    raw = dataset.raw
    frame = raw.frame.take(rows).reset_index(drop=True)
    return replace(raw, frame=frame, file_rows=raw.file_rows[rows], label=label, notes=[])


def _latest_rows(dataset: Dataset) -> tuple[Array, str]:
    """Their positions in the raw table, and what they are. Any that a step has filtered out stay out."""
    experience = experience_of(dataset)
    if experience is None or dataset.preparation is None:
        return np.arange(len(dataset.raw.frame)), "all rows"
    parents = dataset.preparation.parents

    def once(rows: Array) -> Array:
        return np.unique(parents[without_repeats(dataset, experience, rows)])

    if experience.start and experience.end and experience.valuation:
        cover = Cover.of(dataset, experience.start, experience.end, experience.end_covered)
        day = np.datetime64(experience.valuation)
        in_force = ~cover.faulty & (cover.starts <= day) & ~(cover.stops <= day)
        if in_force.any():
            return once(in_force), f"in force at {experience.valuation}"
    if experience.year:
        years = dataset.numbers(experience.year)
        latest = np.nanmax(years)
        return once(years == latest), f"rows of {latest:.0f}"
    return once(np.ones(len(parents), bool)), "all rows"


def book_notes(dataset: Dataset, book: Dataset) -> list[Note]:
    """What is priced, if it is not a file of renewals."""
    if attached(dataset, "renewals"):
        return []
    return [
        warning(
            f"No renewal file is given, so the policy file is priced in its place: {counted(len(book.frame), 'row')} "
            f"({book.label}). Their ages and bonuses are not moved on a year."
        )
    ]


@dataclass(frozen=True)
class Priceable:
    """A file's rows in their order, with every input of a model derived, spelled as fitted and filled in."""

    dataset: Dataset
    notes: list[Note]


def priceable(
    trained_on: Dataset,
    model: FittedModel,
    covers: Sequence[str | None],
    new: Dataset,
    progress: Progress,
    stand_ins: StandIns | None = None,
) -> Priceable:
    """A renewal must be offered a price, so what the model cannot read is replaced by the usual value, and named.

    `covers` has each peril's column of cover, or None for one that every policy has.
    """
    factors = [known for known in model.inputs if known.name not in covers]
    dataset, notes = _with_derived_factors(trained_on, model.model_copy(update={"inputs": factors}), new, progress)
    columns, cover_notes = _covers(dataset, covers)
    notes += cover_notes
    for known in factors:
        if known.levels is None:
            values, its_notes = _known_numbers(known, dataset)
        else:
            mapping = (stand_ins or {}).get(known.name, {})
            neighbours, neighbour_notes = _neighbours(known, trained_on, dataset, mapping)
            notes += neighbour_notes
            values, its_notes = _known_levels(known, dataset, mapping | neighbours, model.scorer.is_open(known.name))
        columns[known.name] = values
        notes += its_notes
    replaced = set(map(squashed, columns))
    others = dataset.frame[[name for name in dataset.names if squashed(name) not in replaced]]
    return Priceable(replace(dataset, frame=others.assign(**columns), preparation=None), notes)


def _with_derived_factors(
    trained_on: Dataset, model: FittedModel, new: Dataset, progress: Progress
) -> tuple[Dataset, list[Note]]:
    """A filter on the experience drops no renewal, but those that it would drop are named."""
    business = new_business(trained_on, Roles(), model.model_copy(update={"exposure": None}), new)
    deriving = [step for step in business.steps if not step_of(step).changes_rows]
    dataset = with_steps(business.dataset, deriving, progress)
    lacking = [known.name for known in model.inputs if squashed(known.name) not in map(squashed, dataset.names)]
    if lacking:
        raise InputError(f"{new.name} lacks the rating factors {listing(lacking)}. Add those columns to it.")
    notes = list(business.notes)
    if len(deriving) < len(business.steps):
        filtered = with_steps(business.dataset, business.steps, progress).preparation
        assert filtered is not None
        outside = np.ones(len(new.frame), bool)
        outside[filtered.parents] = False
        if outside.any():
            rows = _rows(new, outside)
            notes.append(warning(f"A filter keeps risks like {rows} out of the experience. They are priced anyway."))
    return dataset, notes


def _rows(dataset: Dataset, flagged: Array) -> str:
    return f"{counted(int(flagged.sum()), 'row')} of {dataset.name} (row {listing(dataset.file_rows[flagged], 5)})"


def _covers(dataset: Dataset, covers: Sequence[str | None]) -> tuple[dict[str, Values], list[Note]]:
    """Each column of cover as 1 and 0. Where the file names no cover at all, all are priced."""
    names = list(dict.fromkeys(name for name in covers if name))
    present = set(map(squashed, dataset.names))
    covered = {name: covered_rows(dataset, name) for name in names if squashed(name) in present}
    notes = []
    if lacking := [name for name in names if name not in covered]:
        notes.append(warning(f"{dataset.name} has no {listing(lacking)}, so every row is priced with those covers."))
    elif names and None not in covers:
        without_any = ~np.any(list(covered.values()), axis=0)
        if without_any.any():
            notes.append(warning(f"No cover is shown on {_rows(dataset, without_any)}, so all are priced there."))
            covered = {name: rows | without_any for name, rows in covered.items()}
    everyone = np.ones(len(dataset.frame), bool)
    return {name: covered.get(name, everyone).astype(float) for name in names}, notes


def _known_numbers(known: Input, dataset: Dataset) -> tuple[Values, list[Note]]:
    """A blank that was never fitted takes the median, and a wild value the nearer end of the fitted range."""
    predictor = known.read(dataset, mapping={}, fall_back=False).predictor
    assert predictor.values is not None
    values = predictor.values.astype(float)
    notes = []
    blank = known.is_unseen(predictor)
    if blank.any() and known.commonest:
        values[blank] = float(known.commonest)
        rows = _rows(dataset, blank[predictor.codes])
        notes.append(warning(f"'{known.name}' is blank on {rows}, which are priced at its median, {known.commonest}."))
    far = known.far_outside(predictor)
    if far.any() and known.fitted_range:
        lowest, highest = known.fitted_range
        values[far] = np.clip(values[far], lowest, highest)
        notes.append(
            warning(
                f"'{known.name}' was fitted from {lowest:,.10g} to {highest:,.10g}, and is far outside that on "
                f"{_rows(dataset, far[predictor.codes])}. They are priced at the nearer end. Check their values."
            )
        )
    return values[predictor.codes], notes + _beyond_experience(known, dataset, values[predictor.codes])


def _beyond_experience(known: Input, dataset: Dataset, values: Array) -> list[Note]:
    """Names the rows outside the fitted range. Renewals age, so a little beyond it is no cause for a warning."""
    if known.fitted_range is None:
        return []
    lowest, highest = known.fitted_range
    beyond = np.maximum(lowest - values, values - highest)
    is_outside = beyond > 0
    if not is_outside.any():
        return []
    text = (
        f"The experience has {known.name} only from {lowest:,.10g} to {highest:,.10g}. It is outside that on "
        f"{_rows(dataset, is_outside)}, where the price rests on the nearest values."
    )
    if np.nanmax(beyond) > A_LITTLE_BEYOND * (highest - lowest):
        return [warning(text)]
    return [info(text)]


def _neighbours(
    known: Input, trained_on: Dataset, dataset: Dataset, mapping: dict[str, str]
) -> tuple[dict[str, str], list[Note]]:
    """For each new postcode with coordinates, the nearest of those that were fitted."""
    unseen = known.read(dataset, mapping, fall_back=False).unseen_levels if says(known.name, PLACE_CODE) else []
    places = places_of(trained_on) if unseen else None
    if places is None or places.code != known.name:
        return {}, []
    neighbours = places.among(known.fitted_levels).nearest(dataset, unseen)
    text = f"A new {known.name} is priced as the nearest one that the tables have. Give it that row in a rating engine."
    return neighbours, [info(text)] if neighbours else []


def _known_levels(known: Input, dataset: Dataset, mapping: dict[str, str], is_open: bool) -> tuple[Values, list[Note]]:
    """Credibility has a price for a new level. Without it, a new level is priced as the commonest."""
    column = known.read(dataset, mapping, fall_back=not is_open)
    predictor = column.predictor
    notes = list(column.notes)
    if column.unseen_levels:
        rows = _rows(dataset, known.is_unseen(predictor)[predictor.codes])
        notes.append(
            warning(
                f"The experience has no {known.name} {listing(column.unseen_levels)}, found on {rows}. Those are "
                f"priced by their other factors, with an average {known.name}."
            )
        )
    return pd.Categorical.from_codes(predictor.codes.astype(np.int32), pd.Index(predictor.levels)), notes
