"""Simulated data to try the app on. The seeds are fixed, so a recipe that names a sample repeats."""

import numpy as np
import pandas as pd

from engine.core.arrays import Array
from engine.core.recipe import Source
from engine.data.dataset import Dataset
from engine.reading.grids.figures import ORIGIN, PREMIUM

# The seed, first premium and speed of payment of each line.
LINES = {"Liability": (2026, 12e6, 1.0), "Motor": (2025, 30e6, 1.5), "Property": (2024, 8e6, 2.0)}


def true_frequency(policies: pd.DataFrame) -> Array:
    """Colour has no effect, and young drivers are worse still in powerful cars."""
    age = policies["DriverAge"].to_numpy()
    group = policies["VehicleGroup"].cat.codes.to_numpy()
    return np.asarray(
        0.115
        * (1 + 1.5 * np.exp(-(age - 18) / 6) + 0.02 * np.maximum(age - 68, 0))
        * np.array([1.45, 0.72, 1.0, 0.9])[policies["Area"].cat.codes]
        * 1.09**group
        * np.array([1.12, 0.95, 1.0])[policies["Fuel"].cat.codes]
        * 0.93 ** policies["NoClaimsYears"]
        * 0.985 ** policies["VehicleAge"]
        * np.where((age < 26) & (group >= 4), 1.5, 1)
    )


def motor_portfolio(policies: int = 60_000, seed: int = 2027) -> pd.DataFrame:
    """Policies with Poisson claim counts and gamma amounts."""
    random = np.random.default_rng(seed)

    def draw(levels: list[str], shares: list[float]) -> "pd.Categorical[str]":
        return pd.Categorical.from_codes(random.choice(len(levels), policies, p=shares), pd.Index(levels))

    age = np.floor(18 + 70 * random.beta(1.9, 2.8, policies))
    vehicle_age = np.minimum(np.floor(random.gamma(2.0, 3.4, policies)), 25)
    no_claims = np.minimum(np.minimum(age - 18, random.geometric(0.14, policies) - 1), 9)
    area = draw(["City", "Rural", "Suburb", "Town"], [0.2, 0.2, 0.35, 0.25])
    group = draw(list("ABCDEF"), [0.14, 0.25, 0.26, 0.18, 0.11, 0.06])
    fuel = draw(["Diesel", "Electric", "Petrol"], [0.33, 0.12, 0.55])
    colour = draw(["Black", "Blue", "Red", "Silver", "White"], [0.22, 0.18, 0.12, 0.26, 0.22])
    exposure = np.where(random.random(policies) < 0.55, 1, random.uniform(0.03, 1, policies)).round(3)
    factors = {
        "DriverAge": age,
        "NoClaimsYears": no_claims.astype(float),
        "VehicleAge": vehicle_age,
        "VehicleGroup": group,
        "Fuel": fuel,
        "Area": area,
    }
    frequency = true_frequency(pd.DataFrame(factors))
    claims = random.poisson(frequency * exposure)
    severity = 1900 * 1.1**group.codes * 0.975**vehicle_age * np.array([1.0, 1.3, 1.0])[fuel.codes]
    return pd.DataFrame(
        {
            "PolicyId": np.arange(100_001.0, 100_001 + policies),
            "Exposure": exposure,
            **factors,
            "Colour": colour,
            "ClaimCount": claims.astype(float),
            "ClaimAmount": random.gamma(1.2 * claims, severity / 1.2).round(2),
        }
    )


def _claims(seed: int, scale: float, speed: float) -> tuple[Array, dict[str, Array]]:
    """Ten years of premium, and full squares of amounts and counts."""
    random = np.random.default_rng(seed)
    years = np.arange(10)
    premium = (scale * 1.045**years * random.normal(1, 0.02, 10)).round(-3)
    ultimate = premium * random.normal(0.71, 0.04, 10)
    pattern = np.diff(1 - (1 - np.array([0, 0.21, 0.47, 0.66, 0.79, 0.88, 0.935, 0.968, 0.986, 0.996, 1])) ** speed)
    paid = random.gamma(ultimate[:, None] * pattern / 3_000 + 1, 3_000).cumsum(axis=1)
    case = (paid[:, -1:] - paid) * np.linspace(0.55, 0.95, 10) * random.normal(1, 0.06, (10, 10))
    counts = random.poisson(ultimate[:, None] / 8_000 * np.diff(1 - 0.25 ** np.arange(11.0))).cumsum(axis=1)
    closed = np.floor(counts * (paid / paid[:, -1:]) ** 0.5)
    return premium, {
        "Paid": paid.round(),
        "Reported": (paid + case).round(),
        "ClaimCount": counts * 1.0,
        "ClosedCount": closed,
    }


def liability_triangle(reported: bool) -> pd.DataFrame:
    """A grid of ten years, with premium."""
    premium, squares = _claims(*LINES["Liability"])
    years = np.arange(10)
    cells = np.where(years[:, None] + years < 10, squares["Reported" if reported else "Paid"], np.nan)
    ages = {str(12 * (age + 1)): cells[:, age] for age in years}
    return pd.DataFrame({ORIGIN: pd.Categorical([str(2017 + year) for year in years])} | ages | {PREMIUM: premium})


def reserving_book() -> pd.DataFrame:
    """A long table of three lines, with amounts, counts and premium."""
    rows, ages = np.nonzero(np.add.outer(range(10), range(10)) < 10)
    parts = []
    for line, (seed, scale, speed) in LINES.items():
        premium, squares = _claims(seed, scale, speed)
        labels = {"Line": line, "AccidentYear": 2017.0 + rows, "Age": 12.0 * ages + 12}
        figures = {name: square[rows, ages] for name, square in squares.items()}
        parts.append(pd.DataFrame(labels | figures | {PREMIUM: premium[rows]}))
    return pd.concat(parts, ignore_index=True).astype({"Line": "category"})


def sample(name: str) -> Dataset:
    """The sample that a recipe's path names."""
    if "triangle" in name:
        frame = liability_triangle("reported" in name)
    elif "book" in name:
        frame = reserving_book()
    else:
        frame = motor_portfolio()
    source = Source(path=name)
    file_rows = np.arange(len(frame)) + 2
    return Dataset(source=source, frame=frame, file_rows=file_rows, reading=source, is_grid=ORIGIN in frame)
