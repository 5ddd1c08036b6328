"""From a recipe to a result. The window and the command line both come through here."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from engine import VERSION
from engine.core.errors import InputError
from engine.core.model import Embedded, Model
from engine.core.progress import Progress, one_blas_thread
from engine.core.recipe import Recipe, Roles, Source, checked
from engine.core.results import Cell, Findings, Page
from engine.data.dataset import Dataset
from engine.data.roles import default_predictors
from engine.data.triangle_roles import guess_triangle_roles
from engine.prepare.relearning import Relearner
from engine.prepare.replay import prepared_for, step_of
from engine.pricing.model import PortfolioModel
from engine.pricing.pages.accounting import ledger
from engine.pricing.pages.changes import changes, in_brief, with_ghosts
from engine.pricing.runner import run_portfolio
from engine.pricing.study import Inquiry, Study
from engine.pricing.validation.outcome import Outcome
from engine.pricing.validation.ranking import at_threshold
from engine.registry import ANALYSES, model_of, written_out
from engine.reserving.model import ReservingModel
from engine.reserving.runner import run_reserving


class Result(Outcome):
    recipe: Recipe
    # How it differs from the fit that it replaced.
    change: str = ""

    @property
    def name(self) -> str:
        return self.recipe.name or ANALYSES[self.recipe.model].title

    def pattern(self) -> list[tuple[Cell, Cell]]:
        """A reserving run's factors to ultimate, by age in months."""
        tables = {table.key: table for page in self.findings.pages for table in page.tables}
        if "factors" not in tables:
            return []
        factors, tail = tables["factors"], tables["tail"]
        months, onward = (
            factors[key].values + tail[other].values for key, other in (("months", "months"), ("to_ultimate", "factor"))
        )
        return [pair for pair in zip(months, onward, strict=True) if pair[1]]

    def named(self, name: str) -> "Result":
        return self.model_copy(update={"recipe": self.recipe.but(name=name)})

    def with_threshold(self, page: Page, row: int) -> "Result":
        pages = [at_threshold(own, row) if own.tab == page.tab else own for own in self.findings.pages]
        recipe = self.recipe.but(split=self.recipe.split.but(threshold=page.tables[0]["threshold"].values[row]))
        return self.model_copy(update={"recipe": recipe, "findings": self.findings.model_copy(update={"pages": pages})})


def is_reserving(model: str) -> bool:
    return issubclass(ANALYSES[model], ReservingModel)


def on_data(recipe: Recipe, dataset: Dataset) -> Recipe:
    """The recipe with a data set's file and steps in place of its own."""
    return recipe.but(data=recipe.data.but(**dict(dataset.source)), steps=dataset.steps)


def embedded(recipe: Recipe) -> Embedded:
    """A recipe as a study holds it: without the file and the steps, which are the study's own."""
    values = recipe.model_dump(
        mode="json", exclude_defaults=True, exclude={"steps": True, "data": set(Source.model_fields)}
    )
    return {name: value for name, value in values.items() if value != {}}


def run(
    recipe: Recipe,
    dataset: Dataset,
    progress: Progress,
    memory: dict[str, Any] | None = None,
    previous: Result | None = None,
    known: Sequence[Result] = (),
) -> Result:
    """`memory`, and the `known` results on the same data, save repeating work. `previous` is the fit to be replaced."""
    model = model_of(recipe)
    progress.report("Preparing")
    if type(model).prepare is not Model.prepare:
        progress.wait_for(model.prepare)
    dataset = prepared_for(recipe, dataset, progress)
    recipe = recipe.but(roles=_completed_roles(recipe, dataset))

    def finished(outcome: Outcome) -> Result:
        heading = Findings(notes=dataset.notes, assumptions=_provenance(recipe, dataset))
        findings = heading + outcome.findings + (dataset.preparation.findings if dataset.preparation else Findings())
        change = in_brief(findings, previous.findings) if previous else ""
        findings = with_ghosts(findings, previous.findings) if previous else findings
        return Result(
            recipe=written_out(recipe),
            findings=findings,
            fitted=outcome.fitted,
            predictions=outcome.predictions,
            change=change,
        )

    def preview(findings: Findings) -> None:
        if progress.preview:
            progress.preview(finished(Outcome(findings=findings)))

    def complete(values: Embedded) -> Recipe:
        meanings = {name: own for name, own in dict(values.get("data", {})).items() if name not in Source.model_fields}
        inner = checked(Recipe, values | {"data": dict(recipe.data.source()) | meanings, "steps": recipe.steps})
        return written_out(inner).but(roles=_completed_roles(inner, dataset))

    def consult(values: Embedded) -> tuple[Recipe, Outcome]:
        inner = complete(values)
        result = next((own for own in known if own.recipe.but(name=inner.name) == inner), None)
        result = result or run(inner, dataset, progress.without_preview(), known=known)
        if result.predictions is not None and len(result.predictions) != len(dataset.frame):
            raise InputError(f"{result.name} keeps other rows, as a filter depends on learned bands. Type their edges.")
        return result.recipe.but(name=inner.name), result

    if isinstance(model, PortfolioModel):
        memory = {} if memory is None else memory
        relearner = Relearner(recipe, dataset)
        with one_blas_thread():
            return finished(run_portfolio(model, recipe, dataset, progress, memory, preview, relearner))
    if isinstance(model, ReservingModel):
        reserved = run_reserving(model, recipe, dataset, progress, preview, previous.recipe if previous else None)
        recipe = reserved.recipe
        outcome = Outcome(findings=reserved.findings)
    else:
        assert isinstance(model, Study)
        with one_blas_thread():
            outcome = model.study(Inquiry(recipe, dataset, progress, consult, complete))
    accounts = Findings(pages=[] if dataset.is_grid else [ledger(dataset, recipe.roles, {}, "Used")])
    return finished(outcome.model_copy(update={"findings": outcome.findings + accounts}))


def rerun(result: Result, dataset: Dataset, progress: Progress, known: Sequence[Result] = ()) -> tuple[Dataset, Result]:
    """On the data as it now stands, with the old figures beside the new."""
    recipe = on_data(result.recipe, dataset)
    if is_reserving(recipe.model) and any(step.get("role") == "prior" for step in dataset.steps):
        recipe = recipe.but(
            options=recipe.options
            | {"last_quarter": {name: own for name, own in recipe.options.items() if name != "last_quarter"}}
        )
    dataset = prepared_for(recipe, dataset, progress)
    new = run(recipe, dataset, progress, known=known)
    return dataset, new.model_copy(update={"findings": new.findings + changes(result.findings, new.findings)})


def _completed_roles(recipe: Recipe, dataset: Dataset) -> Roles:
    roles = recipe.roles
    if is_reserving(recipe.model):
        return guess_triangle_roles(dataset) if roles == Roles() else roles
    if dataset.is_grid:
        raise InputError(f"{dataset.name} is a triangle. Choose a method from the Reserving menu.")
    guess = roles.predictors is None and "predictors" in ANALYSES[recipe.model].roles
    return roles.but(predictors=default_predictors(dataset, roles)) if guess else roles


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
