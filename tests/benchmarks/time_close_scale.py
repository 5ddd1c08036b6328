"""A close of 200 segments from a CSV of transactions that are all different, with claim ids and premium."""

import numpy as np
import pyarrow as pa

from tests.benchmarks.at_scale import BLOCK_ROWS, append, dates, kept_recipe, labels, sizes, timed

SEGMENTS = 200
YEARS = 10
DAYS = 3652
MOVEMENTS_A_CLAIM = 5
RECIPE = """model = "booking"
data = { path = "transactions.csv" }
steps = [{ kind = "pair", role = "premium", path = "premium.csv" }]

[roles]
origin = "LossDate"
age = "Date"
value = "Paid"
case = "CaseMovement"
claim = "ClaimId"
segment = ["Line"]
"""


def movements(first_claim, claims, shares, years_open, random):
    """Each claim is reported, and then paid in parts. Movements after the valuation date are left out."""
    line = random.choice(SEGMENTS, claims, p=shares)
    occurred = random.integers(0, DAYS, claims)
    cost = random.lognormal(8, 1.2, claims) * 1.03 ** (occurred / 365)
    waits = random.exponential(365 * years_open[line, None] / MOVEMENTS_A_CLAIM, (claims, MOVEMENTS_A_CLAIM))
    day = occurred[:, None] + waits.cumsum(axis=1).astype(int)
    paid = np.zeros(day.shape)
    paid[:, 1:] = (cost[:, None] * random.dirichlet(np.ones(MOVEMENTS_A_CLAIM - 1), claims)).round(2)
    to_pay = paid.sum(axis=1, keepdims=True) - paid.cumsum(axis=1)
    case = (to_pay * random.uniform(0.6, 1.2, day.shape)).round(2)
    claim, movement = np.nonzero(day < DAYS)
    return {
        "ClaimId": labels("C", first_claim + claim, 8),
        "Line": labels("Line ", line[claim], 3),
        "LossDate": dates("2017-01-01", occurred[claim]),
        "Date": dates("2017-01-01", day[claim, movement]),
        "Paid": paid[claim, movement],
        "CaseMovement": np.diff(case, prepend=0)[claim, movement].round(2),
    }


def write(folder, rows):
    random = np.random.default_rng(1)
    shares = random.dirichlet(np.full(SEGMENTS, 3))
    years_open = random.uniform(0.5, 4, SEGMENTS)
    claims_a_block = min(BLOCK_ROWS, rows // 20)
    claims = 0
    written = 0
    while written < rows:
        block = pa.table(movements(claims, claims_a_block, shares, years_open, random))[: rows - written]
        # As in a ledger, a claim's movements lie apart.
        append(folder / "transactions.csv", block.sort_by("Date"), is_first=not written)
        claims += claims_a_block
        written += len(block)
    line, year = np.indices((SEGMENTS, YEARS)).reshape(2, -1)
    earned = (claims / YEARS * shares[line] * 9000 * 1.03**year).round()
    premium = {"Line": labels("Line ", line, 3), "AccidentYear": 2017 + year, "EarnedPremium": earned}
    append(folder / "premium.csv", premium, is_first=True)
    return RECIPE


def main():
    print("| Transactions | Time | Processor | Memory | Unpaid |")
    for rows in sizes(2_000_000, 20_000_000):
        run = timed(kept_recipe("close", rows, write))
        print(f"| {rows:,} | {run} | {run.metrics['unpaid']:,.0f} |", flush=True)
