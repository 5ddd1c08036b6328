"""What the reserving GLM and the log-normal regression add to the Summary."""

from engine.core.results import Findings, info, metric
from engine.reserving.methods.glm import IncrementsFit
from engine.reserving.methods.log_normal import Correction, LogNormalFit

CORRECTIONS = {
    "christofides": "exp(fit + (s² + the variance of the fit) / 2), Christofides' mean",
    "plug_in": "exp(fit + s² / 2), which takes the fit as exact",
    "median": "exp(fit), the median, which is below the mean",
}


def glm_findings(fit: IncrementsFit) -> Findings:
    """The dispersion, and the degrees of freedom behind it."""
    return Findings(
        metrics=[
            metric("dispersion", "Dispersion", "number", fit.dispersion),
            metric("df_residual", "Residual degrees of freedom", "count", fit.df_residual),
        ]
    )


def log_normal_findings(fit: LogNormalFit, correction: Correction) -> Findings:
    """The residual variance, and how a log was turned back into an amount."""
    return Findings(
        metrics=[metric("sigma_squared", "Residual variance s²", "number", fit.sigma_squared)],
        notes=[info(f"Each future increment is {CORRECTIONS[correction]}.")],
    )
