"""The workbook's formulas for the methods that work from a pattern."""

from engine.core.results import ref
from engine.data.triangle import Triangle
from engine.reserving.methods.loss_ratios import Maturity
from engine.reserving.pages.grids import cell_ref


def latest_ref(triangle: Triangle, row: int) -> str:
    """An origin's latest amount."""
    return cell_ref(triangle, row, triangle.latest_age[row])


def factor_ref(triangle: Triangle, step: int) -> str:
    """A selected factor."""
    return ref(f"factors{triangle.tag}", "factor", step)


def to_ultimate_ref(triangle: Triangle, age: int) -> str:
    """The factor from an age to ultimate, which at the last age is the tail."""
    if age == len(triangle.ages) - 1:
        return ref(f"tail{triangle.tag}", "factor", 0)
    return ref(f"factors{triangle.tag}", "to_ultimate", age)


def factor_formula(maturity: Maturity, row: int) -> str:
    """An origin's entry in `Maturity.factors`."""
    whole_period = to_ultimate_ref(maturity.triangle, maturity.triangle.latest_age[row])
    if maturity.covered[row] == 1:
        return whole_period
    to_date = f"{whole_period}*{float(maturity.covered[row])!r}"
    return f"MAX({to_date},1)" if maturity.floored[row] else f"({to_date})"


def updated_formula(maturity: Maturity, row: int, a_priori: str, times: int) -> str:
    """An origin's entry in `Maturity.updated`."""
    ultimate = a_priori
    for _ in range(times):
        ultimate = f"({latest_ref(maturity.triangle, row)}+(1-1/{factor_formula(maturity, row)})*{ultimate})"
    return ultimate


def spread_formula(triangle: Triangle, row: int, age: int) -> str:
    """A cell of `completing.spread`."""
    latest = latest_ref(triangle, row)
    developed_now = f"IFERROR(1/{to_ultimate_ref(triangle, triangle.latest_age[row])},0)"
    developed_then = f"IFERROR(1/{to_ultimate_ref(triangle, age)},0)"
    reserve = f"({ref('origins', 'ultimate', row)}-{latest})"
    share_of_reserve = f"IFERROR(({developed_then}-{developed_now})/(1-{developed_now}),1)"
    return f"{latest}+{reserve}*{share_of_reserve}"
