"""What the actions that make a new version of a data set have in common."""

from engine.data.dataset import Dataset
from engine.project.contents import Project
from gui.history import Change


def attached_to(dataset: Dataset) -> list[Dataset]:
    """The other tables that its steps have joined or paired."""
    return list(dataset.preparation.attached) if dataset.preparation else []


def with_new_version(old: Dataset, new: Dataset) -> Change:
    """The change that puts `new` in the place of `old`. A project that has moved on from `old` is left alone."""

    def change(project: Project) -> Project:
        return project.with_data(new) if project.current(old) is old else project

    return change
