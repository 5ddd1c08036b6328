"""What a reviewer must be told about any model's fitted prices."""

import numpy as np

from engine.core.arrays import Array
from engine.core.errors import counted, listing
from engine.core.results import Note, warning
from engine.data.predictors import Predictor
from engine.pricing.glm.families import Family
from engine.pricing.glm.scoring import Scorer
from engine.pricing.model import Task
from engine.pricing.validation.inputs import is_far
from engine.reading.names import is_amount, is_count

OFF_BALANCE = 0.1
# Fewer distinct values are too few to tell an outlier from a sparse scale.
LEAST_VALUES = 20


def price_warnings(task: Task, family: Family, scorer: Scorer, expected: Array) -> list[Note]:
    """`expected` is of the fitted rows."""
    portfolio = task.portfolio
    name = task.recipe.roles.response or ""
    used = [predictor for predictor in portfolio.predictors if scorer.uses(predictor.name)]
    notes = [note for predictor in used for note in _outlier_warnings(task, predictor)]
    if family.power:
        modelled = expected.sum() if portfolio.weight is None else portfolio.weight @ expected
        balance = modelled / portfolio.actual.sum()
        if abs(balance - 1) > OFF_BALANCE:
            notes.append(
                warning(
                    f"The model is off balance: on the fitted rows it expects {balance:.0%} of the actual total. "
                    "Look for a large loss or a tiny exposure, or rescale the prices before using them."
                )
            )
    elif (is_amount(name) or is_count(name)) and (expected < 0).any():
        negative = int(np.count_nonzero(expected < 0))
        notes.append(
            warning(
                f"The gaussian family predicts a negative '{name}' on {counted(negative, 'fitted row')}, which is no "
                "price. Choose tweedie or poisson for prices."
            )
        )
    return notes


def lone_outliers(predictor: Predictor) -> Array:
    """The codes of any lowest or highest value that is far from all the others, and can decide a slope alone."""
    if predictor.values is None or predictor.size < LEAST_VALUES:
        return np.zeros(0, int)
    codes = np.flatnonzero((predictor.totals() > 0) & ~np.isnan(predictor.values))
    if len(codes) < LEAST_VALUES:
        return np.zeros(0, int)
    ends = codes[[0, -1]]
    return np.asarray(ends[is_far(predictor.values[ends], predictor.values[codes[1]], predictor.values[codes[-2]])])


def _outlier_warnings(task: Task, predictor: Predictor) -> list[Note]:
    far = lone_outliers(predictor)
    if predictor.values is None or not len(far):
        return []
    rows = np.sort(task.file_rows[task.portfolio.rows[np.isin(predictor.codes, far)]])
    values = listing(f"{value:,.10g}" for value in predictor.values[far])
    return [
        warning(
            f"'{predictor.name}' is {values} on row {listing(rows, 5)}, far from all its other values, and that alone "
            "may decide its effect. Correct it, or cap or band the column."
        )
    ]
