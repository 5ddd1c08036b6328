"""The workbook's formulas for the methods that work from a pattern."""

from engine.core.results import ref
from engine.data.triangle import Triangle
from engine.reserving.methods.loss_ratios import Maturity
from engine.reserving.projection import cell_ref


def latest_ref(triangle: Triangle, row: int) -> str:
    return cell_ref(triangle, row, triangle.latest_age[row])


def to_ultimate_ref(triangle: Triangle, age: int) -> str:
    if age == len(triangle.ages) - 1:
        return ref(f"tail{triangle.tag}", "factor", 0)
    return ref(f"factors{triangle.tag}", "to_ultimate", age)


def factor_formula(maturity: Maturity, row: int) -> str:
    """An origin's entry in `Maturity.factors`."""
    whole = to_ultimate_ref(maturity.triangle, maturity.triangle.latest_age[row])
    if maturity.covered[row] == 1:
        return whole
    part = f"{whole}*{float(maturity.covered[row])!r}"
    return f"MAX({part},1)" if maturity.floored[row] else f"({part})"


def updated_formula(maturity: Maturity, row: int, a_priori: str, times: int) -> str:
    """An origin's entry in `Maturity.updated`."""
    ultimate = a_priori
    for _ in range(times):
        ultimate = f"({latest_ref(maturity.triangle, row)}+(1-1/{factor_formula(maturity, row)})*{ultimate})"
    return ultimate


def spread_formula(triangle: Triangle, row: int, age: int) -> str:
    """A cell of `projection.spread`."""
    latest = latest_ref(triangle, row)
    now = f"IFERROR(1/{to_ultimate_ref(triangle, triangle.latest_age[row])},0)"
    then = f"IFERROR(1/{to_ultimate_ref(triangle, age)},0)"
    return f"{latest}+({ref('origins', 'ultimate', row)}-{latest})*IFERROR(({then}-{now})/(1-{now}),1)"
