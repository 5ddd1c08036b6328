"""The Compare menu entry."""

from dataclasses import replace

import numpy as np

from engine.core.arrays import Array
from engine.core.errors import InputError, counted
from engine.core.model import Embedded, option
from engine.core.recipe import Recipe
from engine.core.results import Findings, warning
from engine.pricing.catalogue import SINGLE_MODELS
from engine.pricing.learners.comparing import standings_of
from engine.pricing.model import PortfolioModel
from engine.pricing.pages.answer import run_context
from engine.pricing.pages.comparison import FLAT, comparison
from engine.pricing.pages.linear import Z95
from engine.pricing.study import Inquiry, Study
from engine.pricing.validation.diagnostics import flat_linear_predictor
from engine.pricing.validation.outcome import Outcome
from engine.pricing.validation.setup import Setup

USUAL_MODELS = ("glm", "lasso", "auto_tariff", "tree", "forest", "boosting")
# A comparison imposes these on every run, so that all are judged on the same rows.
SHARED_ROLES = ("response", "exposure", "weight", "policy", "holdout", "fold", "time")


class Compare(Study):
    """Runs side by side on the same held-out rows, with the flat model, and a verdict on their differences.

    Use it to choose between runs. With none ticked, it fits a standard set.

    In Comparison, a difference inside its error bar is no clear win. In Lorenz the curve furthest from the diagonal
    ranks best, and in Double lift the better model follows the actual line.
    """

    title = "Compare"
    menu = "Assess"
    roles = PortfolioModel.roles

    runs: tuple[Embedded, ...] = option(
        (), "Runs", "With none ticked, a usual set of six models is fitted.", advanced=False, picks="runs"
    )

    def study(self, inquiry: Inquiry) -> Outcome:
        """Judge every run on the held-out rows that all of them price."""
        members = self._members(inquiry.recipe)
        _, setup = inquiry.set_up(members[0])
        family = setup.task.family
        predictions = _predictions(inquiry, members, setup)
        has_holdout = bool(setup.held.any())
        wanted = setup.held if has_holdout else setup.fitted
        judged = wanted & np.isfinite(list(predictions.values())).all(axis=0)
        if not judged.any():
            raise InputError("No held-out row is priced by every run. Group the rare levels.", "runs")

        rows = setup.splitter.take(setup.everything, judged)
        expected = {name: predicted[rows.rows] for name, predicted in predictions.items()}
        policies = setup.splitter.groups(rows)
        deviances = {name: np.bincount(policies, family.deviances(rows, means)) for name, means in expected.items()}
        findings = comparison(standings_of(deviances, Z95), expected, rows, family.is_binary, has_holdout)
        notes = []
        unpriced = int((wanted & ~judged).sum())
        if unpriced:
            notes.append(warning(f"The comparison leaves out {counted(unpriced, 'row')} that some run cannot price."))
        context = run_context("", setup.task, counted(len(rows), "held-out row" if has_holdout else "fitted row"))
        findings += Findings(notes=notes, assumptions=[("Runs", ", ".join(predictions))], context=context)
        return Outcome(findings=findings)

    def _members(self, recipe: Recipe) -> list[Embedded]:
        """The runs, each with this comparison's shared roles, split and seed."""
        written = recipe.model_dump(mode="json", exclude_defaults=True)
        shared_roles = {role: getattr(recipe.roles, role) for role in SHARED_ROLES}
        shared_split = recipe.split.model_dump(exclude={"threshold"})
        usual: list[Embedded] = [{"model": name, "name": SINGLE_MODELS[name].title} for name in USUAL_MODELS]
        members = []
        for run in self.runs or usual:
            roles = run.get("roles", written.get("roles", {}))
            if roles.get("response") != recipe.roles.response:
                raise InputError(
                    f"{run.get('name') or run.get('model')} predicts {roles.get('response')}, not "
                    f"{recipe.roles.response}. Untick it.",
                    "runs",
                )
            imposed = {"roles": roles | shared_roles, "split": run.get("split", {}) | shared_split, "seed": recipe.seed}
            members.append({"data": written["data"]} | run | imposed)
        return members


def _predictions(inquiry: Inquiry, members: list[Embedded], setup: Setup) -> dict[str, Array]:
    """Each run's prediction for every row, under a name of its own, and the flat model's."""
    predictions: dict[str, Array] = {}
    for recipe, outcome in map(inquiry.consult, members):
        name = recipe.name or recipe.model
        if name in predictions or name == FLAT:
            name = f"{name} {len(predictions) + 1}"
        assert outcome.predictions is not None
        predictions[name] = outcome.predictions
    family = setup.task.family
    flat = flat_linear_predictor(replace(setup.task.portfolio, offset=None), family)
    predictions[FLAT] = family.expected(np.full(len(setup.everything), flat), setup.everything.exposure)
    return predictions
