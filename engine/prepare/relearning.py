"""Learning a run's steps again in each fold, so that no held-out row helps to make its own predictors."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from engine.arrays import Array
from engine.data.dataset import Dataset
from engine.data.names import squashed
from engine.data.portfolio import Portfolio
from engine.data.predictors import of_column
from engine.errors import InputError
from engine.prepare.arithmetic import Filter
from engine.prepare.bench import Bench
from engine.prepare.levels import Band
from engine.prepare.replay import HeldRows, bench_for, roles_at, step_of
from engine.prepare.segments import Cluster
from engine.prepare.step import Step
from engine.progress import Progress
from engine.recipe import Recipe

MOST_MATCHED_LEVELS = 500


@dataclass(frozen=True)
class Stage:
    """One step as the run itself took it."""

    step: Step
    learned: Step
    # For a filter, the rows that it kept.
    kept: Array | None
    # The column that it made, if it learned bands or clusters.
    levels: dict[str, pd.Series]


class Relearner:
    """Only predictors are made again. Every fold is judged on the run's own rows, response and exposure."""

    def __init__(self, recipe: Recipe, dataset: Dataset) -> None:
        self.recipe = recipe
        self.dataset = dataset
        done = dataset.preparation
        self.steps = [step_of(settings) for settings in dataset.steps]
        self.learned = [step_of(settings) for settings in done.learned] if done else []
        # The columns that depend on something learned.
        self.columns: set[str] = set()
        learning = []
        for place, (step, learned) in enumerate(zip(self.steps, self.learned, strict=True)):
            if step != learned or self.columns & set(map(squashed, learned.reads())):
                self.columns |= set(map(squashed, learned.writes()))
                learning.append(place)
        self.first = min(learning, default=0)

    def changes(self, portfolio: Portfolio) -> bool:
        """Whether any of its predictors depends on what a step learned."""
        return any(squashed(name) in self.columns for name in portfolio.by_name)

    def portfolio(self, portfolio: Portfolio, training: Array, progress: Progress) -> Portfolio:
        """The same rows, with the predictors that the steps give when they learn from the `training` ones alone."""
        held = np.ones(len(self.dataset.frame), bool)
        held[portfolio.rows[training]] = False
        dataset = self._replayed(held, progress)
        predictors = []
        for predictor in portfolio.predictors:
            if squashed(predictor.name) in self.columns:
                as_categories = predictor.values is None
                made = of_column(predictor.name, dataset.stored(predictor.name), as_categories)
                predictors.append(made.take(portfolio.rows))
            else:
                predictors.append(predictor)
        return replace(portfolio, predictors=predictors)

    @cached_property
    def _rehearsal(self) -> tuple[Bench, list[Stage]]:
        """The table before the first step that learns, which all folds share, and the run's way on from there."""
        assert self.dataset.preparation is not None
        bench = bench_for(self.recipe, self.dataset.raw, self.dataset.preparation.attached, Progress())
        for learned in self.learned[: self.first]:
            bench.roles = roles_at(bench)
            learned.apply(bench)
        start = replace(bench, movements=[])
        stages = []
        for step, learned in zip(self.steps[self.first :], self.learned[self.first :], strict=True):
            bench.roles = roles_at(bench)
            kept = None
            if isinstance(learned, Filter):
                numbered = replace(bench, parents=np.arange(len(bench.parents)), movements=[])
                learned.apply(numbered)
                kept = numbered.parents
            learned.apply(bench)
            levels = {}
            if step != learned and isinstance(learned, Band | Cluster):
                levels = {name: bench.dataset.stored(name) for name in learned.writes()}
            stages.append(Stage(step=step, learned=learned, kept=kept, levels=levels))
        return start, stages

    def _replayed(self, held: Array, progress: Progress) -> Dataset:
        assert self.dataset.preparation is not None
        parents = self.dataset.preparation.parents
        start, stages = self._rehearsal
        held_rows = HeldRows(parents=parents, held=held)
        bench = replace(start, progress=progress, training=lambda bench: ~held_rows.among(bench.parents), movements=[])
        for stage in stages:
            progress.check()
            if stage.kept is not None:
                bench.take(stage.kept)
                continue
            bench.roles = roles_at(bench)
            _learned_again(stage, bench).apply(bench)
            for name, in_run in stage.levels.items():
                bench.put(bench.dataset.find(name), _named_as(bench.dataset.stored(name), in_run))
        if not np.array_equal(bench.parents, parents):
            raise InputError(
                "The steps give other rows in a fold, as one that adds or drops rows depends on a learned column. "
                "Move it before the steps that learn."
            )
        return bench.dataset


def _learned_again(stage: Stage, bench: Bench) -> Step:
    if stage.step == stage.learned:
        return stage.learned
    try:
        return stage.step.learn(bench)
    except InputError:
        # These rows are too few or too alike to learn from, as when the only other value is held out.
        return stage.learned


def _named_as(in_fold: pd.Series, in_run: pd.Series) -> "pd.Categorical[str]":
    """A fold's bands or clusters under the names of the run's that they overlap most.

    Base levels, groups and later steps refer to those names.
    """
    from scipy.optimize import linear_sum_assignment

    fold_levels = in_fold.cat.categories
    run_levels = in_run.cat.categories
    fold_codes = in_fold.cat.codes.to_numpy(np.int64)
    run_codes = in_run.cat.codes.to_numpy(np.int64)
    names = list(fold_levels)
    if max(len(fold_levels), len(run_levels)) <= MOST_MATCHED_LEVELS:
        pairs = (fold_codes * len(run_levels) + run_codes)[(fold_codes >= 0) & (run_codes >= 0)]
        overlaps = np.bincount(pairs, minlength=len(fold_levels) * len(run_levels)).reshape(len(fold_levels), -1)
        names = [f"{level} (in this fold)" for level in fold_levels]
        for fold_code, run_code in zip(*linear_sum_assignment(overlaps, maximize=True), strict=True):
            names[fold_code] = run_levels[run_code]
    return pd.Categorical.from_codes(fold_codes, pd.Index(names))
