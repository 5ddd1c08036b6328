"""The account of a fit: where every row went, and what was assumed."""

import numpy as np

from engine.core.arrays import Array, is_rising
from engine.core.errors import counted, listing
from engine.core.formats import shown
from engine.core.recipe import Recipe, Roles
from engine.core.results import Findings, Note, Page, info, metric, warning
from engine.data.dataset import Dataset
from engine.data.predictors import MISSING, Predictor
from engine.prepare.ledger import ledger
from engine.pricing.glm.families import Family
from engine.pricing.model import PortfolioModel, Task
from engine.pricing.pages.controls import control_findings
from engine.pricing.validation.setup import Setup


def fit_account(model: PortfolioModel, setup: Setup, family: Family, unpriced: Array, seconds: float) -> Findings:
    """The ledger, notes and assumptions. `family` is as fitted."""
    roles = setup.task.recipe.roles
    left_out = [_left_out_note(setup.dataset, roles, reason, rows) for reason, rows in setup.left_out.items()]
    metrics = [metric("fit_seconds", "Seconds to fit", "number", seconds)]
    if capped := setup.large_losses:
        metrics.append(metric("large_loss_cap", "Large-loss cap in the fit", "money", capped.cap))
        metrics.append(metric("excess_loading", "Excess spread as a loading", "percent", capped.loading))
    return control_findings(setup.controls) + Findings(
        metrics=metrics,
        pages=[fit_ledger(setup, unpriced)],
        notes=[*left_out, *setup.notes, *_notes(model, setup.task)],
        assumptions=_assumptions(model, setup, family),
    )


def fit_ledger(setup: Setup, unpriced: Array) -> Page:
    """The rows and totals, from the file to those that were fitted."""
    set_aside = {f"Left out: {reason}": rows for reason, rows in setup.left_out.items()}
    set_aside["Held out"] = setup.held & ~unpriced
    set_aside["Held out, and unpriced"] = setup.held & unpriced
    return ledger(setup.dataset, setup.task.recipe.roles, set_aside, "Fitted")


def _left_out_note(dataset: Dataset, roles: Roles, reason: str, rows: Array) -> Note:
    def values(name: str) -> Array:
        return np.asarray(dataset.numbers(name)[rows])

    totalled = [name for name in (roles.response, roles.exposure) if name and dataset.is_number(name)]
    totals = " and ".join(f"{name} {shown('money', float(np.nansum(values(name))))}" for name in totalled)
    text = f"Left out because {reason}: {counted(rows.sum(), 'row')}"
    if totals:
        text += f", with {totals}"
    text += f" (row {listing(dataset.file_rows[rows], 5)})."
    # Rows with no claims to average lose nothing, and are the rule in a severity model.
    weigh_nothing = any((values(name) == 0).all() for name in (roles.exposure, roles.weight) if name)
    if weigh_nothing and roles.response in totalled and not np.nan_to_num(values(roles.response or "")).any():
        return info(text)
    return warning(text)


def _notes(model: PortfolioModel, task: Task) -> list[Note]:
    portfolio = task.portfolio
    notes = []
    if task.recipe.roles.exposure and portfolio.exposure is None:
        notes.append(info("A yes/no response is not divided by exposure, so exposure enters as a predictor."))
    if model.family == "negative_binomial" and task.family.name != "negative_binomial":
        notes.append(info(f"{model.title} fits counts by the Poisson deviance."))
    if task.family.name == "poisson" and portfolio.total(lambda part, _: _is_fraction(part.actual)):
        notes.append(info("The response is not a whole count. Quasi-Poisson gives the same rates with safer errors."))
    for predictor in portfolio.predictors:
        if missing := _missing_rows(predictor):
            rows = counted(missing, "fitted row")
            notes.append(info(f"'{predictor.name}' is missing on {rows}, kept as a level of their own."))
    return notes


def _is_fraction(counts: Array) -> Array:
    return np.asarray(np.abs(counts - counts.round()) > 1e-6)


def _missing_rows(predictor: Predictor) -> int:
    if predictor.values is None:
        is_missing = np.array(predictor.levels) == MISSING
    else:
        is_missing = np.isnan(predictor.values)
    return int(predictor.totals()[is_missing].sum()) if is_missing.any() else 0


def _holdout_text(recipe: Recipe) -> str:
    if not recipe.split.holdout:
        return "none"
    if recipe.roles.time:
        how = "the latest"
    elif recipe.split.stratified:
        how = "drawn by the seed, stratified"
    else:
        how = "drawn by the seed"
    return f"{recipe.split.holdout:.0%} of policies, {how}"


def _assumptions(model: PortfolioModel, setup: Setup, family: Family) -> list[tuple[str, str]]:
    recipe = setup.task.recipe
    splitter = setup.splitter
    assumptions = []
    if not recipe.roles.holdout:
        assumptions.append(("Holdout", _holdout_text(recipe)))
    if splitter.policy and not is_rising(splitter.policies) and np.bincount(splitter.policies).max() > 1:
        assumptions.append(("Splits keep together", f"the rows of each {splitter.policy}"))
    settled = {
        "family": "multinomial" if setup.classes else family.name,
        "link": family.link,
        "power": family.power if family.name == "tweedie" else None,
    }
    as_fitted = model.model_copy(update={name: value for name, value in settled.items() if hasattr(model, name)})
    return assumptions + as_fitted.assumptions()
