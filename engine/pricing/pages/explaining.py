"""The pages of Explain: each predictor's effect, the strength of interactions, and one row's price."""

import numpy as np

from engine.core.results import Chart, Findings, Headline, Mark, Page, Table, column, metric
from engine.data.predictors import MISSING, Predictor
from engine.pricing.learners.explaining import Breakdown, Effect, PairStrength

# Anything smaller is rounding.
LEAST_INTERACTION = 1e-9


def effect_page(effect: Effect, rate_title: str) -> Page:
    """Partial dependence and, for a number, accumulated local effects."""
    predictor = effect.predictor
    if predictor.values is None:
        columns = [column("level", predictor.name, "text", np.array(predictor.levels)[effect.codes])]
        marks = [Mark(kind="points", y="partial")]
    else:
        columns = [column("level", predictor.name, "number", np.nan_to_num(predictor.values[effect.codes]))]
        marks = [Mark(kind="line", y="partial")]
    columns.append(column("partial", "Partial dependence", "rate", effect.partial_dependence))
    if effect.accumulated_local is not None:
        columns.append(column("local", "Accumulated local effect", "rate", effect.accumulated_local))
        marks.append(Mark(kind="dashed", y="local"))
    chart = Chart(title=f"Effect of {predictor.name}", x="level", y_title=rate_title, marks=marks)
    table = Table(key=f"effect:{predictor.name}", title=chart.title, columns=columns)
    return Page(tab="Effects", name=predictor.name, chart=chart, tables=[table])


def interaction_page(strengths: list[PairStrength]) -> Page:
    """The pairs of predictors, in the order given."""
    columns = [
        column("pair", "Pair", "text", [" by ".join(strength.pair) for strength in strengths]),
        column("size", "Size on the link scale", "factor", [strength.size for strength in strengths]),
        column("h", "Friedman's H", "factor", [strength.friedman_h for strength in strengths]),
    ]
    interacts = any(strength.size > LEAST_INTERACTION for strength in strengths)
    chart = Chart(
        title="Interaction strength" if interacts else "No pair interacts: the effects simply combine",
        x="pair",
        y_title="What the pair adds to its two separate effects",
        marks=[Mark(kind="bars", y="size")],
        horizontal=True,
    )
    return Page(tab="Interactions", chart=chart, tables=[Table(key="interactions", title=chart.title, columns=columns)])


def one_row(breakdown: Breakdown, predictors: list[Predictor], file_row: int, rate_title: str) -> Findings:
    """From the average rate to one row's, largest part first. The predictors hold that row alone."""
    order = np.argsort(-np.abs(breakdown.parts), kind="stable")
    parts = breakdown.parts[order]
    columns = [
        column("predictor", "Predictor", "text", [_with_value(predictors[position]) for position in order]),
        column("part", "Adds", "rate", parts, breakdown.parts.sum()),
        column("running", "Running total", "rate", breakdown.average + parts.cumsum()),
    ]
    chart = Chart(
        title=f"Row {file_row}: from an average of {breakdown.average:.4g} to its own {breakdown.rate:.4g}",
        x="predictor",
        y_title=f"Change in the {rate_title.lower()}",
        marks=[Mark(kind="bars", y="part")],
        horizontal=True,
    )
    metrics = [
        metric("average", "Average prediction", "rate", breakdown.average),
        metric("row_rate", f"Prediction for row {file_row}", "rate", breakdown.rate),
    ]
    table = Table(key="breakdown", title=chart.title, columns=columns)
    return Findings(metrics=metrics, pages=[Page(tab="One row", chart=chart, tables=[table])])


def opening_on_importance(importance: Findings) -> Findings:
    """With the predictor that matters most as the first headline, and the ranking as the answer."""
    (page,) = importance.pages
    leading = metric("leading_predictor", "Matters most", "text", page.tables[0]["predictor"].values[0])
    return Findings(
        metrics=[leading],
        headlines=[Headline(key=key) for key in (leading.key, "average", "row_rate")],
        pages=[page.as_answer()],
        notes=importance.notes,
    )


def _with_value(predictor: Predictor) -> str:
    code = predictor.codes[0]
    if predictor.values is None:
        return f"{predictor.name} {predictor.levels[code]}"
    if np.isnan(predictor.values[code]):
        return f"{predictor.name} {MISSING}"
    return f"{predictor.name} {predictor.values[code]:.6g}"
