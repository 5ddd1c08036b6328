"""The case outstanding method: case reserves run down, and each step pays a share of those that it starts with.

Friedland (2010), Estimating Unpaid Claims Using Basic Techniques, chapter 12. With O the case reserves and P paid:

    paid ratio   a[k] = the average of (P[i, k+1] - P[i, k]) / O[i, k]
    case ratio   b[k] = the average of O[i, k+1] / O[i, k]
    projection   P[i, k+1] = P[i, k] + a[k] * O[i, k],  and  O[i, k+1] = b[k] * O[i, k]
"""

from dataclasses import dataclass

import numpy as np

from engine.core.arrays import Array, ratio
from engine.core.errors import InputError
from engine.data.triangle import Triangle
from engine.reserving.methods.development import AGE, ORIGIN, count_from_end, sum_where


@dataclass(frozen=True)
class CaseRunOff:
    """The ratios by step, and both triangles completed."""

    paid_ratios: Array
    case_ratios: Array
    paid: Array
    case: Array


def case_run_off(paid: Triangle, reported: Triangle, simple: bool, last: int | None) -> CaseRunOff:
    """The averages are simple or weighted by case reserves, and over the `last` ratios if that is given."""
    paid_cells = paid.cumulative.copy()
    case = reported.cumulative - paid.cumulative
    opening = case[:, :-1]
    payments = np.diff(paid_cells, axis=AGE)
    used = (opening > 0) & ~np.isnan(case[:, 1:])
    if last:
        used &= count_from_end(used) <= last

    def average(amounts: Array) -> Array:
        if simple:
            return ratio(sum_where(used, ratio(amounts, opening)), used.sum(axis=ORIGIN))
        return ratio(sum_where(used, amounts), sum_where(used, opening))

    _check_seen(paid, case)
    # Where no origin has held a case reserve at an age, one is carried forward as it stands.
    paid_ratios = np.nan_to_num(average(payments), nan=0)
    case_ratios = np.nan_to_num(average(case[:, 1:]), nan=1)
    for step in range(len(paid.ages) - 1):
        rows = paid.latest_age <= step
        paid_cells[rows, step + 1] = paid_cells[rows, step] + paid_ratios[step] * case[rows, step]
        case[rows, step + 1] = case_ratios[step] * case[rows, step]
    return CaseRunOff(paid_ratios=paid_ratios, case_ratios=case_ratios, paid=paid_cells, case=case)


def _check_seen(paid: Triangle, case: Array) -> None:
    if not (case[:, :-1] > 0).any():
        raise InputError(
            "Reported is never above paid, so there are no case reserves to run off. Use the chain ladder."
        )
    unknown = np.isnan(case[np.arange(len(case)), paid.latest_age])
    if unknown.any():
        origin = paid.origins[int(unknown.argmax())]
        raise InputError(f"Origin {origin} has no reported amount beside its latest paid one. Add it.", "reported")
