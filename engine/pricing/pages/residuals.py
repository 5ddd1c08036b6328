"""A GLM's residual plots."""

from engine.core.results import Chart, Findings, Mark, Page, Table, column
from engine.pricing.glm.plain import GlmFit
from engine.pricing.glm.residuals import BinnedResiduals, QuantilePlot, binned_residuals, quantile_plot

# 95% of standard normal residuals lie within this.
LIMIT = 1.96


def residuals(fit: GlmFit, seed: int) -> Findings:
    """The binned and QQ plots. A perfect fit has neither."""
    if not fit.dispersion > 0:
        return Findings()
    return Findings(pages=[_binned_page(binned_residuals(fit)), _qq_page(quantile_plot(fit, seed))])


def _binned_page(binned: BinnedResiduals) -> Page:
    bins = len(binned.residual)
    columns = [
        column("fitted", "Mean fitted value", "number", binned.mean_fitted),
        column("residual", "Residual, in standard errors", "number", binned.residual),
        column("upper", "95% should lie between", "number", [LIMIT] * bins).hidden(),
        column("lower", "Lower limit", "number", [-LIMIT] * bins).hidden(),
    ]
    marks = [
        Mark(kind="points", y="residual"),
        Mark(kind="dashed", y="upper", colour=1),
        Mark(kind="dashed", y="lower", colour=1),
    ]
    chart = Chart(title="Binned residuals", x="fitted", y_title="Actual less expected, in standard errors", marks=marks)
    table = Table(key="binned_residuals", title=chart.title, columns=columns)
    return Page(tab="Residuals", name="Binned", chart=chart, tables=[table])


def _qq_page(plot: QuantilePlot) -> Page:
    kind = "Quantile" if plot.are_quantile_residuals else "Deviance"
    columns = [
        column("normal", "Normal quantile", "number", plot.normal),
        column("residual", f"{kind} residual", "number", plot.residual),
        column("line", "If the family is right", "number", plot.normal).hidden(),
    ]
    title = f"QQ plot of {kind.lower()} residuals, on {plot.rows:,} rows"
    marks = [Mark(kind="points", y="residual"), Mark(kind="dashed", y="line")]
    chart = Chart(title=title, x="normal", y_title=f"{kind} residual", marks=marks)
    return Page(tab="Residuals", name="QQ", chart=chart, tables=[Table(key="qq", title=title, columns=columns)])
