"""From a recipe to a result. The window and the command line both come through here.

Pricing's runner and reserving's are imported when they are needed, so that neither waits for the other.
"""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from datetime import datetime
from itertools import dropwhile
from typing import Any

from engine import VERSION
from engine.core.changes import STAMP, changes, in_brief, is_record
from engine.core.compiling import FEW_CELLS, without_compiling
from engine.core.errors import InputError
from engine.core.memory import release_after
from engine.core.model import Embedded, Model
from engine.core.progress import Progress, one_blas_thread
from engine.core.recipe import Recipe, Roles, Source, checked
from engine.core.results import Cell, Findings, Page
from engine.data.dataset import Dataset
from engine.data.rating_roles import rating_roles
from engine.data.roles import default_predictors
from engine.data.triangle_roles import guess_triangle_roles
from engine.opening import read_data
from engine.prepare.ledger import ledger
from engine.prepare.relearning import Relearner
from engine.prepare.replay import prepared_for, step_of
from engine.pricing.model import PortfolioModel
from engine.pricing.pages.ghosts import with_ghosts
from engine.pricing.pages.roc import at_threshold
from engine.pricing.study import Inquiry, Study
from engine.pricing.validation.outcome import Outcome
from engine.registry import ANALYSES, RATING_MODELS, model_of, written_out
from engine.reserving.catalogue import RESERVING_MODELS
from engine.reserving.close.record import BookedClose


class Result(Outcome):
    """An outcome, with the recipe that gives it, every option written out."""

    recipe: Recipe
    # How it differs from the fit that it replaced.
    change: str = ""
    # What was made of the settings that can be left automatic, as a recipe would write it.
    inferred: dict[str, str] = {}
    # A close, as it would be booked.
    close: BookedClose | None = None

    @property
    def name(self) -> str:
        return self.recipe.name or ANALYSES[self.recipe.model].title

    def pattern(self) -> list[tuple[Cell, Cell]]:
        """A reserving run's factors to ultimate, by age in months."""
        tables = {table.key: table for page in self.findings.pages for table in page.tables}
        if "factors" not in tables:
            return []
        months = tables["factors"]["months"].values + tables["tail"]["months"].values
        to_ultimate = tables["factors"]["to_ultimate"].values + tables["tail"]["factor"].values
        return [(age, factor) for age, factor in zip(months, to_ultimate, strict=True) if factor]

    def named(self, name: str) -> "Result":
        return self.model_copy(update={"recipe": self.recipe.but(name=name)})

    def with_threshold(self, roc: Page, row: int) -> "Result":
        """With the threshold on another row of the ROC page, which needs no refit."""
        key = roc.tables[0].key
        pages = [at_threshold(page, row) if page.tables[0].key == key else page for page in self.findings.pages]
        recipe = self.recipe.but(split=self.recipe.split.but(threshold=roc.tables[0]["threshold"].values[row]))
        return self.model_copy(update={"recipe": recipe, "findings": self.findings.model_copy(update={"pages": pages})})


def is_reserving(model: str) -> bool:
    return model in RESERVING_MODELS


def on_data(recipe: Recipe, dataset: Dataset) -> Recipe:
    """The recipe with a data set's file and steps in place of its own."""
    return recipe.but(data=recipe.data.but(**dict(dataset.source)), steps=dataset.steps)


def embedded(recipe: Recipe) -> Embedded:
    """A recipe as a study holds it: without the file and the steps, which are the study's own."""
    values = recipe.model_dump(
        mode="json", exclude_defaults=True, exclude={"steps": True, "data": set(Source.model_fields)}
    )
    return {name: value for name, value in values.items() if value != {}}


def with_its_data(recipe: Recipe) -> Embedded:
    """A recipe as a study of other data holds it."""
    return recipe.model_dump(mode="json", exclude_defaults=True)


def run(
    recipe: Recipe,
    dataset: Dataset,
    progress: Progress,
    memory: dict[str, Any] | None = None,
    previous: Result | None = None,
    known: Sequence[Result] = (),
    elsewhere: Sequence[tuple[Dataset, Result]] = (),
) -> Result:
    """`memory`, the `known` results on the same data and those `elsewhere` save repeating work.

    `previous` is the fit to be replaced.
    """
    model = model_of(recipe)
    progress.report("Preparing")
    dataset = prepared_for(recipe, dataset, progress)
    release_after(len(dataset.frame))
    is_uncompiled = model.starts_uncompiled and dataset.frame.size <= FEW_CELLS
    if type(model).prepare is not Model.prepare and not is_uncompiled:
        progress.wait_for(model.prepare)
    kernel_mode = without_compiling() if is_uncompiled else nullcontext()
    recipe = recipe.but(roles=_completed_roles(recipe, dataset))

    def preview(findings: Findings) -> None:
        if progress.preview:
            progress.preview(_result(Outcome(findings=findings), recipe, dataset, previous))

    if isinstance(model, PortfolioModel):
        from engine.pricing.runner import run_portfolio

        memory = {} if memory is None else memory
        with one_blas_thread(), kernel_mode:
            outcome = run_portfolio(model, recipe, dataset, progress, memory, preview, Relearner(recipe, dataset))
        return _result(outcome, recipe, dataset, previous, _inferred_family(outcome))
    if is_reserving(recipe.model):
        from engine.reserving.model import ReservingModel
        from engine.reserving.runner import run_reserving

        assert isinstance(model, ReservingModel)
        earlier = previous.recipe if previous else None
        with kernel_mode:
            reserved = run_reserving(model, recipe, dataset, progress, preview, earlier, memory)
        close = reserved.close
        recipe = reserved.recipe
        inferred = reserved.inferred
        outcome = Outcome(findings=reserved.findings)
    else:
        assert isinstance(model, Study)
        inferred = {}
        close = None
        held = _HeldRuns(recipe, dataset, progress, known, elsewhere)
        inquiry = Inquiry(recipe, dataset, progress, held.consult, held.complete, held.consult_anywhere)
        with one_blas_thread():
            # On a large book, one sort may outlast the wait that Cancel is allowed.
            outcome = progress.wait_for(lambda: model.study(inquiry))
    if not dataset.is_grid:
        account = Findings(pages=[ledger(dataset, recipe.roles, {}, "Used")])
        outcome = outcome.model_copy(update={"findings": outcome.findings + account})
    return _result(outcome, recipe, dataset, previous, inferred).model_copy(update={"close": close})


@dataclass(frozen=True)
class _HeldRuns:
    """The runs whose recipes a study holds. They are fitted on the study's own data and steps."""

    study: Recipe
    dataset: Dataset
    progress: Progress
    known: Sequence[Result]
    elsewhere: Sequence[tuple[Dataset, Result]]

    def complete(self, held: Embedded) -> Recipe:
        meanings = {name: value for name, value in held.get("data", {}).items() if name not in Source.model_fields}
        recipe = checked(Recipe, held | {"data": dict(self.study.data.source()) | meanings, "steps": self.study.steps})
        return written_out(recipe).but(roles=_completed_roles(recipe, self.dataset))

    def consult(self, held: Embedded) -> tuple[Recipe, Outcome]:
        recipe = self.complete(held)
        result = next((fitted for fitted in self.known if fitted.recipe.but(name=recipe.name) == recipe), None)
        if result is None:
            result = run(recipe, self.dataset, self.progress.without_preview(), known=self.known)
        if result.predictions is not None and len(result.predictions) != len(self.dataset.frame):
            raise InputError(f"{result.name} keeps other rows, as a filter depends on learned bands. Type their edges.")
        return result.recipe.but(name=recipe.name), result

    def consult_anywhere(self, held: Embedded) -> tuple[Dataset, Recipe, Outcome]:
        if "path" not in held.get("data", {}):
            return self.dataset, *self.consult(held)
        recipe = checked(Recipe, held)
        for dataset, result in self.elsewhere:
            if result.recipe.but(name=recipe.name) == recipe:
                return dataset, recipe, result
        dataset = read_data(recipe, self.progress)
        result = run(recipe, dataset, self.progress.without_preview())
        return dataset, result.recipe, result


def _inferred_family(outcome: Outcome) -> dict[str, str]:
    assert outcome.fitted is not None
    if outcome.fitted.classes:
        return {"family": "multinomial"}
    return {"family": outcome.fitted.family.name, "link": outcome.fitted.family.link}


def _result(
    outcome: Outcome, recipe: Recipe, dataset: Dataset, previous: Result | None, inferred: dict[str, str] | None = None
) -> Result:
    """With what reading and preparing found, and how it differs from the fit that it replaces."""
    findings = Findings(notes=dataset.notes, assumptions=_provenance(recipe, dataset)) + outcome.findings
    if dataset.preparation:
        findings += dataset.preparation.findings
    change = ""
    if previous:
        change = in_brief(findings, previous.findings)
        findings = with_ghosts(findings, previous.findings)
    return Result(
        recipe=written_out(recipe),
        findings=findings,
        fitted=outcome.fitted,
        predictions=outcome.predictions,
        change=change,
        inferred=inferred or {},
    )


def rerun(
    result: Result,
    dataset: Dataset,
    progress: Progress,
    known: Sequence[Result] = (),
    elsewhere: Sequence[tuple[Dataset, Result]] = (),
) -> tuple[Dataset, Result]:
    """On the data as it now stands, with the old figures beside the new."""
    recipe = on_data(result.recipe, dataset)
    if is_reserving(recipe.model) and any(step.get("role") == "prior" for step in dataset.steps):
        from engine.reserving.close.company_options import HELD_CLOSES

        left_out = ("last_quarter", *HELD_CLOSES)
        last_quarter = {name: value for name, value in recipe.options.items() if name not in left_out}
        recipe = recipe.but(options=recipe.options | {"last_quarter": last_quarter})
    dataset = prepared_for(recipe, dataset, progress)
    new = run(recipe, dataset, progress, known=known, elsewhere=elsewhere)
    if new.close and new.findings.has("opening"):
        # Its movement from the booked close says all this, and more.
        return dataset, new
    return dataset, new.model_copy(update={"findings": new.findings + changes(result.findings, new.findings)})


def carried_over(result: Result, old: Dataset, new: Dataset, new_ledger: Page) -> Result:
    """A fit on data whose steps have changed nothing that it reads. Only what it says of the data is replaced."""
    findings = result.findings
    of_the_data = Findings(notes=old.notes)
    if old.preparation:
        of_the_data += old.preparation.findings
    tables_of_the_data = {page.tables[0].key for page in of_the_data.pages}
    pages = [
        new_ledger if page.tables[0].key == new_ledger.tables[0].key else page
        for page in findings.pages
        if page.tables[0].key not in tables_of_the_data and not is_record(page)
    ]
    provenance = {label for label, _ in _provenance(result.recipe, old)}
    assumptions = list(dropwhile(lambda line: line[0] in provenance, findings.assumptions))
    of_the_fit = {
        "pages": pages,
        "assumptions": [line for line in assumptions if line not in of_the_data.assumptions],
        "metrics": [figure for figure in findings.metrics if figure not in of_the_data.metrics],
        "notes": [note for note in findings.notes if note not in of_the_data.notes],
        "checks": [check for check in findings.checks if check not in of_the_data.checks],
    }
    outcome = result.model_copy(update={"findings": findings.model_copy(update=of_the_fit)})
    return _result(outcome, on_data(result.recipe, new), new, None, result.inferred)


def _completed_roles(recipe: Recipe, dataset: Dataset) -> Roles:
    roles = recipe.roles
    if is_reserving(recipe.model):
        return guess_triangle_roles(dataset) if roles == Roles() else roles
    if dataset.is_grid:
        raise InputError(f"{dataset.name} is a triangle. Choose a method from the Reserving menu.")
    if roles.predictors is None and recipe.model in RATING_MODELS:
        return rating_roles(dataset, roles)
    if roles.predictors is None and "predictors" in ANALYSES[recipe.model].roles:
        return roles.but(predictors=default_predictors(dataset, roles))
    return roles


def _provenance(recipe: Recipe, dataset: Dataset) -> list[tuple[str, str]]:
    """What a reviewer needs to repeat the run."""
    lines = [
        ("Model", ANALYSES[recipe.model].title),
        ("Data", dataset.name),
        ("SHA-256 of the file", dataset.fingerprint),
    ]
    if dataset.preparation:
        for attached in dataset.preparation.attached:
            lines.append((f"SHA-256 of {attached.name}", attached.fingerprint))
        for number, step in enumerate(dataset.preparation.learned, 1):
            lines.append((f"Step {number}", step_of(step).describe()))
    for role, columns in recipe.roles:
        if columns:
            names = columns if isinstance(columns, str) else ", ".join(columns)
            lines.append((Roles.model_fields[role].title or role, names))
    lines += [
        ("Numbers read as categories", ", ".join(recipe.data.categorical)),
        ("Base levels", ", ".join(f"{name} {level}" for name, level in recipe.data.base_levels.items())),
        ("Seed", str(recipe.seed)),
        (STAMP, f"{datetime.now():%Y-%m-%d %H:%M} by Lossworks {VERSION}"),
    ]
    return [(label, text) for label, text in lines if text]
