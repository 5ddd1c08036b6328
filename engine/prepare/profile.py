"""The chart on which band edges are placed by hand."""

import numpy as np

from engine.core.arrays import ratio
from engine.core.results import Chart, Edges, Mark, Page, Table, column
from engine.data.dataset import Dataset
from engine.data.predictors import band_starts, banded, numbers
from engine.data.roles import guess_roles

FINE_BANDS = 90


def profile_page(dataset: Dataset, name: str, edges: tuple[float, ...]) -> Page:
    """A number's exposure and response in fine bands, with the `edges` drawn over them."""
    roles = guess_roles(dataset, predictors=False)
    predictor = numbers(name, dataset.numbers(name, "column"))
    weight = np.fmax(dataset.numbers(roles.exposure), 0) if roles.exposure else np.ones(len(dataset.frame))
    fine = banded(predictor, weight, FINE_BANDS)
    volume = "Exposure" if roles.exposure else "Rows"
    columns = [
        column("level", name, "text", fine.levels),
        column("start", "From", "number", band_starts(predictor, fine)).hidden(),
        column("exposure", volume, "money", fine.totals(weight)),
    ]
    marks = [Mark(kind="bars", y="exposure")]
    y_title = volume
    if roles.response and roles.response != name:
        response = dataset.numbers(roles.response)
        y_title = f"{roles.response} per unit of {volume.lower()}"
        known = ~np.isnan(response)
        rates = ratio(fine.totals(np.nan_to_num(response)), fine.totals(weight * known))
        columns.append(column("rate", y_title, "rate", rates))
        marks = [Mark(kind="bars", y="exposure", backdrop=True), Mark(kind="points", y="rate")]
    chart = Chart(
        title=f"Band edges of {name}", x="level", y_title=y_title, marks=marks, edges=Edges(at=edges, column="start")
    )
    return Page(tab="Bands", chart=chart, tables=[Table(key="profile", title=chart.title, columns=columns)])
