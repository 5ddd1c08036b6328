"""The Cash flows tab: the reserve by calendar period, and discounted."""

import numpy as np

from engine.core.results import Chart, Findings, Mark, Page, Table, column, metric, warning
from engine.data.calendar import last_day
from engine.reserving.methods.cash_flows import cash_flows
from engine.reserving.methods.estimate import Estimate


def cash_flow_findings(estimate: Estimate, spot_rates: tuple[float, ...]) -> Findings:
    """Nothing, where nothing is still to develop."""
    flows = cash_flows(estimate)
    amounts = flows.amounts
    if not len(amounts):
        return Findings()
    triangle = estimate.triangle
    title = triangle.reserve_title
    periods = np.arange(1, len(amounts) + 1)
    columns = [column("period", f"Period ahead, of {triangle.months_per_age:g} months", "text", map(str, periods))]
    if triangle.dated:
        end_months = triangle.valuation_month + periods * triangle.months_per_age
        columns.append(column("ending", "Ending", "text", [last_day(month).isoformat() for month in end_months]))
    columns.append(column("flow", title, "money", amounts, amounts.sum()))
    marks = [Mark(kind="bars", y="flow")]
    metrics = []
    notes = []
    if spot_rates:
        factors = flows.discount_factors(spot_rates)
        present_value = amounts @ factors
        columns.append(column("factor", "Discount factor", "factor", factors))
        columns.append(column("discounted", "Discounted", "money", amounts * factors, present_value))
        marks.append(Mark(kind="bars", y="discounted"))
        metrics.append(metric("discounted_reserve", f"{title}, discounted", "money", present_value))
        if triangle.basis != "paid":
            notes.append(warning("Only a paid triangle's development is cash. Set the basis to paid, if it is."))
    heading = "Cash flows" if triangle.basis == "paid" else "Development"
    chart = Chart(title=f"{heading} by calendar period", x="period", y_title=title, marks=marks)
    table = Table(key="cash_flows", title=chart.title, columns=columns)
    return Findings(metrics=metrics, pages=[Page(tab="Cash flows", chart=chart, tables=[table])], notes=notes)
