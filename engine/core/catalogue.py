"""Models by their ids. Each is imported when it is first asked for, so a run waits for no other model."""

from collections import UserDict
from pkgutil import resolve_name
from typing import Any, TypeVar, cast

from engine.core.model import Model

Kind = TypeVar("Kind", bound=Model)


class Catalogue(UserDict[str, type[Kind]]):
    """Made from the place of each class within a package, such as "glm:Glm"."""

    @classmethod
    def within(cls, package: str, places: dict[str, str]) -> "Catalogue[Any]":
        """The models of one package, in the order given."""
        return cls(cast(Any, {name: f"{package}.{place}" for name, place in places.items()}))

    def __getitem__(self, name: str) -> type[Kind]:
        entry: Any = self.data[name]
        return cast(type[Kind], resolve_name(entry) if isinstance(entry, str) else entry)
