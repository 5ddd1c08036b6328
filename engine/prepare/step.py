"""What a step is: its settings as typed fields, and one method that applies it."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import ClassVar, Self

from engine.core.recipe import Value, setting
from engine.data.dataset import Dataset
from engine.prepare.context import StepContext


class Step(Value):
    title: ClassVar[str]
    # Whether it adds or drops rows, and whether it only concerns claims, which new business does not have.
    changes_rows: ClassVar[bool] = False
    about_claims: ClassVar[bool] = False
    on_triangles: ClassVar[bool] = False

    @abstractmethod
    def describe(self) -> str:
        """Its line in the list of steps and in the ledger."""

    @abstractmethod
    def reads(self) -> list[str]:
        """The columns that it needs."""

    def writes(self) -> list[str]:
        """The columns that it adds or replaces."""
        return []

    def automatic(self, dataset: Dataset, others: Sequence[tuple["Step", Dataset]]) -> dict[str, str]:
        """What it takes for each setting left unset, for its form. `others` are the files that the steps read."""
        return {}

    def learn(self, context: StepContext) -> Self:
        """The step with whatever it takes from the training rows written into it, ready to be replayed."""
        return self

    @abstractmethod
    def apply(self, context: StepContext) -> None:
        """Change the table in `context`."""


class ColumnStep(Step):
    column: str = setting("Column", "The column to work on.", picks="column")

    def reads(self) -> list[str]:
        return [self.column]

    def writes(self) -> list[str]:
        return [self.column]
