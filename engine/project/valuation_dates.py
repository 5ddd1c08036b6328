"""The valuation dates that were typed for a data set, which belong to its file and not to the next one."""

from dataclasses import replace
from datetime import date

from engine.data.dataset import Dataset
from engine.project.contents import Project
from engine.run import is_reserving


def typed_valuations(project: Project, dataset: Dataset) -> list[date]:
    """Those of its reserving runs and of its own page, earliest first."""
    days = {run.recipe.data.valuation for run in project.runs_on(dataset) if is_reserving(run.recipe.model)}
    days.add(_on_its_page(project, dataset))
    return sorted(day for day in days if day)


def with_valuations(project: Project, dataset: Dataset, moved: dict[date, date | None]) -> Project:
    """With each typed date replaced, where None is automatic. It is for runs that a new file has put out of date."""
    runs = []
    for run in project.runs:
        day = run.recipe.data.valuation
        if run.dataset.key == dataset.key and day and day in moved:
            recipe = run.recipe.but(data=run.recipe.data.but(valuation=moved[day]))
            run = replace(run, result=run.result.model_copy(update={"recipe": recipe}))
        runs.append(run)
    every_choice = project.triangle_choices
    day = _on_its_page(project, dataset)
    if day and day in moved:
        choices = {name: value for name, value in every_choice[dataset.key].items() if name != "valuation"}
        if new_day := moved[day]:
            choices["valuation"] = new_day.isoformat()
        every_choice = every_choice | {dataset.key: choices}
    return replace(project, runs=tuple(runs), triangle_choices=every_choice)


def _on_its_page(project: Project, dataset: Dataset) -> date | None:
    typed = project.triangle_choices.get(dataset.key, {}).get("valuation")
    return date.fromisoformat(str(typed)) if typed else None
