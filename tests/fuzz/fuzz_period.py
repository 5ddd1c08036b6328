"""Columns of labels that are nearly periods or ages."""

import math

from engine.reading.ages import age_unit, parse_ages
from engine.reading.periods import origin_starts, parse_periods, stated_valuation

LABELS = [
    "2025", "202512", "20251231", "31122025", "2025Q4", "Q4 2025", "4Q25", "2025-12", "12/2025", "Dec 2025", "Dec-25",
    "2025H1", "FY25", "FY25 Q1", "2024/25", "2025.0", "2.02512E+05", "45657", "2025.25", "20254", "31/12/2025", "Prior",
    "2025-12-31 00:00:00", "AY 19", "<2015", "2014 & prior", "Jan 2025 - Dec 2025", "Oct-Dec 2025", "12", "12-24", "99",
    "0", "Dev 1", "18m", "2 years", "as at 30 June 2025", "", "2,025", "1.2e+02",
]  # fmt: skip
PIECES = [*"0123456789" * 3, *"-/. ,'qhmQ_:+*<e\t\n\x00²½٣\u2013\u00a0İß", "fy", " to ", "prior", "99999999", "sep"]


def mutated(rng, label):
    for _ in range(rng.choice([0, 0, 1, 1, 2, 5])):
        at = rng.randint(0, len(label))
        label = (
            label[:at]
            + rng.choice([*PIECES, "", "", ""]) * rng.choice([1] * 20 + [40])
            + label[at + rng.randint(0, 1) :]
        )
    return label


def feed(rng, folder):
    spellings = rng.sample(LABELS, rng.choice([1, 1, 2, 6]))
    labels = [mutated(rng, rng.choice(spellings)) for _ in range(rng.randint(0, 8))]
    year_end = rng.randint(1, 12)
    periods = parse_periods(labels, year_end, rng.choice([None, "dmy", "mdy"]))
    known = [period for period in periods if period]
    assert len(periods) == len(labels)
    assert all(1898 * 12 <= period.start <= 2102 * 12 for period in known if period.length), labels
    assert len(origin_starts(known)) == len(known)
    assert all(age is None or (math.isfinite(age) and age >= 0) for age in parse_ages(labels))
    age_unit(labels)
    stated_valuation("Paid as at " + " ".join(labels))
    # The order of the rows decides nothing.
    assert parse_periods(labels[::-1])[::-1] == parse_periods(labels), labels
