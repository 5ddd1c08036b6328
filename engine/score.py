"""Pricing a new file with a fitted model."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from engine.core.arrays import Array, ratio
from engine.core.errors import InputError, counted, listing
from engine.core.progress import Progress, one_blas_thread
from engine.core.recipe import Source
from engine.core.results import Note, info, warning
from engine.data.dataset import Dataset, Preparation
from engine.data.load import load
from engine.data.portfolio import Portfolio
from engine.data.predictors import Predictor
from engine.data.unknown_codes import as_answered
from engine.prepare.new_business import new_business
from engine.prepare.replay import with_steps
from engine.pricing.pages.controls import held_notes
from engine.pricing.review.price_list import PRICE
from engine.pricing.review.renewal_prices import stands_in
from engine.pricing.review.renewals import renewal_book
from engine.pricing.review.reviewed import ReviewModel, priced_file
from engine.pricing.review.risk import RiskModel
from engine.pricing.runner import predictions_of
from engine.pricing.validation.fitted import FittedModel
from engine.reading.names import squashed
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
    unseen_levels: dict[str, list[str]]


def read_new_file(source: Source, result: Result, progress: Progress) -> Dataset:
    """The sheet that has most of the model's columns."""
    wanted = {squashed(known.name) for known in result.fitted.held().inputs} if result.fitted else set()
    sheets = load(source, progress, triangles=False)
    shared = [len(wanted & set(map(squashed, sheet.names))) for sheet in sheets]
    if shared.count(max(shared)) > 1:
        raise InputError(f"Several sheets of {source.file_name} could be scored. Name the sheet.", "sheet")
    return as_answered(sheets[shared.index(max(shared))], result.recipe.data.unknown)


def with_predictions(dataset: Dataset, predictions: Array, model: FittedModel) -> Dataset:
    """The raw rows in order. One that was split gets its parts' total, and one filtered out gets none."""
    if dataset.preparation:
        predictions = np.apply_along_axis(_by_raw_row, 0, predictions, dataset.preparation, model)
    return beside(dataset.raw, predictions, model)


def _by_raw_row(predictions: Array, preparation: Preparation, model: FittedModel) -> Array:
    """Totals add up over a row's parts, chances of a class are averaged, and a yes in any part is a yes."""
    parents = preparation.parents
    parts = np.bincount(parents, minlength=len(preparation.raw.frame))
    if model.classes:
        return ratio(np.bincount(parents, predictions, len(parts)), parts)
    if model.family.is_binary:
        log_chance_of_no = np.log1p(-np.minimum(predictions, 1 - 1e-15))
        combined = -np.expm1(np.bincount(parents, log_chance_of_no, len(parts)))
    else:
        combined = np.bincount(parents, predictions, len(parts))
    return np.where(parts > 0, combined, np.nan)


def beside(dataset: Dataset, predictions: Array, model: FittedModel) -> Dataset:
    """With several classes, the prediction is the likeliest, and each has a column of probabilities."""
    if not model.classes:
        return dataset.with_column(PREDICTION, predictions)
    for name, chances in zip(model.classes, predictions.T, strict=True):
        dataset = dataset.with_column(f"probability of {name}", chances)
    likeliest = np.where(np.isnan(predictions[:, 0]), -1, predictions.argmax(axis=1))
    return dataset.with_column(PREDICTION, pd.Categorical.from_codes(likeliest, pd.Index(model.classes)))


def score(
    trained_on: Dataset, result: Result, new: Dataset, unseen: Unseen, progress: Progress, to_hand_over: bool = False
) -> Scores:
    """Price a new file, replaying only the steps that derive the model's rating factors.

    `to_hand_over` makes a rate review's prices a price list.
    """
    if result.fitted is None:
        raise InputError(f"{result.name} is not a portfolio model, so it cannot score rows.")
    model = result.fitted.held()
    offered = {known.name for known in result.fitted.inputs} - {control.name for control in result.fitted.controls}
    if unknown := set(unseen.mapping) - offered:
        raise InputError(f"{result.name} has no predictor named {listing(unknown)}. Check the levels to map.")
    if isinstance(model.scorer, ReviewModel | RiskModel):
        return _reviewed(trained_on, result, new, unseen, progress, to_hand_over and is_review(result))
    business = new_business(trained_on, result.recipe.roles, model, new)
    dataset = with_steps(business.dataset, business.steps, progress)
    notes = [*held_notes(result.fitted.controls), *business.notes, *new.notes]
    if dataset.preparation:
        notes += dataset.preparation.findings.notes

    predictors = []
    unseen_levels = {}
    for known in model.inputs:
        column = known.read(dataset, unseen.mapping.get(known.name, {}), unseen.fall_back)
        predictors.append(column.predictor)
        notes += column.notes
        if column.unseen_levels and not model.scorer.is_open(known.name):
            unseen_levels[known.name] = column.unseen_levels
    portfolio = _to_be_priced(dataset, model, predictors)

    unpriced, warnings = model.unpriced(portfolio, dataset.file_rows)
    warnings += _without_exposure_or_filtered(dataset, portfolio, model)
    with one_blas_thread():
        eta = model.linear(portfolio, progress)
    unpriced, price_warnings = model.impossible(eta, unpriced, dataset.file_rows)
    scored = with_predictions(dataset, predictions_of(model, portfolio, eta, unpriced), model)

    summary = f"Scored by {result.name}."
    if not model.classes:
        summary += f" The predictions total {np.nansum(scored.frame[PREDICTION]):,.6g}."
    notes = [*warnings, *price_warnings, info(summary), *notes]
    return Scores(replace(scored, notes=notes, label=f"scored by {result.name}"), unseen_levels)


def _reviewed(
    trained_on: Dataset, result: Result, new: Dataset, unseen: Unseen, progress: Progress, to_hand_over: bool
) -> Scores:
    """A rate review prices every row, and names what it had to assume."""
    assert result.fitted is not None
    priced = priced_file(trained_on, result.fitted, new, unseen.mapping, progress, to_hand_over=to_hand_over)
    total = np.nansum(priced.frame[PRICE if to_hand_over else PREDICTION])
    summary = info(f"Priced by {result.name}. The prices total {total:,.0f}.")
    notes = [*priced.notes, summary, *new.notes]
    return Scores(replace(priced, notes=notes, label=f"priced by {result.name}"), unseen_levels={})


def is_review(result: Result) -> bool:
    """Whether it is a rate review, whose predictions are of the renewals and not of its own rows."""
    return result.fitted is not None and isinstance(result.fitted.scorer, ReviewModel)


def predicted_rows(dataset: Dataset, result: Result, progress: Progress, to_hand_over: bool = False) -> Dataset | None:
    """A run's own file with its predictions, or a rate review's renewals with their prices."""
    if result.fitted and is_review(result):
        return priced_file(
            dataset, result.fitted, renewal_book(dataset), {}, progress, stands_in(dataset), to_hand_over
        )
    if result.fitted is None or result.predictions is None:
        return None
    return with_predictions(dataset, result.predictions, result.fitted)


def _to_be_priced(dataset: Dataset, model: FittedModel, predictors: list[Predictor]) -> Portfolio:
    rows = len(dataset.frame)
    return Portfolio(
        response=np.zeros(rows),
        exposure=dataset.numbers(model.exposure, "exposure") if model.exposure else None,
        weight=None,
        predictors=predictors,
        rows=np.arange(rows, dtype=np.int32),
        offset=dataset.numbers(model.offset, "offset") if model.offset else None,
    )


def _without_exposure_or_filtered(dataset: Dataset, portfolio: Portfolio, model: FittedModel) -> list[Note]:
    """Warnings of the rows that are unpriced for either reason."""
    warnings = []
    if portfolio.exposure is not None:
        file_rows = dataset.file_rows[~(portfolio.exposure >= 0)]
        if len(file_rows):
            rows = counted(len(file_rows), "row")
            where = listing(file_rows, 5)
            warnings.append(
                warning(f"'{model.exposure}' is missing or negative, leaving {rows} unpriced: row {where}.")
            )
    if dataset.preparation:
        filtered = len(dataset.raw.frame) - len(np.unique(dataset.preparation.parents))
        if filtered:
            warnings.append(warning(f"The model's filters leave {counted(filtered, 'row')} unpriced."))
    return warnings
