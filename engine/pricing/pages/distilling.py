"""What a distilled tariff shows: its relativities, and how much of the other model's gain it keeps."""

from collections.abc import Callable

import numpy as np

from engine.core.arrays import Array
from engine.core.results import Findings, Headline, Page, Table, column, info, metric
from engine.data.portfolio import Portfolio
from engine.pricing.pages.linear import RELATIVITIES_KEY
from engine.pricing.validation.diagnostics import Scored


def distilled_findings(tariff: Findings, teacher: str, credibility: float) -> Findings:
    """The relativities alone. Errors and likelihoods would be those of predictions, and say nothing of claims."""
    pages = [page for page in tariff.pages if page.tables[0].key.startswith(RELATIVITIES_KEY)]
    note = info(
        f"The tables are fitted to the predictions of {teacher}, which are what Relativities shows as observed. "
        "To price with them, choose this run in Models > Tariff."
    )
    return Findings(pages=[_as_read(page, credibility) for page in pages], notes=[note])


def _as_read(page: Page, credibility: float) -> Page:
    """With the book's true exposure, and without intervals."""
    table = page.tables[0]
    columns = []
    for figures in table.columns:
        if figures.key == "exposure":
            exposure = np.array(figures.values, float) / credibility
            columns.append(column("exposure", figures.title, figures.meaning, exposure, np.nansum(exposure)))
        elif figures.key not in ("lower", "upper"):
            columns.append(figures)
    chart = page.chart
    if chart:
        marks = [mark for mark in chart.marks if mark.y not in ("lower", "upper")]
        marks = [mark.model_copy(update={"below": "", "above": ""}) for mark in marks]
        chart = chart.model_copy(update={"title": table.title, "marks": marks})
    return page.model_copy(update={"chart": chart, "tables": [table.model_copy(update={"columns": columns})]})


def gain_kept(teacher: str, predict: Callable[[Portfolio], Array], sets: list[Scored], flat_eta: float) -> Findings:
    """Gain kept = (flat deviance - the tariff's) / (flat deviance - the other model's), for each set of rows."""
    flat = np.array([scored.null_deviance(flat_eta) for scored in sets])
    of_tariff = np.array([scored.deviance() for scored in sets])
    of_teacher = np.array([scored.family.deviance(scored.portfolio, predict(scored.portfolio)) for scored in sets])
    # A model that gains nothing has no gain to keep.
    kept = (flat - of_tariff) / np.where(flat > of_teacher, flat - of_teacher, np.nan)
    columns = [
        column("rows", "Rows", "text", [scored.name.capitalize() for scored in sets]),
        column("flat", "Flat rate", "number", flat),
        column("teacher", teacher, "number", of_teacher),
        column("tariff", "Tariff", "number", of_tariff),
        column("gain_kept", "Gain kept", "percent", kept),
    ]
    metrics = [metric("gain_kept", "Fitted gain kept", "percent", kept[0])]
    if len(sets) > 1:
        metrics.append(metric("holdout_gain_kept", "Held-out gain kept", "percent", kept[1]))
    table = Table(key="gain_kept", title="Deviance of each model", columns=columns)
    return Findings(
        metrics=metrics,
        pages=[Page(tab="Gain kept", tables=[table])],
        headlines=[Headline(key="gain_kept", held_out="holdout_gain_kept", title=f"Gain of {teacher} kept")],
    )
