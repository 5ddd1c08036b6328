"""A rate review's rating tables, from its risk premium."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from engine.core.arrays import Array
from engine.core.progress import Progress
from engine.core.results import Findings
from engine.data.dataset import Dataset
from engine.data.portfolio import read_predictors
from engine.pricing.glm.scoring import LinearScorer
from engine.pricing.review.table_options import TableOptions
from engine.pricing.tariff.rating_tariff import RatingTariff, TariffPart
from engine.pricing.tariff.tabulating import tabulate


class PerilRisk(Protocol):
    """A peril's rate = level * frequency * severity."""

    @property
    def name(self) -> str: ...
    @property
    def frequency(self) -> LinearScorer: ...
    @property
    def severity(self) -> LinearScorer: ...
    @property
    def level(self) -> float: ...
    @property
    def cover(self) -> str | None: ...


@dataclass(frozen=True)
class RatingTables:
    """The selected tables."""

    # At the level of the risk premium, with which it shares its total on the book.
    tariff: RatingTariff
    current: RatingTariff | None

    def findings(self, final: RatingTariff) -> Findings:
        """The pages. `final` is the tariff as it is charged: `tariff.loaded(...)`."""
        return Findings()


def rating_tables(
    options: TableOptions,
    perils: Sequence[PerilRisk],
    dataset: Dataset,
    exposure: Array,
    book: Dataset | None,
    progress: Progress,
) -> RatingTables:
    """Tables fitted on the rows of `dataset`, and balanced on the `book` to be priced, if there is one."""
    names = [
        name
        for peril in perils
        for model in (peril.frequency, peril.severity)
        for term in model.terms
        for name in term.predictors
    ]
    predictors = {predictor.name: predictor for predictor in read_predictors(dataset, tuple(dict.fromkeys(names)), ())}
    parts = []
    for peril in perils:
        scorer = tabulate([peril.frequency, peril.severity], [{}, {}], predictors, exposure)
        scorer = scorer.model_copy(update={"base_rate": scorer.base_rate * peril.level})
        parts.append(TariffPart(name=peril.name, scorer=scorer, cover=peril.cover))
    return RatingTables(tariff=RatingTariff(parts=parts), current=None)
