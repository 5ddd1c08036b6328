"""What a project holds. It is immutable, so undo is a matter of keeping the earlier ones."""

from dataclasses import dataclass, replace

from engine.data.dataset import Dataset
from engine.run import Result


@dataclass(frozen=True, eq=False)
class Run:
    dataset: Dataset
    result: Result
    # Its place in the palette, which it keeps through every refit and which no other run shares.
    colour: int


@dataclass(frozen=True, eq=False)
class Project:
    datasets: tuple[Dataset, ...] = ()
    runs: tuple[Run, ...] = ()

    @property
    def latest(self) -> Dataset | Run | None:
        return (None, *self.datasets, *self.runs)[-1]

    def successor(self, run: Run) -> Run | None:
        """The same run as it stands in this project."""
        return next((own for own in self.runs if own.colour == run.colour), None)

    def with_data(self, *datasets: Dataset) -> "Project":
        """Add data sets, or put new versions in the place of the old. Runs keep the version that they saw."""
        return replace(self, datasets=tuple({own.key: own for own in (*self.datasets, *datasets)}.values()))

    def current(self, dataset: Dataset | None) -> Dataset | None:
        return next((own for own in self.datasets if dataset and own.key == dataset.key), None)

    def results_on(self, dataset: Dataset) -> list[Result]:
        return [
            run.result for run in self.runs if run.dataset.raw is dataset.raw and run.dataset.steps == dataset.steps
        ]

    def is_stale(self, run: Run) -> bool:
        current = self.current(run.dataset) or run.dataset
        return current.raw is not run.dataset.raw or current.steps != run.dataset.steps

    def with_run(self, dataset: Dataset, result: Result, instead_of: Run | None = None) -> "Project":
        """Add a run under a name of its own, or put it in the place of another."""
        taken = {run.result.name for run in self.runs if run is not instead_of}
        name, copy = result.name, 1
        while name in taken:
            copy += 1
            name = f"{result.name} {copy}"
        colour = instead_of.colour if instead_of else max((run.colour + 1 for run in self.runs), default=0)
        new = Run(dataset, result.named(name), colour)
        runs = [new if run is instead_of else run for run in self.runs]
        return replace(
            self if self.current(dataset) else self.with_data(dataset), runs=(*runs, *([] if new in runs else [new]))
        )

    def without(self, item: Dataset | Run) -> "Project":
        """A data set takes its runs with it."""
        return Project(
            tuple(dataset for dataset in self.datasets if dataset is not item),
            tuple(run for run in self.runs if run is not item and self.current(run.dataset) is not item),
        )
