"""A simulated motor insurer's extracts, to try the rate review on. The true cost of each renewal is known."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from engine.core.arrays import Array
from engine.core.files import replacing

SEED = 1
POLICIES_IN_FORCE = 10_000
FIRST_YEAR = 2022
VALUATION_YEAR = 2026
# The book is always drawn to this year and then cut, so that next year's extracts hold this year's history.
LAST_YEAR = 2029
DAYS_IN_YEAR = 365.25
LAPSE_RATE = 0.15
CANCELLATION_RATE = 0.05
EXPENSES = 0.25
# The postcodes lie on a square grid with this many to a side.
GRID = 9
FACTORS = ["DriverAge", "NoClaimsYears", "VehicleGroup", "VehicleAge", "Parking", "Colour"]
PLACE = ["Postcode", "Latitude", "Longitude"]

RATE_CHANGES = {"2023-04-01": 0.05, "2024-10-01": 0.07, "2026-01-01": 0.03}
BASE_RATE = 1_200
AGE_EDGES = [25, 35, 65]
CURRENT_TARIFF = {
    "DriverAge": {"< 25": 1.7, "25 to < 35": 1.15, "35 to < 65": 1.0, "65+": 0.95},
    "NoClaimsYears": {"0": 1.0, "1": 0.85, "2": 0.75, "3": 0.68, "4": 0.62},
    "VehicleGroup": {"A": 0.9, "B": 0.95, "C": 1.0, "D": 1.05, "E": 1.1},
}


@dataclass(frozen=True)
class SamplePeril:
    """Frequency and cost are those of a base risk at the start of the first year. Delays are means."""

    frequency: float
    mean_cost: float
    # The standard deviation of the log of the cost.
    spread: float
    inflation: float
    days_to_report: float
    days_to_settle: float
    # The powers to which the frequency feels the driver, the place, the vehicle and the parking.
    driver: float
    place: float
    vehicle: float
    parking: float


PERILS = {
    "Collision": SamplePeril(0.16, 1_900, 0.7, 0.06, 12, 60, driver=1, place=0.5, vehicle=0.4, parking=0),
    "Injury": SamplePeril(0.05, 5_200, 1.2, 0.04, 110, 500, driver=1.2, place=0.8, vehicle=0, parking=0),
    "Theft": SamplePeril(0.025, 2_800, 0.6, 0.02, 6, 45, driver=0, place=1.8, vehicle=1.2, parking=1),
}


@dataclass(frozen=True)
class SampleBook:
    """The extracts at a year's end. `truth` has each renewal's expected cost by peril, and in all as Cost."""

    policies: pd.DataFrame
    claims: pd.DataFrame
    renewals: pd.DataFrame
    rate_changes: pd.DataFrame
    current_tariff: pd.DataFrame
    truth: pd.DataFrame


@dataclass(frozen=True)
class ReviewFiles:
    """What the analyst is sent for one review."""

    policies: Path
    claims: Path
    renewals: Path
    rate_changes: Path
    current_tariff: Path


def sample_book(in_force: int = POLICIES_IN_FORCE, seed: int = SEED, year: int = VALUATION_YEAR) -> SampleBook:
    """A book of about `in_force` policies, valued at the end of `year`. Colour has no effect."""
    random = np.random.default_rng(seed)
    terms = _terms(in_force, random)
    claims = _claims(terms, random)
    valuation = pd.Timestamp(year, 12, 31)

    policies = terms[terms["StartDate"] <= valuation]
    # A cancellation that is still to come is not known yet.
    policies = policies.assign(EndDate=policies["EndDate"].where(policies["EndDate"] <= valuation, policies["Expiry"]))
    share_of_term = _days_covered(policies) / _days_covered(policies.assign(EndDate=policies["Expiry"]))
    policies["Premium"] = (_annual_premium(policies) * share_of_term).round(2)

    renewals = terms[(terms["StartDate"].dt.year == year + 1) & terms["IsRenewal"]]
    renewals = renewals.assign(EndDate=renewals["Expiry"], CurrentPremium=_annual_premium(renewals).round(2))
    # A year's policies, written evenly through next year, have their average loss at its end.
    priced_at = pd.Series([pd.Timestamp(year + 2, 1, 1)])
    costs = {
        name: _frequency(renewals, peril) * _mean_cost(renewals, peril) * _price_index(peril, priced_at)
        for name, peril in PERILS.items()
    }
    relativities = [
        (factor, level, relativity) for factor, table in CURRENT_TARIFF.items() for level, relativity in table.items()
    ]
    shown = ["PolicyId", "StartDate", "EndDate", *FACTORS, *PLACE]
    return SampleBook(
        policies=policies[[*shown, "Premium"]].reset_index(drop=True),
        claims=_as_reported(claims, valuation),
        renewals=renewals[[*shown, "CurrentPremium"]].reset_index(drop=True),
        rate_changes=pd.DataFrame({"Effective": list(RATE_CHANGES), "Change": list(RATE_CHANGES.values())}),
        current_tariff=pd.DataFrame(
            [("Base rate", "", BASE_RATE), *relativities], columns=["Factor", "Level", "Relativity"]
        ),
        truth=pd.DataFrame({"PolicyId": renewals["PolicyId"].to_numpy(), **costs, "Cost": sum(costs.values())}),
    )


def write_book(book: SampleBook, folder: Path, year: int = VALUATION_YEAR) -> ReviewFiles:
    """The extracts as CSV files, named for the year at whose end they were taken."""
    files = ReviewFiles(
        policies=folder / f"Policies {year}.csv",
        claims=folder / f"Claims {year}.csv",
        renewals=folder / f"Renewals {year + 1}.csv",
        rate_changes=folder / "Rate changes.csv",
        current_tariff=folder / "Current tariff.csv",
    )
    for name, path in vars(files).items():
        with replacing(path) as stream:
            stream.write(getattr(book, name).to_csv(index=False, lineterminator="\n").encode())
    return files


def write_review_samples(folder: Path) -> list[ReviewFiles]:
    """This year's extracts, and next year's to rerun the review on."""
    return [write_book(sample_book(year=year), folder, year) for year in (VALUATION_YEAR, VALUATION_YEAR + 1)]


def _newcomers(count: int, first_number: int, random: np.random.Generator) -> pd.DataFrame:
    age = np.floor(18 + 66 * random.beta(1.7, 2.4, count)).astype(int)
    east, north = random.integers(0, GRID, (2, count))
    return pd.DataFrame(
        {
            "PolicyId": [f"M{number:06}" for number in range(first_number, first_number + count)],
            "DayOfYear": random.integers(0, 365, count),
            "IsRenewal": False,
            "DriverAge": age,
            "NoClaimsYears": np.minimum(random.integers(0, 5, count), age - 18),
            "VehicleGroup": random.choice(list("ABCDE"), count, p=[0.17, 0.26, 0.27, 0.19, 0.11]),
            "VehicleAge": random.integers(0, 11, count),
            "Parking": random.choice(["Drive", "Garage", "Street"], count, p=[0.45, 0.2, 0.35]),
            "Colour": random.choice(["Black", "Blue", "Red", "Silver", "White"], count),
            "Postcode": [f"{chr(ord('A') + column)}{row + 1}" for column, row in zip(east, north, strict=True)],
            "Latitude": (52 + 0.1 * north).round(2),
            "Longitude": (-2 + 0.16 * east).round(2),
        }
    )


def _terms(in_force: int, random: np.random.Generator) -> pd.DataFrame:
    """A row for each annual term. Each year, newcomers take the place of those who cancelled or lapsed."""
    book = _newcomers(in_force, 1, random)
    issued = in_force
    by_year = []
    for year in range(FIRST_YEAR, LAST_YEAR + 1):
        day_of_year = pd.to_timedelta(book["DayOfYear"], unit="D")
        start = pd.Timestamp(year, 1, 1) + day_of_year
        expiry = pd.Timestamp(year + 1, 1, 1) + day_of_year - pd.Timedelta(days=1)
        cancels = random.random(in_force) < CANCELLATION_RATE
        cancelled_on = start + pd.to_timedelta(random.integers(14, 340, in_force), unit="D")
        by_year.append(book.assign(StartDate=start, Expiry=expiry, EndDate=expiry.where(~cancels, cancelled_on)))

        staying = book[~cancels & (random.random(in_force) > LAPSE_RATE)]
        bonus_step = np.where(random.random(len(staying)) < 0.15, -2, 1)
        staying = staying.assign(
            IsRenewal=True,
            DriverAge=staying["DriverAge"] + 1,
            NoClaimsYears=(staying["NoClaimsYears"] + bonus_step).clip(0, 4),
            # An old car gives way to a new one of the same group.
            VehicleAge=(staying["VehicleAge"] + 1) % 13,
        )
        newcomers = _newcomers(in_force - len(staying), issued + 1, random)
        issued += len(newcomers)
        book = pd.concat([staying, newcomers], ignore_index=True)
    return pd.concat(by_year).sort_values(["PolicyId", "StartDate"], ignore_index=True)


def _days_covered(terms: pd.DataFrame) -> Array:
    return np.asarray((terms["EndDate"] - terms["StartDate"]).dt.days + 1)


def _steps_above_group_c(terms: pd.DataFrame) -> Array:
    return terms["VehicleGroup"].map({"A": -2, "B": -1, "C": 0, "D": 1, "E": 2}).to_numpy(float)


def _frequency(terms: pd.DataFrame, peril: SamplePeril) -> Array:
    """Claims a year. The place is worst in a city that lies off the middle of the grid."""
    age = terms["DriverAge"]
    driver = (1 + 1.6 * np.exp(-(age - 18) / 7) + 0.015 * np.maximum(age - 66, 0)) * 0.89 ** terms["NoClaimsYears"]
    from_city = np.hypot((terms["Latitude"] - 52.5) / 0.3, (terms["Longitude"] + 1.55) / 0.48)
    place = 0.75 + 0.9 * np.exp(-(from_city**2))
    vehicle = 1.15 ** _steps_above_group_c(terms)
    parking = terms["Parking"].map({"Drive": 1.0, "Garage": 0.55, "Street": 1.6})
    relativity = driver**peril.driver * place**peril.place * vehicle**peril.vehicle * parking**peril.parking
    return np.asarray(peril.frequency * relativity)


def _mean_cost(terms: pd.DataFrame, peril: SamplePeril) -> Array:
    """At the first year's prices. Where the vehicle matters, a newer and a dearer one costs more."""
    if not peril.vehicle:
        return np.full(len(terms), peril.mean_cost)
    return np.asarray(peril.mean_cost * 1.1 ** _steps_above_group_c(terms) * 0.96 ** (terms["VehicleAge"] - 6))


def _price_index(peril: SamplePeril, dates: pd.Series) -> Array:
    years = (dates - pd.Timestamp(FIRST_YEAR, 1, 1)).dt.days / DAYS_IN_YEAR
    return np.asarray((1 + peril.inflation) ** years)


def _claims(terms: pd.DataFrame, random: np.random.Generator) -> pd.DataFrame:
    """Every claim that will ever be reported, with its final cost."""
    by_peril = []
    for name, peril in PERILS.items():
        counts = random.poisson(_frequency(terms, peril) * _days_covered(terms) / DAYS_IN_YEAR)
        claimed = terms.loc[terms.index.repeat(counts)].reset_index(drop=True)
        count = len(claimed)
        occurred = claimed["StartDate"] + pd.to_timedelta(random.integers(0, _days_covered(claimed)), unit="D")
        to_report = pd.to_timedelta(np.floor(random.exponential(peril.days_to_report, count)), unit="D")
        to_settle = pd.to_timedelta(np.ceil(random.gamma(2, peril.days_to_settle / 2, count)), unit="D")
        size = random.lognormal(-(peril.spread**2) / 2, peril.spread, count)
        claims = {
            "PolicyId": claimed["PolicyId"],
            "Peril": name,
            "LossDate": occurred,
            "ReportDate": occurred + to_report,
            "SettledDate": occurred + to_report + to_settle,
            "Cost": np.ceil(_mean_cost(claimed, peril) * _price_index(peril, occurred) * size).astype(int),
        }
        by_peril.append(pd.DataFrame(claims))
    return pd.concat(by_peril).sort_values("ReportDate", kind="stable", ignore_index=True)


def _as_reported(claims: pd.DataFrame, valuation: pd.Timestamp) -> pd.DataFrame:
    """The listing holds no claim that is still to be reported. Case reserves are exactly right."""
    known = claims[claims["ReportDate"] <= valuation]
    paid = known["Cost"].where(known["SettledDate"] <= valuation, 0)
    listing = known[["PolicyId", "Peril", "LossDate", "ReportDate"]].assign(Paid=paid, CaseReserve=known["Cost"] - paid)
    listing.insert(0, "ClaimId", [f"C{number + 1:06}" for number in known.index])
    return listing


def _annual_premium(terms: pd.DataFrame) -> Array:
    """The current tariff's premium, less each rate change that came after the term began."""
    by_age = np.array(list(CURRENT_TARIFF["DriverAge"].values()))[np.digitize(terms["DriverAge"], AGE_EDGES)]
    by_bonus = terms["NoClaimsYears"].astype(str).map(CURRENT_TARIFF["NoClaimsYears"])
    by_group = terms["VehicleGroup"].map(CURRENT_TARIFF["VehicleGroup"])
    premium = np.asarray(BASE_RATE * by_age * by_bonus * by_group)
    for effective, change in RATE_CHANGES.items():
        premium = np.where(terms["StartDate"] < pd.Timestamp(effective), premium / (1 + change), premium)
    return premium
