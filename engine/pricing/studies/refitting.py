"""What the studies that refit another run share: the rows they may use, and how those are resampled."""

from typing import Literal

import numpy as np

from engine.core.arrays import Array
from engine.core.errors import InputError
from engine.core.model import Embedded, option
from engine.core.results import Note, info
from engine.data.portfolio import Portfolio
from engine.pricing.model import Fit, PortfolioModel, Task
from engine.pricing.study import Inquiry, Study

MOST_LEFT_OUT = 500


class Refitting(Study):
    menu = "Assess"
    roles = ()

    run: Embedded | None = option(
        None, "Run", "The model to study. Only its training rows are used.", advanced=False, picks="run", guess="."
    )
    most_rows: int = option(100_000, "Most rows", "A larger set of training rows is sampled, for speed.", ge=10)

    def begin(self, inquiry: Inquiry) -> tuple[PortfolioModel, Task, list[Note]]:
        model, setup = inquiry.set_up(self.run)
        task, rows = setup.task, len(setup.task.portfolio)
        if rows <= self.most_rows:
            return model, task, []
        groups = task.groups()
        sample = task.portfolio.take(
            (np.random.default_rng(inquiry.recipe.seed).random(groups.max() + 1) < self.most_rows / rows)[groups]
        )
        return model, task.on(sample), [info(f"This uses a sample of {len(sample):,} of the {rows:,} training rows.")]


class CrossValidating(Refitting):
    scheme: Literal["k_fold", "leave_one_out", "validation_set"] = option(
        "k_fold",
        "Validation",
        "A validation set is one of the folds. Grouping, time and strata follow the run.",
        advanced=False,
    )
    folds: int = option(5, "Folds", "How many parts the training rows are split into.", advanced=False, ge=2, le=100)
    repeats: int = option(1, "Repeats", "Draw the folds this many times.", advanced=False, ge=1, le=50)

    def held_rows(self, task: Task) -> list[Array]:
        if self.scheme == "leave_one_out":
            groups = task.groups()
            if groups.max() >= MOST_LEFT_OUT:
                raise InputError(f"Leave-one-out takes up to {MOST_LEFT_OUT} policies. Choose k-fold.", "scheme")
            return [groups == at for at in range(groups.max() + 1)]
        drawn = [task.folds(self.folds, repeat) for repeat in range(self.repeats)]
        return [
            folds == at
            for folds in drawn
            for at in range(folds.max() + 1)[-1 if self.scheme == "validation_set" else 0 :]
        ]


def refit(model: PortfolioModel, task: Task, rows: Portfolio) -> Fit:
    if not rows.response.any():
        raise InputError("One resample has no claims at all. Use more rows, or fewer folds.", "run")
    return model.fit(task.on(rows))


def deviances(task: Task, fit: Fit, rows: Portfolio) -> Array:
    return fit.family.deviances(rows, fit.expected(rows, task.progress))
