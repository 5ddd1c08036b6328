"""What Mack's method adds to the chain ladder's pages."""

from engine.core.results import Findings, Page, Table, column, metric
from engine.data.triangle import Triangle
from engine.reserving.methods.mack import MackErrors, OneYearErrors


def error_findings(errors: MackErrors) -> Findings:
    """The two parts of the total's standard error."""
    process = metric("process_se", "Process error", "money", float(errors.process))
    parameter = metric("parameter_se", "Parameter error", "money", float(errors.parameter))
    return Findings(metrics=[process, parameter])


def one_year_findings(triangle: Triangle, one_year: OneYearErrors, to_ultimate: MackErrors) -> Findings:
    """The standard errors over one year, beside those to ultimate."""
    columns = [
        column("origin", "Origin", "text", triangle.origins),
        column("one_year_se", "Over one year", "money", one_year.by_origin, one_year.total),
        column("reserve_se", "To ultimate", "money", to_ultimate.by_origin, float(to_ultimate.total)),
    ]
    table = Table(key="one_year", title="Standard errors. The one-year error leaves out any tail", columns=columns)
    return Findings(
        metrics=[metric("one_year_se", "One-year standard error", "money", one_year.total)],
        pages=[Page(tab="One year", tables=[table])],
    )
