"""The pages and formulas of the frequency-severity method."""

import numpy as np

from engine.core.results import Chart, Findings, Mark, Page, Table, column, ref
from engine.reserving.methods.development import Development
from engine.reserving.methods.frequency_severity import FrequencySeverityFit
from engine.reserving.pages.factors import chain_ladder, factor_pages
from engine.reserving.pages.formulas import latest_ref, to_ultimate_ref
from engine.reserving.pages.grids import cell_ref, grid_columns, with_formulas
from engine.reserving.pages.projection import triangle_pages
from engine.reserving.projection import Live

KEY = "frequency_severity"


def frequency_severity_findings(fit: FrequencySeverityFit) -> Findings:
    """Each origin's claims and average cost, then the factors and the completed cells of each triangle."""
    pages = [summary_page(fit)]
    for development in [fit.severity, *fit.counts]:
        pages += factor_pages(development)
    return Findings(pages=[*pages, *completed_pages(fit)])


def completed_pages(fit: FrequencySeverityFit) -> list[Page]:
    """The cumulative triangles of the severity and the counts."""
    return [_severity_page(fit), *(triangle_pages(chain_ladder(development))[0] for development in fit.counts)]


def frequency_severity_formulas(fit: FrequencySeverityFit) -> Live:
    """`FrequencySeverityFit.ultimates` and `.completed`, for the workbook."""
    reported_counts = fit.counts[0].triangle

    def cell(row: int, age: int) -> str:
        share_reported = f"IFERROR({cell_ref(reported_counts, row, age)}/{ref(KEY, 'by_count', row)},0)"
        return f"{ref(KEY, 'claims', row)}*{share_reported}*{cell_ref(fit.severity.triangle, row, age)}"

    return Live(ultimate=claims_times_severity, cell=cell)


def claims_times_severity(row: int) -> str:
    """The formula of an origin's ultimate."""
    return f"{ref(KEY, 'claims', row)}*{ref(KEY, 'severity', row)}"


def summary_page(fit: FrequencySeverityFit) -> Page:
    """Each origin's ultimate claims and their average cost."""
    rows = range(len(fit.amounts.origins))
    columns = [column("origin", "Origin", "text", fit.amounts.origins)]
    for development in fit.counts:
        triangle = development.triangle
        projected = column(f"by_{triangle.paired}", f"From {triangle.column.lower()}", "count", development.ultimates)
        columns.append(projected.live(_ultimate_formulas(development)))
    claims_formulas = []
    for row in rows:
        weighted = zip(fit.count_weights[:, row].tolist(), fit.counts, strict=True)
        terms = [f"{weight!r}*{ref(KEY, f'by_{counts.triangle.paired}', row)}" for weight, counts in weighted if weight]
        claims_formulas.append("+".join(terms) or None)
    columns += [
        column("claims", "Ultimate claims", "count", fit.ultimate_counts).live(claims_formulas),
        column("severity", "Ultimate severity", "money", fit.severity.ultimates).live(_ultimate_formulas(fit.severity)),
    ]
    marks = [Mark(kind="bars", y="claims", backdrop=True), Mark(kind="line", y="severity")]
    chart = Chart(title="Ultimate claims and their average cost", x="origin", y_title="Severity", marks=marks)
    return Page(tab="Counts and severity", chart=chart, tables=[Table(key=KEY, title=chart.title, columns=columns)])


def _ultimate_formulas(development: Development) -> list[str | None]:
    triangle = development.triangle
    factors = development.to_ultimate[triangle.latest_age]
    return [
        f"{latest_ref(triangle, row)}*{to_ultimate_ref(triangle, age)}" if np.isfinite(factors[row]) else None
        for row, age in enumerate(triangle.latest_age.tolist())
    ]


def _severity_page(fit: FrequencySeverityFit) -> Page:
    """The severity's triangle, whose known cells follow the amounts and the counts."""
    severity = fit.severity.triangle
    projection = chain_ladder(fit.severity)

    def formula(row: int, age: int) -> str:
        if severity.future[row, age] and projection.live:
            return projection.live.cell(row, age)
        return f"IFERROR({cell_ref(fit.amounts, row, age)}/{cell_ref(fit.counts[0].triangle, row, age)},0)"

    cells = fit.severity.completed
    columns = with_formulas(grid_columns(severity, cells, "money"), np.isfinite(cells), formula)
    page = triangle_pages(projection)[0]
    changes = {"columns": columns, "title": "Average cost of a reported claim (projected cells are shaded)"}
    return page.model_copy(update={"tables": [page.tables[0].model_copy(update=changes)]})
