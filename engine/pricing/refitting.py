"""What the studies that refit another run share: the rows they may use, and how those are resampled."""

from abc import abstractmethod
from typing import Literal

import numpy as np

from engine.core.arrays import Array
from engine.core.errors import InputError, counted
from engine.core.model import Embedded, option
from engine.core.results import Findings, info
from engine.data.portfolio import Portfolio
from engine.pricing.learners.fold_errors import FoldError
from engine.pricing.model import Fit, PortfolioModel, Task
from engine.pricing.pages.answer import run_context
from engine.pricing.study import Inquiry, Study
from engine.pricing.validation.outcome import Outcome

MOST_LEFT_OUT = 500


class Refitting(Study):
    """A study that fits another run again, to its training rows."""

    menu = "Assess"
    roles = ()

    run: Embedded | None = option(
        None, "Run", "The model to study. Only its training rows are used.", advanced=False, picks="run", guess="."
    )
    most_rows: int = option(100_000, "Most rows", "A larger set of training rows is sampled, for speed.", ge=10)

    def study(self, inquiry: Inquiry) -> Outcome:
        """Refit the run to its training rows, or to a sample of its policies if they are too many."""
        model, setup = inquiry.set_up(self.run)
        task = setup.task
        rows = len(task.portfolio)
        notes = []
        if rows > self.most_rows:
            groups = task.groups()
            is_drawn = np.random.default_rng(inquiry.recipe.seed).random(groups.max() + 1) < self.most_rows / rows
            task = task.on(task.portfolio.take(is_drawn[groups]))
            notes.append(info(f"This uses a sample of {len(task.portfolio):,} of the {rows:,} training rows."))
        rows_used = counted(len(task.portfolio), "training row")
        context = run_context(task.recipe.name or model.title, task, rows_used)
        findings = Findings(notes=notes, assumptions=self.assumptions(), context=context)
        findings += self.examine(inquiry, model, task)
        return Outcome(findings=findings)

    @abstractmethod
    def examine(self, inquiry: Inquiry, model: PortfolioModel, task: Task) -> Findings:
        """What refitting the model to the task's rows shows."""


class CrossValidating(Refitting):
    """A study that judges each refit on the rows that it was not fitted to."""

    scheme: Literal["k_fold", "leave_one_out", "validation_set"] = option(
        "k_fold",
        "Validation",
        "A validation set is one of the folds. Grouping, time and strata follow the run.",
        advanced=False,
    )
    folds: int = option(5, "Folds", "How many parts the training rows are split into.", advanced=False, ge=2, le=100)
    repeats: int = option(1, "Repeats", "Draw the folds this many times.", advanced=False, ge=1, le=50)

    def held_rows(self, task: Task) -> list[Array]:
        """For each fold, which rows it holds out."""
        if self.scheme == "leave_one_out":
            groups = task.groups()
            if groups.max() >= MOST_LEFT_OUT:
                raise InputError(f"Leave-one-out takes up to {MOST_LEFT_OUT} policies. Choose k-fold.", "scheme")
            return [groups == policy for policy in range(groups.max() + 1)]
        held = []
        for repeat in range(self.repeats):
            folds = task.folds(self.folds, repeat)
            if self.scheme == "validation_set":
                held.append(folds == folds.max())
            else:
                held += [folds == fold for fold in range(folds.max() + 1)]
        return held


def refit(model: PortfolioModel, task: Task, rows: Portfolio) -> Fit:
    """The model fitted to other rows."""
    if not rows.response.any():
        raise InputError("One resample has no claims at all. Use more rows, or fewer folds.", "run")
    return model.fit(task.on(rows))


def fold_error(model: PortfolioModel, task: Task, training: Array, held: Array) -> FoldError:
    """Learn the steps and the model from the training rows, and measure the deviance on those and the held ones."""
    rows = task.learned_from(training)
    fit = refit(model, task, rows.take(training))
    deviances = fit.family.deviances(rows, fit.expected(rows, task.progress))
    return FoldError.of(deviances, task.portfolio.volume, training, held)
