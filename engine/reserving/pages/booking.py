"""The pages on which ultimates are selected, and split into case reserves and IBNR."""

import numpy as np

from engine.core.arrays import Array
from engine.core.errors import listing
from engine.core.results import Chart, Column, Findings, Mark, Note, Page, Table, Tool, column, metric, ref, warning
from engine.data.triangle import Triangle
from engine.reserving.addresses import placed
from engine.reserving.close.booking import UPDATES, Blend, Candidate
from engine.reserving.pages.formulas import factor_formula, latest_ref, updated_formula
from engine.reserving.pages.grids import total_of

WEIGH = Tool(
    key="weigh",
    label="Use these…",
    about="Select one or more methods' cells for each origin.",
    least_rows=1,
    asks=("Weights, left to right (empty for equal)", "Reason"),
)
TYPE_ULTIMATE = Tool(
    key="typed",
    label="Type…",
    about="Type the ultimate of the selected origins.",
    least_rows=1,
    asks=("Ultimate", "Reason"),
)
BOOK_DEFAULT = Tool(
    key="default",
    label="Default",
    about="Go back to the chain ladder, or the average of the paid and reported ones.",
    least_rows=1,
)
TOOLS = [WEIGH, TYPE_ULTIMATE, BOOK_DEFAULT]
# The columns of the Methods table that are no method.
NOT_METHODS = ("origin", "selected", "reason")
METHOD_TITLES = {"chain_ladder": "Chain ladder", "bf": "BF", "benktander": "Benktander", "expected": "Loss ratio"}
SPLIT_TITLES = {"case": "Case reserves", "ibnr": "IBNR", "unpaid": "Unpaid"}
BOOKED_TITLES = {"case": "Booked case reserves", "ibnr": "Booked IBNR", "unpaid": "Booked unpaid"}


def methods_page(triangle: Triangle, blend: Blend) -> Page:
    """Every method's ultimates, shaded by their weights, and the ones selected."""
    selected = column("selected", "Selected", "money", blend.ultimates, blend.ultimates.sum())
    formulas = [_selected_formula(blend, row) for row in range(len(triangle.origins))]
    columns = [
        column("origin", "Origin", "text", triangle.origins),
        *(_method_column(candidate) for candidate in blend.candidates),
        selected.live([*formulas, total_of("selected", "methods")]).as_input(),
        column("reason", "Reason", "text", blend.reasons),
    ]
    crosses = [Mark(kind="crosses", y=candidate.key) for candidate in blend.candidates]
    chart = Chart(
        title="Ultimates by method", x="origin", y_title="Ultimate", marks=[Mark(kind="line", y="selected"), *crosses]
    )
    # Only the methods' columns are shaded.
    heat = np.pad(-blend.weights, ((0, 0), (1, 3))).tolist()
    table = Table(key="methods", title="Ultimates by method: the shaded ones are used", columns=columns, heat=heat)
    return Page(tab="Methods", chart=chart, tables=[placed(table, triangle)], tools=TOOLS)


def _method_column(candidate: Candidate) -> Column:
    title = f"{METHOD_TITLES[candidate.method]} {candidate.basis}".strip()
    known = np.isfinite(candidate.ultimates)
    formulas = [_method_formula(candidate, row) if is_known else None for row, is_known in enumerate(known)]
    total = total_of(candidate.key, "methods") if known.all() else None
    plain = column(candidate.key, title, "money", candidate.ultimates, candidate.ultimates.sum())
    return plain.live([*formulas, total])


def _method_formula(candidate: Candidate, row: int) -> str:
    maturity = candidate.maturity
    if candidate.method == "chain_ladder":
        return f"{latest_ref(maturity.triangle, row)}*{factor_formula(maturity, row)}"
    a_priori = ref("priors", "prior", row)
    if candidate.method == "expected":
        return a_priori
    return updated_formula(maturity, row, a_priori, UPDATES[candidate.method])


def _selected_formula(blend: Blend, row: int) -> str | None:
    """None where the ultimate is typed."""
    weighted = zip(blend.weights[row].tolist(), blend.candidates, strict=True)
    terms = [f"{weight!r}*{ref('methods', candidate.key, row)}" for weight, candidate in weighted if weight]
    return "+".join(terms) or None


def departure_notes(triangle: Triangle, blend: Blend, chosen_rows: set[int]) -> list[Note]:
    """Where the default is not the average of the chain ladders. The analyst's own choices need no warning."""
    origins_by_reason: dict[str, list[str]] = {}
    for row, reason in enumerate(blend.reasons):
        if reason and row not in chosen_rows:
            origins_by_reason.setdefault(reason, []).append(triangle.origins[row])
    return [warning(f"For origin {listing(origins)} {reason}.") for reason, origins in origins_by_reason.items()]


def split_findings(triangle: Triangle, split: dict[str, Array]) -> Findings:
    """The Booked tab and its totals, where there is a split."""
    if not split:
        return Findings()
    rows = range(len(triangle.origins))
    paid = [latest_ref(triangle.need("paid"), row) for row in rows]
    reported = [latest_ref(triangle.need("reported"), row) for row in rows]
    selected = [ref("methods", "selected", row) for row in rows]
    formulas = {
        "case": [f"{reported[row]}-{paid[row]}" for row in rows],
        "ibnr": [f"{selected[row]}-{reported[row]}" for row in rows],
        "unpaid": [f"{selected[row]}-{paid[row]}" for row in rows],
    }
    columns = [column("origin", "Origin", "text", triangle.origins)]
    metrics = []
    for key, title in SPLIT_TITLES.items():
        total = split[key].sum()
        total_formula = total_of(key, "booked")
        columns.append(column(key, title, "money", split[key], total).live([*formulas[key], total_formula]))
        metrics.append(metric(key, BOOKED_TITLES[key], "money", total, total_formula))
    chart = Chart(
        title="Unpaid, as case reserves and IBNR",
        x="origin",
        y_title="Amount",
        marks=[Mark(kind="bars", y="case"), Mark(kind="bars", y="ibnr")],
    )
    table = Table(key="booked", title=chart.title, columns=columns)
    return Findings(metrics=metrics, pages=[Page(tab="Booked", chart=chart, tables=[table])])
