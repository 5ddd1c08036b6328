"""Bringing runs up to date with their data and with the runs that they are built on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.data.dataset import Dataset
from engine.prepare.replay import prepared_for, with_steps
from engine.project.contents import Project, Run, factors_in, same_rows
from engine.project.links import following
from engine.project.unaffected import unaffected
from engine.registry import ANALYSES
from engine.run import Result, is_reserving, rerun, run


def out_of_date_text(project: Project, runs: Sequence[Run]) -> str:
    """A sentence on each of these runs that is out of date."""
    stale = [listed for listed in runs if project.is_stale(listed)]
    return "\n".join(f"{listed.name} is out of date, as {project.out_of_date[listed.id]}." for listed in stale)


def require_current(project: Project, runs: Sequence[Run]) -> None:
    """Nothing that is out of date is exported or scored."""
    if text := out_of_date_text(project, runs):
        raise InputError(f"{text}\nRefresh it in the window with F9, and try again.")


def current_runs(project: Project, chosen: Sequence[Run]) -> list[Run]:
    """The chosen runs as they now stand, to export or to score with."""
    runs = []
    for earlier in chosen:
        current = project.successor(earlier)
        if current is None:
            raise InputError(
                f"{earlier.name} is no longer in the project. Bring it back with Undo or Redo, and try again."
            )
        runs.append(current)
    require_current(project, runs)
    return runs


def require_current_data(project: Project, dataset: Dataset) -> None:
    """Neither prices from a run that has since changed, nor claims developed by such a run, are exported."""
    if project.is_out_of_date(dataset):
        raise InputError(
            f"{dataset.name} is out of date, as the run that priced it has changed.\n"
            "Refresh it in the window with F9, and try again."
        )
    for step_link, source in project.develop_sources(dataset):
        if step_link.is_outdated or project.is_stale(source):
            raise InputError(
                f"{dataset.name} is out of date, as the pattern of {source.name}, which develops its claims, has "
                "changed.\nRefresh it in the window with F9, and try again."
            )


def _is_quick(project: Project, stale: Run) -> bool:
    """A comparison is quick as it reuses its runs' predictions. Preparing the data again never is."""
    model = stale.recipe.model
    if project.outdated_patterns(project.current(stale.dataset) or stale.dataset):
        return False
    return ANALYSES[model].refits_at_once or is_reserving(model) or model == "compare"


def to_refresh(project: Project, runs: Sequence[Run]) -> list[Run]:
    """What is out of date among these runs and their sources, in the order to refit it."""
    return [listed for listed in project.in_order(runs) if project.is_stale(listed)]


def quick_to_refresh(project: Project, runs: Sequence[Run]) -> list[Run]:
    """What is out of date among these runs and can be refreshed without a slow fit, in the order to refit it."""
    quick = [listed for listed in runs if all(_is_quick(project, stale) for stale in to_refresh(project, [listed]))]
    return to_refresh(project, quick)


@dataclass(frozen=True)
class Refreshed:
    """A run's new result, with the version of the run that it was made from."""

    earlier: Run
    dataset: Dataset
    result: Result

    def put_in(self, project: Project) -> Project:
        """The project is left alone if it has moved on, as by an undo, so that this result is not the one it needs."""
        current = project.successor(self.earlier)
        if current is None or current.result.findings is not self.earlier.result.findings:
            return project
        changed = project.with_run(self.dataset, self.result.named(current.name), current)
        return project if changed.is_stale(current) else changed


def carry_over(project: Project, stale: Run, progress: Progress) -> Refreshed | None:
    """Bring a run up to date with no refit, if its data's new steps change nothing that it reads."""
    dataset = project.current(stale.dataset) or stale.dataset
    if same_rows(dataset, stale.dataset):
        return None
    kept = unaffected(stale, dataset, progress)
    return Refreshed(stale, *kept) if kept else None


def refresh(project: Project, stale: Run, progress: Progress) -> Refreshed:
    """Refit a run whose sources are up to date, if it needs that."""
    if carried := carry_over(project, stale, progress):
        return carried
    dataset = project.current(stale.dataset) or stale.dataset
    recipe = following(project, stale.recipe, stale.links)
    known = project.results_on(dataset)
    if same_rows(dataset, stale.dataset):
        prepared = prepared_for(recipe, stale.dataset, progress)
        result = run(recipe, prepared, progress, previous=stale.result, known=known, elsewhere=project.fits)
    else:
        earlier = stale.result.model_copy(update={"recipe": recipe})
        prepared, result = rerun(earlier, dataset, progress, known, project.fits)
    return Refreshed(earlier=stale, dataset=prepared, result=result)


@dataclass(frozen=True)
class Redeveloped:
    """A data set whose develop steps have taken their runs' new patterns."""

    earlier: Dataset
    dataset: Dataset

    def put_in(self, project: Project) -> Project:
        """The project is left alone if the data or the patterns have changed again."""
        if project.current(self.earlier) is not self.earlier:
            return project
        if _current_steps(project, self.earlier) != list(self.dataset.steps):
            return project
        links = [
            replace(step_link, pattern=step_link.latest)
            if step_link.dataset == self.dataset.key and step_link.is_outdated
            else step_link
            for step_link in project.step_links
        ]
        return replace(project, step_links=tuple(links)).with_data(self.dataset)


def _current_steps(project: Project, dataset: Dataset) -> list[dict[str, object]]:
    latest = {step_link.pattern: step_link.latest for step_link, _ in project.outdated_patterns(dataset)}
    steps = []
    for step in dataset.steps:
        if "pattern" in step and (pattern := latest.get(factors_in(step["pattern"]))):
            steps.append(step | {"pattern": [list(pair) for pair in pattern]})
        else:
            steps.append(step)
    return steps


def redevelop(project: Project, dataset: Dataset, progress: Progress) -> Redeveloped:
    """Prepare a data set again, with the patterns that its reserving runs now give."""
    return Redeveloped(earlier=dataset, dataset=with_steps(dataset, _current_steps(project, dataset), progress))
