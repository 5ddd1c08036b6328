"""Choosing a model's complexity by cross-validation."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from engine.core.arrays import Array
from engine.core.results import Chart, Column, Guide, Mark, Page, Table, column

Rule = Literal["one_se", "minimum"]
CV_TITLE = "Mean held-out deviance"
CV_MARK = Mark(kind="points", y="mean", below="se", above="se")


@dataclass(frozen=True)
class Curve:
    """Held-out deviance per unit of weight, from the simplest candidate to the most complex."""

    mean: Array
    error: Array

    @classmethod
    def of(cls, deviances: Array, volumes: Array) -> "Curve":
        """Folds are averaged by their weight, and the standard error is glmnet's."""
        losses = deviances / volumes[:, None]
        mean = np.average(losses, axis=0, weights=volumes)
        return cls(mean, np.sqrt(np.average((losses - mean) ** 2, axis=0, weights=volumes) / (len(volumes) - 1)))

    @property
    def minimum(self) -> int:
        return int(np.nanargmin(self.mean))

    @property
    def one_se(self) -> int:
        return int(np.argmax(self.mean <= self.mean[self.minimum] + self.error[self.minimum]))

    def choice(self, rule: Rule) -> int:
        return self.one_se if rule == "one_se" else self.minimum

    def columns(self) -> list[Column]:
        return [column("mean", CV_TITLE, "number", self.mean), column("se", "Standard error", "number", self.error)]

    def guides(self, x: Array) -> list[Guide]:
        return [Guide(label="Minimum", x=x[self.minimum]), Guide(label="One SE", x=x[self.one_se])]


def margin_page(margins: Array, rows: str) -> Page:
    """A margin is the probability of the true class less the highest other. Below zero is a mistake."""
    grid = np.linspace(-1, 1, 81)
    shares = np.searchsorted(np.sort(margins), grid, "right") / len(margins)
    columns = [
        column("margin", "Margin", "number", grid),
        column("share", "Rows with at most this margin", "percent", shares),
    ]
    title = f"Margin distribution, {rows}"
    chart = Chart(
        title=title,
        x="margin",
        y_title="Share of rows",
        marks=[Mark(kind="line", y="share")],
        guides=[Guide(label="Right from here", x=0)],
    )
    return Page(tab="Margins", chart=chart, tables=[Table(key="margins", title=title, columns=columns)])
