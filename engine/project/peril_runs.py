"""Which runs model which peril, and putting one in the place of another in the risk premium."""

from dataclasses import replace

from engine.prepare.perils import experience_of
from engine.pricing.glm.scoring import LinearScorer
from engine.project.contents import Link, Project, Run

RISK_PREMIUM = "risk_premium"


def risk_premiums(project: Project, run: Run) -> list[Run]:
    """Those on the same data as a run."""
    return [other for other in project.runs_on(run.dataset) if other.recipe.model == RISK_PREMIUM]


def peril_of(run: Run) -> str | None:
    """The peril whose claims a run predicts."""
    experience = experience_of(run.dataset)
    if experience is None or run.result.fitted is None:
        return None
    response = run.recipe.roles.response
    return next((peril.name for peril in experience.perils if response in (peril.count, peril.amount)), None)


def is_in_use(project: Project, run: Run) -> bool:
    """Whether a risk premium is built on it."""
    return any(link.source == run.id for holder in risk_premiums(project, run) for link in holder.links)


def _is_rival(project: Project, link: Link, run: Run) -> bool:
    """Whether the link is to another model of the same figure. A severity has a weight, and a pure premium none."""
    source = project.run(link.source)
    if source is None or source.id == run.id:
        return False
    theirs = source.recipe.roles
    ours = run.recipe.roles
    return theirs.response == ours.response and bool(theirs.weight) == bool(ours.weight)


def can_be_used(project: Project, run: Run) -> bool:
    """Whether it could take the place of one of the risk premium's models, which are all multiplicative."""
    fitted = run.result.fitted
    if fitted is None or not isinstance(fitted.scorer, LinearScorer) or fitted.family.link != "log":
        return False
    links = [link for holder in risk_premiums(project, run) for link in holder.links]
    return peril_of(run) is not None and any(_is_rival(project, link, run) for link in links)


def with_model_in_use(project: Project, run: Run) -> Project:
    """With the risk premium linked to this run in the place of its rival, and so out of date."""
    if project.successor(run) is None:
        return project
    for holder in risk_premiums(project, run):
        links = tuple(replace(link, source=run.id) if _is_rival(project, link, run) else link for link in holder.links)
        if links != holder.links:
            project = project.with_run(holder.dataset, holder.result, holder, links)
    return project
