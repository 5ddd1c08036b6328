"""Keeping a fit when a change of steps leaves all that it was made from as it was."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from engine.core.arrays import Array
from engine.core.progress import Progress
from engine.core.recipe import Recipe
from engine.data.dataset import Dataset
from engine.data.roles import policy_column
from engine.prepare.relearning import Relearner
from engine.prepare.replay import prepared_for
from engine.pricing.model import PortfolioModel
from engine.pricing.pages.fit_account import fit_ledger
from engine.pricing.validation.setup import set_up
from engine.project.contents import Run
from engine.project.copies import copies_in
from engine.reading.names import squashed
from engine.registry import ANALYSES, model_of
from engine.run import Result, carried_over, on_data


def may_be_unaffected(run: Run, dataset: Dataset) -> bool:
    """The quick tests: it is a model that stands alone, on the same file, with as many rows and the same columns."""
    recipe = run.recipe
    if not issubclass(ANALYSES[recipe.model], PortfolioModel) or copies_in(recipe):
        return False
    # The search for what it missed reads other columns, and a cure may spell out the old steps.
    cures = [check.cure for check in run.result.findings.checks if check.cure]
    if recipe.options.get("find_missed") or any("steps" in cure.changes for cure in cures):
        return False
    has_same_shape = dataset.names == run.dataset.names and len(dataset.frame) == len(run.dataset.frame)
    return run.result.predictions is not None and dataset.raw is run.dataset.raw and has_same_shape


def unaffected(run: Run, dataset: Dataset, progress: Progress) -> tuple[Dataset, Result] | None:
    """The run on this version of its data, with no refit. None if any row or column that it reads has changed."""
    if not may_be_unaffected(run, dataset):
        return None
    recipe = on_data(run.recipe, dataset)
    prepared = prepared_for(recipe, dataset, progress)
    if not np.array_equal(_parents(prepared), _parents(run.dataset)) or prepared.doubts != run.dataset.doubts:
        return None
    for name in _columns_read(recipe, prepared):
        if not prepared.stored(name).equals(run.dataset.stored(name)):
            return None
    model = model_of(recipe)
    assert isinstance(model, PortfolioModel) and run.result.predictions is not None
    setup = set_up(model, recipe, prepared, progress, {})
    # Its folds learn these predictors again, from columns that it does not name.
    if Relearner(recipe, prepared).changes(setup.everything):
        return None
    ledger = fit_ledger(setup, unpriced=np.isnan(run.result.predictions))
    return prepared, carried_over(run.result, run.dataset, prepared, ledger)


def _parents(dataset: Dataset) -> Array:
    return dataset.preparation.parents if dataset.preparation else np.arange(len(dataset.frame))


def _columns_read(recipe: Recipe, dataset: Dataset) -> list[str]:
    """Those that the recipe names, and their companions, such as a response's excess ratio."""
    named = {squashed(text) for text in _texts([recipe.roles.model_dump(), recipe.options])}
    columns = [name for name in dataset.names if squashed(name) in named]
    read = [name for name in dataset.names if any(name.endswith(column) for column in columns)]
    if policy := recipe.roles.policy or policy_column(dataset):
        read.append(policy)
    return read


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):
        yield from _texts([*value, *value.values()])
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _texts(item)
