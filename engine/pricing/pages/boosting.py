"""What gradient boosting shows."""

from engine.core.results import Chart, Findings, Guide, Mark, Page, Table, column, info, metric, warning
from engine.pricing.learners.boosting import BoostingFit
from engine.pricing.learners.boosting_settings import BoostingSettings
from engine.pricing.learners.growing import Losses


def boosting_findings(fit: BoostingFit, settings: BoostingSettings) -> Findings:
    """The number and size of the trees, the loss by round, and what the chosen loss implies."""
    metrics = [
        metric("rounds", "Rounds", "count", fit.rounds),
        metric("leaves", "Leaves per tree", "count", fit.leaves),
    ]
    notes = []
    if fit.averaged > 1:
        metrics.append(metric("averaged", "Models averaged", "count", fit.averaged))
        notes.append(info("Several boosted models are averaged. The rounds shown are those of the greedy trees."))
    if fit.follows_gamma:
        notes.append(info("LightGBM has no inverse Gaussian loss, so the trees follow the gamma's."))
    if settings.loss == "quantile":
        notes.append(
            warning(f"The predictions are {settings.quantile:.0%} quantiles, not means, so they do not balance.")
        )
    if settings.needs_calibration:
        notes.append(info("The scores are calibrated on a fifth of the training rows, then balanced."))
    pages = [rounds_page(fit.losses, stopped=fit.rounds)] if fit.losses else []
    return Findings(metrics=metrics, pages=pages, notes=notes)


def rounds_page(losses: Losses, stopped: int | None = None) -> Page:
    """The loss after each round so far, with a line at the round where the fit `stopped`, once it has."""
    curves = [column(rows, f"{rows.capitalize()} rows", "number", by_round) for rows, by_round in losses.items()]
    rounds = column("round", "Round", "count", range(1, len(curves[0].values) + 1))
    chart = Chart(
        title="Loss by round, with a fifth of the training rows kept for validation",
        x="round",
        y_title="Mean loss",
        marks=[Mark(kind="line", y=curve.key) for curve in curves],
        guides=[Guide(label="Stopped", x=stopped)] if stopped else [],
    )
    return Page(
        tab="Rounds", chart=chart, tables=[Table(key="rounds", title="Loss by round", columns=[rounds, *curves])]
    )
