"""What a project holds. It is immutable, so undo is a matter of keeping the earlier ones."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any
from uuid import uuid4

from engine.core.recipe import Recipe
from engine.data.dataset import Dataset
from engine.project.copies import Copy, copies_in, measure_of, pattern_of, unnamed, with_copy
from engine.project.scorings import Scoring, version_of
from engine.reserving.close.record import BookedClose
from engine.run import Result

if TYPE_CHECKING:
    from engine.score import Unseen

# In the place of an option's name, for a link to a chain ladder's selections.
PATTERN = "pattern"
# Ages in months, each with its factor to ultimate.
Factors = tuple[tuple[float, float], ...]


@dataclass(frozen=True)
class Link:
    """Says that a copy in a run's recipe stands for the run whose id is `source`."""

    option: str
    position: int
    source: str


@dataclass(frozen=True)
class StepLink:
    """Says that a data set's develop step took `pattern` from the reserving run whose id is `source`."""

    dataset: str
    source: str
    # The measure and segment that the run was showing.
    triangle: str
    pattern: Factors
    # What the run last gave for that triangle, once it has been refitted. It may since have turned to another.
    latest: Factors = ()

    @property
    def is_outdated(self) -> bool:
        return self.latest not in ((), self.pattern)


@dataclass(frozen=True, eq=False)
class Run:
    dataset: Dataset
    result: Result
    # Its place in the palette.
    colour: int
    # The same through every refit and renaming, and never given to another run.
    id: str = field(default_factory=lambda: uuid4().hex)
    links: tuple[Link, ...] = ()

    @property
    def name(self) -> str:
        return self.result.name

    @property
    def recipe(self) -> Recipe:
        return self.result.recipe

    @property
    def triangle(self) -> str:
        """The measure and segment whose pattern a reserving run shows."""
        return f"{measure_of(self.recipe)} | {self.recipe.options.get('segment') or ''}"


def factors_in(pattern: Any) -> Factors:
    """Ages with their factors to ultimate, in one form, whether they come from a step or from a result."""
    return tuple((float(age), float(factor)) for age, factor in pattern)


def patterns_in(dataset: Dataset) -> list[Factors]:
    """The patterns of a data set's develop steps."""
    return [factors_in(step["pattern"]) for step in dataset.steps if "pattern" in step]


@dataclass(frozen=True, eq=False)
class Project:
    datasets: tuple[Dataset, ...] = ()
    runs: tuple[Run, ...] = ()
    step_links: tuple[StepLink, ...] = ()
    scorings: tuple[Scoring, ...] = ()
    # By a data set's key, the analyst's answers on how its triangles are to be understood.
    triangle_choices: dict[str, dict[str, Any]] = field(default_factory=dict)
    # In the order of booking. They outlast their runs and data.
    closes: tuple[BookedClose, ...] = ()

    @property
    def latest(self) -> Dataset | Run | None:
        return (None, *self.datasets, *self.runs)[-1]

    def run(self, run_id: str) -> Run | None:
        return next((run for run in self.runs if run.id == run_id), None)

    def successor(self, run: Run) -> Run | None:
        """The same run as it stands in this project."""
        return self.run(run.id)

    def current(self, dataset: Dataset | None) -> Dataset | None:
        """The same data set as it stands in this project."""
        return next((listed for listed in self.datasets if dataset and listed.key == dataset.key), None)

    def runs_on(self, dataset: Dataset) -> list[Run]:
        """Those on any version of a data set."""
        return [run for run in self.runs if run.dataset.key == dataset.key]

    def results_on(self, dataset: Dataset) -> list[Result]:
        """Those on this very version of a data set."""
        return [run.result for run in self.runs if same_rows(run.dataset, dataset)]

    @property
    def fits(self) -> list[tuple[Dataset, Result]]:
        """Every result, with the data that it was fitted on."""
        return [(run.dataset, run.result) for run in self.runs]

    def linked_copies(self, run: Run) -> list[tuple[Copy, Run]]:
        """Each copy in a run's recipe, with the run that it stands for. If that is deleted, the copy stands alone."""
        sources = {(link.option, link.position): self.run(link.source) for link in run.links}
        return [
            (copy, source) for copy in copies_in(run.recipe) if (source := sources.get((copy.option, copy.position)))
        ]

    def pattern_source(self, run: Run) -> Run | None:
        """The chain ladder whose selections a run follows, for as long as both develop the same triangle."""
        source = next((self.run(link.source) for link in run.links if link.option == PATTERN), None)
        if source and measure_of(source.recipe) == measure_of(run.recipe):
            return source
        return None

    def develop_sources(self, dataset: Dataset) -> list[tuple[StepLink, Run]]:
        """The runs behind a data set's develop steps."""
        return [
            (link, source)
            for link in self.step_links
            if link.dataset == dataset.key
            and link.pattern in patterns_in(dataset)
            and (source := self.run(link.source))
        ]

    def sources(self, run: Run) -> list[Run]:
        """The runs that this one is directly built on."""
        found = [source for _, source in self.linked_copies(run)]
        if chain_ladder := self.pattern_source(run):
            found.append(chain_ladder)
        found += [source for _, source in self.develop_sources(self.current(run.dataset) or run.dataset)]
        return list(dict.fromkeys(found))

    def in_order(self, runs: Sequence[Run]) -> list[Run]:
        """These runs and all that they are built on, each after its sources."""
        visited: set[str] = set()
        ordered: list[Run] = []

        def visit(run: Run) -> None:
            if run.id not in visited:
                visited.add(run.id)
                for source in self.sources(run):
                    visit(source)
                ordered.append(run)

        for run in runs:
            visit(run)
        return ordered

    def dependants(self, run: Run) -> list[Run]:
        """All that is built on a run, directly or through others, each after its sources."""
        found = {run.id: run}
        for later in self.in_order(self.runs):
            if any(source.id in found for source in self.sources(later)):
                found[later.id] = later
        return [later for later in found.values() if later.id != run.id]

    def is_stale(self, run: Run) -> bool:
        return run.id in self.out_of_date

    @cached_property
    def out_of_date(self) -> dict[str, str]:
        """By the id of each run that is out of date, the reason."""
        reasons: dict[str, str] = {}
        for run in self.in_order(self.runs):
            behind = [f"{source.name} is out of date" for source in self.sources(run) if source.id in reasons]
            if causes := self._changes_since(run) + behind:
                reasons[run.id] = causes[0]
        return reasons

    def outdated_patterns(self, dataset: Dataset) -> list[tuple[StepLink, Run]]:
        """The develop steps whose reserving run now gives other factors."""
        return [(link, source) for link, source in self.develop_sources(dataset) if link.is_outdated]

    def _changes_since(self, run: Run) -> list[str]:
        changes = []
        dataset = self.current(run.dataset) or run.dataset
        if not same_rows(dataset, run.dataset):
            changes.append("the data has changed")
        for _, source in self.outdated_patterns(dataset):
            changes.append(f"the pattern of {source.name}, which develops its claims, has changed")
        for copy, source in self.linked_copies(run):
            if unnamed(copy.recipe) != unnamed(copy.afresh(source.recipe)):
                changes.append(f"{source.name} has changed")
        chain_ladder = self.pattern_source(run)
        if chain_ladder and pattern_of(chain_ladder.recipe) != pattern_of(run.recipe):
            changes.append(f"the pattern of {chain_ladder.name} has changed")
        return changes

    def with_data(self, *datasets: Dataset) -> "Project":
        """Add data sets, or put new versions in the place of the old. Runs keep the version that they saw."""
        by_key = {dataset.key: dataset for dataset in (*self.datasets, *datasets)}
        links = [link for dataset in by_key.values() for link in self._step_links(dataset)]
        return replace(self, datasets=tuple(by_key.values()), step_links=tuple(links))

    def _step_links(self, dataset: Dataset) -> list[StepLink]:
        """A develop step keeps its link. A new one is linked to the first run that gives its pattern."""
        links = []
        for pattern in patterns_in(dataset):
            kept = [link for link in self.step_links if link.dataset == dataset.key and link.pattern == pattern]
            found = [
                StepLink(dataset.key, run.id, run.triangle, pattern)
                for run in self.in_order(self.runs)
                if run.dataset.key != dataset.key and factors_in(run.result.pattern()) == pattern
            ]
            links += (kept or found)[:1]
        return links

    def with_run(
        self,
        dataset: Dataset,
        result: Result,
        instead_of: Run | None = None,
        links: tuple[Link, ...] | None = None,
        new_id: str = "",
    ) -> "Project":
        """Add a run under a name of its own, or put it in the place of another, whose id and links it takes."""
        earlier = instead_of and self.successor(instead_of)
        taken = {run.name for run in self.runs if run is not earlier}
        name = result.name
        number = 1
        while name in taken:
            number += 1
            name = f"{result.name} {number}"
        if earlier:
            new = replace(earlier, dataset=dataset, result=result.named(name))
        else:
            colour = max((run.colour + 1 for run in self.runs), default=0)
            new = Run(dataset, result.named(name), colour, new_id or uuid4().hex)
        if links is not None:
            new = replace(new, links=links)
        runs = {run.id: run for run in (*self.runs, new)}
        project = self if self.current(dataset) else self.with_data(dataset)
        step_links = [
            replace(link, latest=factors_in(result.pattern()))
            if link.source == new.id and link.triangle == new.triangle
            else link
            for link in project.step_links
        ]
        return replace(project, runs=tuple(runs.values()), step_links=tuple(step_links))._with_names_in_copies()

    def _with_names_in_copies(self) -> "Project":
        """Forms list runs by name, so a copy carries the name that its run has now, as do the copies within it."""
        runs = {run.id: run for run in self.runs}
        for run in self.in_order(self.runs):
            recipe = run.recipe
            for copy, source in self.linked_copies(run):
                renamed = copy.recipe | {"name": source.name}
                if source.links:
                    afresh = copy.afresh(runs[source.id].recipe)
                    if afresh != renamed and unnamed(afresh) == unnamed(renamed):
                        renamed = afresh
                if renamed != copy.recipe:
                    recipe = with_copy(recipe, copy, renamed)
            if recipe is not run.recipe:
                runs[run.id] = replace(run, result=run.result.model_copy(update={"recipe": recipe}))
        return replace(self, runs=tuple(runs.values()))

    def with_scored(self, scored: Dataset, run: Run, unseen: "Unseen") -> "Project":
        """Add a file that a run has priced. It takes the place of that run's earlier prices for the same file."""
        for scoring in self.scorings:
            earlier = next(dataset for dataset in self.datasets if dataset.key == scoring.dataset)
            if scoring.run == run.id and earlier.source == scored.source and not earlier.steps:
                scored = replace(scored, key=earlier.key)
        others = [scoring for scoring in self.scorings if scoring.dataset != scored.key]
        scoring = Scoring(scored.key, run.id, version_of(run.result, run.dataset), unseen)
        return replace(self.with_data(scored), scorings=(*others, scoring))

    def scoring_of(self, dataset: Dataset) -> Scoring | None:
        return next((scoring for scoring in self.scorings if scoring.dataset == dataset.key), None)

    def is_out_of_date(self, dataset: Dataset) -> bool:
        """Whether it holds prices from a run that has since changed. Those of a deleted run stand as they are."""
        scoring = self.scoring_of(dataset)
        run = self.run(scoring.run) if scoring else None
        if scoring is None or run is None:
            return False
        return self.is_stale(run) or version_of(run.result, run.dataset) != scoring.version

    def without(self, item: Dataset | Run) -> "Project":
        """A data set takes its runs with it."""
        if isinstance(item, Run):
            return replace(self, runs=tuple(run for run in self.runs if run.id != item.id))
        return replace(
            self,
            datasets=tuple(dataset for dataset in self.datasets if dataset.key != item.key),
            runs=tuple(run for run in self.runs if run.dataset.key != item.key),
            step_links=tuple(link for link in self.step_links if link.dataset != item.key),
            scorings=tuple(scoring for scoring in self.scorings if scoring.dataset != item.key),
        )


def same_rows(one: Dataset, other: Dataset) -> bool:
    """Whether two data sets are the same file with the same steps."""
    return one.raw is other.raw and one.steps == other.steps
