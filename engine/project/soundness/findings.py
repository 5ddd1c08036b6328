"""Stored pages must be ones that the window and the exports can draw."""

from engine.core.results import Chart, ColumnChart, Findings, Table
from engine.project.soundness.faults import require
from engine.project.soundness.formulas import check_formula


def check_findings(findings: Findings) -> None:
    tables = {table.key: table for page in findings.pages for table in page.tables}
    formulas = {metric.formula for metric in findings.metrics}
    for page in findings.pages:
        require(page.tables, f"the tab {page.tab} has no table")
        for table in page.tables:
            _check_table(table)
            for column in table.columns:
                formulas.update(filter(None, column.formulas + column.choices))
        if page.chart:
            _check_chart(page.chart, page.tables[0])
        if totals := page.undrawn:
            lengths = {len(totals.volume), len(totals.actual), len(totals.expected)}
            require(lengths == {page.tables[0].rows}, f"the table '{page.tables[0].title}' is ragged")
        if page.column_chart:
            _check_column_chart(page.column_chart, page.tables[0])
    for formula in formulas:
        check_formula(formula, tables)


def _check_table(table: Table) -> None:
    fault = f"the table '{table.title}' is ragged"
    require(table.columns, fault)
    require(all(len(column.values) == table.rows for column in table.columns), fault)
    require(len(table.projected_from) in (0, table.rows), fault)
    require(all(len(row) == len(table.columns) for row in table.heat), fault)


def _check_column_chart(chart: ColumnChart, table: Table) -> None:
    fault = f"the chart of '{table.title}' does not match its table"
    require(0 <= chart.rows <= chart.line_row < table.rows, fault)
    for column in table.shown_columns[1:]:
        drawn = [*column.values[: chart.rows], column.values[chart.line_row]]
        require(not any(isinstance(value, str) for value in drawn), fault)


def _check_chart(chart: Chart, table: Table) -> None:
    fault = f"the chart '{chart.title}' does not match its table"
    measured = [key for mark in chart.marks for key in (mark.y, mark.below, mark.above, mark.heat) if key]
    labels = [chart.top, *(mark.text for mark in chart.marks)]
    if chart.handle:
        require(0 <= chart.handle.row < table.rows, fault)
        labels.append(chart.handle.column)
    if chart.edges:
        labels.append(chart.edges.column)
    require(all(map(table.has, [chart.x, *measured, *filter(None, labels)])), fault)
    require(all(mark.y and bool(mark.below) == bool(mark.above) for mark in chart.marks), fault)
    if table[chart.x].meaning != "text":
        measured.append(chart.x)
    for key in measured:
        require(not any(isinstance(value, str) for value in table[key].values), fault)
