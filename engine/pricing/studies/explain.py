"""The Explain menu entry."""

from dataclasses import dataclass, replace

import numpy as np

from engine.core.arrays import Array
from engine.core.errors import InputError, counted
from engine.core.model import Embedded, option
from engine.core.progress import Progress
from engine.core.results import Findings, Page, info
from engine.data.portfolio import Portfolio
from engine.data.predictors import banded, largest_levels
from engine.pricing.glm.families import family_of
from engine.pricing.glm.links import LINKS
from engine.pricing.learners.describing import associated_groups
from engine.pricing.learners.explaining import breakdown_of, effect_of, pair_strengths
from engine.pricing.model import Task
from engine.pricing.pages.answer import run_context
from engine.pricing.pages.explaining import effect_page, interaction_page, one_row, opening_on_importance
from engine.pricing.pages.importance import importance
from engine.pricing.study import Inquiry, Study
from engine.pricing.validation.fitted import FittedModel
from engine.pricing.validation.outcome import Outcome
from engine.pricing.validation.setup import Setup

BACKGROUND_ROWS = 1_000
PAIR_ROWS = 100
PAIRED_PREDICTORS = 6
# How finely predictors are cut to measure their association.
ASSOCIATION_BANDS = 6
ASSOCIATION_LEVELS = 60


class Explain(Study):
    """What any model has learned: each predictor's effect, their interactions, and how one row's price is made up.

    Use it to understand a forest, boosting or any other model without coefficients.

    Effects shows partial dependence and accumulated local effects; where they differ, trust the second. One row
    breaks a single price down by predictor.
    """

    title = "Explain"
    menu = "Assess"
    roles = ()
    starts_group = True

    run: Embedded | None = option(None, "Run", "The model to explain.", advanced=False, picks="run", guess=".")
    row: int | None = option(
        None, "Row", "The row of the file whose price to break down. Automatic is the first.", advanced=False, ge=1
    )
    together: float = option(
        0.4, "Group from", "Predictors associated this strongly (Cramér's V) are shuffled together.", ge=0, le=1
    )

    def study(self, inquiry: Inquiry) -> Outcome:
        """Probe the run's fitted model on a background of its training rows."""
        model, setup = inquiry.set_up(self.run)
        _, outcome = inquiry.consult(self.run or {})
        assert outcome.fitted is not None and outcome.predictions is not None
        task = setup.task
        training = task.portfolio
        if not training.predictors:
            raise InputError("That run has no predictors to explain. Choose another.", "run")
        file_rows = inquiry.dataset.file_rows
        row = self._row_to_explain(outcome.predictions, file_rows)
        probe = _Probe(outcome.fitted, task.progress)
        random = np.random.default_rng(inquiry.recipe.seed)
        shares = training.volume / training.volume.sum()
        background = training.at(random.choice(len(training), BACKGROUND_ROWS, p=shares))

        context = run_context(task.recipe.name or model.title, task, counted(len(training), "training row"))
        findings = Findings(pages=_effect_pages(probe, task, background), context=context)
        policy = setup.everything.at(np.array([row]))
        breakdown = breakdown_of(probe.rates, policy, background, random)
        findings += one_row(breakdown, policy.predictors, file_rows[row], task.rate_title)
        ranking = self._importance(outcome.fitted, outcome.predictions, setup)
        findings += opening_on_importance(ranking)
        note = info(
            f"Effects are averaged over {BACKGROUND_ROWS:,} training rows drawn by exposure, and "
            f"interactions over {PAIR_ROWS}."
        )
        return Outcome(findings=findings + Findings(notes=[note], assumptions=self.assumptions()))

    def _row_to_explain(self, predictions: Array, file_rows: Array) -> int:
        wanted = np.isfinite(predictions)
        if self.row:
            wanted &= file_rows == self.row
        if not wanted.any():
            raise InputError(f"Row {self.row} is not one that this run prices. Choose another.", "row")
        return int(wanted.argmax())

    def _importance(self, model: FittedModel, predictions: Array, setup: Setup) -> Findings:
        """Permutation importance, with associated predictors shuffled together."""
        judged = setup.held & np.isfinite(predictions)
        description = "held-out rows"
        if not judged.any():
            judged = setup.fitted
            description = "fitted rows"
        rows = setup.splitter.take(setup.everything, judged)
        volume = setup.task.portfolio.volume
        factors = []
        for predictor in setup.task.portfolio.predictors:
            factors.append(largest_levels(banded(predictor, volume, ASSOCIATION_BANDS), volume, ASSOCIATION_LEVELS))
        groups = associated_groups(factors, volume, self.together)
        expected = predictions[rows.rows]
        return importance(model, setup.task, rows, expected, description, model.family.deviances, None, groups)


@dataclass(frozen=True)
class _Probe:
    """A fitted model, asked about rows with some of their predictors changed."""

    model: FittedModel
    progress: Progress

    def rates(self, rows: Portfolio, changed: dict[str, Array]) -> Array:
        """Before exposure and any offset."""
        predictors = []
        for predictor in rows.predictors:
            predictors.append(replace(predictor, codes=changed.get(predictor.name, predictor.codes)))
        eta = self.model.linear(replace(rows, predictors=predictors, offset=None), self.progress)
        return LINKS[self.model.family.link].mean(eta)

    def linear(self, rows: Portfolio, changed: dict[str, Array]) -> Array:
        """On the scale where effects would add: a multiplicative tariff has no interactions."""
        family = self.model.family
        link = family_of(family.name).link if family.link == "identity" else family.link
        return np.asarray(LINKS[link].linear(family.valid(self.rates(rows, changed), 1e-9)))


def _effect_pages(probe: _Probe, task: Task, background: Portfolio) -> list[Page]:
    """Each predictor's effect, and the interactions among those whose effects vary most."""
    training = task.portfolio
    effects = task.progress.in_turn(
        lambda predictor: effect_of(probe.rates, predictor, training.volume, background),
        training.predictors,
        "Predictor",
    )
    pages = [effect_page(effect, task.rate_title) for effect in effects]
    if len(effects) > 1:
        strongest = sorted(effects, key=lambda effect: -np.std(effect.partial_dependence))[:PAIRED_PREDICTORS]
        names = [effect.predictor.name for effect in strongest]
        strengths = pair_strengths(probe.linear, names, background.at(np.arange(PAIR_ROWS)), task.progress)
        pages.append(interaction_page(strengths))
    return pages
