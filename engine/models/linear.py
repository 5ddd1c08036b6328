"""What the plain and the penalised GLM share: the link, and the pages of coefficients."""

from statistics import NormalDist
from typing import TYPE_CHECKING

import numpy as np

from engine.arrays import Array
from engine.data.predictors import Predictor, banded
from engine.errors import InputError
from engine.glm.families import Family, FamilyName, family_of
from engine.glm.links import LINKS, LinkName
from engine.glm.terms import Levels
from engine.models.contract import PortfolioModel, Task, option
from engine.results import Chart, Column, Mark, Page, Table, column

if TYPE_CHECKING:
    from engine.glm.problem import Problem

INTERCEPT = "(Intercept)"
Z95 = NormalDist().inv_cdf(0.975)


class LinearModel(PortfolioModel):
    link: LinkName | None = option(
        None, "Link", "Log makes a multiplicative tariff. Left automatic, it follows the family.", advanced=False
    )

    def prepare(self) -> None:
        from engine.glm import kernels, path, plain  # noqa: F401

        kernels.load()

    def distribution(self, name: FamilyName, has_exposure: bool) -> Family:
        link = self.link or ("cloglog" if name == "binomial" and has_exposure else None)
        family = family_of(name, link, self.power)
        if not family.is_binary and family.link not in ("identity", "log"):
            raise InputError(f"The {link} link is for yes/no responses. Choose log or identity.", "link")
        if name == "negative_binomial" and has_exposure and family.link != "log":
            raise InputError("Negative binomial counts take exposure as a log offset. Choose the log link.", "link")
        return family


def column_names(problem: "Problem") -> list[tuple[str, str]]:
    return [(INTERCEPT, ""), *((term.predictor, label) for term in problem.design.terms for label in term.labels)]


def column_title(name: tuple[str, str]) -> str:
    return " ".join(filter(None, name))


def _effects(problem: "Problem", estimates: Array, errors: Array | None) -> tuple[str, list[Column]]:
    """Estimates as an actuary reads them, with their 95% intervals."""
    title = LINKS[problem.family.link].multiplier

    def read(values: Array) -> Array:
        with np.errstate(over="ignore"):
            return np.asarray(np.exp(values)) if title else values

    columns = [column("relativity", title or "Effect", "factor", read(estimates))]
    if errors is not None:
        columns.append(column("lower", "Lower 95%", "factor", read(estimates - Z95 * errors)))
        columns.append(column("upper", "Upper 95%", "factor", read(estimates + Z95 * errors)))
    return title or "Effect", columns


def coefficient_page(problem: "Problem", estimates: Array, errors: Array | None, *more: Column) -> Page:
    names = column_names(problem)
    columns = [
        column("term", "Term", "text", [term for term, _ in names]),
        column("level", "Level", "text", [level or None for _, level in names]),
        column("estimate", "Estimate", "number", estimates),
        column("std_error", "Standard error", "number", [None] * len(names) if errors is None else errors),
        *more,
    ]
    if LINKS[problem.family.link].multiplier:
        columns += _effects(problem, estimates, errors)[1]
    return Page(tab="Coefficients", tables=[Table(key="coefficients", title="Coefficients", columns=columns)])


def relativity_pages(task: Task, problem: "Problem", estimates: Array, covariance: Array | None) -> list[Page]:
    pages = []
    design, volume = problem.design, problem.load.weight if problem.family.is_binary else problem.load.volume
    for term, span, predictor in zip(design.terms, design.spans, problem.cells.predictors, strict=True):
        shown = banded(predictor, volume)
        volumes = shown.totals(volume)
        seen = volumes > 0
        errors = None
        if isinstance(term, Levels):
            at = term.columns_of(predictor)[seen]
            effects, against = np.append(estimates[span], 0)[at], f"level {term.base}"
            if covariance is not None:
                errors = np.sqrt(np.append(covariance.diagonal()[span], 0)[at])
        else:
            basis = term.basis(predictor)[predictor.codes]
            basis = np.column_stack([shown.totals(volume * part)[seen] / volumes[seen] for part in basis.T])
            basis -= term.basis(Predictor("", np.zeros(1), values=np.array([term.centre])))
            effects, against = basis @ estimates[span], f"its mean of {term.centre:,.4g}"
            if covariance is not None:
                errors = np.sqrt(np.abs((basis @ covariance[span, span] * basis).sum(axis=1)))
        title, columns = _effects(problem, effects, errors)
        mark = Mark(kind="points", y="relativity")
        if errors is not None:
            middle, lower, upper = (np.array(each.values, float) for each in columns)
            columns += [
                column("below", "Below", "factor", middle - lower).hidden(),
                column("above", "Above", "factor", upper - middle).hidden(),
            ]
            mark = Mark(kind="points", y="relativity", below="below", above="above")
        columns = [
            column("level", term.predictor, "text", np.array(shown.levels)[seen]),
            column("exposure", task.volume_title, "money", volumes[seen], volumes.sum()),
            *columns,
        ]
        heading = f"{title} of {term.predictor} against {against}"
        chart = Chart(
            title=heading + ("" if errors is None else ", with 95% intervals"),
            x="level",
            y_title=title,
            marks=[Mark(kind="bars", y="exposure", backdrop=True), mark],
        )
        table = Table(key=f"relativities:{term.predictor}", title=heading, columns=columns)
        pages.append(Page(tab="Relativities", name=term.predictor, chart=chart, tables=[table]))
    return pages
