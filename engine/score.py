"""Pricing a new file with a fitted model."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from engine.core.arrays import Array, ratio
from engine.core.errors import InputError, counted, listing
from engine.core.progress import Progress, one_blas_thread
from engine.core.recipe import Source
from engine.core.results import Note, info, warning
from engine.data.dataset import Dataset
from engine.data.load import load
from engine.data.portfolio import Portfolio
from engine.prepare.new_business import new_business
from engine.prepare.replay import with_steps
from engine.pricing.runner import predictions_of
from engine.pricing.validation.fitted import FittedModel
from engine.reading.names import squashed
from engine.reading.unknown_codes import as_answered
from engine.run import Result

PREDICTION = "prediction"


@dataclass(frozen=True)
class Unseen:
    """What to do with levels that the model never met. By default their rows are left unpriced."""

    # For each predictor, the fitted level that stands in for an unseen one.
    mapping: dict[str, dict[str, str]] = field(default_factory=dict)
    fall_back: bool = False


@dataclass(frozen=True)
class Scores:
    # The input rows with their predictions.
    dataset: Dataset
    # For each predictor, the levels still unpriced.
    strangers: dict[str, list[str]]


def read_new_file(source: Source, result: Result, progress: Progress) -> Dataset:
    """The sheet that has most of the model's columns."""
    wanted = set(map(squashed, (own.name for own in result.fitted.inputs) if result.fitted else ()))
    found = load(source, progress, triangles=False)
    shared = [len(wanted & set(map(squashed, own.names))) for own in found]
    if shared.count(max(shared)) > 1:
        raise InputError(f"Several sheets of {source.file_name} could be scored. Name the sheet.", "sheet")
    return as_answered(found[shared.index(max(shared))], result.recipe.data.unknown)


def with_predictions(dataset: Dataset, predictions: Array, model: FittedModel) -> Dataset:
    """The raw rows in order. One that was split gets its parts' total, and one filtered out gets none."""
    binary, done = model.family.is_binary, dataset.preparation

    def by_raw_row(values: Array) -> Array:
        assert done is not None
        counts = np.bincount(done.parents, minlength=len(done.raw.frame))
        if model.classes:
            return ratio(np.bincount(done.parents, values, len(counts)), counts)
        totals = np.bincount(done.parents, np.log1p(-np.minimum(values, 1 - 1e-15)) if binary else values, len(counts))
        return np.where(counts > 0, -np.expm1(totals) if binary else totals, np.nan)

    return beside(dataset.raw, np.apply_along_axis(by_raw_row, 0, predictions) if done else predictions, model)


def beside(dataset: Dataset, predictions: Array, model: FittedModel) -> Dataset:
    """With several classes, the prediction is the likeliest, and each has a column of probabilities."""
    if not model.classes:
        return dataset.with_column(PREDICTION, predictions)
    for name, chances in zip(model.classes, predictions.T, strict=True):
        dataset = dataset.with_column(f"probability of {name}", chances)
    likeliest = np.where(np.isnan(predictions[:, 0]), -1, predictions.argmax(axis=1))
    return dataset.with_column(PREDICTION, pd.Categorical.from_codes(likeliest, pd.Index(model.classes)))


def score(trained_on: Dataset, result: Result, new: Dataset, unseen: Unseen, progress: Progress) -> Scores:
    model = result.fitted
    if model is None:
        raise InputError(f"{result.name} is not a portfolio model, so it cannot score rows.")
    exposure, offset = model.exposure, model.offset
    if unknown := set(unseen.mapping) - {own.name for own in model.inputs}:
        raise InputError(f"{result.name} has no predictor named {listing(unknown)}. Check the levels to map.")
    business = new_business(trained_on, result.recipe.roles, model, new)
    dataset = with_steps(business.dataset, business.steps, progress)
    rows = len(dataset.frame)
    notes: list[Note] = [
        *business.notes,
        *new.notes,
        *(dataset.preparation.findings.notes if dataset.preparation else []),
    ]
    predictors, strangers = [], dict[str, list[str]]()
    for known in model.inputs:
        predictor, unpriced, told = known.read(dataset, unseen.mapping.get(known.name, {}), unseen.fall_back)
        predictors.append(predictor)
        notes += told
        strangers |= {known.name: unpriced} if unpriced and not model.scorer.is_open(known.name) else {}
    exposures = dataset.numbers(exposure, "exposure") if exposure else None
    portfolio = Portfolio(
        np.zeros(rows),
        exposures,
        None,
        predictors,
        np.arange(rows, dtype=np.int32),
        dataset.numbers(offset, "offset") if offset else None,
    )
    blank, warnings = model.unpriced(portfolio, dataset.file_rows)
    if exposures is not None and (bad := ~(exposures >= 0)).any():
        where = listing(dataset.file_rows[bad], 5)
        warnings.append(
            warning(f"'{exposure}' is missing or negative, leaving {counted(bad.sum(), 'row')} unpriced: row {where}.")
        )
    if dataset.preparation and (dropped := len(new.frame) - len(np.unique(dataset.preparation.parents))):
        warnings.append(warning(f"The model's filters leave {counted(dropped, 'row')} unpriced."))
    with one_blas_thread():
        eta = model.linear(portfolio, progress)
    blank, told = model.impossible(eta, blank, dataset.file_rows)
    warnings += told
    scored = with_predictions(dataset, predictions_of(model, portfolio, eta, blank), model)
    total = info(
        f"Scored by {result.name}."
        + ("" if model.classes else f" The predictions total {np.nansum(scored.frame[PREDICTION]):,.6g}.")
    )
    return Scores(replace(scored, notes=[*warnings, total, *notes], label=f"scored by {result.name}"), strangers)
