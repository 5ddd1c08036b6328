"""Options that are shares, which people type as 0.05, as 5% and, by mistake, as 5."""

from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator

# Outside these, a figure was meant as a percentage.
LOWEST_RATE = -0.5
HIGHEST_RATE = 1
LOWEST_TAIL = 0.5
HIGHEST_TAIL = 50


def from_percent(value: Any) -> Any:
    """5% becomes 0.05. Anything else is left for the field to judge."""
    if not (isinstance(value, str) and value.strip().endswith("%")):
        return value
    try:
        return float(value.strip().removesuffix("%").replace(",", ".")) / 100
    except ValueError:
        return value


def _as_share(rate: float) -> float:
    if not LOWEST_RATE < rate < HIGHEST_RATE:
        raise ValueError(f"That is {rate:,.0%}. Write a rate as a share, such as 0.03, or with its sign, as 3%")
    return rate


def _as_factor(factor: float) -> float:
    if not LOWEST_TAIL <= factor < HIGHEST_TAIL:
        raise ValueError("Write a tail as the factor to ultimate, such as 1.05 for 5% more")
    return factor


Share = Annotated[float, BeforeValidator(from_percent)]
Rate = Annotated[Share, AfterValidator(_as_share)]
TailFactor = Annotated[float, AfterValidator(_as_factor)]
