"""The menu entry of Bailey's minimum bias method."""

from dataclasses import replace
from typing import Literal

from engine.core.errors import InputError
from engine.core.model import option
from engine.pricing.glm.families import family_of
from engine.pricing.glm.links import LINKS
from engine.pricing.glm.scoring import LinearScorer
from engine.pricing.glm.shapes import TermOptions
from engine.pricing.glm.structure import Structure
from engine.pricing.linear_model import load_solver
from engine.pricing.model import Fit, PortfolioModel, Task


class MinimumBias(PortfolioModel):
    """Bailey's method: each factor in turn is set to balance its levels. Numbers are cut into bands.

    Use it to reproduce a tariff built the classical way. The multiplicative form equals the Poisson GLM.

    Relativities shows each level against the base. Coefficients sets them beside the GLM's.
    """

    title = "Minimum bias"
    starts_uncompiled = True
    roles = (*PortfolioModel.roles, "controls")
    complexity = ("bands", (2, 3, 5, 8, 12, 20))

    method: Literal["multiplicative", "additive", "chi_square"] | None = option(
        None,
        "Method",
        "Multiplicative equals the Poisson GLM. Automatic is that, unless the response can be negative.",
        advanced=False,
    )
    bands: int = option(8, "Bands", "For each numeric predictor.", ge=2, le=100)

    def prepare(self) -> None:
        load_solver()

    def fit(self, task: Task) -> Fit:
        from engine.pricing.glm.minimum_bias import fit_minimum_bias
        from engine.pricing.glm.problem import pose
        from engine.pricing.pages.minimum_bias import minimum_bias_findings

        portfolio = task.portfolio
        has_negatives = portfolio.response.min() < 0
        method = self.method
        if method is None:
            method = "additive" if has_negatives else "multiplicative"
        if has_negatives and method != "additive":
            raise InputError("A multiplicative method needs a response of zero or more. Choose additive.", "method")
        bands = TermOptions(shape="bands", size=self.bands)
        terms = {predictor.name: bands for predictor in portfolio.predictors if predictor.values is not None}
        structure = Structure(terms, base_levels=task.recipe.data.base_levels)
        family = family_of("gaussian" if method == "additive" else "poisson")
        problem = pose(portfolio, family, structure, task.progress)
        fit = fit_minimum_bias(problem, method)

        # Laplace's rule: even n yes answers out of n make the next no surer than this.
        surest = (len(portfolio) + 1) / (len(portfolio) + 2)
        ceiling = float(LINKS[family.link].linear(surest)) if task.family.is_binary else None
        scorer = LinearScorer(
            terms=[part.term for part in problem.parts], coefficients=fit.priced.beta, ceiling=ceiling
        )
        return Fit(
            scorer,
            replace(task.family, link=family.link),
            lambda expected: minimum_bias_findings(task, fit, expected(), surest),
        )
