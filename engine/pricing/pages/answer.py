"""What a portfolio model or study opens on, and the line that says what its figures are of."""

from engine.core.errors import counted
from engine.core.results import Context, Findings, Headline
from engine.data.dataset import Dataset
from engine.pricing.model import Task
from engine.pricing.validation.setup import Setup


def model_answer(setup: Setup) -> Findings:
    """The headlines, each on the fitted rows beside any held-out ones."""
    titles = {"deviance_explained": "Deviance explained, against a flat rate"}
    if setup.classes:
        titles["misclassification"] = "Misclassified"
    elif setup.task.family.is_binary:
        titles |= {"auc": "AUC", "actual_over_expected": "Actual / expected"}
    else:
        titles |= {"gini": "Gini", "actual_over_expected": "Actual / expected"}
    headlines = [Headline(key=key, held_out=f"holdout_{key}", title=title) for key, title in titles.items()]
    return Findings(headlines=headlines, context=model_context(setup))


def model_context(setup: Setup) -> Context:
    """Such as "ClaimCount per Exposure, 8,000 fitted rows and 2,000 held out"."""
    rows = counted(int(setup.fitted.sum()), "fitted row")
    held = int(setup.held.sum())
    rows += f" and {held:,} held out" if held else " and none held out"
    return run_context("", setup.task, rows)


def run_context(run_name: str, task: Task, rows: str) -> Context:
    """The run that is studied, if any, its response, and the `rows` in words."""
    roles = task.recipe.roles
    response = roles.response or ""
    if roles.exposure and not task.family.is_binary:
        response += f" per {roles.exposure}"
    return Context(segment=run_name, measure=f"{response}, {rows}")


def data_context(dataset: Dataset) -> Context:
    """For a study of all the rows, with no response."""
    return Context(measure=f"{dataset.name}, {counted(len(dataset.frame), 'row')}")
