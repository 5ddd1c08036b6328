"""What a fitted model is stored as. Libraries fit; plain arrays predict."""

from abc import abstractmethod
from collections.abc import Collection
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import SerializeAsAny, ValidationInfo, computed_field, model_validator
from pydantic.functional_validators import BeforeValidator

from engine.core.arrays import Array, StoredArray, chunks
from engine.core.progress import Progress
from engine.core.stored import Stored
from engine.data.predictors import Predictor
from engine.pricing.glm.links import LINKS, LinkName
from engine.pricing.glm.terms import Interaction, Levels, Patterns, Term

# Keeps the exponential of a member's prediction finite, and above zero.
LARGEST_LOG = 600


class Scorer(Stored):
    """Prices rows from stored arrays. Each subclass states the `tag` by which project files know it."""

    tag: ClassVar[str]
    kinds: ClassVar[dict[str, type["Scorer"]]] = {}

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        if "tag" not in vars(cls):
            raise TypeError(f"{cls.__name__} must state the tag that project files store it under.")
        Scorer.kinds[cls.tag] = cls

    @computed_field  # type: ignore[prop-decorator]
    @property
    def kind(self) -> str:
        """The tag, as written to a project file."""
        return self.tag

    @model_validator(mode="before")
    @classmethod
    def _without_kind(cls, stored: Any) -> Any:
        """The tag chooses the class, and is no field of it."""
        if isinstance(stored, dict):
            return {name: field for name, field in stored.items() if name != "kind"}
        return stored

    @abstractmethod
    def linear(self, predictors: list[Predictor], rows: int, progress: Progress) -> Array:
        """Each row's prediction on the scale of the link, before exposure."""

    def margin(self, predictors: list[Predictor], rows: int, progress: Progress) -> Array | None:
        """For a machine that has a margin, a score that is -1 and 1 at its edges."""
        return None

    def is_open(self, predictor: str) -> bool:
        """Whether the model has a proper price for a level that it never met, as credibility gives."""
        return False

    def uses(self, predictor: str) -> bool:
        """Whether it reads that predictor. One that it does not read may be left out of those it is given."""
        return True

    def part_reading(self, names: Collection[str], predictors: list[Predictor]) -> "Scorer | None":
        """A part of the linear predictor, such that the rest reads none of these. None if no part reads them."""
        return self if any(map(self.uses, names)) else None


def _of_kind(value: Any, info: ValidationInfo[Any]) -> Any:
    """Read a stored scorer as the class that its tag names."""
    if isinstance(value, dict):
        return Scorer.kinds[value["kind"]].model_validate(value, context=info.context)
    return value


AnyScorer = Annotated[SerializeAsAny[Scorer], BeforeValidator(_of_kind)]


class LinearScorer(Scorer):
    """eta = the intercept + the sum over terms of their columns times their coefficients."""

    tag: ClassVar[str] = "LinearScorer"

    terms: list[Term]
    # The intercept, then each term's columns.
    coefficients: StoredArray
    # The most that the linear predictor may be, where the link would let a probability pass 1.
    ceiling: float | None = None

    def parts(self) -> list[Array]:
        """Each term's coefficients."""
        widths = [len(term.labels) for term in self.terms]
        return np.split(self.coefficients, np.cumsum([1, *widths]))[1:-1]

    def linear(self, predictors: list[Predictor], rows: int, progress: Progress) -> Array:
        by_name = {predictor.name: predictor for predictor in predictors}
        placed = [term.place(by_name) for term in self.terms]
        effects = [term.effects(coefficients) for term, coefficients in zip(placed, self.parts(), strict=True)]
        eta = np.full(rows, self.coefficients[0])
        for chunk in chunks(rows):
            for term, effect_of_code in zip(placed, effects, strict=True):
                eta[chunk] += effect_of_code.take(term.codes[chunk], mode="wrap")
        return eta if self.ceiling is None else np.minimum(eta, self.ceiling)

    def is_open(self, predictor: str) -> bool:
        return all(_prices_new_levels(term) for term in self.terms if predictor in term.predictors)

    def uses(self, predictor: str) -> bool:
        return any(predictor in term.predictors for term in self.terms)

    def part_reading(self, names: Collection[str], predictors: list[Predictor]) -> Scorer | None:
        reading = [at for at, term in enumerate(self.terms) if not set(term.predictors).isdisjoint(names)]
        if not reading:
            return None
        if self.ceiling is not None:
            return self
        starts = np.cumsum([1, *(len(term.labels) for term in self.terms)])
        coefficients = np.concatenate([[0.0], *(self.coefficients[starts[at] : starts[at + 1]] for at in reading)])
        return LinearScorer(terms=[self.terms[at] for at in reading], coefficients=coefficients)


def _prices_new_levels(term: Term) -> bool:
    if isinstance(term, Interaction):
        return all(isinstance(side, Patterns) for side in term.sides)
    return isinstance(term, Levels) and (term.base is None or term.takes_new_levels)


class BlendScorer(Scorer):
    """Several models' means: their weighted sum, or with no weights a share of the total for each."""

    tag: ClassVar[str] = "BlendScorer"

    members: list[tuple[AnyScorer, LinkName]]
    weights: list[float] | None = None

    def linear(self, predictors: list[Predictor], rows: int, progress: Progress) -> Array:
        etas = [(scorer.linear(predictors, rows, progress), link) for scorer, link in self.members]
        if self.weights is None and all(link == "log" for _, link in etas):
            # Shares depend only on differences. Measured from the largest, no score overflows or is clipped to a tie.
            largest = np.max([eta for eta, _ in etas], axis=0)
            etas = [(eta - largest, link) for eta, link in etas]
        means = np.column_stack([_finite_mean(eta, link) for eta, link in etas])
        if self.weights is not None:
            return np.asarray(means @ self.weights)
        means = np.maximum(means, 1e-300)
        return np.asarray(means / means.sum(axis=1, keepdims=True))

    def uses(self, predictor: str) -> bool:
        return any(scorer.uses(predictor) for scorer, _ in self.members)


def _finite_mean(eta: Array, link: LinkName) -> Array:
    if link == "log":
        eta = np.clip(eta, -LARGEST_LOG, LARGEST_LOG)
    return LINKS[link].mean(eta)
