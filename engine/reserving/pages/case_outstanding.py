"""The pages of the case outstanding method."""

from engine.core.results import Chart, Findings, Mark, Page, Table, column
from engine.data.triangle import Triangle
from engine.reserving.methods.case_outstanding import CaseRunOff
from engine.reserving.pages.grids import grid_columns

TAB = "Run-off"


def run_off_findings(triangle: Triangle, fit: CaseRunOff) -> Findings:
    """The two ratios at each age, and the completed triangle of case reserves."""
    columns = [
        column("age", "From age", "number", triangle.ages[:-1]),
        column("paid_ratio", "Paid in the step", "factor", fit.paid_ratios),
        column("case_ratio", "Case reserves left", "factor", fit.case_ratios),
    ]
    chart = Chart(
        title="What becomes of the case reserves that each step starts with",
        x="age",
        y_title="Share of the opening case reserves",
        marks=[Mark(kind="line", y="paid_ratio"), Mark(kind="line", y="case_ratio")],
    )
    case = Table(
        key="case_run_off",
        title="Case reserves (projected cells are shaded)",
        columns=grid_columns(triangle, fit.case, "money"),
        # The age after the latest, counting the column of origins.
        projected_from=(triangle.latest_age + 2).tolist(),
    )
    ratios = Table(key="case_ratios", title=chart.title, columns=columns)
    return Findings(
        pages=[
            Page(tab=TAB, name="Ratios", chart=chart, tables=[ratios]),
            Page(tab=TAB, name="Case reserves", tables=[case]),
        ]
    )
