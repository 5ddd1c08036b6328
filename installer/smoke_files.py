"""The smoke test's data and recipes. They are the same on every system."""

import csv
from collections.abc import Sequence
from datetime import date, timedelta
from pathlib import Path
from random import Random

PORTFOLIO = """[data]
path = "portfolio.csv"
[roles]
response = "Claims"
exposure = "Exposure"
"""
BOOK = """[data]
path = "Sample reserving book"
[options]
segment = "Motor"
"""
CLOSE = """[data]
path = "transactions.csv"
valuation = {valuation}
[roles]
origin = "LossDate"
age = "Date"
value = "Paid"
case = "CaseMovement"
segment = ["Line"]
"""
FIRST_CLOSE = CLOSE.format(valuation="2025-12-31")
NEXT_CLOSE = CLOSE.format(valuation="2026-12-31") + '[options]\nprior = "first_close.lossworks"\n'
REVIEW = """[data]
path = "policies.csv"
[options]
claims = "claims.csv"
renewals = "renewals.csv"
effective = 2027-01-01
expenses = 0.25
max_increase = 0.15
"""
# The first is in no Western code page.
ZONES = {"Łódź": 1.0, "Århus": 1.6, "Cork": 0.6}
RENEWALS = 1000
FIRST_DAY = date(2019, 1, 1)
LAST_DAY = date(2026, 12, 31)


def write_recipe(name: str, model: str, text: str) -> str:
    """Gives the file's name."""
    Path(f"{name}.toml").write_text(f'model = "{model}"\n{text}', encoding="utf-8")
    return f"{name}.toml"


def write_data() -> None:
    """Into the current folder."""
    random = Random(1)
    _write_portfolio(random)
    _write_transactions(random)
    _write_extracts(random)


def _write_csv(name: str, header: str, rows: Sequence[Sequence[object]], encoding: str = "utf-8") -> None:
    with Path(name).open("w", encoding=encoding, newline="") as file:
        csv.writer(file).writerows([header.split(), *rows])


def _frequency(age: int, zone: str) -> float:
    return ZONES[zone] * (0.5 - age / 200)


def _write_portfolio(random: Random) -> None:
    rows = []
    for _ in range(2000):
        exposure = random.randint(10, 100) / 100
        age = random.randint(18, 78)
        zone = random.choice(list(ZONES))
        claims = int(random.random() < exposure * _frequency(age, zone))
        rows.append((exposure, age, zone, claims))
    _write_csv("portfolio.csv", "Exposure Age Zone Claims", rows)


def _write_transactions(random: Random) -> None:
    """Each claim is reported, and later settled. The file is in a Windows code page, as Excel saves it."""
    rows = []
    for _ in range(3000):
        line = random.choice(["Motor", "Dégâts des eaux"])
        occurred = FIRST_DAY + timedelta(random.randint(0, (LAST_DAY - FIRST_DAY).days))
        reported = occurred + timedelta(random.randint(0, 120))
        settled = reported + timedelta(random.randint(0, random.randint(30, 1500)))
        estimate = random.randint(500, 9000)
        cost = estimate * random.randint(60, 170) // 100
        for day, paid, case in ((reported, 0, estimate), (settled, cost, -estimate)):
            if day <= LAST_DAY:
                rows.append((line, occurred, day, paid, case))
    _write_csv("transactions.csv", "Line LossDate Date Paid CaseMovement", rows, encoding="cp1252")


def _write_extracts(random: Random) -> None:
    """Four years of policies with their claims, and the next year's renewals."""
    policies = []
    claims: list[tuple[str, str, date, int]] = []
    renewals = []
    for number in range(RENEWALS):
        policy = f"P{number:04}"
        first_age = random.randint(18, 74)
        zone = random.choice(list(ZONES))
        month = random.randint(1, 12)
        for year in range(2023, 2028):
            age = first_age + year - 2023
            start = date(year, month, 1)
            end = date(year + 1, month, 1) - timedelta(1)
            term = (policy, start, end, age, zone, 900 - 4 * age)
            if start > LAST_DAY:
                renewals.append(term)
                continue
            policies.append(term)
            occurred = start + timedelta(random.randint(0, 364))
            if random.random() < _frequency(age, zone) and occurred <= LAST_DAY:
                claims.append((f"C{len(claims):04}", policy, occurred, random.randint(200, 3500)))
    _write_csv("policies.csv", "PolicyId StartDate EndDate Age Zone Premium", policies)
    _write_csv("claims.csv", "ClaimId PolicyId LossDate Amount", claims)
    _write_csv("renewals.csv", "PolicyId StartDate EndDate Age Zone CurrentPremium", renewals)
