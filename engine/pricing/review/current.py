"""The tariff in force, from the file that a step holds beside the policies."""

from engine.data.dataset import Dataset
from engine.pricing.tariff.rating_tariff import RatingTariff


def current_tariff(dataset: Dataset) -> RatingTariff | None:
    """None if no file is attached as the current tariff."""
    return None
