"""From a recipe to a result. The window and the command line both come through here."""

from collections.abc import Sequence
from contextlib import nullcontext
from datetime import datetime
from typing import Any

from engine import VERSION
from engine.arrays import StoredArray
from engine.data.dataset import Dataset
from engine.data.load import load
from engine.data.names import squashed
from engine.data.roles import default_predictors, guess_roles, guess_triangle_roles
from engine.data.triangle import basis_named
from engine.errors import InputError, listing
from engine.models import ANALYSES, model_of
from engine.models.contract import PortfolioModel, ReservingModel, Study
from engine.prepare.replay import prepared_for, step_of
from engine.progress import Progress, one_blas_thread
from engine.recipe import Data, Recipe, Roles, Split
from engine.results import Block, Findings, Page
from engine.validation.accounting import ledger
from engine.validation.changes import changes
from engine.validation.fitted import FittedModel
from engine.validation.portfolio_run import run_portfolio
from engine.validation.ranking import at_threshold
from engine.validation.triangle_run import run_triangles

# Smaller portfolios cannot spare rows for a holdout.
HOLDOUT_FROM_ROWS = 200


class Result(Block):
    recipe: Recipe
    findings: Findings
    fitted: FittedModel | None = None
    # The expected response of each row of the data set; NaN where it is unpriced.
    predictions: StoredArray | None = None

    @property
    def name(self) -> str:
        return self.recipe.name or ANALYSES[self.recipe.model].title

    def named(self, name: str) -> "Result":
        return self.model_copy(update={"recipe": self.recipe.but(name=name)})

    def with_threshold(self, page: Page, row: int) -> "Result":
        pages = [at_threshold(own, row) if own.tab == page.tab else own for own in self.findings.pages]
        recipe = self.recipe.but(split=self.recipe.split.but(threshold=page.tables[0]["threshold"].values[row]))
        return self.model_copy(update={"recipe": recipe, "findings": self.findings.model_copy(update={"pages": pages})})


def is_reserving(model: str) -> bool:
    return issubclass(ANALYSES[model], ReservingModel)


def suggest(model: str, dataset: Dataset, earlier: Sequence[Recipe] = ()) -> Recipe:
    """The recipe that the window starts from. It keeps the last one's roles and split, so that runs compare."""
    for recipe in reversed(earlier):
        if ANALYSES[recipe.model].menu == ANALYSES[model].menu and recipe.steps == dataset.steps:
            shared = {name: value for name, value in recipe.options.items() if name in ("family", "power")}
            options = {name: value for name, value in shared.items() if name in ANALYSES[model].model_fields}
            return on_data(recipe, dataset).but(
                model=model, name="", options=options, split=Split(holdout=recipe.split.holdout)
            )
    data = Data(**dict(dataset.source))
    if is_reserving(model):
        return Recipe(model=model, data=data, steps=dataset.steps, roles=guess_triangle_roles(dataset))
    roles, offered = guess_roles(dataset), ANALYSES[model].roles
    roles = Roles(**{role: getattr(roles, role) for role in offered})
    share = 0.2 if len(dataset.frame) >= HOLDOUT_FROM_ROWS and "holdout" in offered and not roles.holdout else 0
    return Recipe(model=model, data=data, steps=dataset.steps, roles=roles, split=Split(holdout=share))


def on_data(recipe: Recipe, dataset: Dataset) -> Recipe:
    """The recipe with a data set's file and steps in place of its own."""
    return recipe.but(data=recipe.data.but(**dict(dataset.source)), steps=dataset.steps)


def read_data(recipe: Recipe, progress: Progress) -> Dataset:
    """The one table or triangle in the recipe's file that the recipe can mean."""
    roles = recipe.roles
    wants_grid = isinstance(model_of(recipe), ReservingModel) and not roles.value and not recipe.steps
    found = load(recipe.data.source(), progress, triangles=wants_grid)
    if wants_grid:
        found = [own for own in found if own.is_grid] or found
        basis = recipe.data.basis
        found = [own for own in found if basis and basis_named([own.title, own.source.sheet or ""]) == basis] or found
    else:
        wanted = {squashed(name) for name in (roles.response, roles.value, *(roles.predictors or ())) if name}
        shared = [len(wanted & set(map(squashed, own.names))) for own in found]
        found = [own for own, count in zip(found, shared, strict=True) if count == max(shared)]
    if len(found) > 1:
        places = [
            " ".join(
                filter(
                    None,
                    [
                        own.title,
                        own.source.sheet and f'sheet = "{own.source.sheet}"',
                        own.source.block and f'block = "{own.source.block}"',
                    ],
                )
            )
            for own in found
        ]
        kind = "triangles" if found[0].is_grid else "tables"
        raise InputError(
            f"The file holds {len(found)} {kind}. Choose one under [data]: "
            f"{listing((f'({place})' for place in places), 30)}."
        )
    return prepared_for(recipe, found[0], progress)


def run(recipe: Recipe, dataset: Dataset, progress: Progress, memory: dict[str, Any] | None = None) -> Result:
    """`memory` lets a rerun on the same data set reuse what a small change to the recipe leaves valid."""
    model = model_of(recipe)
    progress.report("Preparing")
    progress.wait_for(model.prepare)
    dataset = prepared_for(recipe, dataset, progress)
    recipe = recipe.but(roles=_completed_roles(recipe, dataset))
    fitted = predictions = None
    with one_blas_thread() if isinstance(model, PortfolioModel) else nullcontext():
        if isinstance(model, PortfolioModel):
            findings, fitted, predictions = run_portfolio(
                model, recipe, dataset, progress, {} if memory is None else memory
            )
        elif isinstance(model, ReservingModel):
            findings = run_triangles(model, recipe, dataset, progress)
        elif isinstance(model, Study):
            findings = model.study(recipe, dataset, progress)
    if fitted is None and not dataset.is_grid:
        findings += Findings(pages=[ledger(dataset, recipe.roles, {}, "Used")])
    heading = Findings(notes=dataset.notes, assumptions=_provenance(recipe, dataset))
    findings = heading + findings + (dataset.preparation.findings if dataset.preparation else Findings())
    return Result(recipe=recipe, findings=findings, fitted=fitted, predictions=predictions)


def rerun(result: Result, dataset: Dataset, progress: Progress) -> tuple[Dataset, Result]:
    """On the data as it now stands, with the old figures beside the new."""
    recipe = on_data(result.recipe, dataset)
    dataset = prepared_for(recipe, dataset, progress)
    new = run(recipe, dataset, progress)
    return dataset, new.model_copy(update={"findings": changes(result.findings, new.findings) + new.findings})


def _completed_roles(recipe: Recipe, dataset: Dataset) -> Roles:
    roles = recipe.roles
    if is_reserving(recipe.model):
        return guess_triangle_roles(dataset) if roles == Roles() else roles
    if dataset.is_grid:
        raise InputError(f"{dataset.name} is a triangle. Choose a method from the Reserving menu.")
    return roles.but(predictors=default_predictors(dataset, roles)) if roles.predictors is None else roles


def _provenance(recipe: Recipe, dataset: Dataset) -> list[tuple[str, str]]:
    roles = [
        (Roles.model_fields[role].title or role, name if isinstance(name, str) else ", ".join(name))
        for role, name in recipe.roles
        if name
    ]
    done = dataset.preparation
    lines = [
        ("Model", ANALYSES[recipe.model].title),
        ("Data", dataset.name),
        ("SHA-256 of the file", dataset.fingerprint),
        *((f"SHA-256 of {own.name}", own.fingerprint) for own in (done.attached if done else ())),
        *((f"Step {at}", step_of(step).describe()) for at, step in enumerate(done.learned if done else (), 1)),
        *roles,
        ("Numbers read as categories", ", ".join(recipe.data.categorical)),
        ("Base levels", ", ".join(f"{name} {level}" for name, level in recipe.data.base_levels.items())),
        ("Seed", str(recipe.seed)),
        ("Run", f"{datetime.now():%Y-%m-%d %H:%M} by Lossworks {VERSION}"),
    ]
    return [(label, text) for label, text in lines if text]
