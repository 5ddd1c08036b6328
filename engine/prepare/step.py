"""What a step is: its settings as typed fields, and one method that applies it."""

from abc import abstractmethod
from typing import ClassVar, Self

from engine.prepare.bench import Bench
from engine.recipe import Value


class Step(Value):
    title: ClassVar[str]
    # Whether it adds or drops rows, and whether it only concerns claims, which new business does not have.
    changes_rows: ClassVar[bool] = False
    about_claims: ClassVar[bool] = False
    on_triangles: ClassVar[bool] = False

    @abstractmethod
    def describe(self) -> str: ...

    @abstractmethod
    def reads(self) -> list[str]: ...

    def writes(self) -> list[str]:
        return []

    def learn(self, bench: Bench) -> Self:
        """The step with whatever it takes from the training rows written into it, ready to be replayed."""
        return self

    @abstractmethod
    def apply(self, bench: Bench) -> None: ...
