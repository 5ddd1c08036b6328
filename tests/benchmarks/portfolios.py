"""The benchmarks' tables: the French policies' rating factors in several shapes, with a response for each family."""

from functools import cache

import numpy as np
import pandas as pd

from tests.support import case_frame, cases, shared_frame

RAW = ["Area", "VehPower", "VehAge", "DrivAge", "BonusMalus", "VehBrand", "VehGas", "Density", "Region"]
ROLES = {
    "poisson": {"response": "ClaimNb", "exposure": "Exposure"},
    "gamma": {"response": "Severity"},
    "tweedie": {"response": "Cost", "exposure": "Exposure"},
    "binomial": {"response": "Lapsed"},
}


@cache
def french():
    """Claim counts are real. The other responses are simulated, so that every family has all 678,013 rows."""
    frame, random = shared_frame("fremtpl2_freq.csv.gz").copy(), np.random.default_rng(7)
    risk = (frame.BonusMalus - 60) / 80 - (frame.DrivAge - 45) / 100 + np.log(frame.Density) / 20
    frame["Severity"] = (random.gamma(1.2, 1000 * np.exp(risk)) + 1).round(2)
    frame["Cost"] = frame.ClaimNb * frame.Severity
    frame["Lapsed"] = (random.logistic(risk - 1.5) > 0) * 1
    return frame


@cache
def factors(shape):
    frame, random = french(), np.random.default_rng(8)
    if shape == "fine factors":
        capped = {"VehPower": 12, "VehAge": 20, "DrivAge": 85, "BonusMalus": 125}
        fine = frame[RAW].assign(**{name: frame[name].clip(upper=top) for name, top in capped.items()})
        fine = fine.assign(BonusMalus=fine.BonusMalus // 5, Density=(2 * np.log(fine.Density.clip(lower=10))).round())
        return "L" + fine.astype(str)
    if shape == "decile bands":
        numbers = ["VehPower", "VehAge", "DrivAge", "BonusMalus", "Density"]
        deciles = {name: pd.qcut(frame[name], 10, labels=False, duplicates="drop") for name in numbers}
        return "L" + frame[RAW].assign(**deciles).astype(str)
    if shape == "thirty factors, no rows alike":
        drawn = {}
        for at, size in enumerate(random.integers(2, 25, 22)):
            shares = random.gamma(4, size=size)
            codes = random.choice(size, len(frame), p=shares / shares.sum())
            drawn[f"f{at}"] = pd.Categorical.from_codes(codes, [f"L{level}" for level in range(size)])
        return factors("banded factors").assign(**drawn)
    if shape == "continuous predictors":
        noise = random.normal(size=(len(frame), 8))
        values = np.column_stack([frame.DrivAge, frame.BonusMalus, np.log(frame.Density), frame.VehAge])
        numbers = pd.DataFrame(noise + np.tile(values, 2) * [1, 1, 1, 1, 0.03, 0.03, 0.3, 0.1]).round(5)
        return numbers.add_prefix("x").join(frame[["Area", "VehGas"]])
    case = next(case for case in cases("glm") if case["id"] == "fremtpl2_poisson_banded")
    banded = "L" + case_frame(case)[case["predictors"]].astype(str)
    if shape == "a 5,000-level factor":
        # Claims are dealt evenly, as a level without one has no estimate to compare.
        dealt = np.empty(len(frame), int)
        dealt[np.lexsort((random.random(len(frame)), frame.ClaimNb > 0))] = np.arange(len(frame)) % 5000
        return banded.assign(Postcode=[f"P{own}" for own in dealt])
    return banded


def table(shape):
    return factors(shape).join(french()[["Exposure", *(own["response"] for own in ROLES.values())]])


def dense_table(rows=5000, columns=500):
    random = np.random.default_rng(9)
    values = random.normal(size=(rows, columns)) + 0.5 * random.normal(size=(rows, 1))
    signal = values[:, :20] @ random.normal(scale=0.1, size=20)
    responses = {"Score": signal + random.normal(size=rows), "ClaimNb": random.poisson(np.exp(signal - 1))}
    return pd.DataFrame(values).round(5).add_prefix("x").assign(**responses, Exposure=1.0)


def postcode_table(levels, rows=200_000):
    """Banded factors, and postcodes of very uneven size that each have a frequency of their own."""
    random = np.random.default_rng(10)
    frame = table("banded factors").sample(rows, random_state=1).reset_index(drop=True)
    sizes = random.gamma(1, size=levels)
    codes = random.permutation(
        np.append(np.arange(levels), random.choice(levels, rows - levels, p=sizes / sizes.sum()))
    )
    risk = random.normal(0, 0.4, levels)[codes] + np.log(frame.Severity / 1000) / 4
    claims = random.poisson(0.15 * frame.Exposure * np.exp(risk))
    return frame.assign(Postcode=[f"P{code}" for code in codes], ClaimNb=claims)


def published_split():
    """Noll, Salzmann and Wuthrich's caps and held-out policies."""
    raw = shared_frame("fremtpl2_freq.csv.gz")
    held = raw.IDpol.isin(shared_frame("fremtpl2_test_ids.csv.gz").IDpol) * 1
    return raw.assign(ClaimNb=raw.ClaimNb.clip(upper=4), Exposure=raw.Exposure.clip(upper=1), test=held)
