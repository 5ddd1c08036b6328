"""Learning a run's steps again in each fold, so that no held-out row helps to make its own predictors."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from engine.core.arrays import Array
from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.core.recipe import Recipe
from engine.data.dataset import Dataset
from engine.data.portfolio import Portfolio
from engine.data.predictors import of_column
from engine.prepare.arithmetic import Filter
from engine.prepare.context import StepContext
from engine.prepare.levels import Band
from engine.prepare.replay import HeldRows, context_for, roles_at, step_of
from engine.prepare.segments import Cluster
from engine.prepare.step import Step
from engine.pricing.validation.out_of_fold import with_out_of_fold_zones
from engine.reading.names import squashed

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
        return with_out_of_fold_zones(replace(portfolio, predictors=predictors), dataset)

    @cached_property
    def _rehearsal(self) -> tuple[StepContext, list[Stage]]:
        """The table before the first step that learns, which all folds share, and the run's way on from there."""
        assert self.dataset.preparation is not None
        context = context_for(self.recipe, self.dataset.raw, self.dataset.preparation.attached, Progress())
        for learned in self.learned[: self.first]:
            context.roles = roles_at(context)
            learned.apply(context)
        start = replace(context, movements=[])
        stages = []
        for step, learned in zip(self.steps[self.first :], self.learned[self.first :], strict=True):
            context.roles = roles_at(context)
            kept = None
            if isinstance(learned, Filter):
                numbered = replace(context, parents=np.arange(len(context.parents)), movements=[])
                learned.apply(numbered)
                kept = numbered.parents
            learned.apply(context)
            levels = {}
            if step != learned and isinstance(learned, Band | Cluster):
                levels = {name: context.dataset.stored(name) for name in learned.writes()}
            stages.append(Stage(step=step, learned=learned, kept=kept, levels=levels))
        return start, stages

    def _replayed(self, held: Array, progress: Progress) -> Dataset:
        assert self.dataset.preparation is not None
        parents = self.dataset.preparation.parents
        start, stages = self._rehearsal
        held_rows = HeldRows(parents=parents, held=held)
        context = replace(
            start, progress=progress, training=lambda context: ~held_rows.among(context.parents), movements=[]
        )
        for stage in stages:
            progress.check()
            if stage.kept is not None:
                context.take(stage.kept)
                continue
            context.roles = roles_at(context)
            _learned_again(stage, context).apply(context)
            for name, in_run in stage.levels.items():
                context.put(context.dataset.find(name), _named_as(context.dataset.stored(name), in_run))
        if not np.array_equal(context.parents, parents):
            raise InputError(
                "The steps give other rows in a fold, as one that adds or drops rows depends on a learned column. "
                "Move it before the steps that learn."
            )
        return context.dataset


def _learned_again(stage: Stage, context: StepContext) -> Step:
    if stage.step == stage.learned:
        return stage.learned
    try:
        return stage.step.learn(context)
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
