"""The pages of models that follow a path from the flat model to the fullest: the LASSO and componentwise boosting."""

import numpy as np

from engine.core.arrays import Array
from engine.core.errors import listing
from engine.core.results import Chart, Findings, Guide, Handle, Mark, Note, Page, Table, column, info, metric, warning
from engine.pricing.glm.componentwise import BoostingPath
from engine.pricing.glm.path import PathFit
from engine.pricing.glm.problem import Problem
from engine.pricing.learners.selection import Curve
from engine.pricing.pages.cross_validation import CV_MARK, CV_TITLE, curve_columns, curve_guides
from engine.pricing.pages.linear import MOST_NAMED, LinearPages

MOST_LASSO_CURVES = 120
# Each term is a column of the path's table, and a sheet has room for only so many.
MOST_PATH_TERMS = 1_000
MOST_BOOSTING_CURVES = 40


def lasso_findings(fit: PathFit, curve: Curve, chosen: int, linear: LinearPages, expected: Array) -> Findings:
    """The path and its cross-validation, and the model at the `chosen` lambda."""
    active = np.count_nonzero(fit.betas[:, 1:], axis=1)
    pages = _lambda_pages(fit, curve, chosen, active)
    for page in linear.relativities(expected):
        # The penalty cannot work around a fixed relativity.
        pages.append(page.model_copy(update={"tools": [tool for tool in page.tools if tool.key != "fix"]}))
    pages.append(linear.coefficients(None))
    metrics = [
        metric("lambda", "Lambda used", "number", fit.lambdas[chosen]),
        metric("lambda_min", "Lambda at the minimum", "number", fit.lambdas[curve.minimum]),
        metric("lambda_1se", "Lambda at one standard error", "number", fit.lambdas[curve.one_se]),
        metric("active_terms", "Active terms", "count", active[chosen]),
    ]
    if fit.problem.family.theta:
        metrics.append(metric("theta", "Theta", "number", fit.problem.family.theta))
    return Findings(metrics=metrics, pages=pages, notes=_lasso_notes(fit, chosen))


def _lambda_pages(fit: PathFit, curve: Curve, chosen: int, active: Array) -> list[Page]:
    lambdas = fit.lambdas
    # A lambda of zero is drawn just beyond the smallest of the others.
    log_lambdas = np.log(np.where(lambdas > 0, lambdas, lambdas[lambdas > 0].min(initial=1) / 10))
    axis = [
        column("lambda", "Lambda", "number", lambdas),
        column("log_lambda", "Log lambda", "number", log_lambdas),
        column("active", "Active terms", "count", active),
    ]
    standardised = fit.betas * fit.path.deviations
    sizes = np.abs(standardised).sum(axis=0)
    entered = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
    terms = [
        column(f"term_{at}", fit.problem.title(at), "number", standardised[:, at]) for at in entered[:MOST_PATH_TERMS]
    ]
    title = "Standardised coefficients along the path"
    if len(entered) > len(terms):
        title += f": the largest {len(terms):,} of {len(entered):,}"
    lines = [Mark(kind="line", y=term.key) for term in terms[:MOST_LASSO_CURVES]]
    handle = Handle(label="Chosen", row=chosen, column="lambda", section="options", setting="chosen_lambda")
    guides = curve_guides(curve, log_lambdas)

    def chart(title: str, y_title: str, marks: list[Mark]) -> Chart:
        return Chart(
            title=title, x="log_lambda", y_title=y_title, marks=marks, guides=guides, handle=handle, top="active"
        )

    return [
        Page(
            tab="Path",
            chart=chart("Coefficient path", "Standardised coefficient", lines),
            tables=[Table(key="path", title=title, columns=axis + terms)],
        ),
        Page(
            tab="CV error",
            chart=chart(f"Error in {len(fit.fold_volumes)}-fold cross-validation", CV_TITLE, [CV_MARK]),
            tables=[Table(key="cv", title="Cross-validation", columns=axis + curve_columns(curve))],
        ),
    ]


def _lasso_notes(fit: PathFit, chosen: int) -> list[Note]:
    notes = []
    claim_free = fit.problem.titles(fit.problem.extremes(fit.problem.load) < 0)
    if claim_free:
        levels = listing(claim_free, MOST_NAMED)
        notes.append(info(f"These levels have no claims, so the penalty alone sets them: {levels}."))
    if not fit.converged[chosen]:
        notes.append(warning("The fit did not converge at this lambda. Try the default link, or a larger lambda."))
    return notes


def boosting_findings(
    path: BoostingPath, curve: Curve | None, chosen: int, linear: LinearPages, expected: Array
) -> Findings:
    """The boosting path and any cross-validation, and the model at the `chosen` checkpoint."""
    boosted, lasso = path.beside_lasso()
    pages = [_boosting_page(path.problem, boosted, lasso, chosen)]
    if curve is not None:
        title = "Cross-validated error by step"
        columns = [column("steps", "Steps", "count", path.steps), *curve_columns(curve)]
        at_minimum = curve_guides(curve, path.steps)[0]
        chart = Chart(title=title, x="steps", y_title=CV_TITLE, marks=[CV_MARK], guides=[at_minimum])
        pages.append(Page(tab="CV error", chart=chart, tables=[Table(key="steps", title=title, columns=columns)]))
    pages += [page.without_editing() for page in linear.relativities(expected)]
    pages.append(linear.coefficients(None))
    return Findings(metrics=[metric("steps", "Steps kept", "count", path.steps[chosen])], pages=pages)


def _boosting_page(problem: Problem, boosted: Array, lasso: Array, chosen: int) -> Page:
    """Both paths against the size of the coefficients, which is the one scale that they share."""
    sizes = np.abs(boosted).sum(axis=1)
    lasso_sizes = np.maximum.accumulate(np.abs(lasso).sum(axis=1))
    largest_first = np.argsort(-np.abs(boosted[-1]), kind="stable")
    drawn = min(np.count_nonzero(boosted[-1]), MOST_BOOSTING_CURVES)
    columns = [column("size", "Sum of absolute standardised coefficients", "number", sizes)]
    marks = []
    for at in largest_first[:drawn].tolist():
        at_same_size = np.interp(sizes, lasso_sizes, lasso[:, at], right=np.nan)
        columns.append(column(f"term_{at}", problem.title(at), "number", boosted[:, at]))
        columns.append(column(f"lasso_{at}", f"{problem.title(at)}, LASSO", "number", at_same_size))
        marks.append(Mark(kind="line", y=f"term_{at}", colour=at))
        marks.append(Mark(kind="dashed", y=f"lasso_{at}", colour=at))
    title = "Boosting path, with the LASSO's dashed"
    kept = Guide(label="Kept", x=sizes[chosen])
    chart = Chart(title=title, x="size", y_title="Standardised coefficient", marks=marks, guides=[kept])
    return Page(tab="Path", chart=chart, tables=[Table(key="path", title=title, columns=columns)])
