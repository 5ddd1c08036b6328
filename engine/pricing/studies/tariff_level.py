"""The claims that a tariff must cover: those of every row that it prices, fitted or held out."""

from dataclasses import dataclass

import numpy as np

from engine.core.arrays import Array
from engine.core.recipe import Roles
from engine.core.results import Table, column
from engine.data.dataset import Dataset
from engine.prepare.excess import LOADING, capped_columns, uncapped


@dataclass(frozen=True)
class Losses:
    """Each row's claims, as the models saw them and before any cap. Blank where they are not known."""

    capped: Array
    whole: Array

    @classmethod
    def of(cls, dataset: Dataset, frequency: Roles, severity: Roles | None, is_cost: bool) -> "Losses":
        last = severity or frequency
        response = last.response or ""
        multiple = dataset.numbers(last.weight) if last.weight else np.ones(len(dataset.frame))
        nil = np.zeros(len(multiple), bool)
        if severity:
            counts = dataset.numbers(frequency.response or "")
            if frequency.weight:
                counts = counts * dataset.numbers(frequency.weight)
            if not (severity.exposure or severity.weight):
                # The response is then each row's average claim.
                multiple = counts
            nil = (counts == 0) & np.isnan(dataset.numbers(response))
        capped = np.where(nil, 0, dataset.numbers(response) * multiple)
        whole = np.where(nil, 0, uncapped(dataset, response) * multiple)
        done = dataset.preparation
        if is_cost and done and done.findings.has(LOADING) and not capped_columns(dataset):
            # A project saved in format 1 holds only the overall loading.
            whole = capped * (1 + float(done.findings.value(LOADING) or 0))
        return cls(capped=capped, whole=whole)

    def loading(self, rows: Array) -> float:
        """The excess over the cap, as a share of what is left."""
        kept = self.capped[rows].sum()
        return float(self.whole[rows].sum() / kept - 1) if kept > 0 else 0.0

    def reconciliation(self, rows: Array) -> Table:
        lines = {
            "On all rows, before any cap": np.nansum(self.whole),
            "On rows that are unpriced or have no exposure": -np.nansum(self.whole[~rows]),
            "Above the large-loss cap": (self.capped - self.whole)[rows].sum(),
            "On the priced rows, as modelled": self.capped[rows].sum(),
        }
        columns = [
            column("item", "Claims", "text", list(lines)),
            column("amount", "Amount", "money", [amount + 0.0 for amount in lines.values()]),
        ]
        return Table(key="claims_covered", title="The claims behind the base rate", columns=columns)
