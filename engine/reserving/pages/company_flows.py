"""When the company's reserve is to be paid, gross and net, and its present value."""

from dataclasses import dataclass, replace

import numpy as np

from engine.core.arrays import Array, ratio
from engine.core.results import Column, Findings, Mark, Page, metric, ref, warning
from engine.reserving.close.company import Company, Line
from engine.reserving.methods.cash_flows import CashFlows
from engine.reserving.pages.cash_flows import NOT_CASH, cash_flow_page, flows_page
from engine.reserving.pages.grids import total_of
from engine.reserving.pages.links import Links
from engine.reserving.pages.reinsurance import BY_LINE as NET_LINES
from engine.reserving.pages.run_off_formulas import run_off_formula
from engine.reserving.pages.totals import coverage, linked_column
from engine.reserving.projection import Live

COMPANY = "Company"
FLOWS = "company_flows"


@dataclass(frozen=True)
class CompanyFlows:
    """The page and its totals, and the discounted column for the table of lines if any line has a rate."""

    findings: Findings
    columns: list[Column]


def line_cash_flow_page(line: Line, spot_rates: tuple[float, ...]) -> Page:
    """Every period is listed, as an edit in the workbook may bring payments into one that has none."""
    payments = line.payments
    if payments.triangle.paired and line.projection.live:
        cell = run_off_formula(payments.triangle, line.projection.cover)
        payments = replace(payments, live=Live(ultimate=line.projection.live.ultimate, cell=cell))
    return cash_flow_page(payments, line.flows, spot_rates)


def company_flows(company: Company, links: Links, net_unpaid: Array | None) -> CompanyFlows:
    """The lines' flows added period by period.

    Each is discounted at its own line's rates. A line's net flows are its gross ones times its net over gross unpaid.
    """
    longest = max(company.lines, key=lambda line: len(line.flows.amounts))
    gross = np.zeros((len(company.lines), len(longest.flows.amounts)))
    discounted = np.zeros_like(gross)
    for row, (line, method) in enumerate(zip(company.lines, company.methods, strict=True)):
        amounts = line.flows.amounts
        gross[row, : len(amounts)] = amounts
        discounted[row, : len(amounts)] = amounts * line.flows.discount_factors(method.discount or (0,))
    has_rates = any(method.discount for method in company.methods)

    def added(key: str, title: str, flows: Array, is_discounted: bool, is_net: bool) -> Column:
        formulas = _period_formulas(company, gross.shape[1], links, is_discounted, is_net)
        return linked_column(key, title, flows.sum(axis=0), formulas, links, FLOWS)

    further = []
    if has_rates:
        further.append(added("discounted", "Discounted", discounted, is_discounted=True, is_net=False))
    if net_unpaid is not None:
        kept = np.nan_to_num(ratio(net_unpaid, gross.sum(axis=1)))[:, None]
        further.append(added("net", "Net", gross * kept, is_discounted=False, is_net=True))
        if has_rates:
            further.append(
                added("net_discounted", "Net, discounted", discounted * kept, is_discounted=True, is_net=True)
            )

    in_all = CashFlows(amounts=gross.sum(axis=0), years=longest.flows.years)
    formulas = _period_formulas(company, gross.shape[1], links, is_discounted=False, is_net=False)
    triangle = longest.payments.triangle
    page = _with_columns(flows_page(FLOWS, triangle, in_all, (), formulas), further)
    if not has_rates:
        return CompanyFlows(Findings(pages=[page]), columns=[])

    titles = {"discounted": f"{triangle.reserve_title}, discounted", "net_discounted": "Net unpaid, discounted"}
    metrics = []
    for figures in further:
        if figures.key in titles:
            title = titles[figures.key] + coverage(company.outcomes)
            formula = links.formula(total_of(figures.key, FLOWS))
            metrics.append(metric(f"{figures.key}_reserve", title, "money", figures.total, formula))
    notes = [] if triangle.basis == "paid" else [warning(NOT_CASH)]
    by_line = _discounted_by_line(company, discounted.sum(axis=1), links)
    return CompanyFlows(Findings(metrics=metrics, pages=[page], notes=notes), columns=[by_line])


def _period_formulas(company: Company, periods: int, links: Links, is_discounted: bool, is_net: bool) -> list[str]:
    if not links.is_live:
        return []
    cells: list[list[str]] = [[] for _ in range(periods)]
    for row, (line, method) in enumerate(zip(company.lines, company.methods, strict=True)):
        key = "discounted" if is_discounted and method.discount else "flow"
        for period in range(len(line.flows.amounts)):
            cell = str(links.into(line.projection, ref("cash_flows", key, period)))
            if is_net:
                cell += f"*IFERROR({ref(NET_LINES, 'net_unpaid', row)}/{ref(NET_LINES, 'gross', row)},0)"
            cells[period].append(cell)
    return ["+".join(of_period) for of_period in cells]


def _with_columns(page: Page, further: list[Column]) -> Page:
    assert page.chart is not None
    table = page.tables[0]
    table = table.model_copy(update={"columns": [*table.columns, *further]})
    marks = [*page.chart.marks, *(Mark(kind="bars", y=amounts.key) for amounts in further)]
    chart = page.chart.model_copy(update={"marks": marks})
    return Page(tab=COMPANY, name="Cash flows", chart=chart, tables=[table])


def _discounted_by_line(company: Company, present_values: Array, links: Links) -> Column:
    formulas = [
        links.into(line.projection, total_of("discounted" if method.discount else "flow", "cash_flows"))
        for line, method in zip(company.lines, company.methods, strict=True)
    ]
    return linked_column("discounted", "Discounted", present_values, formulas, links)
