"""A fit from when it is asked for until it is in the project."""

from dataclasses import dataclass
from typing import Any

from engine.core.recipe import Recipe
from engine.data.dataset import Dataset
from engine.project.contents import Link, Project, Run
from engine.registry import ANALYSES
from engine.run import Result
from gui.state import RunDraft


@dataclass(frozen=True)
class PageEdit:
    """Something typed, pasted or clicked on a result's page."""

    # All of an Edit but its data set.
    parts: dict[str, Any]
    # What the form held without it.
    before: Recipe


@dataclass(frozen=True, kw_only=True, eq=False)
class Request:
    """A fit that has been asked for. The project may change in any way before it begins or ends."""

    run_id: str
    recipe: Recipe
    dataset: Dataset
    links: tuple[Link, ...]
    # What a first fit came from. A refit has none.
    draft: RunDraft | None
    key: object
    edit: PageEdit | None

    @property
    def title(self) -> str:
        """For the status bar."""
        return f"Fitting {self.recipe.name or ANALYSES[self.recipe.model].title}"


@dataclass(frozen=True, kw_only=True)
class Fitted:
    """A fit that has ended, and is not yet in the project."""

    run_id: str
    is_refit: bool
    dataset: Dataset
    result: Result
    links: tuple[Link, ...]

    def put_in(self, project: Project) -> Project:
        """What was deleted during the fit stays deleted, and what was renamed keeps its new name."""
        earlier = project.run(self.run_id)
        if earlier:
            return project.with_run(self.dataset, self.result.named(earlier.name), earlier, self.links)
        if self.is_refit or project.current(self.dataset) is None:
            return project
        return project.with_run(self.dataset, self.result, links=self.links, new_id=self.run_id)


def job_key(subject: Run | RunDraft) -> object:
    """The same for every fit of one run, or of one draft."""
    return ("refit", subject.id) if isinstance(subject, Run) else subject
