"""From the files that an analyst is sent, to the steps and the linked runs of a rate review."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from engine.core.errors import InputError, listing
from engine.core.model import Embedded
from engine.core.progress import Progress
from engine.core.recipe import Recipe, Roles, Source, Split, checked
from engine.data.dataset import Dataset
from engine.data.load import load
from engine.data.neighbours import with_dates_as, with_way_out
from engine.opening import read_data
from engine.prepare.attaching import KIND, Role, attach_step
from engine.prepare.perils import experience_steps
from engine.prepare.replay import with_steps
from engine.pricing.model import PortfolioModel
from engine.pricing.review.brief import ReviewBrief, source_of
from engine.pricing.review.default_runs import map_steps, peril_runs
from engine.pricing.review.expense_options import ExpenseOptions
from engine.pricing.studies.rate_review import RateReview
from engine.project.contents import Link, Project, Run
from engine.project.copies import Copy, copies_in
from engine.project.links import following
from engine.reading.names import squashed
from engine.registry import ANALYSES, model_of, written_out
from engine.run import on_data, run

MODEL = "rate_review"
# A sheet this many times smaller than a workbook's largest holds notes, and not the table that is wanted.
SMALL_SHEET = 20


@dataclass(frozen=True)
class Plan:
    """The policies with all their steps, and the recipes to run on them, each after those that it holds."""

    dataset: Dataset
    recipes: tuple[Recipe, ...]


def needs_planning(recipe: Recipe) -> bool:
    """Whether it is a rate review that names its files, or lacks its runs."""
    if recipe.model != MODEL:
        return False
    review = _review_of(recipe)
    return review.is_unplanned or review.risk_premium is None or review.indication is None


def _review_of(recipe: Recipe) -> RateReview:
    review = model_of(recipe)
    assert isinstance(review, RateReview)
    return review


def plan_review(recipe: Recipe, policies: Dataset, progress: Progress, known: Sequence[Dataset] = ()) -> Plan:
    """Whatever steps and runs the recipe has are kept, and the rest are added. `known` files are not read again."""
    review = _review_of(recipe)
    expenses = {name: value for name, value in review if name in ExpenseOptions.model_fields and value is not None}
    # A slip in these should not wait for the models to be fitted.
    checked(ExpenseOptions, expenses, "options")
    dataset = _prepared(review, recipe, policies, progress, known)

    risk_premium = review.risk_premium
    if risk_premium is None:
        meanings = recipe.data.model_dump(mode="json", include={"categorical", "base_levels"})
        frequencies, severities = progress.wait_for(partial(peril_runs, dataset, meanings, recipe.roles))
        held = {"frequencies": frequencies, "severities": severities}
        seeded = {option: [inner | {"seed": recipe.seed} for inner in runs] for option, runs in held.items()}
        risk_premium = _held("risk_premium", seeded)
    indication = review.indication or _held("indication", {"risk_premium": risk_premium})
    premium = {"current_premium": review.current_premium} if review.current_premium else {}
    indication = indication | {"options": indication.get("options", {}) | expenses | premium}

    options = {name: value for name, value in recipe.options.items() if name not in ReviewBrief.model_fields}
    options |= {"risk_premium": risk_premium, "indication": indication}
    final = on_data(recipe, dataset).but(options=options, roles=Roles(), split=Split())
    perils = _recipe_of(_held("perils", {}), final)
    return Plan(dataset, recipes=(perils, *_in_order(final)))


def _held(model: str, options: dict[str, Any]) -> Embedded:
    return {"model": model, "name": ANALYSES[model].title, "options": options}


def _recipe_of(held: Embedded, holder: Recipe) -> Recipe:
    meanings = {name: value for name, value in held.get("data", {}).items() if name not in Source.model_fields}
    return checked(Recipe, held | {"data": dict(holder.data.source()) | meanings, "steps": holder.steps})


def _on_the_same_data(recipe: Recipe) -> list[Copy]:
    """The runs that it holds, but for a lapse model that names a file of its own."""
    return [copy for copy in copies_in(recipe) if not (copy.brings_its_data and "path" in copy.recipe.get("data", {}))]


def _in_order(recipe: Recipe) -> list[Recipe]:
    """The runs that it holds, each once and after its own, and then itself."""
    ordered: list[Recipe] = []
    for copy in _on_the_same_data(recipe):
        ordered += [inner for inner in _in_order(_recipe_of(copy.recipe, recipe)) if inner not in ordered]
    return [*ordered, recipe]


def _prepared(
    review: RateReview, recipe: Recipe, policies: Dataset, progress: Progress, known: Sequence[Dataset]
) -> Dataset:
    """The recipe's own steps, then those of the experience, and then the files that are only held."""
    files = [*known, *(policies.preparation.attached if policies.preparation else ())]
    steps = list(recipe.steps)
    if any(step["kind"] == "join" for step in steps):
        steps = _with_brief(steps, review)
    elif review.claims is None:
        raise InputError(
            'A rate review needs its claims. Name the file under [options], as claims = "claims.csv".', "claims"
        )
    else:
        claims = _table(source_of(review.claims), "claims", policies, files, progress)
        files.append(claims)
        if not policies.steps:
            policies = with_dates_as(policies, files, progress)
        so_far = policies if policies.steps == recipe.steps else with_steps(policies, steps, progress, known=files)
        steps += [*map_steps(so_far), *experience_steps(so_far, claims, review.effective, review.peril)]

    if review.premiums:
        steps = [step | {"premiums": list(review.premiums)} if step["kind"] == "join" else step for step in steps]

    given: dict[Role, str | Source | None] = {
        "renewals": review.renewals,
        "rate_changes": review.rate_changes,
        "current": review.current,
    }
    for role, file in given.items():
        if file is None:
            continue
        source = source_of(file)
        if role != "current":
            files.append(_table(source, role, policies, files, progress))
            source = files[-1].source
        steps = [step for step in steps if (step["kind"], step.get("role")) != (KIND, role)]
        steps.append(attach_step(role, source))
    if policies.steps == tuple(steps):
        return policies
    return with_steps(policies, steps, progress, known=files)


def _with_brief(steps: list[dict[str, Any]], review: RateReview) -> list[dict[str, Any]]:
    """Steps that already join the claims take any file, column or date that the options name."""
    changes: dict[str, dict[str, Any]] = {"join": {}, "peril_trend": {}}
    if review.claims:
        changes["join"] |= source_of(review.claims).model_dump(mode="json", exclude_defaults=True)
    if review.peril:
        changes["join"] |= {"by_peril": True, "peril": review.peril}
    if review.effective:
        changes["peril_trend"]["effective"] = str(review.effective)
        if not any(step["kind"] == "peril_trend" for step in steps):
            steps = [*steps, {"kind": "peril_trend"}]
    return [step | changes.get(step["kind"], {}) for step in steps]


def _table(source: Source, option: str, policies: Dataset, known: Sequence[Dataset], progress: Progress) -> Dataset:
    """Of a workbook's sheets, the one that is named for its use, or else the only sizeable one."""
    tables = [table for table in known if table.source == source][:1] or load(source, progress, triangles=False)
    tables = [table for table in tables if table.source != policies.source] or tables
    word = squashed(option)[:5]
    named = [table for table in tables if word in squashed(table.source.sheet or "")]
    largest = max(table.frame.size for table in tables)
    sizeable = [table for table in tables if table.frame.size * SMALL_SHEET > largest]
    for found in (tables, named, sizeable):
        if len(found) == 1:
            return with_way_out(with_dates_as(found[0], [policies.raw, *known], progress), option)
    sheets = listing(table.source.sheet or "" for table in tables)
    raise InputError(
        f'{source.file_name} has the sheets {sheets}. Name one, as {option} = {{ path = "...", sheet = "..." }}.',
        option,
    )


def with_review(project: Project, plan: Plan, progress: Progress, keep_predictions: bool = True) -> Project:
    """The project with each run of the plan fitted, and linked to those that it holds.

    The review reads its perils' models and not their predictions, which need only be kept for whatever comes after it.
    """
    dataset = plan.dataset
    project = project.with_data(dataset)
    # By their ids, as a run gets another name if its own is taken.
    ids: list[str] = []
    for number, recipe in enumerate(plan.recipes, 1):
        links = tuple(
            Link(copy.option, copy.position, source=ids[plan.recipes.index(_recipe_of(copy.recipe, recipe))])
            for copy in _on_the_same_data(recipe)
        )
        for copy in copies_in(recipe):
            if copy not in _on_the_same_data(recipe):
                project, source = _with_run_elsewhere(project, copy, progress)
                links += (Link(copy.option, copy.position, source.id),)
        name = recipe.name or ANALYSES[recipe.model].title
        progress.report(f"{name} ({number} of {len(plan.recipes)})", (number - 1) / len(plan.recipes))
        linked = following(project, recipe, links)
        fit = partial(run, linked, dataset, progress.quiet(), known=project.results_on(dataset), elsewhere=project.fits)
        # On a large book, one sort may outlast the wait that Cancel is allowed.
        result = progress.wait_for(fit)
        if not keep_predictions and isinstance(model_of(recipe), PortfolioModel):
            result = result.model_copy(update={"predictions": None})
        project = project.with_run(dataset, result, links=links)
        ids.append(project.runs[-1].id)
    return project


def _with_run_elsewhere(project: Project, copy: Copy, progress: Progress) -> tuple[Project, Run]:
    """A lapse model joins the project with its data, unless it is there already."""
    recipe = checked(Recipe, copy.recipe)
    for known in project.runs:
        if known.recipe.but(name=recipe.name) == written_out(recipe):
            return project, known
    dataset = read_data(recipe, progress)
    project = project.with_run(dataset, run(recipe, dataset, progress.quiet()))
    return project, project.runs[-1]
