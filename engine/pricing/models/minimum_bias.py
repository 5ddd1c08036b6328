from dataclasses import replace
from typing import Literal

import numpy as np

from engine.core.arrays import Array
from engine.core.errors import InputError
from engine.core.model import option
from engine.core.results import Findings, column, info, metric, warning
from engine.pricing.glm.families import family_of
from engine.pricing.glm.links import LINKS
from engine.pricing.glm.scoring import LinearScorer
from engine.pricing.glm.shapes import TermOptions
from engine.pricing.glm.structure import Structure
from engine.pricing.model import Expected, Fit, PortfolioModel, Task
from engine.pricing.models.glm import shrinkage_notes
from engine.pricing.pages.linear import LinearPages

MOST_ROUNDS = 20_000


class MinimumBias(PortfolioModel):
    """Bailey's method: each factor in turn is set to balance its levels. Numbers are cut into bands.

    Use it to reproduce a tariff built the classical way. The multiplicative form equals the Poisson GLM.

    Relativities shows each level against the base. Coefficients sets them beside the GLM's.
    """

    title = "Minimum bias"
    complexity = ("bands", (2, 3, 5, 8, 12, 20))

    method: Literal["multiplicative", "additive", "chi_square"] | None = option(
        None,
        "Method",
        "Multiplicative equals the Poisson GLM. Automatic is that, unless the response can be negative.",
        advanced=False,
    )
    bands: int = option(8, "Bands", "For each numeric predictor.", ge=2, le=100)

    def prepare(self) -> None:
        from engine.pricing.glm import (
            kernels,
            plain,  # noqa: F401
        )

        kernels.load()

    def fit(self, task: Task) -> Fit:
        from engine.pricing.glm.plain import fit_plain
        from engine.pricing.glm.problem import pose
        from engine.pricing.glm.shrinkage import Shrunk, balanced, shrink, shrink_levels

        portfolio, additive = task.portfolio, self.method == "additive"
        if self.method is None:
            return self.but(method="additive" if portfolio.response.min() < 0 else "multiplicative").fit(task)
        if not additive and portfolio.response.min() < 0:
            raise InputError("A multiplicative method needs a response of zero or more. Choose additive.", "method")
        terms = {
            own.name: TermOptions(shape="bands", size=self.bands)
            for own in portfolio.predictors
            if own.values is not None
        }
        structure = Structure(terms, base_levels=task.recipe.data.base_levels)
        problem = pose(portfolio, family_of("gaussian" if additive else "poisson"), structure, task.progress)
        glm, weight, actual = fit_plain(problem), problem.load.weight, problem.load.actual
        # Code 0 is each factor's base.
        codes = [own.columns.take(own.codes) + 1 for own in problem.placed if own.columns is not None]
        effects = [np.zeros(own.width + 1) for own in problem.placed]
        overall = actual.sum() / weight.sum()
        level = overall if additive else np.log(overall)
        eta = np.full(len(weight), level)
        # Where the factors together separate claims from none, balancing never ends, and prices fall towards zero.
        separated = glm.is_separated
        rounds = 0
        while rounds < MOST_ROUNDS and not separated:
            rounds += 1
            task.progress.check()
            moved = 0.0
            for own, effect in zip(codes, effects, strict=True):
                step = np.maximum(
                    self._step(own, len(effect), weight, actual, eta), -np.inf if additive else -30 - effect
                )
                effect += step
                eta += step[own]
                moved = max(moved, np.abs(step).max())
            if moved < 1e-12 * (np.abs(actual).sum() / weight.sum() if additive else 1):
                break
        coefficients = np.concatenate(
            [[level + sum(own[0] for own in effects)], *(own[1:] - own[0] for own in effects)]
        )
        shrunk = Shrunk(coefficients)
        if separated:
            shrunk = shrink(glm)
        elif glm.extreme.any():
            shrunk = balanced(problem, shrink_levels(problem, coefficients, glm.extreme))
        coefficients = shrunk.beta
        # Laplace's rule: even n yes answers out of n make the next no surer than this.
        surest = (len(portfolio) + 1) / (len(portfolio) + 2)
        ceiling = float(LINKS[problem.family.link].linear(surest)) if task.family.is_binary else None
        scorer = LinearScorer(terms=[part.term for part in problem.parts], coefficients=coefficients, ceiling=ceiling)

        def describe(expected: Expected) -> Findings:
            pages = LinearPages(task, problem, coefficients)
            beside = np.where(glm.free, pages.read(glm.solution.beta), np.nan)
            table = pages.coefficients(
                None, column("glm", "Least squares" if additive else "Poisson GLM", "factor", beside)
            )
            notes = [info("Some factors repeat others, so only their product is determined.")] * bool(glm.aliased.any())
            notes += shrinkage_notes(glm, shrunk)
            if separated:
                notes.append(
                    warning(
                        "The factors together separate the rows with claims from some without, so they cannot "
                        "balance. These are the Poisson GLM's prices under a light ridge. Use fewer bands or factors."
                    )
                )
            if task.family.is_binary and np.isclose(expected().max(), surest):
                notes.append(warning(f"Some probabilities come out too high, and are held at {surest:.4f}. Use a GLM."))
            notes += [warning("The factors did not converge. Remove one that nearly repeats another.")] * (
                rounds == MOST_ROUNDS
            )
            return Findings(
                metrics=[metric("rounds", "Rounds", "count", rounds)],
                pages=[*pages.relativities(expected()), table],
                notes=notes,
            )

        return Fit(scorer, replace(task.family, link=problem.family.link), describe)

    def _step(self, codes: Array, size: int, weight: Array, actual: Array, eta: Array) -> Array:
        """What to add to each level's effect, with the other factors held still."""
        if self.method == "additive":
            return np.asarray(np.bincount(codes, actual - weight * eta, size) / np.bincount(codes, weight, size))
        expected = weight * np.exp(eta)
        wanted = actual if self.method == "multiplicative" else actual**2 / expected
        balance = np.log(np.maximum(np.bincount(codes, wanted, size) / np.bincount(codes, expected, size), 1e-300))
        return np.asarray(balance if self.method == "multiplicative" else balance / 2)
