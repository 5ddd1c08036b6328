"""The Expected tab: each origin's loss ratio and a priori ultimate."""

import numpy as np

from engine.core.errors import listing
from engine.core.results import Note, Page, Table, Tool, column, info, ref
from engine.reserving.addresses import placed
from engine.reserving.methods.loss_ratios import APriori, Maturity
from engine.reserving.pages.formulas import factor_formula, latest_ref
from engine.reserving.pages.grids import total_of

# Excel takes a formula of 8,192 characters at most.
MOST_ORIGINS_IN_A_FORMULA = 120
TYPE_RATIO = Tool(
    key="loss_ratio",
    label="Type…",
    about="Type the loss ratio of the selected origins, for this segment alone.",
    least_rows=1,
    asks=("Loss ratio, as 0.7 or 70% (empty for the default)",),
)


def expected_page(a_priori: APriori, can_type: bool) -> Page:
    """`can_type` is whether the method takes a typed loss ratio."""
    triangle = a_priori.maturity.triangle
    rows = range(len(triangle.origins))
    loss_ratios = column("loss_ratio", "Expected loss ratio", "percent", a_priori.loss_ratios)
    ultimate_formulas = [f"{ref('priors', 'loss_ratio', row)}*{ref('origins', 'premium', row)}" for row in rows]
    columns = [
        column("origin", "Origin", "text", triangle.origins),
        loss_ratios.live(_loss_ratio_formulas(a_priori)).as_input(),
        column("prior", "Expected ultimate", "money", a_priori.ultimates).live(ultimate_formulas),
        column("source", "Source", "text", np.where(a_priori.from_cape_cod, "Cape Cod", "Typed")),
    ]
    table = placed(Table(key="priors", title="Expected losses", columns=columns), triangle)
    return Page(tab="Expected", tables=[table], tools=[])


def untyped_notes(a_priori: APriori) -> list[Note]:
    """Which origins fell back on the Cape Cod's loss ratio, in a method that takes a typed one."""
    if a_priori.from_cape_cod.all():
        return [info("No loss ratio was given, so the Cape Cod's is used.")]
    if a_priori.from_cape_cod.any():
        origins = np.array(a_priori.maturity.triangle.origins)[a_priori.from_cape_cod]
        return [info(f"No loss ratio was given for origin {listing(origins)}, so the Cape Cod's is used.")]
    return []


def _loss_ratio_formulas(a_priori: APriori) -> list[str | None]:
    """The origins that share a ratio take it from the first of them, so that it is changed in one cell."""
    loss_ratios = a_priori.loss_ratios
    formulas: list[str | None] = [None] * len(loss_ratios)
    if a_priori.from_cape_cod.any():
        first, *others = np.flatnonzero(a_priori.from_cape_cod).tolist()
        if len(loss_ratios) <= MOST_ORIGINS_IN_A_FORMULA:
            formulas[first] = _cape_cod_formula(a_priori.maturity)
    elif (loss_ratios == loss_ratios[0]).all():
        first, *others = range(len(loss_ratios))
    else:
        return formulas
    for row in others:
        formulas[row] = ref("priors", "loss_ratio", first)
    return formulas


def _cape_cod_formula(maturity: Maturity) -> str:
    """`Maturity.cape_cod_ratio`, for the workbook."""
    triangle = maturity.triangle
    rows = range(len(triangle.origins))
    used_up_premium = "+".join(f"{ref('origins', 'premium', row)}/{factor_formula(maturity, row)}" for row in rows)
    # The Reserves table holds the main triangle's latest amounts alone.
    latest = "+".join(latest_ref(triangle, row) for row in rows) if triangle.paired else total_of("latest")
    return f"({latest})/({used_up_premium})"
