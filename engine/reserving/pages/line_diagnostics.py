"""What a line's booked ultimates imply by origin: the loss ratio, the frequency and the severity."""

from dataclasses import replace

import numpy as np

from engine.core.arrays import Array, ratio
from engine.core.results import Chart, Column, Mark, Page, Table, column, ref
from engine.reserving.close.line import Line
from engine.reserving.methods.development import develop
from engine.reserving.methods.restating import known_counts
from engine.reserving.pages.diagnostics import TAB
from engine.reserving.pages.formulas import latest_ref

MILLION = 1e6


def origin_diagnostics(line: Line) -> list[Page]:
    """A page for each that the data allows."""
    pages = []
    if line.earned_premium is not None:
        pages.append(_loss_ratio_page(line, line.earned_premium))
    counts = known_counts(line.triangle, "count")
    if counts is not None and line.triangle.basis != "count":
        pages.append(_severity_page(line, counts))
    return pages


def _loss_ratio_page(line: Line, premium: Array) -> Page:
    rows = range(len(premium))
    premium_refs = [ref("origins", "premium", row) for row in rows]
    columns = [column("origin", "Origin", "text", line.triangle.origins)]
    marks = []
    for development in line.developments:
        triangle = development.triangle
        key = triangle.basis or "latest"
        to_date = column(key, f"{key.capitalize()} to date", "percent", ratio(triangle.latest, premium))
        columns.append(_quotients(to_date, [latest_ref(triangle, row) for row in rows], premium_refs))
        marks.append(Mark(kind="dashed", y=key))
    booked = column("booked", "Booked", "percent", ratio(line.blend.ultimates, premium))
    columns.append(_quotients(booked, _selected_refs(line), premium_refs))
    marks.append(Mark(kind="line", y="booked"))
    chart = Chart(title="Loss ratio by origin", x="origin", y_title="Claims / earned premium", marks=marks)
    return Page(
        tab=TAB, name="Loss ratio", chart=chart, tables=[Table(key="loss_ratios", title=chart.title, columns=columns)]
    )


def _severity_page(line: Line, counts: Array) -> Page:
    """The ultimate number of claims is by the volume-weighted chain ladder."""
    key = "severities"
    reported = replace(line.triangle, cumulative=counts)
    claims = develop(reported, strict=False).ultimates * line.occurred
    claims = np.where(line.occurred < 1, np.maximum(claims, reported.latest), claims)
    claims_refs = [ref(key, "claims", row) for row in range(len(claims))]
    severity = column("severity", "Booked severity", "money", ratio(line.blend.ultimates, claims))
    columns = [
        column("origin", "Origin", "text", reported.origins),
        column("reported", "Claims reported", "count", reported.latest),
        column("claims", "Ultimate claims", "count", claims),
        _quotients(severity, _selected_refs(line), claims_refs),
    ]
    backdrop = "claims"
    if line.earned_premium is not None:
        backdrop = "frequency"
        frequency = MILLION * ratio(claims, line.earned_premium)
        columns.append(column(backdrop, "Claims per million of premium", "number", frequency))
    marks = [Mark(kind="bars", y=backdrop, backdrop=True), Mark(kind="line", y="severity")]
    chart = Chart(title="Frequency and severity by origin", x="origin", y_title="Average cost of a claim", marks=marks)
    table = Table(key=key, title=chart.title, columns=columns)
    return Page(tab=TAB, name="Frequency and severity", chart=chart, tables=[table])


def _selected_refs(line: Line) -> list[str]:
    return [ref("methods", "selected", row) for row in range(len(line.triangle.origins))]


def _quotients(plain: Column, numerators: list[str], denominators: list[str]) -> Column:
    return plain.live(f'IFERROR({top}/{bottom},"")' for top, bottom in zip(numerators, denominators, strict=True))
