"""The Cash flows tab: the reserve by calendar period, and discounted."""

from collections.abc import Sequence

import numpy as np

from engine.core.results import Chart, Column, Findings, Mark, Page, Table, column, metric, ref, warning
from engine.data.calendar import last_day
from engine.data.triangle import Triangle
from engine.reading.sheet import number_label
from engine.reserving.methods.cash_flows import CashFlows, cash_flows
from engine.reserving.pages.grids import cell_ref, grid_columns, total_of, with_formulas
from engine.reserving.projection import Projection

# The booked ultimates paid out, where the main triangle is not the paid one.
PAYMENTS = "payments"
# A formula names a cell of each origin, and Excel takes 8,192 letters.
MOST_LIVE_ORIGINS = 180
NOT_CASH = "Only a paid triangle's development is cash. Set the basis to paid, if it is."


def cash_flow_findings(projection: Projection, spot_rates: tuple[float, ...]) -> Findings:
    """Nothing, where nothing is still to develop."""
    flows = cash_flows(projection).trimmed()
    if not len(flows.amounts):
        return Findings()
    page = cash_flow_page(projection, flows, spot_rates)
    if not spot_rates:
        return Findings(pages=[page])
    title = f"{projection.triangle.reserve_title}, discounted"
    formula = total_of("discounted", "cash_flows") if projection.live else ""
    discounted = metric("discounted_reserve", title, "money", flows.present_value(spot_rates), formula)
    notes = []
    if projection.triangle.basis != "paid":
        notes.append(warning(NOT_CASH))
    return Findings(metrics=[discounted], pages=[page], notes=notes)


def cash_flow_page(projection: Projection, flows: CashFlows, spot_rates: tuple[float, ...]) -> Page:
    """One triangle's flows. They are read from its incremental table, or for a paired one from its payments."""
    triangle = projection.triangle
    formulas = _flow_formulas(projection, len(flows.amounts))
    page = flows_page("cash_flows", triangle, flows, spot_rates, formulas)
    if not triangle.paired:
        return page
    return page.model_copy(update={"tables": [*page.tables, _payments_table(projection)]})


def flows_page(
    key: str, triangle: Triangle, flows: CashFlows, spot_rates: tuple[float, ...], formulas: Sequence[str | None]
) -> Page:
    """Flows on a triangle's calendar. Without `formulas` for them, all is plain values."""
    title = triangle.reserve_title
    periods = np.arange(1, len(flows.amounts) + 1)
    columns = [column("period", f"Period ahead, of {triangle.months_per_age:g} months", "text", map(str, periods))]
    if triangle.dated:
        end_months = triangle.valuation_month + periods * triangle.months_per_age
        columns.append(column("ending", "Ending", "text", [last_day(month).isoformat() for month in end_months]))
    amounts = column("flow", title, "money", flows.amounts, flows.amounts.sum())
    columns.append(amounts.live([*formulas, total_of("flow", key)]))
    marks = [Mark(kind="bars", y="flow")]
    if spot_rates:
        columns += _discount_columns(key, flows, spot_rates)
        marks.append(Mark(kind="bars", y="discounted"))
    heading = "Cash flows" if triangle.basis == "paid" else "Development"
    chart = Chart(title=f"{heading} by calendar period", x="period", y_title=title, marks=marks)
    page = Page(tab="Cash flows", chart=chart, tables=[Table(key=key, title=chart.title, columns=columns)])
    return page if formulas else page.without_formulas()


def _discount_columns(key: str, flows: CashFlows, spot_rates: tuple[float, ...]) -> list[Column]:
    factors = flows.discount_factors(spot_rates)
    discounted = column("discounted", "Discounted", "money", flows.amounts * factors, flows.present_value(spot_rates))
    formulas = [f"{ref(key, 'flow', row)}*{ref(key, 'factor', row)}" for row in range(len(factors))]
    return [
        column("factor", "Discount factor", "factor", factors),
        discounted.live([*formulas, total_of("discounted", key)]),
    ]


def _flow_formulas(projection: Projection, periods: int) -> list[str]:
    """The last period takes what is left of the reserve, so that the flows add up to it after any edit."""
    triangle = projection.triangle
    if not projection.live or len(triangle.origins) > MOST_LIVE_ORIGINS:
        return []
    last_age = len(triangle.ages) - 1
    labels = [number_label(age) for age in triangle.ages]

    def increment(row: int, age: int) -> str:
        if not triangle.paired and age <= last_age:
            return ref(f"incremental{triangle.tag}", labels[age], row)
        return f"{cumulative(row, age)}-{cumulative(row, age - 1)}"

    def cumulative(row: int, age: int) -> str:
        if age > last_age:
            return ref("origins", "ultimate", row)
        return ref(PAYMENTS, labels[age], row) if triangle.paired else cell_ref(triangle, row, age)

    latest_ages = list(enumerate(triangle.latest_age.tolist()))
    formulas = []
    for ahead in range(1, periods):
        cells = [increment(row, age + ahead) for row, age in latest_ages if age + ahead <= last_age + 1]
        formulas.append("+".join(cells))
    left = f"{total_of('ultimate')}-SUM({','.join(cumulative(row, age) for row, age in latest_ages)})"
    if periods > 1:
        left += f"-SUM({ref('cash_flows', 'flow', 0, periods - 2)})"
    return [*formulas, left]


def _payments_table(projection: Projection) -> Table:
    triangle = projection.triangle
    columns = grid_columns(triangle, projection.completed, "money")
    if live := projection.live:

        def formula(row: int, age: int) -> str:
            return live.cell(row, age) if triangle.future[row, age] else cell_ref(triangle, row, age)

        columns = with_formulas(columns, ~np.isnan(projection.completed), formula)
    title = "The booked ultimates along the paid pattern (projected cells are shaded)"
    return Table(key=PAYMENTS, title=title, columns=columns, projected_from=(triangle.latest_age + 2).tolist())
