"""What `project.json` holds, and the way between it and a project. Any change here needs a migration."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import pandas as pd
from pydantic import NonNegativeInt

from engine import VERSION
from engine.core.arrays import StoredArray
from engine.core.recipe import Source
from engine.core.results import Findings, Note
from engine.core.stored import Stored
from engine.data.dataset import Dataset, Movement, Preparation
from engine.data.experience import Experience
from engine.project.contents import Link, Project, Run, StepLink
from engine.project.scorings import Scoring
from engine.run import Result
from engine.score import Unseen

FORMAT = 3
# A position in the manifest's `tables`.
TableNumber = NonNegativeInt


class StoredPreparation(Stored):
    raw: TableNumber
    attached: list[TableNumber]
    steps: tuple[dict[str, Any], ...]
    learned: tuple[dict[str, Any], ...]
    basis: str
    parents: StoredArray
    movements: tuple[Movement, ...]
    findings: Findings
    experience: Experience | None = None


class StoredDataset(Stored):
    source: Source
    file_rows: StoredArray
    reading: Source
    fingerprint: str
    title: str
    is_grid: bool
    notes: list[Note]
    doubts: dict[str, str]
    sheets: tuple[str, ...]
    label: str
    preparation: StoredPreparation | None
    key: str


class StoredLink(Stored):
    option: str
    position: NonNegativeInt
    source: str


class StoredStepLink(Stored):
    dataset: str
    source: str
    triangle: str
    pattern: tuple[tuple[float, float], ...]
    latest: tuple[tuple[float, float], ...]


class StoredScoring(Stored):
    dataset: str
    run: str
    version: str
    mapping: dict[str, dict[str, str]]
    fall_back: bool


class StoredRun(Stored):
    id: str
    table: TableNumber
    colour: NonNegativeInt
    links: list[StoredLink]


class Manifest(Stored):
    format: int
    saved_by: str
    # Each raw table comes before those prepared from it.
    tables: list[StoredDataset]
    datasets: list[TableNumber]
    runs: list[StoredRun]
    step_links: list[StoredStepLink]
    scorings: list[StoredScoring]
    triangle_choices: dict[str, dict[str, Any]]


def tables_of(project: Project) -> list[Dataset]:
    """Every data set that the project shows or draws on, each after those that it was prepared from."""
    shown = [*project.datasets, *(run.dataset for run in project.runs)]
    sources: list[Dataset] = []
    for dataset in shown:
        if dataset.preparation:
            sources += [dataset.raw, *dataset.preparation.attached]
    return list(dict.fromkeys([*sources, *shown]))


def manifest_of(project: Project, tables: list[Dataset]) -> Manifest:
    runs = [
        StoredRun(
            id=run.id,
            table=tables.index(run.dataset),
            colour=run.colour,
            links=[StoredLink(**asdict(link)) for link in run.links],
        )
        for run in project.runs
    ]
    scorings = [
        StoredScoring(dataset=scoring.dataset, run=scoring.run, version=scoring.version, **asdict(scoring.unseen))
        for scoring in project.scorings
    ]
    return Manifest(
        format=FORMAT,
        saved_by=VERSION,
        tables=[_stored_dataset(table, tables) for table in tables],
        datasets=[tables.index(dataset) for dataset in project.datasets],
        runs=runs,
        step_links=[StoredStepLink(**asdict(link)) for link in project.step_links],
        scorings=scorings,
        triangle_choices=project.triangle_choices,
    )


def _stored_dataset(dataset: Dataset, tables: list[Dataset]) -> StoredDataset:
    fields = {name: getattr(dataset, name) for name in StoredDataset.model_fields}
    if preparation := dataset.preparation:
        steps = {name: getattr(preparation, name) for name in StoredPreparation.model_fields}
        steps["raw"] = tables.index(preparation.raw)
        steps["attached"] = [tables.index(table) for table in preparation.attached]
        fields["preparation"] = StoredPreparation(**steps)
    return StoredDataset(**fields)


def dataset_of(stored: StoredDataset, frame: pd.DataFrame, earlier: Sequence[Dataset]) -> Dataset:
    """`earlier` holds the tables that come before this one."""
    fields = dict(stored)
    if preparation := stored.preparation:
        steps = dict(preparation)
        steps["raw"] = earlier[preparation.raw]
        steps["attached"] = tuple(earlier[number] for number in preparation.attached)
        fields["preparation"] = Preparation(**steps)
    return Dataset(frame=frame, **fields)


def project_of(manifest: Manifest, tables: Sequence[Dataset], results: Sequence[Result]) -> Project:
    runs = [
        Run(
            dataset=tables[run.table],
            result=result,
            colour=run.colour,
            id=run.id,
            links=tuple(Link(**dict(link)) for link in run.links),
        )
        for run, result in zip(manifest.runs, results, strict=True)
    ]
    scorings = [
        Scoring(scoring.dataset, scoring.run, scoring.version, Unseen(scoring.mapping, scoring.fall_back))
        for scoring in manifest.scorings
    ]
    return Project(
        datasets=tuple(tables[number] for number in manifest.datasets),
        runs=tuple(runs),
        step_links=tuple(StepLink(**dict(link)) for link in manifest.step_links),
        scorings=tuple(scorings),
        triangle_choices=manifest.triangle_choices,
    )
