"""Booking a close into a project, and handing the booked ones to the runs that follow them."""

from dataclasses import replace
from datetime import datetime

from engine.core.errors import InputError
from engine.core.recipe import Recipe
from engine.project.contents import Project, Run
from engine.registry import ANALYSES, model_of
from engine.reserving.close.company_options import CompanyOptions
from engine.reserving.close.record import BookedClose


def is_a_close(recipe: Recipe) -> bool:
    """Whether its result can be booked."""
    return issubclass(ANALYSES[recipe.model], CompanyOptions)


def booked_before(project: Project, run: Run) -> BookedClose | None:
    """The record that booking this run would supersede: its last one at the same valuation date."""
    close = run.result.close
    if close is None:
        return None
    same = [held for held in project.closes if (held.name, held.valuation_month) == (run.name, close.valuation_month)]
    return same[-1] if same else None


def is_as_booked(run: Run, booked: BookedClose) -> bool:
    """Whether the run's figures are still those of that record."""
    return run.result.close is not None and run.result.close.lines == booked.lines


def with_booked(project: Project, run: Run) -> Project:
    """With a record of the run's close, after those that it was compared with. No earlier record is touched."""
    model = model_of(run.recipe)
    if run.result.close is None or not isinstance(model, CompanyOptions):
        raise InputError(
            f"{run.name} was fitted by an earlier version. Press Fit, check its figures, and book it then."
        )
    brought = [close for close in model.earlier_closes() if close not in project.closes]
    record = run.result.close.but(name=run.name, booked_on=f"{datetime.now():%Y-%m-%d %H:%M}")
    return replace(project, closes=(*brought, *project.closes, record))


def with_all_booked(project: Project) -> Project:
    """With every close among its runs booked."""
    for run in project.runs:
        if is_a_close(run.recipe):
            project = with_booked(project, run)
    return project


def with_closes(project: Project, recipe: Recipe) -> Recipe:
    """A close's recipe with a copy of the project's booked closes. Its run keeps those that come before it."""
    if not project.closes or not is_a_close(recipe):
        return recipe
    booked = [close.model_dump(mode="json") for close in project.closes]
    brought = [close for close in recipe.options.get("closes", ()) if close not in booked]
    return recipe.but(options=recipe.options | {"closes": [*brought, *booked]})
