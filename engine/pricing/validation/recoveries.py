"""Rows that a family cannot fit as they stand: net recoveries, and for the gamma also nil claims."""

from dataclasses import replace

import numpy as np

from engine.core.arrays import Array
from engine.core.errors import InputError, counted, listing
from engine.core.formats import shown
from engine.core.results import Note, info, warning
from engine.data.portfolio import Portfolio
from engine.pricing.glm.families import Family

# Lifting that moves the total by less than this share needs no attention.
SLIGHT = 1e-4


def below_range(response: Array, family: Family) -> Array:
    """The rows whose response is too low for the family."""
    if family.power == 0:
        return np.zeros(len(response), bool)
    return np.asarray(response < 0 if family.allows_zero else response <= 0)


def spread_recoveries(training: Portfolio, family: Family, name: str, file_rows: Array) -> tuple[Portfolio, list[Note]]:
    """Lift such rows to the least that the family allows, and scale all amounts so that their total stays net.

    Leaving the rows out, or only lifting them, would price the book gross of its recoveries.
    """
    low = below_range(training.response, family)
    if not low.any():
        return training, []
    rows = f"{counted(low.sum(), 'fitted row')} (row {listing(np.sort(file_rows[training.rows[low]]), 5)})"
    recovered = shown("money", float(training.actual[low].sum()))
    net = training.actual.sum()
    if net <= 0:
        raise InputError(
            f"'{name}' is {recovered} in all on {rows}, which cancels all the claims. Correct or remove those rows, "
            "or choose gaussian.",
            "response",
        )
    if family.allows_zero:
        least, what, fitted_as = 0.0, "negative", "zero"
    else:
        least, what, fitted_as = training.response[~low].min(), "zero or negative", "the smallest amount"
    lifted = np.where(low, least, training.response)
    scale = net / (training.prior @ lifted)
    tell = info if abs(scale - 1) < SLIGHT else warning
    note = tell(
        f"'{name}' is {what} on {rows}, {recovered} in all. Each is fitted as {fitted_as}, and every amount is "
        f"multiplied by {scale:.5f}, so that the total stays net of recoveries."
    )
    return replace(training, response=lifted * scale), [note]
