"""A tariff as one plain list, for a rating engine. Lossworks reads it back as a current tariff."""

from pathlib import Path

import pandas as pd

from engine.core.errors import InputError
from engine.export.rows import write_csv
from engine.pricing.review.reviewed import ReviewModel
from engine.pricing.review.tariff_list import lines_of
from engine.pricing.tariff.rating import TariffScorer
from engine.pricing.tariff.rating_tariff import RatingTariff, TariffPart
from engine.reading.tariffs import HEADER
from engine.run import Result


def tariff_of_run(result: Result) -> RatingTariff | None:
    """The tables that a Tariff or a rate review charges, before any cap."""
    scorer = result.fitted.scorer if result.fitted else None
    if isinstance(scorer, ReviewModel):
        return scorer.charged
    if isinstance(scorer, TariffScorer):
        return RatingTariff(parts=[TariffPart(scorer=scorer)])
    return None


def write_tariff(result: Result, path: Path) -> None:
    """A row for each base rate and relativity, with every digit."""
    tariff = tariff_of_run(result)
    if tariff is None:
        raise InputError(f"{result.name} has no rating tables. Export those of a Tariff or a rate review.")
    frame = pd.DataFrame([line.row for line in lines_of(tariff)], columns=list(HEADER))
    texts = {name: frame[name].mask(frame[name] == "").astype("category") for name in HEADER[:-1]}
    write_csv(frame.assign(**texts), path)
