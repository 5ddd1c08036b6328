"""The Munich chain ladder's page."""

from engine.core.arrays import ratio
from engine.core.results import Chart, Findings, Mark, Page, Table, column, metric
from engine.reserving.methods.munich import MunichFit


def munich_findings(origins: list[str], fit: MunichFit) -> Findings:
    """Paid over reported at ultimate, by Munich and by two separate chain ladders."""
    paid = fit.paid[:, -1]
    reported = fit.reported[:, -1]
    separate = ratio(fit.paid_parameters.development.ultimates, fit.reported_parameters.development.ultimates)
    columns = [
        column("origin", "Origin", "text", origins),
        column("paid", "Paid ultimate", "money", paid, paid.sum()),
        column("reported", "Reported ultimate", "money", reported, reported.sum()),
        column("munich", "Munich", "percent", ratio(paid, reported)),
        column("separate", "Separate chain ladders", "percent", separate),
    ]
    marks = [Mark(kind="line", y="munich"), Mark(kind="dashed", y="separate")]
    chart = Chart(title="Paid over reported at ultimate", x="origin", y_title="Paid / reported", marks=marks)
    table = Table(key="munich", title=chart.title, columns=columns)
    metrics = [
        metric("lambda_paid", "Correlation, paid", "factor", fit.paid_parameters.correlation),
        metric("lambda_reported", "Correlation, reported", "factor", fit.reported_parameters.correlation),
    ]
    return Findings(metrics=metrics, pages=[Page(tab="Paid and reported", chart=chart, tables=[table])])
