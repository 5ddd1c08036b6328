"""From a recipe to the rows, family and splits that any portfolio model is given."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from engine.core.arrays import Array, is_rising
from engine.core.errors import InputError, counted, unknown
from engine.core.memory import require_memory
from engine.core.progress import Progress
from engine.core.recipe import Recipe
from engine.core.results import Findings, Note, info, metric
from engine.data.dataset import Dataset
from engine.data.portfolio import Portfolio, build_portfolio, unusable
from engine.data.predictors import MISSING, categories, numbers
from engine.pricing.glm.families import Family, family_of
from engine.pricing.model import PortfolioModel, Task
from engine.pricing.pages.accounting import ledger, left_out_notes
from engine.pricing.validation.recoveries import spread_recoveries
from engine.pricing.validation.response import are_oddities, check_leaks, check_response, check_varies, likely_family
from engine.pricing.validation.splits import Splitter

MOST_CLASSES = 30


@dataclass(frozen=True)
class Setup:
    task: Task
    splitter: Splitter
    # Every row of the data set, and which of them are fitted, held out or unusable.
    everything: Portfolio
    fitted: Array
    held: Array
    left_out: dict[str, Array]
    # Where the response is one of several classes, their names.
    classes: list[str]
    # What was done to the fitted rows' responses. Those of `everything` stay as read.
    notes: list[Note] = field(default_factory=list)

    def accounts(self, model: PortfolioModel, family: Family, unpriced: Array, seconds: float) -> Findings:
        task, roles = self.task, self.task.recipe.roles
        set_aside = {f"Left out: {reason}": rows for reason, rows in self.left_out.items()}
        set_aside |= {"Held out": self.held & ~unpriced, "Held out, and unpriced": self.held & unpriced}
        return left_out_notes(task.dataset, roles, self.left_out) + Findings(
            metrics=[metric("fit_seconds", "Seconds to fit", "number", seconds)],
            pages=[ledger(task.dataset, roles, set_aside, "Fitted")],
            notes=[*self.notes, *_notes(model, task)],
            assumptions=_assumptions(model, replace(task, family=family), self.splitter, bool(self.classes)),
        )


def _classes(model: PortfolioModel, recipe: Recipe, dataset: Dataset) -> tuple[Dataset, list[str]]:
    """With a response of several classes turned into their numbers."""
    name = recipe.roles.response and dataset.find(recipe.roles.response, "response")
    worded = name and model.family is None and dataset.is_text(name) and name not in dataset.doubts
    if not name or not (model.family == "multinomial" or (worded and dataset.yes_no(name) is None)):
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
    codes = np.array([classes.index(level) if level in classes else np.nan for level in coded.levels], float)[
        coded.codes
    ]
    sizes = np.bincount(codes[~np.isnan(codes)].astype(int))
    if model.family is None and len(classes) == 3 and sizes.min() == 1 and are_oddities(1, sizes.sum()):
        row = dataset.file_rows[codes == sizes.argmin()][0]
        raise InputError(
            f"'{name}' has two answers, except on row {row}, which holds '{classes[sizes.argmin()]}'. Correct that "
            "row, or choose the multinomial family.",
            "response",
        )
    return replace(dataset, frame=dataset.frame.assign(**{name: codes})), classes


def set_up(
    model: PortfolioModel, recipe: Recipe, dataset: Dataset, progress: Progress, memory: dict[str, Any]
) -> Setup:
    roles, response = recipe.roles, recipe.roles.response or ""
    numbered, classes = _classes(model, recipe, dataset)
    rows, width = len(dataset.frame), len(roles.predictors or ())
    needed = rows * (model.row_bytes[0] + model.row_bytes[1] * width)
    require_memory(needed, model.title, rows, "Filter the rows, use fewer predictors or choose the GLM", "predictors")
    as_read = build_portfolio(numbered, recipe.data, roles)
    if roles.offset and "offset" not in model.roles:
        raise InputError(f"{model.title} takes no offset column. Remove it, or use a GLM.", "offset")
    _check_predictors(model, recipe, dataset)
    left_out = unusable(as_read, roles)
    usable = ~np.any([np.zeros(len(as_read), bool), *left_out.values()], axis=0)
    splitter = Splitter(dataset, recipe)
    held = splitter.held_out() & usable
    fitted = usable & ~held
    if fitted.sum() < 2:
        reasons = "".join(f" On {counted(rows.sum(), 'row')}, {reason}." for reason, rows in left_out.items())
        raise InputError(f"Fewer than two rows are left to fit.{reasons} Check the roles and the holdout.", "response")
    training, everything, family = splitter.take(as_read, fitted), as_read, family_of("binomial")
    for absent in [own for at, own in enumerate(classes) if not (training.response == at).any()][:1]:
        raise InputError(
            f"No fitted row is of class {absent}. Group it with another, or stratify the holdout.", "response"
        )
    if model.family != "multinomial" and not classes:
        family = model.distribution(model.family or likely_family(training, response), as_read.exposure is not None)
        check_response(as_read.bare.take(usable), family, dataset, response, chosen=model.family is not None)
        check_varies(training, family, response)
        check_leaks(training, roles)
        everything = exposure_as_predictor(as_read, family, roles.exposure)
    if everything is not as_read:
        training = splitter.take(everything, fitted)
    training, notes = spread_recoveries(training, family, response, dataset.file_rows)
    task = Task(recipe, dataset, training, family, progress, splitter, memory)
    return Setup(task, splitter, everything, fitted, held, left_out, classes, notes)


def exposure_as_predictor(portfolio: Portfolio, family: Family, name: str | None) -> Portfolio:
    """A yes/no response is never divided by exposure. Without an offset to take it, it is a predictor."""
    if portfolio.exposure is None or not family.is_binary or family.takes_offset:
        return portfolio
    others = [predictor for predictor in portfolio.predictors if predictor.name != name]
    return replace(portfolio, exposure=None, predictors=[*others, numbers(name or "", portfolio.exposure)])


def _check_predictors(model: PortfolioModel, recipe: Recipe, dataset: Dataset) -> None:
    predictors = recipe.roles.predictors or ()
    if not predictors and not model.fits_a_constant:
        raise InputError(f"{model.title} needs at least one predictor. Choose some.", "predictors")
    for name in recipe.data.base_levels:
        if name not in dataset.names and name not in predictors:
            raise unknown("column for a base level named", name, predictors, "predictors")


def _notes(model: PortfolioModel, task: Task) -> list[Note]:
    notes = []
    if task.recipe.roles.exposure and task.portfolio.exposure is None:
        notes.append(info("A yes/no response is not divided by exposure, so exposure enters as a predictor."))
    if model.family == "negative_binomial" != task.family.name:
        notes.append(info(f"{model.title} fits counts by the Poisson deviance."))
    if task.family.name == "poisson" and task.portfolio.total(
        lambda part, _: np.abs(part.actual - part.actual.round()) > 1e-6
    ):
        notes.append(info("The response is not a whole count. Quasi-Poisson gives the same rates with safer errors."))
    for predictor in task.portfolio.predictors:
        blank = np.array(predictor.levels) == MISSING if predictor.values is None else np.isnan(predictor.values)
        if blank.any() and (rows := predictor.totals()[blank].sum()):
            notes.append(
                info(f"'{predictor.name}' is missing on {counted(rows, 'fitted row')}, kept as a level of their own.")
            )
    return notes


def _assumptions(model: PortfolioModel, task: Task, splitter: Splitter, classes: bool) -> list[tuple[str, str]]:
    recipe, family = task.recipe, task.family
    how = "the latest" if recipe.roles.time else "drawn by the seed" + ", stratified" * recipe.split.stratified
    share = f"{recipe.split.holdout:.0%} of policies, {how}" if recipe.split.holdout else "none"
    grouped = splitter.policy and not is_rising(splitter.policies) and np.bincount(splitter.policies).max() > 1
    settled = {
        "family": "multinomial" if classes else family.name,
        "link": family.link,
        "power": family.power if family.name == "tweedie" else None,
    }
    return [
        *([] if recipe.roles.holdout else [("Holdout", share)]),
        *([("Splits keep together", f"the rows of each {splitter.policy}")] if grouped else []),
        *model.model_copy(
            update={name: value for name, value in settled.items() if hasattr(model, name)}
        ).assumptions(),
    ]
