"""Preparing a file to be priced. Experience is not a quote: the steps that describe the past are not replayed."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from engine.core.arrays import Array
from engine.core.errors import counted
from engine.core.recipe import Roles
from engine.core.results import Note, info, warning
from engine.data.dataset import Dataset
from engine.data.roles import COVER_YEAR, EXPOSURE, is_outcome, is_premium, is_transaction_type
from engine.prepare.arithmetic import Filter
from engine.prepare.cover import year_of
from engine.prepare.exposure import YEAR_COLUMN, Earn
from engine.prepare.formula import Formula
from engine.prepare.replay import settings_of, step_of
from engine.prepare.step import Step
from engine.pricing.validation.fitted import FittedModel
from engine.reading.names import is_count, says, squashed

PERIOD = rf"{COVER_YEAR}|^((pol(icy)?|cal(endar)?|acc(ident)?|uw) ?)?(period|quarter|month)$"


@dataclass(frozen=True)
class NewBusiness:
    # The new file, with any exposure that it lacked.
    dataset: Dataset
    steps: list[dict[str, Any]]
    notes: list[Note]


def new_business(trained_on: Dataset, roles: Roles, model: FittedModel, new: Dataset) -> NewBusiness:
    """The steps that derive the model's inputs or say which risks it is for, and the table to run them on."""
    steps = [step_of(settings) for settings in trained_on.preparation.learned] if trained_on.preparation else []
    inputs = _keys([model.exposure, model.offset, *(known.name for known in model.inputs)])
    rating_steps = _rating_steps(steps, _past_columns(trained_on, roles, model, steps))
    wanted = set(inputs)
    for step in reversed(rating_steps):
        if wanted & _keys(step.writes()):
            wanted |= _keys(step.reads())
    supplied, notes = _earned_columns(steps, wanted - _keys(new.names), trained_on, new)
    available = _keys([*new.names, *supplied])
    usable = []
    for step in rating_steps:
        # A step that lacks a column is kept if a rating factor needs it, so that the column is asked for.
        if _keys(step.reads()) <= available or _keys(step.writes()) & (wanted - _keys([model.exposure])):
            usable.append(step)
            available |= _keys(step.writes())
    if model.exposure and squashed(model.exposure) not in available and _has_unit(model.exposure, trained_on, new):
        supplied[model.exposure] = np.ones(len(new.frame))
        notes.append(warning(f"{new.name} has no '{model.exposure}', so each row is priced for one unit of it."))
    needed = []
    for step in reversed(usable):
        if step.changes_rows or inputs & _keys(step.writes()):
            needed.append(settings_of(step))
            inputs |= _keys(step.reads())
    return NewBusiness(replace(new, frame=new.frame.assign(**supplied)), needed[::-1], notes)


def _earned_columns(
    steps: list[Step], lacking: set[str], trained_on: Dataset, new: Dataset
) -> tuple[dict[str, Array], list[Note]]:
    """Stand-ins for the exposure and year that earning made, where the new file lacks them, and a note on each."""
    supplied: dict[str, Array] = {}
    notes: list[Note] = []
    for earn in steps:
        if not isinstance(earn, Earn):
            continue
        if squashed(earn.name) in lacking:
            supplied[earn.name], note = _terms(earn, new)
            notes.append(note)
        if earn.by_year and squashed(YEAR_COLUMN) in lacking:
            supplied[YEAR_COLUMN], note = _years(earn, trained_on, new)
            notes.append(note)
    return supplied, notes


def _keys(names: list[str] | list[str | None]) -> set[str]:
    return {squashed(name) for name in names if name}


def _past_columns(trained_on: Dataset, roles: Roles, model: FittedModel, steps: list[Step]) -> set[str]:
    """Those that tell when a risk was covered and how it turned out, and not what it is."""
    factors = _keys([known.name for known in model.inputs])
    past = _keys([roles.response, roles.weight, roles.exposure, roles.holdout, roles.fold, roles.time, *roles.controls])
    for table in (trained_on.raw, trained_on):
        for name in table.names:
            is_record = is_outcome(name) or is_premium(name) or says(name, f"{EXPOSURE}|status")
            is_record = is_record or is_transaction_type(table, name)
            if table.is_date(name) or says(name, PERIOD) or (is_record and squashed(name) not in factors):
                past.add(squashed(name))
    for step in steps:
        if step.about_claims or isinstance(step, Earn):
            past |= _keys(step.writes())
        elif past & _keys(step.reads()):
            past |= _keys(step.writes()) - factors
    return past


def _rating_steps(steps: list[Step], past: set[str]) -> list[Step]:
    """A filter keeps the conditions that say which risks the model is for, and loses those about the past."""
    kept: list[Step] = []
    for step in steps:
        if isinstance(step, Filter):
            conditions = [Filter(keep=condition) for condition in Formula(step.keep, "keep").conditions()]
            kept += [condition for condition in conditions if not past & _keys(condition.reads())]
        elif not (step.about_claims or isinstance(step, Earn)):
            kept.append(step)
    return kept


def _terms(earn: Earn, new: Dataset) -> tuple[Array, Note]:
    """Each row's whole term, whatever the date that the experience was earned to."""
    if not _keys(earn.reads()) <= _keys(new.names):
        return np.ones(len(new.frame)), info("Each row is priced for a year's cover.")
    cover = earn.cover(new)
    undated = np.isnat(cover.starts) | np.isnat(cover.stops)
    terms = cover.terms()
    text = f"Each row is priced for its whole term, from '{earn.start}' to '{earn.end}'."
    if undated.any():
        text += f" A year is taken for {counted(undated.sum(), 'row')} without both dates."
    return np.where(undated, 1.0, np.where(terms > 0, terms, np.nan)), info(text)


def _years(earn: Earn, trained_on: Dataset, new: Dataset) -> tuple[Array, Note]:
    """Nothing is known of the years to come, so they take the level of the latest."""
    latest = np.nanmax(year_of(trained_on.dates(earn.start))[trained_on.numbers(earn.name) > 0])
    note = info(f"'{YEAR_COLUMN}' is taken as {latest:.0f}, the latest of the experience. Add that column to set it.")
    return np.full(len(new.frame), latest), note


def _has_unit(exposure: str, trained_on: Dataset, new: Dataset) -> bool:
    """Whether one claim or one year is a natural thing to price, and the file has no exposure under another name."""
    if is_count(exposure):
        return True
    in_years = says(exposure, EXPOSURE) and np.nanmedian(trained_on.numbers(exposure)) <= 1.01
    return bool(in_years) and not any(says(name, EXPOSURE) for name in new.names)
