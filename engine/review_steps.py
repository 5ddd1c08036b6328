"""A rate review's steps with the analyst's answers in them, and the same steps on next year's files."""

from dataclasses import dataclass, field, replace
from datetime import date
from typing import Any

import pandas as pd

from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.core.recipe import Data, Recipe, Roles, Source
from engine.core.results import warning
from engine.data.dataset import Dataset
from engine.new_review import MODEL, Plan, plan_review
from engine.prepare.attaching import KIND as ATTACH
from engine.prepare.attaching import ROLE_TITLES, attach_step, attached
from engine.prepare.perils import basis_of, experience_steps
from engine.prepare.replay import with_steps
from engine.review_files import Use

Steps = list[dict[str, Any]]


@dataclass(frozen=True)
class Answers:
    """What the analyst said beside the files. Whatever is None or left out is automatic."""

    effective: date | None = None
    valuation: date | None = None
    expenses: float = 0
    # The factors that no model is to try, and that the tariff bans.
    excluded: tuple[str, ...] = ()
    # Settings of the join, such as its peril and its amount.
    columns: dict[str, Any] = field(default_factory=dict)


def first_plan(tables: dict[Use, Dataset], answers: Answers, progress: Progress) -> Plan:
    """The default review of these tables."""
    policies = tables["policies"]
    steps = experience_steps(policies, tables["claims"], answers.effective)
    cover: dict[str, Any] = {name: answers.columns[name] for name in ("start", "end") if name in answers.columns}
    if len(cover) == 2 and not _has(steps, "earn"):
        steps.insert(0, {"kind": "earn", "by_year": True})
    steps = _changed(_changed(steps, "earn", cover), "join", answers.columns)
    steps = [*_valued_at(steps, answers.valuation), *_attach_steps(tables)]
    recipe = Recipe(
        model=MODEL, data=Data(**dict(policies.source)), steps=tuple(steps), options={"expenses": answers.expenses}
    )
    plan = plan_review(recipe, policies, progress, list(tables.values()))
    tried = factors_tried(plan)
    banned = [name for name in tried if name in answers.excluded]
    if not banned:
        return plan
    roles = Roles(predictors=tuple(name for name in tried if name not in banned))
    recipe = recipe.but(steps=plan.dataset.steps, roles=roles, options=recipe.options | {"banned": banned})
    return plan_review(recipe, plan.dataset, progress)


def factors_tried(plan: Plan) -> list[str]:
    """By any of its models."""
    return list(dict.fromkeys(name for recipe in plan.recipes for name in recipe.roles.predictors or ()))


def lasting_tables(dataset: Dataset) -> list[Dataset]:
    """Those of a review's files that may serve again next year."""
    return [table for role in ("rate_changes", "current") if (table := attached(dataset, role))]


def next_plan(dataset: Dataset, tables: dict[Use, Dataset], answers: Answers, progress: Progress) -> Plan:
    """A review's data from other files, with no new runs. Typed caps and trends stay, and the dates move on."""

    def prepared(steps: Steps) -> Dataset:
        return with_steps(dataset, steps, progress, raw=tables["policies"], known=list(tables.values()))

    kept = [step for step in dataset.steps if step["kind"] != ATTACH]
    claims = dict.fromkeys(Source.model_fields) | tables["claims"].source.model_dump(mode="json", exclude_defaults=True)
    steps = _valued_at(_changed(kept, "join", claims), answers.valuation)
    joined = [step["kind"] for step in steps].index("join") + 1
    old = basis_of(dataset)
    months_on = _months_between(old.valuation, basis_of(prepared(steps[:joined])).valuation)

    effective = answers.effective
    if effective is None and old.effective:
        effective = (old.effective + pd.DateOffset(months=months_on)).date()
    steps = _changed(steps, "peril_trend", {"effective": effective and effective.isoformat()})
    notes = []
    if months_on and any(step["kind"] == "peril_development" and step.get("factors") for step in steps):
        steps = _changed(steps, "peril_development", {"factors": None, "reasons": None})
        notes.append(warning("The development factors that you typed were for the last valuation, and are dropped."))
    new = prepared([*steps, *_attach_steps(tables)])
    return Plan(dataset=replace(new, notes=[*new.notes, *notes]), recipes=())


def _months_between(first: date | None, second: date | None) -> int:
    if first is None or second is None:
        return 0
    return 12 * (second.year - first.year) + second.month - first.month


def _has(steps: Steps, kind: str) -> bool:
    return any(step["kind"] == kind for step in steps)


def _changed(steps: Steps, kind: str, changes: dict[str, Any]) -> Steps:
    """A setting of None is taken out."""
    return [
        {name: value for name, value in (step | changes).items() if value is not None} if step["kind"] == kind else step
        for step in steps
    ]


def _valued_at(steps: Steps, valuation: date | None) -> Steps:
    if valuation and not _has(steps, "earn"):
        raise InputError(
            "These policies are not earned from dates of cover. Leave the valuation date blank.", "valuation"
        )
    return _changed(steps, "earn", {"until": valuation and valuation.isoformat()})


def _attach_steps(tables: dict[Use, Dataset]) -> Steps:
    return [attach_step(role, tables[role].source) for role in ROLE_TITLES if role in tables]
