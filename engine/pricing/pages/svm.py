"""What a support vector machine shows."""

import numpy as np

from engine.core.results import Chart, Findings, Guide, Page, Table, column, info, metric
from engine.pricing.learners.selection import Curve
from engine.pricing.learners.svm import SvmFit, SvmSettings
from engine.pricing.pages.cross_validation import CV_MARK, CV_TITLE, curve_columns


def svm_findings(fit: SvmFit, settings: SvmSettings) -> Findings:
    """The cost and how it was chosen, with a note for each short cut taken."""
    metrics = [
        metric("cost", "Cost", "number", fit.cost),
        metric("support_vectors", "Support vectors", "count", fit.support_vectors),
    ]
    notes = [info("The machine's scores are calibrated on rows held out in turn, then balanced to the actual total.")]
    if not fit.is_exact:
        notes.append(
            info(
                f"Past {settings.exact_rows:,} rows the kernel is approximated from {settings.landmarks} landmark rows."
            )
        )
    if fit.sampled_rows is not None:
        notes.append(
            info(f"The machine is fitted on a weighted sample of {fit.sampled_rows:,} rows that favours claims.")
        )
    pages = [_cost_page(settings.costs, fit.curve)] if len(settings.costs) > 1 else []
    return Findings(metrics=metrics, pages=pages, notes=notes)


def _cost_page(costs: tuple[float, ...], curve: Curve) -> Page:
    log_costs = np.log10(costs)
    columns = [
        column("cost", "Cost", "number", costs),
        column("log_cost", "Cost, as a power of ten", "number", log_costs),
        *curve_columns(curve),
    ]
    chart = Chart(
        title="Cross-validated error by cost",
        x="log_cost",
        y_title=CV_TITLE,
        marks=[CV_MARK],
        guides=[Guide(label="Minimum", x=log_costs[curve.minimum])],
    )
    return Page(tab="CV error", chart=chart, tables=[Table(key="costs", title="Cross-validation", columns=columns)])
