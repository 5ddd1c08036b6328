"""The pages that say why the default is what it is, and which methods have a column."""

import numpy as np

from engine.core.results import Page, Table, Tool, column
from engine.reserving.addresses import placed
from engine.reserving.close.line import Line
from engine.reserving.close.other_methods import OTHER_METHODS
from engine.reserving.pages.booking import TAB, USUAL_METHODS, method_title, shown_candidates
from engine.reserving.pages.selection_rows import tail_source

SHOW_METHOD = Tool(
    key="show_method",
    label="Add or remove",
    about="Give the selected methods a column on this line's sheet, or take it away.",
    least_rows=1,
)


def why_page(line: Line) -> Page:
    """The rules in words, and each origin's maturity and errors."""
    triangle = line.triangle
    columns = [column("origin", "Origin", "text", triangle.origins)]
    for development in line.developments:
        basis = development.triangle.basis or "developed"
        developed = line.evidence.of(development.triangle).developed
        columns.append(column(f"share_{basis}", f"Share {basis}", "percent", developed))
    for candidate in line.blend.candidates:
        variances = line.evidence.variances(candidate)
        if variances is not None:
            title = f"Error, {method_title(candidate)}"
            columns.append(column(f"error_{candidate.key}", title, "percent", np.sqrt(variances)))
    title = "Maturity, and each method's error on this triangle's past diagonals, as a share of the ultimate"
    reasons = _reasons(line)
    in_words = [column("subject", "Subject", "text", reasons), column("reason", "Reason", "text", reasons.values())]
    tables = [Table(key="default_reasons", title="Why the default is what it is", columns=in_words)]
    return Page(tab=TAB, name="Why", tables=[*tables, Table(key="track_record", title=title, columns=columns)])


def _reasons(line: Line) -> dict[str, str]:
    reasons = {}
    if not line.weighs_evidence:
        reasons["Weights"] = "The chain ladders are weighted equally, as the settings ask."
    else:
        if line.a_priori is None:
            reasons["Maturity"] = "There is no usable premium, so young origins rest on the chain ladder too."
        else:
            reasons["Maturity"] = (
                "The chain ladder counts for the share developed, and Bornhuetter-Ferguson for the rest."
            )
        reasons["Track record"] = "A method with twice the error on past diagonals gets a quarter of the weight."
    for development in line.developments:
        measure = development.triangle.basis
        choices = development.choices
        reason = choices.typed_tail.reason if choices.typed_tail else choices.tail_reason
        subject = f"{measure.capitalize()} tail" if measure else "Tail"
        reasons[subject] = f"{development.tail.factor:.4f}, {tail_source(development).lower()}. {reason}".strip()
    if np.isfinite(line.blend.floors).any():
        reasons["Floor"] = "Default weights book no less than reported, or than CL reported where that is lower."
    if line.occurred[-1] < 1:
        origin = line.triangle.origins[-1]
        reasons["Part period"] = f"{line.occurred[-1]:.1%} of the losses of {origin} are taken to have occurred."
    return reasons


def method_list_page(line: Line) -> Page:
    """Every method, with its total if it has been run. The hidden column holds the key of one that can be added."""
    blend = line.blend
    shown = [candidate.key for candidate in shown_candidates(line)]
    latest = line.triangle.latest.sum()
    reserves = {candidate.key: candidate.ultimates.sum() - latest for candidate in blend.candidates}
    usual = [candidate.key for candidate in blend.candidates if candidate.method in USUAL_METHODS]
    titles = {candidate.key: method_title(candidate) for candidate in blend.candidates}
    # The order stays the same whichever are added.
    titles = {key: title for key, title in titles.items() if key not in OTHER_METHODS}
    titles |= {key: method.title for key, method in OTHER_METHODS.items()}
    states = ["Yes" if key in shown else line.refusals.get(key) for key in titles]
    columns = [
        column("method", "Method", "text", titles.values()),
        column("reserve", line.triangle.reserve_title, "money", [reserves.get(key) for key in titles]),
        column("shown", "On the sheet", "text", states),
        column("key", "Key", "text", [None if key in usual else key for key in titles]).hidden(),
    ]
    table = Table(key="method_list", title="Select the methods to add to the sheet", columns=columns)
    return Page(tab=TAB, name="Add a method", tables=[placed(table, line.triangle)], tools=[SHOW_METHOD])
