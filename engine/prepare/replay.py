"""Running a recipe's steps on a raw table."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from engine.core.arrays import Array
from engine.core.errors import InputError, unknown
from engine.core.memory import release_after
from engine.core.progress import Progress
from engine.core.recipe import Data, Recipe, Roles, Source, checked
from engine.data.dataset import Dataset, Preparation
from engine.data.roles import guess_roles
from engine.prepare.arithmetic import Cap, Derive, Fill, Filter
from engine.prepare.attaching import Attach, read_tables
from engine.prepare.claims import Join, attached_file
from engine.prepare.context import StepContext
from engine.prepare.excess import LargeLosses
from engine.prepare.exposure import Earn
from engine.prepare.levels import Band, Group
from engine.prepare.peril_caps import PerilCaps
from engine.prepare.peril_development import PerilDevelopment, PerilPattern
from engine.prepare.peril_trend import PerilTrend
from engine.prepare.policy_rows import PolicyRows
from engine.prepare.segments import Cluster, Component
from engine.prepare.step import Step
from engine.prepare.triangles import Develop, Pair
from engine.prepare.zones import Zones
from engine.pricing.validation.splits import Splitter

STEPS: dict[str, type[Step]] = {
    "filter": Filter,
    "derive": Derive,
    "cap": Cap,
    "band": Band,
    "group": Group,
    "fill": Fill,
    "earn": Earn,
    "join": Join,
    "large_losses": LargeLosses,
    "develop": Develop,
    "policy_rows": PolicyRows,
    "peril_caps": PerilCaps,
    "peril_development": PerilDevelopment,
    "peril_pattern": PerilPattern,
    "peril_trend": PerilTrend,
    "pair": Pair,
    "cluster": Cluster,
    "component": Component,
    "zones": Zones,
    "attach": Attach,
}


def step_of(settings: dict[str, Any]) -> Step:
    """The step that a recipe's settings describe."""
    kind = str(settings.get("kind", ""))
    if kind not in STEPS:
        raise unknown("kind of step", kind, STEPS)
    return checked(STEPS[kind], {name: value for name, value in settings.items() if name != "kind"}, kind)


def settings_of(step: Step) -> dict[str, Any]:
    """A step as a recipe holds it."""
    kind = next(kind for kind, step_class in STEPS.items() if step_class is type(step))
    return {"kind": kind} | step.model_dump(mode="json", exclude_defaults=True)


def _basis(recipe: Recipe) -> str:
    """All that decides what a step learns."""
    roles = recipe.roles.but(predictors=None, controls=(), trusted=())
    return f"{roles.model_dump_json()} {recipe.split.but(threshold=None).model_dump_json()} {recipe.seed}"


def prepared_for(recipe: Recipe, dataset: Dataset, progress: Progress) -> Dataset:
    """The data with the recipe's steps applied, reusing earlier work where it still holds."""
    done = dataset.preparation
    if done and done.steps == recipe.steps and done.basis in ("", _basis(recipe)):
        return dataset
    if not recipe.steps:
        return dataset.raw
    return _replay(recipe, dataset.raw, done.attached if done else (), progress)


def with_steps(
    dataset: Dataset,
    steps: Sequence[dict[str, Any]],
    progress: Progress,
    raw: Dataset | None = None,
    known: Sequence[Dataset] | None = None,
) -> Dataset:
    """As the window shows it, before any model has chosen roles or a holdout.

    `raw` replaces the file, and `known` the other files that need not be read again.
    """
    recipe = Recipe(model="", data=Data(**dict(dataset.source)), steps=tuple(steps))
    if known is None:
        known = dataset.preparation.attached if dataset.preparation else ()
    start = replace(raw, key=dataset.key) if raw else dataset.raw
    return _replay(recipe, start, known, progress) if steps else start


def learned_step(dataset: Dataset, settings: dict[str, Any], progress: Progress) -> dict[str, Any]:
    """A step's settings with what it learns from this table written in."""
    done = with_steps(replace(dataset, preparation=None), [settings], progress).preparation
    assert done is not None
    return done.learned[0]


@dataclass(frozen=True)
class HeldRows:
    """Some rows of the finished table that no step may learn from."""

    parents: Array
    held: Array

    def among(self, parents: Array) -> Array:
        """Which rows of the table at an earlier step become, or partly become, one of these."""
        if np.array_equal(parents, self.parents):
            return self.held
        # A row that a later step drops is not fitted either, but it does no harm.
        return np.isin(parents, self.parents[self.held], kind="table")


def context_for(recipe: Recipe, raw: Dataset, known: Sequence[Dataset], progress: Progress) -> StepContext:
    """The raw table, ready for the first step, with every row there to be learned from."""
    files = list(known)

    def read(source: Source) -> Dataset:
        files.append(attached_file(source, files, progress))
        return files[-1]

    return StepContext(
        dataset=raw,
        raw=raw,
        parents=np.arange(len(raw.frame), dtype=np.int32),
        recipe=recipe,
        roles=recipe.roles,
        progress=progress,
        read=read,
        attach=read,
        attach_tables=lambda source: read_tables(source, files, progress),
        training=lambda context: np.ones(len(context.parents), bool),
    )


def roles_at(context: StepContext) -> Roles:
    """The roles that the next step works with."""
    roles = context.recipe.roles
    return roles if roles.response else guess_roles(context.dataset, predictors=False)


def _replay(recipe: Recipe, raw: Dataset, known: Sequence[Dataset], progress: Progress) -> Dataset:
    """No step learns from a row that the run will hold out.

    A stratified or dated holdout is only settled once the last step has run, so each step goes by the holdout of the
    table as it finds it. If that let it see a row that is held out in the end, the steps are run again without those.
    """
    holdouts: list[HeldRows] = []
    # The parents of the rows that each step found, and which of those rows it learned from.
    lessons: list[tuple[Array, Array]] = []

    def training(context: StepContext) -> Array:
        if holdouts:
            held = np.any([holdout.among(context.parents) for holdout in holdouts], axis=0)
        else:
            held = _held_so_far(context)
        lessons.append((context.parents, ~held))
        return np.asarray(~held)

    while True:
        lessons.clear()
        # On a large table, one of a step's sorts or joins may outlast the wait that Cancel is allowed.
        dataset = progress.wait_for(partial(_apply_steps, recipe, raw, known, progress, training))
        release_after(len(dataset.frame))
        assert dataset.preparation is not None
        if not lessons:
            return dataset
        holdout = HeldRows(parents=dataset.preparation.parents, held=Splitter(dataset, recipe).held_out())
        if not any((seen & holdout.among(parents)).any() for parents, seen in lessons):
            return dataset
        # Each round bars more rows than the last, so this ends.
        holdouts.append(holdout)
        known = dataset.preparation.attached


def _held_so_far(context: StepContext) -> Array:
    try:
        return Splitter(context.dataset, context.recipe, (context.raw, context.parents)).held_out()
    except InputError:
        # A later step makes or mends the column that decides it.
        return np.zeros(len(context.parents), bool)


def _apply_steps(
    recipe: Recipe, raw: Dataset, known: Sequence[Dataset], progress: Progress, training: Callable[[StepContext], Array]
) -> Dataset:
    attached: list[Dataset] = []

    def attach(source: Source) -> Dataset:
        attached.append(context.read(source))
        return attached[-1]

    def attach_tables(source: Source) -> list[Dataset]:
        tables = read_tables(source, known, progress)
        attached.extend(tables)
        return tables

    context: StepContext = replace(
        context_for(recipe, raw, known, progress), attach=attach, attach_tables=attach_tables, training=training
    )
    learned = []
    steps = [step_of(settings) for settings in recipe.steps]
    for number, step in enumerate(steps, 1):
        progress.report(f"Step {number} of {len(steps)}", (number - 1) / len(steps))
        try:
            if raw.is_grid and not step.on_triangles:
                raise InputError("It works on tables, and this is a triangle. Remove it.")
            context.roles = roles_at(context)
            learned.append(step.learn(context))
            context.label = f"{number}. {learned[-1].describe()}"
            learned[-1].apply(context)
        except InputError as error:
            raise InputError(f"Step {number} ({step.title}): {error}", error.field) from None
    preparation = Preparation(
        raw=raw,
        attached=tuple(attached),
        steps=recipe.steps,
        learned=tuple(map(settings_of, learned)),
        basis="" if learned == steps else _basis(recipe),
        parents=context.parents,
        movements=tuple(context.movements),
        findings=context.findings,
        experience=context.experience,
    )
    return replace(context.dataset, preparation=preparation)
