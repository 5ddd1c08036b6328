"""From a recipe and its data set to the rows, family and splits that any portfolio model is given."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from engine.core.arrays import Array
from engine.core.errors import InputError, counted, unknown
from engine.core.formats import shown
from engine.core.memory import require_memory
from engine.core.progress import Progress
from engine.core.recipe import Recipe
from engine.core.results import Note, info
from engine.data.dataset import Dataset
from engine.data.portfolio import Portfolio, build_portfolio, read_predictors, unusable
from engine.data.predictors import MISSING, Predictor, categories, numbers
from engine.data.roles import EXCESS_RATIO, default_predictors
from engine.pricing.glm.families import Family, family_of
from engine.pricing.model import PortfolioModel, Task
from engine.pricing.tariff.capping import Capped
from engine.pricing.validation.controls import Control, controls_of, with_levelled_controls, with_unfitted_held
from engine.pricing.validation.out_of_fold import with_out_of_fold_zones
from engine.pricing.validation.recoveries import spread_recoveries
from engine.pricing.validation.response import are_oddities, check_leaks, check_response, check_varies, likely_family
from engine.pricing.validation.splits import Splitter

MOST_CLASSES = 30


@dataclass(frozen=True)
class Setup:
    """A model's task, and what the runner needs to judge it and to account for every row."""

    task: Task
    dataset: Dataset
    splitter: Splitter
    # Every row of the data set, and which of them are fitted, held out or unusable.
    everything: Portfolio
    fitted: Array
    held: Array
    left_out: dict[str, Array]
    # Where the response is one of several classes, their names.
    classes: list[str]
    # What was done to the fitted rows' responses. Those of `everything` stay as read.
    notes: list[Note]
    controls: list[Control]
    large_losses: Capped | None


def set_up(
    model: PortfolioModel, recipe: Recipe, dataset: Dataset, progress: Progress, memory: dict[str, Any]
) -> Setup:
    """Resolve the data set to a portfolio, choose the family and split the rows."""
    roles = recipe.roles
    response = roles.response or ""
    numbered, classes = _with_classes_numbered(model, recipe, dataset)
    _check_memory(model, len(dataset.frame), len(roles.predictors or ()))
    as_read = build_portfolio(numbered, with_levelled_controls(recipe, dataset).data, roles)
    _check_roles(model, recipe, dataset)

    left_out = unusable(as_read, roles)
    usable = np.ones(len(as_read), bool)
    for rows in left_out.values():
        usable &= ~rows
    splitter = Splitter(dataset, recipe)
    held = splitter.held_out() & usable
    fitted = usable & ~held
    if fitted.sum() < 2:
        reasons = "".join(f" On {counted(rows.sum(), 'row')}, {reason}." for reason, rows in left_out.items())
        raise InputError(f"Fewer than two rows are left to fit.{reasons} Check the roles and the holdout.", "response")

    training = splitter.take(as_read, fitted)
    everything = as_read
    if model.family == "multinomial" or classes:
        family = family_of("binomial")
        _check_every_class_is_fitted(training, classes)
    else:
        family = model.distribution(model.family or likely_family(training, response), as_read.exposure is not None)
        check_response(as_read.bare.take(usable), family, dataset, response, chosen=model.family is not None)
        check_varies(training, family, response)
        check_leaks(training, roles)
        everything = exposure_as_predictor(as_read, family, roles.exposure)
    if everything is not as_read:
        training = splitter.take(everything, fitted)
    training = with_out_of_fold_zones(training, dataset)
    controls = controls_of(training, recipe, dataset)
    everything = with_unfitted_held(everything, training, controls)
    training, notes = spread_recoveries(training, family, response, dataset.file_rows)
    large_losses = model.with_large_losses(training, family, is_capped=EXCESS_RATIO + response in dataset.names)
    if large_losses and large_losses.large_claims:
        training = large_losses.portfolio
        notes.append(_cap_note(large_losses))

    task = Task(
        recipe=recipe,
        portfolio=training,
        family=family,
        progress=progress,
        splitter=splitter,
        memory=memory,
        file_rows=dataset.file_rows,
        groupings={option: categories(name, dataset.column(name, option)) for option, name in model.groupings()},
        unused_predictors=partial(_unused_predictors, dataset, recipe),
    )
    return Setup(
        task=task,
        dataset=dataset,
        splitter=splitter,
        everything=everything,
        fitted=fitted,
        held=held,
        left_out=left_out,
        classes=classes,
        notes=notes,
        controls=controls,
        large_losses=large_losses,
    )


def _cap_note(capped: Capped) -> Note:
    return info(
        f"Claims are fitted capped at {shown('money', capped.cap)}. That cuts {shown('money', capped.excess)} from "
        f"{counted(capped.large_claims, 'row')}, which is spread over all as a loading of {capped.loading:.1%}. "
        "Predictions include it, and are judged against the claims in full."
    )


def _unused_predictors(dataset: Dataset, recipe: Recipe) -> list[Predictor]:
    used = {dataset.find(name) for name in recipe.roles.predictors or ()}
    names = tuple(name for name in default_predictors(dataset, recipe.roles) if name not in used)
    return read_predictors(dataset, names, recipe.data.categorical)


def exposure_as_predictor(portfolio: Portfolio, family: Family, name: str | None) -> Portfolio:
    """A yes/no response is never divided by exposure. Without an offset to take it, it is a predictor."""
    if portfolio.exposure is None or not family.is_binary or family.takes_offset:
        return portfolio
    others = [predictor for predictor in portfolio.predictors if predictor.name != name]
    return replace(portfolio, exposure=None, predictors=[*others, numbers(name or "", portfolio.exposure)])


def _holds_classes(model: PortfolioModel, dataset: Dataset, name: str) -> bool:
    if model.family is not None:
        return model.family == "multinomial"
    return dataset.is_text(name) and name not in dataset.doubts and dataset.yes_no(name) is None


def _with_classes_numbered(model: PortfolioModel, recipe: Recipe, dataset: Dataset) -> tuple[Dataset, list[str]]:
    """The data set with a response of several classes turned into their numbers, and the classes' names."""
    if not recipe.roles.response:
        return dataset, []
    name = dataset.find(recipe.roles.response, "response")
    if not _holds_classes(model, dataset, name):
        return dataset, []
    coded = categories(name, dataset.column(name))
    classes = [level for level, rows in zip(coded.levels, coded.totals(), strict=True) if rows and level != MISSING]
    if not 2 <= len(classes) <= MOST_CLASSES:
        raise InputError(
            f"'{name}' has {len(classes):,} classes, and from 2 to {MOST_CLASSES} can be modelled. "
            "Group them, or choose another response.",
            "response",
        )
    if recipe.roles.exposure or recipe.roles.offset:
        raise InputError(
            f"'{name}' holds classes, which take no exposure or offset. Make it a predictor, or "
            "choose another response.",
            "exposure",
        )
    class_of_level = np.array([classes.index(level) if level in classes else np.nan for level in coded.levels], float)
    codes = class_of_level[coded.codes]
    sizes = np.bincount(codes[~np.isnan(codes)].astype(int))
    if model.family is None and len(classes) == 3 and sizes.min() == 1 and are_oddities(1, sizes.sum()):
        row = dataset.file_rows[codes == sizes.argmin()][0]
        raise InputError(
            f"'{name}' has two answers, except on row {row}, which holds '{classes[sizes.argmin()]}'. Correct that "
            "row, or choose the multinomial family.",
            "response",
        )
    return replace(dataset, frame=dataset.frame.assign(**{name: codes})), classes


def _check_every_class_is_fitted(training: Portfolio, classes: list[str]) -> None:
    for number, name in enumerate(classes):
        if not (training.response == number).any():
            raise InputError(
                f"No fitted row is of class {name}. Group it with another, or stratify the holdout.", "response"
            )


def _check_memory(model: PortfolioModel, rows: int, predictors: int) -> None:
    bytes_a_row, bytes_a_predictor = model.row_bytes
    needed = rows * (bytes_a_row + bytes_a_predictor * predictors)
    require_memory(needed, model.title, rows, "Filter the rows, use fewer predictors or choose the GLM", "predictors")


def _check_roles(model: PortfolioModel, recipe: Recipe, dataset: Dataset) -> None:
    if recipe.roles.offset and "offset" not in model.roles:
        raise InputError(f"{model.title} takes no offset column. Remove it, or use a GLM.", "offset")
    if recipe.roles.controls and "controls" not in model.roles:
        raise InputError(f"{model.title} takes no controls. Remove them, or use a GLM.", "controls")
    predictors = recipe.roles.predictors or ()
    if not predictors and not model.fits_a_constant:
        raise InputError(f"{model.title} needs at least one predictor. Choose some.", "predictors")
    for name in model.columns_named():
        # A name that is no column at all is refused.
        dataset.find(name, "predictors")
    for name in recipe.data.base_levels:
        if name not in dataset.names and name not in predictors:
            raise unknown("column for a base level named", name, predictors, "predictors")
