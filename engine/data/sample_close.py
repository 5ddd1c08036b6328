"""A simulated insurer's files at two closes, to try the quarterly close on. The seed is fixed."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from engine.core.files import replacing

SEED = 2026
FIRST_YEAR = 2018
CLOSES = ("2026-12-31", "2027-03-31")
INFLATION = 0.035
DAYS_IN_YEAR = 365.25
# The gamma shape of the time that a claim stays open.
SETTLEMENT_SHAPE = 2.5


@dataclass(frozen=True)
class SampleLine:
    """Costs are at the first year's prices, and delays are means, in years."""

    claims_a_year: int
    mean_cost: float
    # The standard deviation of the log of the cost.
    spread: float
    to_report: float
    to_settle: float
    # The first estimate, as a share of the final cost.
    first_estimate: float
    loss_ratio: float


LINES = {
    "Liability": SampleLine(450, 18_000, 1.1, to_report=0.5, to_settle=1.8, first_estimate=0.65, loss_ratio=0.66),
    "Motor": SampleLine(1_500, 4_200, 1.0, to_report=0.08, to_settle=0.9, first_estimate=0.9, loss_ratio=0.74),
    "Property": SampleLine(800, 6_500, 1.1, to_report=0.04, to_settle=0.4, first_estimate=1.05, loss_ratio=0.62),
}


@dataclass(frozen=True)
class CloseFiles:
    """What the analyst is sent for one close."""

    claims: Path
    premium: Path


def write_close_samples(folder: Path) -> list[CloseFiles]:
    """The transactions and the earned premium up to each close, oldest first."""
    random = np.random.default_rng(SEED)
    by_line = [_transactions(name, line, random) for name, line in LINES.items()]
    transactions = pd.concat(by_line).sort_values("TransactionDate", kind="stable")
    written = []
    for close in CLOSES:
        files = CloseFiles(claims=folder / f"Claims {close}.csv", premium=folder / f"Premium {close}.csv")
        day = pd.Timestamp(close)
        tables = {files.claims: transactions[transactions["TransactionDate"] <= day], files.premium: _premium(day)}
        for path, table in tables.items():
            with replacing(path) as stream:
                stream.write(table.to_csv(index=False, lineterminator="\n").encode())
        written.append(files)
    return written


def _transactions(name: str, line: SampleLine, random: np.random.Generator) -> pd.DataFrame:
    """A claim is reported, is paid in part and reviewed, and is settled. Amounts are whole, so they add up exactly."""
    years = pd.Timestamp(CLOSES[-1]).year + 1 - FIRST_YEAR
    count = random.poisson(line.claims_a_year * years)
    occurred = np.sort(random.uniform(0, years, count))
    reported = occurred + random.exponential(line.to_report, count)
    open_for = random.gamma(SETTLEMENT_SHAPE, line.to_settle / SETTLEMENT_SHAPE, count)
    reviewed = reported + open_for * random.uniform(0.2, 0.7, count)

    size = random.lognormal(-(line.spread**2) / 2, line.spread, count)
    cost = np.ceil(line.mean_cost * (1 + INFLATION) ** occurred * size)
    first_case = np.ceil(cost * line.first_estimate * random.uniform(0.6, 1.4, count))
    on_account = np.floor(cost * random.uniform(0.1, 0.5, count))
    reviewed_case = np.ceil((cost - on_account) * random.uniform(0.8, 1.15, count))

    def dates(times: np.ndarray) -> np.ndarray:
        return np.asarray(np.datetime64(f"{FIRST_YEAR}-01-01") + (times * DAYS_IN_YEAR).astype("timedelta64[D]"))

    ids = [f"{name[0]}{number:05}" for number in range(1, count + 1)]
    claims = pd.DataFrame({"ClaimId": ids, "Line": name, "LossDate": dates(occurred)})
    events = [
        claims.assign(TransactionDate=dates(reported), Paid=0, CaseMovement=first_case),
        claims.assign(TransactionDate=dates(reviewed), Paid=on_account, CaseMovement=reviewed_case - first_case),
        claims.assign(TransactionDate=dates(reported + open_for), Paid=cost - on_account, CaseMovement=-reviewed_case),
    ]
    return pd.concat(events).astype({"Paid": int, "CaseMovement": int})


def _premium(close: pd.Timestamp) -> pd.DataFrame:
    rows = []
    for name, line in LINES.items():
        for year in range(FIRST_YEAR, close.year + 1):
            earned = close.month / 12 if year == close.year else 1
            prices = (1 + INFLATION) ** (year - FIRST_YEAR + earned / 2)
            rows.append((name, year, round(earned * line.claims_a_year * line.mean_cost * prices / line.loss_ratio)))
    return pd.DataFrame(rows, columns=["Line", "AccidentYear", "EarnedPremium"])
