"""Where every row went, with its exposure and claims."""

import numpy as np

from engine.arrays import Array
from engine.data.dataset import Dataset
from engine.data.portfolio import Portfolio
from engine.errors import counted, listing
from engine.formats import shown
from engine.results import Findings, Page, Table, column, warning


def account(
    dataset: Dataset, everything: Portfolio, response: str, used: dict[str, Array], left_out: dict[str, Array]
) -> Findings:
    fates = used | {f"Left out: {reason}": rows for reason, rows in left_out.items()}

    def totals(key: str, title: str, values: Array) -> list[float]:
        sums = [float(np.nansum(values[rows])) for rows in fates.values()]
        columns.append(column(key, title, "money", sums, sum(sums)))
        return sums

    counts = [rows.sum() for rows in fates.values()]
    columns = [column("fate", "Rows", "text", fates), column("rows", "Count", "count", counts, sum(counts))]
    exposures = None if everything.exposure is None else totals("exposure", "Exposure", everything.exposure)
    actuals = totals("actual", response, everything.actual)
    notes = []
    for at, (reason, rows) in enumerate(left_out.items(), len(used)):
        exposure = "" if exposures is None else f" and exposure {shown('money', exposures[at])}"
        notes.append(
            warning(
                f"Left out because {reason}: {counted(rows.sum(), 'row')}, with {response} "
                f"{shown('money', actuals[at])}"
                f"{exposure} (row {listing(dataset.file_rows[rows], 5)})."
            )
        )
    return Findings(
        pages=[Page(tab="Ledger", tables=[Table(key="rows", title="Where the rows went", columns=columns)])],
        notes=notes,
    )
