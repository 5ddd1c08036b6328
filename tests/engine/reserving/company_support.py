"""A small company whose claims follow a known law, at any month end."""

import numpy as np
import pandas as pd

from engine.data.calendar import end_of_month, last_day

# A month's losses, and the mean months until they are paid and until they are reported.
LINES = {"Motor": (1000, 9, 3), "Liability": (600, 20, 8), "Property": (800, 4, 1.5)}
FIRST_YEAR = 2017
ROLES = {
    "origin": "Year",
    "age": "ValuationDate",
    "value": "Paid",
    "reported": "Reported",
    "premium": "Premium",
    "segment": "Line",
}


def developed(line, year, month, mean):
    """The losses of an origin year that have emerged by a month, with exponential delays."""
    age = month - 12 * year
    exposed = min(age, 12)
    return LINES[line][0] * (exposed - mean * (np.exp(-(age - exposed) / mean) - np.exp(-age / mean)))


def company_at(valuation, lines=LINES, noise=0.0):
    """A long table with a diagonal at each anniversary of the valuation date."""
    last = end_of_month(pd.Timestamp(valuation))
    rows = []
    for line in lines:
        monthly, to_pay, to_report = LINES[line]
        for year in range(FIRST_YEAR, (last - 1) // 12 + 1):
            level = 1 + noise * np.sin(year * monthly)
            for month in range(last, 12 * year, -12):
                wobble = 1 + noise * np.sin(year + month) * np.exp(-(month - 12 * year) / 12)
                paid = developed(line, year, month, to_pay) * level * wobble
                reported = developed(line, year, month, to_report) * level
                premium = monthly * min(last - 12 * year, 12) / 0.7
                rows.append((line, year, last_day(month).isoformat(), paid, reported, premium))
    return pd.DataFrame(rows, columns=["Line", "Year", "ValuationDate", "Paid", "Reported", "Premium"])
