"""The trade between simplicity and accuracy: tariffs of one term more each, judged by cross-validation.

Each fold's coefficients are one Newton step from the whole fit, with the fold's rows taken out of X'WX and the score
(Rad and Maleki 2020). Its deviance is then worked out exactly. The priors and the order stay those of the whole fit.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import solve_triangular

from engine.core.arrays import Array, tally
from engine.pricing.glm import quadratic
from engine.pricing.glm.cells import Load
from engine.pricing.glm.links import LINKS
from engine.pricing.glm.point import point_at
from engine.pricing.glm.problem import HELD_OUT_EDGE
from engine.pricing.tariff.automatic.effects import Effect
from engine.pricing.tariff.automatic.joint import Joint
from engine.pricing.tariff.automatic.many_levels import ManyLevels

Rung = Effect | ManyLevels
# The tariff stays flat unless it beats the flat rate by this many standard errors, a one-sided test at 5%...
CLEAR_GAIN = 1.645
# ...and its best term has this much evidence beyond the log of the number of predictors tried.
CLEAR_EVIDENCE = 2.5


@dataclass(frozen=True)
class Ladder:
    """Tariff k holds the user's terms and the first k `rungs`. The arrays have an entry for each tariff."""

    rungs: list[Rung]
    # Held-out deviance, and the standard error of its difference from the least, policy by policy.
    deviance: Array
    error: Array
    freedom: Array
    # Whether anything beats the first tariff by more than chance would.
    is_credible: bool

    @property
    def minimum(self) -> int:
        """The tariff with the least deviance."""
        return int(self.deviance.argmin())

    @property
    def one_se(self) -> int:
        """The simplest tariff within one standard error of the least deviance."""
        return int(np.argmax(self.deviance - self.error <= self.deviance.min()))

    @property
    def choice(self) -> int:
        """The one-standard-error tariff, or the simplest where nothing is credible."""
        return self.one_se if self.is_credible else 0


def in_order(joint: Joint) -> list[Rung]:
    """The terms that the search is free to leave out, with most evidence first. A table follows its predictors."""
    candidates: list[Rung] = [*joint.active, *(factor for factor in joint.many if factor.is_active)]
    mains = {effect.predictors[0]: effect for effect in joint.effects if effect.scale is not None}
    rungs: list[Rung] = []
    for candidate in sorted(candidates, key=lambda rung: -rung.evidence):
        needed: list[Rung] = [mains[name] for name in candidate.predictors if name in mains]
        for rung in (*needed, candidate):
            if not is_kept(rung) and not any(rung is other for other in rungs):
                rungs.append(rung)
    return rungs


def is_kept(rung: Rung) -> bool:
    """Whether it is in every tariff, as the user asked for it."""
    return rung.is_required or (isinstance(rung, Effect) and rung.is_given)


def always_kept(joint: Joint) -> list[Rung]:
    """The terms of the simplest tariff."""
    rungs: list[Rung] = [*joint.effects, *joint.many]
    return [rung for rung in rungs if is_kept(rung)]


def climb(joint: Joint, rungs: list[Rung], folds: Array) -> Ladder:
    """Cross-validate each tariff of the ladder."""
    problem = joint.problem
    family = problem.family
    portfolio = problem.cells.portfolio
    policy_count = int(joint.policies.max()) + 1
    by_fold = problem.progress.map(
        lambda fold: _held_out_losses(joint, rungs, folds == fold), range(int(folds.max()) + 1), "Fold"
    )
    losses = np.empty((len(rungs) + 1, len(folds)))
    for fold, its_losses in enumerate(by_fold):
        losses[:, folds == fold] = its_losses
    deviance = 2 * losses.sum(axis=1) + family.deviance_constant(*family.observed(portfolio))
    best = losses[deviance.argmin()]
    gaps = (tally(joint.policies, 2 * (by_row - best), policy_count) for by_row in losses)
    error = np.array([by_policy.std() * np.sqrt(policy_count) for by_policy in gaps])

    column_freedoms = joint.freedoms()

    def freedom(rung: Rung) -> float:
        if isinstance(rung, ManyLevels):
            return float((rung.information / (rung.information + rung.strength)).sum())
        return float(column_freedoms[joint.span(rung)].sum())

    first_freedom = 1 + sum(map(freedom, always_kept(joint)))
    tried = max(len(problem.cells.predictors), 1)
    has_evidence = max((rung.evidence for rung in rungs), default=0) > np.log(tried) + CLEAR_EVIDENCE
    return Ladder(
        rungs=rungs,
        deviance=deviance,
        error=error,
        freedom=np.cumsum([first_freedom, *map(freedom, rungs)]),
        is_credible=bool(has_evidence and deviance[0] - deviance.min() > CLEAR_GAIN * error[0]),
    )


def _held_out_losses(joint: Joint, rungs: list[Rung], held: Array) -> Array:
    """For each tariff, the loss of each `held` row under a fit to the others."""
    problem = joint.problem
    family = problem.family
    cells = problem.cells
    offset = np.zeros(cells.size) if cells.offset is None else cells.offset
    whole_eta = problem.design.times(joint.beta) + offset + sum(factor.by_cell() for factor in joint.many)
    held_load = cells.load(held)
    held_point = point_at(family, held_load, whole_eta.copy())
    held_cells = np.flatnonzero(held_load.weight)
    held_design = problem.design.take(held_cells)

    fixed = np.nan_to_num(problem.fixed())
    gram = joint.gram - held_design.gram(held_point.fisher[held_cells]).whole()
    residual = joint.point.residual - held_point.residual
    fisher = np.maximum(joint.point.fisher - held_point.fisher, 0)
    target = problem.design.transposed_times(residual) + gram @ (joint.beta - fixed)
    # The columns are in the ladder's order, so one factorisation serves every tariff.
    effects = [effect for effect in joint.effects if is_kept(effect)]
    columns = joint.columns([*effects, *(rung for rung in rungs if isinstance(rung, Effect))])
    factor = quadratic.cholesky((gram + joint.penalty())[np.ix_(columns, columns)])

    # A factor of many levels is an offset. Until it enters, the other terms take up what they can of it.
    many_etas = {}
    many_targets = {}
    for many in joint.many:
        many_etas[many.predictors] = many.by_cell(many.learned_from(residual, fisher))[held_cells]
        many_targets[many.predictors] = problem.design.transposed_times(fisher * many.by_cell())
    entered = {many.predictors for many in joint.many if many.is_required}

    y, weight = family.observed(cells.portfolio.bare.take(held))
    place_of_row = np.searchsorted(held_cells, cells.of_row[held])
    its_load = Load(held_load.weight[held_cells], held_load.actual[held_cells], held_load.volume[held_cells])
    losses = []
    for rung in (None, *rungs):
        if isinstance(rung, Effect):
            effects.append(rung)
        elif rung is not None:
            entered.add(rung.predictors)
        used = joint.columns(effects)
        its_target = target + sum(left for name, left in many_targets.items() if name not in entered)
        its_factor = factor[: len(used), : len(used)]
        beta = fixed.copy()
        beta[used] = solve_triangular(its_factor.T, solve_triangular(its_factor, its_target[used], lower=True))
        eta = held_design.times(beta) + offset[held_cells] + sum(many_etas[name] for name in sorted(entered))
        mean = LINKS[family.link].mean(_balanced(joint, its_load, eta))
        losses.append(family.loss(weight, weight * y, family.valid(mean, HELD_OUT_EDGE).take(place_of_row)))
    return np.array(losses)


def _balanced(joint: Joint, load: Load, eta: Array) -> Array:
    """Moved to the best overall level for some cells.

    One step from the whole fit misplaces the level of a much simpler tariff, and the ladder compares relativities.
    """
    for _ in range(3):
        point = point_at(joint.problem.family, load, eta.copy())
        eta = eta + np.clip(point.residual.sum() / point.fisher.sum(), -joint.unit, joint.unit)
    return eta
