"""Clark's fitted curve, beside the growth that was observed."""

from engine.core.results import Chart, Findings, Mark, Page, Table, column, metric
from engine.data.triangle import Triangle
from engine.reserving.methods.clark import ClarkFit


def curve_findings(triangle: Triangle, fit: ClarkFit, cape_cod: bool) -> Findings:
    """The Curve tab, and the parameters."""
    metrics = [
        metric("omega", "Omega", "number", fit.omega),
        metric("theta", "Theta", "number", fit.theta),
        metric("dispersion", "Dispersion", "number", fit.dispersion),
    ]
    if cape_cod:
        metrics.append(metric("loss_ratio", "Loss ratio", "number", fit.levels[0]))
    columns = [
        column("age", "Age in months", "number", triangle.months),
        column("curve", "Curve", "percent", fit.growth),
        column("observed", "Observed", "percent", fit.observed_growth(triangle.cumulative)),
    ]
    chart = Chart(
        title="Growth curve",
        x="age",
        y_title="Share of the uncut ultimate",
        marks=[Mark(kind="line", y="curve"), Mark(kind="points", y="observed")],
    )
    table = Table(key="growth", title=chart.title, columns=columns)
    return Findings(metrics=metrics, pages=[Page(tab="Curve", chart=chart, tables=[table])])
