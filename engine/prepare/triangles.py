"""Steps that bring in another triangle, or use a triangle's pattern on a portfolio."""

from collections.abc import Sequence
from datetime import date
from typing import Literal

import numpy as np

from engine.core.arrays import Array
from engine.core.errors import InputError, counted
from engine.core.recipe import Names, Source, setting
from engine.core.results import info, warning
from engine.data.building.basis import paired_role
from engine.data.calendar import EPOCH, end_of_month
from engine.data.dataset import Dataset
from engine.data.triangle_roles import guess_triangle_roles
from engine.prepare.context import StepContext
from engine.prepare.step import Step


class Pair(Step):
    """Pairs this triangle with another that is open: reported with paid, claim counts, premium, or last quarter's."""

    title = "Pair with other data"
    on_triangles = True

    path: str = setting(
        "File", "The other triangle, or a table of premium by segment and origin.", picks="file", guess="open"
    )
    sheet: str | None = setting("Sheet", "Its worksheet, if it has several.", None, picks="kept")
    block: str | None = setting("Cells", "Its cells, if the sheet has several triangles.", None, picks="kept")
    role: Literal["reported", "paid", "case", "count", "closed", "open", "premium", "prior"] | None = setting(
        "It holds",
        "Case is case reserves. Count, closed and open are numbers of claims, and prior is last quarter's triangle.",
        None,
    )
    cumulative: bool | None = setting(
        "Cumulative", "Whether its figures include the earlier ones.", None, advanced=True
    )

    def source(self) -> Source:
        return Source(path=self.path, sheet=self.sheet, block=self.block)

    def describe(self) -> str:
        place = " ".join(filter(None, (self.source().file_name, self.sheet, self.block)))
        return f"Pair with {place} as {self.role}" if self.role else f"Pair with {place}"

    def automatic(self, dataset: Dataset, others: Sequence[tuple[Step, Dataset]]) -> dict[str, str]:
        other = next(table for step, table in others if step == self)
        return {"role": paired_role(other, dataset, guess_triangle_roles(dataset))}

    def reads(self) -> list[str]:
        return []

    def apply(self, context: StepContext) -> None:
        context.attach(self.source())


class Develop(Step):
    """Raises each row's claims to ultimate, by the pattern of a reserving run and the age of the row's origin."""

    title = "Develop claims"
    about_claims = True

    pattern: tuple[tuple[float, float], ...] = setting(
        "Pattern", "Ages in months, each with its factor to ultimate.", picks="pattern", min_length=1
    )
    origin: str = setting("Origin", "The year, or a date within the origin period.", picks="column", guess="year|start")
    origin_months: Literal[12, 6, 3, 1] = setting("Months in an origin", "As in the triangle.", 12)
    valuation: date = setting("Valuation date", "The date at which the claims stand, as 2026-12-31.")
    columns: Names = setting("Columns", "The claim columns to develop.", picks="columns", min_length=1)

    def describe(self) -> str:
        return f"Develop {', '.join(self.columns)} to ultimate from {self.valuation}"

    def reads(self) -> list[str]:
        return [self.origin, *self.columns]

    def writes(self) -> list[str]:
        return list(self.columns)

    def _origin_starts(self, dataset: Dataset) -> Array:
        """When each row's origin period begins, in the calendar's months."""
        if dataset.is_number(self.origin):
            return dataset.numbers(self.origin) * 12
        dates = dataset.dates(self.origin, "origin")
        months = np.where(np.isnat(dates), np.nan, dates.astype("datetime64[M]").astype(float) + EPOCH)
        return np.asarray(months // self.origin_months * self.origin_months)

    def apply(self, context: StepContext) -> None:
        dataset = context.dataset
        starts = self._origin_starts(dataset)
        row_ages = end_of_month(self.valuation) - starts
        ages, factors = np.array(sorted(self.pattern)).T
        if not (factors > 0).all() or not (starts > 1800 * 12).any():
            raise InputError("The origin must be a year or a date, and every factor above zero. Check both.", "origin")
        # Claims of an origin that has barely begun would be multiplied without bound.
        early = ~(row_ages >= ages[0])
        developed = np.interp(np.fmax(row_ages, ages[0]), ages, 1 / factors)
        for name in self.columns:
            context.put(dataset.find(name, "columns"), dataset.numbers(name, "columns") / developed)
        context.tell(
            info(f"The claims are developed by factors from {1 / developed.max():.3f} to {1 / developed.min():.3f}.")
        )
        if early.any():
            context.tell(
                warning(
                    f"{counted(early.sum(), 'row')} have no origin or are under {ages[0]:g} months "
                    "old, and take that age's factor."
                )
            )
