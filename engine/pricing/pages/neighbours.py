"""What nearest neighbours and kernel regression show."""

import numpy as np

from engine.core.results import Chart, Findings, Page, Table, column, info, metric
from engine.pricing.learners import neighbours
from engine.pricing.learners.neighbours import NeighbourFit
from engine.pricing.pages.cross_validation import CV_MARK, CV_TITLE, curve_columns, curve_guides


def neighbour_findings(fit: NeighbourFit, size_title: str) -> Findings:
    """`size_title` names what was chosen: the number of neighbours, or the bandwidth."""
    best = fit.curve.minimum
    metrics = [
        metric("size", size_title, "number", fit.sizes[best]),
        metric("cv_error", CV_TITLE, "number", fit.curve.mean[best]),
    ]
    notes = []
    if fit.is_pooled:
        notes.append(
            info(
                f"Past {neighbours.EXACT_ROWS:,} rows, each is pooled with the nearest of {neighbours.PROTOTYPES:,} "
                "prototypes, which are then the neighbours."
            )
        )
    if fit.scorer.calibration:
        notes.append(info("The local averages are calibrated out of fold, then balanced to the actual total."))
    pages = [_size_page(fit, size_title)] if len(fit.sizes) > 1 else []
    return Findings(metrics=metrics, pages=pages, notes=notes)


def _size_page(fit: NeighbourFit, size_title: str) -> Page:
    log_sizes = np.log10(fit.sizes)
    columns = [
        column("size", size_title, "number", fit.sizes),
        column("log_size", f"{size_title}, as a power of ten", "number", log_sizes).hidden(),
        *curve_columns(fit.curve),
    ]
    title = f"Cross-validated error by {size_title.lower()}"
    chart = Chart(
        title=title, x="log_size", y_title=CV_TITLE, marks=[CV_MARK], guides=curve_guides(fit.curve, log_sizes)
    )
    return Page(tab="CV error", chart=chart, tables=[Table(key="sizes", title=title, columns=columns)])
