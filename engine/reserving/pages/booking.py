"""The pages on which ultimates are selected, and split into case reserves and IBNR."""

from dataclasses import dataclass

import numpy as np

from engine.core.arrays import Array
from engine.core.results import Chart, Findings, Mark, Page, Table, Tool, column, metric, ref
from engine.data.triangle import Triangle
from engine.reserving.addresses import placed
from engine.reserving.pages.formulas import latest_ref
from engine.reserving.pages.grids import total_of

TOOLS = [
    Tool(
        key="weigh",
        label="Use these…",
        about="Select one or more methods' cells for each origin.",
        least_rows=1,
        asks=("Weights, left to right (empty for equal)", "Reason"),
    ),
    Tool(
        key="typed",
        label="Type…",
        about="Type the ultimate of the selected origins.",
        least_rows=1,
        asks=("Ultimate", "Reason"),
    ),
    Tool(
        key="default",
        label="Default",
        about="Go back to the chain ladder, or the average of the paid and reported ones.",
        least_rows=1,
    ),
]
# The columns of the Methods table that are no method.
NOT_METHODS = ("origin", "selected", "reason")
SPLIT_TITLES = {"case": "Case reserves", "ibnr": "IBNR", "unpaid": "Unpaid"}


@dataclass(frozen=True)
class Candidate:
    """One method's ultimates, with NaN where it has none."""

    key: str
    title: str
    ultimates: Array
    formulas: list[str]


def methods_page(
    triangle: Triangle, candidates: list[Candidate], weights: Array, selected: Array, reasons: list[str | None]
) -> Page:
    """`weights` has a row for each origin, which is all zero where the ultimate is typed."""
    blends = [
        "+".join(
            f"{float(row_weights[at])!r}*{ref('methods', candidates[at].key, row)}" for at in row_weights.nonzero()[0]
        )
        for row, row_weights in enumerate(weights)
    ]
    columns = [column("origin", "Origin", "text", triangle.origins)]
    for candidate in candidates:
        known = np.isfinite(candidate.ultimates)
        formulas = [formula if defined else None for formula, defined in zip(candidate.formulas, known, strict=True)]
        total = total_of(candidate.key, "methods") if known.all() else None
        plain = column(candidate.key, candidate.title, "money", candidate.ultimates, candidate.ultimates.sum())
        columns.append(plain.live([*formulas, total]))
    columns += [
        column("selected", "Selected", "money", selected, selected.sum())
        .live([*(blend or None for blend in blends), total_of("selected", "methods")])
        .as_input(),
        column("reason", "Reason", "text", reasons),
    ]
    marks = [Mark(kind="line", y="selected"), *(Mark(kind="crosses", y=candidate.key) for candidate in candidates)]
    chart = Chart(title="Ultimates by method", x="origin", y_title="Ultimate", marks=marks)
    heat = np.pad(-weights, ((0, 0), (1, 3))).tolist()
    table = Table(key="methods", title="Ultimates by method: the shaded ones are used", columns=columns, heat=heat)
    return Page(tab="Methods", chart=chart, tables=[placed(table, triangle)], tools=TOOLS)


def split_of(triangle: Triangle, ultimates: Array) -> dict[str, Array]:
    """Unpaid as case reserves and IBNR, where both paid and reported are known."""
    if triangle.cells_of("paid") is None or triangle.cells_of("reported") is None:
        return {}
    paid = triangle.need("paid").latest
    reported = triangle.need("reported").latest
    return {"case": reported - paid, "ibnr": ultimates - reported, "unpaid": ultimates - paid}


def split_findings(triangle: Triangle, split: dict[str, Array]) -> Findings:
    if not split:
        return Findings()
    rows = range(len(triangle.origins))
    paid = [latest_ref(triangle.need("paid"), row) for row in rows]
    reported = [latest_ref(triangle.need("reported"), row) for row in rows]
    selected = [ref("methods", "selected", row) for row in rows]
    differences = {"case": (reported, paid), "ibnr": (selected, reported), "unpaid": (selected, paid)}
    columns = [column("origin", "Origin", "text", triangle.origins)]
    metrics = []
    for key, title in SPLIT_TITLES.items():
        formulas = [*map("{}-{}".format, *differences[key]), total_of(key, "booked")]
        columns.append(column(key, title, "money", split[key], split[key].sum()).live(formulas))
        metrics.append(metric(key, booked_title(key), "money", split[key].sum(), total_of(key, "booked")))
    chart = Chart(
        title="Unpaid, as case reserves and IBNR",
        x="origin",
        y_title="Amount",
        marks=[Mark(kind="bars", y="case"), Mark(kind="bars", y="ibnr")],
    )
    table = Table(key="booked", title=chart.title, columns=columns)
    return Findings(metrics=metrics, pages=[Page(tab="Booked", chart=chart, tables=[table])])


def booked_title(key: str) -> str:
    title = SPLIT_TITLES[key]
    return f"Booked {title if title.isupper() else title.lower()}"
