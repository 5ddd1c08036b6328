"""Linking a recipe to the runs that it names, and bringing its copies of them up to date."""

from dataclasses import replace

from engine.core.recipe import Recipe
from engine.data.dataset import Dataset
from engine.project.closes import with_closes
from engine.project.contents import PATTERN, Link, Project, Run
from engine.project.copies import (
    PATTERN_SOURCE,
    can_follow_a_pattern,
    copies_in,
    measure_of,
    pattern_of,
    unnamed,
    with_copy,
    with_pattern,
)


def possible_sources(project: Project, dataset: Dataset | None, run: Run | None) -> list[Run]:
    """The runs that `run` may be built on: those on its data, or with None on any, that are not built on it."""
    barred = {later.id for later in [run, *project.dependants(run)]} if run else set()
    return [source for source in (project.runs_on(dataset) if dataset else project.runs) if source.id not in barred]


def links_for(project: Project, recipe: Recipe, dataset: Dataset, earlier: Run | None = None) -> tuple[Link, ...]:
    """The links of a form's recipe, which names its runs. It is to be a new run, or to replace `earlier`."""
    candidates = possible_sources(project, dataset, earlier)
    links = []
    for copy in copies_in(recipe):
        sources = possible_sources(project, None, earlier) if copy.brings_its_data else candidates
        links += [Link(copy.option, copy.position, source.id) for source in sources if source.name == copy.name]
    followed = earlier and project.pattern_source(earlier)
    if earlier and followed and _same_pattern(recipe, earlier.recipe):
        links.append(Link(PATTERN, 0, followed.id))
    else:
        links += _pattern_link(recipe, candidates)
    return tuple(links)


def linked_runs(project: Project, links: tuple[Link, ...]) -> list[Run]:
    """Those that have not been deleted."""
    return [source for link in links if (source := project.run(link.source))]


def following(project: Project, recipe: Recipe, links: tuple[Link, ...]) -> Recipe:
    """The recipe with its copies taken afresh from the runs that it is linked to, and from the booked closes."""
    sources = {(link.option, link.position): project.run(link.source) for link in links}
    for copy in copies_in(recipe):
        if source := sources.get((copy.option, copy.position)):
            recipe = with_copy(recipe, copy, copy.afresh(source.recipe))
    chain_ladder = sources.get((PATTERN, 0))
    if chain_ladder and measure_of(chain_ladder.recipe) == measure_of(recipe):
        recipe = with_pattern(recipe, chain_ladder.recipe)
    return with_closes(project, recipe)


def _same_pattern(one: Recipe, other: Recipe) -> bool:
    return measure_of(one) == measure_of(other) and pattern_of(one) == pattern_of(other)


def _pattern_link(recipe: Recipe, candidates: list[Run]) -> list[Link]:
    """To the latest chain ladder with the same selections. With selections of its own, a run follows none."""
    if can_follow_a_pattern(recipe):
        for source in reversed(candidates):
            if source.recipe.model == PATTERN_SOURCE and _same_pattern(recipe, source.recipe):
                return [Link(PATTERN, 0, source.id)]
    return []


def link_copies(project: Project) -> Project:
    """Link the runs of a project that has only copies. No recipe or figure changes.

    A copy stands for the run of its name, as it did in the window, or else for a run with the same recipe.
    """
    for run in project.runs:
        candidates = possible_sources(project, run.dataset, run)
        links = _pattern_link(run.recipe, candidates)
        for copy in copies_in(run.recipe):
            # A copy that names a file was read from a recipe, and not taken from a run.
            from_a_run = "path" not in copy.recipe.get("data", {})
            named = [source for source in candidates if from_a_run and source.name == copy.name]
            others = possible_sources(project, None, run) if copy.brings_its_data else candidates
            alike = [source for source in others if unnamed(copy.afresh(source.recipe)) == unnamed(copy.recipe)]
            if sources := named or alike:
                links.append(Link(copy.option, copy.position, sources[0].id))
        linked = replace(run, links=tuple(links))
        project = replace(project, runs=tuple(linked if other is run else other for other in project.runs))
    return project.with_data()
