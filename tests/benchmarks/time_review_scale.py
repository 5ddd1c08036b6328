"""A whole rate review from CSV, on policies that are all different: five years, three perils and 30 factors.

Twelve factors have an effect. The policies of the last year, a fifth of all, are renewed and priced.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from tests.benchmarks.at_scale import BLOCK_ROWS, append, dates, kept_recipe, labels, sizes, timed
from tests.benchmarks.time_review import error_by_policy

FIRST = "2022-01-01"
DAYS = 1826
# The average loss date of the policies written in 2027.
PRICED_AT = 2191
INFLATION = 0.05
POSTCODES = 2000
VEHICLES = 800
RECIPE = """model = "rate_review"
data = { path = "policies.csv" }
options = { claims = "claims.csv", renewals = "renewals.csv", effective = 2027-01-01, expenses = 0.25 }
"""


@dataclass(frozen=True)
class Risk:
    frequency: np.ndarray
    severity: np.ndarray
    days_to_report: int


def policies(count, random):
    """The factors of some policies, and the risk of each peril."""
    fixed = np.random.default_rng(0)
    postcode = random.choice(POSTCODES, count, p=fixed.dirichlet(np.full(POSTCODES, 2)))
    vehicle = random.choice(VEHICLES, count, p=fixed.dirichlet(np.full(VEHICLES, 1.2)))
    age = random.triangular(18, 42, 90, count).astype(int)
    use = random.choice(3, count, p=[0.45, 0.45, 0.1])
    bonus = np.minimum(random.integers(0, 12, count), age - 18).clip(max=9)
    deductible = random.choice([100, 250, 500, 1000], count)
    group = fixed.integers(1, 21, VEHICLES)[vehicle]
    vehicle_age = random.integers(0, 20, count)
    value = (np.exp(9.5 + 0.05 * group - 0.08 * vehicle_age) * random.lognormal(0, 0.2, count)).round()
    mileage = random.gamma(4, 2500, count).round(-2)
    score = random.normal(600, 80, count).round(1)
    garaged = random.integers(0, 2, count)
    fuel = random.choice(4, count, p=[0.5, 0.3, 0.15, 0.05])
    factors = {
        "DriverAge": age,
        "NCD": bonus,
        "Use": pa.array(["Social", "Commute", "Business"]).take(use),
        "Deductible": deductible,
        "VehModel": labels("Model ", vehicle, 3),
        "VehGroup": group,
        "VehAge": vehicle_age,
        "VehValue": value,
        "Mileage": pa.array(mileage, mask=random.random(count) < 0.03),
        "CreditScore": score,
        "Garaged": pa.array(["No", "Yes"]).take(garaged),
        "Fuel": pa.array(["Petrol", "Diesel", "Hybrid", "Electric"]).take(fuel),
        "Postcode": labels("Z", postcode, 4),
    }
    levels = {"Colour": 12, "Channel": 4, "Occupation": 150, "Marital": 5, "Gearbox": 2, "Body": 9, "Broker": 40}
    for name, size in (levels | {"Billing": 3, "Housing": 4}).items():
        factors[name] = labels(name[0], random.integers(0, size, count), 3)
    for name, size in {"Doors": 4, "Seats": 7, "Drivers": 4, "Children": 5, "Tenure": 25}.items():
        factors[name] = random.integers(1, size + 1, count)
    factors["Density"] = random.lognormal(6, 1.5, count).round()
    factors["Length"] = random.normal(4.3, 0.4, count).round(2)
    factors["Commute"] = random.gamma(2, 8, count).round(1)

    place = fixed.normal(0, 0.2, POSTCODES)[postcode]
    young = np.exp(-(age - 18) / 6)
    driver = (1 + 1.3 * young) * 0.94**bonus * np.array([1, 1.12, 1.35])[use] * (mileage / 1e4 + 0.1) ** 0.3
    driver *= np.exp((600 - score) / 800)
    car = np.exp(0.02 * (group - 10) + fixed.normal(0, 0.15, VEHICLES)[vehicle]) * (deductible / 250) ** -0.2
    theft = 0.008 * np.exp(2 * place + 0.07 * (group - 10) - 0.4 * garaged)
    repair = 1800 * (value / 1e4) ** 0.4 * np.array([1, 1, 1.1, 1.3])[fuel]
    risks = {
        "Damage": Risk(0.08 * driver * car * np.exp(place / 2), repair, days_to_report=15),
        "ThirdParty": Risk(0.04 * driver * np.exp(place), 3500 * (1 + 0.5 * young), days_to_report=90),
        "Theft": Risk(theft, 0.4 * value, days_to_report=10),
    }
    return pa.table(factors), risks


def claims_of(ids, start, risks, random):
    """Those reported by the end of 2026."""
    parts = []
    for peril, risk in risks.items():
        row = np.repeat(np.arange(len(start)), random.poisson(risk.frequency))
        occurred = start[row] + random.integers(0, 365, len(row))
        reported = occurred + random.exponential(risk.days_to_report, len(row)).astype(int)
        cost = risk.severity[row] * (1 + INFLATION) ** (occurred / 365.25) * random.lognormal(-0.5, 1, len(row))
        columns = {
            "PolicyNo": ids.take(row),
            "Peril": pa.repeat(peril, len(row)),
            "LossDate": dates(FIRST, occurred),
            "ReportDate": dates(FIRST, reported),
            "Incurred": cost.round(2),
        }
        parts.append(pa.table(columns).filter(reported < DAYS))
    return pa.concat_tables(parts)


def with_terms(factors, ids, start):
    table = factors.add_column(0, "EndDate", pa.array(dates(FIRST, start + 364)))
    return table.add_column(0, "StartDate", pa.array(dates(FIRST, start))).add_column(0, "PolicyNo", ids)


def write(folder, rows):
    random = np.random.default_rng(1)
    claims_so_far = 0
    for first in range(0, rows, BLOCK_ROWS):
        count = min(BLOCK_ROWS, rows - first)
        ids = labels("P", first + np.arange(count), 8)
        start = random.integers(0, DAYS, count)
        factors, risks = policies(count, random)
        cost = sum(risk.frequency * risk.severity for risk in risks.values()) * (1 + INFLATION) ** (PRICED_AT / 365.25)
        premium = pa.array((1.3 * cost * random.lognormal(0, 0.2, count)).round(2))
        claims = claims_of(ids, start, risks, random)
        is_renewed = start >= DAYS - 365
        files = {
            "policies": with_terms(factors, ids, start).append_column("WrittenPremium", premium),
            "claims": claims.add_column(0, "ClaimNo", labels("C", claims_so_far + np.arange(len(claims)), 8)),
            "renewals": with_terms(factors, ids, start + 365).append_column("Premium", premium).filter(is_renewed),
            "truth": {"Cost": cost[is_renewed].round(2)},
        }
        for name, table in files.items():
            append(folder / f"{name}.csv", table, is_first=not first)
        claims_so_far += len(claims)
    return RECIPE


def main():
    print("| Policies | Time | Processor | Memory | Total | Error of the risk premium |")
    prices = Path("prices.csv").absolute()
    for rows in sizes(1_000_000, 10_000_000):
        recipe = kept_recipe("review", rows, write)
        run = timed(recipe, "--predictions", prices)
        priced = pd.read_csv(prices, usecols=["risk_premium"])["risk_premium"]
        truth = pd.read_csv(recipe.with_name("truth.csv"))["Cost"]
        level = priced.sum() / truth.sum() - 1
        print(f"| {rows:,} | {run} | {level:+.1%} | {error_by_policy(priced, truth):.1%} |", flush=True)
