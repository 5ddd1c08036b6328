"""What a random forest shows."""

import numpy as np

from engine.core.results import Chart, Findings, Mark, Page, Table, column, info, metric
from engine.pricing.glm.families import Family
from engine.pricing.learners.forest import OUT_OF_BAG_ROWS, ForestFit
from engine.pricing.pages.margins import margin_page

ERROR_TITLE = "Mean out-of-bag deviance"
# The error is drawn at this many sizes of forest, from so few trees upwards.
POINTS = 20
FEWEST_TREES = 5


def forest_findings(fit: ForestFit, family: Family) -> Findings:
    """The out-of-bag error, and for yes/no the margins."""
    metrics = [
        metric("out_of_bag_deviance", ERROR_TITLE, "number", fit.deviance),
        metric("credibility", "Weight of a node's parent, in claims", "number", fit.credibility),
        metric("min_leaf", "Smallest leaf allowed", "count", fit.min_leaf),
    ]
    pages = [_out_of_bag_page(fit)]
    if family.is_binary:
        pages.append(margin_page(fit.out_of_bag.margins(fit.credibility), "out-of-bag rows"))
    notes = []
    if fit.is_sampled:
        notes.append(info(f"The out-of-bag error is measured on a sample of {OUT_OF_BAG_ROWS:,} training rows."))
    return Findings(metrics=metrics, pages=pages, notes=notes)


def _out_of_bag_page(fit: ForestFit) -> Page:
    trees = len(fit.grown)
    sizes = np.unique(np.linspace(min(FEWEST_TREES, trees), trees, POINTS).astype(int)).tolist()
    columns = [
        column("trees", "Trees", "count", sizes),
        column("error", ERROR_TITLE, "number", fit.out_of_bag.deviances(fit.credibility, sizes)),
    ]
    chart = Chart(title="Out-of-bag error", x="trees", y_title=ERROR_TITLE, marks=[Mark(kind="line", y="error")])
    return Page(tab="Out of bag", chart=chart, tables=[Table(key="out_of_bag", title=chart.title, columns=columns)])
